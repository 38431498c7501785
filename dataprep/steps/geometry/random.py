"""Geometry that differs by row and epoch, as torchvision's v2 transforms define it.

A step draws nothing itself. It reads its random numbers like another source, so an image and the
masks and boxes that follow it are given the same ones.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, ClassVar, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError, about, silencing
from dataprep.options import Count, Many, Positive
from dataprep.steps.geometry.objects import Move, Size, are_objects, moved, size_of
from dataprep.steps.geometry.step import GeometryStep
from dataprep.steps.resampling import Filter, resize_image, resize_picture
from dataprep.steps.resize import Resize
from dataprep.steps.step import require_numbers
from dataprep.store.encoded import DecodedSource, picture_in
from dataprep.table import Array, Column, Field, Mapped, Reject, cast
from dataprep.table.field import Encoding, shape_text

Draws = Sequence[float]
"""A row's random numbers, from 0 up to 1."""
_Positives = tuple[pydantic.PositiveFloat, pydantic.PositiveFloat]
_TRIES = 10


class RandomGeometry(GeometryStep):
    draw_count: ClassVar[int]
    _draws: str = pydantic.PrivateAttr("")

    def drawing_from(self, name: str) -> Self:
        step = self.model_copy()
        step._draws = name
        return step

    @property
    def reads(self) -> Sequence[str]:
        return [self._draws]

    def values(self, example: Array, draws: Draws) -> Array:
        """Transform an example whose axes have been ordered as the sizes are."""
        raise NotImplementedError

    def moves(self, size: Size, draws: Draws) -> list[Move]:
        """What becomes of an image of this height and width."""
        raise NotImplementedError

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if are_objects(column.field):
            return Mapped.by_example([column, *others], self._objects, column.field, reject)
        return Mapped.by_example([column, *others], self._array, self.output(column.field), reject)

    def _objects(self, objects: Array, draws: Array) -> Array:
        for move in self.moves(size_of(objects), draws.tolist()):
            objects = moved(objects, move)
        return objects

    def _array(self, example: Array, draws: Array) -> Array:
        places, leading = self.places, [*range(self.rank)]
        if places == leading:
            return self.values(example, draws.tolist())
        result = self.values(np.moveaxis(example, places, leading), draws.tolist())
        return np.moveaxis(result, leading, places)


class Flip(RandomGeometry):
    """Mirror left and right, half of the time."""

    shorthand = "p"
    draw_count = 1
    p: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.5

    @property
    def rank(self) -> int:
        return 2

    def output(self, field: Field) -> Field:
        if field.rate:
            raise DataprepError("it mirrors an image, but the examples are sound")
        return field

    def values(self, example: Array, draws: Draws) -> Array:
        if draws[0] >= self.p:
            return example
        return example.take(np.arange(example.shape[1])[::-1], axis=1)

    def moves(self, size: Size, draws: Draws) -> list[Move]:
        scale = self.on_picture((1, -1), (1, 1))
        shift = self.on_picture((0, size[self.places[1]]), (0, 0))
        return [Move(size, scale, shift)] if draws[0] < self.p else []


class _RandomCut(RandomGeometry):
    shorthand = "size"
    size: Annotated[Many[Positive], pydantic.Field(min_length=1, max_length=3)]

    @property
    def rank(self) -> int:
        return len(self.size)

    @property
    def cuts(self) -> bool:
        return True

    def squared(self) -> Self:
        return self.model_copy(update={"size": self.size * 2})

    def output(self, field: Field) -> Field:
        return self.with_lengths(field, self.size)


class RandomCrop(_RandomCut):
    """Cut out a part of this size, anywhere."""

    draw_count = 3
    padding: Count = 0
    """How much is added on every side first."""
    pad_if_needed: bool = False
    """Pad an example that is too small, by what it lacks on both sides."""
    fill: int | float = 0

    def _without_value_options(self) -> Self:
        return self.model_copy(update={"fill": 0})

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        return self if ignore is None else self.model_copy(update={"fill": ignore})

    def output(self, field: Field) -> Field:
        with about("fill"):
            cast(np.array([str(self.fill)]), field.dtype)  # It has to fit the type.
        return super().output(field)

    def starts(self, shape: Sequence[int], draws: Draws) -> list[int]:
        """Where the part begins along each axis. In the padding, that is below 0."""
        starts = []
        for length, wanted, draw in zip(shape, self.size, draws, strict=False):
            lacking = max(wanted - length - 2 * self.padding, 0)
            if lacking and not self.pad_if_needed:
                raise DataprepError(
                    f"{shape_text(tuple(shape))} is too small to crop {self.size}. Write "
                    f"`random_crop: {{size: {self.size}, pad_if_needed: true}}`."
                )
            margin = self.padding + lacking
            starts.append(int(draw * (length + 2 * margin - wanted + 1)) - margin)
        return starts

    def values(self, example: Array, draws: Draws) -> Array:
        starts = self.starts(example.shape[: self.rank], draws)
        spans = zip(starts, self.size, strict=True)
        part = example[*(slice(max(at, 0), max(at + length, 0)) for at, length in spans)]
        if list(part.shape[: self.rank]) == self.size:
            return part
        shape = (*self.size, *example.shape[self.rank :])
        padded = np.full(shape, self.fill, example.dtype)
        spans = zip(starts, part.shape, strict=False)
        padded[*(slice(max(-at, 0), max(-at, 0) + length) for at, length in spans)] = part
        return padded

    def moves(self, size: Size, draws: Draws) -> list[Move]:
        starts = self.starts([size[axis] for axis in self.places], draws)
        shift = self.on_picture([-start for start in starts], (0, 0))
        return [Move(self.on_picture(self.size, size), shift=shift)]


