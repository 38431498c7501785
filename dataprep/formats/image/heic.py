"""HEIC, in which phones save photographs. libheif turns them upright by itself."""

from typing import IO

import numpy as np

from dataprep.formats.each_file import needs_decoder
from dataprep.formats.image.picture import (
    PIXEL_LIMIT,
    Picture,
    Pixels,
    several_frames,
    too_many_pixels,
)


class Heic(Picture):
    def __init__(self, stream: IO[bytes]) -> None:
        with needs_decoder("heic", "a HEIC image"):
            import pi_heif

        # Values of 10 or 12 bits come in the high bits of 16.
        file = pi_heif.open_heif(stream, convert_hdr_to_8bit=False)
        if len(file) > 1:
            raise several_frames()
        self._image = file[0]
        height, width = self.size()
        if height * width > PIXEL_LIMIT:
            raise too_many_pixels()
        channels, _, deep = self._image.mode.partition(";")
        self.mode = {"I": "L", "RGBa": "RGBA"}.get(channels, channels)
        self.dtype = np.dtype(np.uint16 if deep else np.uint8)

    def size(self) -> tuple[int, int]:
        width, height = self._image.size
        return height, width

    def pixels(self) -> Pixels:
        # A copy: libheif frees its pixels with the image, even while an array still views them.
        return np.atleast_3d(np.array(self._image))
