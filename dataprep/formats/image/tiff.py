"""TIFF images. tifffile reads every file's tags, and the tags decide the codec.

Pillow is only a codec, for plain LZW, JPEG and fax images, which therefore need no extra.
"""

import math
import struct
from itertools import islice
from typing import IO, Any

import numpy as np
from PIL import Image as Pillow
from PIL import TiffImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile

from dataprep.errors import DataprepError
from dataprep.formats.image import tiff_pages
from dataprep.formats.image.metadata import SIDEWAYS, upright_array
from dataprep.formats.image.picture import (
    PIXEL_LIMIT,
    ImageRequest,
    Picture,
    Pixels,
    missing_pixels,
    several_frames,
    too_many_pixels,
)
from dataprep.formats.pixel_values import WhiteAtZero, filled, filled_type, inverted
from dataprep.formats.whole import require_small
from dataprep.table import Array

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_COLOUR_SPACES = {
    (PHOTOMETRIC.SEPARATED, 4): "CMYK",
    (PHOTOMETRIC.YCBCR, 3): "YCbCr",
    (PHOTOMETRIC.CIELAB, 3): "LAB",
}
_MOST_PREVIEWS = 64
_LAYOUT_TAGS = {*range(256, 260), 262, 266, 273, 274, *range(277, 280), 284, 317, 320, 338, 339}
"""The numbers of the tags that say how to decode the pixels."""


class TiffPicture(Picture):
    def __init__(self, stream: IO[bytes], request: ImageRequest) -> None:
        self._stream, self._request = stream, request
        stream.seek(0)
        # Without these flags, tifffile would parse every page of some microscopes' files.
        file = TiffFile(stream, name="image.tif", is_lsm=False, is_ndpi=False, is_scanimage=False)
        if not file.pages:
            raise DataprepError("the image is truncated or damaged: it has no first page")
        page: Any = file.pages.first
        others: list[Any] = list(islice(file.pages, 1, _MOST_PREVIEWS))
        _require_one_image(page, others)
        self._page, self._mask = page, tiff_pages.mask_of(page, others)
        self._by_pillow = _needs_pillow(page)
        if not self._by_pillow:
            tiff_pages.require_codecs(page)
        self._stored_type = np.dtype(np.uint8) if page.dtype == bool else page.dtype
        self._samples = page.samplesperpixel
        self._pillow_mode: str | None = None
        """Set where the samples are not the channels yet, and have to be converted."""
        self._choose_mode()
        # A label is a label, even the one that stands for no data.
        is_label = request.mode == "indices" and self._stored_type.kind != "f"
        self._nodata = "keep" if self._pillow_mode else request.nodata
        if self._nodata is None and is_label:
            self._nodata = "keep"
        self.dtype = filled_type(self._stored_type, self._nodata)
        if self._pillow_mode:
            self.dtype = np.dtype(np.uint8)
        elif request.unscale:
            self.dtype = np.dtype(np.float64)
        else:
            self.scaling = tiff_pages.scaling_of(page)

    def _choose_mode(self) -> None:
        page, wanted = self._page, self._request.mode
        photometric, deep = page.photometric, self._stored_type != np.uint8
        if photometric == PHOTOMETRIC.YCBCR and (self._by_pillow or page.compression in _JPEG):
            photometric = PHOTOMETRIC.RGB  # As the codec gives it.
        grey, rgb = photometric in _GREY, photometric == PHOTOMETRIC.RGB
        # Some writers do not say what a fourth sample is.
        extra = page.extrasamples[0] if page.extrasamples else None
        alpha = rgb and self._samples == 4 if extra is None else extra != EXTRASAMPLE.UNSPECIFIED
        if wanted != "auto" and rgb:
            self._samples = 4 if alpha else 3  # A `mode` drops further bands.

        if photometric == PHOTOMETRIC.PALETTE and self._samples == 1 and wanted != "indices":
            self.mode, self._pillow_mode = "RGB", "P"
        elif photometric == PHOTOMETRIC.PALETTE and self._samples == 2 and alpha and not deep:
            self.mode, self._pillow_mode = "RGBA", "P"
        elif (photometric, self._samples) in _COLOUR_SPACES and not deep:
            self.mode, self._pillow_mode = "RGB", _COLOUR_SPACES[photometric, self._samples]
        elif grey and self._samples == 2 and alpha and not deep:
            self.mode, self._pillow_mode = "RGBA", "LA"
        elif self._samples == 1:
            self.mode = "L"
        elif self._samples == 3 and (grey or rgb):
            self.mode = "RGB"
        elif self._samples == 4 and rgb and alpha:
            self.mode = "RGBA"
            if extra == EXTRASAMPLE.ASSOCALPHA and wanted != "auto" and not deep:
                self._pillow_mode = "RGBa"
        else:
            self.mode = f"{self._samples} bands"

    def size(self) -> tuple[int, int]:
        height, width = self._page.imagelength, self._page.imagewidth
        return (width, height) if self.orientation() in SIDEWAYS else (height, width)

    def orientation(self) -> int:
        return _orientation(self._page)

    def pixels(self) -> Pixels:
        page, request = self._page, self._request
        stored = self._stored_values()
        values = self._upright(stored)
        if self._pillow_mode == "P":
            return np.dstack([self._palette()[values[..., 0]], values[..., 1:].astype(np.uint8)])
        if self._pillow_mode:
            image = Pillow.frombytes(self._pillow_mode, self.size()[::-1], values.tobytes())
            return image.convert("RGBA") if image.mode == "RGBa" else image
        bits = int(np.max(page.bitspersample))
        if tiff_pages.must_invert(page, _white_at_zero(request, bits)):
            values = inverted(values, bits)
        if bits < 8 and request.mode != "indices" and self._samples == 1:
            values = np.rint(values * (255 / (2**bits - 1))).astype(np.uint8)
        if request.unscale:
            values = self._upright(tiff_pages.unscaled(page, stored))
        if self._nodata == "keep":
            return values
        missing = tiff_pages.missing_values(page, stored, self._mask)
        missing = None if missing is None else self._upright(missing)
        return filled(values, missing, self._nodata, floats=stored.dtype.kind == "f")

    def _upright(self, planes: Array) -> Array:
        # The axes are plane, depth, height, width and sample. Either planes or samples are bands.
        bands = np.moveaxis(planes[:, 0], 0, -1).reshape(*planes.shape[2:4], -1)
        return upright_array(bands, self.orientation())[..., : self._samples]

    def _stored_values(self) -> Array:
        page = self._page
        require_small(math.prod(page.shaped) * self.dtype.itemsize)
        if not tiff_pages.is_whole(page):
            raise missing_pixels(page.imagelength, page.imagewidth)
        if self._by_pillow:
            return _decode_by_pillow(self._stream, page).astype(self._stored_type, copy=False)
        with tiff_pages.decoding(page):
            return np.asarray(page.asarray(squeeze=False, maxworkers=1), self._stored_type)

    def _palette(self) -> Array:
        palette = np.reshape(self._page.tags["ColorMap"].value, (3, -1)).T
        # Some writers put 8-bit colours in the low byte.
        return np.asarray(palette >> 8 if palette.max() > 255 else palette, np.uint8)


