"""An image's orientation, and how to get past other metadata that Pillow cannot parse."""

import re
import struct
from collections.abc import Iterator

from PIL import ExifTags
from PIL import Image as Pillow

from dataprep.table import Array

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"

SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations whose turn swaps height and width."""
FLIPS_X, FLIPS_Y = (2, 3, 6, 7), (3, 4, 7, 8)
"""The orientations that, after any such swap, reverse the x axis and the y axis."""

_TURNS = {
    2: Pillow.Transpose.FLIP_LEFT_RIGHT,
    3: Pillow.Transpose.ROTATE_180,
    4: Pillow.Transpose.FLIP_TOP_BOTTOM,
    5: Pillow.Transpose.TRANSPOSE,
    6: Pillow.Transpose.ROTATE_270,
    7: Pillow.Transpose.TRANSVERSE,
    8: Pillow.Transpose.ROTATE_90,
}
_ORIENTATION_KEYS = {"exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp"}
_JPEG_SEGMENT = re.compile(rb"\xff+([^\xff])(..)", re.DOTALL)
_START_OF_SCAN, _APP0, _APP1, _APP14, _APP15 = 0xDA, 0xE0, 0xE1, 0xEE, 0xEF
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT", b"IEND")


def orientation_of(image: Pillow.Image) -> int:
    """From 1 (upright) to 8. Like a viewer, this takes unreadable EXIF data to mean upright."""
    if _ORIENTATION_KEYS.isdisjoint(image.info):
        return 1
    try:
        # Not the PNG class's own method, which decodes the image to look behind the pixels.
        orientation = Pillow.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:
        return 1
    return int(orientation) if orientation is not None and orientation in _TURNS else 1


def upright(image: Pillow.Image, orientation: int) -> Pillow.Image:
    """Pillow's `exif_transpose` also writes the EXIF data again, which fails on a mistyped tag."""
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def upright_array(pixels: Array, orientation: int) -> Array:
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in FLIPS_X:
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in FLIPS_Y else pixels


def without_metadata(data: bytes) -> tuple[bytes, bytes]:
    """A JPEG or PNG with only what its pixels depend on, and its EXIF data apart from it."""
    if data.startswith(JPEG):
        return _bare_jpeg(data)
    if not data.startswith(PNG):
        return data, b""
    chunks = list(png_chunks(data))
    kept = [chunk for name, chunk in chunks if name in _PNG_PIXEL_CHUNKS]
    exif = next((bytes(chunk[8:-4]) for name, chunk in chunks if name == b"eXIf"), b"")
    return b"".join([PNG, *kept]), exif


def png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name, and all of its bytes: 8 of length and name, a body, and 4 of checksum."""
    position = len(PNG)
    while position + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, position)
        yield name, memoryview(data)[position : position + size + 12]
        position += size + 12


def _bare_jpeg(data: bytes) -> tuple[bytes, bytes]:
    kept, exif, position = [data[:2]], b"", 2
    while (segment := _JPEG_SEGMENT.match(data, position)) and segment[1][0] != _START_OF_SCAN:
        marker, end = segment[1][0], segment.start(2) + max(2, int.from_bytes(segment[2]))
        body = data[segment.end() : end]
        # The JFIF and Adobe segments say which colour space the pixels are in.
        about_colour = marker in (_APP0, _APP14) and len(body) >= 12
        if about_colour or not _APP0 <= marker <= _APP15:
            kept.append(data[position:end])
        elif marker == _APP1 and body.startswith(b"Exif\0\0"):
            exif = exif or body
        position = end
    return b"".join([*kept, data[position:]]), exif
