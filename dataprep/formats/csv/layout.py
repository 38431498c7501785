"""What the first rows tell about a file: its delimiter, its header and its decimal mark.

The sniffers of the standard library and of DuckDB guess where we must ask, and know neither runs
of spaces nor the names that the recipe selects, which are the best evidence.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.dialect import Dialect
from dataprep.formats.csv.header import find_header, has_row_names
from dataprep.formats.csv.numbers import CellKind, Notation
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.csv.quotes import WHITESPACE, QuoteError, shows_quoting
from dataprep.formats.csv.sample import Row, Sample, first_rows, whole_grid
from dataprep.formats.input import Input
from dataprep.formats.lines import TextPiece, ends_lines_with_feeds, pieces
from dataprep.formats.partitions import partitions_of
from dataprep.formats.select import fold, named
from dataprep.progress import note_on_file
from dataprep.table import Array
from dataprep.table.arrow_buffers import strings

_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FRACTION = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")
_QUOTE_SAMPLE_BYTES = 1 << 18
_DELIMITERS = ("\x01", "\t", ",", ";", "|", "::", WHITESPACE)


@dataclass(frozen=True)
class DecimalMarks:
    """The evidence for a decimal point or a decimal comma, from the recipe and the first rows."""

    given: str | None
    """By the recipe, or else the point unless the delimiter is a semicolon."""
    votes: Counter[tuple[int, str]] = field(default_factory=Counter)
    """For a column and a mark, in how many cells it can only be a decimal mark."""
    doubts: dict[int, str] = field(default_factory=dict)
    """For a column, the first cell such as `1.234`, whose mark could also separate thousands."""

    @classmethod
    def of(cls, rows: list[Row], delimiter: str, options: CsvOptions) -> "DecimalMarks":
        if given := options.decimal or {".": ",", ",": "."}.get(options.thousands or ""):
            return cls(given)
        if delimiter == ",":
            return cls(".")
        marks = cls(None if delimiter == ";" else ".")
        for row in rows:
            for column, cell in enumerate(row.cells):
                if _DOUBTFUL.fullmatch(cell):
                    marks.doubts.setdefault(column, f"'{cell}' on line {row.line}")
                elif match := _FRACTION.fullmatch(cell):
                    marks.votes[column, match[1]] += 1
        return marks

    @property
    def likeliest(self) -> str:
        totals: Counter[str] = Counter()
        for (_, mark), count in self.votes.items():
            totals[mark] += count
        return self.given or max(".,", key=totals.__getitem__)

    def for_columns(self, columns: Collection[int]) -> str:
        """The mark of the selected columns. Other columns count only if these are inconclusive."""
        shown = {mark for column, mark in self.votes if column in columns}
        if len(shown) == 1 and not self.given:
            return shown.pop()
        doubts = [cell for column, cell in self.doubts.items() if column in columns]
        only_commas = {mark for _, mark in self.votes} == {","}
        if doubts and (only_commas if self.given else not self.votes):
            raise DataprepError(
                f"the mark in {doubts[0]} could be a decimal mark or part thousands. "
                "Set the format's `decimal` or `thousands` to it."
            )
        return self.likeliest


@dataclass(frozen=True)
class CsvLayout:
    file: Input
    dialect: Dialect
    marks: DecimalMarks
    skip: int
    """How many lines lie above the data."""
    header: list[str]
    """The header as it is written, if there is one."""
    names: list[str]
    """One for each column; empty for a column without a name."""
    kinds: Array
    """What each column mostly holds in the first rows: whole numbers, fractions or words."""


def layout_of(
    file: Input, options: CsvOptions, selected: Sequence[str], known_header: Sequence[str] = ()
) -> CsvLayout | None:
    """None if the file holds no rows.

    `selected` holds the items of the recipe's `select`s, which may be names in the header.
    `known_header` is that of another file of the same table.
    """
    wanted = set() if options.names else set(map(fold, selected))
    dialect, rows = _dialect_and_rows(file, options, wanted)
    if not rows:
        return None
    marks = DecimalMarks.of(rows, dialect.delimiter, options)
    sample = Sample(rows, options.notation(marks.likeliest))
    in_folders = {fold(partition.name) for partition in partitions_of([file], [()])[0]}
    expected = bool(named(tuple(wanted - in_folders)))
    try:
        at = find_header(sample, options, wanted, known_header, expected)
    except AmbiguousError as error:
        raise AmbiguousError(file.blame(error), error.likely) from error
    except DataprepError as error:
        raise DataprepError(file.blame(error)) from error
    if at is None:
        header, names, skip = [], [""] * sample.width, rows[0].line - 1
    else:
        header, names = rows[at].cells, _names(sample, at, dialect, options, file.name)
        skip = rows[at].line + sum(cell.count("\n") for cell in header)
    if options.names and not sample.width <= len(options.names) <= sample.cells:
        raise DataprepError(
            f"{file.name}: `names` has {len(options.names)} names for {len(names)} columns"
        )
    names = options.names or names
    kinds = sample.usual_kinds(0 if at is None else at + 1, len(names))
    return CsvLayout(file, dialect, marks, skip, header, names, kinds)


def _names(sample: Sample, at: int, dialect: Dialect, options: CsvOptions, name: str) -> list[str]:
    """A name for each column, if row `at` is the header of the file `name`."""
    header = sample.rows[at]
    if at:
        note_on_file(name, f"took line {header.line} for the header, and skipped what is above it")
    if not options.names and has_row_names(sample, at, dialect.delimiter):
        short = "the header is one cell short, so the first column was taken for row names"
        note_on_file(name, short)
        return ["", *header.cells]
    return header.cells[: max(header.filled, sample.width)]


def _dialect_and_rows(
    file: Input, options: CsvOptions, wanted: set[str]
) -> tuple[Dialect, list[Row]]:
    """A lone carriage return among other line ends is text, unless the rows show that it is not."""
    if not ends_lines_with_feeds(file, options.encoding):
        return _sniffed(file, options, wanted, _head(file, options, False), keep_returns=False)
    head = _head(file, options, keep_returns=True)
    if b"\r" not in head.data:
        return _sniffed(file, options, wanted, head, keep_returns=True)
    heads = {True: head, False: _head(file, options, keep_returns=False)}

    def misfit(keep_returns: bool) -> tuple[float, bool]:
        try:
            dialect, _ = _sniffed(file, options, wanted, heads[keep_returns], keep_returns)
            widths = np.bincount(
                whole_grid(dialect, heads[keep_returns], file.name).counts, minlength=1
            )
        except QuoteError:
            return math.inf, True
        # Any cut leaves a single column even, but text seldom falls into whole rows of several.
        return widths.sum() - widths.max(), keep_returns or bool(widths.argmax() < 2)

    keep_returns = min(heads, key=misfit)
    return _sniffed(file, options, wanted, heads[keep_returns], keep_returns)


def _head(file: Input, options: CsvOptions, keep_returns: bool) -> TextPiece:
    stream = pieces(file, options.encoding, skip=options.skip_rows, keep_returns=keep_returns)
    with closing(stream):
        head = next(stream, TextPiece(b"\n", 1, last=True))
        if head.data.count(b"\n") < 3 and (more := next(stream, None)):  # The rows are very long.
            return TextPiece(head.data + more.data, head.line, more.last)
    return head


def _sniffed(
    file: Input, options: CsvOptions, wanted: set[str], head: TextPiece, keep_returns: bool
) -> tuple[Dialect, list[Row]]:
    delimiter = options.delimiter
    if hint := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', head.data, re.IGNORECASE):
        delimiter = delimiter or hint[1].decode()
        head = replace(head, data=head.data[hint.end() - 1 :])
    dialect = Dialect(
        delimiter or ",", options.quote, options.escape, options.comment, options.trim, keep_returns
    )
    if not delimiter:
        dialect = _likeliest(dialect, head, file.name, wanted)
    if options.quote is None and _has_single_quotes(head.data, dialect.delimiter):
        raise AmbiguousError(
            f"{file.name}: its cells seem to be quoted with '. If so, set the format's "
            "`quote: \"'\"`. To keep those marks as text, set `quote: '\"'`.",
            likely={"quote": "'"},
        )
    return dialect, first_rows(dialect, head, file.name)


def _has_single_quotes(data: bytes, delimiter: str) -> bool:
    sample = data[:_QUOTE_SAMPLE_BYTES]
    seem_quoted = b"'" in sample and shows_quoting(sample, delimiter, b"'")
    return seem_quoted and not shows_quoting(sample, delimiter)


def _likeliest(default: Dialect, head: TextPiece, name: str, wanted: set[str]) -> Dialect:
    """The dialect that finds the selected names, then cuts the rows evenly, then finds numbers."""
    if ".tsv" in name.lower():
        default = replace(default, delimiter="\t")
    present = [d for d in _DELIMITERS if (" " if d == WHITESPACE else d).encode() in head.data]
    if present == [default.delimiter]:
        return default
    fitting: dict[Dialect, list[Row]] = {}
    for delimiter in present:
        # Prose has spaces too, so they separate cells only where nothing else does.
        if delimiter == WHITESPACE and fitting:
            continue
        dialect = replace(default, delimiter=delimiter)
        if (rows := _trial_rows(dialect, head, name)) and _fits(delimiter, rows, head):
            fitting[dialect] = rows
    if len(fitting) < 2:
        return next(iter(fitting), default)

    by_name = set(named(tuple(wanted)))  # A position such as 0 may be any cell by chance.

    def score(dialect: Dialect) -> tuple[float, ...]:
        rows = fitting[dialect]
        names = by_name.intersection(fold(cell) for row in rows for cell in row.cells)
        return len(names), _usual_width(rows)[1], _share_of_numbers(rows)

    return max(fitting, key=score)


def _fits(delimiter: str, rows: list[Row], head: TextPiece) -> bool:
    width, share = _usual_width(rows)
    if width > 1 and delimiter == WHITESPACE:
        is_padded = share == 1 and all(b"  " in line for line in head.data.splitlines()[1:-1])
        least = 0.2 if is_padded and len(rows) > 2 else 0.4
        return share >= 0.5 and (all(row.quoted for row in rows) or _share_of_numbers(rows) > least)
    if width > 1 and delimiter == "::":  # Names such as `std::map` hold two colons too.
        return share > 0.9 and _share_of_numbers(rows) > 0
    return width > 1


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows that have it."""
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    return width, count / len(rows)


def _share_of_numbers(rows: list[Row]) -> float:
    cells = strings([cell for row in rows for cell in row.cells])
    return float(np.mean(Notation().read(cells).kinds != CellKind.WORD))


def _trial_rows(dialect: Dialect, head: TextPiece, name: str) -> list[Row]:
    """The first rows under a delimiter, up to a quote that does not suit it."""
    try:
        return first_rows(dialect, head, name)
    except QuoteError as error:
        for change in error.other_readings(dialect.quote, dialect.escape):
            with suppress(QuoteError):
                return first_rows(replace(dialect, **change), head, name)
        if not (count := error.line - head.line):
            return []
        above = head.data.split(b"\n", count)[:count]
        return _trial_rows(
            dialect, TextPiece(b"\n".join([*above, b""]), head.line, last=True), name
        )
