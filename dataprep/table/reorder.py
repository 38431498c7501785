"""A column's rows in another order, without a seek for each row."""

from collections.abc import Iterator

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
_ROW = Field(np.dtype(np.int64))


def reordered(column: Column, rows: Rows, spiller: Spiller) -> Column:
    """As `column.pick(rows)`, for rows in any order, which may repeat.

    A small column is held in memory. A large one is read once, a run of rows at a time, and each
    run is spilled in the new order. Any block of the result is then one stretch of each run.
    """
    if isinstance(rows, range):
        return column if len(rows) == column.rows else column.pick(rows)
    if column.field.nbytes >= _LARGE_ROW_BYTES:
        return spiller.seekable(column).pick(rows)
    column = spiller.seekable(column)  # Only then is the size of its rows known.
    if column.rows * column.row_bytes <= SMALL_BYTES:
        values = InMemory(concatenate([*column.blocks(spiller.threads)]), column.field)
        return Placed(values, column).pick(rows)

    run_rows = max(RUN_BYTES // max(column.row_bytes, _LEAST_ROW_BYTES), 1)
    # In the narrowest type, which numpy sorts in linear time.
    runs = (rows // run_rows).astype(np.min_scalar_type(column.rows // run_rows))
    counts = np.bincount(runs, minlength=-(-column.rows // run_rows))
    by_run = np.argsort(runs, kind="stable")

    def blocks() -> Iterator[Array]:
        wanted = iter(np.split(by_run, np.cumsum(counts)))
        for run in regroup(column.blocks(spiller.threads), run_rows):
            of_run = next(wanted)
            for start in range(0, len(of_run), column.block_rows):
                yield run[rows[of_run[start : start + column.block_rows]] % run_rows]
            del run  # Before the next one is read.

    spilled = spiller.work.spill_column(column.field, blocks(), len(rows))
    places = np.empty(len(rows), np.int64)
    for start in range(0, len(rows), run_rows):
        of_run = by_run[start : start + run_rows]
        places[of_run] = np.arange(start, start + len(of_run))
    on_disk = (spiller.work.spill_column(_ROW, [numbers]) for numbers in (places, rows))
    return _Merged(spilled, column, *on_disk)


class _Merged(Column):
    """Each row lies at its place in `runs`, and came from its origin in `original`."""

    def __init__(self, runs: Column, original: Column, places: Column, origins: Column) -> None:
        super().__init__(runs.field, places.rows, runs.row_bytes)
        self._runs, self._original, self._places, self._origins = runs, original, places, origins

    def take(self, rows: Rows) -> Array:
        places = self._places.take(rows)
        if not (self.field.ragged or self.field.text):  # Such rows are read in rising order anyway.
            return self._runs.take(places)
        rising, positions = np.unique(places, return_inverse=True)
        return self._runs.take(rising)[positions]

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._original, self._origins.take(rows))]
