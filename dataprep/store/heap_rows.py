"""Strings and ragged rows, taken straight from a memory map of HDF5's global heaps.

HDF5 takes some microseconds to give each one. The layout is that of "Global Heap" in HDF5's file
format specification: a dataset holds a reference for each value, to a numbered object in a heap.
"""

import mmap
from array import array
from typing import Any

import h5py
import numpy as np

from dataprep.store.heaps import heap_objects
from dataprep.store.text_lists import holds_text_lists
from dataprep.table import Array, Field, Rows, objects

REFERENCE = np.dtype([("length", "<u4"), ("heap", "<u8"), ("number", "<u4")])
_SHAPE = np.dtype("<i8")
_SIZE_BYTES = 8
"""An object's size comes just before its value."""


def references_offset(dataset: h5py.Dataset) -> int | None:
    """Where the dataset's references lie, if they lie end to end and are of the usual size."""
    usual = dataset.id.get_storage_size() == dataset.size * REFERENCE.itemsize
    return dataset.id.get_offset() if usual and dataset.size else None


def can_map(dataset: h5py.Dataset, shapes: h5py.Dataset | None, field: Field) -> bool:
    if holds_text_lists(field) or not dataset.dtype.hasobject or dataset.file.userblock_size:
        return False
    if references_offset(dataset) is None or dataset.file.id.get_create_plist().get_sizes() != (
        8,
        8,
    ):
        return False
    if field.text:
        return True
    if field.dtype.kind not in "biuf" or not field.ragged:
        return False
    if dataset.id.get_type().get_super() != h5py.h5t.py_create(field.dtype, logical=True):
        return False
    return len(field.shape) == 1 or (
        shapes is not None
        and (shapes.dtype, shapes.shape) == (_SHAPE, (len(dataset), len(field.shape)))
        and shapes.id.get_offset() is not None
    )


class HeapRows:
    """Damage raises the kinds of error that h5py does."""

    def __init__(self, dataset: h5py.Dataset, shapes: h5py.Dataset | None, field: Field) -> None:
        self._field, self._shape = field, dataset.shape
        self._offset = references_offset(dataset) or 0
        self._shapes_offset = None
        if shapes is not None and len(field.shape) > 1:  # With one axis, the length is the shape.
            self._shapes_offset = shapes.id.get_offset()
        self._heaps: tuple[int, dict[int, array[int]]] = (0, {})
        """A version of the file; and for each heap seen in it, where its objects lie, by number."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_heaps": (0, {})}

    def take(self, data: mmap.mmap, version: int, rows: Rows) -> Array:
        field = self._field
        chosen = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        # As plain bytes, which numpy gathers much faster than records.
        stored = np.ndarray(self._shape, f"V{REFERENCE.itemsize}", data, self._offset)
        references = stored[chosen].reshape(-1).view(REFERENCE)
        sizes = references["length"].astype(np.int64) * (1 if field.text else field.dtype.itemsize)
        starts = self._starts(data, version, references, sizes)
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        if field.text:
            strings = [data[start:stop].decode() for start, stop in spans]
            return np.array(strings, field.dtype).reshape(len(rows), *self._shape[1:])
        # Slicing a map copies, so each example has memory of its own.
        dtype, frombuffer = field.dtype, np.frombuffer
        examples = [frombuffer(bytearray(data[start:stop]), dtype) for start, stop in spans]
        if self._shapes_offset is None:
            return objects(examples)
        shapes = np.ndarray((self._shape[0], len(field.shape)), _SHAPE, data, self._shapes_offset)
        return objects([*map(np.ndarray.reshape, examples, shapes[chosen].tolist())])

    def _starts(self, data: mmap.mmap, version: int, references: Array, sizes: Array) -> Array:
        """Where each value lies in the file. An empty one need be in no heap."""
        if self._heaps[0] != version:
            self._heaps = (version, {})
        known, filled = self._heaps[1], sizes > 0
        heaps, numbers = references["heap"][filled], references["number"][filled].tolist()
        addresses = heaps.tolist()
        for address in set(addresses).difference(known):
            known[address] = _places_in_heap(data, address)
        places = [known[heap][number] for heap, number in zip(addresses, numbers, strict=True)]
        found = heaps.astype(np.int64) + np.array(places, np.int64)
        at_every_byte = np.ndarray(len(data) - _SIZE_BYTES + 1, "<i8", data, strides=(1,))
        agree = at_every_byte[found - _SIZE_BYTES] == sizes[filled]
        if 0 in places or not (agree & (found + sizes[filled] <= len(data))).all():
            raise ValueError("a row's length is not that of its values in the heap")
        starts = np.zeros(len(sizes), np.int64)
        starts[filled] = found
        return starts


def _places_in_heap(data: mmap.mmap, address: int) -> "array[int]":
    """By the objects' numbers, with 0 for a number that is not in use."""
    places = dict(heap_objects(data, address, address))
    return array("q", [places.get(number, 0) for number in range(max(places, default=0) + 1)])
