import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep import DataprepError
from tests.support.foreign import write_foreign
from tests.support.fuel import import_fuel

FUEL_FILES = Path(__file__).parents[1] / "data" / "fuel"


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "f.h5"
    return write_foreign(path, {"row": np.arange(100)}, {"train": (0, 80), "test": (80, 100)})


@pytest.mark.parametrize("name", ["slices", "index_lists", "ragged", "unlabelled_test"])
def test_files_that_fuel_wrote_give_the_rows_that_fuel_gives(name):
    for split, expected in json.loads((FUEL_FILES / f"{name}.json").read_text()).items():
        dataset = dataprep.load(FUEL_FILES / f"{name}.hdf5", split)
        assert set(dataset.sources) == set(expected)
        for source, rows in expected.items():
            assert [row.tolist() for row in dataset[:][source]] == rows
            assert [example[source].tolist() for example in dataset] == rows
            assert [row.tolist() for row in dataset[[-1, 0, 0]][source]] == [
                rows[-1],
                *rows[:1] * 2,
            ]


@pytest.mark.parametrize("splits", [("c", "a"), ("a", "b"), ("listed", "c"), ("listed",)])
def test_splits_are_joined_as_fuel_joins_them(splits):
    layout = {"a": (0, 5), "b": (3, 8), "c": (12, 15), "listed": [13, 2, 9, 2]}
    write_foreign("f.h5", {"row": np.arange(20)}, layout)
    fuel = import_fuel().datasets.H5PYDataset("f.h5", splits, load_in_memory=True)
    assert dataprep.load("f.h5", splits)[:]["row"].tolist() == fuel.data_sources[0].tolist()


def test_joined_sources_stay_paired_when_they_hold_the_splits_in_different_orders():
    layout = {"a": {"x": (0, 3), "y": (2, 5)}, "b": {"x": (3, 5), "y": (0, 2)}}
    write_foreign("f.h5", {"x": [0, 1, 2, 3, 4], "y": [3, 4, 0, 1, 2]}, layout)
    rows = dataprep.load("f.h5", ["a", "b"])[:]
    assert rows["x"].tolist() == rows["y"].tolist() == [0, 1, 2, 3, 4]


@given(st.slices(20) | st.integers(-20, 19) | st.lists(st.integers(-20, 19)))
def test_indexing_is_numpys_within_the_split(numbered, index):
    found = dataprep.load(numbered, "test")[index]["row"]
    np.testing.assert_array_equal(found, np.arange(80, 100)[index], strict=True)


def test_masks_and_narrow_integers_choose_the_right_rows():
    write_foreign("f.h5", {"row": np.arange(600)}, {"late": (300, 600)})
    late = dataprep.load("f.h5")
    assert late[np.array([255, 0], np.uint8)]["row"].tolist() == [555, 300]
    assert late[np.arange(300) > 297]["row"].tolist() == [598, 599]


@pytest.mark.parametrize("index", [80, -81, [0, 80], range(80, 90), np.array([2**63], "u8")])
def test_rows_beyond_the_split_are_an_error(numbered, index):
    with pytest.raises(IndexError, match="out of range: split train has 80 rows"):
        dataprep.load(numbered, "train")[index]


@pytest.mark.parametrize("index", ["row", 1.0, [0.5], [True, False], [[1]], (1, 2), None])
def test_other_indices_are_refused(numbered, index):
    with pytest.raises(TypeError, match="rows are chosen by an integer"):
        dataprep.load(numbered, "train")[index]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "say which split to load: test, train"),
        (("trian",), "Did you mean 'train'"),
        (([],), "name at least one split"),
        (("train", "target"), "Did you mean 'targets'"),
        (("test", ["targets"]), "split test lacks targets. It has: features"),
    ],
)
def test_a_wrong_choice_leads_to_a_right_one(arguments, message):
    with pytest.raises(DataprepError, match=message):
        dataprep.load(FUEL_FILES / "unlabelled_test.hdf5", *arguments)


def test_sources_of_unequal_length_are_not_paired():
    write_foreign("f.h5", {"x": range(5), "y": range(5)}, {"a": {"x": (0, 5), "y": (0, 4)}})
    with pytest.raises(DataprepError, match="5 of x, 4 of y"):
        dataprep.load("f.h5")
    assert len(dataprep.load("f.h5", sources="y")) == 4


def test_axes_classes_and_element_spec_are_at_hand():
    Path("pets.csv").write_text("age,kind\n3,dog\n5,cat\n")
    sources = {
        "age": {"select": ["age"], "dtype": "float32", "axes": ["batch", "feature"]},
        "kind": {"select": "kind", "classes": "auto"},
    }
    pets = dataprep.load(dataprep.to_h5({"name": "pets", "from": "pets.csv", "sources": sources}))
    assert pets.classes == {"kind": ("cat", "dog")}
    assert pets.axes["age"] == ("batch", "feature")
    assert (pets.element_spec["age"].dtype, pets.element_spec["age"].shape) == (np.float32, (1,))


def test_nested_examples_come_back_nested():
    dataprep.save((({"a": n, "b": (n / 2, str(n))}, -n) for n in range(4)), "f.h5")
    dataset = dataprep.load("f.h5")
    assert dataset[3] == ({"a": 3, "b": (1.5, "3")}, -3)
    inputs, labels = next(iter(dataset.batches(2)))
    assert (inputs["b"][1].tolist(), labels.tolist()) == (["0", "1"], [0, -1])
    assert dataset.element_spec[0]["b"][0].dtype == np.float64
    assert dataprep.load("f.h5", sources=dataset.sources[-1])[3] == {dataset.sources[-1]: -3}


def test_changing_a_batch_changes_no_later_one(numbered):
    dataset = dataprep.load(numbered, "test")
    for index in (slice(0, 2), [0, 1]):
        dataset[index]["row"][:] = 0
        assert dataset[index]["row"].tolist() == [80, 81]
