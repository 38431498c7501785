"""What each column of a table holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from dataprep.draft.first_lines import start_of
from dataprep.draft.names import ROLE_OF, words
from dataprep.errors import DataprepError, cause_of
from dataprep.formats import Format, Input, Want, lookup, read_table
from dataprep.formats.arrow import TypedFormat
from dataprep.formats.contract import AmbiguousError, NamesColumns
from dataprep.formats.csv.quotes import QuoteError
from dataprep.formats.partitions import partitions_of
from dataprep.steps.values import as_number, distinct, is_missing
from dataprep.table import Array, Bad, Column, Field, InMemory, Table, Workspace
from dataprep.table.blocks import stack
from dataprep.table.placeholders import PLACEHOLDERS, SQL_NULL

T = TypeVar("T")

_FEWEST_LISTS, _MOST_ITEMS = 10, 50
_MOST_CLASSES = 1000
HEAD_ROWS = 5000
_FEWEST_RECORDS = 100
_FEWEST_WORDS = 6
_WORD_END = re.compile("[ ]|[\u0e00-\u0e7f]{4}|[\u3040-\u9fff]{2}")
"""Thai, Japanese and Chinese have no spaces, so a word is taken to have a few characters."""
_MOST_ROW_BYTES = 2**24
_FEWEST_GOOD = 0.9
_MOST_NOTES = 12
_MOST_RIVALS = 10
_RUN = 50
"""In a wide table, runs of so many columns are looked at together. Those at its ends are not."""
_LABEL_WORDS = {"label", "labels", "target", "targets", "class"}
_ID_NAMES = {"index", "idx", "qid", "unnamed0", "rownames", "idnum", "idno", "idnumber"}
_NO_VALUE = {"-", "none", "missing", *map(str.lower, PLACEHOLDERS)}
_THOUSANDS = [
    {"decimal": decimal, "thousands": thousands}
    for thousands in (",", ".", "space", "'")
    for decimal in ".,"
    if decimal != thousands
]


@dataclass(frozen=True)
class ColumnProfile:
    position: int
    name: str
    select: str
    """How a recipe refers to it."""
    field: Field | None
    """None if it cannot be read."""
    rows: int
    identifier: bool = False
    values: frozenset[Any] = frozenset()
    """Its different values, up to just past a limit, with "" for missing ones."""
    no_value_marks: frozenset[str] = frozenset()
    """Its cells, such as `NA`, that stand for a missing value."""
    in_folders: bool = False
    """Whether folders such as `year=2020` hold it, so that only its name selects it."""
    head: tuple[Any, ...] = ()
    """Its first values, with "" for missing ones."""
    sample: tuple[Any, ...] = ()
    """Likewise, from all along it, since a table may be sorted by its label."""
    has_missing: bool = False
    classes: tuple[str, ...] = ()
    """The names that the file gives its numbers."""
    column: Column | None = None

    @property
    def cells(self) -> Column | None:
        """The column, if each of its cells is an array."""
        return self.column if self.field and self.field.shape else None

    @property
    def is_flag(self) -> bool:
        return self.numeric and bool(self.values - {""}) and self.values <= {0, 1, ""}

    @cached_property
    def list_separator(self) -> str | None:
        """If it holds lists of categories, as `Action|Comedy` or `1, 4, 7`."""
        is_text = self.field and self.field.text and len(self.sample) >= _FEWEST_LISTS
        for mark in "|,;" if is_text else "":
            items = {item.strip() for cell in self.sample for item in cell.split(mark)}
            # Commas also occur within names, but those do not come in many combinations.
            are_combined = mark == "|" or len(set(self.sample)) > 2 * len(items)
            is_common = sum(mark in cell for cell in self.sample) > len(self.sample) / 10
            if is_common and are_combined and len(items) <= _MOST_ITEMS:
                return mark
        return None

    @property
    def holds_prose(self) -> bool:
        """Whether most of its cells are different sentences."""
        sentences = {c for c in self.head if len(_WORD_END.findall(str(c))) >= _FEWEST_WORDS - 1}
        return 2 * len(sentences) > len(self.head)

    @property
    def few_words(self) -> bool:
        """Whether it is text that repeats, as categories do, though some may be missing."""
        text = self.field is not None and self.field.text
        return text and 2 <= len(self.values) <= min(_MOST_CLASSES, self.rows // 3)

    @property
    def numeric(self) -> bool:
        return self.field is not None and not self.field.text and not self.field.shape

    @property
    def categorical(self) -> bool:
        whole = self.field is not None and self.field.dtype.kind in "biuT"
        # `numpy.savetxt` writes labels as floats, and with no header.
        whole |= self.numeric and not self.name and all(v != "" and v % 1 == 0 for v in self.values)
        few = 2 <= len(self.values) <= min(_MOST_CLASSES, max(self.rows // 3, 3))
        return whole and few and "" not in self.values


def profile(
    name: str,
    files: Sequence[Input],
    work: Workspace,
    most: int = _MOST_CLASSES,
    known: Mapping[str, Any] | None = None,
    skips_bad_rows: bool = False,
) -> tuple[dict[str, Any], list[ColumnProfile]]:
    """The options that the files need, and their columns. `known` options are kept."""
    # No mark is missing by default here, so that the draft can list those that it finds.
    defaults: dict[str, Any] = {"missing": []} if _is_untyped(name) else {}

    def read(options: dict[str, Any]) -> list[ColumnProfile]:
        return _columns(lookup(name)(**defaults | options), files, work, most, skips_bad_rows)

    options = _options(name, files[0], known)
    try:
        columns = _settling(options, read)
    except DataprepError:
        if name != "csv" or not (with_marks := _with_thousands(read, options, [])):
            raise
        options, columns = with_marks
    if name == "csv" and any(column.field is None for column in columns):
        options, columns = _with_thousands(read, options, columns) or (options, columns)
    if _is_untyped(name) and not all(column.name for column in columns[1:]):
        options, columns = _between_notes(read, options, columns) or (options, columns)
    marks = sorted({mark for column in columns for mark in column.no_value_marks})
    if marks and _is_untyped(name):
        options = {**options, "missing": sorted({*marks, *options.get("missing", ())})}
        columns = read(options)
    return options, columns


def _settling(options: dict[str, Any], read: Callable[[dict[str, Any]], T]) -> T:
    """Read, adding to `options` the likelier reading wherever the files could mean two things."""
    while True:
        try:
            return read(options)
        except DataprepError as error:
            doubt = cause_of(error, AmbiguousError)
            likely = doubt.likely if doubt else {}
            if (stray := cause_of(error, QuoteError)) and stray.delimiter == "\t":
                likely = {"quote": "none"}  # Between tabs, quotes are mostly text.
            if likely.keys() <= options.keys():
                raise
            options |= likely


def _between_notes(
    read: Callable[[dict[str, Any]], list[ColumnProfile]],
    options: dict[str, Any],
    before: list[ColumnProfile],
) -> tuple[dict[str, Any], list[ColumnProfile]] | None:
    """A header with gaps may be a note, above a full header that has numbers beneath it."""
    if not any(column.name for column in before):
        return None
    for skipped in range(1, _MOST_NOTES):
        with suppress(DataprepError):
            below = options | {"header": True, "skip_rows": skipped}
            columns = _settling(below, read)
            has_names = all(c.name and as_number(c.name) is None for c in columns)
            if has_names and sum(c.numeric for c in columns) > sum(c.numeric for c in before):
                return below, columns
    return None


def _is_untyped(name: str) -> bool:
    """Whether a format leaves it to options to say which row is the header and what is missing."""
    return {"header", "missing"} <= lookup(name).model_fields.keys()


def _with_thousands(
    read: Callable[[dict[str, Any]], list[ColumnProfile]],
    options: dict[str, Any],
    before: list[ColumnProfile],
) -> tuple[dict[str, Any], list[ColumnProfile]] | None:
    """The first marks with which every column can be read, and none stops being numbers."""
    for marks in _THOUSANDS:
        with suppress(DataprepError):
            columns = read(options | marks)
            kept = all(
                new.numeric >= old.numeric for new, old in zip(columns, before, strict=False)
            )
            if kept and all(column.field for column in columns):
                return options | marks, columns
    return None


def label_like(name: str) -> bool:
    return ROLE_OF.get(name.strip().lower()) == "targets"


def hints_at_label(name: str) -> bool:
    """Whether a column, such as `class_index`, may be the label in another form."""
    return (label_like(name) and words(name) != ["y"]) or not _LABEL_WORDS.isdisjoint(words(name))


def _options(name: str, file: Input, known: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What a file needs so that its columns can be named."""
    options = dict(known or {})
    with suppress(DataprepError):  # Reading the file will report it.
        _settling(options, lambda options: column_names(lookup(name)(**options), file))
    return options


