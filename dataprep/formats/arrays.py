"""Rearranging arrays that stay on disk: some columns, several side by side, or transposed."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.select import Select, positions
from dataprep.table import BLOCK_BYTES, Array, Column, Field, Mapped, Records, Rows, Workspace
from dataprep.table.blocks import regroup
from dataprep.table.combine import Described
from dataprep.table.field import shape_text, stored_dtype
from dataprep.table.reconcile import alike, in_axis_order_of

_TILE_BYTES = 4 * BLOCK_BYTES


def as_stored(values: Array) -> Array:
    dtype = stored_dtype(values.dtype)
    if values.dtype.kind == "U":  # NumPy misreads big-endian text that is cast in one step.
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return values.astype(dtype, copy=False)


def select_columns(column: Column, select: Select) -> Column:
    """Part of each example, along its first axis."""
    if select is None:
        return column
    shape = column.field.shape
    if not shape or shape[0] is None:
        raise DataprepError(
            f"examples of shape {shape_text(shape)} have no columns. Leave out `select`."
        )
    chosen = positions(select, (), shape[0])
    shape = shape[1:] if isinstance(chosen, int) else (len(chosen), *shape[1:])
    axes = column.field.axes
    if axes and isinstance(chosen, int):
        axes = (axes[0], *axes[2:])
    field = Field(column.field.dtype, shape, axes if shape else None)
    return Mapped(column, partial(np.take, indices=chosen, axis=1), field)


def side_by_side(parts: Sequence[tuple[str, Column]]) -> Column:
    """Named columns of one shape, as one column with a new first axis, called `variable`."""
    first_name, first = parts[0]
    parts = [(name, in_axis_order_of(first, part)) for name, part in parts]
    for name, part in parts:
        kinds = {first.field.dtype.kind, part.field.dtype.kind}
        fits = (part.rows, part.field.shape) == (first.rows, first.field.shape)
        if not fits or part.field.ragged or (len(kinds) > 1 and kinds & set("ST")):
            raise DataprepError(
                f"'{first_name}' ({first.rows:,} rows of {first.field}) and '{name}' "
                f"({part.rows:,} rows of {part.field}) do not make one array. "
                "Give each a source of its own, with `select`."
            )
    units = [part.field.units for _, part in parts]
    columns = alike([Described(part, part.field.replace(units=None)) for _, part in parts])
    return _SideBySide(columns, ", ".join(map(str, units)) if all(units) else None)


class _SideBySide(Column):
    def __init__(self, parts: Sequence[Column], units: str | None) -> None:
        first = parts[0].field
        others = first.axes[1:] if first.axes else ("",) * len(first.shape)
        axes = ("batch", "variable", *others) if others else None
        field = Field(first.dtype, (len(parts), *first.shape), axes, units=units)
        super().__init__(field, parts[0].rows, sum(part.row_bytes for part in parts))
        self.seekable = all(part.seekable for part in parts)
        self._parts = parts

    def take(self, rows: Rows) -> Array:
        return np.stack([part.take(rows) for part in self._parts], axis=1)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        if self.seekable:
            return super().read(rows, threads)
        runs = (regroup(part.read(rows), self.block_rows) for part in self._parts)
        return (np.stack(blocks, axis=1) for blocks in zip(*runs, strict=True))


def reverse_axes(column: Column) -> Column:
    """Each example transposed."""
    shape = column.field.shape
    if len(shape) < 2:
        return column
    order = (0, *range(len(shape), 0, -1))
    return Mapped(column, partial(np.transpose, axes=order), Field(column.field.dtype, shape[::-1]))


def transposed(values: Column, shape: tuple[int, ...], work: Workspace) -> Column:
    """The rows of an array of `shape`, from its values in Fortran order.

    Each row is scattered over the whole input, so square tiles are transposed one at a time into
    a temporary file. That keeps both the reads and the writes long.
    """
    if not values.seekable:
        values = work.spill_column(values.field, values.blocks(), values.rows)
    dtype, rows, width = values.field.dtype, shape[0], math.prod(shape[1:])
    room = _TILE_BYTES // dtype.itemsize
    tile_width = max(1, min(width, max(math.isqrt(room), room // max(rows, 1))))
    tile_height = room // tile_width
    path = work.new_file(rows * width * dtype.itemsize)
    with path.open("r+b") as file:
        for top, left in product(range(0, rows, tile_height), range(0, width, tile_width)):
            tile = _tile(
                values, rows, range(rows)[top:][:tile_height], range(width)[left:][:tile_width]
            )
            for row, run in enumerate([tile] if tile_width == width else tile, top):
                file.seek((row * width + left) * dtype.itemsize)
                file.write(run.tobytes())
    return reverse_axes(Records(str(path), 0, dtype, shape[:0:-1], rows))


def _tile(values: Column, height: int, rows: range, columns: range) -> Array:
    if len(rows) == height:
        block = values.take(range(columns.start * height, columns.stop * height))
        return block.reshape(len(columns), height).T
    runs = (range(at * height + rows.start, at * height + rows.stop) for at in columns)
    return np.stack([values.take(run) for run in runs]).T
