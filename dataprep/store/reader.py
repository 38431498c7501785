"""Opens any Fuel file, ours or not, and any dataset of any HDF5 file."""

import math
import os
import posixpath
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from dataprep.errors import DataprepError, about, choices, listing
from dataprep.store.checked import Checked, Checksums
from dataprep.store.chunked import filters_of
from dataprep.store.columns import column_of, row_checksums_of
from dataprep.store.description import GROUP, seal
from dataprep.store.encoded import decoded
from dataprep.store.foreign import Declared, declared, require_all_values
from dataprep.store.handle import COPY_OR_BUILD, Handle, plain_errors, seal_of
from dataprep.store.metadata import describe, field_of
from dataprep.store.on_demand import OnDemand
from dataprep.store.shard_reader import Shards
from dataprep.table import Array, Column, Field, Mapped
from dataprep.table.field import stored_dtype


@dataclass(frozen=True)
class Storage:
    compression: str | None = None
    chunk_rows: int | None = None
    storage_chunks: int = 0


class Stored:
    """A Fuel file. Its columns outlive it, and fail if they find another file in its place.

    With `mapped`, the columns keep their files open for good and gather scattered rows through
    memory maps. Without, their memory stays flat.

    With `check`, a file of ours must match its seal, and each block its checksum when first read.
    """

    def __init__(
        self, path: str | os.PathLike[str] | OnDemand, mapped: bool = False, check: bool = True
    ) -> None:
        self.path = path.url if isinstance(path, OnDemand) else Path(path)
        self.handle = Handle(path)
        self._mapped, self._check = mapped, check
        with self.handle.metadata() as file, about(path), plain_errors("it"):
            self.description = describe(file)
            self.seal = self.handle.seal = seal_of(file)
        if check and (damage := self.seal_damage()):
            raise DataprepError(f"{damage}. {COPY_OR_BUILD}")
        self._fields, self._decodes = self.description.fields, False
        manifest = self.description.manifest
        self._shards = manifest and Shards(path, manifest, self.description)
        if mapped:
            self.handle.hold(mapped)

    def __enter__(self) -> Self:
        self.handle.hold(self._mapped)
        return self

    def __exit__(self, *error: object) -> None:
        self.handle.release()

    @property
    def size(self) -> int:
        """In bytes, with its shards."""
        manifest = self.description.manifest
        return self.handle.size + sum(manifest.sizes.values() if manifest else ())

    def seal_damage(self) -> str | None:
        """A message, if what the file says about itself is not what was written."""
        if (self.seal or self.description.record) and self.seal != seal(self.description):
            return (
                f"{self.path} is damaged: its splits, shapes, types, axes, classes, record or "
                "checksums have changed since it was written"
            )
        return None

    def column(self, source: str) -> Column:
        table = self.description.checksums.get(source) if self._check else None
        column = self._column(source, None if table is None else Checksums(source, table))
        return decoded(column) if self._decodes else column

    def decoded(self) -> Self:
        """The same file, with images and sound in place of the encoded files that hold them."""
        view = copy(self)
        fields = {name: field.decoded for name, field in self._fields.items()}
        view.description, view._decodes = replace(self.description, fields=fields), True
        return view

    def unchecked_column(self, source: str) -> Column:
        """For a caller that compares the blocks with their checksums itself."""
        return self._column(source, None)

    def _column(self, source: str, checksums: Checksums | None) -> Column:
        fields = self._fields
        if source not in fields:
            raise DataprepError(f"{self.path} has no source '{source}'. {choices(source, fields)}")
        if self._shards:
            if not (self._mapped or self.handle.remote):
                return self._shards.column(source, checksums)
            if self._mapped:
                self._shards.hold(source)
            return self._shards.joined_column(source, checksums)
        with self.handle.metadata() as file, about(f"{self.path}, source '{source}'"):
            column = column_of(self.handle, file, source, fields[source])
            if checksums is None:
                return column
            by_row = row_checksums_of(self.handle, file, source)
        return Checked(column, self.handle, checksums, by_row=by_row)

    def storage(self, source: str) -> Storage:
        """How a source lies on disk. The first shard speaks for the others."""
        with self._first_part(source) as dataset:
            if (chunk := dataset.chunks) is None:
                return Storage()
            axes = zip(dataset.shape[1:], chunk[1:], strict=True)
            across = math.prod(-(-length // step) for length, step in axes)
            bands = sum(-(-rows // chunk[0]) for rows in self._part_rows(source))
            return Storage(_compression(dataset), chunk[0], bands * across)

    def run_starts(self, source: str, size: int) -> Array:
        """The first row of each run of `size` rows. Every shard starts a new one."""
        parts = pairwise(accumulate(self._part_rows(source), initial=0))
        return np.concatenate([np.arange(start, stop, size) for start, stop in parts])

    def shards(self, source: str) -> list[Handle]:
        """The shards that hold a source, if the file has any."""
        return [shard for shard, _ in self._shards.of(source)] if self._shards else []

    def _part_rows(self, source: str) -> list[int]:
        if self._shards:
            return [rows for _, rows in self._shards.of(source)]
        return [self.description.rows[source]]

    @contextmanager
    def _first_part(self, source: str) -> Iterator[h5py.Dataset]:
        with (self.shards(source) or [self.handle])[0].metadata() as file:
            yield file[source]


def _compression(dataset: h5py.Dataset) -> str | None:
    plain = (h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32)
    if codes := [code for code in filters_of(dataset) if code not in plain]:
        return str(dataset.compression or f"filter {codes[0]}")
    return None


def datasets(path: str | os.PathLike[str]) -> list[str]:
    """The paths of an HDF5 file's datasets, but for dataprep's own bookkeeping."""
    with Handle(path).by_name() as file:
        if GROUP in file:
            Stored(path)  # A source whose header is damaged would just be missing from the list.
        return _names(file)


def open_declared(
    path: str | os.PathLike[str],
    name: str,
    attributes: Collection[str] = (),
    many_rows: float = math.inf,
) -> tuple[Column, Declared]:
    """Any dataset of any HDF5 file, with an example for each index of its first axis, and what
    another writer's dataset declares (see `declared`).

    A source of one of our own files is checked against its checksums.
    """
    handle = Handle(path)
    source = posixpath.normpath(name).lstrip("/")
    with handle.by_name() as file:
        if f"{GROUP}/checksums/{source}" in file:
            return decoded(Stored(path).column(source)), Declared()
        table, _, member = name.rpartition("/")
        if table and member in _members(compound := file.get(table)):
            with about(f"{path}, dataset '{table}'"):
                require_all_values(compound)
                rows = column_of(handle, file, table, field_of(compound, ours=False))
                kind = rows.field.dtype[member]
                field = Field(stored_dtype(kind.base), (*rows.field.shape, *kind.shape))
            return Mapped(rows, itemgetter(member), field), declared(compound, (), many_rows)
        if not isinstance(dataset := file.get(name), h5py.Dataset):
            raise DataprepError(f"{path} has no dataset '{name}'. It has: {listing(_names(file))}.")
        handle.seal = seal_of(file)
        with about(f"{path}, dataset '{name}'"):
            field = field_of(dataset, ours=handle.seal is not None)
            stored_dtype(field.dtype)
            require_all_values(dataset)
        return column_of(handle, file, name, field), declared(dataset, attributes, many_rows)


def _names(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit_links(names.append)
    names = [name for name in names if not name.startswith(f"{GROUP}/")]
    paths = []
    for name in names:
        if isinstance(dataset := file.get(name), h5py.Dataset):
            paths += [f"{name}/{member}" for member in _members(dataset)] or [name]
    return paths


def _members(dataset: object) -> tuple[str, ...]:
    """The columns of a table with a compound type of fixed size, as PyTables writes it."""
    with suppress(TypeError):  # A type that h5py cannot read matters only once it is selected.
        if isinstance(dataset, h5py.Dataset) and not dataset.dtype.hasobject:
            return dataset.dtype.names or ()
    return ()
