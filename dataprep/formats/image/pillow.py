"""The images that Pillow reads, and the places where it would change or invent values."""

import io
import threading
from typing import IO, Any

import numpy as np
from isal import isal_zlib
from PIL import Image as Pillow
from PIL import ImageFile

from dataprep.formats.each_file import MismatchError
from dataprep.formats.image import jpeg_scans
from dataprep.formats.image.metadata import SIDEWAYS, orientation_of, png_chunks, upright
from dataprep.formats.image.picture import (
    ImageRequest,
    Picture,
    Pixels,
    missing_pixels,
    several_frames,
)
from dataprep.table import Array

GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16B", "I;16L")
_PNG_SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
"""The samples in a pixel, for each of PNG's colour types."""
_MOST_PIXELS_PER_BYTE = {"PNG": 8 * 1032, "JPEG": 8 * 64 * 4}
"""A pixel takes a bit or more before deflate shrinks it, at most 1032-fold. A JPEG takes a bit or
more for each block of 64 pixels; the 4 allows for subsampling."""
_ARITHMETIC_JPEG = (b"\xff\xc9", b"\xff\xca")
_ADAM7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
_ADAM7 += [(1, 2, 0, 1)]
"""For each pass of an interlaced PNG: its first row and their step, then the same for columns."""
_UNWRITTEN = 77
_BYTE = np.dtype(np.uint8)


class _RefusingTruncation:
    """Turns off Pillow's `LOAD_TRUNCATED_IMAGES`, which many programs set, while threads decode."""

    def __init__(self) -> None:
        self._lock, self._threads, self._setting = threading.Lock(), 0, False

    def __enter__(self) -> None:
        with self._lock:
            self._setting |= ImageFile.LOAD_TRUNCATED_IMAGES
            ImageFile.LOAD_TRUNCATED_IMAGES = False
            self._threads += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._threads -= 1
            if not self._threads and self._setting:
                ImageFile.LOAD_TRUNCATED_IMAGES, self._setting = True, False


refusing_truncation = _RefusingTruncation()


