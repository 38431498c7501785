"""A column of recordings, which may differ in rate and channels until steps make them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.errors import DataprepError, choices
from dataprep.formats.contract import META_ROW_BYTES, ExampleFormat
from dataprep.formats.decoded import Decoded
from dataprep.formats.each_file import EachFile, MismatchError, first_valid, largest
from dataprep.formats.input import Input
from dataprep.formats.riff import Length
from dataprep.formats.sound.cuts import Cuts, Cutting
from dataprep.formats.sound.recording import Conversion, Recording, as_floats, describe
from dataprep.formats.sound.seeking import seekable
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Workspace

_OGG_ORDERS_OTHERWISE = (3, 5, 6, 7, 8)
"""The channel counts for which Ogg's channel order differs from that of WAV and FLAC."""
_LONG_FILE_BYTES = 1 << 20
_FACTS = {"rate": "int64", "duration": "float64", "channels": "int64"}

Parse = Callable[[bytes], Recording]


@dataclass(frozen=True)
class SoundDecoder:
    parse: Parse
    field: Field
    """What every recording has to be, once converted."""
    conversions: tuple[Conversion, ...] = ()
    ogg: bool | None = None
    """Whether the first file is Ogg. None if that is not known."""
    floats: bool = True
    """Whether `parse` gives float32, however the samples are stored."""

    def __call__(self, data: bytes) -> Array:
        return self.finished(self.parse(data), _is_ogg(data))

    def converting(self, conversion: Conversion, field: Field) -> Self:
        """With one more conversion, of examples that are now of `field`."""
        conversions = (*self.conversions, conversion)
        return replace(self, field=conversion.output(field), conversions=conversions)

    def converted(self, recording: Recording, which: slice) -> Recording:
        if self.conversions[which]:
            recording = Recording(recording.rate, as_floats(recording.samples))
        for convert in self.conversions[which]:
            recording = convert(recording)
        return recording

    def finished(self, recording: Recording, ogg: bool, done: int = 0) -> Array:
        """The samples of a recording that has been through `done` of the conversions."""
        recording = self.converted(recording, slice(done, None))
        if (actual := describe(recording.field)) != (expected := describe(self.field)):
            advice = "begin the source's steps with `mono` and `resample`"
            if describe(recording.field.replace(dtype=self.field.dtype)) == expected:
                advice = "read both as floats, with `format: audio`"
            raise MismatchError(
                f"it is {actual}, but the first file is {expected}. Convert either, or {advice}."
            )
        if self.ogg not in (None, ogg) and self.field.shape[1] in _OGG_ORDERS_OTHERWISE:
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
        """Cuts and conversions run while decoding, when each recording's sample rate is known."""
        if isinstance(operation, Cutting):
            return Cuts(self.encoded, replace(self._decoder, field=self.field), operation)
        if not isinstance(operation, Conversion):
            return None
        decoder = self._decoder.converting(operation, self.field)
        return SoundColumn(self.encoded, decoder, self._reject, self.row_bytes)


class SoundFormat(ExampleFormat):
    """A recording a file. A subclass gives `parse`."""

    content = "audio"
    parse: ClassVar[Callable[..., Recording]]
    floats: ClassVar[bool] = True
    """Whether `parse` gives float32, however the samples are stored."""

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
        file, first, size = first_valid(files, self._probe)
        encoded = EachFile(files, _bytes, Field(np.dtype(np.uint8), (None,)), work.reject)
        growth = max(1, size // max(file.size, 1))
        with file.open() as stream:
            ogg = _is_ogg(stream.read(4))
        decoder = SoundDecoder(parse, self._field or first, ogg=ogg, floats=self.floats)
        return SoundColumn(encoded, decoder, work.reject, growth * largest(files))

    def meta(self, files: Sequence[Input], name: str, work: Workspace) -> Column:
        if name not in _FACTS:
            raise DataprepError(f"a recording has no `meta` '{name}'. {choices(name, _FACTS)}")
        field = Field(np.dtype(_FACTS[name]))
        return EachFile(files, partial(self._fact, name), field, work.reject, META_ROW_BYTES)

    def _fact(self, name: str, file: Input) -> float:
        with seekable(file, self.floats) as sound:
            if sound is not None:
                rate, frames, channels = sound.rate, sound.frames, sound.sound.channels
            else:
                rate, samples = type(self).parse(contents(file), self.length)
                frames, channels = samples.shape
        if rate <= 0:
            raise DataprepError(f"its header gives a sample rate of {rate} Hz")
        return float({"rate": rate, "duration": frames / rate, "channels": channels}[name])

    def _probe(self, file: Input) -> tuple[Input, Field, int]:
        """The file, its field and its decoded size. A long file is not decoded for this."""
        if file.size > _LONG_FILE_BYTES:
            with seekable(file, self.floats) as sound:
                if sound is not None:
                    return file, sound.read(0, 1).field, sound.nbytes
        recording = type(self).parse(contents(file), self.length)
        return file, recording.field, recording.samples.nbytes


def _bytes(file: Input) -> Array:
    return np.frombuffer(contents(file), np.uint8)
