"""The `patches` step."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import dataprep
from dataprep.errors import DataprepError
from dataprep.formats.each_file import EachFile
from tests.support.commands import run
from tests.support.recipes import arrays, build, contents, lists, recipe, record, refusal

FILES = "sources: {x: {from: x/*.npy, format: npy_file, steps: {patches: %s}}}\n"


def files(*examples, folder="x"):
    Path(folder).mkdir()
    for number, example in enumerate(examples):
        np.save(f"{folder}/{number}.npy", example)


@pytest.mark.parametrize(
    ("size", "stride"), [([2, 3, 4], None), ([3, 3], [2, 1]), ([2], [3]), ([2, 2, 2], [3])]
)
def test_patches_are_numpys_sliding_windows(size, stride):
    x = np.arange(2 * 7 * 6 * 5).reshape(2, 7, 6, 5)
    arrays(x=x, y=[10, 20])
    step = f"{{size: {size}, stride: {stride or ''}}}"
    found = build(f"sources: {{x: {{from: x.npy, steps: {{patches: {step}}}}}, y: y.npy}}")["all"]
    shape = (*size, *x.shape[1 + len(size) :])
    steps = [slice(None, None, by) for by in np.broadcast_to(stride or size, len(size))]
    expected = sliding_window_view(x, shape, axis=(1, 2, 3))[:, *steps].reshape(-1, *shape)
    assert found["x"].tolist() == expected.tolist()
    assert found["y"].tolist() == np.repeat([10, 20], len(expected) // 2).tolist()


def test_the_remainder_is_counted():
    files(np.ones((5, 4)), np.ones((2, 2)))
    said = run(f"to-h5 {recipe(FILES % '[2, 2]')} -o out.hdf5").stderr
    assert "cut 5 patches from 2 examples, and dropped a remainder of 4 of 24 positions" in said


def test_an_example_smaller_than_a_patch_is_bad_until_it_is_padded():
    files(np.full((2, 4), 1), np.full((1, 2), 2))
    advice = "pad: {size: [2, 2], at_least: true}"
    message = refusal(FILES % "[2, 2]")
    assert "x/1.npy: its size [1, 2] is smaller than a patch of [2, 2]" in message
    assert advice in message
    assert len(build(FILES % "[2, 2]" + "on_error: skip")["all"]["x"]) == 2
    assert "x/1.npy" in record()["skipped"][0]
    padded = FILES.replace("{patches: %s}", f"[{{{advice}}}, {{patches: [2, 2]}}]")
    assert build(padded)["all"]["x"].sum(axis=(1, 2)).tolist() == [4, 4, 4]


def test_patches_that_no_disk_holds_are_refused_before_any_is_written():
    files(np.zeros((6000, 6000), np.uint8))
    assert "not enough space" in refusal(FILES % "{size: [3000, 3000], stride: 1}")


def test_a_sharded_build_checks_the_space_for_all_its_pieces_first():
    np.save("x.npy", np.zeros((2, 3999, 3999), np.uint8))  # Each has 2000**2 patches of 4 MB.
    steps = "{patches: {size: [2000, 2000], stride: 1}}"
    text = f"sources: {{x: {{from: x.npy, steps: {steps}}}}}\noutput: {{shard_rows: 1}}"
    assert "it needs 32.0 TB" in refusal(text)


def test_a_stride_past_64_bits_is_refused_by_name():
    assert "stride" in refusal(FILES % f"{{size: 2, stride: {10**20}}}")


def test_an_examples_patches_stay_in_one_split_and_it_is_read_once(monkeypatch):
    files(*(np.full((2 + 2 * (number % 3), 4), number) for number in range(10)))
    read, example = [], EachFile._example
    monkeypatch.setattr(EachFile, "_example", lambda s, f: read.append(f.name) or example(s, f))
    found = build(
        FILES % "[2, 2]" + "splits: {fractions: {train: 0.7, test: 0.3}}", "--set output.shuffle=1"
    )
    train, test = (set(found[split]["x"].ravel()) for split in ("train", "test"))
    assert (len(train), len(test), train & test) == (7, 3, set())
    assert len(read) == 10


def test_a_bad_example_is_skipped_in_every_source():
    files(np.full(4, 0), np.full(4, 1), np.full(6, 2), np.full(2, 3))
    files(np.full(8, 0), np.full(8, 1), np.full(8, 2), np.full(4, 3), folder="y")
    Path("y/1.npy").write_bytes(b"damaged")
    text = """
        format: npy_file
        sources:
          x: {from: x/*.npy, steps: {patches: 2}}
          y: {from: y/*.npy, steps: {patches: 4}}
        on_error: skip
    """
    run(f"to-h5 {recipe(text)} -o out.hdf5")
    found = lists(contents("out.hdf5"))["all"]
    assert found == {"x": [[0] * 2, [0] * 2, [3] * 2], "y": [[0] * 4, [0] * 4, [3] * 4]}
    damaged, unlike = record()["skipped"]
    assert "y/1.npy" in damaged
    assert "x/2.npy: its sources give different numbers of patches: [3] in 'x', [2] in" in unlike


def test_a_preprocessor_refuses_patches():
    files(np.ones(4))
    build(FILES % "2")
    with pytest.raises(DataprepError, match="patches step changes the number of rows"):
        dataprep.preprocessor("out.hdf5")({"x": [np.ones(4)]})
