from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from tests.report.datasets import foreign, inspected, text
from tests.support.commands import error_of, run
from tests.support.media import noise

SPLITS = {"train": (0, 80), "test": (80, 100)}


def report_on(sources, splits=SPLITS, **options):
    return dataprep.inspect(foreign("d.hdf5", sources, splits), stats=True, **options)


def test_a_leak_counts_the_rows_of_the_held_out_split():
    x = noise(100, 5, 5)
    x[[82, 90, 91]] = x[[7, 30, 30]]
    foreign("d.hdf5", {"features": x}, {"test": (80, 100), "train": (0, 80)})
    samples = [[7, 2], [30, 10], [30, 11]]
    assert inspected("d.hdf5 --stats")["leaks"] == [
        {"source": "features", "splits": ["train", "test"], "rows": 3, "samples": samples}
    ]
    assert "3 rows of test also in train" in run("inspect d.hdf5 --stats").stdout
    assert "test[2] = train[7]" in error_of("inspect d.hdf5 --strict")


examples = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 1)), min_size=1, max_size=12)


@given(examples, examples, st.sampled_from([2, 40]))
def test_findings_are_those_of_plain_python(train, test, width):
    train = train + [(n, 0) for n in range(100, 120)]  # So that the source is not few-valued.
    ids, labels = np.array(train + test, np.uint8).T
    x = ids[:, None] + np.arange(width, dtype=np.uint8)
    splits = {"train": (0, len(train)), "test": (len(train), len(ids))}
    report = report_on({"features": x, "targets": labels}, splits)
    known = {example for example, _ in train}
    assert sum(leak.rows for leak in report.leaks) == sum(example in known for example, _ in test)
    distinct = len(known) + len({example for example, _ in test})
    assert sum(found.rows for found in report.duplicates) == len(ids) - distinct
    first_label = dict(reversed(train + test))
    clashes = sum(label != first_label[example] for example, label in train + test)
    assert sum(conflict.rows for conflict in report.conflicts) == clashes


def test_repeats_are_located_far_into_a_large_split():
    x = np.arange(1_200_000, dtype=np.int32).reshape(-1, 2)
    y = np.zeros(len(x), np.uint8)
    x[599_999], x[290_000], y[599_999] = x[280_000], x[5], 1
    report = report_on({"x": x, "y": y}, {"train": (0, 300_000), "test": (300_000, 600_000)})
    assert report.leaks[0].samples == [(280_000, 299_999)]
    assert report.duplicates[0].samples == [(5, 290_000)]
    assert report.conflicts[0].samples == [(("train", 280_000), ("test", 299_999))]


def test_labels_are_matched_by_split_when_sources_have_other_offsets():
    x = noise(6, 9)[[0, 1, 2, 0, 4, 5]]
    splits = {"train": {"x": (0, 3), "y": (3, 6)}, "test": {"x": (3, 6), "y": (0, 3)}}
    assert not report_on({"x": x, "y": np.array([7, 0, 0, 7, 1, 1])}, splits).conflicts
    assert report_on({"x": x, "y": np.array([7, 0, 0, 1, 7, 7])}, splits).conflicts[0].rows == 1


def test_labels_and_few_valued_sources_are_no_leaks():
    labels = np.arange(100) % 4
    sources = {
        "features": noise(100, 9),
        "targets": labels,
        "one_hot": np.eye(4)[labels],
        "site": text([f"site {label}" for label in labels]),
        "mask": np.ones((100, 4, 4)),
        "price": np.arange(100) % 70 / 2,
    }
    assert report_on(sources).compared == ["features"]
    assert "No findings" in run("inspect d.hdf5 --strict").stdout


@pytest.mark.parametrize("shape", [(5, 5), (784,)])
def test_images_that_were_oversampled_before_splitting_leak(shape):
    sources = {"x": noise(25, *shape)[np.arange(100) % 25], "site": np.eye(70)[np.arange(100) % 25]}
    assert [(leak.source, leak.rows) for leak in report_on(sources).leaks] == [("x", 20)]


def test_splits_that_are_copies_are_not_taken_for_a_few_valued_source():
    splits = {name: (10 * n, 10 * n + 10) for n, name in enumerate(["train", "valid", "test"])}
    report = report_on({"x": np.tile(noise(10, 9), (3, 1))}, splits)
    assert [leak.rows for leak in report.leaks] == [10, 10, 10]


