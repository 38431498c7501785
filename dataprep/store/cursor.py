"""File objects over one open descriptor, for us and for h5py to read through."""

import io
import os
from typing import Any

from dataprep.store import heaps


class Cursor(io.RawIOBase):
    """A position of its own in an open file: the system's is shared with threads and forks."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self.name, self._position = descriptor, name, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        end = os.fstat(self._descriptor).st_size if whence == os.SEEK_END else 0
        self._position = offset + (self._position if whence == os.SEEK_CUR else end)
        return self._position

    def readinto(self, room: Any) -> int:
        count = os.preadv(self._descriptor, [room], self._position)
        self._position += count
        return count


class HeapCheckingCursor(Cursor):
    """Looks at each global heap the first time that HDF5 reads it."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, name)
        self._valid_heaps: set[int] = set()

    def readinto(self, room: Any) -> int:
        offset, count = self._position, super().readinto(room)
        start = memoryview(room)[: len(heaps.SIGNATURE)].tobytes()
        if start == heaps.SIGNATURE and offset not in self._valid_heaps:
            heaps.check_heap(self._descriptor, offset)
            self._valid_heaps.add(offset)
        return count
