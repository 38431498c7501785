"""Notice a last row of totals, by its label or by its numbers. It must never pass for data."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.csv.cells import Grid
from dataprep.formats.csv.conversion import Cells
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
    if _TOTAL.fullmatch(fold(label)):
        above = grid[:-1]
        if label not in above[above.counts > column].take([column]).to_pylist():
            raise TotalsError(
                f"{name}, line {grid.lines[-1]}: '{label}' looks like a row of totals. {_WAY_OUT}"
            )


def refusing_sums(blocks: Iterable[dict[str, Cells]], name: str) -> Iterator[dict[str, Cells]]:
    """A file's blocks, and then an error if its last row adds up the others."""
    sums: dict[str, _Sums] = {}
    line = 0
    for block in blocks:
        for key, cells in block.items():
            if len(cells.lines):
                rows = cells.numbers.values.reshape(len(cells.lines), -1)
                sums.setdefault(key, _Sums(rows.shape[1])).add(rows)
                line = cells.lines[-1]
        yield block
    if any(own.stands_out() for own in sums.values()) and all(map(_Sums.adds_up, sums.values())):
        raise TotalsError(
            f"{name}, line {line}: this adds up the rows above, like a row of totals. {_WAY_OUT}"
        )


class _Sums:
    """For each column: its last value, and the sum and the largest size of the values before."""

    def __init__(self, width: int) -> None:
        self._last, self._sum, self._largest = np.zeros((3, width))

    def add(self, rows: Array) -> None:
        with np.errstate(all="ignore"):
            for part in (self._last[np.newaxis], rows[:-1]):
                self._sum += np.nansum(part, axis=0, dtype=np.float64)
                self._largest = np.fmax(self._largest, np.fmax.reduce(np.abs(part), initial=0))
        self._last = rows[-1].astype(np.float64)

    def adds_up(self) -> bool:
        # A sum near zero is rounded like the values that went into it.
        with np.errstate(all="ignore"):
            slack = _ROUNDING * (np.abs(self._sum) + self._largest)
            return not (np.abs(self._last - self._sum) > slack).any()

    def stands_out(self) -> bool:
        """Small counts and labels, such as 0, 1, 2, 3, also add up by chance."""
        return bool((np.isfinite(self._last) & (np.abs(self._last) / 2 > self._largest)).any())
