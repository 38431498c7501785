"""File objects over one open descriptor, for us and for h5py to read through."""

import io
import os
from typing import Any

import numpy as np

from dataprep.store import heaps
from dataprep.store.on_demand import Filling


class Cursor(io.RawIOBase):
    """A position of its own in an open file: the system's is shared with threads and forks."""

    def __init__(self, descriptor: int, name: str, filling: Filling | None) -> None:
        self._descriptor, self.name, self._position = descriptor, name, 0
        self._filling = filling

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        end = self._size() if whence == os.SEEK_END else 0
        self._position = offset + (self._position if whence == os.SEEK_CUR else end)
        return self._position

    def readinto(self, room: Any) -> int:
        self._fill(memoryview(room).nbytes, self._position)
        count = os.preadv(self._descriptor, [room], self._position)
        self._position += count
        return count

    def pread(self, size: int, offset: int) -> bytes:
        self._fill(size, offset)
        return os.pread(self._descriptor, size, offset)

    def _size(self) -> int:
        return self._filling.size if self._filling else os.fstat(self._descriptor).st_size

    def _fill(self, size: int, offset: int) -> None:
        if self._filling:
            self._filling.fill(np.array([offset]), np.array([offset + size]))


class HeapCheckingCursor(Cursor):
    """Looks at each global heap the first time that HDF5 reads it."""

    def __init__(self, descriptor: int, name: str, filling: Filling | None) -> None:
        super().__init__(descriptor, name, filling)
        self._valid_heaps: set[int] = set()

    def readinto(self, room: Any) -> int:
        offset, count = self._position, super().readinto(room)
        start = memoryview(room)[: len(heaps.SIGNATURE)].tobytes()
        if start == heaps.SIGNATURE and offset not in self._valid_heaps:
            heaps.check_heap(self.pread, offset, self._size())
            self._valid_heaps.add(offset)
        return count
