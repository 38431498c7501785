"""Examples of one size that lie end to end in a file."""

import io
from itertools import pairwise
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table.aligned import aligned_empty
from dataprep.table.blocks import BLOCK_BYTES, Array, Rows
from dataprep.table.column import Column
from dataprep.table.field import Field, stored_dtype

# Reading through a gap this small costs less than another call to the system.
_GAP_BYTES = 16 << 10


class Records(Column):
    """Reads with plain `read` calls, since pages of a memory map count as the process's memory."""

    def __init__(
        self, path: str, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...], rows: int
    ) -> None:
        super().__init__(Field(stored_dtype(dtype), shape), rows)
        self._path, self._offset, self._dtype = path, offset, dtype
        self._size = int(np.prod(shape)) * dtype.itemsize
        self.row_bytes = max(self.row_bytes, self._size)

    def take(self, rows: Rows) -> Array:
        with open(self._path, "rb", buffering=0) as file:
            return self.read_from(file, rows).astype(self.field.dtype, copy=False)

    def read_from(self, file: io.RawIOBase, rows: Rows) -> Array:
        if isinstance(rows, range):
            return self._span(file, rows.start, rows.stop)
        if len(rows) == 1:  # The usual share of a batch that one of many shards gets.
            return self._span(file, int(rows[0]), int(rows[0]) + 1)
        return self._gather(file, rows)

    def _span(self, file: io.RawIOBase, start: int, stop: int) -> Array:
        block = aligned_empty((stop - start, *self.field.fixed_shape), self._dtype)
        read_into(file, self._offset + start * self._size, block)
        return block

    def _gather(self, file: io.RawIOBase, rows: Array) -> Array:
        block = np.empty((len(rows), *self.field.fixed_shape), self._dtype)
        if not block.size:
            return block
        first, last = int(rows.min()), int(rows.max())
        if last - first < 8 * len(rows) and (last - first) * self._size <= 4 * BLOCK_BYTES:
            return self._span(file, first, last + 1).take(rows - first, axis=0)  # As a split lies.
        order = np.argsort(rows)
        rising = rows[order]
        places = rising * self._size
        breaks = (np.diff(places) > self._size + _GAP_BYTES) | (np.diff(places // BLOCK_BYTES) > 0)
        for first, last in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(rows)]):
            start = int(rising[first])
            if last - first == 1:
                at = int(order[first])
                read_into(file, self._offset + start * self._size, block[at : at + 1])
            else:
                span = self._span(file, start, int(rising[last - 1]) + 1)
                block[order[first:last]] = span[rising[first:last] - start]
        return block


def read_into(file: Any, offset: int, array: Array) -> None:
    """Fill a contiguous array from a file, or fail: a short read must never pass for data."""
    room = array.reshape(-1).view(np.uint8).data
    file.seek(offset)
    while len(room):
        if not (count := file.readinto(room)):
            raise DataprepError(f"{file.name} was cut short while it was being read")
        room = room[count:]
