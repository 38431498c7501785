"""The short way for ordinary JPEGs gives what Pillow's own reader gives."""

import io

import numpy as np
import pytest
from PIL import Image

from dataprep.formats.image.plain_jpeg import PlainJpeg
from tests.support.media import image, noise


@pytest.mark.parametrize("shape", [(1, 1, 3), (17, 33, 3), (32, 32, 3), (9, 20)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"subsampling": 0, "optimize": True},
        {"subsampling": 1, "restart_marker_blocks": 2, "comment": b"\xff\xda\xff\xc0"},
    ],
)
def test_the_pixels_are_pillows(shape, settings):
    data = image(noise(*shape), "JPEG", **settings)
    found = PlainJpeg.of(data).decoded()
    np.testing.assert_array_equal(found, Image.open(io.BytesIO(data)), strict=True)


def test_other_files_are_left_to_the_usual_reader():
    exif, pixels = Image.Exif(), noise(8, 8, 3)
    exif[0x0112] = 6
    others = [
        image(pixels),
        image(pixels, "JPEG", progressive=True),
        image(pixels, "JPEG", exif=exif),
        image(pixels, "JPEG", xmp=b"<x/>"),
        image(pixels, "JPEG", keep_rgb=True),
        image(pixels, "JPEG", mode="CMYK"),
    ]
    assert [PlainJpeg.of(data) for data in others] == [None] * len(others)


def test_no_part_of_a_file_passes_for_the_whole():
    data = image(noise(24, 24, 3), "JPEG")
    for end in range(len(data) - 8):
        jpeg = PlainJpeg.of(data[:end])
        assert jpeg is None or jpeg.decoded() is None


@pytest.mark.parametrize("lost", [3, 4, 6, 8, 12, 40])
def test_lost_last_bytes_show_although_the_end_marker_is_kept(lost):
    data = image(noise(24, 24, 3), "JPEG")
    assert PlainJpeg.of(data[: -2 - lost] + data[-2:]).decoded() is None
