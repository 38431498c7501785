"""The `image` format: a file for each example."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, PrivateAttr

from dataprep.formats.contract import ExampleFormat
from dataprep.formats.each_file import EachFile, each_valid, first_valid
from dataprep.formats.image.decoder import FrameReader, ImageDecoder, read_header, read_palette
from dataprep.formats.image.picture import (
    PLAIN_MODES,
    ImageHeader,
    ImageRequest,
    ImageWhiteAtZero,
    Mode,
    Threshold,
)
from dataprep.formats.image.resizing import Resizing
from dataprep.formats.input import Input
from dataprep.formats.mask_signs import refuse_palette_masks
from dataprep.formats.pixel_values import PIXEL_OPTIONS, NoData, format_scaling
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Reject, Workspace

_SAMPLES = 16
_HEADER_BYTES = 4096
_LARGE_BYTES = 100_000
_MOST_MASK_BYTES = 4_000_000
_AS_STORED = ImageRequest()


class Image(ExampleFormat):
    """An image a file, turned upright as its EXIF data says."""

    suffixes = (
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".bmp",
        ".gif",
        ".tif",
        ".tiff",
        ".webp",
        ".ppm",
        ".pgm",
        ".pbm",
        ".pnm",
        ".heic",
        ".heif",
        ".hif",
    )
    first_bytes = rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftyphei[cx]"

    content = "image"
    value_options = (*PIXEL_OPTIONS, "threshold")
    libraries = ("pillow",)

    mode: Annotated[Mode | Literal["mask"], BeforeValidator(lambda text: str(text).lower())] = (
        "auto"
    )
    """The channels to convert to. `auto` takes the fewest that lose nothing.

    `indices` gives a palette's indices, or a grey image's values, in one channel. `mask`, which
    `kind: mask` chooses, also takes a grey image that was saved with three equal channels.
    """
    depth: Annotated[Literal[8, 16], BeforeValidator(lambda text: int(str(text)))] | None = None
    """The bits to scale each value to. By default all images have to agree."""
    nodata: NoData | None = None
    """What to put where a TIFF marks no data: `nan`, a number, or `keep` for the stored value."""
    white_at_zero: ImageWhiteAtZero | None = None
    """Whether to `invert` a TIFF that stores white as 0, or to `keep` its values.

    `by_depth` inverts fewer than 8 bits as a scan, and keeps more than 8 as a measurement.
    """
    unscale: bool = False
    """Whether to apply a GeoTIFF's scale and offset, which gives float64."""
    threshold: Threshold | None = None
    """For a mask: the value from which a pixel has the label 1, or `keep` for the stored values."""
    _channels: int = PrivateAttr(0)

    def giving(self, field: Field) -> Self:
        fitted = self.model_copy()
        fitted._channels = field.fixed_shape[-1]
        return fitted

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        request = ImageRequest.of(
            self.mode, self.depth, self.nodata, self.white_at_zero, self.unscale, self.threshold
        )
        first = first_valid(files, partial(header, request=request))
        decoder = ImageDecoder.fitting(request, first, headers(files, request))
        if self._channels in PLAIN_MODES and decoder.mode in PLAIN_MODES.values():
            decoder = replace(decoder, mode=PLAIN_MODES[self._channels])
        if self.mode == "mask" and self.threshold is None and not first.one_bit:
            palette = first_valid(files, lambda file: read_palette(contents(file), request))
            decoder = replace(decoder, palette=palette)
        if self.mode == "auto" and decoder.mode != "L" and not self._channels:
            small = [file for file in files[:_SAMPLES] if file.size < _MOST_MASK_BYTES]
            refuse_palette_masks(each_valid(small, lambda f: (f.name, contents(f))))
        sample = [first, *headers(files[:: max(1, len(files) // _SAMPLES)], request)]
        height, width = max(((each.height, each.width) for each in sample), key=math.prod)
        field = decoder.field.replace(
            scaling=None if self.unscale else format_scaling(first.scaling)
        )
        row_bytes = field.replace(shape=(height, width, field.shape[2])).nbytes
        return ImageColumn(files, _FromFile(decoder), field, work.reject, row_bytes)


@dataclass(frozen=True)
class _FromFile:
    decoder: ImageDecoder

    def __call__(self, file: Input) -> Array:
        return self.decoder(contents(file))


class ImageColumn(EachFile):
    _decode: _FromFile

    def __init__(
        self,
        files: Sequence[Input],
        decode: _FromFile,
        field: Field,
        reject: Reject,
        row_bytes: int,
    ) -> None:
        super().__init__(files, decode, field, reject, row_bytes)
        # Pillow parses headers in Python, but sending large results between processes costs more.
        self.python_bound = field.nbytes < _LARGE_BYTES

    @property
    def decoder(self) -> ImageDecoder:
        return self._decode.decoder

    def frames(self) -> Column:
        """For each image: its EXIF orientation and its upright shape, from its header alone."""
        read = partial(_frame, FrameReader(self.decoder))
        return _Frames(self._files, read, FrameReader.field, self._reject, _HEADER_BYTES)

    def resized(self, resize: Resizing, field: Field) -> Column:
        """Only if the decoder `can_resize`."""
        decoder, row_bytes = self.decoder.resized(resize, field, self.row_bytes)
        return ImageColumn(self._files, _FromFile(decoder), field, self._reject, row_bytes)


class _Frames(EachFile):
    python_bound = True


def _frame(reader: FrameReader, file: Input) -> Array:
    return reader.of_header(header(file, reader.decoder.request))


def header(file: Input, request: ImageRequest = _AS_STORED) -> ImageHeader:
    with file.open() as stream:
        return read_header(stream if stream.seekable() else io.BytesIO(contents(file)), request)


def headers(files: Sequence[Input], request: ImageRequest = _AS_STORED) -> Iterator[ImageHeader]:
    """The headers that can be read. Bad files are reported when they are decoded."""
    return each_valid(files, partial(header, request=request))
