"""Boxes and labels on their way through geometry.

They travel as objects: an array with a row of left, top, right, bottom and label for each. A first
row is the box of the whole image, so that each step knows the size that it starts from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.steps.step import Setting, Step
from dataprep.steps.values import distinct
from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.blocks import without_bad
from dataprep.table.typed_rows import Categorical

Size = tuple[int, int]
"""A height and a width."""

OBJECTS = Field(np.dtype(np.float64), (None, 5), axes=("batch", "object", "box and label"))


@dataclass(frozen=True)
class Move:
    """What a step does to an image: it is scaled, shifted, and cut to a new size."""

    size: Size
    scale: tuple[float, float] = (1, 1)
    shift: tuple[int, int] = (0, 0)
    """`size`, `scale` and `shift` are all (y, x)."""


def are_objects(field: Field) -> bool:
    return field.axes == OBJECTS.axes


def objects_of(size: Size, boxes: Array, labels: Array | None = None) -> Array:
    boxes = boxes if boxes.size else np.zeros((0, 4))
    if boxes.shape[1:] != (4,):
        raise DataprepError(f"boxes have the shape [n, 4], not {list(boxes.shape)}")
    if labels is not None and labels.shape != (len(boxes),):
        raise DataprepError(f"there are {len(boxes)} boxes, but {labels.size} labels")
    objects = np.zeros((1 + len(boxes), 5))
    objects[0, 2:4] = size[::-1]
    objects[1:, :4] = boxes
    objects[1:, 4] = 0 if labels is None else labels
    return objects


def size_of(objects: Array) -> Size:
    return int(objects[0, 3]), int(objects[0, 2])


def moved(objects: Array, move: Move) -> Array:
    """Boxes are clipped to the new edges. An empty one is dropped, with its label."""
    scale, shift, limits = (pair[::-1] * 2 for pair in (move.scale, move.shift, move.size))
    boxes = (objects[1:, :4] * scale + shift).clip(0, limits)
    if min(move.scale) < 0:  # Mirrored, so two edges have changed places.
        boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    stored = boxes.astype(np.float32)
    kept = (stored[:, 2:] > stored[:, :2]).all(axis=1)
    return objects_of(move.size, boxes[kept], objects[1:, 4][kept])


def each_moved(move: Callable[[Size], Move]) -> Callable[[Array], Array]:
    """A function for `Mapped`, which gives it ragged examples one at a time."""
    return partial(_move_one, move)


def _move_one(move: Callable[[Size], Move], block: Array) -> Array:
    (objects,) = block
    return moved(objects, move(size_of(objects)))[np.newaxis]


class FromObjects(Step):
    """After the geometry, a source keeps the part of the objects that it selected."""

    changes_values = False
    libraries = ("pycocotools",)
    select: Literal["boxes", "labels"]

    def output(self, field: Field) -> Field:
        if self.select == "boxes":
            return Field(np.dtype(np.float32), (None, 4))
        return Field(np.dtype(np.int64), (None,), classes=field.classes)

    def apply(self, block: Array) -> Array:
        if self.select == "boxes":
            return block[:, 1:, :4].astype(np.float32)
        return block[:, 1:, 4].astype(np.int64)


class Renumber(Step):
    """Numbers the classes that annotations name as the recipe, or an earlier dataset, does."""

    changes_values, keeps_axes = False, True
    found: list[str] | None = None
    """The annotations' classes, in their order. YOLO's may have no names."""
    wanted: list[str] | None = None
    provisional: bool = False
    """Whether the recipe's own steps may yet drop the labels that `wanted` lacks."""

    def meaning(self) -> dict[str, Any]:
        """However the classes were named, `append` requires those of the dataset."""
        return {}

    def in_setting(self, field: Field, setting: Setting) -> Self:
        wanted = self.wanted or setting.other_classes
        return self.model_copy(update={"wanted": list(wanted) if wanted else None})

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """Splits may name their classes in different orders, so they are matched by name."""
        every = dict.fromkeys(name for column in columns for name in column.field.classes or ())
        wanted = self.wanted or [*every]
        if self.provisional and not _used_classes(columns) <= {*wanted}:
            wanted = [*every]
        return type(self)(found=list(columns[0].field.classes or ()) or None, wanted=wanted or None)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        apply = partial(self.apply, found=column.field.classes or self.found)
        return Mapped(column, apply, self.output(column.field), reject)

    def output(self, field: Field) -> Field:
        given = np.dtype(np.int64) if field.text else field.dtype
        dtype = np.promote_types(given, np.min_scalar_type(len(self.wanted or ())))
        return field.replace(dtype=dtype, classes=tuple(self.wanted) if self.wanted else None)

    def apply(self, block: Array, found: Sequence[str] | None = None) -> Array:
        dtype = self.output(Field(block.dtype)).dtype
        if not (self.wanted and block.size):
            return block.astype(dtype, copy=False)
        found = list(found or self.wanted)
        if block.dtype.kind == "T":  # A served label may come by its name.
            names = Categorical.of(block)
            block, found = names.codes, names.texts.tolist()
        if not 0 <= block.min() <= block.max() < len(found):
            label = block.min() if block.min() < 0 else block.max()
            raise DataprepError(
                f"the label {label} is not one of the {len(found)} classes, numbered from 0"
            )
        if found == self.wanted:
            return block.astype(dtype, copy=False)
        places = {name: at for at, name in enumerate(self.wanted)}
        labels = np.array([places.get(name, -1) for name in found])[block]
        if labels.min() < 0:
            name = found[block.flat[labels.argmin()]]
            raise DataprepError(f"'{name}' is none of the classes {listing(self.wanted)}")
        return np.asarray(labels, dtype)


def _used_classes(columns: Sequence[Column]) -> set[str]:
    return {
        names[label]
        for column in columns
        if (names := column.field.classes)
        for label in distinct(without_bad(block, column.field) for block in column.blocks())
    }
