"""Examples as numbers that tell only which of them are equal."""

from typing import Any

import numpy as np

from dataprep.errors import about
from dataprep.patterns import composed
from dataprep.table import Array, Bad, Column
from dataprep.table.keys import key_blocks


def codes(column: Column, name: str) -> Array:
    """A number for each row, from 0 in order of first appearance. A bad example has -1."""
    with about(f"source '{name}'"):
        if column.field.dtype.kind in "biuf" and column.field.shape in ((), (1,)):
            return _of_numbers(column)
        seen: dict[Any, int] = {None: -1}
        result, start = np.empty(column.rows, np.int64), 0
        for block in column.blocks():
            numbers = [seen.setdefault(key, len(seen) - 1) for key in _keys(block)]
            result[start : (start := start + len(block))] = numbers
        return result


def _of_numbers(column: Column) -> Array:
    """The same without a dict, which takes a microsecond a row once it has many keys."""
    values, valid = np.empty(column.rows, column.field.dtype), np.ones(column.rows, bool)
    for block in key_blocks(column):
        values[block.rows] = block.values
        valid[list(block.bad)] = False
    values = values[valid]
    count = len(values)
    if not (values.dtype.kind in "iu" and count and values.min() >= 0 and values.max() < 2 * count):
        values = np.unique(values, return_inverse=True)[1]
    firsts = np.full(int(values.max(initial=0)) + 1, count)
    np.minimum.at(firsts, values, np.arange(count))
    present = np.flatnonzero(firsts < count)
    numbers = np.empty_like(firsts)
    numbers[present[np.argsort(firsts[present])]] = np.arange(len(present))
    result = np.full(column.rows, -1)
    result[valid] = numbers[values]
    return result


def _keys(block: Array) -> list[Any]:
    if block.dtype == object:
        return [None if isinstance(row, Bad) else _keys(np.array([row]))[0] for row in block]
    if block.dtype.kind in "fc":  # NaN must equal itself, and -0.0 equals 0.0.
        block = (block + 0).astype(str)
    if block.dtype.kind == "T" and block.size == len(block):  # One spelling for each accent.
        return [*map(composed, block.ravel().tolist())]
    if block.size == len(block):
        return list(block.ravel().tolist())
    return [tuple(row) for row in block.reshape(len(block), -1).tolist()]
