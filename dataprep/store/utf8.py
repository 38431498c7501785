"""Runs of texts as their stored bytes, for a reader that would only encode them again."""

import mmap
from functools import cached_property

import numpy as np

from dataprep.store.handle import Handle
from dataprep.store.heap_rows import REFERENCE, can_map, references_offset
from dataprep.store.heaps import HEADER_BYTES, heap_objects
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Rows, concatenate_columns, objects
from dataprep.table.blocks import indices

_OBJECT = np.dtype([("number", "<u2"), ("unused", "V6"), ("size", "<i8")])
_LOOK_BACK = 4096
"""A heap of the usual size holds fewer objects."""


class StoredWithUtf8(Stored):
    """`unchecked_column` gives `bytes` objects for a source of one text an example.

    It does so only where there are checksums, as it does not look at the rest of a heap.
    """

    def unchecked_column(self, source: str) -> Column:
        column = super().unchecked_column(source)
        field = column.field
        if not field.text or field.shape not in ((), (1,)):
            return column
        if source not in self.description.checksums:
            return column
        parts, start = [], 0
        for handle, rows in (
            self._shards.of(source) if self._shards else [(self.handle, column.rows)]
        ):
            parts.append(_Utf8(handle, source, column.pick(range(start, start := start + rows))))
        return concatenate_columns(parts)


class _Utf8(Column):
    """The part of a source in one file. `texts` reads it the usual way, and explains any damage."""

    def __init__(self, handle: Handle, source: str, texts: Column) -> None:
        super().__init__(texts.field, texts.rows, texts.row_bytes)
        self._handle, self._source, self._texts = handle, source, texts

    @cached_property
    def _offset(self) -> int | None:
        self._texts.take(range(1))  # This checks that a shard is the dataset's.
        with self._handle.metadata() as file:
            dataset = file[self._source]
            return references_offset(dataset) if can_map(dataset, None, self.field) else None

    def take(self, rows: Rows) -> Array:
        if len(rows) and (offset := self._offset) is not None:
            try:
                return objects(self._from_heaps(offset, indices(rows)))
            except (OSError, LookupError, ValueError):
                pass
        return objects([text.encode() for text in self._texts.take(rows).ravel().tolist()])

    def _from_heaps(self, offset: int, rows: Array) -> list[bytes]:
        with self._handle.reading() as file:
            # A map for each read, since the pages of a lasting one count as the process's memory.
            data = mmap.mmap(file.descriptor, 0, access=mmap.ACCESS_READ)
            references = np.ndarray(self.rows, REFERENCE, data, offset)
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
            spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
            return [data[start:stop] for start, stop in spans]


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
