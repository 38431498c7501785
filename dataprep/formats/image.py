"""Image files, as (height, width, channel)."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from PIL import ExifTags, ImageFile, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow
from pydantic import BeforeValidator

from dataprep.errors import DataprepError, warn
from dataprep.formats.contract import ExampleFormat
from dataprep.formats.each_file import EachFile, MismatchError, first_valid
from dataprep.formats.input import Input
from dataprep.formats.whole import contents
from dataprep.table import Array, Column, Field, Workspace

PIXEL_LIMIT = 2 * (Pillow.MAX_IMAGE_PIXELS or 0)
"""Pillow refuses to open a larger image."""

# Pillow has more, but it reads some by running other programs, and narrows others unasked.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_MODES = {"grey": "L", "rgb": "RGB", "rgba": "RGBA", "indices": "P"}
_GREY = ("1", "L", "I", "F", "I;16", "I;16B", "I;16L")
_SAMPLES = 16

Mode = Literal["auto", "grey", "rgb", "rgba", "indices"]


class Image(ExampleFormat):
    """An image a file, turned upright as its EXIF data says."""

    content = "image"

    mode: Annotated[Mode, BeforeValidator(lambda text: str(text).lower())] = "auto"
    """The channels to convert to. `auto` takes the fewest that lose nothing.

    `indices` gives a palette's indices, or a grey image's values, in one channel.
    """
    depth: Annotated[Literal[8, 16], BeforeValidator(lambda text: int(str(text)))] | None = None
    """The bits to scale each value to. By default all images have to agree."""

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        first = first_valid(files, header)
        mode = _MODES.get(self.mode) or _common_mode(files)
        dtype = np.dtype(f"uint{self.depth}") if self.depth else first.dtype
        decode = _Decoder(mode, dtype, self.mode != "auto", self.depth is not None)
        field = Field(dtype, (None, None, len(mode)), measured=False)
        sample = [first, *headers(files[:: max(1, len(files) // _SAMPLES)])]
        pixels = max(seen.height * seen.width for seen in sample)
        kind = Resizable if dtype == np.uint8 and self.depth is None else _Images
        return kind(files, decode, field, work.reject, pixels * len(mode) * dtype.itemsize)


class _Images(EachFile):
    python_bound = True  # Pillow parses headers in Python.


class Resizable(_Images):
    """8-bit images, which can be resized before they leave Pillow.

    That saves copying each out to NumPy and back, which holds the interpreter's lock.
    """

    _decode: "_Decoder"

    def resized(self, height: int, width: int, filter: str) -> Column:
        decode = replace(self._decode, resize=((width, height), Pillow.Resampling[filter.upper()]))
        field = self.field.replace(shape=(height, width, self.field.shape[2]))
        # One image at a time is at its full size, so a block can take more of them.
        return _Images(self._files, decode, field, self._reject, self.row_bytes // 8)


@dataclass(frozen=True)
class Header:
    height: int
    width: int
    mode: str
    """L, RGB or RGBA: the least that holds it."""
    dtype: np.dtype[Any]


def header(file: Input) -> Header:
    with _opened(file.open()) as image:
        exif = image.getexif() if "exif" in image.info else {}
        sideways = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        width, height = image.size[::-1] if sideways else image.size
        return Header(height, width, _least_mode(image), _dtype(image))


def headers(files: Sequence[Input]) -> Iterator[Header]:
    """The headers that can be read. Bad files are reported when they are decoded."""
    for file in files:
        with suppress(DataprepError):
            yield header(file)


def _common_mode(files: Sequence[Input]) -> str:
    """The same whatever the order of the files, yet known at the first ordinary photograph."""
    mode = "L"
    for seen in headers(files):
        if seen.mode == "RGB":
            return "RGB"
        mode = max(mode, seen.mode, key=len)
    return mode


@contextmanager
def _opened(stream: Any) -> Iterator[ImageFile.ImageFile]:
    try:
        with stream:
            image = Pillow.open(stream, formats=_FORMATS)
            # A camera's MPO file is a photograph with previews behind it.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise DataprepError("it has several frames. Save each as an image of its own.")
            yield image
    except (DataprepError, MemoryError):
        raise
    except Pillow.DecompressionBombError as error:
        raise DataprepError(f"an image may have at most {PIXEL_LIMIT:,} pixels") from error
    except UnidentifiedImageError as error:
        raise DataprepError(f"it is damaged, or is none of {', '.join(_FORMATS)}") from error
    except Exception as error:
        raise DataprepError(f"the image is truncated or damaged ({error})") from error


def _least_mode(image: Pillow.Image) -> str:
    return "RGBA" if image.has_transparency_data else "L" if image.mode in _GREY else "RGB"


def _dtype(image: ImageFile.ImageFile) -> np.dtype[Any]:
    """The type of the values in the file, which Pillow's mode does not always show."""
    if image.format == "JPEG":
        return np.dtype(np.uint8)
    if image.mode == "F":
        return np.dtype(np.float32)
    if image.format == "TIFF":
        tags = image.getexif()
        bits = np.max(tags.get(ExifTags.Base.BitsPerSample, 1))
        signed = np.max(tags.get(ExifTags.Base.SampleFormat, 1)) == 2
        return np.dtype(f"{'i' if signed else 'u'}{-(-bits // 8)}")
    layout = image.tile[0].args if image.tile else None
    if image.format == "PPM":
        deep = isinstance(layout, tuple) and layout[-1] > 255
    else:
        deep = image.format == "PNG" and ";16" in str(layout)
    return np.dtype(np.uint16 if deep or image.mode.startswith("I") else np.uint8)


