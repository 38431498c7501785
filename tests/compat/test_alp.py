import os

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError, DataprepWarning
from dataprep.compat import get_nb_chunks, to_fuel_h5, window
from tests.support.fuel import fuel_rows, import_fuel

X, Y = np.arange(30.0).reshape(10, 3), np.arange(10)


@pytest.mark.parametrize("slices", [[0, 8], (0, 8, 10), np.array([0, 8])], ids=str)
def test_fuel_reads_what_to_fuel_h5_writes(slices, tmp_path):
    given = list(slices)
    result = to_fuel_h5((X, -X), [Y], slices, ["train", "test"], "Data", str(tmp_path))
    path = os.path.join(tmp_path, "data.hdf5")
    assert result == (path, ["input_list_0", "input_list_1"], ["output_list_0"])
    assert list(slices) == given
    np.testing.assert_array_equal(fuel_rows(path, "train")["input_list_1"], -X[:8], strict=True)
    np.testing.assert_array_equal(fuel_rows(path, "test")["output_list_0"], Y[8:], strict=True)


def test_rows_in_no_split_are_kept_with_a_warning_and_an_old_file_is_replaced():
    to_fuel_h5([-X], [-Y], [0], ["all"], "data")
    with pytest.warns(DataprepWarning, match="no split"):
        path, *_ = to_fuel_h5([X], [Y], [2, 8], ["train"], "data")
    assert path == "data.hdf5"
    assert fuel_rows(path, "train")["output_list_0"].tolist() == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("inputs", "slices", "names", "message"),
    [
        ([X[:9]], [0], ["a"], "input_list_0 has 9, output_list_0 has 10"),
        (X, [0], ["a"], "inputs must be a list of arrays"),
        ([X], [8, 0], ["a", "b"], "slices must rise"),
        ([X], [0, 11], ["a"], "slices must rise"),
        ([X], [0, 10], ["a", "b"], "slices must rise"),
        ([X], [0, -2], ["a", "b"], "at least 0"),
        ([X], [0], ["a", "b"], "2 names need 2 first rows"),
        ([X], [0, 5], ["a", "a"], "different names"),
    ],
)
def test_arguments_that_would_lose_rows_are_refused(inputs, slices, names, message):
    with pytest.raises(DataprepError, match=message):
        to_fuel_h5(inputs, [Y], slices, names, "data")
    assert not os.listdir()


def test_get_nb_chunks_counts_the_full_batches_of_a_stream():
    fuel = import_fuel()
    from fuel.transformers import Mapping

    path, *_ = to_fuel_h5([X], [Y], [0], ["train"], "data")
    dataset = fuel.datasets.H5PYDataset(path, ("train",))
    stream = fuel.streams.DataStream(dataset, iteration_scheme=fuel.schemes.SequentialScheme(10, 4))
    assert [len(x) for x, _ in stream.get_epoch_iterator()] == [4, 4, 2]
    assert get_nb_chunks(stream) == get_nb_chunks(Mapping(Mapping(stream, tuple), tuple)) == 2
    assert get_nb_chunks(dataprep.load(path).batches(4)) == 2
    stream.iteration_scheme = None
    with pytest.raises(DataprepError, match="DataStream with no iteration scheme"):
        get_nb_chunks(stream)
    stream.close()


def test_window_slides():
    assert list(window(iter("abc"))) == [("a", "b"), ("b", "c")]
    assert list(window(range(4), 3)) == [(0, 1, 2), (1, 2, 3)]
    assert list(window([1], 2)) == []
