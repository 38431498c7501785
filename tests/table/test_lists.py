"""A list gives the same column whether it is passed to `save` or read from a pickle."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep.table import TEXT, Field
from dataprep.table.lists import column_of_examples, exact_array
from tests.support.recipes import contents


def saved(values, **spec):
    return contents(dataprep.save({"x": values}, "out.hdf5", spec={"x": spec}))["all"]["x"]


def unpickled(values):
    Path("x.pkl").write_bytes(pickle.dumps(values))
    return contents(dataprep.to_h5({"sources": {"x": "x.pkl"}}, "out.hdf5"))["all"]["x"]


both_ways = pytest.mark.parametrize("store", [saved, unpickled])


@both_ways
@pytest.mark.parametrize(
    "values",
    [
        [1, 2.5],
        ["é", ""],
        [[1, 2], [3, 4]],
        [[1], [], [2.5, 3]],
        [[], [[1, 2, 3, 4]], [[5, 6, 7, 8], [9, 10, 11, 12]]],
        [[2**53 + 1], [3]],
    ],
)
def test_a_list_keeps_its_values(store, values):
    assert [np.asarray(row).tolist() for row in store(values)] == values


@both_ways
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([[1, "a"]], "mixes numbers and text"),
        ([[1, b"a"]], "mixes numbers and bytes"),
        ([[1], ["a"]], "of one kind"),
        ([[1], [b"a"]], "of one kind"),
        ([[1], [[1]]], "number of axes"),
        ([[[1], [1, 2]]], "differ in length"),
        ([[1, None]], "NoneType"),
        ([(0.5, 2**53 + 1)], "would be rounded: 9007199254740993"),
        ([[0.5, np.int64(2**53 + 1)]], "would be rounded: 9007199254740993"),
    ],
)
def test_a_list_that_no_array_can_hold_is_refused(store, values, words):
    with pytest.raises(dataprep.DataprepError, match=words):
        store(values)


def test_lists_of_text_of_different_lengths_are_a_ragged_column():
    values = [[], ["a"], ["b", "cd"]]
    column = column_of_examples([exact_array(value) for value in values])
    assert column.field == Field(TEXT, (None,))
    assert [row.tolist() for row in column.take(range(3))] == values


def test_big_endian_text_and_bytes_declared_as_text_are_saved_as_text():
    assert saved(np.array(["ab", "é"], ">U2")).tolist() == ["ab", "é"]
    assert saved([b"ab", "é".encode()], dtype="str").tolist() == ["ab", "é"]


@pytest.mark.parametrize("name", [0, np.int64(0)])
@pytest.mark.parametrize("data", [(np.arange(3), np.arange(3)), [(1, 2), (3, 4)]])
def test_a_number_is_no_name_in_a_spec(data, name):
    with pytest.raises(dataprep.DataprepError, match="name in `spec` must be text"):
        dataprep.save(data, "out.hdf5", spec={name: {"dtype": "uint8"}})
