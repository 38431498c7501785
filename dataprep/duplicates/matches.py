"""The arguments and results that every search for similar rows shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from dataprep.table import Array

Allowed = Callable[[Array, Array], Array]
"""Given queries and references, which broadcast, says which of those pairs may match."""

NO_ROW = -1


def any_pair(queries: Array, references: Array) -> Array:
    return np.ones(queries.shape, bool)


@dataclass(frozen=True)
class Matches:
    """For each query, the most similar reference that has been found so far, or `NO_ROW`."""

    rows: Array
    similarity: Array

    @classmethod
    def none(cls, count: int) -> "Matches":
        return cls(np.full(count, NO_ROW), np.zeros(count))

    def offer(self, places: Array, rows: Array, similarity: Array) -> None:
        """Keep each match that beats the best so far. `places` are distinct query indices."""
        best = self.similarity[places]
        better = (similarity > best) | ((similarity == best) & (rows < self.rows[places]))
        self.rows[places[better]] = rows[better]
        self.similarity[places[better]] = similarity[better]


class Sketches(Protocol):
    """A few numbers for each row, from which the similarity of any two is estimated."""

    blank: Array
    """Whether a row has nothing to compare, as an image of one colour or a text without words."""

    def similarity(self, first: Array, second: Array) -> Array:
        """The similarity of each pair of rows, up to 1."""

    def closest(self, queries: Array, references: Array, allowed: Allowed) -> Matches:
        """Takes time in proportion to the rows, and so may miss a match. Rows are sorted."""


class LineUp(NamedTuple):
    """References and queries, each sorted by a 32-bit key, and by row where keys are equal."""

    references: Array
    reference_keys: Array
    places: Array
    """Each sorted query's index among the queries as they were given."""
    query_keys: Array
    positions: Array
    """Where each query would stand among the references. In a crowd of rows that share one key, it
    stands between earlier and later rows."""

    @classmethod
    def of(cls, keys_of: Callable[[Array], Array], queries: Array, references: Array) -> "LineUp":
        # Sorting numbers that hold both is several times as fast as a stable argsort.
        packed_references = np.sort(_packed(keys_of(references), references))
        packed_queries = np.sort(_packed(keys_of(queries), np.arange(len(queries))))
        (reference_keys, rows), (query_keys, places) = (
            _unpacked(packed_references),
            _unpacked(packed_queries),
        )
        positions = packed_references.searchsorted(_packed(query_keys, queries[places]))
        return cls(rows, reference_keys, places, query_keys, positions)


def _packed(keys: Array, rows: Array) -> Array:
    return np.asarray(keys.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64))


def _unpacked(packed: Array) -> tuple[Array, Array]:
    return packed >> np.uint64(32), packed.astype(np.uint32).astype(np.int64)
