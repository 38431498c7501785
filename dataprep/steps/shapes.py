"""Steps that move values without changing them."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.formats.whole import require_small
from dataprep.options import Count, Many, Positive
from dataprep.steps.geometry.objects import Move, Size
from dataprep.steps.geometry.step import GeometryStep
from dataprep.steps.step import Step
from dataprep.table import Array, Column, Field, cast
from dataprep.table.field import shape_text

_SILENCE_IN_8_BITS = 128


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
    names: list[str] | None = None
    """The labels of the result's axes, `batch` first. A build fills them in from the input."""

    def axes_before(self, after: Sequence[str]) -> Sequence[str] | None:
        if len(after) != 1 + len(self.order):
            return None
        return [after[0], *(label for _, label in sorted(zip(self.order, after[1:], strict=True)))]

    def suited_to(self, columns: Sequence[Column]) -> Self:
        self.output(field := columns[0].field)
        labels = self._reordered(field.axes)
        return self.model_copy(update={"names": list(labels) if labels else self.names})

    def _reordered(self, labels: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return labels and (labels[0], *(labels[1 + axis] for axis in self.order))

    def output(self, field: Field) -> Field:
        if sorted(self.order) != (axes := list(range(len(field.shape)))):
            raise DataprepError(f"the examples are {field}, so it needs an order of {axes}")
        if self.names and len(self.names) != 1 + len(self.order):
            raise DataprepError(f"`names` needs {1 + len(self.order)} labels, `batch` first")
        shape = tuple(field.shape[axis] for axis in self.order)
        labels, implied = tuple(self.names) if self.names else None, field.implied_axes
        return field.replace(shape=shape, axes=labels, implied_axes=self._reordered(implied))

    def apply(self, block: Array) -> Array:
        return np.ascontiguousarray(block.transpose(0, *(axis + 1 for axis in self.order)))


class _ToSize(GeometryStep):
    """Cuts or lengthens axes, and so shifts what is in them."""

    shorthand = "size"
    size: Annotated[Many[Positive], pydantic.Field(min_length=1)]
    """The new lengths, height first. On an image, one number means a square."""

    @property
    def rank(self) -> int:
        return len(self.size)

    def squared(self) -> Self:
        return self.model_copy(update={"size": self.size * 2})

    def output(self, field: Field) -> Field:
        return self.with_lengths(field, self.size)

    def move(self, size: Size) -> Move:
        old = tuple(size[axis] for axis in self.places)
        shift = self.on_picture(self._shifts(old), (0, 0))
        return Move(self.on_picture(self._lengths(old), size), shift=shift)

    def _lengths(self, shape: Sequence[int]) -> list[int]:
        return self.size

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        """How far the values move along each axis, or an error if the shape does not suit."""
        raise NotImplementedError


class Crop(_ToSize):
    """Cut out the centre, or the part that starts at `offset`."""

    offset: Many[Count] | None = None

    @property
    def cuts(self) -> bool:
        return True

    def squared(self) -> Self:
        return super().squared().model_copy(update={"offset": self.offset and self.offset * 2})

    def output(self, field: Field) -> Field:
        if self.offset is not None and len(self.offset) != len(self.size):
            raise DataprepError("`offset` and `size` must be equally long")
        return super().output(field)

    def apply_to_leading(self, block: Array) -> Array:
        pairs = zip(self._shifts(block.shape[1:]), self.size, strict=True)
        return block[:, *(slice(-shift, length - shift) for shift, length in pairs)].copy()

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        spare = [length - wanted for length, wanted in zip(shape, self.size, strict=False)]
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
    keep: Literal["first", "last"] = "first"
    """The end that `truncate` keeps. The newest items of a history are its last."""
    at_least: bool = False
    """Leave an axis that is too long as it is."""

    @pydantic.model_validator(mode="after")
    def _cut_or_kept(self) -> Self:
        if self.truncate and self.at_least:
            raise ValueError("`truncate` cuts what `at_least` keeps, so set only one of them")
        if self.keep == "last" and not self.truncate:
            raise ValueError("`keep` says what to keep of a long example, so add `truncate: true`")
        return self

    def suited_to(self, columns: Sequence[Column]) -> Self:
        step = super().suited_to(columns)
        if self._pads_8_bit_sound(columns[0].field):
            return step.model_copy(update={"value": _SILENCE_IN_8_BITS})
        return step

    def require_plain_axes(self, column: Column) -> None:
        super().require_plain_axes(column)
        if self._pads_8_bit_sound(column.field):
            raise DataprepError(
                f"in 8-bit sound, silence is not 0. Give the step `value: {_SILENCE_IN_8_BITS}`."
            )

    def _pads_8_bit_sound(self, field: Field) -> bool:
        return bool(field.rate) and field.dtype == np.uint8 and "value" not in self.model_fields_set

    def output(self, field: Field) -> Field:
        padded = super().output(field)
        if not self.at_least:
            return padded
        pairs = zip(self.places, self.size, strict=True)
        return self.with_lengths(
            field, [field.shape[a] and max(field.fixed_shape[a], n) for a, n in pairs]
        )

    def _lengths(self, shape: Sequence[int]) -> list[int]:
        return list(map(max, shape, self.size)) if self.at_least else self.size

    @property
    def cuts(self) -> bool:
        return self.truncate

    def _without_value_options(self) -> Self:
        return self.model_copy(update={"value": 0})

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        return self if ignore is None else self.model_copy(update={"value": ignore})

    def harm_to_mask(self, ignore: int | None) -> str | None:
        if "value" in self.model_fields_set and ignore not in (None, self.value):
            return "a mask is padded with `ignore`, so leave out `value`"
        return None

    def apply_to_leading(self, block: Array) -> Array:
        shifts = self._shifts(block.shape[1:])
        lengths = self._lengths(block.shape[1:])
        cuts = (max(-shift, 0) for shift in shifts)
        kept = block[:, *(slice(cut, cut + n) for cut, n in zip(cuts, lengths, strict=True))]
        shifts = [max(shift, 0) for shift in shifts]
        shape = (len(block), *lengths, *block.shape[1 + len(self.size) :])
        require_small(math.prod(shape[1:]) * block.itemsize)  # A ragged field did not show this.
        padded = np.full(shape, cast(np.array([str(self.value)]), block.dtype)[0], block.dtype)
        spans = (slice(at, at + n) for at, n in zip(shifts, kept.shape[1:], strict=False))
        padded[:, *spans] = kept
        return padded

    def _shifts(self, shape: tuple[int, ...]) -> list[int]:
        missing = [wanted - length for length, wanted in zip(shape, self.size, strict=False)]
        if min(missing, default=0) < 0 and not (self.truncate or self.at_least):
            raise DataprepError(
                f"{shape_text(shape)} is larger than the padded size {self.size}. "
                "Raise the size, or set `truncate: true`."
            )
        cut_off = [min(extra, 0) * (self.keep == "last") for extra in missing]
        added = [max(extra, 0) // 2 * self.centre for extra in missing]
        return [cut + before for cut, before in zip(cut_off, added, strict=True)]
