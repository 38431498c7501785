"""Puts annotations on their images: in pixels, upright, and checked against each image's size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats.annotations.model import Annotations, Conventions
from dataprep.formats.contract import AmbiguousError, Wants
from dataprep.table import Array

NO_ENTRY = -1
_ROUNDING = 0.5
"""In pixels. Boxes that were written with few digits overshoot an edge by less."""
_SIDEWAYS = 5
"""From this EXIF orientation on, a turn swaps height and width."""


class AnnotatedImages(NamedTuple):
    names: list[str]
    frames: Array | None
    """Each image's EXIF orientation, upright height and width. None if no header was read."""
    problems: dict[int, str]
    """Why some images cannot be read."""


@dataclass
class OnImages:
    """A row for each image. Objects are in the order of their rows."""

    annotations: Annotations
    entries: Array
    sizes: Array
    """For each row, the height and width that its objects were marked at."""
    turns: Array
    """For each row, the EXIF orientation that turns its objects upright."""
    problems: dict[int, str]
    starts: Array
    """For each row and one more, the number of objects before it."""
    objects: Array
    """For each object, its number in `annotations`."""
    boxes: Array
    names: list[str]
    """For each row, where it came from."""


def place(
    format: Conventions,
    annotations: Annotations,
    entries: Array,
    images: AnnotatedImages | None,
    wants: Wants,
) -> OnImages:
    """`entries` has the entry of each image, or `NO_ENTRY`."""
    if annotations.ambiguity and any(want.select == "boxes" for want in wants.values()):
        raise annotations.ambiguity
    names, problems = _names_and_problems(format, annotations, entries, images)
    stated = np.vstack([annotations.sizes, [0, 0]])[entries]
    sizes, turns = stated, np.ones(len(entries), np.int64)
    if images is not None and images.frames is not None:
        has_objects = np.isin(entries, annotations.owners)
        sizes, turns = _marked_at(format, stated, images.frames, names, has_objects)
        for row in np.flatnonzero(stated.all(axis=1) & (stated != sizes).any(axis=1)).tolist():
            (height, width), (image_height, image_width) = stated[row], images.frames[row, 1:]
            problems.setdefault(
                row,
                f"{names[row]}: it states a width of {width} and a height of {height}, but "
                f"{images.names[row]} has {image_width} and {image_height}",
            )
    elif format.in_fractions and any(want.select != "labels" for want in wants.values()):
        raise DataprepError(
            "its boxes are fractions of each image's size, so it has to follow a source of images"
        )
    objects, rows = _objects_of(annotations, entries)
    boxes = annotations.boxes[objects]
    limits = sizes[:, [1, 0, 1, 0]].astype(float)[rows]
    if format.in_fractions:
        boxes *= np.maximum(limits, 1)
    limits[limits == 0] = np.inf
    kept = _check_boxes(boxes, limits, rows, names, problems)
    boxes = _turned(boxes.clip(0, limits, out=boxes), limits, turns[rows])[kept]
    starts = rows[kept].searchsorted(np.arange(len(entries) + 1))
    stored = boxes.astype(np.float32)
    return OnImages(
        annotations, entries, sizes, turns, problems, starts, objects[kept], stored, names
    )


def _names_and_problems(
    format: Conventions, annotations: Annotations, entries: Array, images: AnnotatedImages | None
) -> tuple[list[str], dict[int, str]]:
    names, problems = [], dict(images.problems) if images else {}
    for row, entry in enumerate(entries.tolist()):
        names.append(
            images.names[row] if images and entry == NO_ENTRY else annotations.origin(entry)
        )
        if entry in annotations.problems:
            problems[row] = annotations.problems[entry]
        elif entry == NO_ENTRY and not format.optional:
            files = listing(dict.fromkeys(file.name for file in annotations.files[:1]))
            place = f"in {files}" if annotations.image_names else f"file of its name, like {files}"
            problems[row] = f"{names[row]}: there is no annotation {place}"
    return names, problems


