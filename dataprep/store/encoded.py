"""Sources that hold a JPEG, PNG or FLAC file for each example, and the arrays in those files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dataprep.errors import DataprepError, silencing
from dataprep.table import Array, Column, Mapped, Reject, fail
from dataprep.table.field import Encoding
from dataprep.table.mapped import each_example

if TYPE_CHECKING:
    from PIL import Image

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_GROWTH = {"jpeg": 10, "png": 3, "flac": 4}
"""About how many times larger than its file an example is."""


class DecodedSource(Mapped):
    """The examples in a column whose field has an `encoding`."""

    def __init__(self, files: Column, encoding: Encoding, reject: Reject = fail) -> None:
        field = encoding.field
        function = partial(each_example, partial(decode, encoding), field)
        row_bytes = files.row_bytes * _GROWTH[encoding.format] if field.ragged else 0
        super().__init__(files, function, field, reject, row_bytes, takes_ragged=True)
        self.encoding = encoding

    @property
    def encoded(self) -> Column:
        return self._inputs[0]


def decoded(column: Column) -> Column:
    """The column itself, unless it holds encoded files."""
    encoding = column.field.encoding
    return DecodedSource(column, encoding) if encoding else column


def shape_in(encoding: Encoding, data: Array) -> tuple[int, ...]:
    """The shape of the example in a file, from its header alone."""
    with _opened(encoding, data) as (_, shape):
        return shape


def decode(encoding: Encoding, data: Array) -> Array:
    dtype = encoding.field.dtype
    with _opened(encoding, data) as (file, shape):
        if encoding.format == "flac":
            return np.asarray(file.read(dtype=dtype.name)).reshape(shape)
        return np.array(_with_channels(file, shape), dtype).reshape(shape)


def picture_in(encoding: Encoding, data: Array) -> "Image.Image":
    """For a step that would hand `decode`'s result straight back to Pillow."""
    with _opened(encoding, data) as (file, shape):
        file.load()
        return _with_channels(file, shape)


def _with_channels(image: "Image.Image", shape: tuple[int, ...]) -> "Image.Image":
    """A palette image gives its indices if one channel is wanted."""
    channels = shape[2] if len(shape) > 2 else 1
    return image if len(image.getbands()) == channels else image.convert(_MODES[channels])


@contextmanager
def _opened(encoding: Encoding, data: Array) -> Iterator[tuple[Any, tuple[int, ...]]]:
    field, stream = encoding.field, io.BytesIO(data.data)
    try:
        if encoding.format == "flac":
            import soundfile

            file = soundfile.SoundFile(stream)
            shape = (file.frames, *field.fixed_shape[1:])
            if (file.format, file.samplerate) != ("FLAC", field.rate):
                raise ValueError(f"it is {file.format} at {file.samplerate} Hz")
        else:
            from PIL import Image

            with silencing(Image.DecompressionBombWarning):
                file = Image.open(stream, formats=[encoding.format.upper()])
            shape = (file.height, file.width, *field.fixed_shape[2:])
        with file:
            if not field.admits(shape):
                raise ValueError(f"it holds {list(shape)}")
            yield file, shape
    except Exception as error:  # Each codec has errors of its own, of many classes.
        if isinstance(error, MemoryError):
            raise
        raise DataprepError(f"it is no {encoding.format} file of {field}: {error}") from error
