"""`kind: mask`."""

import numpy as np
import pytest
from PIL import Image

from tests.support.recipes import attribute, build, lists, refusal

LABELS = np.array([[0, 2], [255, 1]], np.uint8)
COLOURS = np.array([[[0, 0, 0], [0, 0, 142]], [[9, 9, 9], [255, 0, 0]]], np.uint8)


def mask(keys=""):
    return f"sources: {{mask: {{from: m.png, kind: mask, {keys}}}}}"


@pytest.mark.parametrize("mode", ["L", "P", "LA", "RGB", "RGBA", "I;16"])
def test_labels_are_the_same_however_they_were_saved(mode):
    image = Image.fromarray(LABELS.astype(np.uint16) if mode == "I;16" else LABELS)
    if mode == "P":
        image.putpalette(np.random.default_rng(0).bytes(768))
    image.convert(mode).save("m.png")
    assert lists(build(mask()), "mask") == {"all": [LABELS.tolist()]}


def test_a_masks_own_geometry_neither_blends_nor_pads_with_a_class():
    Image.fromarray(LABELS).save("m.png")
    (found,) = build(mask("ignore: -1, steps: [{resize: [4, 4]}, {pad: [5, 4]}]"))["all"]["mask"]
    assert found.tolist() == [*LABELS.repeat(2, 0).repeat(2, 1).tolist(), [-1] * 4]


@pytest.mark.parametrize(
    "colours",
    [
        "{0: [0, 0, 0], 1: [255, 0, 0], 2: '#00008E', 255: [9, 9, 9]}",
        "{'#000000': 0, '255,0,0': 1, '(0, 0, 142)': 2, '9 9 9': 255}",
        "{road: [0, 0, 0], bus: [255, 0, 0], car: [0, 0, 142], 255: [9, 9, 9]}",
    ],
)
def test_colours_become_labels(colours):
    Image.fromarray(COLOURS).save("m.png")
    found = build(mask(f"ignore: 255, colours: {colours}"))
    assert lists(found, "mask") == {"all": [LABELS.tolist()]}
    assert "road" not in colours or attribute("mask", "classes") == ["road", "bus", "car"]


def test_a_list_of_colours_is_in_label_order_and_serves_a_palette_too():
    Image.fromarray(COLOURS).quantize(4).save("m.png")
    found = build(mask("colours: [[9, 9, 9], [0, 0, 0], [0, 0, 142], [255, 0, 0]]"))
    assert lists(found, "mask") == {"all": [[[1, 2], [0, 3]]]}


def test_classes_name_the_labels_and_spare_the_ignored_one():
    Image.fromarray(LABELS).save("m.png")
    assert "the label 255 is not one of the 3 classes" in refusal(mask("classes: [a, b, c]"))
    found = build(mask("classes: [a, b, c], ignore: 255"))
    assert lists(found, "mask") == {"all": [LABELS.tolist()]}
    assert attribute("mask", "classes") == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("", "m.png: the mask is in colour. Give its source `colours`"),
        ("colours: [[0, 0, 0]]", "m.png: 3 of its pixels have a colour that `colours` lacks"),
        ("colours: {1: [0, 0, 256]}", "is not a label and its colour"),
        ("colours: {1: [0, 0, 0], 2: '#000000'}", "has two labels"),
        ("colours: {cat: [0, 0, 0]}, classes: [car]", "Did you mean 'car'"),
        ("steps: {resize: {size: [4, 4], filter: bicubic}}", "would blend"),
        ("ignore: 255, steps: {pad: {size: 4, value: 0}}", "padded with `ignore`"),
        ("classes: auto, ignore: 255", "List the classes"),
    ],
)
def test_mistakes_are_named(keys, words):
    Image.fromarray(COLOURS).save("m.png")
    assert words in refusal(mask(keys))


@pytest.mark.parametrize(
    ("name", "palette", "stops"),
    [
        ("m.png", [0, 0, 0, 128, 0, 0, 0, 128, 0], True),
        ("1_mask.png", [9, 9, 9, 1, 2, 3, 0, 128, 0], True),
        ("icon.png", [9, 9, 9, 1, 2, 3, 0, 128, 0], False),
    ],
)
def test_a_palette_mask_does_not_become_colours_unasked(name, palette, stops):
    image = Image.fromarray(np.array([[0] * 4, [2] * 4], np.uint8))
    image.putpalette(palette)
    image.save(name)
    text = f"sources: {{x: {{from: {name}, %s}}}}"
    if stops:
        assert "`kind: mask`. For the colours, set `mode: rgb`" in refusal(text % "")
    colours = build(text % ("format: {name: image, mode: rgb}" * stops))["all"]["x"]
    assert colours[0, 1, 0].tolist() == [0, 128, 0]
    assert build(text % "kind: mask")["all"]["x"][0, :, 0].tolist() == [0, 2]


def test_labels_that_a_file_scaled_are_whole_again():
    np.save("m.npy", [[[0.99998, 2.00003, -1e-5]]])
    assert lists(build("sources: {m: {from: m.npy, kind: mask}}"), "m") == {"all": [[[1, 2, 0]]]}


@pytest.mark.parametrize(
    ("keys", "lines_up"),
    [
        ("steps: {resize: [2, 2]}", False),
        ("", False),
        ("follows: image", True),
        ("steps: [{crop: [2, 2]}, {resize: [2, 2]}]", True),
    ],
)
def test_a_mask_has_to_show_the_region_that_its_image_does(keys, lines_up):
    Image.fromarray(np.pad(LABELS, 1)).save("m.png")
    text = f"""
        sources:
          image: {{from: m.png, steps: {{crop: [2, 2]}}}}
          mask: {{from: m.png, kind: mask, {keys}}}
    """
    if lines_up:
        assert lists(build(text), "mask") == {"all": [LABELS.tolist()]}
    else:
        assert "`follows: image`" in refusal(text)


def test_a_fraction_is_no_label():
    np.save("m.npy", np.full((2, 3, 3), 0.5))
    assert "0.5" in refusal("sources: {mask: {from: m.npy, kind: mask}}")


@pytest.mark.parametrize("files", [{"a.jpg": "L"}, {"a.jpg": "RGB"}, {"a.png": "1", "b.png": "L"}])
def test_masks_whose_white_has_several_values_need_a_threshold(files):
    disc = ((np.mgrid[:32, :32] - 15) ** 2).sum(axis=0) < 90
    for name, mode in files.items():
        Image.fromarray(disc).convert(mode).save(name)
    text = f"sources: {{m: {{from: {list(files)}, kind: mask, format: {{name: image, OPTION}}}}}}"
    assert "`threshold: keep`" in refusal(text.replace("OPTION", "") + "\non_error: skip")
    for mask in build(text.replace("OPTION", "threshold: 128"))["all"]["m"]:
        np.testing.assert_array_equal(mask, disc)
    assert build(text.replace("OPTION", "threshold: keep"))["all"]["m"][-1].max() == 255