def column_names(format: Format, file: Input) -> list[str]:
    assert isinstance(format, NamesColumns)
    return format.column_names(file)


def doubtful_headers(
    name: str, files: Sequence[Input], known: Mapping[str, Any]
) -> list[tuple[list[str], bool]]:
    """The first rows that could be names or data, as when all cells are text. Each comes with
    whether names are the likelier."""
    rows: list[tuple[list[str], bool]] = []
    for file in files if _is_untyped(name) else ():
        with suppress(DataprepError):
            options = _options(name, file, known)
            names = column_names(lookup(name)(**options), file)
            if "header" in options or (name == "csv" and len(files) > 1 and not any(names)):
                row = column_names(lookup(name)(**options | {"header": True}), file)
                has_no_numbers = all(as_number(cell) is None for cell in row)
                if all(row[1:]) and ("header" in options or has_no_numbers):
                    rows.append((row, options.get("header", False)))
            elif name == "csv" and not any(names) and (row := _numbers_as_names(file)):
                rows.append((row, True))
    return rows


def _numbers_as_names(file: Input) -> list[str]:
    """The first row, if it has different whole numbers above fractions, as sensors' ids are."""
    lines = start_of(file, _MOST_ROW_BYTES).decode(errors="replace").split("\n", 2)
    first, second, *_ = (re.split(r"[,;\s]+", line.strip()) for line in [*lines[:2], ""])
    are_names = all(map(str.isdigit, first)) and len(set(first)) == len(first) > 2
    return first if are_names and 2 * sum("." in cell for cell in second) > len(first) else []