def _marked_at(
    format: Conventions, stated: Array, frames: Array, names: list[str], has_objects: Array
) -> tuple[Array, Array]:
    """For each image, the size at which it was marked, and the turn that its objects still need."""
    orientations, upright = frames[:, 0], frames[:, 1:]
    as_stored = np.where(orientations[:, np.newaxis] >= _SIDEWAYS, upright[:, ::-1], upright)
    is_upright, is_stored = ((stated == each).all(axis=1) for each in (upright, as_stored))
    unclear = (is_upright == is_stored) & (orientations > 1)
    marked_upright = format.upright
    if marked_upright is None and format.in_fractions:
        marked_upright = True  # Tools that write fractions show and train on the upright image.
    if marked_upright is None and (unclear & has_objects).any():
        raise AmbiguousError(
            f"{(unclear & has_objects).sum():,} images have an EXIF orientation, and their "
            f"annotations, first {names[(unclear & has_objects).argmax()]}, do not show how they "
            "were marked. Set the format's `upright: true` if that was on the upright image, as "
            "most tools show it, or `upright: false` if on the pixels as they are stored.",
            {"upright": True},
        )
    needs_turn = np.where(unclear, not marked_upright, is_stored)
    sizes = np.where(needs_turn[:, np.newaxis], as_stored, upright)
    return sizes, np.where(needs_turn, orientations, 1)


def _objects_of(annotations: Annotations, entries: Array) -> tuple[Array, Array]:
    """The objects of these entries in order, and each object's position in `entries`."""
    by_entry = np.argsort(annotations.owners, kind="stable")
    firsts = annotations.owners[by_entry].searchsorted(np.arange(len(annotations.files) + 1))
    counts = np.append(np.diff(firsts), 0)[entries]
    rows = np.arange(len(entries)).repeat(counts)
    within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return by_entry[firsts[entries][rows] + within], rows


def _check_boxes(
    boxes: Array,
    limits: Array,
    rows: Array,
    names: list[str],
    problems: dict[int, str],
) -> Array:
    """Adds to `problems`, warns of what can be mended, and says which boxes are kept."""

    def shown(at: int) -> str:
        return f"the box [{listing(f'{edge:g}' for edge in boxes[at])}]"

    def warn_of(faulty: Array, what: str) -> None:
        if len(indices := np.flatnonzero(faulty & ~np.isin(rows, list(problems)))):
            some = listing((f"{names[rows[at]]} ({shown(at)})" for at in indices[:3]), most=3)
            count = f"{len(indices):,} box{'es' * (len(indices) > 1)}"
            warn(f"{what.format(count)}: {some}{' and more' * (len(indices) > 3)}")

    starts, ends = boxes[:, :2], boxes[:, 2:]
    malformed = np.asarray(~np.isfinite(boxes).all(axis=1) | (ends < starts).any(axis=1))
    empty = (ends.astype(np.float32) == starts.astype(np.float32)).any(axis=1)
    outside = ((starts >= limits[:, :2]) | (ends <= 0)).any(axis=1) & ~empty
    for at in np.flatnonzero(malformed | outside).tolist():
        width, height = limits[at, :2]
        fault = f"lies outside the image, which is {width:g} wide and {height:g} high"
        fault = "is not a left, top, right and bottom" if malformed[at] else fault
        problems.setdefault(int(rows[at]), f"{names[rows[at]]}: {shown(at)} {fault}")
    warn_of(empty, "left out {} of no width or height")
    overshoots = ((boxes < -_ROUNDING) | (boxes > limits + _ROUNDING)).any(axis=1)
    warn_of(overshoots & ~empty, "cut {} at the edge of the image")
    return np.asarray(~(malformed | empty | outside))


def _turned(boxes: Array, limits: Array, turns: Array) -> Array:
    """As `upright_array` turns pixels: swap the axes, then flip x, then flip y."""
    swapped = turns >= _SIDEWAYS
    for each in (boxes, limits):
        each[swapped] = each[swapped][:, [1, 0, 3, 2]]
    for axis, orientations in enumerate([(2, 3, 6, 7), (3, 4, 7, 8)]):
        mirrored = np.isin(turns, orientations)
        boxes[mirrored, axis::2] = limits[mirrored, axis::2] - boxes[mirrored, axis::2][:, ::-1]
    return boxes