def _white_at_zero(request: ImageRequest, bits: int) -> WhiteAtZero | None:
    """The option, or else what `mode` implies."""
    choice = request.white_at_zero
    if choice is not None and choice != "by_depth":
        return choice
    if request.mode == "indices":
        return "keep"
    if request.mode != "auto" and bits <= 8:
        return "invert"
    if choice == "by_depth":
        return "invert" if bits < 8 else "keep"
    return None


def _require_one_image(page: Any, others: list[Any]) -> None:
    if not (page.imagelength and page.imagewidth) or _has_lost_tags(page):
        raise DataprepError("the image is truncated or damaged: some of its tags are lost")
    if page.imagelength * page.imagewidth > PIXEL_LIMIT:
        raise too_many_pixels()
    if page.dtype is None or page.dtype.kind == "c":
        raise tiff_pages.unreadable(page)
    # ImageJ writes a large stack behind a single page, and says so in the description alone.
    stacked = page.imagedepth > 1 or (page.parent.imagej_metadata or {}).get("images", 1) > 1
    if stacked or not all(other.is_reduced or other.is_mask for other in others):
        raise several_frames()


def _has_lost_tags(page: Any) -> bool:
    """tifffile passes over a tag whose value lies beyond the end of the file."""
    file, form = page.parent.filehandle, page.parent.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    entries = file.read(count * form.tagsize)
    codes = np.frombuffer(entries, f"{form.byteorder}u2")[:: form.tagsize // 2].tolist()
    return any(code in _LAYOUT_TAGS and code not in page.tags for code in codes)


def _orientation(page: Any) -> int:
    value = page.tags.valueof("Orientation")
    return int(value) if isinstance(value, int) else 1


def _needs_pillow(page: Any) -> bool:
    """Whether it is a plain image that tifffile cannot decode, or not as Pillow's users know it."""
    if page.compression not in TiffImagePlugin.COMPRESSION_INFO or not all(page.databytecounts):
        return False
    if page.parent.is_bigtiff and page.parent.byteorder == ">":  # Pillow cannot open these.
        return False
    samples, bits = page.samplesperpixel, page.bitspersample
    if samples == 1:
        plain = page.dtype.kind in "bu" and bits in (1, 2, 4, 8, 16)
        plain |= page.dtype.name in ("int16", "int32", "float32") and page.parent.byteorder == "<"
    else:
        colours = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
        alpha = page.extrasamples == (EXTRASAMPLE.UNASSALPHA,)
        alpha |= page.photometric == PHOTOMETRIC.RGB and samples == 4 and not page.extrasamples
        wanted = colours.get(page.photometric, 1 if alpha else 0) + alpha
        plain = page.dtype == np.uint8 and bits == 8 and samples == wanted
        plain &= page.planarconfig == PLANARCONFIG.CONTIG or samples == 3
    subsampled = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.NONE
    lossy_or_fax = page.compression in (*_JPEG, *tiff_pages.FAX) and bits in (1, 8)
    return bool(plain and (subsampled or lossy_or_fax or tiff_pages.lacks_codecs(page)))


class _Codec(TiffImagePlugin.TiffImageFile):
    def getexif(self) -> Pillow.Exif:
        """Pillow would turn the image by this, and fail on metadata that it cannot parse."""
        return Pillow.Exif()


def _decode_by_pillow(stream: IO[bytes], page: Any) -> Array:
    """The values as tifffile would give them."""
    stream.seek(0)
    image = _Codec(stream)
    image._size = page.imagewidth, page.imagelength
    values, bits = np.atleast_3d(np.asarray(image)), page.bitspersample
    if page.photometric in _GREY and page.samplesperpixel == 1 and bits <= 8:
        values = values.astype(np.uint8) // (1 if bits == 1 else 255 // (2**bits - 1))
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = inverted(values, bits)
    if page.planarconfig == PLANARCONFIG.SEPARATE:
        values = np.moveaxis(values, -1, 0)
    return np.reshape(values, page.shaped)
