"""HDF5 files, Fuel's and netCDF-4 among them."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from dataprep.errors import DataprepError, NeverSkippedError, choices, listing
from dataprep.files import human_size
from dataprep.formats import cf
from dataprep.formats.contract import Wants
from dataprep.formats.each_file import MismatchError, first_valid
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed, KeyedFile, Loaders, labelled_by_folder
from dataprep.formats.limits import UNSTORED_ROWS_LIMIT, require_few_unstored, require_plausible
from dataprep.formats.whole import FILE_LIMIT, require_small
from dataprep.store.foreign import Declared, example_axes
from dataprep.store.reader import Stored, datasets, open_declared
from dataprep.store.whole_arrays import WholeArray, whole_arrays
from dataprep.table import Array, Column, InMemory, Mapped, Rows, Table, Workspace

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_CHOOSE = (
    "Set the format's `mask_and_scale: true` to decode the values as xarray does, or "
    "`mask_and_scale: false` to keep them as stored."
)


class Hdf5(Keyed):
    """Datasets by their paths, each with an example for each index of its first axis."""

    suffixes = (".hdf5", ".h5", ".hdf")
    first_bytes = rb"\x89HDF\r\n\x1a\n"
    value_options = ("mask_and_scale",)

    split: str | None = None
    """In a Fuel file, the split to take. By default, every row."""
    mask_and_scale: bool | None = None
    """Whether to apply `scale_factor`, `add_offset`, `_FillValue` and the like, as xarray does.
    By default, wherever they can mean nothing else."""
    use_units: bool = True
    """False takes files together although their `units` differ."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        return "hdf5_file" if labelled_by_folder(files, wants) else None

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """Times and enums stay numbers here, so those have to mean the same in every file."""
        tables = super().read_all(files, wants, work)
        for name in wants:
            units = [table[name].field.scaling for table in tables]
            for file, other in zip(files, units, strict=True):
                if not (other and units[0]) or other == units[0]:
                    continue
                if " since " in other:
                    raise NeverSkippedError(
                        f"{files[0].name} counts its times in {units[0]}, but {file.name} in "
                        f"{other}. Set `format: netcdf` to read them as dates, or the format's "
                        "`mask_and_scale: false` to keep the numbers."
                    )
                raise NeverSkippedError(
                    f"{files[0].name} has the {units[0]:.200}, but {file.name} the {other:.200}. "
                    "Set the format's `mask_and_scale: false` to keep the numbers, and renumber a "
                    "file's as in `{from: FILE, steps: {map: {0: 1, 1: 0}}}`."
                )
        grids = [w.select or name for name, w in wants.items() if tables[0][name].field.shape]
        if grids and len(files) > 1:
            names = [str(key) for each in grids for key in np.ravel(np.array(each, object))]
            _require_one_grid(files, names, work)
        return tables

    def arrays(self, file: Input, work: Workspace) -> Arrays:
        path = file.standalone_path(work)
        column = partial(self._column, file, path)
        if self.split is None:
            return {name: partial(column, name) for name in datasets(path)}
        splits = Stored(path).description.splits
        if self.split not in splits:
            raise DataprepError(f"there is no split '{self.split}'. {choices(self.split, splits)}")
        return {name: partial(column, name, rows) for name, rows in splits[self.split].items()}

    def _column(self, file: Input, path: str, name: str, rows: Rows | None = None) -> Column:
        column, declared = open_dataset(path, name, ["NAME", "units", *cf.ATTRIBUTES])
        if _BARE_DIMENSION in str(declared.attributes.get("NAME")):
            raise DataprepError("it is a netCDF dimension, which has a length but no values")
        if not path.endswith(file.name):
            column = _FromCopy(column, path, file.name)
        column = _decoded(self.mask_and_scale, column, declared, f"{file.name}, array '{name}'")
        units = declared.attributes.get("units")
        units = units.decode(errors="replace") if isinstance(units, bytes) else str(units)
        if declared.enum:
            units = f"enum {dict(sorted(declared.enum.items()))}"
        if (declared.enum or " since " in units) and self.mask_and_scale is not False:
            column = Mapped(column, np.asarray, column.field.replace(scaling=units))
        if self.use_units:
            column = cf.with_units(column, declared.attributes)
        return column if rows is None else column.pick(rows)


class Hdf5File(KeyedFile):
    """Datasets by their paths, which are one example."""

    mask_and_scale: bool | None = None
    """As for `hdf5`."""
    use_units: bool = True
    """False takes files together although their `units` differ."""
    _units: str | None = PrivateAttr(None)
    """Those of the first file's array."""

    def column_of(
        self, files: Sequence[Input], key: str, by_default: bool, work: Workspace
    ) -> Column:
        reader = self.model_copy()
        if self.use_units:
            reader._units = first_valid(files, partial(_units_in, key, work))
        column = KeyedFile.column_of(reader, files, key, by_default, work)
        column.field = column.field.replace(units=reader._units)
        return column

    @contextmanager
    def opened(self, file: Input, work: Workspace) -> Iterator[Loaders]:
        with _arrays_in(file, work) as arrays:
            yield {name: partial(self._values, name, each) for name, each in arrays.items()}

    def _values(self, name: str, array: WholeArray) -> Array:
        declared = array.declared(["units", *cf.ATTRIBUTES])
        if self._units and (units := cf.units_of(declared.attributes)) not in (None, self._units):
            raise MismatchError(
                f"it has the units '{units}', but the first file has '{self._units}'. If they mean "
                "the same, or the difference is meant, set the format's `use_units: false`."
            )
        require_small(max(array.nbytes, declared.chunk_bytes))
        example = InMemory(array.read()[np.newaxis])
        decoded = _decoded(self.mask_and_scale, example, declared, f"the array '{name}'")
        return decoded.take(range(1))[0, ...]


