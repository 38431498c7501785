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


def sorted_hashes(row_hashes: Hashes, rows: Rows) -> tuple[Hashes, NDArray[np.bool_]]:
    """The hashes of `rows`, sorted, and for each whether it differs from the one before."""
    rising = np.empty(len(rows), np.uint64)
    for start, piece in pieces(row_hashes, rows):
        rising[start : start + len(piece)] = piece
    rising.sort()
    is_first = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_first[1:])
    return rising, is_first


def find_in_sorted(rising: Hashes, row_hashes: Hashes) -> tuple[Array, Array]:
    """The indices of the `row_hashes` that occur in `rising`, and their indices there."""
    if not len(rising):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    order = np.argsort(row_hashes)  # Searching in order stays within the processor's cache.
    places = np.empty(len(row_hashes), np.int64)
    places[order] = rising.searchsorted(row_hashes[order]).clip(max=len(rising) - 1)
    matches = np.flatnonzero(rising[places] == row_hashes)
    return matches, places[matches]


def first_rows(values: Array, rows: Rows, wanted: int, most: int = 1) -> list[int]:
    """The first few positions within `rows` that hold `wanted`."""
    positions: list[int] = []
    for start, piece in pieces(values, rows):
        positions += (np.flatnonzero(piece == wanted)[: most - len(positions)] + start).tolist()
        if len(positions) == most:
            break
    return positions
