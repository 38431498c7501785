"""Between numpy and Arrow, by way of their buffers.

Arrow's own conversions import pandas wherever it is installed, which costs a second and 50 MB.
That includes passing a numpy array or a Python value to one of its functions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.table import Array

Strings = Any
"""An Arrow array of text."""


def scalar(cell: str) -> pa.Scalar:
    return strings([cell])[0]


def strings(texts: Sequence[str]) -> Strings:
    encoded = [text.encode() for text in texts]
    return spans_of(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int32))


def spans_of(data: bytes, offsets: Array) -> Strings:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def offsets_of(cells: Strings) -> Array:
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def pick(cells: Strings, places: Array, valid: Array | None = None) -> Strings:
    """The cells at some places; null where `valid` is false."""
    buffers = [None if valid is None else _bits(valid), pa.py_buffer(places)]
    return cells.take(pa.Array.from_buffers(pa.int64(), len(places), buffers))


def only(cells: Strings, valid: Array) -> Strings:
    """The same cells, without a copy, but null where `valid` is false. None was null before."""
    if valid.all():
        return cells
    bits = _bits(np.append(np.zeros(cells.offset, bool), valid))
    buffers = [bits, *cells.buffers()[1:]]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def either(chosen: Array, first: Strings, second: Strings) -> Strings:
    """Cells from `first` where chosen, and from `second` elsewhere. `first` may be one cell."""
    condition = pa.Array.from_buffers(pa.bool_(), len(chosen), [None, _bits(chosen)])
    return pc.if_else(condition, first, second)


def mask(truths: pa.Array) -> Array:
    """Where an array of booleans is true, and not null."""
    truths = pc.and_kleene(truths, truths.is_valid())
    return np.from_dlpack(truths.cast(pa.uint8())).astype(bool)


def numbers(column: pa.Array) -> Array:
    """An array of 64-bit numbers; floats with NaN if it has nulls."""
    dtype = np.int64 if column.type == pa.int64() else np.float64
    values = np.frombuffer(column.buffers()[1], dtype, len(column), 8 * column.offset)
    return np.where(mask(column.is_valid()), values, np.nan) if column.null_count else values


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
