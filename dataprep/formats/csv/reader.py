"""From a file to the cells that each source takes, on every core."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from dataprep.errors import warn
from dataprep.formats.contract import Wants
from dataprep.formats.csv.cells import Grid
from dataprep.formats.csv.conversion import CellConverter, Cells
from dataprep.formats.csv.footer import refuse_labelled_totals, refusing_sums
from dataprep.formats.csv.layout import Layout, layout_of
from dataprep.formats.csv.numbers import Kind
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.inference import spill_inferred
from dataprep.formats.input import Input
from dataprep.formats.lines import Piece, pieces
from dataprep.formats.select import choose, items
from dataprep.parallel import cores, thread_map
from dataprep.table import Table, Workspace
from dataprep.table.arrow_buffers import mask, strings

# One thread reads and spills for all, so more than this only take memory.
_MAX_THREADS = 4


class Csv(CsvOptions):
    """Delimited text, with a row for each example."""

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        named = [item for want in wants.values() for item in items(want.select)]
        layouts = [layout_of(file, self, named) for file in files]
        selected, chosen = choose(wants, files, [layout.names for layout in layouts])
        sources = {
            key: CellConverter(selected[key], want, work.reject) for key, want in wants.items()
        }
        parsers = [_Parser(self, *own).blocks for own in zip(layouts, chosen, strict=True)]
        # Once glibc has freed a block this large, it reuses the memory of smaller ones rather than
        # hand it back after every piece, which would take a fifth of our time (see mallopt(3)).
        np.empty(16 << 20, np.uint8)
        return spill_inferred(parsers, sources, work)


class _Parser:
    def __init__(
        self, options: CsvOptions, layout: Layout, chosen: Mapping[str, list[int]]
    ) -> None:
        self._options, self._layout, self._name = options, layout, layout.file.name
        self._columns = chosen
        labels = [f"'{name}'" if name else str(at) for at, name in enumerate(layout.names)]
        self._labels = {key: [labels[at] for at in own] for key, own in chosen.items()}

    def blocks(self) -> Iterator[dict[str, Cells]]:
        layout, threads = self._layout, min(cores(), _MAX_THREADS)
        text = pieces(layout.file, self._options.encoding, layout.dialect.whole_rows, layout.skip)
        blocks = thread_map(self._parse, text, threads, ahead=threads + 1)
        return refusing_sums(blocks, self._name) if self._options.skip_footer is None else blocks

    def _parse(self, piece: Piece) -> dict[str, Cells]:
        grid = self._without_headers(self._layout.dialect.split(piece, self._name), piece)
        if piece.last:
            grid = self._without_footer(grid)
        width = len(self._layout.names)
        if width == 1 and (grid.blank_lines < grid.lines.max(initial=0)).any():
            warn(
                f"{self._name}: skipped blank lines between the rows. If they are missing values, "
                'write "" on each.'
            )
        uneven = {
            row: f"{self._name}, line {grid.lines[row]}: expected {width} cells, but found "
            f"{grid.counts[row]}. Mend the row, or check the format's `delimiter`; `skip_rows`, "
            "`skip_footer` and `comment` leave out lines that are not data."
            for row in np.flatnonzero((grid.counts < width) | (grid.filled > width)).tolist()
        }
        return {key: self._cells(grid, key, uneven) for key in self._columns}

    def _cells(self, grid: Grid, key: str, bad: dict[int, str]) -> Cells:
        typed = grid.take(self._columns[key], blank=list(bad))
        numbers = self._layout.notation.read(typed)
        cells = Cells(self._name, self._labels[key], grid.lines, typed, numbers, bad)
        if self._options.allow_missing:
            return cells
        missing = {
            cell // len(cells.labels): f"{cells.place(cell)}: the value is missing"
            for cell in np.flatnonzero(numbers.kinds == Kind.MISSING.value)[::-1].tolist()
        }
        return replace(cells, bad=missing | bad)

    def _without_headers(self, grid: Grid, piece: Piece) -> Grid:
        """Files that were joined end to end repeat their header."""
        header = self._layout.header
        # Among numbers, one letter is found or ruled out many times faster than a word.
        if len(header) < 2 or not all(byte in piece.data for byte in header[1].encode()):
            return grid
        repeats = grid.counts == len(header)
        repeats[repeats] = mask(pc.is_in(grid[repeats].take([1]), strings(header[1:2])))
        for row in np.flatnonzero(repeats).tolist():
            first, *others = grid.row(row)
            repeats[row] = [first.lstrip("\N{BYTE ORDER MARK}"), *others] == header
        return grid[~repeats]

    def _without_footer(self, grid: Grid) -> Grid:
        if self._options.skip_footer is not None:
            return grid[: -self._options.skip_footer or None]
        if len(self._layout.names) > 1:
            refuse_labelled_totals(grid, self._name)
        return grid
