"""A column's rows in another order, without a seek for each row."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dataprep.table.blocks import Array, Rows, concatenate, regroup
from dataprep.table.column import Column, InMemory, MadeFrom
from dataprep.table.combine import Placed
from dataprep.table.field import Field
from dataprep.table.spiller import Spiller

SMALL_BYTES = 16 << 20
RUN_BYTES = 64 << 20
_LEAST_ROW_BYTES = 32
"""A narrower row costs more for its number than for its value."""
_LARGE_ROW_BYTES = 64 << 10
"""Beside reading this much, a seek costs little."""


class Reordering:
    """As `column.pick(rows)`, for rows in any order, which may repeat.

    A small column is held in memory. A large one is read once, a run of rows at a time, and each
    run is spilled in the new order. Any block of the result is then one stretch of each run.
    """

    def __init__(self, rows: Rows, spiller: Spiller) -> None:
        self._rows, self._spiller = rows, spiller
        self._merges: dict[tuple[int, int], _Merge] = {}

    def apply(self, column: Column) -> Column:
        rows, spiller = self._rows, self._spiller
        if isinstance(rows, range):
            return column if len(rows) == column.rows else column.pick(rows)
        if column.field.nbytes >= _LARGE_ROW_BYTES:
            return spiller.seekable(column).pick(rows)
        column = spiller.seekable(column)  # Only then is the size of its rows known.
        if column.rows * column.row_bytes <= SMALL_BYTES:
            values = InMemory(concatenate([*column.blocks(spiller.threads)]), column.field)
            return Placed(values, column).pick(rows)

        run_rows = max(RUN_BYTES // max(column.row_bytes, _LEAST_ROW_BYTES), 1)
        if (sizes := (column.rows, run_rows)) not in self._merges:
            self._merges[sizes] = _plan_merge(rows, *sizes, spiller)
        merge = self._merges[sizes]

        def blocks() -> Iterator[Array]:
            spans = pairwise(merge.edges)
            for run in regroup(column.blocks(spiller.threads), run_rows):
                wanted = range(*next(spans))
                for start in range(0, len(wanted), column.block_rows):
                    yield run[merge.within_runs.take(wanted[start : start + column.block_rows])]
                del run  # Before the next one is read.

        spilled = spiller.work.spill_column(column.field, blocks(), len(rows))
        return _Merged(spilled, column, merge.places, merge.origins)


class _Merge(NamedTuple):
    """The row numbers that columns with runs of one length share. They lie on disk."""

    within_runs: Column
    """For each spilled row, its row in its run."""
    edges: list[int]
    """Where each run starts among the spilled rows, and where the last one ends."""
    places: Column
    origins: Column


def _plan_merge(rows: Array, count: int, run_rows: int, spiller: Spiller) -> _Merge:
    def on_disk(numbers: Array) -> Column:
        return spiller.work.spill_column(Field(numbers.dtype), [numbers], len(numbers))

    origins = rows.astype(np.min_scalar_type(max(count, run_rows)))
    # In the narrowest type, which numpy sorts in linear time.
    runs = (origins // run_rows).astype(np.min_scalar_type(count // run_rows))
    edges = [0, *np.cumsum(np.bincount(runs, minlength=-(-count // run_rows))).tolist()]
    by_run = np.argsort(runs, kind="stable")
    within_runs, places = origins[by_run], np.empty(len(rows), np.min_scalar_type(len(rows)))
    for run, (start, stop) in enumerate(pairwise(edges)):
        within_runs[start:stop] -= run * run_rows
        places[by_run[start:stop]] = np.arange(start, stop, dtype=places.dtype)
    return _Merge(on_disk(within_runs), edges, on_disk(places), on_disk(origins))


class _Merged(Column):
    """Each row lies at its place in `runs`, and came from its origin in `original`."""

    def __init__(self, runs: Column, original: Column, places: Column, origins: Column) -> None:
        super().__init__(runs.field, places.rows, runs.row_bytes)
        self._runs, self._original, self._places, self._origins = runs, original, places, origins

    def take(self, rows: Rows) -> Array:
        places = self._places.take(rows).astype(np.int64)
        if not (self.field.ragged or self.field.text):  # Such rows are read in rising order anyway.
            return self._runs.take(places)
        rising, positions = np.unique(places, return_inverse=True)
        return self._runs.take(rising)[positions]

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._original, self._origins.take(rows).astype(np.int64))]
