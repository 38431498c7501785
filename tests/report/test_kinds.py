"""`--stats`, `--html` and `--diff` on volumes, sound, text and tables."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import dataprep
from tests.report.datasets import foreign, inspected
from tests.report.test_annotations import coloured, figures
from tests.report.test_page import page_of

RATE = 16_000


def middles(picture):
    """The value at the centre of each of the three slices of a cube."""
    height, width = picture.shape[:2]
    return [picture[height // 2, width * sixth // 6, 0] for sixth in (1, 3, 5)]


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((9, 9, 9), None),
        ((1, 9, 9, 9), None),
        ((9, 9, 9, 2), None),
        ((9, 9, 9, 7), ("batch", "x", "y", "z", "time")),
        ((7, 9, 9, 9), ("batch", "time", "depth", "height", "width")),
    ],
)
def test_a_volume_is_cut_through_its_middle(shape, axes):
    volumes = np.zeros((1, *shape), np.float32)
    volumes[(0, *(4 if length == 9 else 0 for length in shape))] = 5
    foreign("d.hdf5", {"scan": volumes}, {"all": (0, 1)}, axes and {"scan": axes})
    picture = page_of("d.hdf5").pictures()["all[0]"]
    assert middles(picture) == [255] * 3
    assert (picture[..., 0] > 0).sum() == 3 * 20 * 20


def test_a_class_is_shown_in_the_slices_that_have_it():
    mask = np.zeros((9, 9, 9), np.uint8)
    mask[0, 0, 0] = 1
    np.save("scan.npy", np.arange(729.0).reshape(1, 9, 9, 9))
    np.save("mask.npy", mask[np.newaxis])
    follower = {"from": "mask.npy", "kind": "mask", "follows": "scan"}
    dataprep.to_h5({"sources": {"scan": {"from": "scan.npy"}, "mask": follower}}, "d.hdf5")
    assert coloured(page_of("d.hdf5").pictures()["all[0]"]) == [0, 0, 2 * 74 + 8, 8]


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [{"transpose": [1, 0]}],
        [{"reshape": [-1]}],
        ["log_mel"],
        ["log_mel", {"transpose": [1, 0]}],
        ["log_mel", {"transpose": [1, 0]}, {"reshape": [1, 80, -1]}],
    ],
)
def test_a_rising_tone_rises_to_the_right(steps):
    hertz = np.repeat([500, 6000], RATE // 2)
    soundfile.write("tone.flac", 0.5 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE), RATE)
    dataprep.to_h5({"sources": {"sound": {"from": "tone.flac", "steps": steps}}}, "d.hdf5")
    brightness = figures(page_of("d.hdf5"))["all[0]"].sum(axis=2, dtype=int)
    height, width = brightness.shape
    early, late = (1 - brightness[:, width * n // 4].argmax() / height for n in (1, 3))
    # On Slaney's scale, 500, 6,000 and 8,000 Hz are 7.5, 41.1 and 45.2 mels.
    expected = (7.5 / 45.2, 41.1 / 45.2) if "log_mel" in steps else (500 / 8000, 6000 / 8000)
    assert (early, late) == pytest.approx(expected, abs=0.02)


def records(name, rows, sources):
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    splits = {"rows": {"train": "0:3", "test": "3:"}}
    recipe = {"from": f"{name}.jsonl", "sources": sources, "splits": splits}
    return dataprep.to_h5(recipe, f"{name}.hdf5")


def differences(first, second):
    return inspected(f"{first} --diff {second}")["differences"]


@pytest.mark.parametrize(
    ("values", "changed", "said"),
    [
        ([["a", "b"], [], ["c"], ["a", "b"]], ["a", "x"], "row 0 at [1] is 'b' vs 'x'"),
        ([["a", "b"], [], ["c"], ["a", "b"]], ["ab"], "row 0 has shape [2] vs [1]"),
        ([[5, 6], [], [7], [5, 6]], [5, 9], "row 0 at [1] is 6 vs 9"),
    ],
)
def test_ragged_text_and_ids(values, changed, said):
    sources = {"words": {"select": "w", "shape": [None]}}
    one = records("one", [{"w": each} for each in values], sources)
    other = records("other", [{"w": each} for each in [*values[:3], changed]], sources)
    report = inspected(f"{one} --stats")
    assert report["stats"]["train"]["words"]["lengths"]["mean"] == 1
    assert report["leaks"][0]["samples"] == [[0, 0]]
    assert "First rows of train" in page_of(one).text
    assert differences(one, one) == []
    assert said in differences(one, other)[0]


def test_columns_go_by_their_stored_names():
    rows = [{"a": n, "b": 2 * n, "c": 2 * n, "port": "CS"[n % 2]} for n in range(4)]
    steps = {"one_hot": {"columns": ["port"]}}
    one, other = (
        records(name, rows, {"x": {"select": {"except": [name]}, "steps": steps}}) for name in "cb"
    )
    report = inspected(f"{one} --stats")
    channels = report["stats"]["train"]["x"]["channels"]
    largest = {name: each["max"] for name, each in channels.items()}
    assert largest == {"a": 2, "b": 4, "port_C": 1, "port_S": 1}
    assert report["compared"] == ["x"]
    assert "x [port_S]" in page_of(one).text
    assert differences(one, other) == ["source x: columns differ, first at 1: 'b' vs 'c'"]


def test_a_date_in_two_splits_is_no_leak():
    days = ["2020-01-31", "2020-02-01T06:00:00", "2020-02-02", "2020-01-31"]
    path = records("d", [{"day": day} for day in days], {"day": {"select": "day"}})
    assert inspected(f"{path} --stats")["findings"] == []
    assert days[0] in page_of(path).text


def test_each_class_of_multi_hot_labels_is_counted():
    rows = [{"tags": tags} for tags in ("a|b", "b", "b|c", "a|c")]
    source = {"select": "tags", "steps": {"multi_hot": {"separator": "|"}}}
    stats = inspected(f"{records('d', rows, {'genres': source})} --stats")["stats"]
    assert stats["train"]["genres"]["classes"] == {"a": 1, "b": 3, "c": 1}
    assert stats["test"]["genres"]["classes"] == {"a": 1, "b": 0, "c": 1}


def test_sound_of_another_rate_differs():
    for rate in (8000, 16000):
        soundfile.write(f"{rate}.wav", np.zeros(50), rate)
        dataprep.to_h5({"sources": {"x": {"from": f"{rate}.wav"}}}, f"{rate}.hdf5")
    assert differences("8000.hdf5", "16000.hdf5") == ["source x: sample rate 8000 vs 16000"]
