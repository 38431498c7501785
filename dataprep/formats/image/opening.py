"""Which reader an image's bytes go to, and what to say if none can read them."""

import io
import re
from collections.abc import Callable
from typing import IO, TypeVar

from PIL import Image as Pillow
from PIL import UnidentifiedImageError

from dataprep.errors import DataprepError, NeverSkippedError, silencing
from dataprep.formats.image.metadata import JPEG, without_metadata
from dataprep.formats.image.picture import ImageRequest, Picture, too_many_pixels
from dataprep.formats.image.pillow import PillowPicture, refusing_truncation

T = TypeVar("T")

# Pillow has more, but it reads some by running other programs, and narrows others unasked.
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "PPM")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"MM*\0", b"II\0*")
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.{0,24}avi[fs]))", re.DOTALL)
_OTHER_FORMATS = {
    "AVIF": rb"....ftyp.{0,28}avi[fs]",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "Photoshop": rb"8BPS",
    "ICO": rb"\0\0\x01\0[^\0]\0",
    "DDS": rb"DDS ",
    "QOI": rb"qoif",
    "PAM": rb"P7\n",
    "PDF": rb"%PDF",
    "PostScript": rb"%!PS",
    "SVG": rb"(<\?xml.*)?<svg",
    "DICOM": rb".{128}DICM",
}


def examine(stream: IO[bytes], request: ImageRequest, read: Callable[[Picture], T]) -> T:
    """Open the image in a seekable stream and `read` it. Any failure is a `DataprepError`."""
    try:
        # Pillow warns from half of `PIXEL_LIMIT` on.
        with refusing_truncation, silencing(Pillow.DecompressionBombWarning):
            try:
                return read(_open(stream, request))
            except (DataprepError, MemoryError):
                raise
            except Exception:
                # Pillow gives up on some odd metadata, which says nothing about the pixels.
                stream.seek(0)
                data = stream.read()
                bare, exif = without_metadata(data)
                if len(bare) == len(data):
                    raise
                return read(_open(io.BytesIO(bare), request, exif))
    except DataprepError:
        raise
    except Exception as error:
        stream.seek(0)
        raise _explain(error, stream.read(1 << 20)) from error


def _open(stream: IO[bytes], request: ImageRequest, exif: bytes = b"") -> Picture:
    start = stream.read(64)
    if start.startswith(_TIFF):
        from dataprep.formats.image.tiff import TiffPicture

        return TiffPicture(stream, request)
    if _HEIC.match(start):
        from dataprep.formats.image.heic import Heic

        return Heic(stream)
    image = Pillow.open(stream, formats=_PILLOW_FORMATS)
    if exif:
        image.info["exif"] = exif
    return PillowPicture(image, stream, request)


def _explain(error: Exception, start: bytes) -> DataprepError:
    if isinstance(error, MemoryError):
        return NeverSkippedError("there is not enough memory for the size that its header gives")
    if isinstance(error, Pillow.DecompressionBombError):
        return too_many_pixels()
    if start[12:16] == b"CgBI":
        return DataprepError("it is in Apple's format CgBI, which is not read. Convert it to PNG.")
    if "unsupported" in str(error).lower():
        return DataprepError(f"this kind of image cannot be read ({error}). Convert it to PNG.")
    if not isinstance(error, UnidentifiedImageError):
        return DataprepError(f"the image is truncated or damaged ({error})")
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, start[:1024], re.DOTALL):
            return DataprepError(
                f"it is in the format {name}, which is not read. Convert it to PNG."
            )
    # The start of a frame: a marker, a length, and then 12 or 16 bits a sample.
    if start.startswith(JPEG) and re.search(rb"\xff[\xc1-\xc3\xc9-\xcb]\0.[\x0c\x10]", start, re.S):
        return DataprepError(
            "a JPEG of more than 8 bits cannot be read. Convert it to PNG or TIFF."
        )
    return DataprepError(f"it is damaged, or is none of {', '.join(_PILLOW_FORMATS)}, TIFF, HEIC")
