"""What each column of a table holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dataprep.draft.survey import ROLE_OF, words
from dataprep.errors import DataprepError
from dataprep.formats import Format, Input, Want, lookup, read_table
from dataprep.formats.csv import Csv
from dataprep.formats.csv.footer import TotalsError
from dataprep.formats.csv.layout import layout_of
from dataprep.formats.jsonl import JsonLines
from dataprep.formats.parquet import Parquet
from dataprep.steps.values import as_number, is_missing
from dataprep.table import Column, Field, Table, Workspace

_MOST_CLASSES = 1000
_RUN = 50
"""In a wide table, runs of so many columns are looked at together. Those at its ends are not."""
_LABEL_WORDS = {"label", "labels", "target", "targets", "class"}
_NO_VALUE = {"?", "-", "na", "n/a", "null", "none", "missing"}
_THOUSANDS = ({"decimal": ".", "thousands": ","}, {"decimal": ",", "thousands": "."})
_CSV_TRIALS: list[dict[str, Any]] = [
    {**marks, **header} for marks in ({}, *_THOUSANDS) for header in ({}, {"header": True})
]


@dataclass(frozen=True)
class Profile:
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

    @property
    def numeric(self) -> bool:
        return self.field is not None and not self.field.text and not self.field.shape

    @property
    def categorical(self) -> bool:
        whole = self.field is not None and self.field.dtype.kind in "biuT"
        few = 2 <= len(self.values) <= min(_MOST_CLASSES, max(self.rows // 3, 3))
        return whole and few and "" not in self.values


def profile(
    name: str, files: Sequence[Input], work: Workspace, most: int = _MOST_CLASSES
) -> tuple[dict[str, Any], list[Profile]]:
    """The options that the files need, and their columns."""
    options = _options(name, files[0])
    try:
        columns = _columns(lookup(name)(**options), files, work, most)
    except TotalsError:
        options = {**options, "skip_footer": 1}
        columns = _columns(Csv(**options), files, work, most)
    for trial in ({**options, **marks} for marks in _THOUSANDS if name == "csv"):
        with suppress(DataprepError):
            if any(column.field is None for column in columns):
                tried = _columns(Csv(**trial), files, work, most)
                pairs = zip(tried, columns, strict=True)
                if all(new.field and new.numeric >= old.numeric for new, old in pairs):
                    options, columns = trial, tried
    if name == "csv" and (marks := sorted({mark for c in columns for mark in _no_value_marks(c)})):
        options = {**options, "missing": marks}
        columns = _columns(Csv(**options), files, work, most)
    return options, columns


def label_like(name: str) -> bool:
    return ROLE_OF.get(name.strip().lower()) == "targets"


def hints_at_label(name: str) -> bool:
    """Whether a column, such as `class_index`, may be the label in another form."""
    return (label_like(name) and words(name) != ["y"]) or not _LABEL_WORDS.isdisjoint(words(name))


def _options(name: str, file: Input) -> dict[str, Any]:
    for options in _CSV_TRIALS if name == "csv" else ():
        with suppress(DataprepError):
            column_names(Csv(**options), file)
            return options
    return {}


def column_names(format: Format, file: Input) -> list[str]:
    if isinstance(format, Csv):
        return layout_of(file, format, ()).names
    assert isinstance(format, JsonLines | Parquet)
    return format.column_names(file)


def alike(name: str, files: list[Input]) -> list[Input]:
    largest = max(files, key=lambda file: file.size)
    format = lookup(name)(**_options(name, largest))
    names = column_names(format, largest)

    def fits(file: Input) -> bool:
        with suppress(DataprepError):
            return column_names(format, file) == names
        return False

    return list(filter(fits, files))


def _columns(format: Format, files: Sequence[Input], work: Workspace, most: int) -> list[Profile]:
    names = column_names(format, files[0])
    counts = Counter(names)
    selects = [name if name and counts[name] == 1 else str(at) for at, name in enumerate(names)]
    numbers = _runs_of_numbers(format, files, selects, work)
    wants = {
        select: Want(select)
        for select in selects
        if select not in numbers or label_like(select) or _identifies(select)
    }
    table = _readable(format, files, wants, work)
    rows = next(iter(table.values())).rows

    def described(at: int, select: str) -> Profile:
        if select in table:
            # pandas writes its row numbers under an empty name.
            is_id = _identifies(names[at]) or (at == 0 and any(names) and not names[0])
            column = table[select]
            return Profile(at, names[at], select, column.field, rows, is_id, _values(column, most))
        return Profile(at, names[at], select, numbers.get(select), rows)

    return [described(at, select) for at, select in enumerate(selects)]


def _identifies(name: str) -> bool:
    return words(name)[-1:] == ["id"] or words(name) in (["index"], ["unnamed", "0"])


def _runs_of_numbers(
    format: Format, files: Sequence[Input], selects: list[str], work: Workspace
) -> dict[str, Field]:
    """The columns in the middle of a wide table that lie in a run of nothing but numbers."""
    middle = selects[_RUN:-_RUN]
    runs = {middle[at]: tuple(middle[at : at + _RUN]) for at in range(0, len(middle), _RUN)}
    wants = {first: Want(run) for first, run in runs.items()}
    table: Table = {}
    with suppress(DataprepError):
        table = _readable(format, files, wants, work) if wants else {}
    return {
        select: Field(column.field.dtype)
        for first, column in table.items()
        if not column.field.text
        for select in runs[first]
    }


def _readable(
    format: Format, files: Sequence[Input], wants: Mapping[str, Want], work: Workspace
) -> Table:
    """As many of `wants` as can be read."""
    try:
        return read_table(format, files, wants, work)
    except TotalsError:
        raise
    except DataprepError:
        table: dict[str, Column] = {}
        for select, want in wants.items():
            with suppress(DataprepError):
                table |= read_table(format, files, {select: want}, work)
        if not table:
            raise
        return table


def _values(column: Column, most: int) -> frozenset[Any]:
    found: set[Any] = set()
    for block in () if column.field.shape else column.blocks():
        found.update("" if is_missing(value) else value for value in block.tolist())
        if len(found) > most:
            break
    return frozenset(found)


def _no_value_marks(column: Profile) -> set[str]:
    """What stands for a missing value, if this would be a column of numbers without it."""
    texts = {value for value in column.values if isinstance(value, str) and value}
    others = {text for text in texts if as_number(text) is None}
    return others if others != texts and {text.lower() for text in others} <= _NO_VALUE else set()
