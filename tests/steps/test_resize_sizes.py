"""`resize` by the shorter or the longer side, and of volumes."""

import numpy as np
import pytest
from PIL import Image

from dataprep.steps.resize import Resize
from tests.support.recipes import arrays, build, picture, refusal


@pytest.mark.parametrize(
    ("size", "shorter", "longer"),
    [  # From torchvision's resize, with a `size` of 256 and with a `max_size` of 300.
        ((375, 500), (256, 341), (225, 300)),
        ((500, 333), (384, 256), (300, 199)),
        ((7, 1000), (256, 36571), (2, 300)),
        ((49, 49), (256, 256), (300, 300)),
        ((427, 640), (256, 383), (200, 300)),
    ],
)
def test_the_other_side_is_rounded_as_in_torchvision(size, shorter, longer):
    assert Resize(shorter=256).target(size) == shorter
    assert Resize(longer=300).target(size) == longer


@pytest.mark.parametrize("origin", ["x.png", "x.npy"])
def test_the_usual_transforms_give_torchvisions_pixels(origin):
    pixels = (np.arange(105).reshape(5, 7, 3) * 37 % 256).astype(np.uint8)
    Image.fromarray(pixels).save("x.png")
    arrays(x=[pixels])
    found = build(
        f"sources: {{x: {{from: {origin}, steps: [resize: {{shorter: 3}}, crop: [2, 2]]}}}}"
    )
    expected = [[[163, 67, 104], [132, 169, 73]], [[177, 81, 118], [146, 183, 87]]]
    assert found["all"]["x"].tolist() == [expected]


def test_images_of_other_aspects_stay_ragged():
    picture("x/1.png", 9, (8, 4))
    picture("x/2.png", 9, (1, 50))
    found = build(
        "sources: {x: {from: x/*.png, steps: {resize: {longer: 4}}, shape: [null, null, 3]}}"
    )
    assert [image.shape for image in found["all"]["x"]] == [(2, 4, 3), (4, 1, 3)]


@pytest.mark.parametrize("filter", ["bilinear", "bicubic", "lanczos", "box", "nearest"])
def test_a_volume_is_resized_as_pillow_resizes_along_each_axis(filter):
    volume = np.random.default_rng(0).random((9, 5, 7), np.float32)
    expected, how = volume, Image.Resampling[filter.upper()]
    for length in (4, 8, 3):
        rows = Image.fromarray(np.ascontiguousarray(expected.reshape(len(expected), -1)))
        rows = np.asarray(rows.resize((rows.width, length), how))
        expected = np.moveaxis(rows.reshape(length, *expected.shape[1:]), 0, -1)
    (found,) = Resize(size=[4, 8, 3], filter=filter).apply(volume[None])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_volume_keeps_its_type_and_its_further_axes():
    volume = np.arange(2 * 2 * 2 * 2, dtype=np.int16).reshape(1, 2, 2, 2, 2) * -10
    found = Resize(size=[1, 1, 1]).apply(volume)
    assert (found.dtype, found.tolist()) == (np.int16, [[[[[-70, -80]]]]])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("{shorter: 4, longer: 8}", "only one of them"),
        ("[4, 4, 3]", "three sizes are for a volume"),
        ("{shorter: 10000}", "an image may have at most"),
    ],
)
def test_mistakes_are_named(options, words):
    picture("x.png", 9, (40, 4))
    assert words in refusal(f"sources: {{x: {{from: x.png, steps: {{resize: {options}}}}}}}")
