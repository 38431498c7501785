"""Files that released versions wrote. They never change, and must always open whole."""

import shutil

import numpy as np
import pytest

import dataprep
from tests.support.commands import ROOT

FROZEN = ROOT / "tests/data/format-1"


@pytest.mark.parametrize("name", ["plain", "sharded"])
@pytest.mark.parametrize(("split", "numbers"), [("train", range(4)), ("test", range(4, 6))])
def test_every_kind_of_source(name, split, numbers):
    dataset = dataprep.load(FROZEN / f"{name}.hdf5", split)
    rows = dataset[:]
    assert rows["image"].tolist() == [[[[n, n], [n, n]]] for n in numbers]
    assert rows["label"].tolist() == [n % 2 for n in numbers]
    assert rows["text"].tolist() == [f"é{n}" for n in numbers]
    assert [row.tolist() for row in rows["tokens"]] == [[*range(n % 3)] for n in numbers]
    assert dataset.classes["label"] == ("even", "odd")
    assert dataset.axes["image"] == ("batch", "channel", "height", "width")


def test_folds():
    def rows(split):
        return dataprep.load(FROZEN / "folds.hdf5", split)[:]["x"].tolist()

    assert sorted(rows("train_0") + rows("valid_0")) == [0, 1, 2, 3, 4, 5]
    assert rows("train_1") == rows("valid_0")


def test_their_checksums_hold():
    found = {path.stem: dataprep.verify(path) for path in FROZEN.glob("*.hdf5")}
    assert [each.unchecked for each in found.values() if each.unchecked] == []
    assert found["plain"].digest == found["sharded"].digest


def test_their_shards_can_grow():
    shutil.copytree(FROZEN, "copy")
    more = dataprep.load(FROZEN / "plain.hdf5", "train")[:2]
    dataprep.append("copy/sharded.hdf5", more, "test", force=True)
    found = dataprep.load("copy/sharded.hdf5", "test")[:]["image"]
    np.testing.assert_array_equal(found[:, 0, 0, 0], [4, 5, 0, 1])
