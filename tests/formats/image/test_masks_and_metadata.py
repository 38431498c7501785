"""Masks, transparency, odd metadata, headers that lie, and HEIC."""

import gzip
import re
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from dataprep.errors import DataprepError
from dataprep.formats.image import header
from dataprep.table import Bad
from tests.support.media import image, inputs, noise, png16, png_chunk, read, saved, tiff, write

GREY, RGB = noise(6, 8), noise(6, 8, 3)
LABELS = np.array([[0, 1, 2, 3]], np.uint8)
DATA = Path(__file__).parent / "data"
"""Two HEICs of 64 by 96 pixels, whose left half is RED and right half BLUE, from pillow-heif."""
RED, BLUE = (200, 40, 40), (40, 40, 200)
PNG_HEADER = 33


def decoded(data, **options):
    return read(write("a.png", data), **options)[0]


def palette_image(format, **settings):
    picture = Image.fromarray(LABELS)
    picture.putpalette(noise(12).tobytes())
    return saved(lambda stream: picture.save(stream, format, **settings))


def grey_png(width, height, bits, lines):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + line for line in lines)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + png_chunk(b"IEND")


def with_segment(jpeg, marker, body):
    return jpeg[:2] + bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body + jpeg[2:]


def exif(*entries):
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + fields + bytes(4)


@pytest.mark.parametrize(
    "data",
    [
        palette_image("PNG"),
        palette_image("PNG", transparency=0),
        palette_image("GIF"),
        palette_image("BMP"),
        image(LABELS),
        grey_png(4, 1, 2, [bytes([0b00011011])]),
        grey_png(4, 1, 4, [b"\x01\x23"]),
        b"P5 4 1 20\n" + LABELS.tobytes(),
        b"P2 4 1 3\n0 1 2 3\n",
        tiff(LABELS[..., None], bitspersample=4),
    ],
    ids=lambda data: ascii(data[:4]),
)
@pytest.mark.filterwarnings("error")
def test_indices_are_the_stored_values(data):
    np.testing.assert_array_equal(decoded(data, mode="indices"), LABELS[..., None], strict=True)


def test_indices_of_other_depths_are_never_scaled():
    paths = [write("1.png", image(LABELS > 1)), write("2.png", image(LABELS * np.uint16(100)))]
    assert np.ravel(read(*paths, mode="indices", depth=16)).tolist() == [
        0,
        0,
        1,
        1,
        0,
        100,
        200,
        300,
    ]
    with pytest.raises(DataprepError, match="index 300 does not fit"):
        read(*paths, mode="indices", depth=8)


def test_colours_have_no_indices():
    with pytest.raises(DataprepError, match="3 channels, but `mode: indices`"):
        decoded(image(RGB), mode="indices", reject=Bad)


@pytest.mark.parametrize("depth", [None, 8])
def test_a_deep_image_does_not_lose_its_transparent_colour(depth):
    pixels = noise(2, 2, 3, dtype=np.uint16)
    plain = png16(pixels)
    key = png_chunk(b"tRNS", pixels[0, 0].astype(">u2").tobytes())
    keyed = write("keyed.png", plain[:PNG_HEADER] + key + plain[PNG_HEADER:])
    options = {"depth": depth} if depth else {}
    assert (read(keyed, **options)[0][..., 3] > 0).tolist() == [[False, True], [True, True]]
    with pytest.raises(DataprepError, match="partly transparent"):
        read(write("plain.png", plain), keyed, **options)


def test_deep_alpha_is_dropped_on_request():
    pixels = noise(2, 2, 4, dtype=np.uint16)
    np.testing.assert_array_equal(decoded(png16(pixels), mode="rgb"), pixels[..., :3])


def test_the_byte_that_a_bmp_calls_unused_is_dropped():
    pixels = noise(6, 8, 4)
    np.testing.assert_array_equal(decoded(image(pixels, "BMP")), pixels[..., :3])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation):
    data = image(RGB, exif=exif((0x112, 3, 1, bytes([orientation]))))
    expected = np.asarray(ImageOps.exif_transpose(Image.open(write("b.png", data))))
    np.testing.assert_array_equal(decoded(data), expected)


