"""Resizing, by Pillow."""

from typing import Annotated, Literal

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.options import Many, Positive
from dataprep.steps.step import Step, require_numbers
from dataprep.table import Array, Column, Field, Reject


class Resize(Step):
    """Resize images of shape [height, width] or [height, width, channel], with antialiasing."""

    shorthand = "size"
    size: Annotated[Many[Positive], pydantic.Field(min_length=2, max_length=2)]
    """Height and width."""
    filter: Literal["bilinear", "nearest", "bicubic", "lanczos", "box"] = "bilinear"

    def output(self, field: Field) -> Field:
        require_numbers(field)
        channels = field.fixed_shape[2:]
        first_is_channel = bool(channels) and field.shape[0] in (1, 3, 4) and channels[0] > 4
        if len(field.shape) not in (2, 3) or first_is_channel:
            raise DataprepError(
                f"it needs [height, width] or [height, width, channel], but the examples are "
                f"{field}. Put a `reshape` or `transpose` step before it."
            )
        return field.replace(shape=(*self.size, *field.shape[2:]))

    def on(self, column: Column, reject: Reject) -> Column:
        from dataprep.formats.image import Resizable

        if isinstance(column, Resizable):
            return column.resized(self.size[0], self.size[1], self.filter)
        return super().on(column, reject)

    def apply(self, block: Array) -> Array:
        if not block.size:
            raise DataprepError("an image with no pixels cannot be resized")
        resized = np.empty((len(block), *self.size, *block.shape[3:]), block.dtype)
        for row, image in enumerate(block):
            if image.ndim == 2 or (image.dtype == np.uint8 and image.shape[2] == 3):
                resized[row] = self._resize(image)
            else:  # Pillow would take a fourth channel for alpha, and weigh the others by it.
                for channel in range(image.shape[2]):
                    resized[row, :, :, channel] = self._resize(image[:, :, channel])
        return resized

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
