"""Pickles, MATLAB and HDF5 files."""

import json
import pickle
import sys
from collections import Counter

import h5py
import numpy as np
import pytest

from dataprep.errors import DataprepError
from tests.support.commands import ROOT
from tests.support.media import hdf5, mat, mat_string, noise, python2_pickle, read, write

FUEL_FILES = ROOT / "tests" / "data" / "fuel"


def pickled(value, protocol=None):
    return write("a.pkl", pickle.dumps(value, protocol))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    "array",
    [
        noise(3, 2, 4),
        np.asfortranarray(noise(3, 4)).astype(">f4"),
        noise(3, 2, 4).transpose(1, 0, 2),
        np.array(["a", "né"]),
        np.array(["a", "né"], object),
    ],
)
def test_a_pickled_array_in_every_protocol(array, protocol):
    np.testing.assert_array_equal(read(pickled({b"x": array}, protocol)), array)


def test_a_pickle_from_python_2():
    data = noise(3, 12)
    write("data_batch_1", python2_pickle({"data": data, "labels": [6, 9, 9], "names": ["a", "b"]}))
    np.testing.assert_array_equal(read("data_batch_1", select="data"), data)
    assert read("data_batch_1", select="labels") == [6, 9, 9]
    assert read("data_batch_1", select="names") == ["a", "b"]


def test_a_dict_is_a_table_of_keys_and_values():
    pickled([{"train/1": np.uint8(4), "train/2": np.uint8(7)}, {"test/1": np.uint8(2)}])
    assert read("a.pkl", select="0/keys") == ["train/1", "train/2"]
    assert read("a.pkl", select="0/values") == [4, 7]
    assert read("a.pkl", select="1/values")[0].dtype == np.uint8


def test_a_list_of_records_with_ragged_parts():
    pickled([{"ids": [1, 2], "y": 0.5}, {"ids": [], "y": 1}, {"ids": [2**53 + 1], "y": 0}])
    assert [row.tolist() for row in read("a.pkl", select="*/ids")] == [[1, 2], [], [2**53 + 1]]
    assert read("a.pkl", select="*/y") == [0.5, 1, 0]


@pytest.mark.parametrize("values", [[1, "a"], [1, None], [0.5, 2**53 + 1], [2**70], [{}], [1, [2]]])
def test_values_that_no_type_holds_are_refused(values):
    with pytest.raises(DataprepError, match=r"a\.pkl"):
        read(pickled(values))


def test_a_pickle_of_anything_but_plain_data_is_refused():
    with pytest.raises(DataprepError, match=r"would call collections\.Counter"):
        read(pickled(Counter("abc")))


def test_a_pickled_array_has_to_be_made_of_bytes():
    class Borrower:
        def __reduce__(self):
            build, (_, *rest) = noise(4).__reduce_ex__(5)
            return build, (noise(4), *rest)

    with pytest.raises(DataprepError, match="data is not bytes"):
        read(pickled(Borrower()))


def test_a_second_pickle_in_the_file_is_not_ignored():
    with pytest.raises(DataprepError, match="goes on after its first pickle"):
        read(write("a.pkl", pickle.dumps([1]) + pickle.dumps([2])))


def mat73(variables):
    """As MATLAB writes it: a header in the user block, and the axes reversed."""
    data = hdf5({name: array.T for name, array in variables.items()}, userblock_size=512)
    return b"MATLAB 7.3 MAT-file".ljust(512) + data[512:]


@pytest.mark.parametrize("encode", [mat, mat73])
def test_matlab_examples_lie_along_the_first_or_last_axis(encode):
    x = noise(4, 3, 2, 5)
    write("a.mat", encode({"X": x, "other": noise(2, 2)}))
    np.testing.assert_array_equal(read("a.mat", select="X"), x)
    np.testing.assert_array_equal(read("a.mat", select="X", examples="last"), np.moveaxis(x, 3, 0))


def test_matlab_structs_and_cells():
    synsets = np.array([(1, "n02"), (2, "n0155")], [("ID", "O"), ("WNID", "O")])
    names = np.array(["ant", "", "bass"], object)
    write("a.mat", mat({"synsets": synsets, "all": {"train": {"x": noise(3, 2)}}, "names": names}))
    assert read("a.mat", select="synsets/WNID") == ["n02", "n0155"]
    assert read("a.mat", select="synsets/ID") == [1, 2]
    assert read("a.mat", select="names") == ["ant", "", "bass"]
    np.testing.assert_array_equal(read("a.mat", select="all/train/x"), noise(3, 2))


def test_matlab_variables_are_read_beside_an_object():
    write("a.mat", mat({"x": noise(3, 2)}) + mat_string("names"))
    np.testing.assert_array_equal(read("a.mat", select="x"), noise(3, 2))
    with pytest.raises(DataprepError, match="other object cannot be read"):
        read("a.mat", select="(objects)")


def test_the_first_matlab_files_in_hdf5_call_themselves_7_0():
    write("a.mat", mat73({"x": noise(3, 2)}).replace(b"MATLAB 7.3", b"MATLAB 7.0"))
    np.testing.assert_array_equal(read("a.mat"), noise(3, 2))


def test_the_stored_shape_of_an_empty_matlab_matrix_is_not_taken_for_its_values():
    with h5py.File(write("a.mat", mat73({"x": np.array([0, 3], "u8")})), "r+") as file:
        file["x"].attrs["MATLAB_empty"] = np.uint8(1)
    with pytest.raises(DataprepError, match="empty matrix"):
        read("a.mat")


def test_matlab_without_scipy_names_the_extra(monkeypatch):
    write("a.mat", mat({"x": noise(2, 2)}))
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(DataprepError, match="'matlab' extra"):
        read("a.mat")


@pytest.mark.parametrize("name", ["slices", "index_lists", "ragged", "unlabelled_test"])
def test_a_split_of_a_fuel_file_has_the_rows_that_fuel_reads(name):
    for split, sources in json.loads((FUEL_FILES / f"{name}.json").read_text()).items():
        for source, rows in sources.items():
            found = read(FUEL_FILES / f"{name}.hdf5", select=source, split=split)
            assert [row.tolist() for row in found] == rows


def test_a_split_that_the_fuel_file_lacks():
    with pytest.raises(DataprepError, match=r"no split 'trian'. Did you mean 'train'"):
        read(FUEL_FILES / "slices.hdf5", select="features", split="trian")