def by_columns(
    name: str, files: list[Input], known: Mapping[str, Any], is_label: Callable[[str], bool]
) -> list[list[Input]]:
    """The files, grouped by their columns. The likeliest dataset comes first: the largest with a
    label and two columns more, as ratings are beside a list of films, or else the largest."""

    def has_label(file: Input) -> bool:
        with suppress(DataprepError):
            file_names = column_names(lookup(name)(**_options(name, file, known)), file)
            return len(file_names) > 2 and any(map(is_label, file_names))
        return False

    by_size = sorted(files, key=lambda file: -file.size)
    rivals = [file for file in by_size[:_MOST_RIVALS] if file.size >= by_size[0].size / 10]
    kinds = [_like(next(filter(has_label, rivals), by_size[0]), name, files, known)]
    taken = set(kinds[0])
    for file in by_size:
        if file not in taken and len(kinds) < _MOST_RIVALS:
            with suppress(DataprepError):  # It is no table.
                kinds.append(
                    _like(file, name, [each for each in files if each not in taken], known)
                )
                taken.update(kinds[-1])
    return kinds


def _like(model: Input, name: str, files: list[Input], known: Mapping[str, Any]) -> list[Input]:
    """The files that have the model's columns."""
    format = lookup(name)(**_options(name, model, known))
    names = column_names(format, model)

    def fits(file: Input) -> bool:
        with suppress(DataprepError):
            file_names = column_names(format, file)
            # JSON leaves out the key of a missing value, so a part or a row may lack some keys.
            is_row = known.get("orient") == "lines"
            is_part = name == "jsonl" and (is_row or _unnumbered(file) == _unnumbered(model))
            return file_names == names or (is_part and not set(file_names).isdisjoint(names))
        return False

    return list(filter(fits, files))


