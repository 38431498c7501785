from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.recipes import arrays, build, refusal


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("pad: [100000, 100000]", "pad: it would make examples of"),
        ("resize: [100000, 100000]", "resize:"),
        ("one_hot: 1000000000", "one_hot"),
        ("window: 1000000000", "no run of"),
    ],
)
def test_an_absurd_result_is_refused_by_the_steps_name(step, words):
    arrays(x=np.zeros((2, 4, 4), np.uint8))
    assert words in refusal(f"sources: {{x: {{from: x.npy, steps: [{{{step}}}]}}}}")


def test_a_list_of_one_label_is_still_a_list():
    rows = [[0, 1], [2], [], [1, 1, 0]]
    Path("t.jsonl").write_text("".join(f'{{"y": {row}}}\n' for row in rows))
    found = build("sources: {y: {from: t.jsonl, select: y, steps: {one_hot: 3}}}")["all"]["y"]
    assert [each.tolist() for each in found] == [np.eye(3)[row].tolist() for row in rows]


def test_a_volume_is_resized_along_the_axes_that_are_named_height_and_width():
    arrays(x=np.arange(0, 60, 10, np.uint8).reshape(1, 6, 1, 1) * np.ones((2, 1, 8, 8), np.uint8))
    text = (
        "sources: {x: {from: x.npy, steps: {resize: [4, 4]}, axes: [batch, depth, height, width]}}"
    )
    found = build(text)["all"]["x"]
    assert found.shape == (2, 6, 4, 4)
    assert found[0, :, 0, 0].tolist() == [0, 10, 20, 30, 40, 50]
    np.testing.assert_array_equal(
        dataprep.preprocessor("out.hdf5")({"x": np.load("x.npy")})["x"], found
    )


def test_numpy_values_work_wherever_pythons_do():
    arrays(x=[1, 1, 3, 3])
    recipe = {
        "sources": {"x": {"from": "x.npy", "steps": [{"map": {np.int64(1): np.int64(2)}}]}},
        "splits": {"fractions": dict.fromkeys(np.arange(2), np.float32(0.5)), "seed": np.int8(1)},
    }
    path = dataprep.to_h5(recipe, "out.hdf5", shard_rows=np.int64(2))
    assert sorted(dataprep.load(path, ["0", "1"])[:]["x"]) == [2, 2, 3, 3]
