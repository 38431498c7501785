"""Keys: the values by which rows are sorted, joined, listed and split.

One table may hold a key as the number 7, and another as 7.0 or as the text "007".
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.patterns import composed
from dataprep.table.blocks import Array, apart_from_bad
from dataprep.table.cast import cast
from dataprep.table.column import Column
from dataprep.table.field import TEXT

_WHOLE = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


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
        yield row, block.bad.get(row) or f"{column.where(row)}: the key '{name}' is missing"


def key_at(column: Column, row: int) -> str:
    """For a message."""
    (block,) = key_blocks(column.pick(range(row, row + 1)))
    return spellings(block.values, as_numbers=False)[0]


def spellings(values: Array, as_numbers: bool) -> list[str]:
    """One spelling for each key. With `as_numbers`, text that is a number is spelt as one."""
    if values.dtype.kind == "b":
        return ["true" if value else "false" for value in values.tolist()]
    if values.dtype.kind != "T":
        return [_spell_number(text) for text in values.astype(TEXT).tolist()]
    texts = [composed(text.strip()) for text in values.tolist()]
    return [*map(_spell_number, texts)] if as_numbers else texts


def whole_numbers(values: Array) -> tuple[Array, Array]:
    """The numbers as int64, and whether each is exactly that."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64, copy=False)
    exact = whole == values
    if values.dtype.kind == "f":  # What a larger number becomes depends on the processor.
        exact &= values < np.float64(2**63)
    return whole, exact


def _spell_number(text: str) -> str:
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    if not _NUMBER.fullmatch(text):
        return text.lower() if text.lower() in ("true", "false") else text
    number = float(text)
    return str(int(number)) if number.is_integer() else repr(number)
