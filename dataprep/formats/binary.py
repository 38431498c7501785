"""An array that follows a header: the common part of npy, npz, IDX and raw files."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.formats.arrays import as_stored, select_columns, side_by_side, transposed
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.formats.limits import DEFLATE_RATIO, require_plausible
from dataprep.formats.select import Select, positions
from dataprep.table import (
    BLOCK_BYTES,
    TEXT,
    Array,
    Column,
    Field,
    Mapped,
    Records,
    Table,
    Workspace,
)
from dataprep.table.field import stored_dtype

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_MANY_ROWS = 10_000_000


@dataclass(frozen=True)
class BinaryLayout:
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    fortran: bool = False

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize

    def require_size(self, size: int) -> None:
        if size != self.end:
            problem = "is truncated" if size < self.end else "goes on after its data"
            raise DataprepError(
                f"the file {problem}: an array of shape {list(self.shape)} makes {self.end:,} "
                f"bytes, and there are {size:,}. Download, copy or save it again."
            )


def read_file(file: Input, layout: BinaryLayout, wants: Wants, work: Workspace) -> Table:
    if file.compressed:
        return read_stream(file.open, file, layout, wants, work)
    return read_plain(file, layout, wants, work)


def read_plain(file: Input, layout: BinaryLayout, wants: Wants, work: Workspace) -> Table:
    layout.require_size(file.size)
    flat = _flat(layout)
    rows = Records(file.path, file.offset + flat.offset, flat.dtype, flat.shape[1:], flat.shape[0])
    return _table(rows, layout, wants, work)


def read_stream(
    opener: Opener, file: Input, layout: BinaryLayout, wants: Wants, work: Workspace
) -> Table:
    """`opener` gives the header and the array, which lie compressed in `file`."""
    flat = _flat(layout)
    # A stream's size is known only at its end, and memory for each row is allocated before that.
    # So if the header claims an unlikely size, measure the stream first.
    if layout.end > DEFLATE_RATIO * file.size or layout.shape[0] > max(_MANY_ROWS, file.size):
        with opener() as stream:
            layout.require_size(_skip(stream, math.inf))
    rows: Column = _Stream(opener, file.name, flat)
    if len(wants) > 1 and not layout.fortran:  # Decompress once for all of them.
        rows = work.spill_column(rows.field, rows.blocks(), rows.rows)
    return _table(rows, layout, wants, work)


def _flat(layout: BinaryLayout) -> BinaryLayout:
    """The same bytes as rows of plain values, in the order in which they lie in the file."""
    if not layout.shape:
        raise DataprepError("it holds a single value, not an example for each row")
    require_plausible(layout.shape, layout.dtype.itemsize)
    if layout.dtype.names or layout.dtype.kind == "U":
        if layout.fortran:
            raise DataprepError("only numbers can be read in Fortran order. Save it in C order.")
        return BinaryLayout(
            layout.offset, np.dtype(np.uint8), (*layout.shape, layout.dtype.itemsize)
        )
    return replace(layout, shape=(math.prod(layout.shape),)) if layout.fortran else layout


def _table(rows: Column, layout: BinaryLayout, wants: Wants, work: Workspace) -> Table:
    if layout.dtype.names:
        return {name: _fields(rows, layout.dtype, want.select) for name, want in wants.items()}
    if layout.dtype.kind == "U":
        rows = Mapped(rows, partial(_view, layout.dtype, None), Field(TEXT, layout.shape[1:]))
    if layout.fortran:
        rows = transposed(rows, layout.shape, work)
    return {name: select_columns(rows, want.select) for name, want in wants.items()}


def _fields(records: Column, dtype: np.dtype[Any], select: Select) -> Column:
    names = dtype.names or ()

    def column(name: str) -> Column:
        with about(f"field '{name}'"):
            shape = (*records.field.shape[:-1], *dtype[name].shape)
            field = Field(stored_dtype(dtype[name].base), shape)
        return Mapped(records, partial(_view, dtype, name), field)

    chosen = positions(select, names, len(names))
    if isinstance(chosen, int):
        return column(names[chosen])
    return side_by_side([(names[position], column(names[position])) for position in chosen])


def _view(dtype: np.dtype[Any], name: str | None, raw: Array) -> Array:
    values = np.ascontiguousarray(raw).view(dtype)[..., 0]
    return as_stored(values if name is None else values[name])


class _Stream(Column):
    """Rows of a compressed stream, whose damage may show only in the checksum at its end."""

    seekable = False

    def __init__(self, opener: Opener, name: str, layout: BinaryLayout) -> None:
        self._size = math.prod(layout.shape[1:]) * layout.dtype.itemsize
        field = Field(stored_dtype(layout.dtype), layout.shape[1:])
        super().__init__(field, layout.shape[0], self._size)
        self._open, self._name, self._layout = opener, name, layout
        self._verified = False

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        layout = self._layout
        with self._open() as stream:
            position = _skip(stream, layout.offset + rows.start * self._size)
            for start in range(rows.start, rows.stop, self.block_rows):
                count = min(self.block_rows, rows.stop - start)
                data = stream.read(count * self._size)
                position += len(data)
                # Check before the last block is handed out: its reader may never come back.
                last = start + count == rows.stop
                if len(data) < count * self._size or (last and not self._verified):
                    size = position + _skip(stream, math.inf)
                    with about(self._name):
                        layout.require_size(size)
                    self._verified = True
                block = np.frombuffer(data, layout.dtype).reshape(count, *layout.shape[1:])
                yield block.astype(self.field.dtype, copy=False)


def _skip(stream: IO[bytes], count: float) -> int:
    skipped = 0
    while piece := stream.read(int(min(count - skipped, BLOCK_BYTES))):
        skipped += len(piece)
    return skipped
