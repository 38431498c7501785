import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep import DataprepError
from tests.support.fuel import fuel_rows, import_fuel
from tests.support.recipes import attribute, contents, lists, tree
from tests.support.requirements import need_module

SPLITS = {"train": (0, 8), "test": (8, None)}
X, Y = np.arange(30, dtype=np.float32).reshape(10, 3), np.arange(10)
EXPECTED = {
    "train": {"x": X[:8].tolist(), "y": Y[:8].tolist()},
    "test": {"x": X[8:].tolist(), "y": Y[8:].tolist()},
}


def examples(stop=10):
    yield from ({"x": X[row], "y": int(Y[row])} for row in range(stop))


def batches():
    yield from ({"x": X[at : at + 4], "y": Y[at : at + 4]} for at in range(0, 10, 4))


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}, {"shard_rows": 3}])
def test_arrays_examples_and_batches_give_the_same_bytes(options):
    dataprep.save({"x": X, "y": Y}, "arrays/d.hdf5", SPLITS, **options)
    dataprep.save(examples(), "examples/d.hdf5", SPLITS, **options)
    dataprep.save(batches(), "batches/d.hdf5", SPLITS, batched=True, **options)
    assert lists(contents("arrays/d.hdf5")) == EXPECTED
    assert tree("arrays") == tree("examples") == tree("batches")


@given(st.lists(st.integers(0, 5), min_size=1, max_size=8), st.sampled_from([None, 2]))
def test_ragged_rows_round_trip_through_fuel(lengths, shard_rows):
    rows = [np.arange(2 * n, dtype=np.int16).reshape(n, 2) for n in lengths]
    spec = {"r": {"shape": [None, 2]}}
    dataprep.save(({"r": row} for row in rows), "d.hdf5", spec=spec, shard_rows=shard_rows)
    found = fuel_rows("d.hdf5", "all")["r"]
    assert [(r.shape, r.dtype, r.tolist()) for r in found] == [
        (r.shape, r.dtype, r.tolist()) for r in rows
    ]


def test_a_generator_may_reuse_its_buffer():
    def reusing():
        buffer = np.zeros(2)
        for number in range(3):
            buffer[:] = number
            yield {"x": buffer}

    dataprep.save(reusing(), "d.hdf5")
    assert contents("d.hdf5")["all"]["x"].tolist() == [[0, 0], [1, 1], [2, 2]]


def test_nested_structure_comes_back():
    dataprep.save((({"a": n, "b": (n / 2, str(n))}, b"\0" * n) for n in range(3)), "d.hdf5")
    inner, data = dataprep.load("d.hdf5")[2]
    assert inner == {"a": 2, "b": (1.0, "2")}
    assert data.tobytes() == b"\0\0"


def test_spec_gives_types_axes_and_classes():
    spec = {
        "x": {"dtype": np.uint8, "axes": ["batch", "f"]},
        "y": {"classes": "auto", "shape": [1]},
    }
    dataprep.save(({"x": [n, n], "y": y} for n, y in enumerate("bab")), "d.hdf5", spec=spec)
    found = contents("d.hdf5")["all"]
    assert (found["x"].dtype, found["y"].tolist()) == (np.uint8, [[1], [0], [1]])
    assert attribute("y", "classes", "d.hdf5") == ["a", "b"]
    assert attribute("x", "DIMENSION_LABELS", "d.hdf5") == ["batch", "f"]


@pytest.mark.parametrize(
    ("first", "third", "words"),
    [
        (np.zeros(2), np.zeros(3), r"example 2: expected the shape \[2\], but found \[3\]"),
        (np.float32(1), np.float64(0.1), "example 2: expected float32"),
        (np.float32(1), 0.1, "example 2: expected float32"),
        (1, 2.5, "example 2: 2.5 cannot be stored as int64"),
        (1, "2", "example 2: expected int64"),
        (1, None, "example 2: None is not"),
        (["a", "b"], ["a", 1], "example 2"),
        ([0.5, 0.5], [2**53 + 1, 0.5], "example 2.*rounded"),
        (1, {"deeper": 1}, "example 2 has x.deeper, but the first has x"),
        ("a", "a\0b", "row 2: HDF5 text cannot hold a zero"),
    ],
)
def test_a_mismatch_names_the_example(first, third, words):
    with pytest.raises(DataprepError, match=words):
        dataprep.save(({"x": value} for value in (first, first, third)), "d.hdf5")
    assert not os.listdir()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (iter(()), "empty"),
        ({}, "no sources"),
        ({"x": np.zeros((0, 2))}, "no rows"),
        ({"x": X, "y": Y[:9]}, "x has 10 rows, y has 9 rows"),
        ({"x": 3}, "one value"),
        ({"x": np.ma.masked_equal(Y, 3)}, "mask"),
        ({"x": np.array(["2020-01-01"], "datetime64[D]")}, "cannot be stored"),
        ({1: X}, "must be text"),
        ("x.npy", "expected arrays or an iterable"),
    ],
)
def test_what_cannot_be_saved(data, words):
    with pytest.raises(DataprepError, match=words):
        dataprep.save(data, "d.hdf5")


