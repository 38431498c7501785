"""A patient or speaker who is in two splits."""

from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.report.datasets import foreign, inspected, text
from tests.report.test_page import page_of
from tests.support.commands import error_of
from tests.support.media import noise

SPLITS = {"train": (0, 5), "test": (5, 9)}
PEOPLE = ["ann", "bo", "bo", "cy", "di", "bo", "ed", "bo", "ann"]


def table(splits, people=PEOPLE * 4, name="speaker", **more):
    Path("t.csv").write_text("x,who\n" + "".join(f"{n},{p}\n" for n, p in enumerate(people)))
    sources = {"x": {"select": "x"}, name: {"select": "who", **more}}
    return dataprep.to_h5({"from": "t.csv", "sources": sources, "splits": splits}, "d.hdf5")


@pytest.mark.parametrize("name", ["patient", "speaker_id", "SubjectID"])
def test_a_group_in_two_splits_is_a_finding(name):
    foreign("d.hdf5", {"x": noise(9, 20), name: text(PEOPLE)}, SPLITS)
    report = inspected("d.hdf5 --stats")
    expected = {"splits": ["train", "test"], "groups": 2, "rows": 3, "samples": ["'ann'", "'bo'"]}
    assert report["group_leaks"] == [{"source": name, **expected}]
    assert report["compared"] == ["x"]
    assert "3 rows of test from 2 groups also in train" in error_of("inspect d.hdf5 --strict")
    assert report["findings"][0] in page_of("d.hdf5").text


def test_numbered_patients_are_not_taken_for_labels():
    foreign("d.hdf5", {"x": noise(9, 20), "patient": [1, 1, 2, 2, 3, 3, 4, 4, 4]}, SPLITS)
    assert inspected("d.hdf5 --stats")["findings"] == [
        "group leak: 1 row of test from 1 group also in train (patient): 3"
    ]


def test_any_source_can_be_named():
    foreign("d.hdf5", {"x": noise(9, 20), "farm": text(PEOPLE)}, SPLITS)
    assert inspected("d.hdf5 --stats")["groups"] == []
    assert inspected("d.hdf5 --group farm")["group_leaks"][0]["rows"] == 3
    assert dataprep.inspect("d.hdf5", group="farm").group_leaks[0].rows == 3
    assert "no source 'frm'" in error_of("inspect d.hdf5 --group frm")


@pytest.mark.parametrize("how", [{"fractions": {"train": 0.6, "test": 0.4}}, {"folds": 3}])
def test_the_recipes_group_is_checked_whatever_its_name(how):
    report = dataprep.inspect(table(how | {"group": "farm"}, name="farm"), stats=True)
    assert (report.groups, report.group_leaks) == (["farm"], [])


def test_speakers_that_are_to_be_told_apart_are_no_groups():
    path = table({"rows": {"train": "0:18", "test": "18:"}}, classes="auto")
    assert dataprep.inspect(path, stats=True).findings == []
    (leak,) = dataprep.inspect(path, group="speaker").group_leaks
    assert leak.samples == sorted(set(PEOPLE))


def test_what_the_splits_are_stratified_by_is_no_group():
    path = table({"fractions": {"train": 0.5, "test": 0.5}, "stratify": "speaker"})
    assert dataprep.inspect(path, stats=True).groups == []


def test_counts_agree_with_sets_where_splits_are_scattered():
    random = np.random.default_rng(0)
    patients, order = random.integers(400, size=600), random.permutation(600)
    train, test = sorted(order[:450].tolist()), sorted(order[450:].tolist())
    foreign("d.hdf5", {"patient": patients}, {"test": test, "train": train})
    (leak,) = inspected("d.hdf5 --stats")["group_leaks"]
    shared = set(patients[train]) & set(patients[test])
    assert (leak["groups"], leak["rows"]) == (len(shared), sum(p in shared for p in patients[test]))
