"""Every geometry step finds the spatial axes by the same rule."""

import json

import numpy as np
import pytest
from PIL import Image

import dataprep
from dataprep.pipeline.fitted import FittedSource, Pipeline
from dataprep.pipeline.serving import served
from dataprep.recipe.sources import parse_step
from dataprep.table import Field, InMemory
from tests.support.media import noise
from tests.support.recipes import arrays, build, record, refusal

CLIP = "[batch, time, height, width, channel]"


def source(steps, axes=None):
    return f"sources: {{x: {{from: x.npy, steps: {steps}, axes: {axes or ''}}}}}"


@pytest.mark.parametrize(
    ("step", "change"),
    [
        ("{crop: [2, 4]}", lambda x: x[:, :, 2:4, 2:6]),
        ("{pad: [7, 9]}", lambda x: np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)])),
        ("{resize: {size: [3, 4], filter: nearest}}", lambda x: x[:, :, 1::2, 1::2]),
        ("{patches: [6, 4]}", lambda x: np.concatenate([x[..., :4, :], x[..., 4:, :]])),
        ("{crop: [3, 2, 4]}", lambda x: x[:, 1:4, 2:4, 2:6]),
        ("{crop: {size: 3, axes: 0}}", lambda x: x[:, 1:4]),
    ],
)
def test_a_clip_and_its_mask_are_changed_along_the_named_axes(step, change):
    clips = noise(1, 5, 6, 8, 3)
    arrays(x=clips, y=clips[..., 0])
    found = build(f"""
        sources:
          x: {{from: x.npy, steps: {step}, axes: {CLIP}}}
          y: {{from: y.npy, kind: mask, follows: x}}
    """)["all"]
    assert found["x"].tolist() == change(clips).tolist()
    assert found["y"].tolist() == change(clips)[..., 0].tolist()


def test_a_mask_follows_an_array_whose_channels_come_first():
    images = noise(2, 3, 6, 8)
    arrays(x=images, y=images[:, 0])
    found = build("""
        sources:
          x: {from: x.npy, steps: {crop: 4}, axes: [batch, channel, height, width]}
          y: {from: y.npy, kind: mask, follows: x}
    """)["all"]
    assert found["x"].tolist() == images[:, :, 1:5, 2:6].tolist()
    assert found["y"].tolist() == images[:, 0, 1:5, 2:6].tolist()


@pytest.mark.parametrize(
    ("steps", "change"),
    [
        ("[{crop: 4}]", lambda x: x[1:5, 2:6]),
        ("[{scale: {multiply: 1}}, {crop: {size: 4, offset: 1}}]", lambda x: x[1:5, 1:5]),
        ("[{crop: [4]}]", lambda x: x[1:5]),
        ("[{pad: 9}]", lambda x: np.pad(x, [(0, 3), (0, 1), (0, 0)])),
        ("[{patches: 5}]", lambda x: x[:5, :5]),
        ("[{transpose: [2, 0, 1]}, {crop: 4}]", lambda x: x[1:5, 2:6].transpose(2, 0, 1)),
        ("[{transpose: [1, 0, 2]}, {crop: [2, 4]}]", lambda x: x.transpose(1, 0, 2)[3:5, 1:5]),
    ],
)
def test_on_an_image_one_size_is_a_square_and_names_survive_a_transpose(steps, change):
    Image.fromarray(pixels := noise(6, 8, 3)).save("x.png")
    expected = [change(pixels).tolist()]
    assert build(source(steps).replace("npy", "png"))["all"]["x"].tolist() == expected
    assert build(json.dumps(record()["recipe"]), "--force")["all"]["x"].tolist() == expected
    if "patches" not in steps:
        for given in ("x.png", pixels):
            assert dataprep.preprocessor("out.hdf5")({"x": [given]})["x"].tolist() == expected


def test_the_step_of_one_split_stops_until_it_has_the_axes_that_a_sources_would_find():
    Image.fromarray(noise(6, 8, 3)).save("x.png")
    text = "sources: {x: {from: {train: {from: x.png, steps: {crop: %s}}}}}"
    assert "a size for each of them, and `axes: [0, 1]`" in refusal(text % "4")
    assert build(text % "{size: [4, 4], axes: [0, 1]}")["train"]["x"].shape == (1, 4, 4, 3)


def test_a_sources_axes_hold_before_its_transpose_too():
    arrays(x=(clips := noise(1, 5, 6, 8, 3)))
    steps = "[{crop: [2, 4]}, {transpose: [3, 0, 1, 2]}]"
    found = build(source(steps, "[batch, channel, time, height, width]"))["all"]["x"]
    assert found.tolist() == clips[:, :, 2:4, 2:6].transpose(0, 4, 1, 2, 3).tolist()


@pytest.mark.parametrize(
    ("shape", "axes", "expected"),
    [
        ((9, 6), None, (4, 6)),
        ((9, 2), "[batch, time, channel]", (4, 2)),
        ((2, 9), "[batch, channel, time]", (2, 4)),
        ((9, 9), "[batch, time, feature]", (4, 9)),
        ((9, 6, 3), "[batch, time, joint, coordinate]", (4, 6, 3)),
    ],
)
def test_on_a_sequence_one_size_is_its_length(shape, axes, expected):
    arrays(x=noise(2, *shape))
    assert build(source("{crop: 4}", axes))["all"]["x"].shape[1:] == expected


@pytest.mark.parametrize("step", ["resize", "crop", "patches"])
@pytest.mark.parametrize(
    ("shape", "advice", "expected"),
    [
        ((6, 8, 8), "[batch, depth, height, width]", (6, 5, 5)),
        ((3, 7, 8), "[batch, channel, height, width]", (3, 5, 5)),
        ((6, 7, 8, 3), CLIP, (6, 5, 5, 3)),
    ],
)
def test_what_may_be_a_stack_stops_until_its_axes_are_named(step, shape, advice, expected):
    arrays(x=noise(2, *shape))
    assert f"`axes: {advice}`" in refusal(source(f"{{{step}: [5, 5]}}"))
    assert build(source(f"{{{step}: [5, 5]}}", advice))["all"]["x"].shape[1:] == expected


@pytest.mark.parametrize(("shape", "axes"), [((8, 8), None), ((6, 7, 8, 3), CLIP)])
def test_one_size_with_two_meanings_stops_until_its_axis_is_given(shape, axes):
    arrays(x=noise(2, *shape))
    assert "axes: 0}`" in refusal(source("{crop: 4}", axes))
    found = build(source("{crop: {size: 4, axes: 0}}", axes))
    assert found["all"]["x"].shape[1:] == (4, *shape[1:])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([{"crop": [2, 4]}], (2, 4, 8)),
        ([{"pad": 7}], (7, 6, 8)),
        ([{"resize": [2, 4]}], (5, 2, 4)),
        ([{"transpose": [0, 2, 1]}, {"resize": [2, 4]}], (2, 4, 6)),
    ],
)
def test_a_stored_step_that_records_no_axes_serves_as_in_release_2(steps, expected):
    field = Field(np.dtype("u1"), (5, 6, 8), ("batch", "depth", "height", "width"))
    stored = FittedSource(Field(field.dtype, (None,) * 3), steps=tuple(map(parse_step, steps)))
    table = {"x": InMemory(noise(1, 5, 6, 8), field)}
    column = served(Pipeline({"x": stored}), table, None)["x"]
    assert column.take(range(1))[0].shape == expected