def test_arrays_on_disk_are_read_in_blocks():
    with h5py.File("in.h5", "w") as file:
        file["x"] = X
        np.save("y.npy", Y.astype(">i8"))
        dataprep.save({"x": file["x"], "y": np.load("y.npy", mmap_mode="r")}, "d.hdf5", SPLITS)
    assert lists(contents("d.hdf5")) == EXPECTED


def test_a_fuel_stream():
    fuel = import_fuel()
    dataprep.save({"x": X, "y": Y}, "in.hdf5")
    scheme = fuel.schemes.SequentialScheme(10, 4)
    stream = fuel.streams.DataStream(
        fuel.datasets.H5PYDataset("in.hdf5", ("all",)), iteration_scheme=scheme
    )
    dataprep.save(stream, "d.hdf5", SPLITS)
    assert lists(contents("d.hdf5")) == EXPECTED


def test_a_torch_dataset_and_its_loader():
    need_module("torch")
    import torch

    dataset = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    for data in (dataset, torch.utils.data.DataLoader(dataset, batch_size=5)):
        x, y = dataprep.load(dataprep.save(data, "d.hdf5"))[:]
        np.testing.assert_array_equal(x, X, strict=True)
        np.testing.assert_array_equal(y, Y, strict=True)


def test_shard_func_groups_each_splits_rows():
    dataprep.save(examples(), "d.hdf5", SPLITS, shard_func=lambda example: example["y"] % 3)
    assert lists(contents("d.hdf5"), "y") == {"train": [0, 3, 6, 1, 4, 7, 2, 5], "test": [9, 8]}
    shards = [contents(path)["all"]["y"].tolist() for path in Path("d.shards").iterdir()]
    assert sorted(shards) == [[0, 3, 6], [1, 4, 7], [2, 5], [8], [9]]


def test_a_repeatable_iterable_resumes(monkeypatch):
    monkeypatch.setattr("dataprep.inputs.stream.BLOCK_BYTES", 1)

    def failing():
        yield from examples(7)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        dataprep.save(failing(), "a/d.hdf5", SPLITS, shard_rows=3)
    finished = {path: path.stat().st_ino for path in Path("a/d.shards").iterdir()}
    assert len(finished) == 2
    assert not Path("a/d.hdf5").exists()
    dataprep.save(examples(), "a/d.hdf5", SPLITS, shard_rows=3)
    dataprep.save(examples(), "b/d.hdf5", SPLITS, shard_rows=3)
    assert all(path.stat().st_ino == inode for path, inode in finished.items())
    assert tree("a") == tree("b")


def test_an_iterable_that_does_not_repeat_gets_new_shards():
    dataprep.save(({"y": n} for n in range(4)), "d.hdf5", shard_rows=2)
    dataprep.save(({"y": -n} for n in range(4)), "d.hdf5", shard_rows=2)
    assert contents("d.hdf5")["all"]["y"].tolist() == [0, -1, -2, -3]


@pytest.mark.parametrize(
    "data",
    [
        {"train": ([1, 2], [0, 1]), "test": ([3, 4], [1, 0])},
        {"train": {"x": [1, 2]}, "extra": {"x": [3, 4]}},
        {"Train": [1, 2], "val": [3, 4]},
    ],
)
def test_splits_given_as_sources_are_refused(data):
    with pytest.raises(DataprepError, match="name sources, not splits"):
        dataprep.save(data, "d.hdf5")
    assert len(dataprep.load(dataprep.save(data, "d.hdf5", splits={"all": (0, None)}))) == 2


def test_shard_func_is_given_each_rows_own_example_under_a_random_split():
    splits = {"train": 0.5, "test": 0.5}
    dataprep.save({"x": np.arange(40)}, "x.hdf5", splits, shard_func=lambda row: row["x"] % 2)
    for split in splits:
        parities = (dataprep.load("x.hdf5", split)[:]["x"] % 2).tolist()
        assert parities == sorted(parities)
