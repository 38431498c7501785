"""The `resize` step: which axes change, and to what size. resampling.py computes the values."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError, warn_about
from dataprep.options import Many, Positive
from dataprep.steps.geometry.objects import Move, Size
from dataprep.steps.geometry.step import GeometryStep, named_axes
from dataprep.steps.resampling import Filter, resize_image, resize_volume
from dataprep.steps.step import require_axes, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Reject

if TYPE_CHECKING:
    from dataprep.formats.image import ImageColumn
    from dataprep.steps.decode import DecodedImages

    Images = ImageColumn | DecodedImages

_SAMPLES = 8
_MOST_LABELS = 32


class Resize(GeometryStep):
    """Resize the height and width, with antialiasing: the first two axes, unless `axes` differs."""

    shorthand = "size"
    size: Annotated[Many[Positive], pydantic.Field(min_length=2, max_length=3)] | None = None
    """Height and width; or the lengths of a volume's first three axes."""
    shorter: Positive | None = None
    """The length of the shorter side. The other keeps the aspect, rounded down."""
    longer: Positive | None = None
    """The length of the longer side, likewise."""
    filter: Filter = "bilinear"
    fast: bool = False
    """Shrink images as they are decoded. Pixels then differ a little from Pillow's."""

    @pydantic.model_validator(mode="after")
    def _one_size(self) -> Self:
        if len(self._sizing) != 1:
            raise ValueError("it needs `size`, `shorter` or `longer`, and only one of them")
        if self.fast and self.filter == "nearest":
            raise ValueError("`fast` blends pixels, so it cannot go with the filter nearest")
        return self

    @property
    def _sizing(self) -> dict[str, Any]:
        given = {"size": self.size, "shorter": self.shorter, "longer": self.longer}
        return {key: value for key, value in given.items() if value is not None}

    @property
    def rank(self) -> int:
        return len(self.size) if self.size else 2

    def for_follower(self) -> Self:
        return self.model_validate(self._sizing | {"filter": self.filter})

    def for_mask(self, ignore: int | None) -> Self:
        return self.model_validate(self._sizing | {"filter": "nearest"})

    def target(self, size: tuple[int, ...]) -> Size:
        """The new height and width of an image. They are rounded as torchvision rounds them."""
        if self.size:
            return self.size[0], self.size[1]
        new, old = (self.shorter, min(size)) if self.shorter else (self.longer or 0, max(size))
        height, width = (max(1, new * length // old) for length in size)
        _require_few_pixels([height, width])
        return height, width

    def move(self, size: Size) -> Move:
        height, width = self.target(size)
        return Move((height, width), scale=(height / size[0], width / size[1]))

    def output(self, field: Field) -> Field:
        require_numbers(field)
        if self.size and self.rank == 3:
            require_axes(field, 3)
            return field.replace(shape=(*self.size, *field.shape[3:]))
        if (axes := named_axes(field.axes)) is None:
            _require_channels_last(field.fixed_shape, field)
        old = tuple(field.fixed_shape[axis] for axis in axes or (0, 1))
        new = self.target(old) if self.size or all(old) else (None, None)
        _require_few_pixels(self.size or [self.shorter or 1] * 2)
        lengths = dict(zip(axes or (0, 1), new, strict=True))
        return field.replace(shape=tuple(lengths.get(*axis) for axis in enumerate(field.shape)))

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """The stored step says what was done, so that a `preprocessor` does the same."""
        decoding = map(_as_images, columns)
        if not self.fast or all(each and each.decoder.can_resize for each in decoding):
            return self
        warn_about(
            "`fast` has no effect here. It is for 8-bit images, when the `resize` is the source's "
            "first step or comes right after `decode`."
        )
        return self.model_copy(update={"fast": False})

    def on_values(self, column: Column, reject: Reject) -> Column:
        if images := _as_images(column):
            return self._on_images(images, reject)
        if self.rank == 3:
            return super().on_values(column, reject)
        field, axes = self.output(column.field), named_axes(column.field.axes)
        if axes is None and len(field.shape) > 2:
            for example in islice(_first_examples(column), 1):
                _check_unnamed_axes(example.shape)
        self._warn_of_masks(column, axes or (0, 1))
        return Mapped(column, partial(self.apply, axes=axes or (0, 1)), field, reject)

    def _on_images(self, column: "Images", reject: Reject) -> Column:
        """Decoded images are [height, width, channel], whatever the source's `axes` call them."""
        from dataprep.formats.image.resizing import Resizing

        if self.rank == 3:
            raise DataprepError("three sizes are for a volume. An image takes [height, width].")
        field = column.field.replace(shape=self.output(column.field.replace(axes=None)).shape)
        if column.decoder.request.mode == "indices" and self.filter != "nearest":
            raise DataprepError(
                f"`mode: indices` gives labels, which the filter {self.filter} would blend into "
                f"others. Write {self._with_nearest}."
            )
        self._warn_of_masks(column, (0, 1))
        if column.decoder.can_resize:
            return column.resized(Resizing(self.target, self.filter, self.fast), field)
        return Mapped(column, self.apply, field, reject)

    def apply(self, block: Array, axes: tuple[int, int] = (0, 1)) -> Array:
        """`axes` are the positions of the height and the width in one example."""
        if not block.size:
            raise DataprepError("an image with no pixels cannot be resized")
        if self.size and self.rank == 3:
            resized = np.empty((len(block), *self.size, *block.shape[4:]), block.dtype)
            for volume, result in zip(block, resized, strict=True):
                resize_volume(volume, result, self.filter)
            return resized
        places = [axis + 1 for axis in axes]
        images = np.moveaxis(block, places, [1, 2])
        size = self.target(images.shape[1:3])
        resized = np.empty((len(images), *size, *images.shape[3:]), block.dtype)
        for image, result in zip(images, resized, strict=True):
            resize_image(image, result, self.filter)
        return np.ascontiguousarray(np.moveaxis(resized, [1, 2], places))

    def _warn_of_masks(self, column: Column, axes: tuple[int, int]) -> None:
        """Warn if the first example that is not blank looks like a mask."""
        if self.filter == "nearest":
            return
        for example in _first_examples(column):
            image = np.moveaxis(example, axes, (0, 1))
            labels = _labels(image)
            if labels is None or image.shape[:2] == self.target(image.shape[:2]):
                return
            if len(labels) == 1:
                continue
            # Blending two neighbouring integers, such as 0 and 1, rounds to one of them.
            if int(labels[-1]) - int(labels[0]) > 1 or image.dtype.kind == "f":
                warn_about(
                    f"an example holds only {len(labels)} values, in patches, as a mask does. The "
                    f"filter {self.filter} blends them into values that are none of its labels. "
                    f"For a mask, write {self._with_nearest}, or give it `kind: mask`."
                )
            return

    @property
    def _with_nearest(self) -> str:
        ((key, value),) = self._sizing.items()
        return f"`resize: {{{key}: {value}, filter: nearest}}`"


def _as_images(column: Column) -> "Images | None":
    """The column, if its images have yet to be decoded."""
    from dataprep.formats.image import ImageColumn
    from dataprep.steps.decode import DecodedImages

    return column if isinstance(column, ImageColumn | DecodedImages) else None


def _require_few_pixels(size: list[int]) -> None:
    from dataprep.formats.image import PIXEL_LIMIT

    if math.prod(size) > PIXEL_LIMIT:
        raise DataprepError(
            f"the size {size} has {math.prod(size):,} pixels, and an image may have at most "
            f"{PIXEL_LIMIT:,}"
        )


def _require_channels_last(shape: tuple[int, ...], described: object) -> None:
    if len(shape) not in (2, 3) or (len(shape) == 3 and shape[0] in (1, 3, 4) and shape[2] > 4):
        raise DataprepError(
            f"it needs [height, width] or [height, width, channel], but the examples are "
            f"{described}. Name the height and the width in the source's `axes`, or put a "
            "`reshape` or `transpose` step before it."
        )


def _check_unnamed_axes(shape: tuple[int, ...]) -> None:
    """An array of three axes may be an image with many channels, or a stack of slices."""
    _require_channels_last(shape, list(shape))
    if len(shape) == 3 and shape[2] > 4 and shape[0] != shape[1] and shape[2] >= min(shape[:2]):
        warn_about(
            f"examples of the shape {list(shape)} are resized as [height, width, channel]. If they "
            "are volumes or have channels first, name the height and the width in the source's "
            "`axes`, or put a `transpose` step before `resize`."
        )


def _first_examples(column: Column) -> Iterator[Array]:
    """Read one at a time, and only if asked for. Bad ones are reported when they are resized."""
    for row in range(min(column.rows, _SAMPLES)):
        with suppress(DataprepError):
            example = next(column.read(range(row, row + 1)))[0]
            if isinstance(example, np.ndarray) and example.size:
                yield example


def _labels(image: Array) -> Array | None:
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
