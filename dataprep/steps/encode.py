"""The `encode` step: each example is stored as a small file. store/encoded.py reads them back."""

import io
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.formats.decoded import Decoded
from dataprep.formats.each_file import EachFile
from dataprep.formats.input import Input
from dataprep.formats.whole import contents
from dataprep.steps.step import Stage, Step
from dataprep.store.encoded import DecodedSource, decode, shape_in
from dataprep.table import Array, Column, Field, Mapped, Reject, Rows, concatenate_columns, objects
from dataprep.table.blocks import indices
from dataprep.table.combine import parts_of
from dataprep.table.counted import Changed, Counted
from dataprep.table.field import FILES, EncodedFormat, Encoding

_QUALITY = 90
_CHANNELS = {"jpeg": (1, 3), "png": (1, 2, 3, 4), "flac": tuple(range(1, 9))}
_FIRST_BYTES = {"jpeg": b"\xff\xd8\xff", "png": b"\x89PNG", "flac": b"fLaC"}
_BLENDS = "jpeg would blend the labels into others, so write `encode: png`"
_FULL_SCALE = 1 << 23
_MOST_OVERSHOOT = 2
"""Resampling and MP3 take loud sound a little beyond 1. Far beyond, it has another scale."""


class Encode(Step):
    """Store each example as a JPEG, PNG or FLAC file, which `load` decodes."""

    shorthand = "format"
    changes_values = False
    slow = keeps_axes = True
    libraries = ("pillow", "soundfile")
    format: Annotated[
        EncodedFormat,
        pydantic.BeforeValidator(lambda name: str(name).lower().replace("jpg", "jpeg")),
    ]
    quality: Annotated[int, pydantic.Field(ge=1, le=100)] | None = None
    """For jpeg. 90 by default."""

    @pydantic.model_validator(mode="after")
    def _quality_fits(self) -> Self:
        if self.quality and self.format != "jpeg":
            raise ValueError(f"`quality` is for jpeg: {self.format} loses nothing")
        return self

    @property
    def stage(self) -> Stage:
        return Stage.STORED

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        if self.format == "jpeg":
            raise DataprepError(f"a source has `kind: mask`, and {_BLENDS}")
        return self

    def output(self, field: Field) -> Field:
        if field.dtype == FILES.dtype and field.shape == FILES.shape and not field.rate:
            raise DataprepError(
                "it needs images or sound, but the examples are bytes. Leave out `select: bytes`, "
                "or put a `decode` step first. A file that needs no change is stored as it is."
            )
        (self._require_sound if self.format == "flac" else self._require_image)(field)
        return Encoding.of(self.format, field).files

    def _require_image(self, field: Field) -> None:
        channels = _CHANNELS[self.format]
        is_grey = len(field.shape) == 2 or field.shape[2:] == (1,)
        if not (is_grey or (len(field.shape) == 3 and field.shape[2] in channels)):
            raise DataprepError(
                f"{self.format} holds [height, width, channel] with {channels[0]} to "
                f"{channels[-1]} channels, but the examples are {field}. A `transpose` can be "
                "left to `batches(steps=...)`, and png has room for transparency."
            )
        is_deep = self.format == "png" and is_grey and field.dtype == np.uint16
        if field.dtype != np.uint8 and not is_deep:
            raise DataprepError(
                f"{self.format} holds uint8, and png also grey uint16, but the examples are "
                f"{field}. If the values fit, give the source `dtype: uint8`. Steps such as "
                "`standardise` can be left to `batches(steps=...)`."
            )
        if self.format == "jpeg" and field.classes:
            raise DataprepError(_BLENDS)

    def _require_sound(self, field: Field) -> None:
        if not field.rate or field.shape[1:] not in [(), *((n,) for n in _CHANNELS["flac"])]:
            raise DataprepError(
                f"flac holds sound, as [time, channel] with at most 8 channels and a known rate, "
                f"but the examples are {field}{'' if field.rate else ' with no rate'}"
            )
        if field.dtype not in (np.int16, np.int32, np.float32):
            raise DataprepError(
                f"flac holds int16, int32 or float32, but the examples are {field}. "
                "`format: audio` reads any recording as float32."
            )

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field = self.output(column.field)
        originals = _original_files(column)
        inputs = [column, originals] if originals else [column]
        encode = partial(self._file, Encoding.of(self.format, column.field))
        files = Mapped.by_example(inputs, encode, field, reject)
        if self.format == "flac" and column.field.dtype.kind == "f":
            return Counted(files, "flac holds values from -1 to 1, so {} recordings were clipped")
        return files

    def _file(self, encoding: Encoding, values: Array, original: Array | None = None) -> Array:
        if not values.size:
            raise DataprepError(f"it is empty, which a {self.format} file cannot be")
        if original is None or not _holds(encoding, original, values):
            return self._encoded(encoding, values)
        # A `quality` asks for smaller files. A larger one would only lose more.
        return min(original, self._encoded(encoding, values), key=len) if self.quality else original

    def _encoded(self, encoding: Encoding, values: Array) -> Array:
        stream, is_clipped = io.BytesIO(), False
        try:
            if self.format == "flac":
                is_clipped = _write_flac(stream, values, encoding.field.rate)
            else:
                self._write_image(stream, values)
        except (OSError, RuntimeError, ValueError) as error:
            raise DataprepError(
                f"{self.format} cannot hold {list(values.shape)}: {error}"
            ) from error
        data = np.frombuffer(stream.getvalue(), np.uint8)
        return data.view(Changed) if is_clipped else data

    def _write_image(self, stream: io.BytesIO, values: Array) -> None:
        from PIL import Image

        options: dict[str, Any] = (
            {"quality": self.quality or _QUALITY} if self.format == "jpeg" else {}
        )
        image = Image.fromarray(values[..., 0] if values.shape[2:] == (1,) else values)
        image.save(stream, self.format, **options)


