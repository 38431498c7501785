"""Asks the system for just the pages that scattered rows lie in, before they are touched.

Left alone, it reads one row at a time, and 128 KiB or more around each. Asking costs more than
copying a row that is in memory already, so it is done only while the disk is being read.
"""

import mmap
import resource

import numpy as np

from dataprep.table import Array

_READ_AHEAD_BYTES = 128 << 10
"""Linux's default. It is also the most that one request is sure to bring in."""
_BYTES_BETWEEN_LOOKS = 4 << 20
_QUIET_LOOKS = 8


class _Disk:
    """Whether this process has read from a disk lately. Until that is known, it is assumed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Assume again that the disk is busy, since a newly mapped file may not be cached."""
        self.is_busy = True
        self._reads: int | None = None
        self._bytes_to_next_look, self._busy_looks = 0, 1
        """So many more looks have to find nothing new before the disk counts as idle."""

    def is_busy_for(self, rows: int, row_bytes: int) -> bool:
        """Call it before each read of scattered rows, which it counts as the passing of time."""
        self._bytes_to_next_look -= rows * (row_bytes + mmap.PAGESIZE)
        if self._bytes_to_next_look < 0:
            usage = resource.getrusage(resource.RUSAGE_SELF)
            reads = usage.ru_inblock + usage.ru_majflt
            if self._reads is not None:
                self._busy_looks = self._busy_looks - 1 if reads == self._reads else _QUIET_LOOKS
            self._reads, self._bytes_to_next_look = reads, _BYTES_BETWEEN_LOOKS
            self.is_busy = self._busy_looks > 0
        return self.is_busy


disk = _Disk()


def ask_for(mapping: mmap.mmap, starts: Array, stops: Array) -> None:
    """Start reading these spans of bytes, without waiting for them."""
    starts, stops = starts - starts % mmap.PAGESIZE, np.minimum(stops, len(mapping))
    for start, stop in joined(starts, stops, gap=0):
        for at in range(start, stop, _READ_AHEAD_BYTES):
            mapping.madvise(mmap.MADV_WILLNEED, at, min(stop - at, _READ_AHEAD_BYTES))


def stop_reading_ahead(mapping: mmap.mmap, offset: int, rows: int, row_bytes: int) -> None:
    """A row that was not asked for then brings in its own pages alone."""
    if rows and 0 < row_bytes < _READ_AHEAD_BYTES:
        start = offset - offset % mmap.PAGESIZE
        mapping.madvise(mmap.MADV_RANDOM, start, offset + rows * row_bytes - start)


def joined(starts: Array, stops: Array, gap: int) -> list[tuple[int, int]]:
    """The spans in order, with those that are at most `gap` apart made one. None is empty."""
    filled = np.flatnonzero((starts >= 0) & (starts < stops))
    if not len(filled):
        return []
    order = filled[np.argsort(starts[filled])]
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    is_apart = starts[1:] > stops[:-1] + gap
    firsts, lasts = np.append(True, is_apart), np.append(is_apart, True)
    return list(zip(starts[firsts].tolist(), stops[lasts].tolist(), strict=True))