class PillowPicture(Picture):
    def __init__(
        self, image: ImageFile.ImageFile, stream: IO[bytes], request: ImageRequest
    ) -> None:
        self._image, self._stream, self._request = image, stream, request
        self._layout = image.tile[0].args if image.tile else None  # Loading forgets it.
        self._draft: tuple[int, int] | None = None
        self.dtype = self._stored_type()
        plain = "L" if image.mode in GREY_MODES else "RGB"
        self.mode = "RGBA" if image.has_transparency_data else plain
        self.one_bit = None if image.mode == "P" else image.mode == "1"
        self.lossy = image.format in ("JPEG", "MPO")
        if self._has_frames():
            raise several_frames()

    def size(self) -> tuple[int, int]:
        width, height = self._image.size
        return (width, height) if self.orientation() in SIDEWAYS else (height, width)

    def orientation(self) -> int:
        return orientation_of(self._image)

    def reduce(self, factor: int) -> int:
        image = self._image
        if factor == 1 or image.format not in ("JPEG", "MPO"):
            return 1
        self._require_enough_bytes()
        width, self._draft = image.width, (image.width // factor or 1, image.height // factor or 1)
        drafted = image.draft(None, self._draft)
        return round(width / drafted[1][2]) if drafted else 1

    def pixels(self) -> Pixels:
        image = self._loaded()
        if self._request.mode == "indices" and self._image.mode in GREY_MODES:
            return self._unstretched(np.asarray(image))[..., None]
        if self.dtype == _BYTE:
            return image
        if image.mode in GREY_MODES:
            return self._with_colour_key(np.asarray(image).astype(self.dtype)[..., None])
        # Pillow reads 16-bit colour as 8-bit, which will do if that is what is wanted.
        if self._request.depth == 8 and "transparency" not in image.info:
            return image
        return self._with_colour_key(self._deep_colour(image))

    def _has_frames(self) -> bool:
        # A camera's MPO file is a photograph with previews behind it.
        return self._image.format != "MPO" and getattr(self._image, "is_animated", False)

    def _stored_type(self) -> np.dtype[Any]:
        """The type of the values in the file, which Pillow's mode does not always show."""
        image = self._image
        if image.format == "JPEG":
            return _BYTE
        if image.mode == "F":
            return np.dtype(np.float32)
        if image.format == "PPM":
            deep = isinstance(self._layout, tuple) and self._layout[-1] > 255
        else:
            deep = image.format == "PNG" and ";16" in str(self._layout)
        return np.dtype(np.uint16 if deep or image.mode.startswith("I") else np.uint8)

    def _largest_value(self) -> int | None:
        """The largest grey value that the file can hold, where Pillow stretches it to white."""
        if self._image.format == "PPM" and isinstance(self._layout, tuple):
            return int(self._layout[-1]) if self._layout[-1] > 0 else None
        return {"L;2": 3, "L;4": 15}.get(str(self._layout))

    def _unstretched(self, values: Array) -> Array:
        if largest := self._largest_value():
            values = np.rint(values * (largest / np.iinfo(self.dtype).max))
        return values.astype(self.dtype)

    def _loaded(self) -> Pillow.Image:
        image = self._image
        self._require_enough_bytes()
        if image.format == "PNG":
            self._load_png()
        elif image.format in ("JPEG", "MPO"):
            self._load_jpeg()
        image.load()
        return upright(image, orientation_of(image))

    def _data(self) -> bytes:
        self._stream.seek(0)
        return self._stream.read()

    def _require_enough_bytes(self) -> None:
        """Refuse a header that no file of this size can live up to, before memory is set aside."""
        width, height = self._image.size
        most = _MOST_PIXELS_PER_BYTE.get(self._image.format or "")
        if most is None or width * height <= most * self._stream.seek(0, io.SEEK_END):
            return
        # Arithmetic coding has no such bound.
        if self._image.format != "JPEG" or not any(map(self._data().count, _ARITHMETIC_JPEG)):
            raise missing_pixels(height, width)

    def _load_png(self) -> None:
        """Pillow leaves the last rows unwritten, without an error, if the data ends between rows.

        So mark a pixel of the last row first. If the mark is still there, count the data. An
        interlaced image has no one last row, so its data is always counted.
        """
        image = self._image
        width, height = image.size
        if not (interlaced := image.info.get("interlace")):
            image.load_prepare()
            image.im.putpixel((0, height - 1), _UNWRITTEN)
            mark = image.im.getpixel((0, height - 1))
            image.load()
            if image.im.getpixel((0, height - 1)) != mark:
                return
        data = self._data()
        bits = data[24] * _PNG_SAMPLES[data[25]]
        passes = _ADAM7 if interlaced else [(0, 1, 0, 1)]
        sizes = [(len(range(y, height, dy)), len(range(x, width, dx))) for y, dy, x, dx in passes]
        needed = sum(rows * (1 + (pixels * bits + 7) // 8) for rows, pixels in sizes if pixels)
        packed = b"".join(chunk[8:-4] for name, chunk in png_chunks(data) if name == b"IDAT")
        if len(isal_zlib.decompressobj().decompress(packed, needed)) < needed:
            raise missing_pixels(height, width)

    def _load_jpeg(self) -> None:
        """libjpeg makes up the rest, without an error, if the end marker comes early."""
        image = self._image
        width, height = image.size
        scans = jpeg_scans.examine(self._data())
        if not scans.complete:
            raise missing_pixels(height, width)
        image.fp = io.BytesIO(scans.to_decode)
        image.load()
        if scans.to_compare:
            longer = Pillow.open(io.BytesIO(scans.to_compare), formats=["JPEG"])
            if self._draft:
                longer.draft(None, self._draft)
            if longer.tobytes() != image.tobytes():
                raise missing_pixels(height, width)

    def _deep_colour(self, high: Pillow.Image) -> Array:
        if (self._image.format, self._layout) != ("PNG", f"{high.mode};16B"):
            raise MismatchError(
                f"this {self._image.format} has more than 8 bits a value, which cannot be kept in "
                f"{high.mode}. Save it as such a PNG, or set the format's `depth` to 8."
            )
        # Pillow keeps the high byte of each value. Told that they are swapped, it keeps the low.
        again = Pillow.open(io.BytesIO(self._data()), formats=["PNG"])
        again.tile = [tile._replace(args=f"{high.mode};16L") for tile in again.tile]
        low = upright(again, orientation_of(self._image))
        return np.asarray(np.asarray(high).astype(np.uint16) << 8 | np.asarray(low))

    def _with_colour_key(self, pixels: Array) -> Array:
        """A PNG may name one colour as transparent. That becomes an alpha channel."""
        key = self._image.info.get("transparency")
        if key is None:
            return pixels
        alpha = np.where((pixels == key).all(axis=-1), 0, 65535).astype(np.uint16)
        return np.dstack([np.broadcast_to(pixels, (*alpha.shape, 3)), alpha])
