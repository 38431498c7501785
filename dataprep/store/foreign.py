"""What another program's HDF5 dataset declares, which has to be known before its rows are read."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import h5py

from dataprep.errors import DataprepError
from dataprep.store.description import GROUP
from dataprep.store.handle import Handle

_NETCDF_ATTRIBUTES = ("_Netcdf4Dimid", "_Netcdf4Coordinates")


@dataclass(frozen=True)
class Declared:
    attributes: dict[str, Any] = field(default_factory=dict)
    netcdf: bool = False
    fill_value: Any = None
    """What HDF5 gives for values that were never written."""
    chunk_bytes: int = 0
    """The size of a storage chunk, which is decompressed whole."""
    unwritten_rows: int = 0
    """At least this many rows were never written, and read as the fill value."""
    enum: dict[str, int] | None = None
    """The number of each name, if its type is an enumeration."""


def declared(dataset: h5py.Dataset, attributes: Collection[str], many_rows: float) -> Declared:
    """Gives those of `attributes` that it has. Unwritten rows are counted only past `many_rows`."""
    present = list(dataset.attrs)
    wanted = {key: dataset.attrs[key] for key in present if key in attributes}
    rows = len(dataset) if dataset.shape else 0
    return Declared(
        wanted,
        _is_netcdf(dataset),
        dataset.fillvalue if dataset.dtype.kind == "f" else None,
        math.prod(dataset.chunks or [0]) * dataset.dtype.itemsize,
        max(0, rows - _written_rows(dataset)) if rows > many_rows else 0,
        h5py.check_enum_dtype(dataset.dtype),
    )


def require_all_values(dataset: h5py.Dataset) -> None:
    """HDF5 gives zeros, with no error, for what a dataset's other files do not provide."""
    remaining = dataset.nbytes
    for path, offset, size in dataset.external or ():
        size = min(size, remaining)
        remaining -= size
        if size and not os.path.isfile(path):
            raise DataprepError(
                f"its values lie in {path}, which HDF5 looks for from the current folder. Run "
                "dataprep in the folder where that path leads to the file."
            )
        if size and (actual := os.path.getsize(path)) < offset + size:
            raise DataprepError(
                f"{path} is truncated: it has {actual:,} of {offset + size:,} bytes"
            )
    if dataset.is_virtual and dataset.size and None not in dataset.maxshape:
        spaces = [part.vspace for part in dataset.virtual_sources()]
        bounds = [space.get_select_bounds() for space in spaces if space.get_select_npoints()]
        mapped = 0
        for first, last in sorted((start[0], end[0]) for start, end in bounds):
            mapped = max(mapped, last + 1) if first <= mapped else mapped
        if mapped < len(dataset):
            raise DataprepError(f"it is virtual, and no file provides its row {mapped:,}")


def linked_files(paths: Iterable[str]) -> list[str]:
    """The other files that hold values of these. Reading reports one that is missing or damaged."""
    files = dict.fromkeys(map(os.path.abspath, paths))
    given, waiting = len(files), [*files]
    while waiting:
        with suppress(DataprepError), Handle(waiting.pop()).by_name() as file:
            # Our own file changes with its shards, since it has their checksums.
            for path in () if GROUP in file else map(os.path.abspath, _named_files(file)):
                if path not in files and os.path.isfile(path):
                    files[path] = None
                    waiting.append(path)
    return [*files][given:]


def example_axes(path: str, name: str) -> dict[str, Any]:
    """The name and coordinates of each axis of a netCDF variable after the first, else nothing.

    An axis without coordinates has zeros.
    """
    with Handle(path).by_name() as file:
        if not isinstance(dataset := file.get(name), h5py.Dataset) or not _is_netcdf(dataset):
            return {}
        scales = [axis[0] for axis in list(dataset.dims)[1:] if len(axis)]
        return {scale.name.lstrip("/"): scale[()] for scale in scales}


def _named_files(file: h5py.File) -> Iterator[str]:
    folder, names = os.path.dirname(file.filename), list[str]()
    file.visit_links(names.append)
    for name in names:
        if isinstance(link := file.get(name, getlink=True), h5py.ExternalLink):
            yield os.path.join(folder, link.filename)
        elif isinstance(dataset := file.get(name), h5py.Dataset):
            yield from (path for path, _, _ in dataset.external or ())
            parts = dataset.virtual_sources() if dataset.is_virtual else ()
            yield from (os.path.join(folder, part.file_name) for part in parts)


def _is_netcdf(dataset: h5py.Dataset) -> bool:
    marked = any(key in dataset.attrs for key in _NETCDF_ATTRIBUTES)
    return marked or "_NCProperties" in dataset.file.attrs


def parts_of(dataset: h5py.Dataset) -> Iterator[h5py.Dataset]:
    """The datasets that hold the values: itself or, if it is virtual, those that it maps."""
    if not dataset.is_virtual:
        yield dataset
        return
    home = dataset.file.filename
    for file_name, name in {(part.file_name, part.dset_name) for part in dataset.virtual_sources()}:
        path = home if file_name == "." else os.path.join(os.path.dirname(home), file_name)
        with Handle(path).by_name() as file:
            yield file[name]


def _written_rows(dataset: h5py.Dataset) -> int:
    """An upper bound."""
    if dataset.is_virtual:
        return sum(part.size for part in parts_of(dataset)) * len(dataset.virtual_sources())
    if dataset.chunks:
        return int(dataset.id.get_num_chunks() * dataset.chunks[0])
    return len(dataset) if dataset.id.get_storage_size() else 0
