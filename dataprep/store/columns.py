"""An HDF5 dataset as a column, by the fastest way that its layout allows."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import h5py
import numpy as np

from dataprep.errors import DataprepError
from dataprep.store import paging, text_lists
from dataprep.store.chunked import Chunked, can_decode
from dataprep.store.description import row_checksums_path
from dataprep.store.filters import with_filters
from dataprep.store.handle import Handle, OpenFile, plain_errors
from dataprep.store.heap_rows import REFERENCE, HeapRows, can_map, references_offset
from dataprep.store.metadata import scale
from dataprep.table import Array, Column, Field, Records, Rows, objects, stack
from dataprep.table.aligned import SMALL_BLOCK_BYTES, aligned_batches, aligned_empty

ROW_CHECKSUM = Field(np.dtype(np.uint32), ())
_SELECTION_ROWS = 256  # The time that HDF5 takes to select rows grows with their square.
_SCAN_ROWS = 1 << 18


def column_of(handle: Handle, file: h5py.File, name: str, field: Field) -> Column:
    dataset = file[name]
    if dataset.is_virtual or dataset.id.fileno != file.id.fileno:
        linked = Linked(handle, name, dataset, field)  # It makes sure that every part is there.
        return with_filters(linked, dataset)
    if field.dtype.kind in "biufc" and not field.ragged and _as_in_memory(dataset):
        if dataset.id.get_storage_size() and (offset := dataset.id.get_offset()) is not None:
            return Contiguous(handle, offset, dataset, field)
        if can_decode(dataset):
            return Chunked(handle, name, dataset, field)
    shapes = scale(dataset, "shapes") if field.ragged else None
    if can_map(dataset, shapes, field):
        return InHeaps(handle, name, dataset, field, HeapRows(dataset, shapes, field))
    return with_filters(ThroughHDF5(handle, name, dataset, field), dataset)


def row_checksums_of(handle: Handle, file: h5py.File, source: str) -> Column | None:
    """None if the source has none, or none that can be used: its blocks' checksums then serve."""
    dataset = file.get(name := row_checksums_path(source))
    if not isinstance(dataset, h5py.Dataset) or dataset.shape != file[source].shape[:1]:
        return None
    return column_of(handle, file, name, ROW_CHECKSUM) if dataset.dtype == "<u4" else None


def _as_in_memory(dataset: h5py.Dataset) -> bool:
    """HDF5 also has numbers that numpy has not, such as 12 bits in the middle of 16."""
    return bool(dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype, logical=True))


class Contiguous(Records):
    def __init__(self, handle: Handle, offset: int, dataset: h5py.Dataset, field: Field) -> None:
        super().__init__(handle.path, offset, dataset.dtype, field.fixed_shape, dataset.shape[0])
        self.field, self._handle = field, handle

    def take(self, rows: Rows) -> Array:
        if (self._handle.mapped or self._handle.remote) and not isinstance(rows, range):
            file = self._handle.open()
            stored = file.mapped_rows(self._offset, self.rows, self._size)
            if file.needs_asking(rows, self._size):
                self._ask_for(file, rows)
            (block,) = self._gathered(stored, rows, [0, len(rows)])
        else:
            with self._handle.reading() as file:
                if isinstance(rows, range) and not file.is_complete():
                    ends = self._offset + np.array([rows.start, rows.stop]) * self._size
                    file.fetch(ends[:1], ends[1:], self._offset)
                block = self.read_from(file.cursor(), rows)
        return block.astype(self.field.dtype, copy=False)

    def take_batches(self, rows: Rows, edges: list[int], opened: set[object]) -> Iterator[Array]:
        if isinstance(rows, range) or (stored := self.mapped_rows()) is None:
            return super().take_batches(rows, edges, opened)
        if paging.disk.is_busy_for(len(rows), self._size):
            self.expect(rows)
        if len(rows) * self._size <= SMALL_BLOCK_BYTES:
            shape = (len(rows), *self.field.fixed_shape)
            return aligned_batches(np.ndarray(shape, self._dtype, stored.take(rows, 0)), edges)
        return iter(self._gathered(stored, rows, edges))

    def _gathered(self, stored: Array, rows: Array, edges: list[int]) -> list[Array]:
        """Each batch goes straight from the map into the array that the caller gets."""
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.rows:
            raise IndexError(f"rows {rows.min()} to {rows.max()} are not all among {self.rows}")
        shape, batches = self.field.fixed_shape, []
        for start, stop in pairwise(edges):
            batches.append(batch := aligned_empty((stop - start, *shape), self._dtype))
            # As bytes, since `take` would first copy the whole of an array that is not aligned.
            # Only with a `mode` does it write to `out` directly.
            out = np.ndarray((stop - start, self._size), np.uint8, batch)
            stored.take(rows[start:stop], 0, out, "clip")
        return batches

    def expect(self, rows: Rows) -> None:
        if self._handle.mapped and not isinstance(rows, range):
            self._ask_for(self._handle.open(), rows)

    def mapped_rows(self) -> Array | None:
        """Each row's bytes, if they are all there, are mapped and need no conversion."""
        if not (self._handle.mapped and self._size and self._dtype == self.field.dtype):
            return None
        file = self._handle.open()
        return file.mapped_rows(self._offset, self.rows, self._size) if file.is_complete() else None

    def _ask_for(self, file: OpenFile, rows: Array) -> None:
        starts = self._offset + rows * self._size
        file.ask_for(starts, starts + self._size, self._offset)


