"""Detects masks that lack `kind: mask`, before their labels are blended or recoloured."""

import io
import re
import warnings
from collections.abc import Iterable

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table import Array

_MASK_WORD = re.compile(r"mask|label|seg|annot|trimap|truth|(?<![a-z])gt(?![a-z])", re.IGNORECASE)
_MOST_LABELS = 32
_DARK = 64
_USUAL_IGNORE = 255
_VOC_COLOURS = [0, 0, 0, 128, 0, 0, 0, 128, 0]
"""How the palette of PASCAL VOC starts, which most tools for masks write."""


def is_named_as_mask(name: str) -> bool:
    """`name` is that of a source or a file."""
    return bool(_MASK_WORD.search(name))


def refuse_palette_masks(samples: Iterable[tuple[str, bytes]]) -> None:
    """Takes the names and contents of a few images that would be read as colours."""
    from PIL import Image

    suspect = None
    for name, content in samples:
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # Of TIFFs that only tifffile reads.
                Image.open(io.BytesIO(content), formats=["PNG", "GIF", "BMP", "TIFF"]) as image,
            ):
                if image.mode != "P":
                    return
                colours = image.getpalette() or []
                if colours[:9] == _VOC_COLOURS or is_named_as_mask(name):
                    if labels_in(np.asarray(image)) is None:
                        return
                    suspect = suspect or name
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return  # Whatever is wrong with it is reported when it is decoded.
    if suspect:
        raise DataprepError(
            f"{suspect} seems to be a mask, whose labels are the indices of its palette. For the "
            "labels, give the source `kind: mask`. For the colours, set `mode: rgb`."
        )


def are_too_dark_for_a_picture(labels: Array) -> bool:
    """Labels count up from 0, while a drawing in a few shades uses its whole range."""
    return bool(0 < labels[labels != _USUAL_IGNORE].max(initial=0) < _DARK)


def labels_in(image: Array) -> Array | None:
    """The sorted values, if they are a few whole numbers and most pixels equal their neighbours."""
    coarse = image[:: 1 + len(image) // 32, :: 1 + image.shape[1] // 32]
    if len(np.unique(coarse)) > _MOST_LABELS:  # This rules out most photographs cheaply.
        return None
    values = np.unique(image)
    whole = values.dtype.kind != "f" or (np.isfinite(values) & (values == np.rint(values))).all()
    if len(values) > _MOST_LABELS or not whole:
        return None
    if (image == image[:1, :1]).all():  # Blank, though its channels may differ.
        return values[:1]
    same_as_left, same_as_above = image[:, 1:] == image[:, :-1], image[1:] == image[:-1]
    if 2 * (same_as_left.sum() + same_as_above.sum()) < same_as_left.size + same_as_above.size:
        return None
    # The soft edge of a handwritten digit has few values too, but they form no patches.
    in_patches = np.unique(image[1:, 1:][same_as_left[1:] & same_as_above[:, 1:]])
    return values if len(values) <= 4 or 2 * len(in_patches) > len(values) else None
