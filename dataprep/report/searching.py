"""Searches among the hashes of a source's rows, a piece at a time, so that memory stays flat."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dataprep.table import Array, Rows
from dataprep.table.equality import Hashes


def pick(values: Array, rows: Rows) -> Array:
    """`values[rows]`, without a copy for a range."""
    return values[rows.start : rows.stop] if isinstance(rows, range) else values[rows]


def within_span(rows: Rows, span: range) -> Rows:
    """Those of the rising `rows` that lie in `span`, counted from its start."""
    if isinstance(rows, range):
        start, stop = max(rows.start, span.start), min(rows.stop, span.stop)
        return range(start - span.start, max(start, stop) - span.start)
    return rows[rows.searchsorted(span.start) : rows.searchsorted(span.stop)] - span.start


def pieces(values: Array, rows: Rows, step: int = 1 << 18) -> Iterator[tuple[int, Array]]:
    """`values[rows]` a little at a time, with where each piece starts, to keep memory flat."""
    for start in range(0, len(rows), step):
        yield start, pick(values, rows[start : start + step])


def ordered(keys: Hashes, rows: Rows) -> tuple[Hashes, NDArray[np.bool_]]:
    """The keys of `rows` in rising order, and for each whether it differs from the one before."""
    rising = np.empty(len(rows), np.uint64)
    for start, piece in pieces(keys, rows):
        rising[start : start + len(piece)] = piece
    rising.sort()
    new = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=new[1:])
    return rising, new


def find(rising: Hashes, keys: Hashes) -> tuple[Array, Array]:
    """Which of `keys` are among the `rising` ones, and their places there."""
    if not len(rising):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    order = np.argsort(keys)  # Searching in order stays within the processor's cache.
    places = np.empty(len(keys), np.int64)
    places[order] = rising.searchsorted(keys[order]).clip(max=len(rising) - 1)
    found = np.flatnonzero(rising[places] == keys)
    return found, places[found]


def first_rows(values: Array, rows: Rows, wanted: int, most: int = 1) -> list[int]:
    """The first few positions within `rows` that hold `wanted`."""
    found: list[int] = []
    for start, piece in pieces(values, rows):
        found += (np.flatnonzero(piece == wanted)[: most - len(found)] + start).tolist()
        if len(found) == most:
            break
    return found