class RandomResizedCrop(_RandomCut):
    """Cut out a part of a random area and aspect, and resize it to this size."""

    draw_count = 2 + 2 * _TRIES
    size: Annotated[Many[Positive], pydantic.Field(min_length=1, max_length=2)]
    """The height and the width. One number means a square."""
    scale: _Positives = (0.08, 1.0)
    """The least and the greatest share of the area."""
    ratio: _Positives = (3 / 4, 4 / 3)
    """The least and the greatest width over height."""
    filter: Filter = "bilinear"

    @pydantic.field_validator("size")
    @classmethod
    def _square(cls, size: list[int]) -> list[int]:
        return size * (2 // len(size))

    @pydantic.field_validator("scale", "ratio")
    @classmethod
    def _rising(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if not bounds[0] <= bounds[1] < math.inf:
            raise ValueError("write the least first, and then the greatest")
        return bounds

    @pydantic.field_validator("scale")
    @classmethod
    def _shares(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if bounds[0] > 1:
            raise ValueError("these are shares of the area, such as [0.08, 1]")
        return bounds

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        return self.model_copy(update={"filter": "nearest"})

    def output(self, field: Field) -> Field:
        require_numbers(field)
        return super().output(field)

    def suited_to(self, columns: Sequence[Column]) -> Self:
        step = super().suited_to(columns)
        if step.axes and not self._followed and "filter" not in self.model_fields_set:
            resize = Resize(size=self.size, axes=step.axes).in_source_of(self._source, None)
            with about("to keep labels as they are, give it `filter: nearest`"):
                resize.refuse_masks(columns[0], "random_resized_crop")
        return step

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        is_photo = column.field.shape[2:] == (3,) and self.places == [0, 1]
        if not (isinstance(column, DecodedSource) and is_photo and self.filter != "nearest"):
            return super().on(column, reject, *others)
        # The same pixels, without copying the whole image out of Pillow and a part of it back in.
        from_file, field = partial(self._from_file, column.encoding), self.output(column.field)
        return Mapped.by_example([column.encoded, *others], from_file, field, reject)

    def _from_file(self, encoding: Encoding, data: Array, draws: Array) -> Array:
        from PIL.Image import DecompressionBombWarning

        image = picture_in(encoding, data)
        top, left, height, width = self.part(image.size[::-1], draws.tolist())
        with silencing(DecompressionBombWarning):
            part = image.crop((left, top, left + width, top + height))
        return resize_picture(part, self.size, self.filter)

    def part(self, size: Sequence[int], draws: Draws) -> tuple[int, int, int, int]:
        """Its top, left, height and width."""
        full_height, full_width = size
        if not (full_height and full_width):
            raise DataprepError("an image with no pixels cannot be resized")
        (least, most), (narrowest, widest) = self.scale, self.ratio
        for area_draw, ratio_draw in zip(draws[2::2], draws[3::2], strict=True):
            area = full_height * full_width * (least + area_draw * (most - least))
            ratio = narrowest * (widest / narrowest) ** ratio_draw
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < height <= full_height and 0 < width <= full_width:
                top = int(draws[0] * (full_height - height + 1))
                return top, int(draws[1] * (full_width - width + 1)), height, width
        # No try fitted, so it takes as much of the centre as the ratios allow.
        height = max(min(full_height, round(full_width / narrowest)), 1)
        width = max(min(full_width, round(full_height * widest)), 1)
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def values(self, example: Array, draws: Draws) -> Array:
        top, left, height, width = self.part(example.shape[:2], draws)
        if self.filter == "nearest":
            down, across = map(_nearest, (height, width), self.size)
            return example.take(top + down, axis=0).take(left + across, axis=1)
        result = np.empty((*self.size, *example.shape[2:]), example.dtype)
        resize_image(example[top : top + height, left : left + width], result, self.filter)
        return result

    def moves(self, size: Size, draws: Draws) -> list[Move]:
        top, left, *part = self.part([size[axis] for axis in self.places], draws)
        old, new = self.on_picture(part, size), self.on_picture(self.size, size)
        return [
            Move(old, shift=self.on_picture((-top, -left), (0, 0))),
            Move(new, scale=(new[0] / old[0], new[1] / old[1])),
        ]


def _nearest(length: int, new_length: int) -> Array:
    """For each new position, the old one that torchvision takes: that of its first corner."""
    places = np.arange(new_length, dtype=np.float32) * (np.float32(length) / np.float32(new_length))
    return np.minimum(places.astype(np.int64), length - 1)
