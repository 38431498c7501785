"""Images, as (height, width, channel). `format.py` reads files, and `decoder.py` bytes."""

from dataprep.formats.image.decoder import ImageDecoder
from dataprep.formats.image.format import Image, ImageColumn, header, headers
from dataprep.formats.image.picture import PIXEL_LIMIT, ImageHeader

__all__ = [
    "PIXEL_LIMIT",
    "Image",
    "ImageColumn",
    "ImageDecoder",
    "ImageHeader",
    "header",
    "headers",
]
