"""Pixels as a bare zlib stream, with no header to say their shape."""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.formats.contract import ExampleFormat
from dataprep.formats.each_file import EachFile
from dataprep.formats.input import Input
from dataprep.formats.whole import require_small, stored_bytes
from dataprep.options import Many, Positive
from dataprep.table import Array, Column, Field, Workspace


class Zlib(ExampleFormat):
    """An image a file: uint8 pixels, compressed."""

    content = "image"

    shape: Many[Positive]
    """The shape of the pixels, such as `[28, 28, 1]`."""

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        with about(f"{files[0].name}, of shape {list(self.shape)}"):
            require_small(math.prod(self.shape))
        field = Field(np.dtype(np.uint8), tuple(self.shape))
        return EachFile(files, self._decode, field, work.reject)

    def _decode(self, file: Input) -> Array:
        return inflate(stored_bytes(file), self.shape)


def inflate(data: bytes, shape: Sequence[int]) -> Array:
    size, inflater = math.prod(shape), zlib.decompressobj()
    try:
        pixels = inflater.decompress(data, size + 1)
    except zlib.error as error:
        raise DataprepError(f"it is damaged, or not a zlib stream ({error})") from error
    if len(pixels) <= size and (not inflater.eof or inflater.unused_data):
        raise DataprepError("the zlib stream is truncated, or other data follows it")
    if len(pixels) != size:
        actual = "more" if len(pixels) > size else f"{len(pixels):,}"
        raise DataprepError(f"shape {list(shape)} needs {size:,} pixels, and it holds {actual}")
    return np.frombuffer(pixels, np.uint8).reshape(shape)