@dataclass
class _Decoder:
    mode: str
    dtype: np.dtype[Any]
    mode_given: bool
    depth_given: bool
    resize: tuple[tuple[int, int], Pillow.Resampling] | None = None
    warned: bool = False

    def __call__(self, file: Input) -> Array:
        data = contents(file)
        with _opened(io.BytesIO(data)) as image:
            dtype = _dtype(image)
            if dtype != self.dtype and not (self.depth_given and dtype in (np.uint8, np.uint16)):
                raise MismatchError(
                    f"its values are {dtype}, but the source's are {self.dtype}. To scale 8-bit "
                    "and 16-bit images to one range, set the format's `depth`."
                )
            # Pillow reads 16-bit colour as 8-bit, which will do if that is what is wanted.
            if dtype == np.uint8 or (self.dtype == np.uint8 and image.mode not in _GREY):
                ready = self._converted(image, file.name)
                pixels = np.asarray(ready.resize(*self.resize) if self.resize else ready)
                dtype = pixels.dtype
            else:
                pixels = self._deep(image, data)
        pixels = pixels.reshape(*pixels.shape[:2], -1)
        if dtype != self.dtype:
            pixels = pixels * np.uint16(257) if dtype == np.uint8 else pixels >> 8
        return np.asarray(pixels, self.dtype)

    def _converted(self, image: Pillow.Image, name: str) -> Pillow.Image:
        ImageOps.exif_transpose(image, in_place=True)
        if self.mode == "P":
            if image.mode not in ("P", "L", "1"):
                raise MismatchError(f"it is {image.mode}, so it has no indices")
            return Pillow.fromarray(np.asarray(image).astype(np.uint8))
        if image.mode == self.mode and not image.has_transparency_data:
            return image
        stored = image.mode
        if image.has_transparency_data:
            image = image.convert("RGBA")
            opaque = image.getchannel("A").getextrema() == (255, 255)
            if not (opaque or self.mode == "RGBA" or self.mode_given):
                raise MismatchError(
                    "it is partly transparent, among images that are not. Set the format's `mode` "
                    "to rgba to keep transparency, or to rgb to drop it."
                )
        if not (self.mode_given or self.warned or stored in (self.mode, "1")):
            self.warned = True
            kind = {"L": "grey", "LA": "grey", "P": "a palette image"}.get(stored, stored)
            warn(
                f"{name} is {kind}. It is converted to {self.mode}, as is any other grey, palette "
                "or CMYK image. To choose the channels yourself, set the format's `mode`. "
                "For a mask, `mode: indices` gives a palette's indices."
            )
        return image.convert(self.mode)

    def _deep(self, image: ImageFile.ImageFile, data: bytes) -> Array:
        """More than 8 bits a value, which Pillow's conversions would clip."""
        layout = image.tile[0].args if image.tile else None
        ImageOps.exif_transpose(image, in_place=True)
        pixels = np.asarray(image)
        if image.mode in _GREY and self.mode != "RGBA":
            return np.stack([pixels] * len(self.mode), axis=-1)
        if (image.format, layout) != ("PNG", f"{self.mode};16B"):
            raise MismatchError(
                f"this {image.format} has more than 8 bits a value, which cannot be kept in "
                f"{self.mode}. Save it as such a PNG, or set the format's `depth` to 8."
            )
        # Pillow keeps the high byte of each value. Told that they are swapped, it keeps the low.
        low = Pillow.open(io.BytesIO(data), formats=["PNG"])
        low.tile = [tile._replace(args=f"{self.mode};16L") for tile in low.tile]
        ImageOps.exif_transpose(low, in_place=True)
        return np.asarray(pixels.astype(np.uint16) << 8 | np.asarray(low))
