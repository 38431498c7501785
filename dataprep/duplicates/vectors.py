"""Vectors, compared by their cosine."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dataprep.duplicates.matches import Allowed, LineUp, Matches
from dataprep.parallel import thread_map
from dataprep.randomness import scramble
from dataprep.table import Array

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

MOST_DIMENSIONS = 16_384
_LENGTH = 4000
"""Every sketch's length. No partial sum of a dot product exceeds 2**24, so float32 is exact."""

_KEY_BITS = 32
_BLOCK, _MARGIN = 192, 32
_MATRIX_CELLS = 1 << 19
_MOST_THREADS = 4

Neighbourhoods = Iterable[tuple[Array, Array]]
"""Places among the queries, each with the references to compare those queries with."""


def one_blas_thread() -> AbstractContextManager[object]:
    """Our matrices are small. On a busy machine, BLAS's threads spend ten times as long waiting
    for each other as one takes to do the work."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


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

    def __init__(self, sketches: Array, threshold: float, threads: int = 1) -> None:
        self._sketches, self._threads = sketches, threads
        # The more alike two rows are, the fewer tries it takes for them to become neighbours.
        self._orders = 16 if threshold >= 0.93 else 24 if threshold >= 0.8 else 48
        self._squares = np.einsum("ij,ij->i", sketches, sketches, dtype=np.int64)
        self.blank = self._squares == 0

    def similarity(self, first: Array, second: Array) -> Array:
        pair = self._sketches[first], self._sketches[second]
        return self._cosine(np.einsum("...i,...i->...", *pair, dtype=np.int32), first, second)

    def closest(self, queries: Array, references: Array, allowed: Allowed) -> Matches:
        def search(neighbourhoods: Neighbourhoods) -> Matches:
            return self._closest_within(neighbourhoods, queries, allowed)

        everyone, matches = np.arange(len(queries)), Matches.none(len(queries))
        orders: Iterable[Neighbourhoods] = [[(everyone, references)]]
        threads = 1
        # With fewer references, it is less work to compare each query with them all.
        if len(references) > self._orders * (_BLOCK + 2 * _MARGIN):
            orders = (_neighbourhoods(keys, queries, references) for keys in self._keys)
            threads = min(self._threads, _MOST_THREADS)
        for result in thread_map(search, orders, threads, ahead=threads):
            matches.offer(everyone, result.rows, result.similarity)
        return matches

    def _closest_within(self, groups: Neighbourhoods, queries: Array, allowed: Allowed) -> Matches:
        best_rows, largest = np.zeros(len(queries), np.int64), np.zeros(len(queries))
        for places, candidates in groups:
            candidate_vectors = self._floats(candidates).T
            step = max(_MATRIX_CELLS // max(candidate_vectors.shape), 1)
            for start in range(0, len(places), step):
                batch = places[start : start + step]
                rows = queries[batch]
                dots = self._floats(rows) @ candidate_vectors
                dots *= allowed(rows[:, None].astype(np.int32), candidates.astype(np.int32))
                best = dots.argmax(axis=1)
                best_rows[batch], largest[batch] = (
                    candidates[best],
                    dots[np.arange(len(batch)), best],
                )
        return Matches(best_rows, self._cosine(largest, queries, best_rows))

    @cached_property
    def _keys(self) -> Array:
        """For each order and row, a bit for each plane."""
        count, dimensions = self._sketches.shape
        numbers = scramble(
            np.arange(dimensions * self._orders * _KEY_BITS, dtype=np.uint64), "planes"
        )
        planes = (numbers % 31).astype(np.float32).reshape(dimensions, -1) - 15
        keys = np.empty((self._orders, count), np.uint32)
        for start in range(0, count, 1024):
            sides = self._sketches[start : start + 1024].astype(np.float32) @ planes > 0
            keys[:, start : start + 1024] = np.packbits(sides, axis=1).view(">u4").T
        return keys

    def _floats(self, rows: Array) -> Array:
        return self._sketches.take(rows, axis=0).astype(np.float32)

    def _cosine(self, dots: Array, first: Array, second: Array) -> Array:
        return np.asarray(dots / np.sqrt(self._squares[first] * self._squares[second]).clip(min=1))


def _neighbourhoods(keys: Array, queries: Array, references: Array) -> Neighbourhoods:
    """Each block of references, in the order of their keys, with the queries that fall in it."""
    ordered, _, places, _, positions = LineUp.of(keys.take, queries, references)
    cuts = positions.searchsorted(np.arange(_BLOCK, len(ordered), _BLOCK)).tolist()
    for block, (first, last) in enumerate(pairwise([0, *cuts, len(queries)])):
        if first < last:
            start, stop = block * _BLOCK - _MARGIN, (block + 1) * _BLOCK + _MARGIN
            yield places[first:last], ordered[max(start, 0) : stop]
