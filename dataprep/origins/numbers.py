"""Compresses long lists of row numbers, each of which is usually close to the one before."""

import zlib
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from dataprep.table import Array, Rows
from dataprep.table.blocks import indices, narrow

CHUNK = 1 << 18
_WORD = np.dtype("<u8")

Packed = dict[str, Any]
"""JSON that describes a list of numbers, and says where in the packed bytes it lies."""


class Packer:
    def __init__(self) -> None:
        self.data = bytearray()

    def pack(self, *picks: Rows) -> Packed:
        """Pack `picks[0][picks[1][...]]` a chunk at a time, so that it is never all in memory."""
        *outer, last = picks
        if all(isinstance(rows, range) for rows in picks):
            whole = _composed(outer, last)
            return {"first": int(whole[0]) if len(whole) else 0}
        spans = (last[start : start + CHUNK] for start in range(0, len(last), CHUNK))
        return {"chunks": [self._chunk(indices(_composed(outer, span))) for span in spans]}

    def _chunk(self, numbers: Array) -> list[int]:
        differences: Array = np.diff(numbers.astype(np.int64, copy=False))
        # Zigzag coding: 0, -1, 1, -2 become 0, 1, 2, 3.
        unsigned = ((differences << 1) ^ (differences >> 63)).astype(_WORD)
        width = max(-(-int(unsigned.max(initial=0)).bit_length() // 8), 1)
        planes = unsigned.view(np.uint8).reshape(-1, _WORD.itemsize).T[:width]
        # Looking for runs alone is several times as fast as deflate's full search.
        deflate = zlib.compressobj(strategy=zlib.Z_RLE)
        start = len(self.data)
        self.data += deflate.compress(planes.tobytes()) + deflate.flush()
        return [int(numbers[0]), width, start, len(self.data)]


class Unpacker:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._chunk = lru_cache(8)(self._unpack)

    def take(self, packed: Packed, rows: Array) -> Array:
        if "first" in packed:
            return np.asarray(rows + packed["first"])
        chunks, within = np.divmod(rows, CHUNK)
        numbers = np.empty(len(rows), np.int64)
        for chunk in np.unique(chunks).tolist():
            here = chunks == chunk
            numbers[here] = self._chunk(*packed["chunks"][chunk])[within[here]]
        return numbers

    def _unpack(self, first: int, width: int, start: int, stop: int) -> Array:
        planes = np.frombuffer(zlib.decompress(self._data[start:stop]), np.uint8).reshape(width, -1)
        unsigned = sum(plane.astype(np.int64) << 8 * at for at, plane in enumerate(planes))
        return np.cumsum(np.append(first, (unsigned >> 1) ^ -(unsigned & 1)))


def _composed(outer: Sequence[Rows], rows: Rows) -> Rows:
    return reduce(lambda chosen, among: narrow(among, chosen), reversed(outer), rows)
