"""Resizes arrays of any type with Pillow's filters. Each channel is resized on its own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from dataprep.table import Array

if TYPE_CHECKING:
    from PIL import Image

Filter = Literal["bilinear", "nearest", "bicubic", "lanczos", "box"]


def resize_image(image: Array, result: Array, filter: Filter) -> None:
    """Fill `result`, whose first two axes give the new size."""
    size = result.shape[:2]
    if image.dtype == np.uint8 and image.shape[2:] == (3,):
        result[...] = _by_pillow(image, size, filter)
        return
    # Pillow would take a fourth channel for alpha, and weigh the others by it.
    for channel in np.ndindex(image.shape[2:]):
        plane: tuple[Any, ...] = (slice(None), slice(None), *channel)
        result[plane] = _resize_plane(image[plane], size, filter, result.dtype)


def resize_volume(volume: Array, result: Array, filter: Filter) -> None:
    """Fill `result` a slice at a time, so that no second copy of the volume is needed."""
    depth, new_depth = len(volume), len(result)
    if filter == "nearest":
        for place, new_slice in zip(_nearest(depth, new_depth), result, strict=True):
            resize_image(volume[place], new_slice, filter)
        return
    # Resizing the identity shows how much Pillow takes from each slice for each new one.
    shares = _by_pillow(np.eye(depth, dtype=np.float32), (new_depth, depth), filter)
    for weights, new_slice in zip(shares, result, strict=True):
        blend = np.zeros(volume.shape[1:], np.float32)
        for place in np.flatnonzero(weights):
            blend += weights[place] * volume[place].astype(np.float32)
        resize_image(blend, new_slice, filter)


def _resize_plane(
    pixels: Array, size: tuple[int, ...], filter: Filter, dtype: np.dtype[Any]
) -> Array:
    if pixels.dtype == np.uint8:
        return _by_pillow(pixels, size, filter)
    if filter == "nearest":  # Resize the positions, so that any type stays exact.
        return pixels[np.ix_(*map(_nearest, pixels.shape, size))]
    resized = _by_pillow(pixels.astype(np.float32), size, filter)
    if dtype.kind == "f":
        return resized
    if dtype.kind == "b":
        return resized >= 0.5
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(resized, dtype=np.float64).clip(limits.min, limits.max))


def _nearest(length: int, new_length: int) -> Array:
    """For each new position along an axis, the old one that Pillow takes."""
    places = np.arange(length, dtype=np.int32)[np.newaxis]
    return _by_pillow(places, (1, new_length), "nearest").ravel()


def _by_pillow(values: Array, size: tuple[int, ...], filter: Filter) -> Array:
    from PIL import Image

    return resize_picture(Image.fromarray(values), size, filter)


def resize_picture(image: "Image.Image", size: Sequence[int], filter: Filter) -> Array:
    from PIL import Image

    height, width = size
    return np.asarray(image.resize((width, height), Image.Resampling[filter.upper()]))
