"""Images, as (height, width, channel). `format.py` reads files, and `decoder.py` bytes."""

from dataprep.formats.image.decoder import Decoder
from dataprep.formats.image.format import Image, ImageColumn, header, headers
from dataprep.formats.image.picture import PIXEL_LIMIT, Header

__all__ = ["PIXEL_LIMIT", "Decoder", "Header", "Image", "ImageColumn", "header", "headers"]
