"""From one file to the cells that each source takes, on every core."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from dataprep.errors import about, listing
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.cells import Cells, CsvSelection, parse_group
from dataprep.formats.csv.footer import (
    Sums,
    labelled_as_totals,
    refuse_labelled_summary,
    refuse_notes,
    refuse_subtotals,
)
from dataprep.formats.csv.grid import CellGrid
from dataprep.formats.csv.layout import CsvLayout
from dataprep.formats.csv.numbers import CellKind, Notation
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.inference import FileParser
from dataprep.formats.lines import TextPiece
from dataprep.formats.partitions import Partition
from dataprep.formats.spans import ByteSpan, SplittableText
from dataprep.parallel import cores, thread_map
from dataprep.progress import note_on_file
from dataprep.table import Array
from dataprep.table.arrow_buffers import mask, strings

# One thread reads and spills for all, so more than this only take memory.
_MAX_THREADS = 4
_COMPARED_COLUMNS = 20


class _Parsed(NamedTuple):
    """One piece of a file."""

    cells: dict[str, Cells]
    lines: Array
    values: list[Array]
    """For each group of the file's columns, which leaves out partitions."""
    skipped: dict[str, int]
    """How many rows of each kind were left out."""


class Parser:
    def __init__(
        self,
        options: CsvOptions,
        layout: CsvLayout,
        partitions: Sequence[Partition],
        chosen: Mapping[str, list[int]],
    ) -> None:
        """`chosen` holds each source's columns. The file's `partitions` follow its own columns."""
        self._options, self._layout, self._name = options, layout, layout.file.name
        width = len(layout.names)
        used = {column for columns in chosen.values() for column in columns}
        with about(self._name):
            decimal = layout.marks.for_columns(used)
        self._notation = options.notation(decimal)
        self._constants = {
            at: partition.text or "" for at, partition in enumerate(partitions, width) if at in used
        }
        # Columns of one kind are parsed in one call, which is quickest if no other kind is in it.
        in_file = np.array(sorted(used - set(self._constants)), int)
        groups = [
            in_file[layout.kinds[in_file] == kind].tolist()
            for kind in np.unique(layout.kinds[in_file])
        ]
        self._file_groups, self._file_width = len(groups), len(in_file)
        self._groups = groups + ([list(self._constants)] if self._constants else [])
        names = [*layout.names, *(partition.name for partition in partitions)]
        self._words: list[int] = in_file[layout.kinds[in_file] == CellKind.WORD].tolist()
        self._selections = {
            key: CsvSelection(self._name, names, columns, self._groups, self._notation, self._words)
            for key, columns in chosen.items()
        }
        self._numeric: list[int] = np.flatnonzero(layout.kinds != CellKind.WORD).tolist()
        self._asks_about_footer = options.skip_footer is None and options.subtotals != "keep"
        self._reported = False

    def for_file(self) -> FileParser:
        # An escape character may stand before a line feed, which then ends no row.
        text = None if self._layout.dialect.escape else self._text
        return FileParser(self._layout.file, self._blocks, text=text, conclude=self._conclude)

    @property
    def _text(self) -> SplittableText:
        layout, dialect = self._layout, self._layout.dialect
        encoding = self._options.encoding
        return SplittableText(
            layout.file, encoding, dialect.whole_rows, layout.skip, dialect.keep_returns
        )

    def _blocks(self, span: ByteSpan | None) -> Iterator[dict[str, Cells]]:
        text, threads = self._text.pieces(span), min(cores(), _MAX_THREADS)
        sums, skipped = Sums(self._file_width), Counter[str]()
        for parsed in thread_map(self._parse, text, threads, ahead=threads + 1):
            if len(parsed.lines) and parsed.values:
                sums.add(parsed.values, parsed.lines[-1])
            skipped.update(parsed.skipped)
            yield parsed.cells
        if span is None:
            self._conclude([(sums.so_far(), skipped)])
        else:
            span.findings.append((sums.so_far(), skipped))

    def _conclude(self, findings: list[Any]) -> None:
        sums, skipped = Sums(self._file_width), Counter[str]()
        for more_sums, more_skipped in findings:
            if more_sums is not None:
                sums.extend(*more_sums)
            skipped.update(more_skipped)
        if self._asks_about_footer:
            sums.refuse_summary(self._name)
        if +skipped and not self._reported:  # A file may be parsed twice.
            for kind, count in (+skipped).items():
                note_on_file(self._name, f"skipped {kind} ({{}})", count)
            self._reported = True

    def _parse(self, piece: TextPiece) -> _Parsed:
        grid, skipped = self._rows(piece)
        if bad := self._uneven_rows(grid) | self._stray_headers(grid):
            grid = grid.emptied(list(bad))
        if "trim" not in self._options.model_fields_set:
            refuse_merging(grid, self._words, self._numeric, self._name)
        if self._constants:
            grid = grid.with_constants(self._constants)
        parsed = [
            parse_group(grid, columns, self._notation, columns == self._words)
            for columns in self._groups
        ]
        groups, words = [each[0] for each in parsed], next((w for _, w in parsed if w), None)
        kinds, values = [group.kinds for group in groups], [group.values for group in groups]
        cells = {
            key: Cells(
                selection, grid, selection.gather(kinds), selection.gather(values), bad, words
            )
            for key, selection in self._selections.items()
        }
        if not self._options.allow_missing:
            cells = {key: self._without_missing(each) for key, each in cells.items()}
        return _Parsed(cells, grid.lines, values[: self._file_groups], skipped)

    def _rows(self, piece: TextPiece) -> tuple[CellGrid, dict[str, int]]:
        """The rows of data, and how many rows of other kinds lay between them."""
        grid, empty = self._layout.dialect.split(piece, self._name)
        if piece.last:
            empty = empty[empty.lines < grid.lines.max(initial=0)]
        if (repeats := repeated_headers(grid, self._layout.header, piece.data)).any():
            grid = grid[~repeats]
        width = len(self._layout.names)
        if piece.last and self._options.skip_footer is not None:
            grid = grid[: -self._options.skip_footer or None]
        totals = np.zeros(len(grid), bool)
        if self._options.subtotals == "skip":
            grid = grid[~(totals := labelled_as_totals(grid, piece.data))]
        elif self._options.subtotals is None and self._numeric:
            labelled = labelled_as_totals(grid, piece.data)
            refuse_subtotals(grid, labelled, self._numeric, self._notation, self._name)
        if piece.last and self._asks_about_footer and width > 1:
            refuse_labelled_summary(grid, self._name)
            refuse_notes(grid, width, self._name)
        # In a single column, a blank line may have been a missing value.
        blank = (empty.lines < grid.lines.max(initial=0)).sum() if width == 1 else 0
        return grid, {
            "repeats of the header": int(repeats.sum()),
            "rows that are labelled as totals": int(totals.sum()),
            'blank lines, where a missing value would be written ""': int(blank),
            "rows whose cells are all empty": int((empty.counts > 1).sum()),
        }

    def _uneven_rows(self, grid: CellGrid) -> dict[int, str]:
        width, reasons = len(self._layout.names), {}
        short = (grid.counts < width) & (not self._options.short_rows)
        for row in np.flatnonzero(short | (grid.filled > width)).tolist():
            extra, remedy = "", "`short_rows: true` takes absent last cells as missing"
            if (filled := grid.filled[row]) > width:
                extra = f" (cell {filled} is {grid.cell(row, filled - 1)[:40]!r})"
                remedy = "`names` with `header: true` replaces a header that is too short"
            reasons[row] = (
                f"{self._name}, line {grid.lines[row]}: expected {width} cells, but found "
                f"{grid.counts[row]}{extra}. Mend the row, or check the format's `delimiter`, "
                "`quote` and `escape`; `skip_rows`, `skip_footer` and `comment` leave out lines "
                f"that are not data, and {remedy}."
            )
        return reasons

    def _stray_headers(self, grid: CellGrid) -> dict[int, str]:
        if self._options.header is not None:
            return {}
        return {
            row: f"{self._name}, line {grid.lines[row]} "
            f"({listing((cell[:20] for cell in grid.row(row)), most=5)}) looks like a header among "
            "the rows. Move it to the top, or drop it with `on_error: skip`. If it is data, set "
            "the format's `header`."
            for row in stray_headers(grid, self._numeric, self._notation)
        }

    def _without_missing(self, cells: Cells) -> Cells:
        """The cells, with each row that misses a value marked as bad."""
        missing = cells.kinds == CellKind.MISSING.value
        if self._options.missing is None:
            numeric = np.isin(cells.selection.columns, self._numeric)
            missing |= (cells.kinds == CellKind.PLACEHOLDER.value) & numeric
        reasons = {
            row: f"{cells.place(row, int(missing[row].argmax()))}: the value is missing"
            for row in np.flatnonzero(missing.any(axis=1)).tolist()
        }
        return replace(cells, bad=reasons | dict(cells.bad))


