"""Runs of texts as their stored bytes, for a reader that would only encode them again."""

import mmap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from dataprep.store.handle import Handle
from dataprep.store.heap_rows import REFERENCE, can_map, references_offset
from dataprep.store.heaps import HEADER_BYTES, heap_objects
from dataprep.store.reader import Stored
from dataprep.table import TEXT, Array, Column, Rows
from dataprep.table.blocks import indices
from dataprep.table.encoded_texts import EncodedTexts

_OBJECT = np.dtype([("number", "<u2"), ("unused", "V6"), ("size", "<i8")])
_LOOK_BACK = 4096
"""A heap of the usual size holds fewer objects."""


class StoredWithUtf8(Stored):
    """`unchecked_column` gives blocks of `EncodedTexts` for a source of one text an example.

    It does so only where there are checksums, as it does not look at the rest of a heap.
    """

    def unchecked_column(self, source: str) -> Column:
        column = super().unchecked_column(source)
        field = column.field
        if not field.text or field.shape not in ((), (1,)):
            return column
        if source not in self.description.checksums:
            return column
        files = self._shards.of(source) if self._shards else [(self.handle, column.rows)]
        return _Utf8(source, column, files)


class _Utf8(Column):
    """`texts` reads the source the usual way, and explains any damage."""

    def __init__(self, source: str, texts: Column, files: Sequence[tuple[Handle, int]]) -> None:
        super().__init__(texts.field, texts.rows, texts.row_bytes)
        self._source, self._texts = source, texts
        self._handles = [handle for handle, _ in files]
        self._edges = np.cumsum([0, *(rows for _, rows in files)])
        self._offsets: dict[int, int | None] = {}

    def take(self, rows: Rows) -> Any:
        if not len(numbers := indices(rows)):
            return EncodedTexts.of(np.empty(0, TEXT))
        files = self._edges.searchsorted(numbers, "right") - 1
        parts = [self._from_file(at, numbers[files == at]) for at in np.unique(files).tolist()]
        if len(parts) == 1:
            return parts[0]
        joined = pa.concat_arrays([part.to_arrow() for part in parts])
        return EncodedTexts.from_arrow(joined)[files.argsort(stable=True).argsort()]

    def _from_file(self, file_number: int, rows: Array) -> EncodedTexts:
        if (offset := self._references_offset(file_number)) is not None:
            with suppress(OSError, LookupError, ValueError):
                return self._from_heaps(file_number, offset, rows)
        return EncodedTexts.of(self._texts.take(rows))

    def _references_offset(self, file_number: int) -> int | None:
        if file_number not in self._offsets:
            first = int(self._edges[file_number])
            self._texts.take(range(first, first + 1))  # This checks that a shard is the dataset's.
            with self._handles[file_number].metadata() as file:
                dataset = file[self._source]
                mapped = can_map(dataset, None, self.field)
                self._offsets[file_number] = references_offset(dataset) if mapped else None
        return self._offsets[file_number]

    def _from_heaps(self, file_number: int, offset: int, rows: Array) -> EncodedTexts:
        first, stop = self._edges[file_number : file_number + 2].tolist()
        rows = rows - first
        with self._handles[file_number].reading() as file:
            # A map for each read, since the pages of a lasting one count as the process's memory.
            data = mmap.mmap(file.descriptor, 0, access=mmap.ACCESS_READ)
            references = np.ndarray(stop - first, REFERENCE, data, offset)
            # With the rows just before, which lie in the same heaps.
            before = np.arange(max(rows[0] - _LOOK_BACK, 0), rows[0])
            starts = _reckoned_starts(references[np.append(before, rows)])[len(before) :]
            references = references[rows]
            sizes = references["length"].astype(np.int64)
            _look_up_the_rest(data, references, starts)
            headers = np.ndarray(len(data) - HEADER_BYTES + 1, _OBJECT, data, strides=(1,))
            stored = headers[starts[sizes > 0] - HEADER_BYTES]
            numbers = references["number"][sizes > 0]
            if ((stored["number"] != numbers) | (stored["size"] != sizes[sizes > 0])).any():
                raise ValueError("the heaps are laid out in another way")
            return _gather(memoryview(data), starts * (sizes > 0), sizes)


def _gather(data: memoryview, starts: Array, sizes: Array) -> EncodedTexts:
    """The file is taken for texts and the gaps between them in turn, and the texts are picked."""
    rising, firsts, places = np.unique(starts, return_index=True, return_inverse=True)
    edges = np.column_stack([rising, rising + sizes[firsts]]).ravel()
    if edges[0] < 0 or edges[-1] > len(data) or (np.diff(edges) < 0).any():
        raise ValueError("the texts overlap, or lie outside the file")
    return EncodedTexts(data, edges)[2 * places]


def _reckoned_starts(references: Array) -> Array:
    """Where each value starts, by the sizes of those before it in its heap. 0 if any is lacking."""
    order = np.lexsort((references["number"], references["heap"]))
    references = references[order]
    heaps = references["heap"].astype(np.int64)
    room = HEADER_BYTES + (references["length"].astype(np.int64) + 7 & -8)
    before, firsts = np.cumsum(room) - room, heaps.searchsorted(heaps)
    # A gap and a repeat could cancel out, so every earlier value of the heap has to be in turn.
    out_of_turn = np.arange(len(order)) - firsts + 1 != references["number"]
    faults = np.cumsum(out_of_turn)
    complete = faults == (faults - out_of_turn)[firsts]
    starts = np.empty(len(order), np.int64)
    starts[order] = (heaps + 2 * HEADER_BYTES + before - before[firsts]) * complete
    return starts


def _look_up_the_rest(data: mmap.mmap, references: Array, starts: Array) -> None:
    heaps: dict[int, dict[int, int]] = {}
    left = np.flatnonzero((starts == 0) & (references["length"] > 0))
    for at, (_, heap, number) in zip(left.tolist(), references[left].tolist(), strict=True):
        if heap not in heaps:
            heaps[heap] = dict(heap_objects(data, heap, heap))
        starts[at] = heap + heaps[heap][number]
