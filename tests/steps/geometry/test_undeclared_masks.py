"""A mask that the recipe does not call one is neither blended nor left out of line."""

import numpy as np
import pytest
from PIL import Image

from tests.support.media import image, noise, write
from tests.support.recipes import build, refusal
from tests.support.requirements import need_module
from tests.support.volumes import nifti

SQUARE = np.pad(np.ones((7, 7), np.uint8), [(3, 6), (5, 4)])
RESIZE = "steps: {resize: [10, 10]}"


def pair(second, first="", files="png"):
    return f"sources:\n  x: {{from: a/*.{files}, {first}}}\n  y: {{from: b/*.{files}, {second}}}\n"


@pytest.mark.parametrize("colour", [255, [200, 90, 0]])
@pytest.mark.parametrize("second", [RESIZE, "follows: x"])
def test_flat_colours_beside_a_picture_are_not_blended(colour, second):
    write("a/1.png", image(noise(16, 16, 3)))
    write("b/1.png", image(np.multiply.outer(SQUARE, colour).astype(np.uint8)))
    assert "`kind: mask`" in refusal(pair(second, RESIZE))
    chosen = "steps: {resize: {size: [10, 10], filter: bilinear}}"
    assert len(np.unique(build(pair(second.replace(RESIZE, chosen), chosen))["all"]["y"])) > 4


def test_a_drawing_alone_is_a_picture():
    write("b/1.png", image(SQUARE * 255))
    assert build(f"sources: {{y: {{from: b/*.png, {RESIZE}}}}}")["all"]["y"].shape[1] == 10


def test_masks_of_photographs_that_are_all_turned():
    exif = Image.Exif()
    exif[0x0112] = 3
    for number in range(3):
        write(f"a/{number}.png", image(noise(16, 16, 3, seed=number), exif=exif))
        write(f"b/{number}.png", image(SQUARE))
    assert "different orientations" in refusal(pair(""))
    turned = build(pair("kind: mask, follows: x, upright: false"))["all"]["y"][0]
    assert np.array_equal(turned, SQUARE[::-1, ::-1])
    assert np.array_equal(build(pair("pair: name"))["all"]["y"][0][..., 0], SQUARE)


def test_a_scan_that_lies_elsewhere_than_its_partner():
    need_module("nibabel")
    mask, affine = np.pad(np.ones((2, 2, 2), np.uint8), 3), np.eye(4)
    affine[0, 3] = 2
    write("a/1.nii", nifti(noise(8, 8, 8)))
    write("b/1.nii", nifti(mask, affine))
    assert "2 mm apart" in refusal(pair("kind: mask", files="nii"))
    placed = build(pair("kind: mask, follows: x", files="nii"))["all"]["y"][0]
    assert np.array_equal(placed, np.roll(mask, 2, axis=0))
    assert np.array_equal(build(pair("pair: name", files="nii"))["all"]["y"][0], mask)
