"""Strings and ragged rows, taken straight from a memory map of HDF5's global heaps.

HDF5 takes some microseconds to give each one. The layout is that of "Global Heap" in HDF5's file
format specification: a dataset holds a reference for each value, to a numbered object in a heap.
"""

import math
import mmap
from array import array
from itertools import pairwise
from typing import Any

import h5py
import numpy as np

from dataprep.store.handle import OpenFile
from dataprep.store.heaps import HEADER_BYTES, heap_objects
from dataprep.store.text_lists import holds_text_lists
from dataprep.table import Array, Field, Rows, objects
from dataprep.table.blocks import indices

REFERENCE = np.dtype([("length", "<u4"), ("heap", "<u8"), ("number", "<u4")])
_SHAPE = np.dtype("<i8")
_SIZE_BYTES = 8
"""An object's size comes just before its value."""
_HEAPS = "values in heaps"
_HEAP_BYTES = 64 << 10
_NEIGHBOURS = 256
"""How far back to look for the references to the other objects of a heap."""


def references_offset(dataset: h5py.Dataset) -> int | None:
    """Where the dataset's references lie, if they lie end to end and are of the usual size."""
    usual = dataset.id.get_storage_size() == dataset.size * REFERENCE.itemsize
    return dataset.id.get_offset() if usual and dataset.size else None