def _unnumbered(file: Input) -> str:
    return "".join(c for c in file.name.rpartition("/")[2] if not c.isdigit())


def _columns(
    format: Format, files: Sequence[Input], work: Workspace, most: int, skips_bad_rows: bool
) -> list[ColumnProfile]:
    names = column_names(format, files[0])
    counts = Counter(names)
    # A number that names one column cannot give another's position, so that counts from the end.
    places = [str(at - len(names) * (str(at) in counts)) for at in range(len(names))]
    selects = [name if name and counts[name] == 1 else places[at] for at, name in enumerate(names)]
    numbers = _runs_of_numbers(format, files, selects, work)
    wants = {
        select: Want(select)
        for select in selects
        if select not in numbers or label_like(select) or _identifies(select)
    }
    try:
        table = readable(format, files, wants, work)
    except DataprepError as error:
        if not skips_bad_rows or cause_of(error, AmbiguousError) or cause_of(error, QuoteError):
            raise
        if not (table := _without_bad_rows(format, files, wants, work)):
            raise
    rows = next(iter(table.values())).rows

    in_folders = {partition.name for partition in partitions_of(files[:1], [()])[0]}

    class_names = format.class_names(files[0]) if isinstance(format, TypedFormat) else {}

    def described(at: int, select: str) -> ColumnProfile:
        basics = ColumnProfile(at, names[at], select, numbers.get(select), rows)
        basics = replace(basics, in_folders=select in in_folders)
        if select not in table:
            return basics
        # pandas and R write their row numbers under an empty name.
        numbers_rows = at == 0 and not names[0] and bool(set(names) - in_folders - {""})
        head, values = _head(table[select]), _values(table[select], most)
        numbers_rows |= _counts_rows(names[at], head)
        numbers_rows |= at == 0 and not label_like(names[0]) and _are_serial_numbers(head)
        return replace(
            basics,
            head=head,
            sample=sample_of(table[select]) if rows > HEAD_ROWS else head,
            column=table[select],
            has_missing=not table[select].field.shape and gaps_in(table[select]).missing > 0,
            classes=tuple(class_names.get(select, ())),
            field=table[select].field,
            identifier=numbers_rows or _identifies(names[at]),
            values=values,
            no_value_marks=_no_value_marks(table[select]),
        )

    return [described(at, select) for at, select in enumerate(selects)]


def _without_bad_rows(
    format: Format, files: Sequence[Input], wants: Mapping[str, Want], work: Workspace
) -> Table:
    """Empty unless nearly all rows are good. The trial deals with the others."""
    with suppress(DataprepError):
        table = read_table(format, files, wants, replace(work, reject=Bad))
        cells = ((cell for block in each.blocks() for cell in block) for each in table.values())
        rows = zip(*cells, strict=True)
        is_good = np.array([not any(isinstance(cell, Bad) for cell in row) for row in rows])
        if is_good.mean() > _FEWEST_GOOD:
            good = np.flatnonzero(is_good)
            return {
                name: InMemory(stack(list(c.take(good)), c.field), c.field)
                for name, c in table.items()
            }
    return {}


def _identifies(name: str) -> bool:
    return words(name)[-1:] == ["id"] or "".join(words(name)) in _ID_NAMES


def _runs_of_numbers(
    format: Format, files: Sequence[Input], selects: list[str], work: Workspace
) -> dict[str, Field]:
    """The columns in the middle of a wide table that lie in a run of nothing but numbers."""
    middle = selects[_RUN:-_RUN]
    runs = {middle[at]: tuple(middle[at : at + _RUN]) for at in range(0, len(middle), _RUN)}
    wants = {first: Want(run) for first, run in runs.items()}
    table: Table = {}
    with suppress(DataprepError):
        table = readable(format, files, wants, work) if wants else {}
    return {
        select: Field(column.field.dtype)
        for first, column in table.items()
        if not column.field.text
        for select in runs[first]
    }


