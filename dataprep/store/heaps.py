"""Finds the objects in a global heap, where HDF5 keeps strings and ragged rows.

Heaps have no checksum, and HDF5 steps through one from object to object by their stored sizes. If
a damaged size leads it into zeros, it finds free space of size 0, and steps on the spot for ever,
where not even SIGTERM can stop it. Taking the same steps first finds that damage.
"""

import mmap
import struct
from collections.abc import Callable, Iterator

SIGNATURE = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<8xQ")
_OBJECT = struct.Struct("<H6xQ")
"""An object's number, which is 0 for free space, and its size."""
HEADER_BYTES = 16
"""Of a heap, and of each object in it. Both end with a size."""


def check_heap(pread: Callable[[int, int], bytes], offset: int, file_size: int) -> None:
    (size,) = _HEADER.unpack(pread(_HEADER.size, offset))
    if offset + size > file_size:
        return  # HDF5 reports this itself.
    for _ in heap_objects(pread(size, offset), 0, offset):
        pass


def heap_objects(data: bytes | mmap.mmap, start: int, offset: int) -> Iterator[tuple[int, int]]:
    """The number of each object, and where its value lies from the start of the heap.

    The heap is at `start` in `data`, and at `offset` in its file.
    """
    broken = OSError(f"the heap of strings and ragged rows at byte {offset:,} is broken")
    header = data[start : start + _HEADER.size]
    if len(header) < _HEADER.size or not header.startswith(SIGNATURE):
        raise broken
    place, last = _HEADER.size, min(_HEADER.unpack(header)[0], len(data) - start) - _OBJECT.size
    while place <= last:
        number, size = _OBJECT.unpack_from(data, start + place)
        if number:
            yield number, place + _OBJECT.size
            place += _OBJECT.size + (size + 7 & -8)
        elif size:
            place += size
        else:
            raise broken
