"""Advice on images, masks and annotations."""

import io
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import dataprep
from tests.support.advice import Case, Swap, after, before, each, follow, grey, one, write
from tests.support.annotations import coco
from tests.support.commands import run
from tests.support.media import image, noise, png16, png_chunk
from tests.support.recipes import build, recipe, refusal


def tiff(*stacks):
    def save(path):
        with tifffile.TiffWriter(path) as writer:
            for stack in stacks:
                writer.write(stack, photometric="rgb" if stack.shape[-1] == 3 else "minisblack")

    return save


ONE_BOX = {
    "images": [{"id": 1, "file_name": "1.png", "width": 4, "height": 4}],
    "categories": [{"id": 1, "name": "cat"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 2]}],
}


EYE = np.eye(4, dtype=np.uint8)
PHOTO = {"a/1.png": np.dstack([EYE * 200] * 3)}
MASKED = PHOTO | {"b/1.png": EYE}
BOXED = PHOTO | {"c.json": ONE_BOX}
PNG, BMP = image(grey(7)), image(grey(7), "BMP")
ONE_OUTLINE = coco(
    {"2.png": (4, 4, [(7, [0, 0, 4, 4], {"segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]})])}, {7: "cat"}
)
RED = np.array([[[0, 0, 0], [255, 0, 0]]], np.uint8)


def masked(steps="[]"):
    mask = "{from: b/1.png, kind: mask, follows: y}"
    return f"sources: {{y: {{from: a/1.png, steps: {steps}}}, x: {mask}}}"


def boxed(keys, steps="[]", others=""):
    return f"sources: {{y: {{from: a/1.png, steps: {steps}}}, x: {{from: c.json, {keys}}}{others}}}"


def photo(keys):
    return one(f"from: a/1.png, {keys}")


@each(
    Case(
        "set the format's `depth`",
        {"1.png": grey(1), "2.png": grey(512, np.uint16)},
        "sources: {x: {from: '*.png', format: {name: image<<|, depth: 8>>}}}",
        [[[[1]]], [[[2]]]],
    ),
    Case(
        "Set the format's `depth` to 8",
        {"1.png": png16(np.array([[[512, 512, 513]]], np.uint16))},
        "sources: {x: {from: 1.png, format: {name: image, mode: grey<<|, depth: 8>>}}}",
        [[[[2]]]],
    ),
    Case(
        "Choose one with the format's `series`",
        {"1.tif": tiff(grey(1, shape=(2, 4, 4)), grey(2, shape=(5, 2, 2)))},
        "sources: {x: {from: 1.tif, format: {name: tiff<<|, series: 1>>}}}",
        (1, 5, 2, 2),
    ),
    Case(
        "put null in `shape`",
        {"1.png": grey(1), "2.png": grey(2, shape=(2, 1))},
        "sources: {x: {from: '*.png'<<|, shape: [null, 1, 1]>>}}",
        [[[[1]]], [[[2]], [[2]]]],
    ),
    Case(
        "Add a `transpose` step",
        {"1.png": grey(1, shape=(4, 5, 3))},
        "sources: {x: {from: 1.png, shape: [3, 4, 5]<<|, steps: {transpose: [2, 0, 1]}>>}}",
        (1, 3, 4, 5),
    ),
    Case(
        "`{size: ..., axes: 0}` for the first axis alone",
        {"t.npy": np.ones((1, 28, 28))},
        "sources: {x: {from: t.npy, steps: {crop: <<24|{size: 24, axes: 0}>>}}}",
        (1, 24, 28),
    ),
    Case(
        "Give two sizes for height and width",
        {"t.npy": np.ones((1, 5, 6, 7))},
        "sources: {x: {from: t.npy, axes: [batch, depth, height, width], "
        "steps: {crop: <<2|[2, 2]>>}}}",
        (1, 5, 2, 2),
    ),
    Case(
        "Put `transpose` later",
        {"a/1.png": grey(1, shape=(4, 5, 3)), "b/1.png": grey(2, shape=(4, 5, 3))},
        "sources: {y: {from: b/*.png, stored: false}, x: {from: a/*.png, steps: "
        "[<<{transpose: [2, 0, 1]}, |>>{stack: [y]}<<|, {transpose: [2, 0, 1]}>>]}}",
        (1, 6, 4, 5),
    ),
    Case(
        "Leave out `depth`",
        {"1.tif": tiff(grey(2, shape=(1, 1)))},
        "sources: {x: {from: 1.tif, format: {name: image, unscale: true<<, depth: 8|>>}}}",
        [[[[2]]]],
    ),
    Case(
        "Convert it to PNG",
        {"1.jp2": EYE, "1.png": EYE},
        one("from: 1.<<jp2|png>>, format: image"),
        [EYE[..., None].tolist()],
    ),
    Case(
        "Save it as such a PNG, or set the format's `depth` to 8",
        {"1.ppm": b"P6 1 1 65535\n" + bytes([2, 2] * 3)},
        one("from: 1.ppm, format: {name: image<<|, depth: 8>>}"),
        [[[[2, 2, 2]]]],
    ),
    Case(
        "Save it as another",
        {"1.tif": Swap(tiff(grey(2, "c8")), tiff(grey(2, "f4")))},
        one("from: 1.tif"),
        [[[[2]]]],
    ),
    Case(
        "only one of them",
        PHOTO,
        photo("steps: {resize: {shorter: 2<<, longer: 8|>>}}"),
        (1, 2, 2, 3),
    ),
    Case(
        "`fast` has no effect here",
        PHOTO,
        photo("steps: [<<{crop: [4, 4]}, |>>{resize: {size: [2, 2], fast: true}}]"),
        (1, 2, 2, 3),
        stops=False,
    ),
    Case(
        "To read files by their paths, name them in `from`",
        {"1.png": grey(7), "t.txt": "1.png\n"},
        one("from: <<t.txt, steps: {decode: image}|1.png>>"),
        [[[[7]]]],
    ),
    Case(
        "Apple's format CgBI",
        {"1.png": Swap(PNG[:8] + png_chunk(b"CgBI", bytes(4)) + PNG[8:33], PNG)},
        one("from: 1.png"),
        [[[[7]]]],
    ),
    Case(
        "Convert it to PNG or TIFF",
        {
            "1.jpg": image(grey(7), "JPEG").replace(b"\xc0\0\x0b\x08", b"\xc1\0\x0b\x0c"),
            "1.png": grey(999, np.uint16),
        },
        one("from: 1.<<jpg|png>>"),
        [[[[999]]]],
    ),
    Case(
        "this kind of image cannot be read",
        {"1.bmp": BMP[:30] + b"\4" + BMP[31:], "1.png": PNG},
        one("from: 1.<<bmp|png>>"),
        [[[[7]]]],
    ),
    Case(
        "An image takes [height, width]",
        PHOTO,
        photo("steps: {resize: [2, 2<<, 3|>>]}"),
        (1, 2, 2, 3),
    ),
)
def test_advice_on_images(case):
    follow(case)


@each(
    Case(
        "`threshold: 128`",
        {"1.jpg": np.eye(8, dtype=np.uint8) * 255},
        "sources: {x: {from: '*.jpg', kind: mask<<|, format: {name: image, threshold: 128}>>}}",
        [np.eye(8).tolist()],
    ),
    Case(
        "Give it `follows: y`",
        {"a/1.png": grey(1, shape=(4, 4)), "b/1.png": np.eye(4, dtype=np.uint8)},
        "sources: {y: {from: a/*.png, steps: {crop: [2, 2]}}, "
        "x: {from: b/*.png, kind: mask<<|, follows: y>>}}",
        [[[1, 0], [0, 1]]],
    ),
    Case(
        "as in `classes: [background, cat]`",
        {
            "a/1.png": grey(1, shape=(2, 2)),
            "b/2.png": grey(2, shape=(2, 2)),
            "masks/2.png": np.array([[255, 0], [0, 1]], np.uint8),
            "coco.json": coco(
                {
                    "1.png": (
                        2,
                        2,
                        [(7, [0, 0, 2, 1], {"segmentation": [[0, 0, 2, 0, 2, 1, 0, 1]]})],
                    )
                },
                {7: "cat"},
            ),
        },
        "sources: {y: {from: [{from: a/*.png}, {from: b/*.png}]}, x: {kind: mask, follows: y, "
        "from: [{from: coco.json, format: coco, select: mask}, {from: masks/*.png}], "
        "ignore: 255<<|, classes: [background, cat]>>}}",
        [[[1, 1], [0, 0]], [[255, 0], [0, 1]]],
    ),
    Case(
        "Give its source `colours`, with their labels",
        {"1.png": RED},
        one("from: 1.png, kind: mask<<|, colours: [[0, 0, 0], [255, 0, 0]]>>"),
        [[[0, 1]]],
    ),
    Case(
        "To take the values, give its source `colours`",
        {"1.png": np.array([[[0, 0, 0, 0], [9, 9, 9, 255]]], np.uint8)},
        one("from: 1.png, kind: mask<<|, colours: {0: [0, 0, 0], 9: [9, 9, 9]}>>"),
        [[[0, 9]]],
    ),
    Case(
        "write a list of colours, or a map",
        {"1.png": RED},
        one("from: 1.png, kind: mask, colours: <<red|{0: [0, 0, 0], 1: '#ff0000'}>>"),
        [[[0, 1]]],
    ),
    Case(
        "Write a colour as [255, 0, 0]",
        {"1.png": RED},
        one("from: 1.png, kind: mask, colours: {0: [0, 0, 0], 1: <<red|[255, 0, 0]>>}"),
        [[[0, 1]]],
    ),
    Case(
        "List the classes",
        {"1.png": grey(1)},
        one("from: 1.png, kind: mask, ignore: 255, classes: <<auto|[sky, sea]>>"),
        [[[1]]],
    ),
    Case(
        "leave out `value`",
        {"1.png": grey(1)},
        one("from: 1.png, kind: mask, ignore: 255, steps: {pad: {size: [1, 2]<<, value: 0|>>}}"),
        [[[1, 255]]],
    ),
    Case(
        "Put the crop first",
        MASKED,
        masked("[<<{transpose: [1, 0, 2]}, |>>{crop: [2, 2]}<<|, {transpose: [1, 0, 2]}>>]"),
        [[[1, 0], [0, 1]]],
    ),
    Case(
        "Put it in the source's own `steps`",
        MASKED,
        one(
            "kind: mask, from: {all: {from: b/1.png<<, steps: {crop: [2, 2]}}}|}}, "
            "steps: {crop: [2, 2]}>>"
        ),
        [[[1, 0], [0, 1]]],
    ),
    *(
        Case(
            "remove its `follows`, and begin the steps of both sources with `resize: [4, 4]`",
            PHOTO | {"b/1.png": EYE[:2, :2]},
            f"sources: {{y: {{from: a/1.png, steps: [<<|{{resize: [4, 4]}}, >>{crop}]}}, "
            "x: {from: b/1.png, kind: mask, <<follows: y|steps: [{resize: [4, 4]}, "
            f"{crop}]>>}}}}",
            [np.kron(np.eye(2), np.ones((2, 2)))[part].tolist()],
        )
        for crop, part in [("", np.s_[:]), ("{crop: [2, 4]}", np.s_[1:3])]
    ),
    Case(
        "so follow that",
        MASKED,
        "sources: {z: a/1.png, y: {from: b/1.png, follows: z}, "
        "x: {from: b/1.png, kind: mask, follows: <<y|z>>}}",
        [EYE.tolist()],
    ),
    Case(
        "Turn the files first",
        MASKED | {"c.json": ONE_OUTLINE, "d/2.png": EYE},
        "sources: {y: {from: [{from: d/2.png}, {from: a/1.png}], "
        "format: {name: image, mode: rgb}}, "
        "x: {kind: mask, follows: y, classes: [background, cat]<<, upright: false|>>, "
        "from: [{from: c.json, format: coco, select: mask}, {from: b/1.png}]}}",
        [[[1] * 4] * 4, EYE.tolist()],
    ),
)
def test_advice_on_masks(case):
    follow(case)


@each(
    Case(
        "Set the format's `encoding`",
        {"i/1.png": grey(1, shape=(4, 4)), "l/1.txt": "0 .5 .5 1 1".encode("utf-16")},
        "sources: {y: i/*.png, x: {from: l/*.txt, format: {name: yolo<<|, encoding: utf-16>>}, "
        "select: boxes, follows: y}}",
        [[[0, 0, 4, 4]]],
    ),
    Case(
        "Give each split its own images and annotation files",
        {
            "a/1.png": grey(1, shape=(4, 4)),
            "b/1.png": grey(2, shape=(4, 4)),
            "c.json": ONE_BOX,
            "d.json": ONE_BOX,
        },
        "sources: {y: {from: <<'*/1.png'|{train: a/1.png, test: b/1.png}>>}, x: {from: "
        "<<c.json|{train: c.json, test: d.json}>>, format: coco, select: boxes, follows: y}}",
        (1, 1, 4),
    ),
    Case(
        "annotations need a `select`",
        BOXED,
        boxed("format: coco, follows: y<<|, select: boxes>>"),
        [[[0, 0, 2, 2]]],
    ),
    Case(
        "keypoints are not read",
        BOXED,
        boxed("format: coco, follows: y, select: <<keypoints|boxes>>"),
        [[[0, 0, 2, 2]]],
    ),
    Case(
        "add `follows: y`",
        BOXED,
        boxed("format: coco, select: boxes<<|, follows: y>>"),
        [[[0, 0, 2, 2]]],
    ),
    Case(
        "`upright` is an option of the `format`",
        BOXED,
        boxed(
            "select: boxes, follows: y, format: {name: coco<<}, upright: true|, upright: true}>>"
        ),
        [[[0, 0, 2, 2]]],
    ),
    Case(
        "give it the same `format` as its boxes",
        BOXED,
        boxed(
            "select: labels, follows: y, format: {name: coco<<, crowds: true|>>}",
            others=", z: {from: c.json, format: coco, select: boxes, follows: y}",
        ),
        [[0]],
    ),
    Case(
        "Add a source like this one with `select: boxes`",
        BOXED,
        boxed(
            "select: labels, follows: y, format: coco",
            "{crop: [2, 2]}",
            "<<|, z: {from: c.json, format: coco, select: boxes, follows: y, stored: false}>>",
        ),
        [[0]],
    ),
    Case(
        "so give at most two sizes",
        BOXED,
        boxed("format: coco, select: boxes, follows: y", "{crop: [2, 2<<, 3|>>]}"),
        [[[0, 0, 1, 1]]],
    ),
)
def test_advice_on_annotations(case):
    follow(case)


def test_a_mask_that_is_turned_is_not_told_to_be_resized():
    write("a/1.png", grey(1, shape=(2, 4)))
    write("b/1.png", grey(1, shape=(4, 2)))
    message = refusal(masked())
    assert "its size is [4, 2]" in message and "resize" not in message


@pytest.mark.parametrize(
    ("says", "keys"),
    [
        ("has to be the last", "steps: [<<{encode: png}, |>>{crop: [4, 4]}<<|, {encode: png}>>]"),
        ("Leave out `select: bytes`", "<<select: bytes, |>>steps: {encode: png}"),
        (
            "put a `decode` step first",
            "select: bytes, steps: [<<|{decode: image}, >>{encode: png}]",
        ),
        ("write `encode: png`", "kind: mask, steps: {encode: <<jpeg|png>>}"),
    ],
)
def test_advice_on_encoding(says, keys):
    write("a/1.png", EYE)
    assert says in refusal(photo(before(keys)))
    (stored,) = build(photo(after(keys)))["all"]["x"]
    np.testing.assert_array_equal(Image.open(io.BytesIO(stored.tobytes())), EYE)


def test_a_transpose_is_left_to_the_batches_of_an_encoded_source():
    pixels = noise(5, 6, 3)
    write("a/1.png", pixels)
    text = photo("steps: [<<{transpose: [2, 0, 1]}, |>>{encode: png}]")
    assert "`transpose` can be left to `batches(steps=...)`" in refusal(before(text))
    build(after(text))
    (batch,) = dataprep.load("out.hdf5").batches(1, steps={"x": [{"transpose": [2, 0, 1]}]})
    np.testing.assert_array_equal(batch["x"][0], pixels.transpose(2, 0, 1))


def test_the_encode_step_shrinks_what_gzip_cannot():
    for number in (1, 2):
        write(f"{number}.png", grey(number, shape=(500, 500 + number)))
    text = one(
        "from: '*.png', shape: [null, null, 1]<<|, steps: {encode: png}>>",
        "output: {compression: gzip}",
    )
    assert "The `encode` step" in run(f"to-h5 {recipe(before(text))} -o a.hdf5").stderr
    assert "gzip leaves" not in run(f"to-h5 {recipe(after(text))} -o b.hdf5").stderr
    assert Path("b.hdf5").stat().st_size < Path("a.hdf5").stat().st_size / 5
    np.testing.assert_array_equal(dataprep.load("b.hdf5")[1]["x"], grey(2, shape=(500, 502, 1)))


@pytest.mark.parametrize(
    "steps",
    [[], [{"random_resized_crop": {"size": [4, 4], "scale": [1, 1]}}]],
    ids=["plain", "cropped"],
)
def test_pillow_does_not_warn_of_an_image_within_the_limit(steps, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 15)
    write("1.png", grey(7, shape=(4, 4, 3)))
    with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
        build(one("from: 1.png, steps: {encode: png}"))
        (batch,) = dataprep.load("out.hdf5").batches(1, steps={"x": steps})
        with pytest.raises(Image.DecompressionBombWarning):  # The program's own calls still warn.
            Image.open("1.png")
    np.testing.assert_array_equal(batch["x"][0], grey(7, shape=(4, 4, 3)))


@pytest.mark.parametrize(
    ("remedy", "second"),
    [
        ("colours: ['#000000', '#00ff00']", [[1, 0]]),
        ("format: {name: image, threshold: keep}", [[0, 1]]),
    ],
)
def test_masks_with_a_palette_each_go_by_their_colours_or_their_indices(remedy, second):
    def mask(indices, palette):
        picture = Image.fromarray(np.array([indices], np.uint8))
        picture.putpalette(palette)
        return picture.save

    files = {
        "a.png": mask([1, 0], [0, 0, 0, 0, 255, 0]),
        "b.png": mask([0, 1], [0, 255, 0, 0, 0, 0]),
    }
    source = one(f"from: '*.png', kind: mask<<|, {remedy}>>")
    follow(Case("If the colours are the labels", files, source, [[[1, 0]], second]))


def test_an_image_that_coco_lists_twice_loses_an_entry():
    twice = ONE_BOX | {"images": [*ONE_BOX["images"], ONE_BOX["images"][0] | {"id": 2}]}
    files = {"1.png": grey(1, shape=(4, 4)), "a.json": Swap(twice, ONE_BOX)}
    boxes = "{from: a.json, format: coco, select: boxes, follows: image}"
    text = f"sources: {{image: '*.png', x: {boxes}}}"
    follow(Case("Remove one of the two entries", files, text, (1, 1, 4)))
