"""Resizing, by Pillow. The height and width change, and each channel is resized on its own."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pydantic

from dataprep.errors import DataprepError, warn_about
from dataprep.options import Many, Positive
from dataprep.steps.step import Step, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Reject

if TYPE_CHECKING:
    from dataprep.formats.image import ImageColumn

_NOT_SPATIAL = {"channel", "channels", "band", "bands", "depth", "slice", "time", "frame"}
_SAMPLES = 8
_MOST_LABELS = 32


class Resize(Step):
    """Resize the height and width, with antialiasing: the first two axes, unless `axes` differs."""

    shorthand = "size"
    changes_values, keeps_axes = False, True
    size: Annotated[Many[Positive], pydantic.Field(min_length=2, max_length=2)]
    """Height and width."""
    filter: Literal["bilinear", "nearest", "bicubic", "lanczos", "box"] = "bilinear"

    def output(self, field: Field) -> Field:
        from dataprep.formats.image import PIXEL_LIMIT

        require_numbers(field)
        if math.prod(self.size) > PIXEL_LIMIT:
            raise DataprepError(
                f"the size {list(self.size)} has {math.prod(self.size):,} pixels, and an image "
                f"may have at most {PIXEL_LIMIT:,}"
            )
        if (axes := _named_axes(field)) is None:
            _require_channels_last(field.fixed_shape, field)
        lengths = dict(zip(axes or (0, 1), self.size, strict=True))
        return field.replace(shape=tuple(lengths.get(*axis) for axis in enumerate(field.shape)))

    def on(self, column: Column, reject: Reject) -> Column:
        from dataprep.formats.image import ImageColumn

        if isinstance(column, ImageColumn):
            return self._on_images(column, reject)
        field, axes = self.output(column.field), _named_axes(column.field)
        if axes is None:
            for example in islice(_first_examples(column), 1):
                _check_unnamed_axes(example.shape)
        self._warn_of_masks(column, axes or (0, 1))
        return Mapped(column, partial(self.apply, axes=axes or (0, 1)), field, reject)

    def _on_images(self, column: "ImageColumn", reject: Reject) -> Column:
        """Decoded images are [height, width, channel], whatever the source's `axes` call them."""
        unnamed = self.output(column.field.replace(axes=None))
        if column.decoder.request.mode == "indices" and self.filter != "nearest":
            raise DataprepError(
                f"`mode: indices` gives labels, which the filter {self.filter} would blend into "
                f"others. Write {self._with_nearest}."
            )
        self._warn_of_masks(column, (0, 1))
        if column.decoder.can_resize:
            return column.resized(self.size[0], self.size[1], self.filter)
        return Mapped(column, self.apply, column.field.replace(shape=unnamed.shape), reject)

    def apply(self, block: Array, axes: tuple[int, int] = (0, 1)) -> Array:
        """`axes` are the positions of the height and the width in one example."""
        if not block.size:
            raise DataprepError("an image with no pixels cannot be resized")
        places = [axis + 1 for axis in axes]
        images = np.moveaxis(block, places, [1, 2])
        resized = np.empty((len(images), *self.size, *images.shape[3:]), block.dtype)
        for row, image in enumerate(images):
            if image.dtype == np.uint8 and image.shape[2:] == (3,):
                resized[row] = self._resize(image)
            else:  # Pillow would take a fourth channel for alpha, and weigh the others by it.
                for channel in np.ndindex(image.shape[2:]):
                    plane: tuple[Any, ...] = (slice(None), slice(None), *channel)
                    resized[row][plane] = self._resize(image[plane])
        return np.ascontiguousarray(np.moveaxis(resized, [1, 2], places))

    def _resize(self, pixels: Array) -> Array:
        from PIL import Image

        def by_pillow(values: Array) -> Array:
            resampling = Image.Resampling[self.filter.upper()]
            height, width = self.size
            return np.asarray(Image.fromarray(values).resize((width, height), resampling))

        if pixels.dtype == np.uint8:
            return by_pillow(pixels)
        if self.filter == "nearest":  # Resize the positions, so that any type stays exact.
            places = np.arange(pixels.size, dtype=np.int32).reshape(pixels.shape)
            return np.asarray(pixels.ravel()[by_pillow(places)])
        resized = by_pillow(pixels.astype(np.float32))
        if pixels.dtype.kind == "f":
            return resized
        if pixels.dtype.kind == "b":
            return resized >= 0.5
        limits = np.iinfo(pixels.dtype)
        return np.asarray(np.rint(resized, dtype=np.float64).clip(limits.min, limits.max))

    def _warn_of_masks(self, column: Column, axes: tuple[int, int]) -> None:
        """Warn if the first example that is not blank looks like a mask."""
        if self.filter == "nearest":
            return
        for example in _first_examples(column):
            image = np.moveaxis(example, axes, (0, 1))
            labels = _labels(image)
            if labels is None or image.shape[:2] == tuple(self.size):
                return
            if len(labels) == 1:
                continue
            # Blending two neighbouring integers, such as 0 and 1, rounds to one of them.
            if int(labels[-1]) - int(labels[0]) > 1 or image.dtype.kind == "f":
                warn_about(
                    f"an example holds only {len(labels)} values, in patches, as a mask does. The "
                    f"filter {self.filter} blends them into values that are none of its labels. "
                    f"For a mask, write {self._with_nearest}."
                )
            return

    @property
    def _with_nearest(self) -> str:
        return f"`resize: {{size: {list(self.size)}, filter: nearest}}`"


def _named_axes(field: Field) -> tuple[int, int] | None:
    """The positions of the height and the width, if the field's labels show them."""
    names = [name.lower() for name in (field.axes or ())[1:]]
    if "height" in names and "width" in names:
        return names.index("height"), names.index("width")
    others = [axis for axis, name in enumerate(names) if name not in _NOT_SPATIAL]
    return (others[0], others[1]) if len(others) == 2 < len(names) else None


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
