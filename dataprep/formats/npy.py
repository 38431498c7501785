"""NumPy's .npy files."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from dataprep.errors import DataprepError
from dataprep.formats.arrays import as_stored
from dataprep.formats.binary import BinaryLayout, read_file
from dataprep.formats.contract import FILE_PARTS, ExampleFormat, Format, Wants
from dataprep.formats.each_file import EachFile, MismatchError, first_valid, largest
from dataprep.formats.input import Input
from dataprep.formats.limits import require_plausible
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Table, Workspace

_HEADER_LIMIT = 1 << 20


class Npy(Format):
    """An array with an example for each index of its first axis."""

    suffixes = (".npy",)
    first_bytes = rb"\x93NUMPY"

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        per_file = any(want.select in FILE_PARTS for want in wants.values())
        return "npy_file" if per_file else None

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        with file.open() as stream:
            layout = read_header(stream)
        return read_file(file, layout, wants, work)


class NpyFile(ExampleFormat):
    """An array that is one example."""

    content = "array"

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        return array_column(files, _load, work)


def array_column(files: Sequence[Input], load: Callable[[Input], Array], work: Workspace) -> Column:
    """An array from each file, with the type and the number of axes of the first."""
    first = first_valid(files, load)
    shape = first.shape if first.dtype.kind == "T" else (None,) * first.ndim
    field = Field(first.dtype, shape, measured=None not in shape)
    size = max(largest(files), first.nbytes)
    return EachFile(files, partial(_load_as, field, load), field, work.reject, size)


def read_header(stream: IO[bytes]) -> BinaryLayout:
    start = stream.read(8)
    if len(start) < 8 or not start.startswith(npy.MAGIC_PREFIX):
        raise DataprepError(f"it is not a .npy file: it starts with {start!r}")
    if start[6] not in (1, 2, 3):
        raise DataprepError(f"it is in version {start[6]} of .npy, and dataprep reads 1 to 3")
    length = stream.read(2 if start[6] == 1 else 4)
    if (size := int.from_bytes(length, "little")) > _HEADER_LIMIT:
        raise DataprepError("the .npy header is damaged, or longer than the limit of 1 MiB")
    text = stream.read(size)
    offset = len(start + length + text)
    try:
        if start[6] == 3:  # As version 2, but UTF-8; NumPy has no public reader for it.
            text = text.decode().encode("ascii", "backslashreplace")
        header = io.BytesIO(len(text).to_bytes(4, "little") + text)
        shape, fortran, dtype = npy.read_array_header_2_0(header, max_header_size=_HEADER_LIMIT)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError, MemoryError) as error:
        if "not a valid dtype" in str(error):
            raise DataprepError(f"NumPy does not know its type ({error})") from error
        raise DataprepError("the .npy header is truncated or damaged") from error
    if min(shape, default=0) < 0:
        raise DataprepError(f"the .npy header is damaged: it gives the shape {list(shape)}")
    if dtype.hasobject:
        raise DataprepError(
            "it holds Python objects, which could run code when loaded. "
            "Save it as an array of numbers or text."
        )
    return BinaryLayout(offset, dtype, shape, fortran and len(shape) > 1)


def _load(file: Input) -> Array:
    return parse_npy(contents(file))


def parse_npy(data: bytes) -> Array:
    layout = read_header(io.BytesIO(data))
    layout.require_size(len(data))
    require_plausible((1, *layout.shape), layout.dtype.itemsize)
    values = np.frombuffer(data, layout.dtype, offset=layout.offset)
    values = values.reshape(layout.shape, order="F" if layout.fortran else "C")
    return as_stored(values)


def _load_as(field: Field, load: Callable[[Input], Array], file: Input) -> Array:
    values = load(file)
    if values.dtype != field.dtype or not field.admits(values.shape):
        actual = Field(values.dtype, values.shape)
        raise MismatchError(f"it holds {actual}, but the first file holds {field}. Convert either.")
    return values
