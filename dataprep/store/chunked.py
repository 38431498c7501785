"""Storage chunks read and inflated by us: h5py would do it on one thread, and with slower code."""

import math
from itertools import pairwise
from typing import Any

import h5py
import numpy as np

from dataprep.errors import DataprepError
from dataprep.store.handle import Handle, OpenFile, plain_errors
from dataprep.table import BLOCK_BYTES, Array, Column, Field, Rows
from dataprep.table.aligned import aligned_empty
from dataprep.table.blocks import indices

_DEFLATE, _SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE
_MOST_CHUNKS = 1 << 22
"""The index takes 24 bytes for each, even if it was never written."""


def filters_of(dataset: h5py.Dataset) -> list[int]:
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(number)[0] for number in range(properties.get_nfilters())]


def can_decode(dataset: h5py.Dataset) -> bool:
    return (
        dataset.chunks is not None
        and filters_of(dataset) in ([], [_DEFLATE], [_SHUFFLE, _DEFLATE])
        # `chunk_iter` gives wrong offsets if the one unlimited axis is not the first.
        and None not in dataset.maxshape[1:]
        and dataset.size <= _MOST_CHUNKS * math.prod(dataset.chunks)
        # Versions of HDF5 disagree on whether a storage chunk's address counts the user block.
        and not dataset.file.userblock_size
    )


class Chunked(Column):
    """A band is the storage chunks that hold the same rows: in our own files, just one."""

    def __init__(self, handle: Handle, name: str, dataset: h5py.Dataset, field: Field) -> None:
        super().__init__(field, dataset.shape[0])
        self._handle, self._name = handle, name
        self._dtype, self._fill = dataset.dtype, dataset.fillvalue
        self._filters, self._chunk = filters_of(dataset), dataset.chunks
        self._grid = [-(-n // step) for n, step in zip(dataset.shape, self._chunk, strict=True)]
        self._index: Array | None = None

    @property
    def block_rows(self) -> int:
        """Whole bands where memory allows, so that a pass inflates each of them once."""
        band: int = self._chunk[0]
        if band * self.row_bytes > 8 * BLOCK_BYTES:
            return 8 * super().block_rows
        return max(super().block_rows // band, 1) * band

    def take(self, rows: Rows) -> Array:
        with self._handle.reading() as file:
            return self._from(file, rows)

    def _from(self, file: OpenFile, rows: Rows) -> Array:
        index = self._read_index(file)
        block = aligned_empty((len(rows), *self.field.fixed_shape), self.field.dtype)
        bands, within = np.divmod(indices(rows), self._chunk[0])
        if not file.is_complete():
            offsets, sizes, _ = index[np.unique(bands)].reshape(-1, 3).T
            file.fetch(offsets, offsets + sizes, self._name)
        order = np.argsort(bands)
        firsts = np.flatnonzero(np.diff(bands[order], prepend=-1)).tolist()
        tiles = [(cell, *self._extent(cell)) for cell in np.ndindex(*self._grid[1:])]
        for first, last in pairwise([*firsts, len(rows)]):
            places = order[first:last]
            band = int(bands[places[0]])
            for cell, target, used in tiles:
                chunk = self._decode(file, band, *index[band, *cell].tolist())
                block[places, *target] = chunk[within[places], *used]
        return block

    def _extent(self, cell: tuple[int, ...]) -> tuple[list[Any], list[Any]]:
        """Where a storage chunk lies in an example, and how much of it is inside the example."""
        axes = zip(cell, self._chunk[1:], self.field.fixed_shape, strict=True)
        target = [slice(at * step, min((at + 1) * step, size)) for at, step, size in axes]
        return target, [slice(part.stop - part.start) for part in target]

    def _read_index(self, file: OpenFile) -> Array:
        """Each storage chunk's offset, size (0 if it was never written) and skipped filters."""
        if self._index is None:
            index = np.zeros((*self._grid, 3), np.int64)

            def enter(chunk: Any) -> None:
                cell = [at // n for at, n in zip(chunk.chunk_offset, self._chunk, strict=True)]
                index[*cell] = chunk.byte_offset, chunk.size, chunk.filter_mask

            with plain_errors(self._handle.path):
                file.dataset(self._name).id.chunk_iter(enter)
            self._index = index
        return self._index

    def _decode(self, file: OpenFile, band: int, offset: int, size: int, skipped: int) -> Array:
        from isal import isal_zlib

        if not size:
            return np.broadcast_to(self._fill, self._chunk)
        applied = [code for bit, code in enumerate(self._filters) if not skipped >> bit & 1]
        try:
            data = file.cursor().pread(min(size, self._handle.size), offset)
            if _DEFLATE in applied:
                expected = math.prod(self._chunk) * self._dtype.itemsize
                inflater = isal_zlib.decompressobj()
                data = inflater.decompress(data, expected + 1)  # It might inflate to gigabytes.
                if not inflater.eof:
                    raise ValueError("it does not end where its size says")
            if _SHUFFLE in applied:
                data = np.frombuffer(data, np.uint8).reshape(self._dtype.itemsize, -1).T.tobytes()
            return np.frombuffer(data, self._dtype).reshape(self._chunk)
        except (isal_zlib.error, OSError, ValueError) as error:  # type: ignore[misc]
            start = band * self._chunk[0]
            raise DataprepError(
                f"{self._handle.path} is damaged: the storage chunk with rows {start}:"
                f"{min(start + self._chunk[0], self.rows)} of '{self._name}' cannot be read "
                f"({error}). Copy or build the file again."
            ) from error
