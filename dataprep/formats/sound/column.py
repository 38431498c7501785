"""A column of recordings, which may differ in rate and channels until steps make them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.formats.contract import ExampleFormat
from dataprep.formats.decoded import Decoded
from dataprep.formats.each_file import EachFile, MismatchError, first_valid, largest
from dataprep.formats.input import Input
from dataprep.formats.riff import Length
from dataprep.formats.sound.recording import Conversion, Recording, as_floats, describe
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Workspace

_OGG_ORDERS_OTHERWISE = (3, 5, 6, 7, 8)
"""Numbers of channels."""

Parse = Callable[[bytes], Recording]


@dataclass(frozen=True)
class SoundDecoder:
    parse: Parse
    field: Field
    """What every recording has to be, once converted."""
    conversions: tuple[Conversion, ...] = ()
    ogg: bool | None = None
    """Whether the first file is Ogg. None if that is not known."""

    def __call__(self, data: bytes) -> Array:
        recording = self.parse(data)
        if self.conversions:
            recording = Recording(recording.rate, as_floats(recording.samples))
        for convert in self.conversions:
            recording = convert(recording)
        if (actual := describe(recording.field)) != (expected := describe(self.field)):
            raise MismatchError(
                f"it is {actual}, but the first file is {expected}. Convert either, or begin the "
                "source's steps with `mono` and `resample`."
            )
        if self.ogg not in (None, _is_ogg(data)) and self.field.shape[1] in _OGG_ORDERS_OTHERWISE:
            raise MismatchError(
                "Ogg orders surround channels otherwise than WAV and FLAC do, and the source has "
                "both. Convert the Ogg files with ffmpeg, or begin the steps with `mono`."
            )
        return recording.samples


def _is_ogg(data: bytes) -> bool:
    return data.startswith(b"OggS")


class SoundColumn(Decoded):
    _decoder: SoundDecoder

    def absorbing(self, operation: object) -> Column | None:
        """Only here is each recording's own rate still known."""
        if not isinstance(operation, Conversion):
            return None
        conversions = (*self._decoder.conversions, operation)
        decoder = replace(
            self._decoder, field=operation.output(self.field), conversions=conversions
        )
        return SoundColumn(self.encoded, decoder, self._reject, self.row_bytes)


class SoundFormat(ExampleFormat):
    """A recording a file. A subclass gives `parse`."""

    content = "audio"
    parse: ClassVar[Callable[..., Recording]]

    length: Length | None = None
    """For a WAV file that goes on after the samples that its header counts: `file` reads on to
    its end, and `header` leaves the rest out. `file` also takes Ogg or MP3 that just stops."""
    _field: Field | None = PrivateAttr(None)

    def giving(self, field: Field) -> Self:
        fitted = self.model_copy()
        fitted._field = field if field.rate else None
        return fitted

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        parse = partial(type(self).parse, length=self.length)
        file, first = first_valid(files, lambda file: (file, parse(contents(file))))
        encoded = EachFile(files, _bytes, Field(np.dtype(np.uint8), (None,)), work.reject)
        growth = max(1, first.samples.nbytes // max(file.size, 1))
        decoder = SoundDecoder(parse, self._field or first.field, ogg=_is_ogg(contents(file)))
        return SoundColumn(encoded, decoder, work.reject, growth * largest(files))


def _bytes(file: Input) -> Array:
    return np.frombuffer(contents(file), np.uint8)
