"""Find the row that names the columns. A row of data must never be taken for it."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.formats.csv.cells import WHITESPACE, Dialect
from dataprep.formats.csv.numbers import Kind, Notation
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.select import fold, named
from dataprep.table import Array
from dataprep.table.arrow_buffers import strings

_MAX_TITLE_ROWS = 50
_YEAR = re.compile("(19|20)[0-9]{2}")
_NUMERIC = [Kind.WHOLE, Kind.FRACTION, Kind.CODE, Kind.FOREIGN]


class Row(NamedTuple):
    line: int
    cells: list[str]

    def __str__(self) -> str:
        return f"line {self.line} ({listing((cell[:20] for cell in self.cells), most=5)})"

    @property
    def filled(self) -> int:
        """How many cells it has, without the empty ones at its end."""
        return max((at + 1 for at, cell in enumerate(self.cells) if cell), default=1)

    @property
    def distinct(self) -> int:
        return len(set(self.cells) - {""})


class Sample:
    """The first rows of a file."""

    def __init__(self, rows: list[Row], notation: Notation) -> None:
        self.rows, self._notation = rows, notation
        lengths = Counter(len(row.cells) for row in rows)
        self.cells = max(lengths, key=lambda length: (lengths[length], length))
        """How many cells most rows have."""
        self.width = max(row.filled for row in rows if len(row.cells) == self.cells)
        """The same, without the empty columns at the end."""

    def kinds(self, rows: list[Row]) -> Array:
        cells = [cell for row in rows for cell in (row.cells + [""] * self.width)[: self.width]]
        return self._notation.read(strings(cells)).kinds.reshape(-1, self.width)

    def names(self, at: int, dialect: Dialect) -> list[str]:
        """A name for each column, if row `at` is the header."""
        header, body = self.rows[at], self.rows[at + 1 :]
        one_short = 1 < header.filled == len(header.cells) == self.width - 1
        if one_short and dialect.delimiter in WHITESPACE:
            labels = {row.cells[0] for row in body}
            if len(labels) == len(body) and (self.kinds(body)[:, 0] == Kind.WORD).all():
                return ["", *header.cells]  # The first column names the rows, and has no name.
        return header.cells[: max(header.filled, self.width)]


def find_header(sample: Sample, options: CsvOptions, wanted: set[str]) -> int | None:
    """Which row of the sample is the header, if any is. `wanted` holds the folded selections."""
    if options.header is False:
        return None
    if options.names and options.header is None:
        same = list(map(fold, options.names)) == list(map(fold, sample.rows[0].cells))
        return 0 if same else None
    years = {n for n in wanted if _YEAR.fullmatch(n) and int(n) > sample.cells}
    names = {*named(tuple(wanted)), *years}  # Any other number is likelier to be a position.
    top = sample.rows[:_MAX_TITLE_ROWS]
    found = [len(names.intersection(map(fold, row.cells))) if names else 0 for row in top]
    at = found.index(max(found)) if any(found) else _below_titles(sample)
    if not (options.header or any(found) or _is_header(sample, at, bool(named(tuple(wanted))))):
        if at and not np.isin(sample.kinds(top[:1]), _NUMERIC).any():
            raise DataprepError(
                f"{top[0]} looks like a title. Set `skip_rows: {top[at].line - 1}` to leave it "
                "out, or `header: false` if it is data."
            )
        return None
    header = sample.rows[at]
    if any(row.distinct >= header.distinct for row in sample.rows[:at]):
        raise DataprepError(
            f"line {header.line} looks like the header, but the rows above it do not look like a "
            f"title. If it is the header, set `skip_rows: {header.line - 1}`."
        )
    if options.header is None and _is_second_header(sample, at + 1):
        raise DataprepError(
            f"{sample.rows[at + 1]} looks like units or a second header. Set `skip_rows` to start "
            "at the right header, or to start at the data and give `names`. If the row is data, "
            "set `header: true`."
        )
    return at


def _below_titles(sample: Sample) -> int:
    """The first row that is as wide as the table, or lacks only a name for the first column."""
    for at, row in enumerate(sample.rows[:_MAX_TITLE_ROWS]):
        if row.filled == sample.width or sample.width > 3 >= 2 * (sample.width - row.filled):
            return at
        if len(row.cells) >= sample.cells and row.distinct > max(2, sample.width / 2):
            return at
    return 0


def _is_header(sample: Sample, at: int, expected: bool) -> bool:
    """A header has words where the rows below it have numbers."""
    row, body = sample.rows[at], sample.rows[at + 1 :]
    own, below = sample.kinds([row])[0], sample.kinds(body)
    numeric = np.isin(below, _NUMERIC).sum(0) > (below == Kind.WORD).sum(0)
    words = (own[numeric] == Kind.WORD).any()
    numbers = np.isin(own[numeric | (not body)], _NUMERIC).any()
    if numbers and not words and not _is_numbering(row, body, below):
        return False
    if expected or (words and not numbers):
        return True
    if not words and not numbers and any(row.cells[-1] == other.cells[-1] != "" for other in body):
        return False
    raise DataprepError(
        f"{row} could be a header or a row of data. Set the format's `header` to true or false."
    )


def _is_second_header(sample: Sample, at: int) -> bool:
    """Whether this row has various words in the columns that hold only numbers below it."""
    if at + 1 >= len(sample.rows) or len(sample.rows[at].cells) < sample.width:
        return False
    kinds = sample.kinds(sample.rows[at:])
    numeric = np.isin(kinds[1:], _NUMERIC).all(axis=0)
    words = {sample.rows[at].cells[n] for n in np.flatnonzero(numeric & (kinds[0] == Kind.WORD))}
    return len(words) > 1 and not np.isin(kinds[0], _NUMERIC).any()


def _is_numbering(row: Row, body: list[Row], below: Array) -> bool:
    """Whether numbers name the columns: the `0,1,2` that pandas writes, years, or wavelengths."""
    labels = row.cells[0 if row.cells[0] else 1 : row.filled]
    fractions = bool((below == Kind.FRACTION).any())
    if labels == list(map(str, range(len(labels)))) and (fractions or not row.cells[0]):
        return True
    if not body or not _is_series(labels):
        return False
    if all(map(_YEAR.fullmatch, labels)):
        return not any(_YEAR.fullmatch(other.cells[other.filled - 1]) for other in body)
    # Data falls into a short series by chance.
    return len(labels) >= (3 if fractions else 6) and not any(
        _is_series(other.cells[: other.filled][-len(labels) :]) for other in body
    )


def _is_series(cells: list[str]) -> bool:
    """Whether these are whole numbers that rise or fall in equal steps."""
    if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and steps != {0}
