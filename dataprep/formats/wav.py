"""WAV files. Python's `wave` reads no floating-point samples, and lets truncation pass."""

import struct
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import ExampleFormat
from dataprep.formats.each_file import EachFile, MismatchError, first_valid, largest
from dataprep.formats.input import Input
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Workspace

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_TYPES = {
    (_PCM, 8): "u1",
    (_PCM, 16): "<i2",
    (_PCM, 24): "<i4",
    (_PCM, 32): "<i4",
    (_FLOAT, 32): "<f4",
    (_FLOAT, 64): "<f8",
}


class _Encoding(NamedTuple):
    rate: int
    channels: int
    dtype: str

    def __str__(self) -> str:
        return f"{self.channels}-channel {np.dtype(self.dtype).name} at {self.rate} Hz"


class Wav(ExampleFormat):
    """A recording a file, as (time, channel). All have one rate, type and number of channels."""

    content = "audio"

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        encoding, samples = first_valid(files, _parse)
        field = Field(samples.dtype, (None, encoding.channels))
        return EachFile(files, partial(_decode, encoding), field, work.reject, largest(files))


def _decode(expected: _Encoding, file: Input) -> Array:
    encoding, samples = _parse(file)
    if encoding != expected:
        raise MismatchError(f"it is {encoding}, but the first file is {expected}. Convert either.")
    return samples


def _parse(file: Input) -> tuple[_Encoding, Array]:
    header, data = _chunks(memoryview(contents(file)))
    tag, channels, rate, _, frame, bits = struct.unpack_from("<HHIIHH", header)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(header[24:26], "little")
    if (tag, bits) not in _TYPES:
        raise DataprepError(
            f"{bits}-bit encoding {tag} cannot be read. Convert it to PCM or float."
        )
    if not frame or frame != channels * bits // 8 or len(data) % frame:
        raise DataprepError("the WAV header does not fit the samples")
    raw = np.frombuffer(data, np.uint8)
    if bits == 24:
        raw = np.pad(raw.reshape(-1, 3), ((0, 0), (1, 0)))
    encoding = _Encoding(rate, channels, _TYPES[tag, bits])
    return encoding, raw.view(encoding.dtype).reshape(-1, channels)


def _chunks(file: memoryview) -> tuple[memoryview, memoryview]:
    """The `fmt ` chunk and the `data` chunk."""
    if bytes(file[:4]) != b"RIFF" or bytes(file[8:12]) != b"WAVE":
        raise DataprepError(f"it is not a WAV file: it starts with {bytes(file[:12])!r}")
    header, position = file[:0], 12
    while position + 8 <= len(file):
        name, size = struct.unpack_from("<4sI", file, position)
        body = file[position + 8 : position + 8 + size]
        if name == b"fmt ":
            header = body
        elif name == b"data" and len(body) == size and len(header) >= 16:
            return header, body
        position += 8 + size + size % 2
    raise DataprepError("the WAV file is truncated or damaged")
