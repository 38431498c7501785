"""Reads keys: the values by which rows are sorted, joined, listed and split."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table.blocks import Array, apart_from_bad
from dataprep.table.cast import cast
from dataprep.table.column import Column
from dataprep.table.equality import key_texts
from dataprep.table.field import TEXT


class KeyBlock(NamedTuple):
    rows: slice
    values: Array
    """A number or a text for each row."""
    absent: Array
    """For each row, whether its value is missing or its example is bad."""
    bad: dict[int, str]
    """Why each bad example is bad, by its row in the column."""


def key_blocks(column: Column, threads: int = 1) -> Iterator[KeyBlock]:
    field, start = column.field, 0
    if field.shape not in ((), (1,)) or field.dtype.kind == "c":
        raise DataprepError(f"a key is one number or text for each row, but this is {field}")
    for block in column.blocks(threads):
        block, bad = apart_from_bad(block, field)
        values = block.reshape(len(block))
        if field.dtype.kind in "ST":
            values = cast(values, TEXT)
            absent = (values == "") | np.strings.isspace(values)
        else:
            absent = values != values
        absent[list(bad)] = True
        reasons = {start + row: reason for row, reason in bad.items()}
        yield KeyBlock(slice(start, start := start + len(block)), values, absent, reasons)


def why_absent(block: KeyBlock, column: Column, name: str) -> Iterator[tuple[int, str]]:
    """Each row of the block that lacks a key, and why."""
    for row in (np.flatnonzero(block.absent) + block.rows.start).tolist():
        yield row, block.bad.get(row) or f"{column.origin(row)}: the key '{name}' is missing"


def key_at(column: Column, row: int) -> str:
    """For a message."""
    (block,) = key_blocks(column.pick(range(row, row + 1)))
    return key_texts(block.values, as_numbers=False)[0]
