"""From an image's bytes to an array with the channels and type that all of a source shares."""

import dataclasses
import io
import math
from collections.abc import Iterable
from typing import IO, Any, ClassVar, Self

import numpy as np
from PIL import Image as Pillow

from dataprep.errors import DataprepError
from dataprep.formats.each_file import MismatchError
from dataprep.formats.image.opening import examine
from dataprep.formats.image.picture import (
    PLAIN_MODES,
    ImageHeader,
    ImageRequest,
    Picture,
    Pixels,
    channels_of,
)
from dataprep.formats.image.plain_jpeg import PlainJpeg
from dataprep.formats.image.resizing import Resizing
from dataprep.formats.pixel_values import Scaling, require_same_scaling
from dataprep.table import Array, Field

_MODES = {"grey": "L", "rgb": "RGB", "rgba": "RGBA", "indices": "L"}
_BYTE = np.dtype(np.uint8)
_SCALABLE = (np.uint8, np.uint16)
_TYPICAL_SIZE = (3, 4)

Palette = dict[int, bytes]
"""The red, green and blue of each index."""


def read_header(stream: IO[bytes], request: ImageRequest) -> ImageHeader:
    def header(picture: Picture) -> ImageHeader:
        return ImageHeader(
            *picture.size(),
            picture.mode,
            picture.dtype,
            picture.orientation(),
            picture.scaling,
            picture.one_bit,
        )

    return examine(stream, request, header)


def read_palette(data: bytes, request: ImageRequest) -> Palette:
    """Empty unless it is a palette or grey image. Unused black entries are left out, as padding."""

    def palette(picture: Picture) -> Palette:
        entries = enumerate(_colours(pixels := picture.pixels()))
        return {index: colour for index, colour in entries if any(colour)} | _colours_in_use(pixels)

    return examine(io.BytesIO(data), request, palette)


def _colours(pixels: Pixels) -> list[bytes]:
    is_indexed = isinstance(pixels, Pillow.Image) and pixels.mode == "P"
    data = bytes(_as_image(pixels).getpalette() or ()) if is_indexed else b""
    return [data[at : at + 3] for at in range(0, len(data), 3)]


def _colours_in_use(pixels: Pixels) -> Palette:
    """Of a grey image only 0 counts, since its other labels are often too dark to have colours."""
    if isinstance(pixels, np.ndarray) and pixels.shape[2] == 1:
        return {0: bytes(3)}
    colours = _colours(pixels)
    counts = _as_image(pixels).histogram() if colours else []
    return {index: colour for index, colour in enumerate(colours) if counts[index]}


