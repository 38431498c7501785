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
_PAGE_BYTES = 8 << 10
_MOST_PAGES_A_ROW = 64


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
        if (clustered := self._by_pages(file, rows, last)) is not None:
            return clustered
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

    def _by_pages(self, file: io.RawIOBase, rows: Array, last: int) -> Array | None:
        """Small rows that fill a few stretches of the file, as a merge's do, need no sorting."""
        bits = max((_PAGE_BYTES // self._size).bit_length() - 1, 0)
        if not bits or last >> bits > _MOST_PAGES_A_ROW * len(rows):
            return None
        pages, is_wanted = rows >> bits, np.zeros((last >> bits) + 1, bool)
        is_wanted[pages] = True
        wanted = np.flatnonzero(is_wanted)
        if len(wanted) << bits > min(8 * len(rows), 4 * BLOCK_BYTES // self._size):
            return None
        read = np.empty((len(wanted) << bits, *self.field.fixed_shape), self._dtype)
        edges = [0, *(np.flatnonzero(np.diff(wanted) > 1) + 1).tolist(), len(wanted)]
        for first, stop in pairwise(edges):
            start = int(wanted[first]) << bits
            stretch = read[first << bits : stop << bits][: last + 1 - start]
            read_into(file, self._offset + start * self._size, stretch)
        moved_by = np.empty(len(is_wanted), np.int64)
        moved_by[wanted] = (wanted - np.arange(len(wanted))) << bits
        taken: Array = read.take(rows - moved_by[pages], axis=0)
        return taken


def read_into(file: Any, offset: int, array: Array) -> None:
    """Fill a contiguous array from a file, or fail: a short read must never pass for data."""
    room = array.reshape(-1).view(np.uint8).data
    file.seek(offset)
    while len(room):
        if not (count := file.readinto(room)):
            raise DataprepError(f"{file.name} was cut short while it was being read")
        room = room[count:]
