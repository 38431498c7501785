"""An image as a vector: the coarse pattern of light and dark, whatever its size or colours."""

from functools import lru_cache

import numpy as np

from dataprep.duplicates.vectors import sketch_vectors
from dataprep.table import Array, Field

_SIDE = 24
"""The grey thumbnail's height and width."""
_FREQUENCIES = 10
_SMALLEST_SIDE = 8
_CHANNELS = (1, 2, 3, 4)
_LUMA = np.array([77.0, 150.0, 29.0])
_LEVELS = 4095

_COSINES = np.rint(
    256 * np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
)


def holds_images(field: Field) -> bool:
    if field.dtype.kind not in "biuf" or field.rate is not None:
        return False
    sides = list(field.shape)
    if len(sides) == 3 and (axis := _channel_axis(field.shape, field)) is not None:
        del sides[axis]
    return len(sides) == 2 and all(side is None or side >= _SMALLEST_SIDE for side in sides)


def thumbnails(block: Array, field: Field) -> Array:
    """Grey squares of whole numbers, each stretched from its darkest value to its lightest."""
    if block.dtype == object:
        return np.concatenate([thumbnails(image[None], field) for image in block])
    if not block.size:
        return np.zeros((len(block), _SIDE, _SIDE))
    grey = _grey(block, field)
    _, height, width = grey.shape
    return _stretched(_overlaps(height) @ grey @ _overlaps(width).T)


def sketch_thumbnails(squares: Array) -> Array:
    """The fourth roots of the lowest coefficients of the discrete cosine transform.

    Without the roots a few coefficients outweigh the rest, and any sky over any land is a match.
    """
    coefficients = _COSINES @ squares @ _COSINES.T
    coefficients[:, 0, 0] = 0  # The mean brightness.
    # Unlike a power, a square root is rounded in the same way by every processor.
    return sketch_vectors(np.copysign(np.sqrt(np.sqrt(np.abs(coefficients))), coefficients))


def on_plain_background(squares: Array) -> Array:
    """Whether three corners or more of each thumbnail have the same shade."""
    corners = np.sort(squares[:, :: _SIDE - 1, :: _SIDE - 1].reshape(-1, 4), axis=1)
    return np.asarray((corners[:, 2:] - corners[:, :2]).min(axis=1) <= _LEVELS // 200)


def _channel_axis(shape: tuple[int | None, ...], field: Field) -> int | None:
    if field.axes and "channel" in field.axes[1:]:
        return field.axes[1:].index("channel")
    return next((axis for axis in (2, 0) if shape[axis] in _CHANNELS), None)


def _grey(block: Array, field: Field) -> Array:
    if block.ndim == 3:
        block = block[..., None]
    else:
        block = np.moveaxis(block, 1 + (_channel_axis(block.shape[1:], field) or 0), 3)
    channels = block.shape[3]
    if channels in (2, 4):  # The last is opacity.
        block = block[..., :-1]
    if block.dtype.itemsize > 1:
        block = _stretched(np.nan_to_num(block.astype(np.float64), posinf=0, neginf=0))
    return np.asarray(block @ _LUMA if channels in (3, 4) else block.sum(axis=3, dtype=np.float64))


def _stretched(images: Array) -> Array:
    axes = tuple(range(1, images.ndim))
    low = images.min(axis=axes, keepdims=True)
    spread = images.max(axis=axes, keepdims=True) - low
    return np.asarray(np.rint((images - low) * (_LEVELS / np.where(spread, spread, 1))))


@lru_cache(maxsize=64)
def _overlaps(length: int) -> Array:
    """How much of each of `length` pixels lies in each pixel of the thumbnail, in whole units."""
    cells, pixels = np.arange(_SIDE + 1)[:, None] * length, np.arange(length + 1) * _SIDE
    shared = np.minimum(cells[1:], pixels[1:]) - np.maximum(cells[:-1], pixels[:-1])
    return np.asarray(shared.clip(min=0), np.float64)
