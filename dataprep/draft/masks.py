"""Drafts for images with their masks, whose folders are not classes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dataprep.draft.examples import extensions, image_recipe
from dataprep.draft.survey import (
    SPLIT_OF,
    Sketch,
    Survey,
    common_folder,
    origin,
    stem,
    survey,
    words,
)
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError, printable
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.formats.detection import format_of
from dataprep.formats.image import headers
from dataprep.inputs.partners import partners
from dataprep.patterns import matches
from dataprep.recipe.model import WHOLE
from dataprep.table import Array, Workspace

_MASK_WORD = re.compile(r"(mask|seg|segmentation|label|annotation|trimap)s?|gt|(ground)?truth")
_IMAGE_FOLDER = re.compile(r"(?i)(^|/)(images?|imgs?|photos|JPEGImages|leftImg8bit)/")
_SAMPLES = 8
_MOST_LABELS = 32


def masked_sources(found: Survey, work: Workspace) -> Sketch | None:
    """None unless some of the images are masks of the others."""
    pictures = [file for file in found.files if format_of(file) == "image"]
    images, masks = _images_and_masks(pictures)
    if not images or not masks:
        return None
    places = partners([file.name for file in images], [file.name for file in masks])
    mask_of = {file: masks[at] for file, at in zip(images, places, strict=True) if at is not None}
    sample = _label_values(masks[:: max(1, len(masks) // _SAMPLES)], work)
    # `mask` and `face` may be two classes, and number their photographs alike.
    few_values = sample is not None and all(len(np.unique(m)) <= _MOST_LABELS for m in sample)
    root = common_folder(pictures)
    named_images = all(_IMAGE_FOLDER.search(file.name.removeprefix(root)) for file in images)
    if not (named_images or (few_values and len(mask_of) >= len(masks) / 2)):
        return None

    splits = survey(root, images).splits
    used = [file for own in splits.values() for file in own]
    paths: Any = origin({split: _paths(own, found.files) for split, own in splits.items()})
    masked = {split: own for split, own in splits.items() if any(map(mask_of.get, own))}
    if unmasked := [f for own in (masked or splits).values() for f in own if f not in mask_of]:
        reason = f"the masks are left out, since {printable(unmasked[0].name)} has none of its name"
        recipe = {"from": Guess(paths, reason), **image_recipe(used)[0]}
        return Sketch(recipe, used, len(splits.get(WHOLE, ())))

    recipe, size = image_recipe(used)
    own_masks = {split: [mask_of[file] for file in own] for split, own in masked.items()}
    used_masks = [file for own in own_masks.values() for file in own]
    recipe["sources"]["masks"] = {
        "from": Guess(
            origin({split: _paths(own, found.files) for split, own in own_masks.items()}),
            "each of these is the mask of the image with its name",
        ),
        "format": {"name": "image", "mode": "rgb" if sample is None else "indices"},
        "steps": [*_resize(used_masks, size), {"transpose": [2, 0, 1]}],
        "axes": ["batch", "channel", "height", "width"],
    }
    return Sketch({"from": paths, **recipe}, [*used, *used_masks], len(splits.get(WHOLE, ())))


def _images_and_masks(pictures: list[Input]) -> tuple[list[Input], list[Input]]:
    """Masks have a word such as `mask` in their path. Of several folders of them, the first."""
    root = common_folder(pictures)
    by_folder: dict[str, list[Input]] = defaultdict(list)
    images = []
    for file in pictures:
        *folders, name = file.name.removeprefix(root).split("/")
        if folder := next(filter(_names_masks, folders), None):
            # `train_masks` and `test_masks` are one kind.
            by_folder[" ".join(w for w in words(folder) if w not in SPLIT_OF)].append(file)
        elif _names_masks(name):
            by_folder[""].append(file)
        else:
            images.append(file)
    return images, next(iter(by_folder.values()), [])


@lru_cache(maxsize=1024)  # Folders come up again and again.
def _names_masks(name: str) -> bool:
    return any(map(_MASK_WORD.fullmatch, words(name)))


def _label_values(masks: Sequence[Input], work: Workspace) -> list[Array] | None:
    """Each mask's palette indices or grey values. None if they are in colour."""
    format = lookup("image").model_validate({"mode": "indices"})
    try:
        column = read_table(format, masks, {"": Want()}, work)[""]
        return [mask for block in column.blocks() for mask in block]
    except DataprepError:
        return None


def _resize(masks: Sequence[Input], size: tuple[int, int]) -> list[dict[str, Any]]:
    if all((header.height, header.width) == size for header in headers(masks)):
        return []
    return [{"resize": {"size": list(size), "filter": "nearest"}}]


def _paths(files: Sequence[Input], everything: Sequence[Input]) -> list[str]:
    """A pattern that takes these files and no others, or else their names."""
    paths = (file.name.split("/")[:-1] for file in files)
    folders = [names[0] if len(set(names)) == 1 else "*" for names in zip(*paths, strict=False)]
    deeper = any(file.name.count("/") > len(folders) for file in files)
    stems = [stem(file) for file in files]
    start = posixpath.commonprefix(stems)
    end = posixpath.commonprefix([name[::-1] for name in stems])[::-1]
    for name in ("*", f"*{end}", f"{start}*", "*[0-9]"):
        pattern = "/".join([*folders, *["**"] * deeper, name + extensions(files)])
        if {file for file in everything if matches(file.name, pattern)} == set(files):
            return [pattern]
    return [file.name for file in files]
