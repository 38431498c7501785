import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import dataprep
from tests.report.datasets import FUEL_FILES, IMAGE_AXES, RAGGED, foreign, inspected, text
from tests.support.commands import run
from tests.support.media import noise


def stats_of(values, name="features", axes=None):
    foreign("s.hdf5", {name: values}, {"all": (0, len(values))}, axes and {name: axes})
    return dataprep.inspect("s.hdf5", stats=True).stats["all"][name]


def assert_as_numpy(found, values):
    finite = values[np.isfinite(values)]
    assert (found.nan, found.inf) == (np.isnan(values).sum(), np.isinf(values).sum())
    if not finite.size:
        assert (found.min, found.max, found.mean, found.std) == (None,) * 4
        return
    assert (found.min, found.max) == (finite.min().item(), finite.max().item())
    wide = finite.astype(np.float64)
    slack = 1e-13 * np.abs(wide).max()
    assert found.mean == pytest.approx(wide.mean(), rel=1e-9, abs=slack)
    assert found.std == pytest.approx(wide.std(), rel=1e-9, abs=slack)


@given(arrays(st.sampled_from(["?", "u1", "i1", ">i2", "i8", "u8", "f2", "f4"]), array_shapes()))
def test_statistics_are_numpys(values):
    found = stats_of(values)
    assert_as_numpy(found, values)
    if values.ndim == 2 and values.shape[1] > 1:
        for column, numbers in zip(values.T, found.channels.values(), strict=True):
            assert_as_numpy(numbers, column)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_overlapping_splits_across_many_blocks_are_each_measured(dtype):
    images = (noise(3000, 3, 32, 32) // np.array([1, 2, 5], "u1")[:, None, None]).astype(dtype)
    rows = {"train": list(range(0, 3000, 3)), "test": list(range(1500, 2900))}
    splits = {"train": rows["train"], "test": (1500, 2900)}
    foreign("s.hdf5", {"features": images}, splits, {"features": IMAGE_AXES})
    for split, sources in dataprep.inspect("s.hdf5", stats=True).stats.items():
        assert_as_numpy(sources["features"], images[rows[split]])
        for channel, numbers in enumerate(sources["features"].channels.values()):
            assert_as_numpy(numbers, images[rows[split], channel])


@pytest.mark.parametrize("axes", [None, ("batch", "height", "width", "channel")])
def test_channels_may_come_last(axes):
    images = noise(5, 8, 8, 3)
    assert_as_numpy(stats_of(images, axes=axes).channels["2"], images[..., 2])


def test_white_images_do_not_overflow_the_sums():
    images = np.full((2, 1100, 1000), 255, np.uint8)
    images[0, 0, 0] = 0
    assert_as_numpy(stats_of(images), images)


def test_a_small_spread_around_a_large_mean_is_not_lost():
    values = 1e9 + np.random.default_rng(0).normal(0, 1e-2, 300_000)
    assert stats_of(values).std == pytest.approx(values.std(), rel=1e-6)


def test_huge_values_do_not_overflow_and_a_constant_has_no_spread():
    found = stats_of(np.array([1e300, 3e300]))
    assert (found.mean, found.std) == pytest.approx((2e300, 1e300))
    assert stats_of(np.full(1001, 0.1)).std == 0


def test_values_that_are_not_finite_are_a_finding_and_valid_json():
    values = np.array([[np.nan, np.inf], [np.nan, np.nan]])
    foreign("s.hdf5", {"x": values}, {"all": (0, 2)})
    found = inspected("s.hdf5 --stats")
    assert found["stats"]["all"]["x"].items() >= {"mean": None, "nan": 3, "inf": 1}.items()
    assert found["findings"] == ["not finite: 3 NaN and 1 infinite in all (x)"]


@pytest.mark.parametrize("path", FUEL_FILES, ids=lambda path: path.stem)
def test_statistics_are_those_of_the_rows_that_fuel_recorded(path):
    stats = dataprep.inspect(path, stats=True).stats
    for split, sources in json.loads(path.with_suffix(".json").read_text()).items():
        assert stats[split].keys() == sources.keys()
        for source, rows in sources.items():
            assert_as_numpy(stats[split][source], np.concatenate([np.ravel(row) for row in rows]))


def test_ragged_rows_and_text_have_lengths():
    rows = [(2, "é"), (0, ""), (7, "seven")]
    dataprep.save(({"ragged": np.ones(n), "words": w} for n, w in rows), "r.hdf5", spec=RAGGED)
    stats = dataprep.inspect("r.hdf5", stats=True).stats["all"]
    assert_as_numpy(stats["ragged"].lengths, np.array([2, 0, 7]))
    assert_as_numpy(stats["words"].lengths, np.array([1, 0, 5]))
    assert stats["words"].mean is None


LABELS = np.array([2, 0, 2, 2, 1, 0])


@pytest.mark.parametrize(
    ("labels", "counts"),
    [
        (LABELS, {"0": 2, "1": 1, "2": 3}),
        (LABELS[:, None].astype("i1") - 1, {"-1": 2, "0": 1, "1": 3}),
        (LABELS.astype("f4"), {"0": 2, "1": 1, "2": 3}),
        (LABELS > 0, {"False": 2, "True": 4}),
        (np.eye(3)[LABELS], {"0": 2, "1": 1, "2": 3}),
        (text([["b", "a", "c"][label] for label in LABELS]), {"a": 1, "b": 2, "c": 3}),
        (np.array([b"x", b"yy", b"x"]), {"x": 2, "yy": 1}),
        (LABELS / 4, None),
        (np.arange(100), None),
        (np.array([[1, 1, 0], [0, 1, 0]]), None),
    ],
)
def test_classes_are_counted_however_labels_are_stored(labels, counts):
    assert stats_of(labels, "targets").classes == counts


def test_class_balance_is_drawn_as_bars():
    foreign("s.hdf5", {"targets": np.repeat([0, 1], [40, 20])}, {"train": (0, 60)})
    rows = [line.split() for line in run("inspect s.hdf5 --stats").stdout.splitlines()]
    assert ["0", "40", "█" * 10] in rows
    assert ["1", "20", "█" * 5] in rows


def test_a_recipe_names_columns_and_classes():
    with open("t.csv", "w") as file:
        file.write("age,weight,outcome\n30,70,well\n50,90,well\n40,60,ill\n")
    sources = {
        "features": {"select": ["age", "weight"]},
        "outcome": {"select": "outcome", "classes": "auto"},
    }
    splits = {"rows": {"train": "0:2", "test": "2:"}}
    dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": splits}, output="t.hdf5")
    report = dataprep.inspect("t.hdf5", stats=True)
    assert report.stats["train"]["features"].channels["weight"].mean == 80
    assert report.stats["train"]["outcome"].classes == {"ill": 0, "well": 2}
    assert report.findings == ["class missing from train (outcome): ill"]