@pytest.mark.parametrize(
    ("entries", "segment"),
    [
        ([(0x11A, 2, 3, b"72")], (0xFE, b"")),
        ([(0x11A, 2, 2, b"7"), (0x128, 3, 1, b"\2")], (0xFE, b"")),
        ([(0x8769, 4, 1, b"\xff\xff")], (0xFE, b"")),
        ([], (0xE2, b"ICC_PROFILE\0")),
        ([], (0xE2, b"MPF\0II*\0")),
        ([], (0xED, b"Photoshop 3.0\08BIM\4\4")),
        ([], (0xE0, b"JFIF")),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_jpeg_with_odd_metadata_is_read_and_turned(entries, segment):
    plain = image(RGB, "JPEG")
    odd = with_segment(plain, 0xE1, exif((0x112, 3, 1, b"\6"), *entries))
    expected = np.rot90(Image.open(write("plain.jpg", plain)), -1)
    np.testing.assert_array_equal(decoded(with_segment(odd, *segment)), expected)
    assert header(*inputs("a.png")).height == 8


@pytest.mark.parametrize("place", [PNG_HEADER, -12], ids=["before", "after"])
@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"eXIf", b"nonsense"),
        png_chunk(b"pHYs", b"\1"),
        png_chunk(b"tEXt", b"Title\0x")[:-4] + bytes(4),
        png_chunk(b"zTXt", b"Notes\0\0" + zlib.compress(bytes(3_000_000))),
        png_chunk(b"iCCP", b"p\0\7"),
        png_chunk(b"tEXt", b"Raw profile type exif\0\n\n\nnot hex"),
    ],
    ids=lambda chunk: chunk[4:8].decode(),
)
def test_a_png_with_odd_metadata_is_read(chunk, place):
    plain = image(RGB)
    np.testing.assert_array_equal(decoded(plain[:place] + chunk + plain[place:]), RGB)


@pytest.mark.parametrize(("width", "height"), [(8, 7), (13_000, 13_000)])
def test_a_png_with_fewer_rows_than_it_claims_is_bad(width, height):
    with pytest.raises(DataprepError, match=f"header gives a height of {height:,}"):
        decoded(grey_png(width, height, 8, [line.tobytes() for line in GREY]))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_no_plain_image_is_taken_for_a_short_one(mode):
    for value in range(256):
        data = image(np.full((2, 3), value, np.uint8), mode=mode)
        expected = Image.open(write("b.png", data)).convert("RGBA")
        np.testing.assert_array_equal(decoded(data, mode="rgba"), expected)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_blocks": 3}])
