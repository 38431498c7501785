"""Variables with named axes, of which one runs over the examples."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, choices
from dataprep.files import human_size
from dataprep.formats import cf
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.formats.keyed import Arrays, Keyed
from dataprep.formats.limits import require_plausible
from dataprep.formats.whole import FILE_LIMIT
from dataprep.table import BLOCK_BYTES, TEXT, Array, Column, Field, Mapped, Table, Workspace, cast
from dataprep.table.field import stored_dtype

_USUAL_SLAB_BYTES, _MOST_SLAB_BYTES = 4 * BLOCK_BYTES, 32 * BLOCK_BYTES
_XARRAY_AS_STORED = {
    "mask_and_scale": False,
    "decode_times": False,
    "decode_timedelta": False,
    "create_default_indexes": False,
    "cache": False,
}


@dataclass(frozen=True)
class Variable:
    values: Any
    """Has a shape and a dtype, and reads from its file when it is sliced."""
    axes: tuple[str, ...] | None
    chunks: tuple[int, ...] | None
    attributes: Mapping[str, Any]
    shards: tuple[int, ...] | None = None
    """In Zarr 3, the shape that one file of many chunks holds."""


Open = Callable[[], AbstractContextManager[Mapping[str, Variable]]]
"""Opens a file, and gives its variables by name. It can be pickled."""


@contextmanager
def by_xarray(path: Any, **options: Any) -> Iterator[dict[str, Variable]]:
    import xarray

    with xarray.open_dataset(path, **_XARRAY_AS_STORED, **options) as dataset:
        yield {
            name: Variable(
                each,
                each.dims,
                each.encoding.get("chunksizes") or each.encoding.get("chunks"),
                each.attrs,
            )
            for name, each in dataset.variables.items()
        }


class GridFormat(Keyed):
    value_options = ("mask_and_scale",)

    axis: str | None = None
    """The name of the axis that runs over the examples. By default, each variable's first."""
    group: str | None = None
    """The group that holds the variables. By default, the file's root."""
    mask_and_scale: bool = True
    """Whether to apply `scale_factor`, `add_offset`, `_FillValue` and the like, as xarray does."""
    use_position: bool = True
    """False takes files that lie on other coordinates, as tiles of a map do, value for value."""
    use_units: bool = True
    """False takes files together although their `units` differ."""

    def opener(self, file: Input, work: Workspace) -> Open:
        """How to open one of this format's files."""
        raise NotImplementedError

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """Coordinates, such as latitudes or levels, are put in the first file's order."""
        tables = super().read_all(files, wants, work)
        axes = {axis for column in tables[0].values() for axis in (column.field.axes or ())[1:]}
        if not axes or len(files) == 1 or not self.use_position:
            return tables
        first, *others = (_coordinates(self.opener(file, work), axes) for file in files)
        for at, coordinates in enumerate(others, 1):
            with about(f"{files[0].name} and {files[at].name}"):
                tables[at] = {n: _reordered(c, coordinates, first) for n, c in tables[at].items()}
        return tables

    def variables(self, open: Open, file_name: str) -> Arrays:
        with open() as variables:
            names = list(variables)
        first_axes: dict[str, str] = {}
        return {name: partial(self._column, open, file_name, name, first_axes) for name in names}

    def _column(self, open: Open, file_name: str, name: str, first_axes: dict[str, str]) -> Column:
        with open() as variables:
            variable = variables[name]
            column: Column = _Slabs(open, file_name, name, variable, self._position(variable))
        if variable.axes and self.axis is None:
            first_axes.setdefault(variable.axes[0], name)
            _require_one_axis(first_axes)
        if self.use_units:
            column = cf.with_units(column, variable.attributes)
        if not self.mask_and_scale:
            return column
        column = cf.decoded(column, variable.attributes)
        if " since " in str(variable.attributes.get("units")) and not column.field.text:
            calendar = {k: v for k, v in variable.attributes.items() if k in ("units", "calendar")}
            return Mapped(column, partial(_dates, calendar), column.field.replace(dtype=TEXT))
        return column

    def _position(self, variable: Variable) -> int:
        if not variable.values.shape:
            raise DataprepError("it is a single value, not an array with a row for each example")
        if self.axis is None:
            return 0
        if variable.axes is None:
            raise DataprepError("its axes have no names. Leave out `axis` to take the first.")
        if self.axis not in variable.axes:
            raise DataprepError(
                f"it has no axis '{self.axis}'. {choices(self.axis, variable.axes)}"
            )
        return variable.axes.index(self.axis)


