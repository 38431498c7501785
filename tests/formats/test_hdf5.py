"""Other programs' HDF5 files: plugin filters, and packed values."""

import itertools
import os
import pickle
import subprocess
import sys
import zlib

import h5py
import hdf5plugin
import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

from dataprep import DataprepError
from dataprep.formats import Want
from tests.support.commands import DATAPREP
from tests.support.foreign import write_foreign
from tests.support.media import columns, inputs, read
from tests.support.recipes import build, contents, lists, recipe, refusal

VALUES = np.arange(400, dtype="i4").reshape(100, 4)
PACKED = {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": np.int16(-32767)}


def fresh_python(script, data=None):
    """In this process, the filters were registered to write the file."""
    return subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)


def with_attributes(values, attributes, netcdf=True):
    with h5py.File("a.h5", "w") as file:
        file["x"] = values
        file["x"].attrs.update(attributes)
        if netcdf:
            file.attrs["_NCProperties"] = "version=2"
    return "a.h5"


def test_plugin_filters_are_read_directly_by_split_and_through_a_virtual_dataset():
    write_foreign("a.h5", {"x": VALUES}, **hdf5plugin.Blosc())
    write_foreign("b.h5", {"x": VALUES}, **hdf5plugin.Zstd())
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
        layout[:] = h5py.VirtualSource("a.h5", "x", VALUES.shape)
        file.create_virtual_dataset("x", layout)
    text = """
        sources:
          virtual: {from: virtual.h5}
          direct: {from: a.h5}
          split: {from: b.h5, format: {name: hdf5, split: all}}
    """
    subprocess.run([*DATAPREP, "to-h5", recipe(text), "-o", "out.hdf5"], check=True)
    for name in ("virtual", "direct", "split"):
        np.testing.assert_array_equal(contents("out.hdf5")["all"][name], VALUES, strict=True)


def test_a_worker_registers_the_filter_for_itself():
    write_foreign("a.h5", {"x": VALUES}, **hdf5plugin.Blosc())
    column = columns(inputs("a.h5"), {"x": Want()})["x"].pick(range(98, 100))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).take(range(2)).sum())"
    assert int(fresh_python(script, pickle.dumps(column)).stdout) == VALUES[98:].sum()


def test_a_fuel_file_with_a_plugin_filter_loads():
    write_foreign("a.h5", {"x": VALUES}, **hdf5plugin.Blosc())
    script = "import dataprep; print(dataprep.load('a.h5')[99]['x'].sum())"
    assert int(fresh_python(script).stdout) == VALUES[99].sum()


def test_a_storage_chunk_is_inflated_no_further_than_its_size():
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("x", (4,), "u1", compression="gzip")
        dataset.id.write_direct_chunk((0,), zlib.compress(bytes(10**6)))
    assert "does not end where its size says" in refusal("sources: {x: {from: a.h5}}")


@pytest.mark.parametrize(("name", "problem"), [("latin", "not UTF-8"), ("time", "holds a type")])
def test_valid_values_that_we_cannot_read_are_not_called_damaged(name, problem):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("latin", data=[b"caf\xe9"], dtype=h5py.string_dtype("ascii"))
        h5py.h5d.create(file.id, b"time", h5py.h5t.UNIX_D32LE, h5py.h5s.create_simple((2,)))
    with pytest.raises(DataprepError, match=problem) as caught:
        read("a.h5", select=name)
    assert " damaged" not in str(caught.value)


def test_a_missing_plugin_is_named_with_its_extra():
    write_foreign("a.h5", {"x": VALUES}, **hdf5plugin.Blosc())
    script = "import sys; sys.modules['hdf5plugin'] = None; from dataprep.cli import main; "
    message = fresh_python(script + "main(['to-h5', 'x=a.h5', '-o', 'o.hdf5'])").stderr.decode()
    assert all(word in message for word in ["a.h5", "Blosc", "'hdf5-filters' extra"])
    assert "damaged" not in message


def test_a_filter_that_no_plugin_has_is_not_called_damage():
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("x", (4,), "u1", compression=511, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), b"??")
    message = refusal("sources: {x: {from: a.h5}}")
    assert "filter (511)" in message
    assert "damaged" not in message