def can_map(dataset: h5py.Dataset, shapes: h5py.Dataset | None, field: Field) -> bool:
    if holds_text_lists(field) or not dataset.dtype.hasobject or dataset.file.userblock_size:
        return False
    address_and_length_bytes = dataset.file.id.get_create_plist().get_sizes()
    if references_offset(dataset) is None or address_and_length_bytes != (8, 8):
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
        self._places: _Places | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_places": None}

    def take(self, file: OpenFile, version: int, rows: Rows, row_bytes: int) -> Array:
        field, places, data = self._field, self._places, file.mapping()
        asking = file.needs_asking(rows, row_bytes)
        if places is None or places.version != version:
            places = self._places = _Places(version, self._shape)
        chosen = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        spans = places.spans[chosen] if isinstance(rows, range) else places.spans.take(rows, 0)
        starts, stops = spans.reshape(-1, 2).T
        if not spans.all():
            starts, stops = self._locate(file, places, rows, asking)
        if asking:
            file.ask_for(starts, stops, _HEAPS)
        # Touching them all in one call lets the processor wait for many rows at once.
        np.frombuffer(data, np.uint8).take([starts, (starts + stops) >> 1, stops - 1], mode="clip")
        # Slicing a map copies, so no example keeps the file open.
        pieces = [data[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]
        if field.text:
            strings = np.array([*map(bytes.decode, pieces)], field.dtype)
            return strings.reshape(len(rows), *self._shape[1:])
        values = np.frombuffer(bytearray().join(pieces), field.dtype)
        ends = ((stops - starts) // field.dtype.itemsize).cumsum().tolist()
        examples = [values[start:stop] for start, stop in pairwise([0, *ends])]
        if self._shapes_offset is None:
            return objects(examples)
        if asking:
            size = len(field.shape) * _SHAPE.itemsize
            firsts = self._shapes_offset + indices(rows) * size
            file.ask_for(firsts, firsts + size, self._shapes_offset)
        shapes = np.ndarray((self._shape[0], len(field.shape)), _SHAPE, data, self._shapes_offset)
        return objects([*map(np.ndarray.reshape, examples, shapes[chosen].tolist())])

    def _locate(self, file: OpenFile, places: "_Places", rows: Rows, asking: bool) -> Array:
        """Find where the values of these rows start and stop in the file, and note it."""
        data, per_row = file.mapping(), math.prod(self._shape[1:])
        values = (indices(rows)[:, None] * per_row + np.arange(per_row)).reshape(-1)
        if asking:
            firsts = self._offset + np.maximum(values - _NEIGHBOURS, 0) * REFERENCE.itemsize
            file.ask_for(firsts, self._offset + (values + 1) * REFERENCE.itemsize, self._offset)
        references = self._references(data, values)
        sizes = self._sizes(references)
        starts = (sizes == 0).astype(np.int64)  # An empty value need be in no heap.
        if asking:
            # The rows of a range share their heaps, and so do small values.
            if not isinstance(rows, range):
                large = np.flatnonzero(sizes >= _HEAP_BYTES // _NEIGHBOURS)
                large = large[np.argsort(values[large])]  # Neighbours are fetched together.
                for some in np.split(large, range(1024, len(large), 1024)):  # To bound memory.
                    starts[some] = self._reckon(file, values[some])
            _ask_for_heaps(file, references["heap"][starts == 0])
        left = starts == 0
        starts[left] = places.find(data, references[left], sizes[left])
        spans = np.column_stack([starts, starts + sizes])
        places.spans.reshape(-1, 2)[values] = spans
        return spans.T

    def _reckon(self, file: OpenFile, values: Array) -> Array:
        """Where values start, by the sizes of those before them in their heaps, or else 0.

        Stepping through a heap would read all of it for the sake of one value.
        """
        data = file.mapping()
        references = self._references(data, values)
        before = values[:, None] - np.arange(1, _NEIGHBOURS + 1)
        neighbours = self._references(data, np.maximum(before, 0))
        is_earlier = (before >= 0) & (neighbours["heap"] == references["heap"][:, None])
        room = HEADER_BYTES + (self._sizes(neighbours) + 7 & -8)
        starts = (
            references["heap"].astype(np.int64) + 2 * HEADER_BYTES + room.sum(1, where=is_earlier)
        )
        sizes = self._sizes(references)
        likely = is_earlier.sum(1) + 1 == references["number"]
        likely &= (starts >= HEADER_BYTES) & (starts <= len(data) - sizes)
        starts[~likely] = HEADER_BYTES
        file.ask_for(starts - HEADER_BYTES, starts + sizes * likely, _HEAPS)
        likely &= _at_every_byte(data, "<u2")[starts - HEADER_BYTES] == references["number"]
        likely &= _at_every_byte(data, "<i8")[starts - _SIZE_BYTES] == sizes
        return np.asarray(starts * likely)

    def _references(self, data: mmap.mmap, values: Array) -> Array:
        # As plain bytes, which numpy gathers much faster than records.
        stored = np.ndarray(math.prod(self._shape), f"V{REFERENCE.itemsize}", data, self._offset)
        return stored[values].view(REFERENCE)

    def _sizes(self, references: Array) -> Array:
        width = 1 if self._field.text else self._field.dtype.itemsize
        return references["length"].astype(np.int64) * width


def _ask_for_heaps(file: OpenFile, addresses: Array) -> None:
    starts = np.unique(addresses).astype(np.int64)
    file.ask_for(starts, starts + HEADER_BYTES, "headers of heaps")
    sizes = _at_every_byte(file.mapping(), "<i8")[starts + HEADER_BYTES - _SIZE_BYTES]
    file.ask_for(starts, starts + sizes, "whole heaps")


def _at_every_byte(data: mmap.mmap, dtype: str) -> Array:
    return np.ndarray(len(data) - np.dtype(dtype).itemsize + 1, dtype, data, strides=(1,))


class _Places:
    """What has been found out about where a dataset's values lie, in one version of its file."""

    def __init__(self, version: int, shape: tuple[int, ...]) -> None:
        self.version = version
        self.spans = np.zeros((*shape, 2), np.int64)
        """Where each value starts and stops, or zeros until it is first read."""
        self._heaps: dict[int, array[int]] = {}
        """For each heap that has been seen, where its objects lie in it, by their numbers."""

    def find(self, data: mmap.mmap, references: Array, sizes: Array) -> Array:
        """Where the objects start in the file. Each has to be of the size that is expected."""
        known, heaps = self._heaps, references["heap"]
        addresses, numbers = heaps.tolist(), references["number"].tolist()
        for address in set(addresses).difference(known):
            known[address] = _places_in_heap(data, address)
        places = [known[heap][number] for heap, number in zip(addresses, numbers, strict=True)]
        starts = heaps.astype(np.int64) + np.array(places, np.int64)
        agree = _at_every_byte(data, "<i8")[starts - _SIZE_BYTES] == sizes
        if 0 in places or not (agree & (starts + sizes <= len(data))).all():
            raise ValueError("a row's length is not that of its values in the heap")
        return np.asarray(starts)


def _places_in_heap(data: mmap.mmap, address: int) -> "array[int]":
    """By the objects' numbers, with 0 for a number that is not in use."""
    places = dict(heap_objects(data, address, address))
    return array("q", [places.get(number, 0) for number in range(max(places, default=0) + 1)])
