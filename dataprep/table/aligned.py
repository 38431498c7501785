"""Arrays that start at a multiple of 64 bytes. JAX copies any other, and numpy promises only 16."""

import math
from collections.abc import Iterator
from ctypes import addressof, c_char
from itertools import pairwise

import numpy as np

from dataprep.table.field import Array

_ALIGNMENT = 64
SMALL_BLOCK_BYTES = 8 << 10
"""A batch may be a view of a block this small, such as one of labels."""


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """As `np.empty`."""
    if dtype.kind not in "biufc":
        return np.empty(shape, dtype)
    room = np.empty(math.prod(shape) * dtype.itemsize + _ALIGNMENT, np.uint8)
    # A quarter of the time of `room.ctypes.data`, which counts for small batches.
    return np.ndarray(shape, dtype, room, -addressof(c_char.from_buffer(room.data)) % _ALIGNMENT)


def aligned_copy(block: Array) -> Array:
    copy = aligned_empty(block.shape, block.dtype)
    copy[...] = block
    return copy


def aligned(block: Array) -> Array:
    """The block itself, unless it holds numbers and starts elsewhere."""
    is_fit = block.dtype.kind not in "biufc" or not block.ctypes.data % _ALIGNMENT
    return block if is_fit else aligned_copy(block)


def aligned_batches(block: Array, edges: list[int]) -> Iterator[Array]:
    """The block, cut at `edges`. A batch that the caller keeps does not keep a large block."""
    if block.dtype.kind in "biufc" and 0 < block.nbytes <= SMALL_BLOCK_BYTES:
        step_bytes = math.gcd(*edges[:-1]) * block[:1].nbytes
        if not step_bytes % _ALIGNMENT:
            block = aligned_copy(block)
            return map(block.__getitem__, map(slice, edges, edges[1:]))
    return (aligned_copy(block[start:stop]) for start, stop in pairwise(edges))
