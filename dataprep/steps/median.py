"""Exact medians of more values than fit in memory.

Each float becomes a 64-bit key that sorts as it does. A pass over the values counts their next few
bits, which shows those bits of the middle keys. Once few values begin alike, they are sorted.
"""

import math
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
    # An upper bound on the keys that begin with the bits found so far.
    field, rows = training.field, sum(run[0].rows for run in training.pieces)
    left = math.inf if field.ragged else rows * math.prod(field.fixed_shape)
    for shift in range(64 - bits, -1, -bits):
        counts, held = np.zeros((2 * width, 1 << bits), np.int64), list[_Candidates]()
        # While both searches have found the same bits, one can stand for the other.
        copies = 1 if (found[:width] == found[width:]).all() else 2
        few = left <= _MOST_HELD
        summarise = partial(_count, found[: copies * width], width, shift, bits, few)
        for places, numbers, candidates in training.summaries(summarise):
            counts.ravel()[places] += numbers
            held += [candidates] if candidates else []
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
        if few:
            keys, search = map(np.concatenate, zip(*held, strict=True))
            starts = np.tile((np.cumsum(sizes) - sizes)[: copies * width], 2 // copies)
            found = keys[np.lexsort((keys, search))][starts + ranks]
            break
        passed = np.cumsum(counts, axis=1) <= ranks[:, np.newaxis]
        ranks = ranks - counts.sum(axis=1, where=passed)
        digits = passed.sum(axis=1)
        found |= digits.astype(np.uint64) << shift
        left = counts[searches, digits].sum()
    lower, upper = _floats(found).reshape(2, width)
    return np.where(lower == upper, lower, lower / 2 + upper / 2)


def _count(
    found: Array, width: int, shift: int, bits: int, with_keys: bool, block: Array
) -> tuple[Array, Array, _Candidates | None]:
    """Which next bits occur in each search, and how often."""
    keys, search = _candidates(found, width, shift + bits, block)
    digits = (keys >> shift & (1 << bits) - 1).astype(np.int64)
    counts = np.bincount(search << bits | digits)
    places = np.flatnonzero(counts)
    return places, counts[places], (keys, search) if with_keys else None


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
