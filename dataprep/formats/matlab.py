"""MATLAB's .mat files: up to v7 through SciPy, and v7.3, which is HDF5."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, Literal

import numpy as np

from dataprep.errors import DataprepError, needs_extra
from dataprep.formats.arrays import reverse_axes, transposed
from dataprep.formats.contract import Wants
from dataprep.formats.hdf5 import Hdf5File, open_dataset
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed, KeyedFile, Loaders, labelled_by_folder
from dataprep.formats.limits import DEFLATE_RATIO, require_plausible
from dataprep.formats.loaded import spilled
from dataprep.store.reader import datasets
from dataprep.table import Array, Column, Field, Workspace
from dataprep.table.field import stored_dtype

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


class Matlab(Keyed):
    """Variables by name, and a struct's fields as `variable/field`."""

    suffixes = (".mat",)
    first_bytes = rb"MATLAB \d\.\d MAT-file"

    examples: Literal["first", "last"] = "first"
    """Which axis of a matrix, as MATLAB shows it, has an index for each example."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        return "matlab_file" if labelled_by_folder(files, wants) else None

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        if _is_hdf5(file):
            path = file.standalone_path(work)
            names = [name for name in datasets(path) if not name.startswith("#")]
            return {name: partial(self._from_hdf5, path, name, work) for name in names}
        variables = _variables(file.unpacked(work))
        return {name: partial(self._from_memory, load, work) for name, load in variables}

    def _from_hdf5(self, path: str, name: str, work: Workspace) -> Column:
        """HDF5 shows MATLAB's axes in reverse."""
        column, declared = open_dataset(path, name, ["MATLAB_empty"])
        if declared.attributes.get("MATLAB_empty"):  # The dataset then holds the matrix's shape.
            raise DataprepError("it is an empty matrix")
        if self.examples == "last":
            return reverse_axes(column)
        blocks = (block.reshape(-1) for block in column.blocks())
        count = column.rows * math.prod(column.field.fixed_shape)
        values = work.spill_column(Field(column.field.dtype), blocks, count)
        return transposed(values, (*column.field.fixed_shape[::-1], column.rows), work)

    def _from_memory(self, load: Callable[[], Any], work: Workspace) -> Column:
        values = load()
        if not isinstance(values, np.ndarray):
            raise DataprepError("a sparse matrix cannot be read. Save it with full().")
        if values.dtype == object:
            return spilled(_items(values), work)
        values = np.moveaxis(values, -1, 0) if self.examples == "last" else values
        require_plausible(values.shape, values.itemsize)
        return spilled(values, work)


class MatlabFile(KeyedFile):
    """Variables by name, which are one example."""

    @contextmanager
    def opened(self, file: Input, work: Workspace) -> Iterator[Loaders]:
        if not _is_hdf5(file):
            yield {name: partial(_matrix, load) for name, load in _variables(file.unpacked(work))}
            return
        with Hdf5File().opened(file, work) as loaders:  # HDF5 shows MATLAB's axes in reverse.
            names = (name for name in loaders if not name.startswith("#"))
            yield {name: partial(_matrix, loaders[name], reverse=True) for name in names}


def _matrix(load: Callable[[], Any], reverse: bool = False) -> Array:
    values = load()
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biufc" or values.ndim < 2:
        raise DataprepError("it is no plain matrix of numbers")
    return np.ascontiguousarray(values.T if reverse else values, stored_dtype(values.dtype))


def _is_hdf5(file: Input) -> bool:
    with file.open() as stream:
        return stream.read(520)[512:] == _HDF5_SIGNATURE  # It follows MATLAB's header.


def _variables(file: Input) -> Iterator[tuple[str, Callable[[], Any]]]:
    with _scipy(file) as (scipy_io, stream):
        try:
            listed = scipy_io.whosmat(stream)
        except TypeError:  # It fails at an object, whereas `loadmat` only leaves that unread.
            yield from _beside_objects(scipy_io.loadmat(stream))
            return
    for name, shape, kind in listed:
        if kind != "sparse" and math.prod(shape) > DEFLATE_RATIO * file.size:
            raise DataprepError(
                f"it is damaged: '{name}' claims the shape {list(shape)}, which cannot fit in "
                f"{file.size:,} bytes. Download, copy or save it again."
            )
        if kind == "struct":
            yield from _fields(name, _load(file, name))
        else:
            yield name, partial(_load, file, name)


def _beside_objects(loaded: dict[str, Any]) -> Iterator[tuple[str, Callable[[], Any]]]:
    def refuse() -> None:
        raise DataprepError("a string, table or other object cannot be read. Save plain arrays.")

    for name, value in loaded.items():
        if name == "None":  # SciPy gives an object no name.
            yield "(objects)", refuse
        elif not name.startswith("__"):
            yield from _fields(name, value)


def _fields(path: str, value: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    """A single struct groups variables, whereas an array of structs has one for each example."""
    if not (isinstance(value, np.ndarray) and value.dtype.names):
        yield path, lambda: value
        return
    for name in value.dtype.names:
        yield from _fields(f"{path}/{name}", value[name].item() if value.size == 1 else value[name])


def _items(cells: Array) -> list[Any]:
    """MATLAB has no scalars: a number is a 1x1 matrix, and a string a row of characters."""
    if cells.size not in cells.shape:
        raise DataprepError(f"its cells form a grid of {list(cells.shape)}, not a row or column")
    items = [np.asarray(cell) for cell in cells.flat]
    if all(item.dtype.kind == "U" and item.size <= 1 for item in items):
        return ["".join(item.flat) for item in items]
    return [item.flat[0] for item in items] if all(item.size == 1 for item in items) else items


def _load(file: Input, name: str) -> Any:
    with _scipy(file) as (scipy_io, stream):
        return scipy_io.loadmat(stream, variable_names=[name])[name]


@contextmanager
def _scipy(file: Input) -> Iterator[tuple[Any, IO[bytes]]]:
    with needs_extra("matlab", "reading a MATLAB file older than v7.3"):
        import scipy.io
    with file.open_raw() as stream:
        try:
            yield scipy.io, stream
        except MemoryError as error:
            raise DataprepError(
                "loading it needs more memory than there is. A variable is loaded whole, so either "
                "it is too large for this machine or a length in it is false. Files saved with "
                "-v7.3 are read in pieces."
            ) from error
        except Exception as error:
            raise DataprepError(f"it is truncated, damaged or not a MAT-file ({error})") from error
