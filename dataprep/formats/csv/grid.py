"""Rows of cells that stay in the bytes from which they were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.table import Array
from dataprep.table.arrow_buffers import Strings, mask, offsets_of, pick, scalar, strings

PADDING = " \t\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class CellGrid:
    """Rows of cells, without their padding and quotes."""

    spans: Strings
    """Cells and separators in turn, so that the cells need not be copied out of the buffer."""
    first: Array
    """For each row, the number of its first cell."""
    counts: Array
    filled: Array
    """For each row, how many cells it has without the empty ones at its end."""
    lines: Array
    typed: Strings | None = None
    """The spans as they were read, if they may have lost padding since."""
    constants: Mapping[int, int] = field(default_factory=dict)
    """For each added column, the span that is its cell in every row."""

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Array | slice) -> "CellGrid":
        names = ("first", "counts", "filled", "lines")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def row(self, row: int) -> list[str]:
        cells = self.spans.slice(2 * self.first[row], 2 * self.counts[row]).to_pylist()
        return list(cells[::2])

    def cell(self, row: int, column: int) -> str:
        return str(self.spans[2 * (self.first[row] + column)].as_py())

    def take(self, columns: Sequence[int]) -> Strings:
        """The cells of some columns, row after row. A cell that a row lacks is empty."""
        wanted = np.asarray(columns)
        places = 2 * self.first[:, np.newaxis] + 2 * wanted
        if not self.constants and (self.counts > wanted.max()).all():
            return pick(self.spans, places.ravel())
        present = wanted < self.counts[:, np.newaxis]
        for column, span in self.constants.items():
            places[:, wanted == column], present[:, wanted == column] = span, True
        return pc.coalesce(pick(self.spans, places.ravel(), present.ravel()), scalar(""))

    def padding(self, columns: Sequence[int]) -> tuple[Array, Array]:
        """By row and column, whether a cell had a space before it, and whether one after."""
        assert self.typed is not None
        cells, shape = replace(self, spans=self.typed).take(columns), (len(self), len(columns))
        before, after = pc.starts_with(cells, " "), pc.ends_with(cells, " ")
        return mask(before).reshape(shape), mask(after).reshape(shape)

    def emptied(self, rows: Sequence[int]) -> "CellGrid":
        """The grid, with no cells in the given rows."""
        counts = self.counts.copy()
        counts[rows] = 0
        return replace(self, counts=counts)

    def with_constants(self, cells: Mapping[int, str]) -> "CellGrid":
        """The grid with more columns, each of which has the same cell in every row."""
        spans = pa.concat_arrays([self.spans, strings(list(cells.values()))])
        constants = {column: span for span, column in enumerate(cells, len(self.spans))}
        return replace(self, spans=spans, constants=constants)

    def initials(self, column: int) -> Array:
        """The first byte of each row's cell in a column. An empty cell gives what follows it."""
        starts = offsets_of(self.spans).take(2 * (self.first + column), mode="clip")
        text = np.frombuffer(self.spans.buffers()[2] or b"\n", np.uint8)
        return np.asarray(text.take(starts, mode="clip"))
