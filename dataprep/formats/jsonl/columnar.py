"""Lines of JSON as columns, by Arrow's parser, which is quicker than Python's and runs on threads.

Left to itself, Arrow rounds large integers and rewrites text like dates. So it is told the types
of the first rows, and is trusted only where Python's parser is certain to give the same column.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from dataprep.formats.lines import NEWLINE
from dataprep.table import Array
from dataprep.table.arrow_buffers import numbers

_SAMPLE_LINES = 1000
_MOST_LEVELS = 8
_MOST_CELLS = 1 << 22
_SCALARS = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_INTEGER_MINUS_ZERO = re.compile(rb"-0[\s,\]}]")


@dataclass(frozen=True)
class ColumnarParser:
    schema: pa.Schema
    width: int
    """How many columns it has at all levels."""

    @classmethod
    def for_lines(cls, data: bytes, names: Collection[str]) -> "ColumnarParser | None":
        """None unless the first lines agree on their types, and the named keys hold no objects."""
        try:
            rows = [json.loads(line) for line in data.split(b"\n", _SAMPLE_LINES)[:-1]]
            row_type = _type_of(rows)
        except (ValueError, RecursionError):
            return None
        if not pa.types.is_struct(row_type):
            return None
        empty = _flattened(pa.Table.from_batches([], pa.schema(row_type)))
        plain = {field.name for field in empty.schema if "struct" not in str(field.type)}
        if len(set(empty.column_names)) < empty.num_columns or not plain.issuperset(names):
            return None
        return cls(pa.schema(row_type), _width_of(row_type))

    @property
    def is_flat(self) -> bool:
        return not any(pa.types.is_struct(kind) for kind in self.schema.types)

    def parse(self, data: bytes) -> pa.Table | None:
        """A row for each line, with `a.b` for the key of a nested object. None if some line is
        blank or faulty, repeats a key, or does not fit the schema."""
        octets = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(octets == NEWLINE)
        starts = np.concatenate([[0], ends[:-1] + 1])
        # Arrow takes line ends for white space. No value can go on from a `}` to a `{`, though.
        if (octets[starts] != ord("{")).any() or (octets[ends - 1] != ord("}")).any():
            return None
        if np.count_nonzero(octets == ord("{")) * self.width > _MOST_CELLS:
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data)),
                pyarrow.json.ParseOptions(self.schema, unexpected_field_behavior="error"),
            )
            table.validate(full=True)  # Half of an emoji comes out as invalid UTF-8.
        except pa.ArrowException:
            return None
        floats = (each for column in table.columns for each in _floats_in(_whole(column)))
        if len(table) != len(ends) or not all(_same_in_python(each, data) for each in floats):
            return None
        return _flattened(table)


def column_of(table: pa.Table, name: str, as_text: bool, among_numbers: bool) -> pa.Array | None:
    """What `records.as_array` would give, or None where the type depends on how the values were
    written: as 1 or as 1.0, or as the text "NaN" among numbers."""
    column = values = _whole(table[name])
    while pa.types.is_list(values.type):
        values = values.flatten()
    if values.null_count == len(values):
        return pa.nulls(len(column)) if values is column else None
    if pa.types.is_string(values.type):
        return column if as_text or not among_numbers else None
    if as_text or (pa.types.is_floating(values.type) and pc.floor(values).equals(values)):
        return None
    return column


def _type_of(values: list[Any], level: int = 0) -> pa.DataType:
    """Raises `ValueError` if no one type holds them."""
    values = [value for value in values if value is not None]
    kinds = {*map(type, values)} or {str}
    if kinds == {int, float}:
        return pa.float64()
    if len(kinds) > 1 or level > _MOST_LEVELS:
        raise ValueError("the values differ in type, or nest deeply")
    if kinds == {list}:
        return pa.list_(_type_of([item for value in values for item in value], level + 1))
    if kinds != {dict}:
        return _SCALARS[kinds.pop()]
    by_key: dict[str, list[Any]] = {}
    for value in values:
        for key, item in value.items():
            by_key.setdefault(key, []).append(item)
    return pa.struct({key: _type_of(items, level + 1) for key, items in by_key.items()})


def _width_of(kind: pa.DataType) -> int:
    return 1 + sum(_width_of(kind.field(at).type) for at in range(kind.num_fields))


def _flattened(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _floats_in(column: pa.Array) -> Iterator[Array]:
    if pa.types.is_floating(column.type):
        yield numbers(column.drop_null())
    elif pa.types.is_list(column.type):
        yield from _floats_in(column.values)
    elif pa.types.is_struct(column.type):
        for child in column.flatten():
            yield from _floats_in(child)


def _same_in_python(floats: Array, data: bytes) -> bool:
    """Python refuses `Inf` and `-NaN`, keeps a large integer exact, and reads `-0` as 0."""
    if not (np.abs(floats) < 2**53).all():
        return False
    return not (np.signbit(floats[floats == 0]).any() and _INTEGER_MINUS_ZERO.search(data))
