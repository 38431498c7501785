"""A column of recordings, which may differ in rate and channels until steps make them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.formats.contract import ExampleFormat
from dataprep.formats.decoded import Decoded
from dataprep.formats.each_file import EachFile, MismatchError, first_valid, largest
from dataprep.formats.input import Input
from dataprep.formats.sound.recording import Conversion, Recording, as_floats
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Workspace

Parse = Callable[[bytes, str], Recording]
"""Takes a file's bytes, and a name for them in warnings."""


@dataclass(frozen=True)
class SoundDecoder:
    parse: Parse
    field: Field
    """What every recording has to be, once converted."""
    conversions: tuple[Conversion, ...] = ()

    def __call__(self, data: bytes, name: str) -> Array:
        recording = self.parse(data, name)
        if self.conversions:
            recording = Recording(recording.rate, as_floats(recording.samples))
        for convert in self.conversions:
            recording = convert(recording)
        if (found := _describe(recording.field)) != (expected := _describe(self.field)):
            raise MismatchError(
                f"it is {found}, but the first file is {expected}. Convert either, or begin the "
                "source's steps with `mono` and `resample`."
            )
        return recording.samples


def _describe(field: Field) -> str:
    """All that the recordings of one source have to share."""
    return f"{field.shape[1]}-channel {field.dtype} at {field.rate} Hz"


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
        return SoundColumn(self._encoded, decoder, self._reject, self.row_bytes)


class SoundFormat(ExampleFormat):
    """A recording a file. A subclass gives `parse`."""

    content = "audio"
    parse: ClassVar[Parse]
    _field: Field | None = PrivateAttr(None)

    def giving(self, field: Field) -> Self:
        fitted = self.model_copy()
        fitted._field = field if field.rate else None
        return fitted

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        parse = type(self).parse
        size, first = first_valid(files, lambda f: (f.size, parse(contents(f), f.name)))
        encoded = EachFile(files, _bytes, Field(np.dtype(np.uint8), (None,)), work.reject)
        growth = max(1, first.samples.nbytes // max(size, 1))
        decoder = SoundDecoder(parse, self._field or first.field)
        return SoundColumn(encoded, decoder, work.reject, growth * largest(files))


def _bytes(file: Input) -> Array:
    return np.frombuffer(contents(file), np.uint8)