def _write_flac(stream: io.BytesIO, values: Array, rate: int | None) -> bool:
    """Uses 16 bits if those lose nothing, and else 24. Says whether a value was clipped."""
    import soundfile

    is_clipped = False
    if values.dtype.kind == "f":
        if not (peak := np.abs(values).max()) <= _MOST_OVERSHOOT:
            raise DataprepError(
                f"flac holds values from -1 to 1, but it has one of {peak:g}. Steps such as "
                "`standardise` can be left to `batches(steps=...)`."
            )
        is_clipped = bool(peak > 1)
        levels = np.rint(values * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1)
        samples = levels.astype(np.int32) << 8
    else:
        samples = values.astype(np.int32) << (32 - 8 * values.itemsize)
        if (samples & 0xFF).any():
            raise DataprepError(
                "its samples have 32 bits, and flac is written with 24. To round them, read the "
                "files with `format: audio`."
            )
    subtype = "PCM_24" if (samples & 0xFFFF).any() else "PCM_16"
    soundfile.write(stream, samples, rate, subtype, format="FLAC")
    return is_clipped


def _holds(encoding: Encoding, data: Array, values: Array) -> bool:
    """Whether `load` would find exactly these values in the file."""
    if data[:4].tobytes().startswith(_FIRST_BYTES[encoding.format]):
        with suppress(DataprepError):
            is_as_large = shape_in(encoding, data) == values.shape
            return is_as_large and np.array_equal(decode(encoding, data), values)
    return False


def _original_files(column: Column) -> Column | None:
    """The file that each row was made from, whatever has been done to it since."""
    from dataprep.formats.image import ImageColumn

    if not column.seekable:
        return None
    if isinstance(column, ImageColumn):
        return EachFile(column.files, _bytes, FILES, _no_file)
    if isinstance(column, Decoded | DecodedSource):
        return Mapped(column.encoded, np.asarray, FILES, takes_ragged=True)
    if parts := parts_of(column):
        pairs = [(part, _original_files(part)) for part in parts]
        if not any(files for _, files in pairs):
            return None
        return concatenate_columns([files or _NoFiles(FILES, part.rows) for part, files in pairs])
    for inner, rows in column.made_from(range(column.rows))[:1]:
        # Rows that share a file are parts of it, such as patches.
        if len(np.unique(indices(rows))) == len(rows) and (files := _original_files(inner)):
            return files.pick(rows)
    return None


class _NoFiles(Column):
    def take(self, rows: Rows) -> Array:
        return objects([_no_file("")] * len(rows))


def _bytes(file: Input) -> Array:
    return np.frombuffer(contents(file), np.uint8)


def _no_file(reason: str) -> Any:
    """A file that cannot be read is reported by the column that decodes it."""
    return np.zeros(0, np.uint8)
