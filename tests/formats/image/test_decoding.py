import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image

from dataprep.errors import DataprepError
from dataprep.formats import Want
from dataprep.steps.resize import Resize
from dataprep.table import Bad, fail
from tests.support.media import columns, image, inputs, noise, png16, read, saved, write

GREY, RGB, RGBA = noise(6, 8), noise(6, 8, 3), noise(6, 8, 4)


def folder(*contents):
    return [write(f"{number}.png", data) for number, data in enumerate(contents)]


def by_pillow(data, mode):
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF", "PPM"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.filterwarnings("error")
def test_images_of_one_kind_stay_as_they_are(pixels, format):
    found = read(*folder(image(pixels, format), image(pixels, format)))
    np.testing.assert_array_equal(found[1], pixels.reshape(6, 8, -1), strict=True)


@pytest.mark.filterwarnings("error")
def test_an_ordinary_mix_becomes_rgb():
    kinds = [("JPEG", "L"), ("GIF", "P"), ("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "RGBA")]
    contents = [image(RGB, *kind) for kind in kinds]
    found = read(*folder(*contents))
    np.testing.assert_array_equal(found, [by_pillow(data, "RGB") for data in contents])


def test_transparency_is_kept_if_no_image_is_plain_colour():
    np.testing.assert_array_equal(read(*folder(image(RGBA)))[0], RGBA)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "clear",
    [image(RGBA), image(GREY, "PNG", "P", transparency=int(GREY[0, 0]))],
    ids=["alpha", "palette"],
)
def test_transparency_is_dropped_only_on_request(clear, order):
    paths = folder(image(RGB), clear)[::order]
    with pytest.raises(DataprepError, match=r"1\.png: it is partly transparent.*`mode`"):
        read(*paths, reject=Bad)
    with warnings.catch_warnings(action="error"):
        assert [row.shape[2] for row in read(*paths, mode="rgb")] == [3, 3]
        assert [row.shape[2] for row in read(*paths, mode="rgba")] == [4, 4]


def test_a_drawing_in_the_alpha_channel_is_not_stored_blank():
    drawing = RGBA * np.array([0, 0, 0, 1], np.uint8)
    paths = folder(image(drawing))
    assert "`mode: rgba`" in read(*paths, mode="grey", reject=Bad)[0].reason
    np.testing.assert_array_equal(read(*paths, mode="rgba")[0], drawing)


def test_colour_becomes_grey_on_request():
    found = read(*folder(image(RGB)), mode="grey")[0]
    np.testing.assert_allclose(found[..., 0], RGB @ [0.299, 0.587, 0.114], atol=1)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_an_image_is_turned_upright(orientation, turns, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    found = read(*folder(image(RGB, format, exif=exif)))[0]
    np.testing.assert_array_equal(found, np.rot90(by_pillow(image(RGB, format), "RGB"), turns))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_stays_16_bit(format):
    pixels = noise(6, 8, dtype=np.uint16)
    found = read(*folder(image(pixels, format)))[0]
    np.testing.assert_array_equal(found, pixels[..., None], strict=True)


@pytest.mark.parametrize("channels", [3, 4])
def test_16_bit_colour_stays_16_bit(channels):
    pixels = noise(6, 8, channels, dtype=np.uint16)
    np.testing.assert_array_equal(read(*folder(png16(pixels)))[0], pixels, strict=True)
    np.testing.assert_array_equal(read("0.png", depth=8)[0], pixels >> 8)


def test_16_bit_colour_that_pillow_would_narrow_is_refused():
    with pytest.raises(DataprepError, match=r"more than 8 bits.*`depth`"):
        read(*folder(b"P6 1 1 65535\n" + bytes(range(6))), reject=Bad)


def test_a_float_tiff_keeps_its_values():
    pixels = np.array([[-1.5, 1e30]], np.float32)
    np.testing.assert_array_equal(read(*folder(image(pixels, "TIFF")))[0][..., 0], pixels)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "uint32"])
def test_a_tiff_keeps_its_sign(dtype):
    pixels = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype)
    tags = {256: 2, 257: 1, 258: 8 * pixels.itemsize, 262: 1, 273: 8, 279: pixels.nbytes}
    tags[339] = 2 if pixels.dtype.kind == "i" else 1
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    data = b"II*\0\x10\0\0\0" + pixels.tobytes().ljust(8) + b"\7\0" + entries + bytes(4)
    np.testing.assert_array_equal(read(*folder(data))[0][..., 0], pixels, strict=True)


def test_mixed_depths_are_scaled_only_on_request():
    paths = folder(image(np.array([[0, 255]], "u1")), image(np.array([[256, 65535]], "u2")))
    with pytest.raises(DataprepError, match=r"1\.png: its values are uint16.*`depth`"):
        read(*paths, reject=Bad)
    assert np.ravel(read(*paths, depth="8")).tolist() == [0, 255, 1, 255]
    assert np.ravel(read(*paths, depth="16")).tolist() == [0, 65535, 256, 65535]


def test_bad_files_can_be_skipped_even_at_the_start():
    whole = image(noise(64, 64, 3), "JPEG")
    found = read(*folder(b"", whole[: len(whole) // 2], b"<html>", whole), reject=Bad)
    assert [row.reason[:5] for row in found[:3]] == ["0.png", "1.png", "2.png"]
    assert found[3].shape == (64, 64, 3)


def test_frames_are_not_dropped():
    first, second = Image.fromarray(RGB), Image.fromarray(255 - RGB)
    stack = saved(lambda file: first.save(file, "TIFF", save_all=True, append_images=[second]))
    with pytest.raises(DataprepError, match="several frames"):
        read(*folder(stack))


def test_too_many_pixels_are_refused_unread():
    data = bytearray(image(GREY))
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(DataprepError, match="at most 178,956,970 pixels"):
        read(*folder(data))


def test_blocks_are_sized_by_decoded_pixels():
    files = inputs(*folder(image(np.zeros((1000, 1000, 3), "u1"))))
    assert columns(files, {"x": Want()})["x"].row_bytes == 3_000_000


@pytest.mark.parametrize("pixels", [GREY, RGB, RGBA], ids=["grey", "rgb", "rgba"])
def test_resizing_while_decoding_gives_what_pillow_gives_for_each_channel(pixels):
    column = columns(inputs(*folder(image(pixels))), {"x": Want()})["x"]
    column = Resize(size=[3, 5], filter="bicubic").on(column, fail)
    bands = Image.fromarray(pixels).split()
    expected = np.dstack([band.resize((5, 3), Image.Resampling.BICUBIC) for band in bands])
    np.testing.assert_array_equal(column.take(range(1)), expected.reshape(1, 3, 5, -1), strict=True)


def test_a_palette_gives_its_indices_on_request():
    mask = Image.fromarray(np.array([[0, 1], [2, 255]], "u1"))
    mask.putpalette(noise(768).tobytes())
    paths = folder(saved(lambda file: mask.save(file, "PNG")))
    assert read(*paths, mode="indices")[0].tolist() == [[[0], [1]], [[2], [255]]]
