"""What the first rows tell about a file: its delimiter, its header and its decimal mark.

The sniffers of the standard library and of DuckDB guess where we must ask, and know neither runs
of spaces nor the names that the recipe selects, which are the best evidence.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.formats.csv.cells import WHITESPACE, Dialect
from dataprep.formats.csv.header import Row, Sample, find_header
from dataprep.formats.csv.numbers import Kind, Notation
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.input import Input
from dataprep.formats.lines import Piece, pieces
from dataprep.formats.select import fold
from dataprep.progress import note
from dataprep.table.arrow_buffers import strings

MAX_COLUMNS = 1_000_000
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 5_000
_SAMPLE_CHARACTERS = 10_000


@dataclass(frozen=True)
class Layout:
    file: Input
    dialect: Dialect
    notation: Notation
    skip: int
    """How many lines lie above the data."""
    header: list[str]
    """The header as it is written, if there is one."""
    names: list[str]
    """One for each column; empty for a column without a name."""


def layout_of(file: Input, options: CsvOptions, selected: Sequence[str]) -> Layout:
    """`selected` holds what the recipe's `select`s spell, which may be names in the header."""
    wanted = set() if options.names else set(map(fold, selected))
    with closing(pieces(file, options.encoding, skip=options.skip_rows)) as stream:
        head = next(stream, Piece(b"\n", 1, last=True))
        if head.data.count(b"\n") < 3 and (more := next(stream, None)):  # The rows are very long.
            head = Piece(head.data + more.data, head.line, more.last)
    delimiter = options.delimiter
    if hint := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', head.data, re.IGNORECASE):
        delimiter = delimiter or hint[1].decode()
        head = replace(head, data=head.data[hint.end() - 1 :])
    dialect = Dialect(delimiter or ",", options.quote, options.comment)
    if not delimiter:
        dialect = _likeliest(dialect, head, file.name, wanted)
    rows = _first_rows(dialect, head, file.name)
    with about(file.name):
        if not rows:
            raise DataprepError("the file holds no rows")
        decimal = options.decimal or _decimal_mark(rows, dialect, options.thousands)
        notation = Notation(decimal, options.thousands, tuple(options.missing))
        sample = Sample(rows, notation)
        at = find_header(sample, options, wanted)
        names = [] if at is None else sample.names(at, dialect)
        width = len(names) or sample.width
        if options.names and not sample.width <= len(options.names) <= sample.cells:
            raise DataprepError(f"`names` has {len(options.names)} names for {width} columns")
    names = options.names or names
    if at is None:
        return Layout(file, dialect, notation, rows[0].line - 1, [], names or [""] * width)
    header = rows[at]
    if at:
        note(f"{file.name}: took line {header.line} for the header, and skipped what is above it")
    skip = header.line + sum(cell.count("\n") for cell in header.cells)
    return Layout(file, dialect, notation, skip, header.cells, names)


def _first_rows(dialect: Dialect, head: Piece, name: str) -> list[Row]:
    end = 0 if head.last else dialect.whole_rows(head.data)
    if not end and not head.last:
        raise DataprepError(f"{name}, line {head.line}: the first row has a quote left open")
    grid = dialect.split(replace(head, data=head.data[: end or None]), name)[:_SAMPLE_ROWS]
    if grid.counts.max(initial=0) > MAX_COLUMNS:
        raise DataprepError(f"{name}: a row has more than the limit of {MAX_COLUMNS:,} columns")
    count = max(10, int(np.cumsum(grid.counts).searchsorted(_SAMPLE_CELLS)))
    return [
        Row(int(line), [cell[:_SAMPLE_CHARACTERS] for cell in grid.row(row)])
        for row, line in enumerate(grid.lines[:count])
    ]


def _likeliest(default: Dialect, head: Piece, name: str, wanted: set[str]) -> Dialect:
    """The dialect that finds the selected names, then cuts the rows evenly, then finds numbers."""
    if ".tsv" in name.lower():
        default = replace(default, delimiter="\t")
    scores: dict[Dialect, tuple[float, ...]] = {}
    for delimiter in ("\t", ",", ";", "|", WHITESPACE):
        dialect = replace(default, delimiter=delimiter)
        spaces = delimiter == WHITESPACE
        # Prose has spaces too, so they part cells only where nothing else does.
        if delimiter[0].encode() not in head.data or (spaces and scores):
            continue
        with suppress(DataprepError):  # Quotes close badly under a wrong delimiter.
            rows = [row.cells for row in _first_rows(dialect, head, name)] or [[""]]
            width, even = Counter(map(len, rows)).most_common(1)[0]
            cells = [cell for row in rows for cell in row]
            named = len(wanted.intersection(map(fold, cells))) if wanted else 0
            kinds = Notation().read(strings(cells)).kinds
            numeric = np.mean(kinds != Kind.WORD)
            if width > 1 and (not spaces or (numeric > 0.4 and even >= len(rows) / 2)):
                scores[dialect] = (named, even / len(rows), numeric)
    return max(scores, key=scores.__getitem__, default=default)


def _decimal_mark(rows: list[Row], dialect: Dialect, thousands: str | None) -> str:
    if thousands in (".", ","):
        return "," if thousands == "." else "."
    if dialect.delimiter != ";":
        return "."
    votes: Counter[str] = Counter()
    doubts = []
    for row in rows:
        for cell in row.cells:
            if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell):
                doubts.append(f"'{cell}' on line {row.line}")
            elif found := re.fullmatch(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?", cell):
                votes[found[1]] += 1
    if doubts and not votes:
        raise DataprepError(
            f"the mark in {listing(doubts[:1])} could be a decimal mark or part thousands. "
            "Set the format's `decimal` or `thousands` to it."
        )
    return max(".,", key=votes.__getitem__)
