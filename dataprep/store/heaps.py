"""Finds the damage to a global heap that would send HDF5 into an endless loop.

HDF5 keeps strings and ragged rows in global heaps, which have no checksum. It steps through a heap
from object to object by their stored sizes. If a damaged size leads it into zeros, it finds free
space of size 0, and steps on the spot for ever, where not even SIGTERM can stop it.
"""

import os
import struct

SIGNATURE = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<8xQ")
_OBJECT = struct.Struct("<H6xQ")
"""An object's number, which is 0 for free space, and its size."""


def check_heap(descriptor: int, offset: int) -> None:
    (size,) = _HEADER.unpack(os.pread(descriptor, _HEADER.size, offset))
    if offset + size > os.fstat(descriptor).st_size:
        return  # HDF5 reports this itself.
    heap = os.pread(descriptor, size, offset)
    place, last = _HEADER.size, len(heap) - _OBJECT.size
    while place <= last:
        number, size = _OBJECT.unpack_from(heap, place)
        if number:
            place += _OBJECT.size + (size + 7 & -8)
        elif size:
            place += size
        else:
            raise OSError(f"the heap of strings and ragged rows at byte {offset:,} is broken")
