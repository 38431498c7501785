"""Looks inside tables that are paired by position, for signs that their rows are in another order.

The signs are a column that names the paired files, ids that both tables have, and blank lines.
"""

import posixpath
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError
from dataprep.formats import Input, Want
from dataprep.formats.contract import NamesColumns
from dataprep.formats.keyed import Keyed
from dataprep.formats.select import as_list, fold, positions
from dataprep.formats.text import Text
from dataprep.inputs.file_sets import FileSet
from dataprep.inputs.names import NameIndex
from dataprep.inputs.partners import partners
from dataprep.inputs.plan import Read
from dataprep.table import BLOCK_BYTES, Array, Bad, Column, Workspace, concatenate_columns
from dataprep.table.blocks import regroup
from dataprep.table.equality import key_hashes, key_texts
from dataprep.table.keys import key_at, key_blocks

_LIKE_AN_ID = re.compile(
    r"(?i:(^|[^a-z])(u?u?id|key|index|idx|file|f?name|filename|(file)?path|image|img|frame"
    r"|date|time|datetime|timestamp)s?$)|[a-z]I[Dd]$"
)
_MOST_COLUMNS = 32
"""How many of a table's columns are searched for file names."""
_MOST_IDS = 4
_SAMPLED_ROWS = 50
_LAST_NUMBER = r"0*(\d+)\D*\.\w+$"
_BLANK_LINE = re.compile(rb"\n[ \t\r]*(?=\n)")
_PANDAS_INDEX = "__index_level_0__"
_LINES = ""
"""What the only column of a text file is called here."""


def compare_rows(first: FileSet, second: FileSet, rows: int, work: Workspace) -> bool:
    """Whether their content shows that the rows belong together. If it shows that they do not, this
    is an error."""
    if first.one_example and second.one_example:
        return False
    work = replace(work, reject=Bad, defers=False, bars=False)
    if first.one_example or second.one_example:
        files, table = (first, second) if first.one_example else (second, first)
        return files not in table.in_step_with and _names_the_files(table, files, work)
    if _share_ids(first, second, rows, work):
        return True
    if len(first.files) == len(second.files):
        _compare_blank_lines(first, second, work)
    return False


def _names_the_files(table: FileSet, files: FileSet, work: Workspace) -> bool:
    names, file_names = _column_names(table, work), files.names
    stems = {_stem(name) for name in file_names}
    wanted = sorted(names, key=lambda name: not _LIKE_AN_ID.search(name))[:_MOST_COLUMNS]
    for name, column in _columns(table, wanted, len(file_names), work, "str").items():
        if not _LIKE_AN_ID.search(name):
            sample = _texts(column.pick(range(min(column.rows, _SAMPLED_ROWS))))
            # A bare number is more likely a label or a measurement than the name of 7.png.
            if 2 * sum(_stem(t) in stems and not _is_number(t) for t in sample) < len(sample):
                continue
        texts = _texts(column)
        if 2 * len(set(texts)) <= len(texts):
            continue
        index = NameIndex(enumerate(texts))
        rows = [mention and mention.row for mention in map(index.find_file, file_names)]
        join = name
        if None in rows and (loose := partners(file_names, texts)).count(None) < rows.count(None):
            rows, join = loose, f"{{column: {name}, pattern: '{_LAST_NUMBER}'}}"
        if rows == list(range(len(rows))):
            return True
        if 2 * rows.count(None) <= len(rows):
            at = next(at for at, row in enumerate(rows) if row != at)
            way_out = f"give '{table.sources[0]}' `join: {join}`"
            if name == _LINES or (join != name and not all(map(str.isdecimal, texts))):
                way_out = "give the table a column of their names, and `join` it"
            raise DataprepError(
                f"{column.origin(at)} has '{texts[at]}', but would be paired with "
                f"{file_names[at]}. "
                f"To give each file the row that names it, {way_out}. {table.advice}"
            )
    return False


def _stem(path: str) -> str:
    return posixpath.splitext(re.split(r"[/\\]", path)[-1])[0]


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _texts(column: Column) -> list[str]:
    return [text for block in key_blocks(column) for text in key_texts(block.values, False)]


def _share_ids(first: FileSet, second: FileSet, rows: int, work: Workspace) -> bool:
    if not (names := _column_names(first, work)) or not (others := _column_names(second, work)):
        return False
    ids, other_ids = ([*filter(_LIKE_AN_ID.search, each)][:_MOST_IDS] for each in (names, others))
    # A column that is taken from both tables is data, as with noisy and clean values.
    data = _selected(first, names) & _selected(second, others)
    by_fold = {fold(name): name for name in others if fold(name) not in data}
    # Of the columns without a name, only the first is likely an id, as pandas writes its index.
    named = [names[0], *(name for name in names[1:] if not name.isdecimal())]
    shared = [(name, by_fold[fold(name)]) for name in named if name and fold(name) in by_fold]
    pairs = dict.fromkeys([*product(ids, other_ids), *shared[:_MOST_IDS]])
    # First columns that the recipe leaves out are likely keys, whatever they are called.
    if not (
        fold(names[0]) in _selected(first, names) or fold(others[0]) in _selected(second, others)
    ):
        pairs[names[0], others[0]] = None
    columns = _columns(first, [name for name, _ in pairs], rows, work)
    other_columns = _columns(second, [other for _, other in pairs], rows, work)
    if all(".parquet" in each.reads[0].format.suffixes for each in (first, second)):
        pairs[_PANDAS_INDEX, _PANDAS_INDEX] = None
        columns |= _columns(first, [_PANDAS_INDEX], rows, work)
        other_columns |= _columns(second, [_PANDAS_INDEX], rows, work)
    agree = False
    for name, other in pairs:
        if name not in columns or other not in other_columns:
            continue
        column, other_column = columns[name], other_columns[other]
        if _are_equal(column, other_column):
            agree |= name in ids
            continue
        keys, other_keys = _hashes(column), _hashes(other_column)
        if not len(differing := np.flatnonzero(keys != other_keys)):
            agree |= name in ids
            continue
        unique = len(np.unique(keys)) == len(np.unique(other_keys)) == rows
        reordered = np.array_equal(np.sort(keys), np.sort(other_keys))
        overlap = unique and 2 * np.isin(keys, other_keys).sum() > rows
        if (reordered or overlap) if fold(name) == fold(other) else (reordered and unique):
            at = int(differing[0])
            way_out = _join_advice(first, name, second, other) if unique else "Sort both alike."
            raise DataprepError(
                f"{column.origin(at)} has '{key_at(column, at)}' in column '{name}', but would be "
                f"paired with {other_column.origin(at)}, which has "
                f"'{key_at(other_column, at)}'. {way_out} {second.advice}"
            )
    return agree


