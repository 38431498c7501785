"""`resize` changes the height and width, of each channel on its own, wherever they came from."""

import numpy as np
import pytest
from PIL import Image

from dataprep.errors import DataprepError
from dataprep.formats import Want
from dataprep.formats.image import ImageColumn
from dataprep.steps.resize import Resize
from dataprep.table import Field, InMemory, fail
from tests.support.media import columns, examples, image, inputs, noise, tiff, write
from tests.support.recipes import build, refusal

pytestmark = pytest.mark.filterwarnings("error")
MASK = np.repeat([[0, 0, 7, 7]], 4, axis=0).astype(np.uint8)


def files(*contents, **options):
    paths = [write(f"{number}.png", data) for number, data in enumerate(contents)]
    return columns(inputs(*paths), {"x": Want()}, **options)["x"]


def named(values, *axes):
    return InMemory(values, Field(values.dtype, values.shape[1:], ("batch", *axes)))


def resized(column, size=(2, 2), **options):
    step = Resize(size=list(size), **options).suited_to([column])
    return np.array(examples(step.on(column, fail)))


def by_pillow(plane):
    return np.asarray(Image.fromarray(plane).resize((5, 3), Image.Resampling.BILINEAR))


def test_a_fourth_channel_does_not_weigh_the_others():
    cells = [np.full((4, 4, 4), [200, 100, 50, fourth], np.uint8) for fourth in (0, 3)]
    np.testing.assert_array_equal(resized(files(*map(image, cells))), np.array(cells)[:, :2, :2])


@pytest.mark.parametrize("channels", [1, 3, 4, 13])
def test_files_and_arrays_are_resized_alike(channels):
    pixels = noise(16, 20, channels)
    expected = [np.dstack([by_pillow(pixels[..., channel]) for channel in range(channels)])]
    data = image(pixels) if channels == 4 else tiff(pixels)
    np.testing.assert_array_equal(resized(files(data), (3, 5)), expected)
    np.testing.assert_array_equal(resized(InMemory(pixels[None]), (3, 5)), expected)


@pytest.mark.parametrize(
    "axes", [("depth", "height", "width"), ("channel", "y", "x"), ("", "Height", "Width")]
)
def test_named_axes_say_which_to_resize(axes):
    volumes = noise(2, 6, 8, 8)
    expected = [[by_pillow(plane) for plane in volume] for volume in volumes]
    np.testing.assert_array_equal(resized(named(volumes, *axes), (3, 5)), expected)


def test_a_video_is_resized_frame_by_frame():
    video = noise(1, 2, 8, 9, 3)
    found = resized(named(video, "time", "height", "width", "channel"), (3, 5))
    np.testing.assert_array_equal(found[0], [by_pillow(frame) for frame in video[0]])


def test_ragged_examples_with_channels_first_are_refused():
    ragged = np.array([None, None])
    ragged[:] = [noise(3, 8, 9), noise(3, 7, 6)]
    with pytest.raises(DataprepError, match="channel, height, width"):
        resized(InMemory(ragged, Field(np.dtype("u1"), (None, None, None))))


def test_a_mask_that_would_blend_stops_until_a_filter_is_named():
    for column in (files(image(0 * MASK), image(MASK)), InMemory(MASK[None].astype("i8"))):
        with pytest.raises(DataprepError, match=r"`kind: mask`.*filter: bilinear"):
            resized(column)
        assert resized(column, filter="nearest")[-1].reshape(2, 2).tolist() == [[0, 7], [0, 7]]
        assert resized(column, filter="bilinear")[-1].reshape(2, 2).tolist() == [[1, 6], [1, 6]]


def test_black_and_white_is_a_picture_unless_it_is_named_as_a_mask():
    write("a/1.png", image(MASK // 7 * 255))
    text = "sources: {%s: {from: a/*.png, steps: {resize: [2, 2]}}}"
    assert "source 'masks': resize: " in refusal(text % "masks")
    assert build(text % "glyphs")["all"]["glyphs"].shape == (1, 2, 2, 1)


def test_a_soft_stroke_and_a_mask_of_0_and_1_are_resized():
    stroke = np.zeros((28, 28), np.uint8)
    stroke[10:20, 13:16] = noise(10, 3) | 1
    assert resized(InMemory(stroke[None])).shape == (1, 2, 2)
    assert resized(InMemory(MASK[None] // 7)).tolist() == [[[0, 1], [0, 1]]]


def test_indices_are_never_blended():
    column = files(image(MASK), mode="indices")
    with pytest.raises(DataprepError, match="filter: nearest"):
        resized(column, filter="bilinear")
    assert resized(column, filter="nearest").ravel().tolist() == [0, 7, 0, 7]


def test_an_absurd_size_is_refused():
    with pytest.raises(DataprepError, match="at most 178,956,970"):
        resized(files(image(MASK)), (100_000, 100_000))


def test_picked_images_are_still_resized_while_decoding_and_can_be_resized_again():
    pixels = noise(3, 16, 20)
    picked = files(*map(image, pixels)).pick(np.array([2, 0]))
    once = Resize(size=[8, 9]).on(picked, fail)
    assert isinstance(once, ImageColumn)
    small = Image.fromarray(pixels[2]).resize((9, 8), Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(resized(once, (3, 5))[0, ..., 0], by_pillow(np.asarray(small)))
