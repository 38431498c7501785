"""Examples as numbers that tell only which of them are equal."""

from typing import Any

import numpy as np

from dataprep.errors import about
from dataprep.patterns import composed
from dataprep.table import Array, Bad, Column


def codes(column: Column, name: str) -> Array:
    """A number for each row, from 0 in order of first appearance. A bad example has -1."""
    seen: dict[Any, int] = {None: -1}
    result, start = np.empty(column.rows, np.int64), 0
    with about(f"source '{name}'"):
        for block in column.blocks():
            distinct, places = _distinct(block)
            numbers = [seen.setdefault(key, len(seen) - 1) for key in _keys(distinct)]
            result[start : (start := start + len(block))] = np.array(numbers, np.int64)[places]
    return result


def _distinct(block: Array) -> tuple[Array, Array | slice]:
    """Single numbers without their repeats, in order of first appearance, and each row's place
    among them. That spares a look-up for each row. Other examples are given as they are."""
    if block.dtype.kind not in "biuf" or block.size != len(block):
        return block, slice(None)
    values, places = np.unique(block.ravel(), return_inverse=True)
    firsts = np.full(len(values), len(block))
    np.minimum.at(firsts, places, np.arange(len(block)))
    order = np.argsort(firsts)
    return values[order], np.argsort(order)[places]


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