@pytest.mark.parametrize("ending", [b"\xff\xd9", b"\xff\xd9trailer", bytes(9000)], ids=len)
def test_a_jpeg_that_is_cut_short_is_bad_however_it_ends(mode, settings, ending):
    whole = image(noise(48, 48, 3), "JPEG", mode, **settings)
    scans = [match.start() for match in re.finditer(b"\xff\xda", whole)]
    ends = [*range(scans[0] + 20, len(whole) - 80, 97), *scans[1:], len(whole) - 80]
    cuts = [write(f"{end}.jpg", whole[:end] + ending) for end in ends]
    expected = np.atleast_3d(Image.open(write("a.jpg", whole)).convert(mode.replace("CMYK", "RGB")))
    first, second, *rows = read("a.jpg", write("b.jpg", whole + ending), *cuts, reject=Bad)
    np.testing.assert_array_equal([first, second], [expected, expected])
    assert [end for end, row in zip(ends, rows, strict=True) if not isinstance(row, Bad)] == []


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF"])
def test_a_program_that_lets_pillow_load_truncated_images_changes_nothing(format, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = image(noise(64, 64, 3), format)
    with pytest.raises(DataprepError, match="truncated"):
        decoded(whole[: len(whole) // 2], mode="rgb")
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_with_a_grey_border_is_not_taken_for_a_short_one(settings):
    pixels = np.pad(noise(32, 64, 3), [(0, 32), (0, 0), (0, 0)], constant_values=128)
    assert decoded(image(pixels, "JPEG", **settings))[-1, -1].tolist() == [128] * 3


def test_a_jpeg_far_too_small_for_its_header_is_bad():
    data = image(GREY, "JPEG").replace(b"\x08\0\6\0\x08", b"\x08" + struct.pack(">HH", 9000, 9000))
    with pytest.raises(DataprepError, match="header gives a height of 9,000"):
        decoded(data)


@pytest.mark.parametrize(
    "data",
    [
        image(RGB, "JPEG2000"),
        image(RGB, "AVIF"),
        image(RGB, "QOI"),
        b'<?xml version="1.0"?>\n<svg/>',
        image(GREY, "JPEG").replace(b"\xc0\0\x0b\x08", b"\xc1\0\x0b\x0c"),
    ],
    ids=["jpeg 2000", "avif", "qoi", "svg", "12-bit jpeg"],
)
def test_a_format_that_is_not_read_is_not_called_damaged(data):
    with pytest.raises(DataprepError, match="Convert it to PNG") as caught:
        decoded(data)
    assert "damaged" not in str(caught.value)


def test_a_compressed_image_is_read():
    path = write("a.tif.gz", gzip.compress(tiff(noise(4, 4, 6))))
    np.testing.assert_array_equal(read(path)[0], noise(4, 4, 6))


def test_a_heic_is_turned_upright_once_whatever_its_name():
    for path in (DATA / "sideways.heic", write("a.jpg", (DATA / "sideways.heic").read_bytes())):
        found = read(path)[0]
        assert (found.shape, found.dtype) == ((96, 64, 3), np.uint8)
        np.testing.assert_allclose(found[[10, 80], 30], [RED, BLUE], atol=4)
        assert header(*inputs(path)).height == 96


def test_a_deep_heic_keeps_its_depth():
    found = read(DATA / "10-bit.heic")[0]
    np.testing.assert_allclose(found[30, [10, 80]] / 257, [RED, BLUE], atol=4)
    np.testing.assert_array_equal(read(DATA / "10-bit.heic", depth=8)[0], found >> 8)


def test_a_heic_without_the_extra_is_never_skipped(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(DataprepError, match=r"sideways\.heic: .*'heic' extra"):
        read(write("a.png", image(RGB)), DATA / "sideways.heic", reject=Bad)


@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_anywhere_is_whole_or_bad():
    files = [image(RGB), image(RGB, "JPEG"), tiff(RGB, photometric="rgb", compression="lzw")]
    files += [tiff(noise(6, 8, 5), compression="deflate"), (DATA / "sideways.heic").read_bytes()]
    for data in files:
        cuts = [write(f"{end}.png", data[:end]) for end in range(0, len(data), 7)]
        whole, *rows = read(write("whole.png", data), *cuts, reject=Bad)
        assert all(isinstance(row, Bad) or np.array_equal(row, whole) for row in rows)


@pytest.mark.parametrize("name", ["sideways.heic", "10-bit.heic"])
def test_a_heics_pixels_outlive_its_decoder(name):
    rows = read(*[DATA / name] * 20)
    for row in rows:
        assert (row if row.base is None else row.base).flags.owndata
        np.testing.assert_array_equal(row, rows[0])


@pytest.mark.parametrize("dtype", [">u1", ">u2"])
@pytest.mark.parametrize("size", [(13, 11), (2, 3)])
def test_an_interlaced_png_is_read_unless_it_lacks_a_row(dtype, size):
    pixels = noise(*size, 3, dtype=np.dtype(dtype[1:])).astype(dtype)
    passes = [pixels[::8, ::8], pixels[::8, 4::8], pixels[4::8, ::4], pixels[::4, 2::4]]
    passes += [pixels[2::4, ::2], pixels[::2, 1::2], pixels[1::2]]
    rows = [b"\0" + row.tobytes() for each in passes for row in each if row.size]

    def png(rows):
        head = struct.pack(">IIBBBBB", *size[::-1], 8 * pixels.itemsize, 2, 0, 0, 1)
        chunks = {b"IHDR": head, b"IDAT": zlib.compress(b"".join(rows)), b"IEND": b""}
        return b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, chunks, chunks.values()))

    np.testing.assert_array_equal(decoded(png(rows)), pixels)
    with pytest.raises(DataprepError, match="fewer pixels"):
        decoded(png(rows[:-1]))
