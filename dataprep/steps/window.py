"""Sliding windows over rows."""

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.options import Count, Positive
from dataprep.origins.lineage import Merging
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Column, Rows, Table
from dataprep.table.blocks import as_range, indices, narrow


class Window(TableStep):
    """Make an example of each run of consecutive rows, never across a split or a dropped row.

    A source without a window gives the last row that any source's window reaches.
    """

    shorthand = "size"
    changes_values = in_recipe = False
    joint = needs_splits = True

    size: Positive
    stride: Positive = 1
    offset: Count = 0
    """Start this many rows later than the other sources, as a forecast's targets do."""
    group: str | None = None
    """A source whose value never changes within a window. Default: the splits' `group`."""

    @property
    def groups(self) -> list[str]:
        return [self.group] if self.group else []

    def run(self, table: Table, context: Context) -> Outcome:
        windows = {n: step for n, step in context.sources.items() if isinstance(step, Window)}
        if len(strides := {window.stride for window in windows.values()}) > 1:
            raise DataprepError(
                f"every window needs the same stride, but they are {listing(strides)}"
            )
        span = max(window.offset + window.size for window in windows.values())
        starts, breaks = _starts(context.neighbours(), span, self.stride)
        if not len(starts):
            raise DataprepError(f"split '{context.name}' has no run of {span} rows for a window")
        columns = {}
        for name in windows.keys() & table.keys():
            window = windows[name]
            with about(f"source '{name}'"):
                column = context.spiller.seekable(table[name])
                columns[name] = _Windows(column, _shifted(starts, window.offset), window.size)
        spans = sorted({(window.offset - span + 1, window.size) for window in windows.values()})
        return Outcome(_shifted(starts, span - 1), columns, merging=Merging(spans, breaks))


def _starts(neighbours: Array, span: int, stride: int) -> tuple[Rows, Array]:
    """Every `stride`th row of each run of neighbours, as long as `span` rows are left in it.

    And the number of the first window after each run.
    """
    firsts = np.flatnonzero(np.concatenate([[True], ~neighbours]))
    lengths = np.diff(firsts, append=len(neighbours) + 1)
    counts = np.maximum((lengths - span) // stride + 1, 0)
    within = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    return as_range(firsts.repeat(counts) + within * stride), np.cumsum(counts)


def _shifted(rows: Rows, by: int) -> Rows:
    return range(rows.start + by, rows.stop + by) if isinstance(rows, range) else rows + by


class _Windows(Column):
    def __init__(self, inner: Column, starts: Rows, size: int) -> None:
        if inner.field.ragged:
            raise DataprepError(f"it needs examples of one shape, but they are {inner.field}")
        names = inner.field.columns if inner.field.shape else None
        field = inner.field.replace(shape=(size, *inner.field.shape), axes=None, columns=names)
        super().__init__(field, len(starts), inner.row_bytes * size)
        self._inner, self._starts, self._size = inner, starts, size

    def take(self, rows: Rows) -> Array:
        wanted = indices(narrow(self._starts, rows))[:, np.newaxis] + np.arange(self._size)
        once, places = np.unique(wanted, return_inverse=True)
        return self._inner.take(once)[places]

    def pick(self, rows: Rows) -> Column:
        """Holds on to no more of the inner column than it needs, since it is sent to a worker."""
        starts = indices(narrow(self._starts, rows))
        reach = range(starts.min(), starts.max() + self._size) if len(starts) else range(0)
        return _Windows(self._inner.pick(reach), as_range(starts - reach.start), self._size)

    def where(self, row: int) -> str:
        return f"the window at {self._inner.where(int(self._starts[row]))}"