def readable(
    format: Format, files: Sequence[Input], wants: Mapping[str, Want], work: Workspace
) -> Table:
    """As many of `wants` as can be read."""
    try:
        return read_table(format, files, wants, work)
    except DataprepError as error:
        if cause_of(error, AmbiguousError):
            raise
        table: dict[str, Column] = {}
        for select, want in wants.items():
            with suppress(DataprepError):
                table |= read_table(format, files, {select: want}, work)
        if not table:
            raise
        return table


def _head(column: Column) -> tuple[Any, ...]:
    blocks = () if column.field.shape else column.read(range(min(column.rows, HEAD_ROWS)))
    return tuple("" if is_missing(value) else value for block in blocks for value in block.tolist())


def sample_of(column: Column) -> tuple[Any, ...]:
    step, start, values = -(-column.rows // HEAD_ROWS), 0, []
    for block in () if column.field.shape else column.blocks():
        values += block[-start % step :: step].tolist()
        start += len(block)
    return tuple("" if is_missing(value) else value for value in values)


def _counts_rows(name: str, head: tuple[Any, ...]) -> bool:
    """Whether these are record numbers, which give away the label of a table sorted by it."""
    if len(head) < _FEWEST_RECORDS or not all(type(value) is int for value in head):
        return False
    if words(name)[-1:] in (["number"], ["no"], ["num"], ["nr"]):
        return len(set(head)) == len(head)
    steps = [b - a for a, b in pairwise(head)]
    # A counter may start anew, as where a test set follows the training set.
    return not label_like(name) and (min(steps) > 0 or steps.count(1) > 0.99 * len(steps))


def _are_serial_numbers(head: tuple[Any, ...]) -> bool:
    """Shuffled row numbers, or long whole numbers that seldom repeat and are of one length."""
    if len(head) < _FEWEST_RECORDS or not all(type(value) is int for value in head):
        return False
    if len(set(head)) == len(head) == max(head) - min(head) + 1:
        return True
    ((digits, count),) = Counter(len(str(value)) for value in head).most_common(1)
    return digits >= 6 and count > len(head) / 2 and len(set(head)) > 0.85 * len(head)


def _values(column: Column, most: int) -> frozenset[Any]:
    values: set[Any] = set()
    for block in () if column.field.shape else column.blocks():
        values.update("" if is_missing(value) else value for value in block.tolist())
        if len(values) > most:
            break
    return frozenset(values)


def _no_value_marks(column: Column) -> frozenset[str]:
    """What stands for a missing value, if this would be a column of numbers without it."""
    marks: set[str] = set()
    has_numbers = False
    for block in column.blocks() if column.field.text and not column.field.shape else ():
        texts = set(block.tolist()) - {""}
        marks |= {text for text in texts if text.lower() in _NO_VALUE}
        if any(as_number(text) is None for text in texts - marks):
            return frozenset(marks & {SQL_NULL})
        has_numbers |= bool(texts - marks)
    return frozenset(marks if has_numbers else marks & {SQL_NULL})


@dataclass(frozen=True)
class Gaps:
    """How many of a column's rows have no value."""

    rows: int
    bad: int
    missing: int

    @property
    def everywhere(self) -> bool:
        return self.bad + self.missing >= self.rows


def gaps_in(column: Column) -> Gaps:
    bad = missing = 0
    for block in column.blocks():
        if block.dtype == object:
            bad += sum(isinstance(example, Bad) for example in block)
        elif block.ndim == 1:
            missing += int((block == "" if column.field.text else block != block).sum())
    return Gaps(column.rows, bad, missing)


def values_in(columns: Iterable[Column]) -> set[Any]:
    """The different values, without missing ones and those of bad examples."""

    def blocks() -> Iterator[Array]:
        for block in (block for column in columns for block in column.blocks()):
            if block.dtype == object:
                yield from (np.asarray(row) for row in block if not isinstance(row, Bad))
            else:
                yield block

    return distinct(blocks())
