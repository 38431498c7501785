"""Sliding windows over rows."""

import numpy as np

from dataprep.errors import DataprepError
from dataprep.options import Count, Positive
from dataprep.steps.step import Step
from dataprep.table import Array, Column, Field, Reject, Rows
from dataprep.table.blocks import indices


class Window(Step):
    """Make an example of each run of consecutive rows, never across a split or a dropped row.

    A source without a window gives the last row that any source's window reaches.
    """

    shorthand = "size"
    size: Positive
    stride: Positive = 1
    offset: Count = 0
    """Start this many rows later than the other sources, as a forecast's targets do."""
    group: str | None = None
    """A source whose value never changes within a window. Default: the splits' `group`."""

    def output(self, field: Field) -> Field:
        if field.ragged:
            raise DataprepError(f"it needs examples of one shape, but they are {field}")
        return field.replace(shape=(self.size, *field.shape), axes=None)

    def on(self, column: Column, reject: Reject) -> Column:
        """Row `n` is the window that starts at `n`. The build picks the starts that are allowed."""
        return _Windows(column, self)


class _Windows(Column):
    def __init__(self, inner: Column, window: Window) -> None:
        rows = max(inner.rows - window.offset - window.size + 1, 0)
        super().__init__(window.output(inner.field), rows, inner.row_bytes * window.size)
        self._inner, self._window = inner, window

    def take(self, rows: Rows) -> Array:
        wanted = indices(rows)[:, np.newaxis] + np.arange(self._window.size) + self._window.offset
        once, places = np.unique(wanted, return_inverse=True)
        return self._inner.take(once)[places]

    def where(self, row: int) -> str:
        return f"the window at {self._inner.where(row + self._window.offset)}"