def repeated_headers(grid: CellGrid, header: list[str], raw: bytes) -> Array:
    """Which rows are the file's header again. `raw` is what the grid was read from."""
    # Among numbers, one letter is found or ruled out many times faster than a word.
    if len(header) < 2 or not all(byte in raw for byte in header[1].encode()):
        return np.zeros(len(grid), bool)
    repeats: Array = grid.counts == len(header)
    if header[1]:
        repeats &= grid.initials(1) == header[1].encode()[0]
    repeats[repeats] = mask(pc.is_in(grid[repeats].take([1]), strings(header[1:2])))
    for row in np.flatnonzero(repeats).tolist():
        repeats[row] = grid.row(row) == header
    return repeats


def stray_headers(grid: CellGrid, numeric: Sequence[int], notation: Notation) -> list[int]:
    """The rows with a different word in each of the `numeric` columns, as a header has."""
    if len(numeric) < 2:
        return []
    rows = np.flatnonzero(grid.initials(numeric[0]) > ord("9"))
    for columns in (numeric[:2], numeric):  # Most rows fail at once, which spares a wide table.
        if len(rows):
            kinds = notation.read(grid[rows].take(columns)).kinds.reshape(-1, len(columns))
            rows = rows[(kinds == CellKind.WORD).all(axis=1)]
    words = {row: grid[row : row + 1].take(numeric).to_pylist() for row in rows.tolist()}
    return [row for row, cells in words.items() if len(set(cells)) == len(cells)]


def refuse_merging(grid: CellGrid, words: Sequence[int], numeric: Sequence[int], name: str) -> None:
    """Raise if trimming the columns `words` would make one value of tokens such as ` a` and `a`.

    Spaces count as padding if numbers have them too, and as typing errors if they are few.
    """
    if grid.typed is None or not words:
        return
    before, after = grid.padding(words)
    leading = before & ~after
    if not leading.any() or (numeric and np.any(grid.padding(numeric[:_COMPARED_COLUMNS]))):
        return
    for place in np.flatnonzero(leading.any(axis=0)).tolist():
        cells = grid.take([words[place]]).to_pylist()
        bare = {cells[row] for row in np.flatnonzero(~before[:, place]).tolist()} - {""}
        merged = [row for row in np.flatnonzero(leading[:, place]).tolist() if cells[row] in bare]
        if len(merged) > max(1, len(cells) / 10):
            raise AmbiguousError(
                f"{name}, line {grid.lines[merged[0]]}: {cells[merged[0]][:40]!r} occurs both with "
                "and without a space before it. Set the format's `trim: false` to keep such "
                "values apart, or `trim: true` to make them one.",
                likely={"trim": False},
            )
