"""TIFFs have the values that tifffile wrote, and only the unusual ones need the extra."""

import itertools
import struct
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from dataprep.errors import DataprepError
from dataprep.formats.image import ImageHeader, header
from dataprep.table import Bad
from tests.support.media import image, inputs, noise, read, saved, tiff, write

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
    return lambda: monkeypatch.setitem(sys.modules, "imagecodecs", None)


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
def test_an_image_is_turned_as_pillow_turns_it_with_either_codec(orientation, no_extra):
    data = tiff(GREY, extratags=[(274, "H", 1, orientation)], compression="lzw")
    exif = Image.Exif()
    exif[274] = orientation
    expected = ImageOps.exif_transpose(Image.open(write("a.png", image(GREY[..., 0], exif=exif))))
    np.testing.assert_array_equal(decoded(data)[..., 0], expected)
    assert header(*inputs("a.tif")) == ImageHeader(*expected.size[::-1], "L", GREY.dtype)
    no_extra()
    np.testing.assert_array_equal(decoded(data)[..., 0], expected)


@pytest.mark.parametrize("format", ["image", "tiff"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_at_zero_needs_a_choice(dtype, format):
    pixels = noise(6, 8, 1, dtype=dtype)
    negative = np.iinfo(dtype).max - pixels
    paths = write("1.tif", tiff(pixels)), write("2.tif", tiff(negative, photometric="miniswhite"))
    with pytest.raises(
        DataprepError, match=r"2\.tif: it stores white as 0.*`white_at_zero: invert`"
    ):
        read(*paths, format=format, reject=Bad)
    for choice, second in {"invert": pixels, "keep": negative}.items():
        rows = read(*paths, format=format, white_at_zero=choice)
        np.testing.assert_array_equal(np.squeeze(rows), np.squeeze([pixels, second]))


def test_a_mode_chooses_between_the_picture_and_the_stored_values():
    data = tiff(GREY, photometric="miniswhite")
    np.testing.assert_array_equal(decoded(data, mode="grey"), 255 - GREY)
    np.testing.assert_array_equal(decoded(data, white_at_zero="by_depth"), GREY)
    np.testing.assert_array_equal(decoded(data, mode="indices"), GREY)


def test_a_fax_looks_as_in_a_viewer_and_a_mask_keeps_its_bits():
    bits = GREY > 128
    data = retagged(image(bits[..., 0], "TIFF", compression="group4"), PhotometricInterpretation=0)
    np.testing.assert_array_equal(decoded(data), 255 * ~bits)
    np.testing.assert_array_equal(decoded(data, mode="indices"), bits.astype("u1"), strict=True)


def nodata_tag(text):
    return [(42113, "s", 0, text)]


@pytest.mark.parametrize("format", ["image", "tiff"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_tiles_that_a_sparse_file_leaves_out_are_blank_or_missing(compression, format):
    tile = noise(16, 16) | 1
    expected = np.pad(tile, [(0, 16), (0, 16)])

    def sparse(dtype, **settings):
        tiles = iter([tile.astype(dtype), None, None, None])
        settings |= {"shape": (32, 32), "tile": (16, 16), "compression": compression}
        data = saved(lambda stream: tifffile.imwrite(stream, tiles, dtype=dtype, **settings))
        return decoded(data, format=format).squeeze()

    np.testing.assert_array_equal(sparse("u1"), expected)
    marked = sparse("f4", extratags=nodata_tag("-3.40282e+38"))
    np.testing.assert_array_equal(marked, np.where(expected, expected, np.nan))


@pytest.mark.parametrize("format", ["image", "tiff"])
@pytest.mark.parametrize("bands", [1, 3])
def test_what_lerc_masks_out_is_missing(bands, format):
    values = noise(32, 32, bands).astype("f4").squeeze()
    valid = noise(32, 32) > 50
    tiles = iter([imagecodecs.lerc_encode(values, masks=valid, version=4)])
    settings = {"dtype": "f4", "tile": (32, 32), "compression": "lerc", "shape": values[:20].shape}
    settings["photometric"] = "rgb" if bands == 3 else None
    data = saved(lambda stream: tifffile.imwrite(stream, tiles, **settings))
    values[~valid] = np.nan
    np.testing.assert_array_equal(decoded(data, format=format).squeeze(), values[:20])


@pytest.mark.parametrize("format", ["image", "tiff"])
@pytest.mark.parametrize(
    ("mark", "text"), [(-9999, "-9999"), (-1.1, "-1.1"), (np.finfo("f4").min, "-3.40282e+38")]
)
def test_floats_that_stand_for_no_data_are_missing(mark, text, format):
    values = np.where(RGB > 200, mark, RGB.astype("f4")).astype("f4")
    data = tiff(values, extratags=nodata_tag(text))
    np.testing.assert_array_equal(decoded(data, format=format), np.where(RGB > 200, np.nan, RGB))
    np.testing.assert_array_equal(decoded(data, format=format, nodata="keep"), values)


@pytest.mark.parametrize("format", ["image", "tiff"])
@pytest.mark.parametrize("marked_by", ["tag", "mask"])
def test_integers_that_stand_for_no_data_need_a_choice(marked_by, format):
    def scene(valid, **options):
        def save(stream):
            tags = nodata_tag("-32768") if marked_by == "tag" else []
            with tifffile.TiffWriter(stream) as file:
                file.write(np.where(valid, heights, -32768), extratags=tags, metadata=None)
                if marked_by == "mask":
                    file.write(valid, photometric="mask", subfiletype=4, metadata=None)

        return decoded(saved(save), format=format, reject=Bad, **options).squeeze()

    heights, valid = GREY[..., 0].astype("i2"), noise(18, 21, seed=1) > 50
    np.testing.assert_array_equal(scene(valid | True), heights, strict=True)
    with pytest.raises(DataprepError, match=r"as no data, and stores -32768.*`nodata: nan`"):
        scene(valid)
    for choice, value in [("nan", np.float32("nan")), ("0", 0), ("keep", -32768)]:
        expected = np.where(valid, heights, value)
        np.testing.assert_array_equal(scene(valid, nodata=choice), expected, strict=True)


def test_a_mask_keeps_the_label_that_stands_for_no_data():
    labels = np.array([[[0], [255]]], np.uint8)
    data = tiff(labels, extratags=nodata_tag("255"))
    np.testing.assert_array_equal(decoded(data, mode="mask"), labels)


def test_a_palette_gives_colours_or_indices():
    data = tiff(GREY, photometric="palette", colormap=PALETTE)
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


def test_a_palette_with_alpha_gives_what_pillow_shows():
    picture = Image.frombytes("PA", (3, 2), noise(12).tobytes())
    picture.putpalette(noise(768).tobytes())
    data = saved(lambda stream: picture.save(stream, "TIFF"))
    np.testing.assert_array_equal(decoded(data), picture.convert("RGBA"))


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
        (tiff(GREY, compression="lzw", photometric="miniswhite"), {"mode": "indices"}, GREY),
        (tiff(GREY >> 4, bitspersample=4), {"mode": "indices"}, GREY >> 4),
        (tiff(GREY / np.float32(3), compression="lzw", predictor=True), {}, GREY / np.float32(3)),
        (tiff(deep[..., :1], compression="lzw", tile=(16, 16)), {}, deep[..., :1]),
    ]
    no_extra()
    for data, options, expected in cases:
        np.testing.assert_array_equal(decoded(data, **options), expected)


@pytest.mark.filterwarnings("ignore")
def test_a_missing_extra_is_named_and_never_skipped_but_damage_is(no_extra):
    whole = tiff(GREY)
    paths = [write("1.tif", whole), write("2.tif", whole[:-50]), write("3.tif", whole[:6])]
    unusual = write("4.tif", tiff(noise(4, 4, 6), compression="lzw"))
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


@pytest.mark.parametrize("format", ["image", "tiff"])
def test_files_that_differ_in_scale_have_to_be_unscaled(format):
    def scaled(scale):
        item = f'<Item name="SCALE" sample="1" role="scale">{scale}</Item>'
        tags = [(42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>")]
        return write(f"{scale}.tif", tiff(RGB, extratags=tags))

    np.testing.assert_array_equal(read(scaled(0.5), format=format), [RGB])
    paths = scaled(0.5), scaled(3)
    with pytest.raises(DataprepError, match=r"3\.tif: its bands have .*`unscale: true`"):
        read(*paths, format=format, reject=Bad)
    expected = [RGB * [1, 0.5, 1], RGB * [1, 3, 1]]
    np.testing.assert_array_equal(read(*paths, format=format, unscale=True), expected)
