"""Hands an ordinary JPEG straight to Pillow's decoder.

Pillow parses every table of a header in Python, which takes longer than decoding a small image.
"""

from dataclasses import dataclass

from PIL import Image as Pillow

from dataprep.formats.image.jpeg_scans import END, PADDING
from dataprep.formats.image.metadata import JPEG

_MID_GREY = (128, (128, 128, 128))
"""What libjpeg fills the rest of an image with, if the end marker comes early."""

_START_OF_SCAN = 0xDA
_FRAMES = (0xC0, 0xC1)
_HARMLESS = (0xC4, 0xDB, 0xDD, 0xE0, 0xFE)
"""Huffman and quantisation tables, the restart interval, JFIF and comments."""
_MODES = {1: "L", 3: "RGB"}
_MOST_PIXELS = 1 << 20


@dataclass(slots=True)
class PlainJpeg:
    """A small sequential 8-bit JPEG, in grey or colour, with no metadata that could turn it."""

    data: bytes
    mode: str
    height: int
    width: int

    @classmethod
    def of(cls, data: bytes) -> "PlainJpeg | None":
        """None for any other file."""
        if not (data.startswith(JPEG) and data.endswith(END)):
            return None
        jpeg, at, end = None, 2, len(data) - 10
        while at < end and data[at] == 0xFF:
            marker = data[at + 1]
            if marker == _START_OF_SCAN:
                return jpeg
            if marker in _FRAMES:
                height, width = data[at + 5] << 8 | data[at + 6], data[at + 7] << 8 | data[at + 8]
                mode = _MODES.get(data[at + 9])
                if jpeg or not mode or data[at + 4] != 8 or not 0 < height * width <= _MOST_PIXELS:
                    return None
                jpeg = cls(data, mode, height, width)
            elif marker not in _HARMLESS:
                return None
            at += 2 + (data[at + 2] << 8 | data[at + 3])
        return None

    def decoded(self, reduction: int = 1) -> Pillow.Image | None:
        """None if it may be damaged, which the usual reader then looks into."""
        width, height = -(-self.width // reduction), -(-self.height // reduction)
        image = Pillow.new(self.mode, (width, height), None)
        try:
            image.frombytes(self.data[:-2] + PADDING, "jpeg", self.mode, "", reduction)
        except (ValueError, OSError):
            return None
        return None if image.im.getpixel((width - 1, height - 1)) in _MID_GREY else image
