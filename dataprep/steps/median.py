"""Exact medians of more values than fit in memory.

Each float becomes a 64-bit key that sorts as it does. A pass over the values counts their next few
bits, which shows those bits of the middle keys. Once few values begin alike, they are sorted.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dataprep.errors import DataprepError
from dataprep.steps.training import Training
from dataprep.table import Array

_MOST_HELD = 1 << 19
_SIGN = np.uint64(1 << 63)
_Candidates = tuple[Array, Array]
"""The keys that begin with the bits known so far (the prefix), and the search of each."""


def medians(training: Training, width: int) -> Array:
    """For each column of rows of this `width`, ignoring NaN."""
    bits = 16 if width <= 32 else 8  # Keeps the counts to some megabytes.
    # A column has two searches, for its lower and its upper middle value.
    searches = np.arange(2 * width)
    prefixes, ranks = np.zeros(2 * width, np.uint64), None
    # An upper bound on the keys that begin with the prefixes.
    field, rows = training.field, sum(run[0].rows for run in training.pieces)
    left = math.inf if field.ragged else rows * math.prod(field.fixed_shape)
    for shift in range(64 - bits, -1, -bits):
        # While both searches have the same prefix, one can stand for the other.
        distinct = prefixes[:width] if (prefixes[:width] == prefixes[width:]).all() else prefixes
        stand_ins = searches % len(distinct)
        candidates = partial(_candidates, distinct, width, shift + bits)
        if left <= _MOST_HELD:
            keys, search = map(np.concatenate, zip(*training.summaries(candidates), strict=True))
            sizes = np.bincount(search, minlength=len(distinct))
            ranks = _middle_ranks(sizes[stand_ins]) if ranks is None else ranks
            starts = (np.cumsum(sizes) - sizes)[stand_ins]
            prefixes = keys[np.lexsort((keys, search))][starts + ranks]
            break
        counts = np.zeros((len(distinct), 1 << bits), np.int64)
        for places, numbers in training.summaries(partial(_count, candidates, shift, bits)):
            counts.ravel()[places] += numbers
        counts = counts[stand_ins]
        ranks = _middle_ranks(counts.sum(axis=1)) if ranks is None else ranks
        passed = np.cumsum(counts, axis=1) <= ranks[:, np.newaxis]
        ranks = ranks - counts.sum(axis=1, where=passed)
        digits = passed.sum(axis=1)
        prefixes |= digits.astype(np.uint64) << shift
        left = counts[searches, digits].sum()
    lower, upper = _floats(prefixes).reshape(2, width)
    return np.where(lower == upper, lower, lower / 2 + upper / 2)


def _middle_ranks(sizes: Array) -> Array:
    """The rank that each search looks for, from the number of values in its column."""
    if not sizes.all():
        raise DataprepError(
            f"column {sizes.argmin()} has no median in the training split: all of its "
            "values are missing"
        )
    return np.asarray((sizes - (np.arange(len(sizes)) < len(sizes) // 2)) // 2)


def _count(
    candidates: Callable[[Array], _Candidates], shift: int, bits: int, block: Array
) -> tuple[Array, Array]:
    """Which next bits occur in each search, and how often."""
    keys, search = candidates(block)
    places = search << bits | (keys >> shift & (1 << bits) - 1).astype(np.int32)
    counts = np.bincount(places)
    places = np.flatnonzero(counts > 0)
    return places, counts[places]


def _candidates(prefixes: Array, width: int, unknown_bits: int, block: Array) -> _Candidates:
    rows = block.reshape(-1, width)
    keys, matches = _keys(rows), ~np.isnan(rows)
    if len(prefixes) > width:
        keys, matches = np.tile(keys, 2), np.tile(matches, 2)
    if unknown_bits < 64:
        matches &= (keys ^ prefixes) >> unknown_bits == 0
    searches = np.arange(len(prefixes), dtype=np.int32)
    return keys[matches], np.broadcast_to(searches, matches.shape)[matches]


def _keys(values: Array) -> Array:
    raw = np.ascontiguousarray(values, np.float64).view(np.uint64)
    return raw ^ ((raw.view(np.int64) >> 63).view(np.uint64) | _SIGN)


def _floats(keys: Array) -> Array:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)
