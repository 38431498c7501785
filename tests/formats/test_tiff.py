"""TIFFs have the values that tifffile wrote, and only the unusual ones need it to be read."""

import itertools
import struct
import sys

import numpy as np
import pytest
import tifffile

from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats.image import Header, header
from dataprep.table import Bad
from tests.support.media import inputs, noise, read, saved, tiff, write

pytestmark = pytest.mark.filterwarnings("error")
GREY, RGB = noise(18, 21, 1), noise(18, 21, 3)
PALETTE = noise(3, 256, dtype=np.uint16)


def decoded(data, **options):
    return read(write("a.tif", data), **options)[0]


def retagged(data, **values):
    with tifffile.TiffFile(write("retagged.tif", data), mode="r+b") as file:
        for name, value in values.items():
            file.pages.first.tags[name].overwrite(value)
    with open("retagged.tif", "rb") as file:
        return file.read()


@pytest.fixture
def no_extra(monkeypatch):
    return lambda: monkeypatch.setitem(sys.modules, "tifffile", None)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("photometric", "bands", "extras"),
    [
        ("minisblack", 1, []),
        ("minisblack", 2, [0]),
        ("minisblack", 6, [0] * 5),
        ("minisblack", 13, [0] * 12),
        ("rgb", 3, []),
        ("rgb", 4, [0]),
        ("rgb", 4, [1]),
        ("rgb", 4, [2]),
        ("rgb", 5, [2, 0]),
    ],
)
def test_every_layout_keeps_its_values(photometric, bands, extras, dtype):
    pixels = noise(18, 21, bands, dtype=np.int16).astype(dtype)
    for order, compression, planes in itertools.product(
        "<>", [None, "lzw"], ["contig", "separate"]
    ):
        data = tiff(
            pixels,
            photometric=photometric,
            extrasamples=extras,
            byteorder=order,
            compression=compression,
            planarconfig=planes,
        )
        np.testing.assert_array_equal(decoded(data), pixels, strict=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"tile": (16, 16)},
        {"tile": (16, 16), "planarconfig": "separate"},
        {"rowsperstrip": 5},
        {"bigtiff": True},
        {"bigtiff": True, "byteorder": ">"},
        {"compression": "zstd"},
        {"compression": "png"},
        {"compression": "webp", "compressionargs": {"lossless": True}},
        {"compression": "deflate", "predictor": True},
    ],
    ids=str,
)
def test_how_the_pixels_are_stored_changes_nothing(settings):
    np.testing.assert_array_equal(decoded(tiff(RGB, photometric="rgb", **settings)), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_libraries_turn_an_image_alike(orientation):
    tag = [(274, "H", 1, orientation)]
    by_pillow = decoded(tiff(GREY, extratags=tag))
    by_tifffile = decoded(tiff(GREY.astype("f8"), extratags=tag))
    np.testing.assert_array_equal(by_tifffile, by_pillow)
    assert header(*inputs("a.tif")) == Header(*by_pillow.shape[:2], "L", np.dtype("f8"))


@pytest.mark.parametrize("compression", [None, "png"], ids=["pillow", "tifffile"])
def test_white_at_zero_is_kept_unless_a_mode_asks_for_the_picture(compression):
    data = tiff(GREY, photometric="miniswhite", compression=compression)
    with pytest.warns(DataprepWarning, match="stores white as 0.*`mode`"):
        np.testing.assert_array_equal(decoded(data), GREY)
    np.testing.assert_array_equal(decoded(data, mode="grey"), 255 - GREY)
    np.testing.assert_array_equal(decoded(data, mode="indices"), GREY)


def test_a_fax_looks_as_in_a_viewer_and_a_mask_keeps_its_bits():
    bits = GREY > 128
    data = tiff(bits, photometric="miniswhite")
    with pytest.warns(DataprepWarning, match="is inverted.*indices"):
        np.testing.assert_array_equal(decoded(data), 255 * ~bits)
    np.testing.assert_array_equal(decoded(data, mode="indices"), bits.astype("u1"), strict=True)


@pytest.mark.parametrize("compression", [None, "png"], ids=["pillow", "tifffile"])
def test_a_palette_gives_colours_or_indices(compression):
    data = tiff(GREY, photometric="palette", colormap=PALETTE, compression=compression)
    np.testing.assert_array_equal(decoded(data, mode="rgb"), PALETTE.T[GREY[..., 0]] >> 8)
    np.testing.assert_array_equal(decoded(data, mode="indices"), GREY)


@pytest.mark.parametrize(("photometric", "bands"), [("separated", 4), ("cielab", 3), ("ycbcr", 3)])
def test_other_colour_spaces_convert_alike_in_either_layout(photometric, bands):
    pixels = noise(6, 8, bands)
    first, second = (
        decoded(tiff(pixels, photometric=photometric, planarconfig=planes), mode="rgb")
        for planes in ("contig", "separate")
    )
    np.testing.assert_array_equal(first, second)


def test_a_fourth_band_is_dropped_only_on_request():
    four = tiff(np.dstack([RGB, GREY]), photometric="rgb", extrasamples=[0])
    paths = [write("1.tif", tiff(RGB, photometric="rgb")), write("2.tif", four)]
    with pytest.raises(DataprepError, match=r"2\.tif: it has 4 bands.*`mode: rgb`"):
        read(*paths, reject=Bad)
    np.testing.assert_array_equal(read(*paths, mode="rgb"), [RGB, RGB])
    with pytest.raises(DataprepError, match="it has 13 bands"):
        decoded(tiff(noise(4, 4, 13)), mode="rgb")


def test_many_bands_can_be_narrowed():
    pixels = noise(4, 4, 6, dtype=np.uint16)
    np.testing.assert_array_equal(decoded(tiff(pixels), depth=8), pixels >> 8)


def test_overviews_are_not_frames():
    def save(stream):
        with tifffile.TiffWriter(stream) as file:
            file.write(RGB)
            file.write(RGB[::2, ::2], subfiletype=1)

    np.testing.assert_array_equal(decoded(saved(save)), RGB)


def test_plain_tiffs_need_no_extra(no_extra):
    deep = noise(6, 8, 3, dtype=np.uint16)
    cases = [
        (tiff(RGB, photometric="rgb", compression="lzw", planarconfig="separate"), {}, RGB),
        (tiff(deep[..., :1], byteorder=">", compression="deflate"), {}, deep[..., :1]),
        (tiff(deep, photometric="rgb"), {"depth": 8}, deep >> 8),
        (tiff(np.dstack([RGB, GREY]), photometric="rgb", extrasamples=[0]), {"mode": "rgb"}, RGB),
    ]
    no_extra()
    for data, options, expected in cases:
        np.testing.assert_array_equal(decoded(data, **options), expected)


@pytest.mark.filterwarnings("ignore")
def test_a_missing_extra_is_named_and_never_skipped_but_damage_is(no_extra):
    whole = tiff(GREY)
    paths = [write("1.tif", whole), write("2.tif", whole[:-50]), write("3.tif", whole[:6])]
    unusual = write("4.tif", tiff(noise(4, 4, 6)))
    no_extra()
    assert [isinstance(row, Bad) for row in read(*paths, reject=Bad)] == [False, True, True]
    with pytest.raises(DataprepError, match=r"4\.tif: .*6 bands.*'tiff' extra"):
        read(*paths, unusual, reject=Bad)


@pytest.mark.parametrize("bands", [1, 6])
@pytest.mark.parametrize("compression", [None, "deflate"])
@pytest.mark.parametrize("rows", [{}, {"RowsPerStrip": 19}, {"RowsPerStrip": 5000}])
def test_a_header_that_claims_more_rows_is_refused(bands, compression, rows):
    data = tiff(noise(18, 21, bands), compression=compression)
    with pytest.raises(DataprepError, match="truncated or damaged"):
        decoded(retagged(data, ImageLength=max(19, *rows.values(), 0), **rows) + bytes(500))


@pytest.mark.parametrize(("side", "limit"), [(60_000, "178,956,970 pixels"), (13_000, "2.* GB")])
def test_an_absurd_size_is_refused_unread(side, limit):
    data = retagged(tiff(noise(4, 4, 13)), ImageLength=side, ImageWidth=side)
    with pytest.raises(DataprepError, match=f"at most {limit}"):
        decoded(data)


def test_what_cannot_be_read_is_not_called_damaged():
    for data in (tiff(GREY.astype("c8")), retagged(tiff(GREY), Compression=34661)):
        with pytest.raises(DataprepError, match="cannot") as caught:
            decoded(data)
        assert "damaged" not in str(caught.value)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tag", [(700, "H", 2, (1, 2)), (282, "s", 0, "72"), (40965, "I", 1, 8)])
def test_odd_metadata_is_passed_over(tag):
    placeholder = (65000, *tag[1:])
    data = tiff(GREY, extratags=[placeholder])
    data = data.replace(struct.pack("<H", 65000), struct.pack("<H", tag[0]), 1)
    np.testing.assert_array_equal(decoded(data), GREY)