@dataclasses.dataclass
class ImageDecoder:
    """Call it with an image's bytes. It can be pickled."""

    request: ImageRequest
    mode: str
    dtype: np.dtype[Any]
    """The result's `mode` and `dtype`, as in `ImageHeader`."""
    resize: Resizing | None = None
    """Set only if `can_resize`."""
    scaling: Scaling | None = None
    """The first file's scaling, if it is known."""
    one_bit: bool | None = None
    """As in the first file's `ImageHeader`."""
    palette: Palette | None = None
    """That of the first mask, which the others have to agree with."""

    @classmethod
    def fitting(
        cls, request: ImageRequest, first: ImageHeader, headers: Iterable[ImageHeader]
    ) -> Self:
        """The decoder for a source. It reads as few of `headers` as it can."""
        dtype = np.dtype(f"uint{request.depth}") if request.depth else first.dtype
        return cls(
            request,
            _MODES.get(request.mode) or _common_mode(headers),
            dtype,
            None,
            first.scaling,
            first.one_bit,
        )

    @property
    def field(self) -> Field:
        shape, axes = (None, None, channels_of(self.mode)), ("batch", "height", "width", "channel")
        return Field(self.dtype, shape, measured=False, implied_axes=axes)

    @property
    def can_resize(self) -> bool:
        return self.dtype == np.uint8 and self.mode in PLAIN_MODES.values() and not self.resize

    def resized(self, resize: Resizing, field: Field, row_bytes: int) -> tuple["ImageDecoder", int]:
        """A decoder that also resizes to `field`, and the `row_bytes` of its column."""
        # One image at a time is at its full size, so a block can take more of them.
        row_bytes //= 8
        if field.ragged:
            typical = math.prod(resize.target(_TYPICAL_SIZE)) * field.fixed_shape[2]
            row_bytes = max(row_bytes, typical)
        return dataclasses.replace(self, resize=resize), row_bytes

    def __call__(self, data: bytes) -> Array:
        if (image := self._plain_jpeg(data)) is not None:
            return _as_array(image)
        return examine(io.BytesIO(data), self.request, self._decode)

    def _plain_jpeg(self, data: bytes) -> Pillow.Image | None:
        """What `_decode` would give, for a JPEG that needs no turn and no conversion."""
        jpeg = PlainJpeg.of(data)
        if jpeg is None or jpeg.mode != self.mode or self.dtype != _BYTE:
            return None
        if self.request.mode == "indices":
            return None
        if self.resize is None:
            return jpeg.decoded()
        size = jpeg.height, jpeg.width
        image = jpeg.decoded(reduction := self.resize.reduction(size))
        return None if image is None else self.resize.apply(image, size, reduction)

    def _decode(self, picture: Picture) -> Array:
        self._require_alike(picture)
        size, reduction = None, 1
        if self.resize and self.resize.fast:
            reduction = picture.reduce(self.resize.reduction(size := picture.size()))
        pixels = picture.pixels()
        if self.request.mode == "indices":
            pixels = self._indices(pixels, picture)
        else:
            if (
                isinstance(pixels, np.ndarray)
                and pixels.dtype == np.uint16
                and self.dtype == np.uint8
            ):
                pixels = (pixels >> 8).astype(np.uint8)
            pixels = self._converted(pixels)
        if self.resize:
            image = _as_image(pixels)
            if size is None or reduction == 1:
                size = image.height, image.width
            pixels = self.resize.apply(image, size, reduction, picture.orientation())
        values = np.asarray(pixels)
        values = values[..., None] if values.ndim == 2 else values
        return values if values.dtype == self.dtype else values * np.uint16(257)

    def _require_alike(self, picture: Picture) -> None:
        if self.scaling is not None:
            require_same_scaling(picture.scaling, self.scaling)
        if picture.dtype != self.dtype and not (self.request.depth and picture.dtype in _SCALABLE):
            raise MismatchError(
                f"its values are {picture.dtype}, but the source's are {self.dtype}. To scale "
                "8-bit and 16-bit images to one range, set the format's `depth`."
            )
        if picture.mode != self.mode and not {picture.mode, self.mode} <= {*PLAIN_MODES.values()}:
            raise MismatchError(
                f"it has {_describe_mode(picture.mode)}, but the source has "
                f"{_describe_mode(self.mode)}. Without a `mode`, images that have the same bands "
                "keep them all. `mode: rgb` keeps only the colours of a TIFF that says which "
                "they are."
            )

    def _indices(self, pixels: Pixels, picture: Picture) -> Array:
        values, threshold = np.atleast_3d(np.asarray(pixels)), self.request.threshold
        if isinstance(threshold, int):
            brightest = values[..., : 3 if values.shape[2] > 2 else 1].max(axis=2, keepdims=True)
            return np.asarray(brightest >= (1 if picture.one_bit else threshold), self.dtype)
        if threshold is None and self.request.grey_as_colour:
            self._require_exact_labels(values, picture)
            self._require_same_palette(pixels)
        if values.shape[2] > 1 and self.request.grey_as_colour:
            values = _grey_of(values)
        if values.shape[2] > 1:
            raise MismatchError(
                f"it has {values.shape[2]} channels, but `mode: indices` needs a palette image or "
                "a grey one, without an alpha channel"
            )
        if self.request.depth == 8 and values.max() > 255:
            raise MismatchError(f"its index {values.max()} does not fit in a `depth` of 8")
        return values.astype(self.dtype)  # An index is a label, so `depth` does not scale it.

    def _require_exact_labels(self, values: Array, picture: Picture) -> None:
        if picture.lossy and (count := len(np.unique(values))) > 2:
            raise MismatchError(
                f"JPEG has blurred the mask's labels into {count} values. Set the format's "
                "`threshold: 128` for the labels 0 and 1, or `threshold: keep` for these values."
            )
        if {picture.one_bit, self.one_bit} == {True, False}:
            raise MismatchError(
                "some masks have one bit, where white is 1, and others have more, where it may be "
                "255. Set the format's `threshold: 1` for the labels 0 and 1, or `threshold: keep`."
            )

    def _require_same_palette(self, pixels: Pixels) -> None:
        """A program that saves a palette for each file gives one colour different indices."""
        if not self.palette:
            return
        for index, colour in _colours_in_use(pixels).items():
            if (first := self.palette.get(index, colour)) != colour:
                raise MismatchError(
                    f"its index {index} is #{colour.hex()}, but #{first.hex()} in the first mask. "
                    "If the colours are the labels, give the source `colours`. If the indices "
                    "are, set the format's `threshold: keep`."
                )

    def _converted(self, pixels: Pixels) -> Pixels:
        if isinstance(pixels, np.ndarray):
            if pixels.shape[2] == channels_of(self.mode):
                return pixels
            if pixels.dtype != np.uint8:
                return self._converted_deep(pixels)
        image = _as_image(pixels)
        if image.mode == self.mode and (self.mode == "RGBA" or not image.has_transparency_data):
            return image
        if image.has_transparency_data:
            image = image.convert("RGBA")
            if self.mode != "RGBA" and image.getchannel("A").getextrema() != (255, 255):
                self._allow_dropping_alpha(np.asarray(image))
        if image.mode == "LAB":  # Pillow converts it to nothing else.
            image = image.convert("RGB")
        return image.convert(self.mode)

    def _converted_deep(self, pixels: Array) -> Array:
        """More than 8 bits a value, which Pillow's conversions would clip."""
        colours, alpha = pixels[..., :3], pixels[..., 3:]
        opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
        if self.mode == "L" and (colours != colours[..., :1]).any():
            raise MismatchError(
                "it is in colour with more than 8 bits a value, which cannot be converted to "
                "grey. Set the format's `depth` to 8, or its `mode` to rgb."
            )
        if (alpha != opaque).any():
            self._allow_dropping_alpha(pixels)
        if self.mode == "L":
            return colours[..., :1]
        converted = np.full((*pixels.shape[:2], len(self.mode)), opaque, pixels.dtype)
        converted[..., :3] = colours
        return converted

    def _allow_dropping_alpha(self, rgba: Array) -> None:
        if self.request.mode == "auto":
            raise MismatchError(
                "it is partly transparent, among images that are not. Set the format's `mode` "
                "to rgba to keep transparency, or to rgb to drop it."
            )
        varies = (rgba != rgba[0, 0]).any(axis=(0, 1))
        if varies[3] and not varies[:3].any():
            raise DataprepError(
                "it is drawn in its transparency alone, so `mode: "
                f"{self.request.mode}` would leave it blank. Set the format's `mode: rgba`."
            )


