"""Vectors, compared by their cosine."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from dataprep.duplicates.matches import Allowed, Matches, by_key
from dataprep.randomness import scramble
from dataprep.table import Array

MOST_DIMENSIONS = 16_384
_LENGTH = 4000
"""Of every sketch. No part of the dot product of two exceeds 2**24, so float32 holds it exactly."""

_ORDERS = 24
_KEY_BITS = 32
_BLOCK, _MARGIN = 192, 32
_COMPARE_ALL = _ORDERS * (_BLOCK + 2 * _MARGIN)
"""With so few references, comparing a query with them all is no more work."""
_MATRIX_CELLS = 1 << 19


def sketch_vectors(block: Array) -> Array:
    """Whole numbers that point the same way. All are 0 if a vector is 0, or is not finite."""
    values = block.reshape(len(block), -1).astype(np.float64)
    values[~np.isfinite(values).all(axis=1)] = 0
    largest = np.abs(values).max(axis=1, keepdims=True)
    whole = np.rint(values / np.where(largest, largest, 1) * 2**18)
    length = np.sqrt((whole * whole).sum(axis=1, keepdims=True))
    return np.asarray(np.rint(whole * _LENGTH / np.maximum(length, 1)), np.int16)


class Vectors:
    """The search sorts rows by the sides of random planes that they lie on (SimHash), which brings
    similar rows together, and compares each with its neighbours. It does so for several orders."""

    def __init__(self, sketches: Array) -> None:
        self._sketches = sketches
        self._squares = np.einsum("ij,ij->i", sketches, sketches, dtype=np.int64)
        self.blank = self._squares == 0

    def similarity(self, first: Array, second: Array) -> Array:
        pair = self._sketches[first], self._sketches[second]
        return self._cosine(np.einsum("...i,...i->...", *pair, dtype=np.int32), first, second)

    def closest(self, queries: Array, references: Array, allowed: Allowed) -> Matches:
        matches = Matches.none(len(queries))
        for places, candidates in self._neighbourhoods(queries, references):
            theirs = self._floats(candidates).T
            step = _MATRIX_CELLS // max(theirs.shape)
            for start in range(0, len(places), step):
                own = places[start : start + step]
                rows = queries[own]
                dots = self._floats(rows) @ theirs
                dots *= allowed(rows[:, None].astype(np.int32), candidates.astype(np.int32))
                best = dots.argmax(axis=1)
                found = candidates[best]
                matches.offer(
                    own, found, self._cosine(dots[np.arange(len(own)), best], rows, found)
                )
        return matches

    def _neighbourhoods(self, queries: Array, references: Array) -> Iterator[tuple[Array, Array]]:
        """Places among the queries, and the references to compare them with."""
        if len(references) <= _COMPARE_ALL:
            yield np.arange(len(queries)), references
            return
        for keys in self._keys:
            order, sorted_keys = by_key(keys[references])
            places, query_keys = by_key(keys[queries])
            cuts = query_keys.searchsorted(sorted_keys[_BLOCK::_BLOCK]).tolist()
            ordered = references[order]
            for block, (first, last) in enumerate(pairwise([0, *cuts, len(queries)])):
                if first < last:
                    start, stop = block * _BLOCK - _MARGIN, (block + 1) * _BLOCK + _MARGIN
                    yield places[first:last], ordered[max(start, 0) : stop]

    @cached_property
    def _keys(self) -> Array:
        """For each order and row, a bit for each plane."""
        count, dimensions = self._sketches.shape
        numbers = scramble(np.arange(dimensions * _ORDERS * _KEY_BITS, dtype=np.uint64), "planes")
        planes = (numbers % 31).astype(np.float32).reshape(dimensions, -1) - 15
        keys = np.empty((_ORDERS, count), np.uint32)
        for start in range(0, count, 1024):
            sides = self._floats(slice(start, start + 1024)) @ planes > 0
            keys[:, start : start + 1024] = np.packbits(sides, axis=1).view(">u4").T
        return keys

    def _floats(self, rows: Array | slice) -> Array:
        return self._sketches[rows].astype(np.float32)

    def _cosine(self, dots: Array, first: Array, second: Array) -> Array:
        return np.asarray(dots / np.sqrt(self._squares[first] * self._squares[second]))
