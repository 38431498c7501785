"""Exact medians of more values than fit in memory.

Each float becomes a 64-bit key that sorts as it does. A pass over the values counts their next few
bits, which shows those bits of the middle keys. Once few values begin alike, they are sorted.
"""

from collections.abc import Callable, Iterable

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table import Array

_MOST_HELD = 1 << 19
_SIGN = np.uint64(1 << 63)


def medians(blocks: Callable[[], Iterable[Array]], width: int) -> Array:
    """For each column of blocks of shape (rows, width), ignoring NaN."""
    bits = 16 if width <= 32 else 8  # Keeps the counts to some megabytes.
    # A column has two searches, for its lower and its upper middle value.
    searches = np.arange(2 * width)
    found, ranks = np.zeros(2 * width, np.uint64), None
    for shift in range(64 - bits, -1, -bits):
        counts, held, size = np.zeros((2 * width, 1 << bits), np.int64), [], 0
        for block in blocks():
            keys = np.tile(_keys(block), 2)
            alike = ((keys ^ found) >> shift >> bits == 0) & np.tile(~np.isnan(block), 2)
            search, keys = np.broadcast_to(searches, keys.shape)[alike], keys[alike]
            digits = (keys >> shift & (1 << bits) - 1).astype(np.int64)
            np.add.at(counts.ravel(), search << bits | digits, 1)
            if (size := size + len(keys)) <= _MOST_HELD:
                held.append((keys, search))
        sizes = counts.sum(axis=1)
        if ranks is None:
            if not sizes.all():
                raise DataprepError(
                    f"column {sizes.argmin()} has no median in the training split: all of its "
                    "values are missing"
                )
            ranks = (sizes - (searches < width)) // 2
        if size <= _MOST_HELD:
            keys, search = map(np.concatenate, zip(*held, strict=True))
            found = keys[np.lexsort((keys, search))][np.cumsum(sizes) - sizes + ranks]
            break
        passed = np.cumsum(counts, axis=1) <= ranks[:, np.newaxis]
        ranks = ranks - counts.sum(axis=1, where=passed)
        found |= passed.sum(axis=1).astype(np.uint64) << shift
    lower, upper = _floats(found).reshape(2, width)
    return np.where(lower == upper, lower, lower / 2 + upper / 2)


def _keys(values: Array) -> Array:
    raw = np.ascontiguousarray(values, np.float64).view(np.uint64)
    return np.where(raw & _SIGN, ~raw, raw | _SIGN)


def _floats(keys: Array) -> Array:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
