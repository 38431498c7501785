"""Training shares no row with a held-out split, and a declared union is no overlap."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dataprep

pytestmark = pytest.mark.filterwarnings("error::dataprep.DataprepWarning")
X = np.arange(100).reshape(-1, 1) + np.arange(8)


def by_ranges(ranges):
    np.save("x.npy", X)
    return dataprep.to_h5({"sources": {"x": "x.npy"}, "splits": {"rows": ranges}}, "d.hdf5")


def by_saving(ranges):
    return dataprep.save({"x": X}, "d.hdf5", ranges)


def by_saving_a_stream(ranges):
    return dataprep.save(({"x": x} for x in X), "d.hdf5", ranges, shard_rows=30)


def by_lists(ranges):
    np.save("x.npy", X)
    for name, span in ranges.items():
        Path(f"{name}.txt").write_text("\n".join(map(str, range(*map(int, span.split(":"))))))
    sources = {"x": "x.npy", "row": {"from": "x.npy", "select": {"origin": "row"}}}
    splits = {"lists": {name: f"{name}.txt" for name in ranges}, "by": "row"}
    return dataprep.to_h5({"sources": sources, "splits": splits}, "d.hdf5")


WAYS = [by_ranges, by_saving, by_saving_a_stream, by_lists]


@pytest.mark.parametrize("build", WAYS)
@pytest.mark.parametrize(
    "ranges",
    [
        {"train": "0:80", "test": "70:100"},
        {"train": "0:100", "valid": "80:100"},
        {"train": "0:80", "test": "0:100"},
        {"trainval": "0:100", "val": "60:80", "test": "80:100"},
        {"fit": "0:80", "eval": "70:100"},
    ],
)
def test_training_rows_in_a_held_out_split_stop_the_build(build, ranges):
    with pytest.raises(dataprep.DataprepError, match=r"share rows|belongs to both"):
        build(ranges)
    assert not Path("d.hdf5").exists()


@pytest.mark.parametrize("build", WAYS)
@pytest.mark.parametrize(
    "ranges",
    [
        {"train": "0:60", "val": "60:80", "trainval": "0:80", "test": "80:100"},
        {"train": "0:80", "small": "0:10", "test": "80:100", "all": "0:100"},
        {"train1": "0:50", "test1": "50:100", "train2": "50:100", "test2": "0:50"},
    ],
)
def test_unions_subsets_and_folds_are_no_warning_and_no_finding(build, ranges):
    assert dataprep.inspect(build(ranges), stats=True).findings == []


def by_patterns(**paths):
    for name, start in (("1", 0), ("2", 2), ("test", 4)):
        Path(f"data_{name}.csv").write_text(f"x\n{start}\n{start + 1}\n")
    path = dataprep.to_h5({"from": paths, "sources": {"x": {"select": "x"}}}, "d.hdf5")
    return {name: dataprep.load(path, name)[:]["x"].tolist() for name in paths}


def test_a_held_out_file_that_the_training_pattern_matches_is_left_out_of_training():
    found = by_patterns(train="data_*.csv", test="data_test.csv", all="data_*.csv")
    assert found == {"train": [0, 1, 2, 3], "test": [4, 5], "all": [*range(6)]}


def test_training_has_to_have_a_file_of_its_own():
    with pytest.raises(dataprep.DataprepError, match="every file of 'train' to 'test' too"):
        by_patterns(train="data_1.csv", test="data_*.csv")


def test_splits_may_read_different_arrays_of_one_file():
    np.savez("a.npz", first=[1, 2], second=[3])
    paths = {
        "train": {"from": "a.npz", "select": "first"},
        "test": {"from": "a.npz", "select": "second"},
    }
    path = dataprep.to_h5({"sources": {"x": {"from": paths}}}, "d.hdf5")
    assert dataprep.load(path, "train")[:]["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "recipe",
    [
        {"from": {"train": "train/*.png", "val": "val/*.png"}},
        {"from": "*/*.png", "splits": {"rows": {"train": ":8", "val": "8:"}}},
    ],
)
def test_a_copy_of_a_held_out_file_is_left_out_of_training_unless_it_is_blank(recipe):
    pictures = np.random.default_rng(0).integers(0, 256, (11, 9, 9), np.uint8)
    pictures[[1, 9]], pictures[2] = 0, pictures[8]
    for number, pixels in enumerate(pictures):
        Path(folder := "train" if number < 8 else "val").mkdir(exist_ok=True)
        Image.fromarray(pixels).save(f"{folder}/{number:02}.png")

    def stored(**more):
        path = dataprep.to_h5({"sources": {"x": {}}} | recipe | more, "d.hdf5")
        return [dataprep.load(path, name)[:]["x"].squeeze().tolist() for name in ("train", "val")]

    assert stored() == [pictures[[0, 1, 3, 4, 5, 6, 7]].tolist(), pictures[8:].tolist()]
    assert dataprep.inspect("d.hdf5", stats=True).leaks == []
    assert stored(copies="ignore") == [pictures[:8].tolist(), pictures[8:].tolist()]