@contextmanager
def _arrays_in(file: Input, work: Workspace) -> Iterator[dict[str, WholeArray]]:
    path = file.standalone_path(work)
    try:
        with whole_arrays(path) as arrays:
            yield arrays
    except DataprepError as error:
        error.args = (str(error).replace(os.path.abspath(path), file.name),)
        raise
    finally:
        if path != file.path:
            os.remove(path)


def _units_in(key: str, work: Workspace, file: Input) -> str | None:
    with _arrays_in(file, work) as arrays:
        return cf.units_of(arrays[key].declared(["units"]).attributes) if key in arrays else None


def _require_one_grid(files: Sequence[Input], names: Sequence[str], work: Workspace) -> None:
    """This format goes by position, which is wrong if netCDF's coordinates say otherwise."""

    def axes_in(file: Input) -> list[dict[str, Array]]:
        path = file.standalone_path(work)
        axes = [example_axes(path, name) for name in names]
        if path != file.path:
            os.remove(path)
        return axes

    firsts = axes_in(files[0])
    for file in files[1:] if any(firsts) else ():
        for name, first, axes in zip(names, firsts, axes_in(file), strict=True):
            for (axis, wanted), (other, given) in zip(first.items(), axes.items(), strict=False):
                moved = len(given) == len(wanted) and not cf.same_coordinates(given, wanted)
                if moved or (axis != other and axis in axes):
                    raise NeverSkippedError(
                        f"{files[0].name} and {file.name} differ in the axis '{axis}' of '{name}'. "
                        "Set `format: netcdf` to align them, or `format: {name: netcdf, "
                        "use_position: false}` if they are meant to differ, as tiles of a map are."
                    )


def _decoded(
    mask_and_scale: bool | None, column: Column, declared: Declared, subject: str
) -> Column:
    attributes = declared.attributes
    if cf.marks_missing(declared.fill_value):
        attributes = {"_FillValue": declared.fill_value, **attributes}
    names = [name for name in cf.ATTRIBUTES if name in attributes]
    if mask_and_scale is False or not names:
        return column
    decoded = cf.decoded(column, attributes)
    scaled = any(name in cf.SCALING for name in names)
    # Even outside netCDF, a scale on integers or a fill value on floats can mean only one thing.
    if mask_and_scale or declared.netcdf or scaled == (column.field.dtype.kind in "iu"):
        return decoded
    if decoded is column:
        return column
    doubt = f"{subject} has {listing(names)}, which may or may not be meant to change its values."
    return Mapped(column, partial(_unchanged, attributes, doubt), column.field)


def _unchanged(attributes: dict[str, Any], doubt: str, block: Array) -> Array:
    """The block, if it is the same whether or not the attributes are applied."""
    decoded = cf.decoded(InMemory(block), attributes).take(range(len(block)))
    if not np.array_equal(block, decoded, equal_nan=True):
        raise NeverSkippedError(f"{doubt} {_CHOOSE}")
    return block


def open_dataset(path: str, name: str, attributes: Collection[str]) -> tuple[Column, Declared]:
    """A dataset's column, within the limits, and what the dataset declares."""
    column, declared = open_declared(path, name, attributes, many_rows=UNSTORED_ROWS_LIMIT)
    shape = (column.rows, *column.field.fixed_shape)
    if not column.field.ragged:
        require_plausible(shape, column.field.dtype.itemsize)
    require_few_unstored(declared.unwritten_rows, shape)
    if declared.chunk_bytes > FILE_LIMIT:
        raise DataprepError(
            f"its storage chunks have {human_size(declared.chunk_bytes)} each, and the limit is "
            f"{human_size(FILE_LIMIT)}. Rewrite it with `h5repack -f NONE -l CONTI IN OUT`."
        )
    return column, declared


class _FromCopy(Column):
    """A column that reads a temporary copy at `path`. Its errors give the original `name`."""

    def __init__(self, inner: Column, path: str, name: str) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self.seekable, self.python_bound = inner.seekable, inner.python_bound
        self._inner, self._path, self._name = inner, os.path.abspath(path), name

    @property
    def block_rows(self) -> int:
        return self._inner.block_rows

    def take(self, rows: Rows) -> Array:
        with self._renaming():
            return self._inner.take(rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        with self._renaming():
            yield from self._inner.read(rows, threads)

    @contextmanager
    def _renaming(self) -> Iterator[None]:
        try:
            yield
        except DataprepError as error:
            raise DataprepError(str(error).replace(self._path, self._name)) from error
