"""Arrays keep the splits that their names give, or else the user is asked."""

import json
import pickle

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from tests.support.drafts import drafted, refusal, rows_of
from tests.support.media import npy, write

X, Y = np.arange(90.0).reshape(30, 3), np.arange(30) % 2
ARRAYS = {"x": X[:24], "y": Y[:24], "x_test": X[24:], "y_test": Y[24:]}


def as_npz(arrays):
    np.savez("data/a.npz", **arrays)


def as_hdf5(arrays):
    with h5py.File("data/a.h5", "w") as file:
        file.update(arrays)


def as_matlab(arrays):
    savemat("data/a.mat", {k.replace("_", ""): v for k, v in arrays.items()}, oned_as="column")


def as_pickle(arrays):
    write("data/a.pkl", pickle.dumps(arrays))


def as_files(arrays):
    for name, array in arrays.items():
        write(f"data/{name}.npy", npy(array))


@pytest.fixture(autouse=True)
def folder(tmp_path):
    (tmp_path / "data").mkdir(exist_ok=True)


@pytest.mark.parametrize("save", [as_npz, as_hdf5, as_matlab, as_pickle, as_files])
@pytest.mark.parametrize("lacking", ["", "y_test"])
def test_names_without_a_split_beside_held_out_ones_are_for_training(save, lacking):
    save({name: array for name, array in ARRAYS.items() if name != lacking})
    found = drafted()[1]
    assert found["train"]["features"].tolist() == X[:24].tolist()
    assert found["train"]["targets"].ravel().tolist() == Y[:24].tolist()
    assert found["test"]["features"].tolist() == X[24:].tolist()


@pytest.mark.parametrize(
    ("key", "array"), [("test_idx", np.arange(6)), ("is_test", Y), ("fold", Y), ("val", X[:5])]
)
def test_an_array_that_names_a_split_and_is_none_is_a_question(key, array):
    as_npz({"x": X, "y": Y, key: array})
    assert f"a.npz/{key} may hold published splits" in refusal()


def test_an_undivided_copy_does_not_displace_the_splits():
    as_npz({"x": X, "x_train": X[:24], "x_test": X[24:]})
    assert "a.npz/x may hold" in refusal()
    found = drafted(place="data --pick unread=ignore")[1]
    assert found["test"]["features"].tolist() == X[24:].tolist()


def test_keys_of_json_that_name_splits_are_a_question():
    write("data/a.json", json.dumps({key: array.tolist() for key, array in ARRAYS.items()}))
    assert "the key x_test, the key y_test may hold published splits" in refusal()


def test_arrays_in_splits_are_offered_beside_a_larger_table():
    as_files({"X_train": X[:24], "y_train": Y[:24], "X_test": X[24:], "y_test": Y[24:]})
    write("data/raw.csv", "a,label\n" + "".join(f"{n * 7 % 11}.5,{n % 2}\n" for n in range(400)))
    assert "Options: npy, csv" in refusal()
    found = drafted(place="data --pick data=npy")[1]
    assert found["test"]["features"].tolist() == X[24:].tolist()
    assert "may hold published splits" in refusal("data --pick data=csv")


def test_a_row_of_labels_shows_that_matlab_has_its_examples_in_columns():
    examples = np.random.default_rng(0).normal(size=(12, 5))
    savemat("a.mat", {"DAT": examples.T, "labels": np.arange(12)[None]})
    rows = rows_of(drafted(place="a.mat")[1], "features", "targets")
    assert len(rows) == 12 and all((row == examples[at]).all() for row, (at,) in rows)


def test_matlab_files_in_class_folders_are_an_example_each():
    for n in range(12):
        write(f"data/{'ab'[n % 2]}/{n}.mat", b"")
        savemat(f"data/{'ab'[n % 2]}/{n}.mat", {"x": np.full((40, 1), n)})
    rows = rows_of(drafted()[1], "features", "targets")
    assert sorted((row.max(), label) for row, label in rows) == [(n, n % 2) for n in range(12)]
