"""Notice a last row of totals, by its label or by its numbers. It must never pass for data."""

import re
from collections.abc import Sequence

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.csv.grid import Grid
from dataprep.formats.select import fold
from dataprep.table import Array

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?|summe:?|gesamt:?")
_WAY_OUT = "Set the format's `skip_footer` to 1 to leave it out, or to 0 to keep it."
# A spreadsheet adds up exact values, and saves rounded ones.
_ROUNDING = 1e-3


class TotalsError(DataprepError):
    """A file ends in what looks like a row of totals."""


def refuse_labelled_totals(grid: Grid, name: str) -> None:
    """`grid` holds the last rows of the file `name`."""
    if len(grid) < 2:
        return
    column, label = next(((at, cell) for at, cell in enumerate(grid.row(-1)) if cell), (0, ""))
    if _TOTAL.fullmatch(fold(label)) and label not in grid[:-1].take([column]).to_pylist():
        raise TotalsError(
            f"{name}, line {grid.lines[-1]}: '{label}' looks like a row of totals. {_WAY_OUT}"
        )


class Sums:
    """For each column: its last value, and the sum and the largest size of the values before."""

    def __init__(self, width: int) -> None:
        self._last, self._sum, self._largest = np.zeros((3, width))
        self._line = 0

    def add(self, groups: Sequence[Array], last_line: int) -> None:
        """Take in some rows. Each group holds a few of the columns, with NaN for words."""
        with np.errstate(all="ignore"):
            sums = np.concatenate([_column_sums(group[:-1]) for group in groups])
            sizes = np.concatenate([_largest_sizes(group[:-1]) for group in groups])
            self._sum += sums + np.where(np.isnan(self._last), 0, self._last)
            self._largest = np.fmax(self._largest, np.fmax(sizes, np.abs(self._last)))
        self._last = np.concatenate([group[-1] for group in groups], dtype=np.float64)
        self._line = last_line

    def refuse_totals(self, name: str) -> None:
        """Raise if the last row of the file `name` adds up the others."""
        with np.errstate(all="ignore"):
            # A sum near zero is rounded like the values that went into it.
            slack = _ROUNDING * (np.abs(self._sum) + self._largest)
            adds_up = not (np.abs(self._last - self._sum) > slack).any()
        # Small counts and labels, such as 0, 1, 2, 3, also add up by chance.
        stands_out = (np.isfinite(self._last) & (np.abs(self._last) / 2 > self._largest)).any()
        if adds_up and stands_out:
            raise TotalsError(
                f"{name}, line {self._line}: this adds up the rows above, like a row of totals. "
                + _WAY_OUT
            )


def _column_sums(rows: Array) -> Array:
    sums: Array = rows.sum(axis=0, dtype=np.float64)
    if np.isnan(sums).any():  # `nansum` copies the rows, which most files can be spared.
        sums = np.asarray(np.nansum(rows, axis=0, dtype=np.float64))
    return sums


def _largest_sizes(rows: Array) -> Array:
    return np.asarray(np.fmax(np.fmax.reduce(rows, initial=0), -np.fmin.reduce(rows, initial=0)))
