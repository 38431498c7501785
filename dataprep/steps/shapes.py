"""Steps that move values without changing them."""

import math
from typing import Annotated, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.options import Count, Many, Positive
from dataprep.steps.geometry.objects import Move, Size
from dataprep.steps.geometry.step import GeometryStep
from dataprep.steps.step import Step, require_axes
from dataprep.table import Array, Field, cast
from dataprep.table.field import shape_text


class Reshape(Step):
    """Give each example another shape, in C order."""

    shorthand = "shape"
    changes_values = False
    shape: Many[Annotated[int, pydantic.Field(ge=-1)]]
    """One length may be -1, for whatever is left."""

    def output(self, field: Field) -> Field:
        if self.shape.count(-1) > 1 or 0 in self.shape:
            raise DataprepError("lengths must be positive, but for one that may be -1")
        if field.ragged:
            return field.replace(shape=tuple(n if n > 0 else None for n in self.shape), axes=None)
        return field.replace(shape=self._resolve(field.fixed_shape), axes=None)

    def apply(self, block: Array) -> Array:
        return block.reshape(len(block), *self._resolve(block.shape[1:]))

    def _resolve(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        size = math.prod(shape)
        new = tuple(size // -math.prod(self.shape) if n < 0 else n for n in self.shape)
        if math.prod(new) != size:
            raise DataprepError(f"{shape_text(shape)} has {size} values: it cannot be {self.shape}")
        return new


class Transpose(Step):
    """Reorder each example's axes: [2, 0, 1] puts an image's channels first."""

    shorthand = "order"
    changes_values = False
    order: list[Count]

    def output(self, field: Field) -> Field:
        if sorted(self.order) != (axes := list(range(len(field.shape)))):
            raise DataprepError(f"the examples are {field}, so it needs an order of {axes}")
        return field.replace(shape=tuple(field.shape[axis] for axis in self.order), axes=None)

    def apply(self, block: Array) -> Array:
        return np.ascontiguousarray(block.transpose(0, *(axis + 1 for axis in self.order)))


class _ToSize(GeometryStep):
    """Cuts or lengthens the leading axes, and so shifts what is in them."""

    shorthand = "size"
    size: Many[Positive]
    """The new lengths of the leading axes, height first."""

    @property
    def rank(self) -> int:
        return len(self.size)

    def output(self, field: Field) -> Field:
        require_axes(field, len(self.size))
        return field.replace(shape=(*self.size, *field.shape[len(self.size) :]))

    def move(self, size: Size) -> Move:
        height, width = (*self.size, *size[len(self.size) :])[:2]
        down, across = (*self._shifts(size), 0, 0)[:2]
        return Move((height, width), shift=(down, across))

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        """How far the values move along each axis, or an error if the shape does not suit."""
        raise NotImplementedError


class Crop(_ToSize):
    """Cut out the centre, or the part that starts at `offset`."""

    offset: Many[Count] | None = None

    @property
    def cuts(self) -> bool:
        return True

    def output(self, field: Field) -> Field:
        if self.offset is not None and len(self.offset) != len(self.size):
            raise DataprepError("`offset` and `size` must be equally long")
        return super().output(field)

    def apply(self, block: Array) -> Array:
        pairs = zip(self._shifts(block.shape[1:]), self.size, strict=True)
        return block[:, *(slice(-shift, length - shift) for shift, length in pairs)].copy()

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        spare = [found - wanted for found, wanted in zip(shape, self.size, strict=False)]
        starts = self.offset or [max(extra, 0) // 2 for extra in spare]
        if any(start > extra for start, extra in zip(starts, spare, strict=False)):
            raise DataprepError(f"{shape_text(shape)} is too small to crop {self.size} at {starts}")
        return [-start for start in starts]


class Pad(_ToSize):
    """Lengthen each example at its end, or on both sides."""

    value: int | float = 0
    centre: bool = False
    truncate: bool = False
    """Cut an example that is too long, instead of calling it bad."""

    @property
    def cuts(self) -> bool:
        return self.truncate

    def for_follower(self) -> Self:
        return type(self)(size=self.size, centre=self.centre, truncate=self.truncate)

    def for_mask(self, ignore: int | None) -> Self:
        return self if ignore is None else self.model_copy(update={"value": ignore})

    def apply(self, block: Array) -> Array:
        shifts = self._shifts(block.shape[1:])
        kept = block[:, *map(slice, self.size)]
        shape = (len(block), *self.size, *block.shape[1 + len(self.size) :])
        padded = np.full(shape, cast(np.array([str(self.value)]), block.dtype)[0], block.dtype)
        spans = (slice(at, at + n) for at, n in zip(shifts, kept.shape[1:], strict=False))
        padded[:, *spans] = kept
        return padded

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        missing = [wanted - found for found, wanted in zip(shape, self.size, strict=False)]
        if min(missing, default=0) < 0 and not self.truncate:
            raise DataprepError(
                f"{shape_text(shape)} is larger than the padded size {self.size}. "
                "Raise the size, or set `truncate: true`."
            )
        return [max(extra, 0) // 2 if self.centre else 0 for extra in missing]