class ThroughHDF5(Column):
    """Text, ragged examples, and any filter or type that only HDF5 knows. One thread at a time."""

    def __init__(self, handle: Handle, name: str, dataset: h5py.Dataset, field: Field) -> None:
        self._handle, self._name = handle, name
        shapes = scale(dataset, "shapes") if field.ragged else None
        self._shapes = None if shapes is None else shapes.name
        if shapes is not None:
            spans = (shapes[at : at + _SCAN_ROWS] for at in range(0, len(shapes), _SCAN_ROWS))
            largest = max((int(span.prod(axis=1).max()) for span in spans), default=0)
            row_bytes = largest * field.dtype.itemsize
        else:
            row_bytes = handle.size // max(len(dataset), 1) if field.ragged or field.text else 0
        super().__init__(field, len(dataset), row_bytes)

    def take(self, rows: Rows) -> Array:
        if not len(rows):
            return stack([], self.field)
        with self._datasets() as (dataset, shapes):
            if dataset.dtype.hasobject:
                self._check_lengths(dataset, rows)
            block = _select(dataset, rows)
            if text_lists.holds_text_lists(self.field):
                return text_lists.decode(block, self.field)
            if self.field.text:
                strings = [value.decode() for value in block.ravel()]
                return np.array(strings, self.field.dtype).reshape(block.shape)
            if not self.field.ragged:
                return block.astype(self.field.dtype, copy=False)
            sizes = [[-1]] * len(rows) if shapes is None else _select(shapes, rows).tolist()
            pairs = zip(block, sizes, strict=True)
            # Copies, so that a row asked for twice is two arrays.
            return objects([flat.astype(self.field.dtype).reshape(size) for flat, size in pairs])

    def _check_lengths(self, dataset: h5py.Dataset, rows: Rows) -> None:
        """HDF5 trusts a stored length, so one flipped bit would make it fill gigabytes."""
        if (offset := references_offset(dataset)) is None:
            return
        size = math.prod(dataset.shape[1:]) * REFERENCE.itemsize
        stored = Records(self._handle.path, offset, np.dtype(np.uint8), (size,), self.rows)
        file = self._handle.open()
        references = stored.read_from(file.cursor(), rows).view(REFERENCE)
        width = 1 if self.field.text else self.field.dtype.itemsize
        if int(references["length"].max(initial=0)) * width > self._handle.size:
            raise ValueError("it gives a row a length beyond that of the whole file")

    @contextmanager
    def _datasets(self) -> Iterator[tuple[h5py.Dataset, h5py.Dataset | None]]:
        with self._handle.reading() as file, plain_errors(self._handle.path):
            yield file.dataset(self._name), self._shapes and file.dataset(self._shapes)


class InHeaps(ThroughHDF5):
    """Text or ragged numbers, read without HDF5 for as long as their file is mapped."""

    def __init__(
        self, handle: Handle, name: str, dataset: h5py.Dataset, field: Field, heap_rows: HeapRows
    ) -> None:
        super().__init__(handle, name, dataset, field)
        self._heap_rows = heap_rows

    def take(self, rows: Rows) -> Array:
        if not (self._handle.mapped or self._handle.remote):
            return super().take(rows)
        with self._handle.reading() as file, plain_errors(self._handle.path):
            return self._heap_rows.take(file, self._handle.version, rows, self.row_bytes)


class Linked(ThroughHDF5):
    """Another writer's virtual dataset or external link, whose values lie in other files."""

    def __init__(self, handle: Handle, name: str, dataset: h5py.Dataset, field: Field) -> None:
        home = dataset.file.filename
        mappings = dataset.virtual_sources() if dataset.is_virtual else []
        parts: dict[str, set[str]] = {home: set()}
        for part in mappings:
            path = os.path.join(os.path.dirname(home), part.file_name)
            parts.setdefault(home if part.file_name == "." else path, set()).add(part.dset_name)
        # HDF5 reads zeros, with no error, from a part that it cannot open or find.
        if len(parts) > open_file_limit() // 2:
            raise DataprepError(
                f"'{name}' of {handle.path} is spread over {len(parts):,} files, which HDF5 "
                f"cannot keep open at once. Run `ulimit -n {2 * len(parts)}` first."
            )
        self._parts = [Handle(path) for path in parts]
        for opened, names in zip(self._parts, parts.values(), strict=True):
            with opened.by_name() as file:
                if lacking := [inner for inner in names if inner not in file]:
                    raise DataprepError(f"{opened.path} lacks '{lacking[0]}', a part of '{name}'")
        super().__init__(handle, name, dataset, field)

    def _check_lengths(self, dataset: h5py.Dataset, rows: Rows) -> None:
        """Nothing to check here: the stored lengths lie in other files."""

    @contextmanager
    def _datasets(self) -> Iterator[tuple[h5py.Dataset, h5py.Dataset | None]]:
        with self._handle.by_name() as file:
            dataset = file[self._name]
            yield dataset, self._shapes and scale(dataset, "shapes")
        for part in self._parts:
            part.open()


def open_file_limit() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1 << 20 if limit == resource.RLIM_INFINITY else limit


def _select(dataset: h5py.Dataset, rows: Rows) -> Array:
    if isinstance(rows, range):
        return np.asarray(dataset[rows.start : rows.stop])
    rising, order = np.unique(rows, return_inverse=True)
    pieces = np.array_split(rising, math.ceil(len(rising) / _SELECTION_ROWS))
    return np.asarray(np.concatenate([dataset[piece] for piece in pieces])[order])
