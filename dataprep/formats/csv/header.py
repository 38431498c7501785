"""Find the row that names the columns. A row of data must never be taken for it."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.csv.numbers import CellKind
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.csv.quotes import WHITESPACE
from dataprep.formats.csv.sample import NUMERIC, Row, Sample
from dataprep.formats.select import fold, named

_MAX_TITLE_ROWS = 50
_MAX_FURTHER_HEADERS = 3
_YEAR = re.compile("(19|20)[0-9]{2}")
_LONG_SERIES = 6
_FEWEST_ANSWERS = 6
_NAME = re.compile(r"[^\W\d]+( [^\W\d]+){0,2}")
_HEADINGS = {"word", "words", "token", "term", "lemma", "text", "name", "keyword", "input", "item"}
"""Usual names of a column of words, which look like any of its cells."""


def find_header(
    sample: Sample, options: CsvOptions, wanted: set[str], known: Sequence[str], expected: bool
) -> int | None:
    """Which row of the sample is the header, if any is.

    `wanted` holds the folded selections, and `known` the header of another file of the table.
    `expected` says that the recipe selects a name which only a header could give.
    """
    if options.header is False:
        return None
    first = list(map(fold, sample.rows[0].cells))
    if known and first == list(map(fold, known)):
        at, certain = 0, True
    elif options.names and options.header is None:
        return 0 if first == list(map(fold, options.names)) else None
    elif (by_names := _with_most_names(sample, wanted)) is not None:
        at, certain = by_names, True
    elif options.header:
        at, certain = 0 if options.skip_rows else _below_plain_titles(sample), True
    else:
        at, certain = _below_titles(sample), False
        at = 0 if at == 1 and _has_unnamed_last_columns(sample) else at
    if not certain and not _is_header(sample, at, expected):
        if at and not np.isin(sample.kinds[0], NUMERIC).any():
            first_row, body = sample.rows[0], sample.rows[at]
            if np.isin(sample.kinds[1:at], NUMERIC).any() or first_row.filled > 2:
                raise DataprepError(
                    f"{first_row} has {first_row.filled} cells, but line {body.line} has "
                    f"{body.filled}. Mend the rows or, if the table starts there, set "
                    f"`skip_rows: {body.line - 1}`. If line {first_row.line} is data, set "
                    "`header: false`."
                )
            raise DataprepError(
                f"{first_row} looks like a title. Set `skip_rows: {body.line - 1}` "
                "to leave it out, or `header: false` if it is data."
            )
        return None
    header = sample.rows[at]
    if at and options.names and np.isin(sample.kinds[at], NUMERIC).all():
        raise DataprepError(
            f"{sample.rows[0]} is too short for a header, and {header} may be data. If it is, set "
            f"`skip_rows: {header.line - 1}` and `header: false`. If it is the header, set only "
            "that `skip_rows`."
        )
    if any(row.distinct >= header.distinct for row in sample.rows[:at]):
        raise DataprepError(
            f"line {header.line} looks like the header, but the rows above it do not look like a "
            f"title. If it is the header, set `skip_rows: {header.line - 1}`."
        )
    if options.header is None and (last := _last_header_row(sample, at)) > at:
        names, skip = header.cells[: sample.width], sample.rows[last + 1].line - 1
        raise AmbiguousError(
            f"{sample.rows[at + 1]} looks like units or a second header. Set `skip_rows` to start "
            "at the right header, "
            f"or to {skip} to start at the data, and give `names`. If the row is data, "
            "set `header: true`.",
            likely={"skip_rows": skip, "names": names},
        )
    return at


def has_row_names(sample: Sample, at: int, delimiter: str) -> bool:
    """Whether the header, row `at`, lacks a name for a first column that names the rows.

    R's `write.table` writes such a header. But so does a program that forgets the last column's
    name, so the first column has to look like row names.
    """
    header, body = sample.rows[at], sample.rows[at + 1 :]
    labels = [row.cells[0] for row in body]
    if not body or len(set(labels)) < len(body) or header.filled < len(header.cells):
        return False
    if sample.width != header.filled + 1 and not all(
        len(row.cells) == row.filled == header.filled + 1 for row in body
    ):
        return False
    if header.quoted and all(row.quoted and len(row.cells) > header.filled for row in body):
        return True
    if delimiter not in ("\t", " ", WHITESPACE) or header.filled < 2:
        return False
    counted = [str(n) for n, row in enumerate(body, 1) if len(row.cells) > header.filled]
    return labels == counted or bool((sample.kinds[at + 1 :, 0] >= CellKind.WORD).all())


def _with_most_names(sample: Sample, wanted: set[str]) -> int | None:
    """The first of the top rows that holds the most of the selected names, if any holds one."""
    years = {n for n in wanted if _YEAR.fullmatch(n) and int(n) > sample.cells}
    names = {*named(tuple(wanted)), *years}  # Any other number is likelier to be a position.
    if not names:
        return None
    counts = [len(names.intersection(map(fold, r.cells))) for r in sample.rows[:_MAX_TITLE_ROWS]]
    return counts.index(max(counts)) if any(counts) else None


def _below_plain_titles(sample: Sample) -> int:
    """Where `header: true` puts the header: in the first row, unless titles plainly come first."""
    at = _below_titles(sample)
    words = sample.kinds[at][sample.numeric(at + 1)] == CellKind.WORD
    return at if words.any() or all(row.distinct == 1 for row in sample.rows[:at]) else 0


def _below_titles(sample: Sample) -> int:
    """The first row that is as wide as the table, or lacks only a name for the first column."""
    for at, row in enumerate(sample.rows[:_MAX_TITLE_ROWS]):
        if row.filled == sample.width or sample.width > 3 >= 2 * (sample.width - row.filled):
            return at
        if len(row.cells) >= sample.cells and row.distinct > max(2, sample.width / 2):
            return at
    return 0


def _has_unnamed_last_columns(sample: Sample) -> bool:
    """Whether the first row has words for half of the columns, and data follows directly."""
    first = sample.rows[0]
    has_names = len(first.cells) >= sample.cells and 2 * first.distinct >= max(sample.width, 6)
    has_numbers = np.isin(sample.kinds[:2], NUMERIC).any(axis=1).tolist()
    return has_names and has_numbers == [False, True] and not _is_header(sample, 1, False)


def _is_header(sample: Sample, at: int, expected: bool) -> bool:
    """A header has words where the rows below it have numbers."""
    row, body = sample.rows[at], sample.rows[at + 1 :]
    row_kinds, numeric = sample.kinds[at], sample.numeric(at + 1)
    words = np.count_nonzero(row_kinds[numeric] == CellKind.WORD)
    numbers = np.count_nonzero(np.isin(row_kinds[numeric | (not body)], NUMERIC))
    numbering = bool(numbers) and _is_numbering(sample, at)
    if numbers and not words and not numbering:
        return False
    if expected or (words and not numbers):
        return True
    if not words and not numbers and _recurs(row, body) and not _stands_out(row, body):
        return False
    years = sum(map(bool, map(_YEAR.fullmatch, row.cells)))
    advice = " With a header, `select: 0` means the column named 0." if "0" in row.cells[1:] else ""
    raise AmbiguousError(
        f"{row} could be a header or a row of data. Set the format's `header` to true or false."
        + advice,
        likely={"header": bool(numbering or words + years >= numbers)},
    )


def _recurs(row: Row, body: list[Row]) -> bool:
    """Whether a cell of this row comes again in its column, as a label does and a name does not."""
    others = [other.cells for other in body if other.cells != row.cells]
    if any(row.cells[-1] == cells[-1] != "" for cells in others):
        return True
    # A column of words may hold its own name by chance, so other columns must have few values.
    columns = zip(row.cells, zip(*others, strict=False), strict=False)
    return any(
        cell and cell in below and 2 * len(set(below)) <= len(below) for cell, below in columns
    )


def _stands_out(row: Row, body: list[Row]) -> bool:
    """Whether a cell is unlike its column, as `text` is above sentences or file names.

    The row may then be a header although another of its cells recurs, as a class's name.
    """
    others = [other.cells for other in body if other.cells != row.cells]
    new_categories = recurring = 0
    for cell, below in zip(row.cells, zip(*others, strict=False), strict=False):
        if cell in below:
            recurring += 1
        elif 2 * len(set(below)) <= len(below):
            new_categories += 1
        elif fold(cell) in _HEADINGS:
            return True
        elif _NAME.fullmatch(cell):
            similar = sum(len(c) < 2 * len(cell) and bool(_NAME.fullmatch(c)) for c in below)
            if 10 * similar < len(below):
                return True
    return new_categories >= recurring


def _last_header_row(sample: Sample, at: int) -> int:
    """The last of the rows of units or further names below the header `at`, or else `at`."""
    further = range(at + 1, min(at + 1 + _MAX_FURTHER_HEADERS, len(sample.rows)))
    for row in further:
        if _is_second_header(sample, row):
            return row
        if row == at + 1 and (_names_index(sample, row) or _names_answers(sample, row)):
            return row
        if np.isin(sample.kinds[row], NUMERIC).any():
            break
    # Further headers may be numbers, as sensors' ids are. Their first cells are then words still.
    worded = takewhile(lambda row: _NAME.fullmatch(sample.rows[row].cells[0]), further)
    return next((row for row in worded if _names_index(sample, row, by_place=False)), at)


def _is_second_header(sample: Sample, at: int) -> bool:
    """Whether this row has words above columns that hold only numbers: various ones, or no data."""
    if at + 1 >= len(sample.rows) or len(sample.rows[at].cells) < sample.width:
        return False
    kinds = sample.kinds[at:]
    numeric = np.asarray(np.isin(kinds[1:], NUMERIC).all(axis=0))
    words = {
        sample.rows[at].cells[n] for n in np.flatnonzero(numeric & (kinds[0] == CellKind.WORD))
    }
    others = [
        cell
        for cell, holds_numbers in zip(sample.rows[at].cells, numeric, strict=False)
        if not holds_numbers
    ]
    lacks_data = bool(words) and sample.width > 1 and not any(cell.strip("-") for cell in others)
    return (len(words) > 1 or lacks_data) and not np.isin(kinds[0], NUMERIC).any()


def _names_index(sample: Sample, at: int, by_place: bool = True) -> bool:
    """Whether this row is only a word, as the `Date,,,` that pandas puts under several headers.

    Without `by_place`, that has to show in the rows below, which all start with a date or number.
    """
    if at + 1 >= len(sample.rows) or sample.numeric(at + 1)[1:].sum() < 2:
        return False
    row, body = sample.rows[at], sample.rows[at + 1 :]
    if row.filled > 1 or sample.kinds[at, 0] != CellKind.WORD or re.search(r"\d", row.cells[0]):
        return False
    under_headers = by_place and at > 1 and sample.rows[at - 2].filled == sample.width
    return under_headers or all(re.search(r"\d", other.cells[0]) for other in body)


def _names_answers(sample: Sample, at: int) -> bool:
    """Whether this row is like the `,Response,Response` under a survey's questions: it has no id,
    and words that the columns of categories never have again."""
    row, body = sample.rows[at], sample.rows[at + 1 :]
    if row.cells[0] or np.isin(sample.kinds[at], NUMERIC).any() or len(body) < _FEWEST_ANSWERS:
        return False
    ids, *columns = zip(*(other.cells for other in body), strict=False)
    new = (
        cell and cell not in below and 3 * len(set(below)) <= len(below)
        for cell, below in zip(row.cells[1:], columns, strict=False)
    )
    return all(ids) and sum(map(bool, new)) >= 2


def _numbered_columns(sample: Sample, at: int) -> slice:
    """The columns from the first number in row `at` to the last."""
    places = np.flatnonzero(np.isin(sample.kinds[at], NUMERIC))
    return slice(places[0], places[-1] + 1)


def _is_numbering(sample: Sample, at: int) -> bool:
    """Whether numbers name the columns: the `0,1,2` that pandas writes, years, or wavelengths."""
    row, body, columns = sample.rows[at], sample.rows[at + 1 :], _numbered_columns(sample, at)
    labels = row.cells[columns]
    beside_words = bool((sample.kinds[at] == CellKind.WORD).any())
    fractions = bool((sample.kinds[at + 1 :] == CellKind.FRACTION).any())
    if labels == list(map(str, range(len(labels)))):
        if beside_words and fractions and len(labels) >= 3:
            return True
        whole_row = columns.start <= 1 and columns.stop == row.filled
        if not beside_words and whole_row and (fractions or not row.cells[0]):
            return True
    # pandas numbers the columns anew for each table that it puts beside another: `0,1,2,0`.
    restarts = [place for place, label in enumerate(labels) if label == "0"]
    runs = [labels[start:stop] for start, stop in pairwise([*restarts, len(labels)])]
    are_counted = (
        restarts[1:]
        and restarts[0] == 0
        and all(run == [*map(str, range(len(run)))] for run in runs)
    )
    if are_counted and max(map(len, runs)) >= (3 if fractions else _LONG_SERIES):
        return not any(other.cells[columns] == labels for other in body)
    if not body or not _is_series(labels):
        return False
    below = [other.cells[columns] for other in body]
    if all(map(_YEAR.fullmatch, labels)):
        return not any(_YEAR.fullmatch(cells[-1]) for cells in below if cells)
    # Data falls into a short series by chance.
    shortest = 3 if fractions and not beside_words else _LONG_SERIES
    return len(labels) >= shortest and not any(map(_is_series, below))


def _is_series(cells: list[str]) -> bool:
    """Whether these are whole numbers that rise or fall in equal steps."""
    if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and steps != {0}
