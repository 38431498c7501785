"""Columns that Hive and Spark keep in the names of folders, as in `table/year=2020/part-0.csv`.

A reader of tables calls `partitions_of` on its files and `choose_with_partitions` in place of
`choose`. A chosen position past a file's own columns is one of its partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

import pyarrow as pa

from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.formats.select import Chosen, choose, fold, items, not_excepting
from dataprep.table.arrow_buffers import strings

_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Partition:
    """A column that has one value for all the rows of a file."""

    name: str
    text: str | None
    """The value without its escapes, or None if it is missing."""
    type: pa.DataType
    """int32 if that gives back the value of every file, and otherwise text."""

    def column(self, rows: int, as_text: bool = False) -> pa.Array:
        if self.text is None:
            return pa.nulls(rows)
        kind = pa.string() if as_text else self.type
        return pa.repeat(strings([self.text]).cast(kind)[0], rows)


def partitions_of(files: Sequence[Input], names: Sequence[Sequence[str]]) -> list[list[Partition]]:
    """Each file's partitions, except those that are also among its columns, `names`."""
    folders = [_folders(file) for file in files]
    keys = dict.fromkeys(key for values in folders for key in values)
    types = {key: _type([values.get(key) for values in folders]) for key in keys}
    partitions = []
    for values, columns in zip(folders, names, strict=True):
        taken = set(map(fold, columns)) if keys else set()
        partitions.append(
            [Partition(k, values.get(k), types[k]) for k in keys if fold(k) not in taken]
        )
    return partitions


def choose_with_partitions(
    wants: Wants,
    files: Sequence[Input],
    names: Sequence[Sequence[str]],
    partitions: Sequence[Sequence[Partition]],
) -> tuple[dict[str, Chosen], list[dict[str, list[int]]]]:
    """As `choose`, with each file's partitions numbered after its own columns."""
    extras = [[partition.name for partition in file_partitions] for file_partitions in partitions]
    return choose_with_extras(wants, files, names, extras)


def choose_with_extras(
    wants: Wants,
    files: Sequence[Input],
    names: Sequence[Sequence[str]],
    extras: Sequence[Sequence[str]],
) -> tuple[dict[str, Chosen], list[dict[str, list[int]]]]:
    """As `choose`, with some extra columns for each file, numbered after its own.

    Only its name selects an extra column. Positions, ranges and the default of every column keep
    to the file's own columns, so that they mean the same in whatever folder the file lies.
    """
    extra_names = {fold(name) for in_file in extras for name in in_file}
    if not extra_names:
        return choose(wants, files, names)
    extended = [[*columns, *more] for columns, more in zip(names, extras, strict=True)]

    def is_extra(item: str) -> bool:
        return fold(item) in extra_names

    # `except` never takes an extra column, so it need not leave one out.
    only_extra = extra_names - {fold(name) for in_file in names for name in in_file}
    selected: dict[str, Chosen] = {}
    chosen: list[dict[str, list[int]]] = [{key: [] for key in wants} for _ in files]
    for key, want in wants.items():
        want = replace(want, select=not_excepting(want.select, only_extra))
        by_item = isinstance(want.select, tuple) and any(map(is_extra, want.select))
        parts: list[Chosen] = []
        for select in items(want.select) if by_item else [want.select]:
            among = extended if isinstance(select, str) and is_extra(select) else names
            part, positions = choose({key: replace(want, select=select)}, files, among)
            parts.append(part[key])
            for taken, added in zip(chosen, positions, strict=True):
                taken[key] += added[key]
        columns = tuple(name for part in parts for name in part.names)
        selected[key] = Chosen((len(columns),), columns) if by_item else parts[0]
    return selected, chosen


def _folders(file: Input) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for folder in file.name.split("/")[:-1]:
        key, equals, value = folder.partition("=")
        if key and equals:
            values[unquote(key)] = None if value == _NULL else _unescaped(value)
    return values


def _unescaped(value: str) -> str:
    """A `%` that starts no escape of UTF-8 is part of a name that someone typed."""
    try:
        return unquote(value, errors="strict")
    except UnicodeDecodeError:
        return value


def _type(values: Sequence[str | None]) -> pa.DataType:
    texts = [value for value in {*values} if value is not None]
    try:
        numbers = strings(texts).cast(pa.int32())
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return pa.string()
    # `month=01` is a number, but `zip=02134` is a code, and `01` beside `1` is another value.
    is_code = any(text.startswith("0") and len(text) > 3 for text in texts)
    return pa.string() if is_code or len(numbers.unique()) < len(texts) else pa.int32()