@dataclasses.dataclass(frozen=True)
class FrameReader:
    """Like a decoder, but it gives an image's EXIF orientation and the shape that it would have."""

    field: ClassVar[Field] = Field(np.dtype(np.int64), (4,))
    decoder: ImageDecoder

    def __call__(self, data: bytes) -> Array:
        return self.of_header(read_header(io.BytesIO(data), self.decoder.request))

    def of_header(self, header: ImageHeader) -> Array:
        size, resize = (header.height, header.width), self.decoder.resize
        size = resize.target(size) if resize else size
        return np.array([header.orientation, *size, channels_of(self.decoder.mode)], np.int64)


def _grey_of(values: Array) -> Array:
    """The one channel of a grey mask that was saved with colours, or with an alpha channel."""
    count = 3 if values.shape[2] > 2 else 1
    colours, alpha = values[..., :count], values[..., count:]
    if (colours != colours[..., :1]).any():
        raise MismatchError("the mask is in colour. Give its source `colours`, with their labels.")
    if (alpha != alpha[:1, :1]).any():
        raise MismatchError(
            "the mask is partly transparent, so its labels could be its values or its alpha. "
            "To take the values, give its source `colours`."
        )
    return colours[..., :1]


def _common_mode(headers: Iterable[ImageHeader]) -> str:
    """The mode for all images. It does not depend on their order, yet stops at the first RGB."""
    mode = "L"
    for header in headers:
        if header.mode not in ("L", "RGBA"):
            return header.mode
        mode = max(mode, header.mode, key=len)
    return mode


def _describe_mode(mode: str) -> str:
    return {"L": "one channel", "RGB": "RGB channels", "RGBA": "RGBA channels"}.get(mode, mode)


def _as_image(pixels: Pixels) -> Pillow.Image:
    if isinstance(pixels, Pillow.Image):
        return pixels
    return Pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _as_array(image: Pillow.Image) -> Array:
    """For grey or RGB. `np.asarray` takes twice as long on a small image."""
    return np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1)
