"""Resizes arrays of any type with Pillow's filters, and scans to a size of voxel.

Each channel is resized on its own.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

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


def shape_at_spacing(shape: Sequence[int], steps: Sequence[float]) -> tuple[int, ...]:
    """`steps` has the size of a new voxel along each of the first axes, in old voxels."""
    # A header's float32 sizes should not decide on which side of a half the length falls.
    lengths = (max(1, round(round(n / step, 3))) for n, step in zip(shape, steps, strict=False))
    return *lengths, *shape[len(steps) :]


def respaced(volume: Array, steps: Sequence[float], nearest: bool) -> Array:
    """The volume on a grid with the same first voxel, as in SimpleITK and nibabel.

    Past the last old voxel, that one's value goes on. It works a slice at a time, across the axis
    that is outermost in memory.
    """
    shape = shape_at_spacing(volume.shape, steps)
    order = sorted(range(3), key=lambda axis: -abs(volume.strides[axis]))
    across, *in_plane = (_Samples.of(volume.shape[a], shape[a], steps[a], nearest) for a in order)
    order += range(3, volume.ndim)
    slices = volume.transpose(order)
    result = np.empty([shape[axis] for axis in order], volume.dtype)
    working = volume.dtype if nearest else np.result_type(volume.dtype, np.float32)

    @lru_cache(2)
    def plane(place: int) -> Array:
        values = slices[place].astype(working, copy=False)
        return in_plane[0].along(in_plane[1].along(values, 1), 0)

    for new_slice, low, high, weight in zip(result, *across, strict=True):
        values = plane(low)
        if weight:
            values = values + working.type(weight) * (plane(high) - values)
        new_slice[...] = values if working == volume.dtype else np.rint(values)
    return result.transpose(np.argsort(order))


class _Samples(NamedTuple):
    """For each new position along an axis: the old ones around it, and the second one's weight."""

    low: Array
    high: Array
    weights: Array

    @classmethod
    def of(cls, length: int, new_length: int, step: float, nearest: bool) -> "_Samples":
        positions = np.minimum(np.arange(new_length) * step, length - 1).round(4)
        low = np.floor(positions + 0.5 * nearest).astype(np.intp)
        weights = np.zeros(new_length) if nearest else positions - low
        return cls(low, low + (weights > 0), weights)

    def along(self, values: Array, axis: int) -> Array:
        result = values.take(self.low, axis)
        if self.weights.any():
            rise = values.take(self.high, axis) - result
            rise *= self.weights.astype(values.dtype).reshape(-1, *[1] * (values.ndim - axis - 1))
            result += rise
        return result