def _join_advice(first: FileSet, name: str, second: FileSet, other: str) -> str:
    key = next((read.source for read in first.reads if read.want.select == name), None)
    join = f"`join: {{column: {other}, source: {key or 'row_key'}}}`"
    advice = f"To match the rows by it, give '{second.sources[0]}' {join}"
    if key is None:
        advice += (
            f", and add a source `row_key` with the `from` of '{first.sources[0]}', "
            f"`select: {name}` and `stored: false`"
        )
    return f"{advice}."


def _are_equal(column: Column, other: Column) -> bool:
    """The usual case, which is much quicker to tell than whether keys mean the same."""
    blocks = (regroup(each.blocks(), column.block_rows) for each in (column, other))
    return column.field.dtype == other.field.dtype and all(map(np.array_equal, *blocks))


def _hashes(column: Column) -> Array:
    return np.concatenate([key_hashes(block.values) for block in key_blocks(column)])


def _selected(table: FileSet, names: Sequence[str]) -> set[str]:
    selected = set()
    for read in filter(lambda read: read.of_content, table.reads):
        with suppress(DataprepError):
            chosen = as_list(positions(read.want.select, names, len(names)))
            selected |= {fold(names[position]) for position in chosen}
    return selected


def _column_names(table: FileSet, work: Workspace) -> list[str]:
    """Of its first file, if the format can tell. A column without a name goes by its position."""
    format, file = table.reads[0].format, table.files[0]
    if isinstance(format, Text):
        return [_LINES]
    with suppress(DataprepError), warnings.catch_warnings(action="ignore"):
        if isinstance(format, Keyed):
            return list(format.arrays(file, work))
        if isinstance(format, NamesColumns):
            return [name or str(at) for at, name in enumerate(format.column_names(file))]
    return []


def _columns(
    table: FileSet, names: list[str], rows: int, work: Workspace, dtype: str | None = None
) -> dict[str, Column]:
    """Those of the columns that have one number or text for each row."""

    def read(names: list[str]) -> Iterator[tuple[str, Column]]:
        wants = {name: Want(name or None, dtype, quiet=True) for name in names}
        items = [
            formats.read_table(reads[0].format, input.files, wants, work)
            for input, reads in table.inputs.items()
        ]
        for name in wants:
            column = concatenate_columns([item[name] for item in items])
            if column.rows == rows and column.field.shape in ((), (1,)):
                yield name, column

    columns: dict[str, Column] = {}
    # The recipe does not ask for these columns, so errors in them are ignored.
    with suppress(DataprepError), warnings.catch_warnings(action="ignore"):
        columns |= read(names) if names else ()
    return {name: each for name, each in columns.items() if each.field.dtype.kind != "c"}


def _compare_blank_lines(first: FileSet, second: FileSet, work: Workspace) -> None:
    """In a file of one column, a blank line may be a missing value. Skipping one in each of two
    files leaves them equally long, and shifts the rows between."""
    reads = first.reads[0], second.reads[0]
    if not all(map(_skips_blank_lines, reads)) or all(isinstance(r.format, Text) for r in reads):
        return
    if min(len(_column_names(each, work)) for each in (first, second)) > 1:
        return
    for files in zip(first.files, second.files, strict=True):
        blanks = [_blank_lines(file) for file in files]
        # A 0 is a blank line at the end, which may be a row or not.
        count = max(np.count_nonzero(each) for each in blanks)
        if min(map(len, blanks)) >= count and blanks[0][:count] != blanks[1][:count]:
            raise DataprepError(
                f"{files[0].name} and {files[1].name} have blank lines in different places, and "
                "skipping those would pair the wrong rows. To pair them by line number, read both "
                "with `format: text`, or `format: {name: text, skip_rows: 1}` below a header. "
                + second.advice
            )


def _skips_blank_lines(read: Read) -> bool:
    if isinstance(format := read.format, Text):
        return not format.keep_empty
    return read.choice is not None and read.choice.name.lower() in ("csv", "jsonl")


def _blank_lines(file: Input) -> list[int]:
    """For each blank line, how many other lines follow it. A header does not change that."""
    lines_before, lines = [], 0
    with file.open() as stream:
        while piece := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES):
            piece, start = b"\n" + piece, 1
            for blank in _BLANK_LINE.finditer(piece):
                lines += piece.count(b"\n", start, blank.start() + 1)
                lines_before.append(lines)
                start = blank.end() + 1
            lines += piece.count(b"\n", start) + (not piece.endswith(b"\n"))
    return [lines - before for before in lines_before]
