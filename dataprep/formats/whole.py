"""A whole file as one example: its bytes, or its text."""

import io
import os
from collections.abc import Sequence

import numpy as np

from dataprep.compression import codec_of, decompressed
from dataprep.errors import DataprepError
from dataprep.files import human_size
from dataprep.formats.contract import ExampleFormat
from dataprep.formats.each_file import EachFile, largest
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding
from dataprep.table import BLOCK_BYTES, TEXT, Array, Column, Field, Workspace

FILE_LIMIT = 2_000_000_000
"""HDF5 holds a variable-length value in one piece, whose size has to fit in 31 bits."""

_UNMEASURED_BYTES = 256 << 20


class Bytes(ExampleFormat):
    """Any file, byte for byte."""

    content = "bytes"

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        field = Field(np.dtype(np.uint8), (None,))
        # One huge file among small ones should not shrink every block to a single row.
        typical = max(sum(file.size for file in files) // len(files), largest(files) // 16)
        return EachFile(files, _as_array, field, work.reject, typical)


class TextFile(ExampleFormat):
    """Text, an example a file."""

    content = "text"

    encoding: Encoding = "utf-8"

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        return EachFile(files, self._decode, Field(TEXT), work.reject, largest(files))

    def _decode(self, file: Input) -> str:
        try:
            return contents(file).decode(self.encoding).removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeError as error:
            raise DataprepError(f"{error}. Set the format's `encoding`.") from error


def contents(file: Input) -> bytes:
    """All of a file that is one example, decompressed."""
    stored = stored_bytes(file)
    if codec_of(io.BytesIO(stored)) is None:
        return stored
    # A small file may inflate to more than memory holds, so a large result is measured first.
    kept = max(_UNMEASURED_BYTES, 4 * len(stored))
    pieces, size = [], 0
    with decompressed(io.BytesIO(stored), file.name) as stream:
        while piece := stream.read(BLOCK_BYTES):
            require_small(size := size + len(piece))
            if size <= kept:
                pieces.append(piece)
    if size <= kept:
        return b"".join(pieces)
    pieces.clear()
    with decompressed(io.BytesIO(stored), file.name) as stream:
        return stream.read(size)


def require_small(size: int) -> None:
    if size > FILE_LIMIT:
        raise DataprepError(f"one example may have at most {human_size(FILE_LIMIT)}")


def stored_bytes(file: Input) -> bytes:
    """The raw bytes, read in as few system calls as possible, since each one releases the GIL."""
    require_small(file.size)
    descriptor = os.open(file.path, os.O_RDONLY)
    try:
        data = os.pread(descriptor, file.size, file.offset)
    finally:
        os.close(descriptor)
    if len(data) != file.size:
        raise DataprepError("the file was cut short while it was being read")
    return data


def _as_array(file: Input) -> Array:
    return np.frombuffer(stored_bytes(file), np.uint8)
