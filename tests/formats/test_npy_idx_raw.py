"""npy, npz, IDX and raw records."""

import gzip
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from dataprep.errors import DataprepError
from dataprep.formats import Want
from tests.support.media import columns, examples, idx, inputs, noise, npy, read, write
from tests.support.requirements import fashion_mnist_folder

TYPES = ["u1", "<i2", ">i4", ">u8", "<f2", ">f8", "?", ">c8"]


@given(
    st.sampled_from(TYPES).flatmap(
        lambda dtype: arrays.arrays(dtype, arrays.array_shapes(max_dims=4, max_side=7))
    ),
    st.sampled_from("CF"),
    st.sampled_from([bytes, gzip.compress]),
    st.sampled_from([16, 100, 1 << 20]),
)
def test_npy_in_any_byte_and_memory_order(array, order, pack, tile_bytes):
    with mock.patch("dataprep.formats.arrays._TILE_BYTES", tile_bytes):
        found = np.array(read(write("a.npy", pack(npy(np.asarray(array, order=order))))))
    np.testing.assert_array_equal(found, array)
    assert found.dtype == array.dtype.newbyteorder("=")


def test_fortran_order_is_not_loaded_whole():
    array = np.asfortranarray(noise(9000, 10_000))
    np.save("a.npy", array)
    tracemalloc.start()
    column = columns(inputs("a.npy"), {"x": Want()})["x"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes * 0.7
    np.testing.assert_array_equal(column.take(np.arange(0, 9000, 50)), array[::50])


@pytest.mark.parametrize("dtype", ["<U5", ">U5"])
def test_npy_of_text(dtype):
    assert read(write("a.npy", npy(np.array(["né", "", "猫"], dtype)))) == ["né", "", "猫"]


@pytest.mark.parametrize(
    ("select", "index"), [("1", 1), ("1:3", slice(1, 3)), (("3", "0"), [3, 0])]
)
def test_columns_of_a_matrix(select, index):
    array = noise(5, 4)
    np.testing.assert_array_equal(read(write("a.npy", npy(array)), select=select), array[:, index])


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_fields_of_a_structured_array(pack):
    dtype = [("名", "U3"), ("age", ">i2"), ("weight", "f4"), ("eye", "u1", (2,))]
    write("a.npy", pack(npy(np.array([("Ann", 30, 1.5, (1, 2)), ("Bo", 4, 2, (3, 4))], dtype))))
    assert read("a.npy", select="名") == ["Ann", "Bo"]
    np.testing.assert_array_equal(read("a.npy", select="eye"), [[1, 2], [3, 4]])
    np.testing.assert_array_equal(read("a.npy", select=("weight", "age")), [[1.5, 30], [2, 4]])
    with pytest.raises(DataprepError, match=r"'名'.*'age'.*source of its own"):
        read("a.npy")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (npy(noise(5, 4))[:-1], "is truncated.*148 bytes, and there are 147"),
        (npy(noise(5, 4)) * 2, "goes on after its data"),
        (npy(noise(5, 4))[:40], "header is truncated"),
        (npy(np.array([{}, 1], object)), "Python objects"),
        (npy(np.array(3)), "single value"),
        (npy(np.zeros(2, "M8[s]")), "cannot be stored"),
        (b"<html>", "not a .npy file"),
        (b"", "not a .npy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_is_refused(data, problem, pack):
    with pytest.raises(DataprepError, match=rf"^a\.npy: .*{problem}"):
        read(write("a.npy", pack(data)))


def test_damage_is_noticed_even_if_only_the_first_rows_are_read():
    packed = bytearray(gzip.compress(npy(noise(1000, 1000)), compresslevel=0))
    packed[200] ^= 1
    column = columns(inputs(write("a.npy.gz", packed)), {"x": Want()})["x"]
    with pytest.raises(DataprepError, match="damaged"):
        next(column.read(range(2)))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_by_key(save):
    x = noise(5, 4)
    save("a.npz", x=np.asfortranarray(x), y=np.arange(5), z=np.arange(5) / 2)
    np.testing.assert_array_equal(read("a.npz", select="x/1:3"), x[:, 1:3])
    assert read("a.npz", select=("y", "z"))[3].tolist() == [3, 1.5]
    assert examples(columns(inputs("a.npz"), {"y": Want()})["y"]) == [0, 1, 2, 3, 4]
    with pytest.raises(DataprepError, match="`select` it in a recipe: x, y, z"):
        read("a.npz")


def test_a_flipped_bit_in_an_uncompressed_npz_is_noticed():
    np.savez("a.npz", x=noise(500, 400))
    data = bytearray(Path("a.npz").read_bytes())
    data[100_000] ^= 1
    with pytest.raises(DataprepError, match=r"a\.npz.*CRC"):
        read(write("a.npz", data))


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "i4", "f4", "f8"])
def test_idx_of_each_type(dtype):
    array = np.arange(24).reshape(4, 3, 2).astype(dtype)
    found = np.array(read(write("a", idx(array))))
    np.testing.assert_array_equal(found, array, strict=True)


def test_the_real_fashion_mnist_has_a_thousand_test_examples_of_each_class():
    labels = read(fashion_mnist_folder() / "t10k-labels-idx1-ubyte.gz")
    assert np.bincount(labels).tolist() == [1000] * 10


def test_raw_records_with_named_fields():
    write("a.bin", b"HEAD" + b"\x07\x01\x00\x00\x02" + b"\x09\x00\x03\x00\x04")
    fields = {"label": {}, "pair": {"dtype": ">u2", "shape": 2}}
    options = {"format": "raw", "offset": 4, "fields": fields}
    assert read("a.bin", select="label", **options) == [7, 9]
    np.testing.assert_array_equal(read("a.bin", select="pair", **options), [[256, 2], [3, 4]])


def test_raw_records_may_start_as_gzip_does():
    assert read(write("a.bin", b"\x1f\x8b\x08\x00"), format="raw") == [0x1F, 0x8B, 8, 0]


def test_a_npy_for_each_example_may_vary_in_length_but_not_in_type():
    paths = [write(f"{n}.npy", npy(np.ones((n, 2), "f4"))) for n in (2, 0, 5)]
    assert [row.shape for row in read(*paths, format="npy_file")] == [(2, 2), (0, 2), (5, 2)]
    with pytest.raises(DataprepError, match=r"odd\.npy: it holds int64"):
        read(*paths, write("odd.npy", npy(np.ones((1, 2), "i8"))), format="npy_file")
