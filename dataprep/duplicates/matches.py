"""What every search for similar rows takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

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
        """Take each of these matches that is better. No place may be given twice."""
        best = self.similarity[places]
        better = (similarity > best) | ((similarity == best) & (rows < self.rows[places]))
        self.rows[places[better]] = rows[better]
        self.similarity[places[better]] = similarity[better]


class Sketches(Protocol):
    """A few numbers for each row, from which the similarity of any two is estimated."""

    blank: Array
    """Whether a row has nothing to compare, as an image of one colour or a text without words."""

    def similarity(self, first: Array, second: Array) -> Array:
        """Of each pair of rows, up to 1."""

    def closest(self, queries: Array, references: Array, allowed: Allowed) -> Matches:
        """Takes time in proportion to the rows, and so may miss a match. Rows are rising."""


def by_key(keys: Array) -> tuple[Array, Array]:
    """The order that sorts 32-bit keys, with ties left as they were; and the sorted keys."""
    packed = keys.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
    packed.sort()  # Several times as fast as a stable argsort.
    return packed.astype(np.uint32).astype(np.int64), packed >> np.uint64(32)