def test_packed_values_of_a_netcdf_file_are_unpacked():
    kelvin = [273.15, 283.15, np.nan, 268.15]
    encoding = {"t": PACKED | {"dtype": "i2"}}
    xarray.Dataset({"t": ("time", kelvin)}).to_netcdf("a.nc", engine="h5netcdf", encoding=encoding)
    assert "netCDF dimension" in refusal("sources: {time: {from: a.nc}}")
    np.testing.assert_allclose(build("sources: {t: {from: a.nc}}")["all"]["t"], kelvin)
    assert read("a.nc", select="t", mask_and_scale=False) == [0, 1000, -32767, -500]


def factor(value):
    return st.sampled_from([None, np.float32(value), np.float64(value)])


@pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")
@given(
    st.sampled_from(["i1", "u1", ">i2", "u2", "i4", "i8", "f4", "f8"]),
    factor(0.1),
    factor(-7.3),
    st.sampled_from([None, 3]),
    st.sampled_from([None, 100, [0, 100]]),
    st.sampled_from([None, "true"]),
)
def test_values_and_types_are_those_of_xarray(dtype, scale, offset, fill, missing, unsigned):
    stored = np.array([[0, 3], [100, -5]]).astype(dtype)
    fill, missing = (mark and np.array(mark, dtype)[()] for mark in (fill, missing))
    named = {"scale_factor": scale, "add_offset": offset, "_Unsigned": unsigned}
    named |= {"_FillValue": fill, "missing_value": missing}
    attributes = {name: value for name, value in named.items() if value is not None}
    native = stored.astype(stored.dtype.newbyteorder("="))
    expected = xarray.decode_cf(xarray.Dataset({"x": (("a", "b"), native, attributes)}))["x"].values
    found = np.array(read(with_attributes(stored, attributes)))
    np.testing.assert_array_equal(found, expected)
    assert found.dtype == expected.dtype


def test_scaled_integers_are_unpacked_outside_netcdf_too():
    path = with_attributes(np.array([2, 4], "i2"), {"scale_factor": 0.5}, netcdf=False)
    assert read(path) == [1, 2]


@pytest.mark.parametrize(
    ("attributes", "stored", "meant"),
    [({"scale_factor": 0.5}, [2.0, 4.0], [1, 2]), ({"_FillValue": -1}, [2, -1], [2, np.nan])],
)
def test_attributes_that_may_mean_two_things_outside_netcdf_need_a_choice(
    attributes, stored, meant
):
    path = with_attributes(stored, attributes, netcdf=False)
    with pytest.raises(DataprepError, match=r"a\.h5.*`mask_and_scale: true`"):
        read(path)
    np.testing.assert_array_equal(read(path, mask_and_scale=True), meant)
    assert read(path, mask_and_scale=False) == stored


def test_a_fill_value_outside_netcdf_is_missing_in_floats_and_harmless_where_unused():
    floats = read(with_attributes([2.0, -9999], {"_FillValue": -9999.0}, netcdf=False))
    np.testing.assert_array_equal(floats, [2, np.nan])
    integers = read(with_attributes([2, 3], {"_FillValue": -1}, netcdf=False))
    np.testing.assert_array_equal(integers, np.array([2, 3]), strict=True)


def test_floats_that_netcdf_never_wrote_are_missing():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (2,), "f4", fillvalue=9.969209968386869e36)[0] = 1
    np.testing.assert_array_equal(read("a.h5"), [1, np.nan])


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_any_axis_may_be_able_to_grow(libver, compression):
    values = np.arange(1, 121).reshape(4, 5, 6)
    for maxshape in itertools.product(*[(size, 11, None) for size in values.shape]):
        with h5py.File(path := f"{maxshape}.h5", "w", libver=libver) as file:
            layout = {"chunks": (2, 2, 4), "maxshape": maxshape, "compression": compression}
            file.create_dataset("x", data=values, **layout)
        np.testing.assert_array_equal(read(path), values)


@pytest.mark.parametrize(
    ("values", "attributes", "problem"),
    [
        ([2**53 + 1, -1], {"_FillValue": -1}, "would round its integers"),
        ([1, 2], {"scale_factor": [1.0, 2.0]}, "`scale_factor` is not one number"),
        ([1, 2], {"add_offset": "none"}, "`add_offset` is not one number"),
    ],
)
def test_what_cannot_be_decoded_names_the_option(values, attributes, problem):
    with pytest.raises(DataprepError, match=f"{problem}.*mask_and_scale: false"):
        read(with_attributes(values, attributes))


