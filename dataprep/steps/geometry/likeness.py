"""Tells masks that a recipe has not called so, before their labels are blended or recoloured."""

import re

import numpy as np

from dataprep.table import Array

_MASK_WORD = re.compile(r"mask|label|seg|annot|trimap|truth|(?<![a-z])gt(?![a-z])", re.IGNORECASE)
_MOST_LABELS = 32
_DARK = 64
_USUAL_IGNORE = 255


def is_named_as_mask(name: str) -> bool:
    """Of a source or a file."""
    return bool(_MASK_WORD.search(name))


def are_too_dark_for_a_picture(labels: Array) -> bool:
    """Labels count up from 0, while a drawing in a few shades uses its whole range."""
    return bool(0 < labels[labels != _USUAL_IGNORE].max(initial=0) < _DARK)


def labels_in(image: Array) -> Array | None:
    """The sorted values, if they are a few whole numbers and most pixels equal their neighbours."""
    coarse = image[:: 1 + len(image) // 32, :: 1 + image.shape[1] // 32]
    if len(np.unique(coarse)) > _MOST_LABELS:  # This tells most photographs at little cost.
        return None
    values = np.unique(image)
    whole = values.dtype.kind != "f" or (np.isfinite(values) & (values == np.rint(values))).all()
    if len(values) > _MOST_LABELS or not whole:
        return None
    if (image == image[:1, :1]).all():  # Blank, though its channels may differ.
        return values[:1]
    across, down = image[:, 1:] == image[:, :-1], image[1:] == image[:-1]
    if 2 * (across.sum() + down.sum()) < across.size + down.size:
        return None
    # The soft edge of a handwritten digit has few values too, but they form no patches.
    in_patches = np.unique(image[1:, 1:][across[1:] & down[:, 1:]])
    return values if len(values) <= 4 or 2 * len(in_patches) > len(values) else None
