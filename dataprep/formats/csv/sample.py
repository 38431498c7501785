"""The first rows of a file, from which its layout is inferred."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dataprep.errors import about, listing
from dataprep.formats.csv.dialect import MAX_COLUMNS, Dialect, too_many_columns
from dataprep.formats.csv.grid import CellGrid
from dataprep.formats.csv.numbers import CellKind, Notation
from dataprep.formats.lines import NEWLINE, TextPiece
from dataprep.table import Array
from dataprep.table.arrow_buffers import strings

NUMERIC = [CellKind.WHOLE, CellKind.FRACTION, CellKind.CODE, CellKind.FOREIGN]
_ROWS = 200
_CELLS = 5_000
_CHARACTERS = 10_000


class Row(NamedTuple):
    line: int
    cells: list[str]
    quoted: bool
    """Whether its first cell is in quotes."""

    def __str__(self) -> str:
        return f"line {self.line} ({listing((cell[:20] for cell in self.cells), most=5)})"

    @property
    def filled(self) -> int:
        """How many cells it has, without the empty ones at its end."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 1)

    @property
    def distinct(self) -> int:
        return len(set(self.cells) - {""})


def whole_grid(dialect: Dialect, head: TextPiece, name: str) -> CellGrid:
    """The whole rows of `head`, the first piece of the file `name`."""
    with about(name):
        end = 0 if head.last else dialect.whole_rows(head.data)
    return dialect.split(replace(head, data=head.data[: end or None]), name)[0]


def first_rows(dialect: Dialect, head: TextPiece, name: str) -> list[Row]:
    grid = whole_grid(dialect, head, name)[:_ROWS]
    if grid.counts.max(initial=0) > MAX_COLUMNS:
        raise too_many_columns(f"{name}, line {grid.lines[grid.counts.argmax()]}")
    count = max(10, int(np.cumsum(grid.counts).searchsorted(_CELLS)))
    data = np.frombuffer(head.data, np.uint8)
    line_starts = np.append(0, np.flatnonzero(data == NEWLINE) + 1)
    quoted = data[line_starts[grid.lines - head.line]] == ord('"')
    return [
        Row(int(line), [cell[:_CHARACTERS] for cell in grid.row(row)], bool(quoted[row]))
        for row, line in enumerate(grid.lines[:count])
    ]


class Sample:
    def __init__(self, rows: list[Row], notation: Notation) -> None:
        self.rows = rows
        lengths = Counter(len(row.cells) for row in rows)
        self.cells = max(lengths, key=lambda length: (lengths[length], length))
        """How many cells most rows have."""
        self.width = max(row.filled for row in rows if len(row.cells) == self.cells)
        """The same, without the empty columns at the end."""
        cells = [cell for row in rows for cell in (row.cells + [""] * self.width)[: self.width]]
        self.kinds = notation.read(strings(cells)).kinds.reshape(-1, self.width)

    def numeric(self, start: int) -> Array:
        """Which columns hold more numbers than words, from row `start` on."""
        kinds = self.kinds[start:]
        return np.asarray(
            np.isin(kinds, NUMERIC).sum(axis=0) > (kinds == CellKind.WORD).sum(axis=0)
        )

    def usual_kinds(self, start: int, columns: int) -> Array:
        """Each column's kind, from row `start` on: `CellKind.WHOLE`, `FRACTION` or `WORD`."""
        fractions = (self.kinds[start:] == CellKind.FRACTION).any(axis=0)
        kinds = np.select(
            [~self.numeric(start), fractions], [CellKind.WORD, CellKind.FRACTION], CellKind.WHOLE
        )
        return np.append(kinds, np.full(columns, CellKind.WORD))[:columns]