def _coordinates(open: Open, axes: Set[str]) -> dict[str, Array]:
    """The coordinate values of those axes that have a coordinate variable."""
    with open() as variables:
        labelled = [axis for axis in axes if axis in variables and variables[axis].axes == (axis,)]
        return {axis: np.array(variables[axis].values[:]) for axis in labelled}


def _reordered(column: Column, given: Mapping[str, Array], wanted: Mapping[str, Array]) -> Column:
    for position, axis in enumerate(column.field.axes or ()):
        if (
            axis not in given
            or axis not in wanted
            or cf.same_coordinates(given[axis], wanted[axis])
        ):
            continue
        if cf.same_coordinates(np.sort(given[axis]), np.sort(wanted[axis])):
            order = np.argsort(given[axis])[np.argsort(np.argsort(wanted[axis]))]
            column = Mapped(column, partial(np.take, indices=order, axis=position), column.field)
        elif len(given[axis]) == len(wanted[axis]):
            at = np.argmax(given[axis] != wanted[axis])
            raise DataprepError(
                f"they lie on different grids: position {at} of '{axis}' is {wanted[axis][at]} in "
                f"one and {given[axis][at]} in the other. If that is meant, as for tiles of a map, "
                "set the format's `use_position: false`."
            )
    return column


def _require_one_axis(first_axes: Mapping[str, str]) -> None:
    """Two axes may be equally long by chance, and their rows would then be paired in silence."""
    if len(first_axes) > 1:
        firsts = " and ".join(f"'{name}' with {axis}" for axis, name in first_axes.items())
        raise DataprepError(
            f"the variables begin with different axes: {firsts}. Name the one that runs over "
            "the examples in the format's `axis`."
        )


class _Slabs(Column):
    """One variable, read a slab of rows at a time, so that each chunk is decompressed once."""

    seekable = False

    def __init__(self, open: Open, file_name: str, name: str, variable: Variable, axis: int):
        shape, stored = list(variable.values.shape), variable.values.dtype
        rows = shape.pop(axis)
        dtype = TEXT if stored.kind in "OS" else stored_dtype(stored)
        require_plausible((rows, *shape), dtype.itemsize)
        _require_small_chunks(math.prod(variable.chunks or ()) * stored.itemsize)
        others = [each for at, each in enumerate(variable.axes or ()) if at != axis]
        super().__init__(Field(dtype, tuple(shape), ("batch", *others) if others else None), rows)
        self._open, self._file_name, self._name, self._axis = open, file_name, name, axis
        row_bytes, chunk = max(self.row_bytes, 1), variable.chunks[axis] if variable.chunks else 1
        whole_chunks = chunk * max(1, _USUAL_SLAB_BYTES // (chunk * row_bytes))
        self._slab_rows = max(1, min(whole_chunks, _MOST_SLAB_BYTES // row_bytes))

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        start = rows.start
        while start < rows.stop:
            stop = min(rows.stop, (start // self._slab_rows + 1) * self._slab_rows)
            slab = self._slab(start, stop)
            for at in range(0, len(slab), self.block_rows):
                # A copy, so that no block keeps its slab in memory.
                yield np.array(cast(slab[at : at + self.block_rows], self.field.dtype), order="C")
            del slab
            start = stop

    def _slab(self, start: int, stop: int) -> Array:
        """The file is opened anew each time, which also lets go of what it mapped into memory."""
        with about(f"{self._file_name}, array '{self._name}'"), self._open() as variables:
            values = variables[self._name].values[
                (slice(None),) * self._axis + (slice(start, stop),)
            ]
            slab = np.moveaxis(np.asarray(values), self._axis, 0)
        return np.array(slab.tolist()) if slab.dtype == object else slab


def _require_small_chunks(size: int) -> None:
    if size > FILE_LIMIT:
        raise DataprepError(
            f"its storage chunks have {human_size(size)} each, and the limit is "
            f"{human_size(FILE_LIMIT)}. Save it with smaller chunks."
        )


def _dates(calendar: Mapping[str, Any], block: Array) -> Array:
    """Counts such as `days since 2000-01-01` as ISO text, which expressions take for dates."""
    import xarray

    coder = xarray.coders.CFDatetimeCoder(use_cftime=False, time_unit="s")
    try:
        dates = coder.decode(xarray.Variable("time", block.ravel(), calendar)).to_numpy()
    except (ValueError, OverflowError) as error:
        raise DataprepError(
            f"its times are not dates of the standard calendar ({dict(calendar)}). To take them "
            "as numbers, set the format's `mask_and_scale: false` for this source."
        ) from error
    seconds = dates.astype("datetime64[s]")
    texts = np.where(
        seconds == dates, seconds.astype(str), dates.astype("datetime64[us]").astype(str)
    )
    return np.where(np.isnat(dates), "", texts).astype(TEXT).reshape(block.shape)