def test_values_that_other_files_fail_to_provide_are_not_read_as_zeros():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("raw", data=VALUES, external=[("raw.bin", 0, h5py.h5f.UNLIMITED)])
        layout = h5py.VirtualLayout((101, 4), VALUES.dtype)
        layout[:100] = h5py.VirtualSource(file.create_dataset("part", data=VALUES))
        file.create_virtual_dataset("virtual", layout)
    with pytest.raises(DataprepError, match="no file provides its row 100"):
        read("a.h5", select="virtual")
    np.testing.assert_array_equal(read("a.h5", select="raw"), VALUES)
    os.truncate("raw.bin", 800)
    with pytest.raises(DataprepError, match=r"raw\.bin is truncated: it has 800 of 1,600"):
        read("a.h5", select="raw")


def test_times_that_count_from_different_dates_are_not_mixed():
    for month in (1, 2):
        time = ("time", [0.0], {"units": f"days since 1998-0{month}-16"})
        xarray.Dataset({"time": time}).to_netcdf(f"{month}.nc", engine="h5netcdf")
    text = "from: '*.nc'\nsources: {t: {select: time}}\n"
    assert "`format: netcdf`" in refusal(text)
    dates = lists(build(text + "format: netcdf"))["all"]["t"]
    assert dates == ["1998-01-16T00:00:00", "1998-02-16T00:00:00"]
    assert lists(build(text + "format: {name: hdf5, mask_and_scale: false}"))["all"]["t"] == [0, 0]


@pytest.mark.parametrize("kind", ["link", "virtual", "raw"])
def test_a_change_in_a_linked_file_builds_again(kind):
    def write_values(values):
        with h5py.File("part.h5", "w") as file:
            file["x"] = values
        values.tofile("part.bin")

    write_values(np.arange(3))
    with h5py.File("main.h5", "w") as file:
        if kind == "link":
            file["x"] = h5py.ExternalLink("part.h5", "x")
        elif kind == "raw":
            file.create_dataset("x", (3,), np.int64, external=[("part.bin", 0, 24)])
        else:
            layout = h5py.VirtualLayout((3,), np.int64)
            layout[:] = h5py.VirtualSource("part.h5", "x", (3,))
            file.create_virtual_dataset("x", layout)
    for start in (0, 5):
        write_values(start + np.arange(3))
        assert build("sources: {x: main.h5}")["all"]["x"].tolist() == [*range(start, start + 3)]


def test_enums_that_are_numbered_differently_are_not_mixed():
    for path, enum in {"a.h5": {"cat": 0, "dog": 1}, "b.h5": {"dog": 0, "cat": 1}}.items():
        with h5py.File(path, "w") as file:
            file.create_dataset("y", data=[0, 1], dtype=h5py.enum_dtype(enum))
    assert "`mask_and_scale: false`" in refusal("sources: {y: '*.h5'}")
    text = "sources: {y: {from: [a.h5, {from: b.h5, steps: {map: {0: 1, 1: 0}}}]}}\n"
    found = build(text + "format: {name: hdf5, mask_and_scale: false}")
    assert lists(found)["all"]["y"] == [0, 1, 1, 0]


@pytest.mark.parametrize(("fill", "expected"), [(-9999, np.nan), (-1, -1)])
def test_unwritten_floats_are_missing_if_their_fill_is_a_mark(fill, expected):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (2,), "f4", chunks=(1,), fillvalue=fill)[0] = 3
    np.testing.assert_equal(read("a.h5"), [3, expected])


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_members_of_a_compound_dataset_are_arrays(compression):
    table = np.zeros(100, [("counts", ">i4", 4), ("weight", "f4"), ("tag", "S2")])
    table["counts"], table["weight"], table["tag"] = VALUES, VALUES[:, 1] / 2, b"ab"
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("t", data=table, compression=compression)
    for member in table.dtype.names:
        np.testing.assert_array_equal(read("a.h5", select=f"t/{member}"), table[member])
    assert "t/weight" in refusal("sources: {x: {from: a.h5, select: t}}")
