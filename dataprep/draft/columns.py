"""What each column of a table holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.draft.survey import ROLE_OF, words
from dataprep.errors import DataprepError
from dataprep.formats import Format, Input, Want, lookup, read_table
from dataprep.formats.csv import Csv
from dataprep.formats.csv.layout import layout_of
from dataprep.formats.jsonl import JsonLines
from dataprep.formats.parquet import _names as parquet_names
from dataprep.steps.values import as_number, is_missing
from dataprep.table import Column, Field, Workspace

_MOST_CLASSES = 1000
_EDGE = 50
"""In a wide table, only so many columns at each end are looked at one by one."""
_NO_VALUE = {"?", "-", "na", "n/a", "null", "none", "missing"}
_CSV_TRIALS: list[dict[str, Any]] = [
    {**encoding, **header}
    for encoding in ({}, {"encoding": "cp1252"})
    for header in ({}, {"header": True})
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
    except DataprepError as error:
        if "a row of totals" not in str(error):
            raise
        options = {**options, "skip_footer": 1}
        columns = _columns(Csv(**options), files, work, most)
    if name == "csv" and (marks := sorted({mark for c in columns for mark in _no_value_marks(c)})):
        options = {**options, "missing": marks}
        columns = _columns(Csv(**options), files, work, most)
    return options, columns


def label_like(name: str) -> bool:
    return ROLE_OF.get(name.strip().lower()) == "targets"


def _options(name: str, file: Input) -> dict[str, Any]:
    for options in _CSV_TRIALS if name == "csv" else ():
        with suppress(DataprepError):
            column_names(Csv(**options), file)
            return options
    return {}


def column_names(format: Format, file: Input) -> list[str]:
    if isinstance(format, Csv):
        return layout_of(file, format, ()).names
    return format._names(file) if isinstance(format, JsonLines) else parquet_names(file)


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
    selects = [n if n and names.count(n) == 1 else str(at) for at, n in enumerate(names)]
    edges = {*range(_EDGE), *range(len(names) - _EDGE, len(names))}
    wants = {s: Want(s) for at, s in enumerate(selects) if at in edges or label_like(s)}
    try:
        table = dict(read_table(format, files, wants, work))
    except DataprepError:
        table = {}
        for select, want in wants.items():
            with suppress(DataprepError):
                table |= read_table(format, files, {select: want}, work)
        if not table:
            raise
    rows = next(iter(table.values())).rows

    def described(at: int, select: str) -> Profile:
        if select in table:
            # pandas writes its row numbers under an empty name.
            is_id = words(names[at])[-1:] == ["id"] or (at == 0 and any(names) and not names[0])
            column = table[select]
            return Profile(at, names[at], select, column.field, rows, is_id, _values(column, most))
        assumed = None if select in wants else Field(np.dtype(np.float64))
        return Profile(at, names[at], select, assumed, rows)

    return [described(at, select) for at, select in enumerate(selects)]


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