def test_text_and_ragged_examples_leak_too():
    rows = [{"words": f"line {n}", "x": np.arange(6).reshape(n, -1)} for n in (1, 2, 3, 6, 2)]
    spec = {"x": {"shape": [None, None]}}
    dataprep.save(iter(rows), "d.hdf5", splits={"train": (0, 3), "test": (3, 5)}, spec=spec)
    leaks = dataprep.inspect("d.hdf5", stats=True).leaks
    assert {leak.source: leak.samples for leak in leaks} == {"words": [(1, 1)], "x": [(1, 1)]}


@pytest.mark.parametrize("train", [(0, 80), list(range(80))])
@pytest.mark.parametrize("test", [(75, 100), list(range(75, 100))])
def test_splits_that_share_rows_overlap(train, test):
    report = report_on({"x": noise(100, 9)}, {"train": train, "test": test})
    assert [(overlap.splits, overlap.rows) for overlap in report.overlaps] == [
        (("train", "test"), 5)
    ]
    assert not report.duplicates


def test_folds_overlap_by_design_but_are_still_searched():
    def leaks(x):
        np.save("x.npy", x[:30])
        np.save("t.npy", x[30:])
        source = {"from": {"train": "x.npy", "test": "t.npy"}}
        recipe = {
            "sources": {"x": source},
            "splits": {"of": "train", "folds": 3},
            "copies": "ignore",
        }
        report = dataprep.inspect(dataprep.to_h5(recipe, output="f.hdf5"), stats=True)
        assert not report.overlaps
        return [leak.splits for leak in report.leaks]

    x = noise(40, 9)
    assert leaks(x) == []
    x[35] = x[0]  # It is in the training split of two folds, and the validation split of one.
    assert sorted((a[:5], b) for a, b in leaks(x)) == [("train", "test")] * 2 + [("valid", "test")]
    x[15:30] = x[:15]
    assert ("train_0", "valid_0") in leaks(x)


def test_one_split_is_still_compared_with_the_others():
    x = noise(100, 9)
    x[99], x[1] = x[50], x[0]
    report = report_on({"x": x}, split="test")
    assert list(report.stats) == ["test"]
    assert report.findings == ["leak: 1 row of test also in train (x): test[19] = train[50]"]


@pytest.mark.parametrize("blank", [0, np.nan, [-2.1, -2.0, -1.8]])
def test_blank_examples_are_no_copies(blank):
    x, y = noise(100, 6, 6, 3).astype("f4"), np.arange(100) % 2
    x[::7] = blank
    x[99] = x[1]
    findings = [f for f in report_on({"x": x, "y": y}).findings if "not finite" not in f]
    assert findings == ["leak: 1 row of test also in train (x): test[19] = train[1]"]


def test_short_rows_and_ids_leak_only_if_far_more_match_than_by_chance():
    def findings(train, test):
        for name, rows in (("train", train), ("test", test)):
            lines = [f"{a},{b},u{a}x{b},{(a + n) % 2}\n" for n, (a, b) in enumerate(rows)]
            Path(f"{name}.csv").write_text("".join(["a,b,user,y\n", *lines]))
        sources = {"x": {"select": ["a", "b"]}, "user": {"select": "user"}, "y": {"select": "y"}}
        recipe = {"from": {"train": "train.csv", "test": "test.csv"}, "sources": sources}
        return dataprep.inspect(dataprep.to_h5(recipe, "d.hdf5"), stats=True).findings

    rows = np.random.default_rng(0).integers(50, size=(500, 2))
    assert findings(rows[:400], rows[400:]) == []
    (leak,) = findings(rows, rows[400:])
    assert leak.startswith("leak: 100 rows of test also in train (x)")


def test_strict_passes_a_finding_that_is_accepted_until_it_grows():
    x = noise(100, 9).astype("f4")
    x[90], x[3, 0] = x[7], np.nan
    foreign("d.hdf5", {"x": x}, SPLITS)
    advice = error_of("inspect d.hdf5 --strict").partition("add: ")[2].strip()
    assert "not finite" in error_of(f"inspect d.hdf5 --strict {advice}")
    command = f"inspect d.hdf5 --strict {advice} --accept 'not finite*(x)'"
    assert "1 row of test also in train" in run(command).stdout
    x[91] = x[8]
    foreign("d.hdf5", {"x": x}, SPLITS)
    assert "2 rows of test" in error_of(command)


def test_ids_prices_and_ratings_are_no_classes_that_training_could_lack():
    random = np.random.default_rng(0)
    users, splits = random.integers(300, size=1000), {"train": (0, 500), "test": (500, 1000)}
    assert report_on({"user": users, "rating": users % 10 / 2}, splits).findings == []
    assert report_on({"targets": users * 37}, splits).findings == []
    assert report_on({"targets": users}, splits).missing_classes
