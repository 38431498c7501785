"""TIFF files. Pillow reads the plain ones, which then need no extra, and tifffile the others."""

import io
import logging
import math
from itertools import islice
from typing import IO, Any

import numpy as np
from PIL import Image as Pillow
from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag

from dataprep.errors import DataprepError
from dataprep.formats.each_file import needs_decoder
from dataprep.formats.image.metadata import SIDEWAYS, upright_array
from dataprep.formats.image.picture import (
    PIXEL_LIMIT,
    Picture,
    Pixels,
    Request,
    missing_pixels,
    several_frames,
    too_many_pixels,
)
from dataprep.formats.image.pillow import PillowPicture
from dataprep.formats.image.tiff_tags import (
    BLACK_IS_ZERO,
    CMYK,
    LAB,
    PALETTE,
    RGB,
    WHITE_IS_ZERO,
    YCBCR,
    Layout,
    Tags,
    directories,
    is_preview,
    require_layout_tags,
)
from dataprep.formats.whole import require_small
from dataprep.table import Array

# Both libraries log complaints that name no file, and Python prints those that nothing handles.
for _library in ("PIL.TiffImagePlugin", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_JPEG_COMPRESSIONS = (6, 7, 33007, 34892)
_COLOUR_SPACES = {(CMYK, 4): "CMYK", (YCBCR, 3): "YCbCr", (LAB, 3): "LAB"}
_MOST_PREVIEWS = 64


def open_tiff(stream: IO[bytes], request: Request) -> Picture:
    image = None
    try:
        stream.seek(0)
        image = TiffImagePlugin.TiffImageFile(stream)
        tags: Tags = image.tag_v2
    except Exception:  # Either Pillow does not know this layout, or the file is damaged.
        tags = next(directories(stream))
    require_layout_tags(stream, tags)
    layout = Layout.of(tags)
    if layout.height * layout.width > PIXEL_LIMIT:
        raise too_many_pixels()
    if tags.next and not all(map(is_preview, islice(directories(stream), 1, _MOST_PREVIEWS))):
        raise several_frames()
    if image and layout.suits_pillow(len(image.getbands()), request):
        return _ByPillow(image, stream, request, layout)
    return _ByTifffile(stream, request, layout)


def _keeps_white_at_zero(layout: Layout, request: Request) -> bool:
    """Whether grey values are given as stored, though a viewer would show their negative.

    Only 8-bit grey can go either way. Less than that is a scan or fax, and more is a measurement.
    """
    if layout.bits == 8:
        return request.mode in ("auto", "indices")
    return layout.bits > 8 or request.mode == "indices"


def _caveat(layout: Layout, request: Request) -> str | None:
    if layout.photometric != WHITE_IS_ZERO or request.mode != "auto" or layout.bits > 8:
        return None
    if _keeps_white_at_zero(layout, request):
        return (
            "stores white as 0, and its values are kept as stored. For the image as a viewer "
            "shows it, set the format's `mode` to grey or rgb."
        )
    return (
        "stores white as 0, and is inverted to look as a viewer shows it. For the stored values, "
        "as of a mask, set the format's `mode` to indices; `mode: grey` ends this warning."
    )


class _ByPillow(PillowPicture):
    def __init__(
        self,
        image: TiffImagePlugin.TiffImageFile,
        stream: IO[bytes],
        request: Request,
        tiff: Layout,
    ) -> None:
        self._tiff = tiff
        if tiff.premultiplied and request.mode == "auto":  # Pillow would divide by the alpha.
            image.tile = [_as_stored(tile) for tile in image.tile]
        super().__init__(image, stream, request)

    def size(self) -> tuple[int, int]:
        return self._image.height, self._image.width  # Pillow turns a TIFF by itself.

    def pixels(self) -> Pixels:
        try:
            pixels = super().pixels()
        except (OSError, MemoryError, DataprepError):
            raise
        except Exception:  # Pillow parses the EXIF and XMP data too, which tifffile leaves alone.
            pixels = _ByTifffile(self._stream, self._request, self._tiff).pixels()
        self.caveat = _caveat(self._tiff, self._request)
        return pixels

    def _has_frames(self) -> bool:
        return False  # `open_tiff` has looked.

    def _stored_type(self) -> np.dtype[Any]:
        return self._tiff.dtype

    def _largest_value(self) -> int | None:
        return {2: 3, 4: 15}.get(self._tiff.bits)

    def _loaded(self) -> Pillow.Image:
        image, tiff = self._image, self._tiff
        tiff.require_all_pixels(self._stream.seek(0, io.SEEK_END))
        image.load()
        inverted_by_pillow = tiff.photometric == WHITE_IS_ZERO and tiff.bits <= 8
        if inverted_by_pillow and _keeps_white_at_zero(tiff, self._request):
            return image.point(lambda value: 255 - value)
        return image


def _as_stored(tile: Any) -> Any:
    return tile._replace(args=(tile.args[0].replace("RGBa", "RGBA"), *tile.args[1:]))


class _ByTifffile(Picture):
    def __init__(self, stream: IO[bytes], request: Request, layout: Layout) -> None:
        self._stream, self._request, self._layout = stream, request, layout
        self.dtype = layout.dtype
        self._samples = layout.samples
        photometric, deep = layout.photometric, layout.dtype != np.uint8
        if photometric == YCBCR and layout.compression in _JPEG_COMPRESSIONS:
            photometric = RGB  # As the JPEG decoder gives it.
        grey = photometric in (BLACK_IS_ZERO, WHITE_IS_ZERO)
        if request.mode != "auto" and photometric == RGB:
            self._samples = 4 if layout.alpha else 3  # A `mode` drops further bands.

        self._pillow_mode: str | None = None
        """Set where the samples are not the channels yet, and Pillow has to convert them."""
        if photometric == PALETTE and self._samples == 1 and request.mode != "indices":
            self.mode, self.dtype, self._pillow_mode = "RGB", np.dtype(np.uint8), "P"
        elif (photometric, self._samples) in _COLOUR_SPACES and not deep:
            self.mode, self._pillow_mode = "RGB", _COLOUR_SPACES[photometric, self._samples]
        elif grey and self._samples == 2 and layout.alpha and not deep:
            self.mode, self._pillow_mode = "RGBA", "LA"
        elif self._samples == 1:
            self.mode = "L"
        elif self._samples == 3 and (grey or photometric == RGB):
            self.mode = "RGB"
        elif self._samples == 4 and photometric == RGB and layout.alpha:
            self.mode = "RGBA"
        else:
            self.mode = f"{self._samples} bands"
        self._page = self._first_page()

    def size(self) -> tuple[int, int]:
        height, width = self._layout.height, self._layout.width
        return (width, height) if self.orientation() in SIDEWAYS else (height, width)

    def orientation(self) -> int:
        return self._layout.orientation

    def pixels(self) -> Pixels:
        layout = self._layout
        values = upright_array(self._stored_values(), layout.orientation)[..., : self._samples]
        if self._pillow_mode == "P":
            return self._colours(values[..., 0])
        if self._pillow_mode:
            return Pillow.frombytes(self._pillow_mode, self.size()[::-1], values.tobytes())
        if layout.bits < 8 and self._request.mode != "indices":
            values = np.rint(values * (255 / (2**layout.bits - 1))).astype(np.uint8)
        if layout.photometric == WHITE_IS_ZERO and self.mode == "L":
            self.caveat = _caveat(layout, self._request)
            if not _keeps_white_at_zero(layout, self._request):
                values = ~values
        return values

    def _first_page(self) -> Any:
        with needs_decoder("tiff", f"this TIFF ({self._layout})"):
            import imagecodecs  # noqa: F401  Without it, tifffile lacks most compressions.
            import tifffile

        self._stream.seek(0)
        page = tifffile.TiffFile(self._stream, name="image.tif").pages.first
        if page.imagedepth > 1:
            raise several_frames()
        if page.dtype is None or page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise self._unreadable()
        return page

    def _unreadable(self) -> DataprepError:
        return DataprepError(
            f"tifffile cannot decode this kind of TIFF ({self._layout}). Save it as another."
        )

    def _stored_values(self) -> Array:
        page, layout = self._page, self._layout
        require_small(math.prod(page.shaped) * page.dtype.itemsize)
        layout.require_all_pixels(self._stream.seek(0, io.SEEK_END))
        try:
            planes = page.asarray(squeeze=False, maxworkers=1)
        except NotImplementedError as error:
            raise self._unreadable() from error
        if not planes.size:
            raise missing_pixels(layout.height, layout.width)
        # The axes are plane, depth, height, width and sample. Either planes or samples are bands.
        values = np.moveaxis(planes[:, 0], 0, -1).reshape(layout.height, layout.width, -1)
        return np.asarray(values, layout.dtype)

    def _colours(self, indices: Array) -> Pixels:
        palette = np.reshape(self._page.tags[int(Tag.ColorMap)].value, (3, -1)).T >> 8
        if self._layout.dtype != np.uint8:
            self.caveat = "is a palette image, which gives RGB. `mode: indices` gives its indices."
            return np.asarray(palette[indices], np.uint8)
        image = Pillow.fromarray(indices)
        image.putpalette(palette.astype(np.uint8).tobytes())
        return image
