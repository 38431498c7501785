"""A column with a bad example in the place of each file that is missing."""

from collections.abc import Mapping

import numpy as np

from dataprep.steps.geometry.frames import Framed, Positioned
from dataprep.table import Array, Column, Reject, Rows, stack
from dataprep.table.blocks import indices
from dataprep.table.file_rows import FileRows


def with_gaps(column: Column, reasons: Mapping[int, str], reject: Reject) -> Column:
    """Insert a bad example at each row in `reasons`. `column` holds the other rows."""
    if not reasons:
        return column
    reject(next(iter(reasons.values())))  # If that stops the build, it does so before any work.
    if isinstance(column, Positioned):
        return _PositionedGaps(column, reasons, reject)
    return (_FramedGaps if isinstance(column, Framed) else _Gaps)(column, reasons, reject)


class _Gaps(Column):
    def __init__(self, inner: Column, reasons: Mapping[int, str], reject: Reject) -> None:
        super().__init__(inner.field, inner.rows + len(reasons), inner.row_bytes)
        self.python_bound = inner.python_bound
        self._inner, self._reasons, self._reject = inner, reasons, reject
        self._present = np.ones(self.rows, bool)
        self._present[list(reasons)] = False
        self._places = np.cumsum(self._present) - 1

    @property
    def gaps(self) -> Mapping[int, str]:
        return self._reasons

    def take(self, rows: Rows) -> Array:
        present, gaps = iter(self._inner.take(self._inner_rows(rows))), self._reasons
        examples = [self._reject(gaps[row]) if row in gaps else next(present) for row in rows]
        return stack(examples, self.field)

    def pick(self, rows: Rows) -> Column:
        reasons = {new: self._reasons[r] for new, r in enumerate(rows) if r in self._reasons}
        inner = self._inner.pick(self._inner_rows(rows))
        return type(self)(inner, reasons, self._reject) if reasons else inner

    def origin(self, row: int) -> str:
        return self._inner.origin(int(self._places[row])) if self._present[row] else f"row {row}"

    def file_rows(self) -> list[FileRows]:
        """A gap is never stored, so any row will do for it."""
        return [each.pick(self._places) for each in self._inner.file_rows()]

    def _inner_rows(self, rows: Rows) -> Array:
        at = indices(rows)
        return np.asarray(self._places[at[self._present[at]]])


class _PositionedGaps(_Gaps):
    def positions(self) -> Column:
        assert isinstance(self._inner, Positioned)
        return _Gaps(self._inner.positions(), self._reasons, self._reject)


class _FramedGaps(_Gaps):
    def frames(self) -> Column:
        assert isinstance(self._inner, Framed)
        return _Gaps(self._inner.frames(), self._reasons, self._reject)
