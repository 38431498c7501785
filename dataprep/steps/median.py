"""Exact medians of more values than fit in memory.

Each float becomes a 64-bit key that sorts as it does. A pass over the values counts their next few
bits, which shows those bits of the middle keys. Once few values begin alike, they are sorted.
"""

from functools import partial

import numpy as np

from dataprep.errors import DataprepError
from dataprep.steps.training import Training
from dataprep.table import Array

_MOST_HELD = 1 << 19
_SIGN = np.uint64(1 << 63)
_Candidates = tuple[Array, Array]
"""The keys that begin with the bits found so far, and the search that each belongs to."""


def medians(training: Training, width: int) -> Array:
    """For each column of rows of this `width`, ignoring NaN."""
    bits = 16 if width <= 32 else 8  # Keeps the counts to some megabytes.
    # A column has two searches, for its lower and its upper middle value.
    searches = np.arange(2 * width)
    found, ranks = np.zeros(2 * width, np.uint64), None
    for shift in range(64 - bits, -1, -bits):
        counts, held = np.zeros((2 * width, 1 << bits), np.int64), list[_Candidates]()
        # While both searches have found the same bits, one can stand for the other.
        copies = 1 if (found[:width] == found[width:]).all() else 2
        summarise = partial(_candidates, found[: copies * width], width, shift + bits)
        size = 0
        for keys, search in training.summaries(summarise):
            digits = (keys >> shift & (1 << bits) - 1).astype(np.int64)
            np.add.at(counts.ravel(), search << bits | digits, 1)
            if (size := size + len(keys)) <= _MOST_HELD:
                held.append((keys, search))
        if copies == 1:
            counts[width:] = counts[:width]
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
            starts = np.tile((np.cumsum(sizes) - sizes)[: copies * width], 2 // copies)
            found = keys[np.lexsort((keys, search))][starts + ranks]
            break
        passed = np.cumsum(counts, axis=1) <= ranks[:, np.newaxis]
        ranks = ranks - counts.sum(axis=1, where=passed)
        found |= passed.sum(axis=1).astype(np.uint64) << shift
    lower, upper = _floats(found).reshape(2, width)
    return np.where(lower == upper, lower, lower / 2 + upper / 2)


def _candidates(found: Array, width: int, unknown_bits: int, block: Array) -> _Candidates:
    rows = block.reshape(-1, width)
    keys, alike = _keys(rows), ~np.isnan(rows)
    if len(found) > width:
        keys, alike = np.tile(keys, 2), np.tile(alike, 2)
    if unknown_bits < 64:
        alike &= (keys ^ found) >> unknown_bits == 0
    places = np.flatnonzero(alike)
    return keys.ravel()[places], places % len(found)


def _keys(values: Array) -> Array:
    raw = np.ascontiguousarray(values, np.float64).view(np.uint64)
    return raw ^ ((raw.view(np.int64) >> 63).view(np.uint64) | _SIGN)


def _floats(keys: Array) -> Array:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
