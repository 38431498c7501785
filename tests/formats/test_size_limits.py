"""Small files that claim, or inflate to, more than memory holds."""

import bz2
import gzip
import pickle
import struct
import subprocess
import sys
import zlib

import h5py
import numpy as np
import openpyxl
import pytest
from numpy.lib import format as npy_format

from dataprep.errors import DataprepError
from dataprep.formats import Want
from tests.support.commands import DATAPREP
from tests.support.downloads import zip_of
from tests.support.media import columns, inputs, mat, npy, read, saved, write
from tests.support.recipes import recipe, refusal


def claiming(shape, descr="<f4"):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    return saved(lambda stream: npy_format.write_array_header_1_0(stream, header))


def unwritten(shape, **storage):
    def save(stream):
        with h5py.File(stream, "w") as file:
            file.create_dataset("x", shape, "u1", **storage)

    return saved(save)


def nested(depth):
    return [nested(depth - 1)] * 1000 if depth else 0


def mat_claiming(*shape):
    data = mat({"x": np.array([[1, "a", 3]], object)})
    return data.replace(struct.pack("<2i", 1, 3), struct.pack("<2i", *shape), 1)


def circular():
    items = []
    items.append(items)
    return items


CLAIMS = {
    "rows.npy.gz": (gzip.compress(claiming((10**9, 4)) + bytes(16)), "is truncated"),
    "wide.npy.gz": (gzip.compress(claiming((9, 4 * 10**8)) + bytes(16)), "is truncated"),
    "rows.npy": (claiming((10**9, 4)) + bytes(16), "is truncated"),
    "empty.npy": (claiming((10**13, 0)), "stores nothing for 10,000,000,000,000"),
    "empty_text.npy": (claiming((10**13,), "|S0"), "stores nothing"),
    "inner.npy": (claiming((5, 2**62, 0)), "at most 2.0 GB"),
    "negative.npy": (claiming((-1, -4)) + bytes(16), "header is damaged"),
    "rows.npz": (zip_of({"x.npy": claiming((10**9, 4)) + bytes(16)}), "is truncated"),
    "idx.gz": (gzip.compress(struct.pack(">4B2I", 0, 0, 8, 2, 4 * 10**9, 4)), "is truncated"),
    "idx": (struct.pack(">4B2I", 0, 0, 8, 2, 4 * 10**9, 0), "stores nothing"),
    "chunked.h5": (unwritten((10**13,), chunks=(1000,)), "stores nothing"),
    "contiguous.h5": (unwritten((10**10, 4)), "stores nothing"),
    "empty.h5": (unwritten((10**13, 0)), "stores nothing"),
    "wide.h5": (unwritten((2, 10**5, 10**5), chunks=True), "at most 2.0 GB"),
    "chunk.h5": (unwritten((2,), chunks=(3 * 10**9,), maxshape=(None,)), "storage chunks"),
    "cells.mat": (mat_claiming(10**9, 3), "'x' claims the shape"),
    "empty.mat": (mat({"x": np.empty((2 * 10**9, 0))}), "stores nothing"),
    "empty.pkl": (pickle.dumps(np.empty((10**13, 0))), "stores nothing"),
    "length.pkl": (b"\x80\x04\x8e" + struct.pack("<Q", 2**60), "a length in it is false"),
    "nested.pkl": (pickle.dumps(nested(4)), "same lists again and again"),
    "circular.pkl": (pickle.dumps(circular()), "contain themselves"),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_is_refused_before_the_splits_or_any_row_need_memory(name):
    data, problem = CLAIMS[name]
    with pytest.raises(DataprepError, match=f"^{name}.*{problem}"):
        columns(inputs(write(name, data)), {"x": Want()})


@pytest.mark.parametrize(
    "options",
    [
        {"format": "zlib", "shape": [10**5, 10**5]},
        {"format": "raw", "shape": [10**10, 10**10]},
        {"format": "raw", "fields": {"a": {"shape": [10**5, 10**5]}}},
    ],
)
def test_an_absurd_shape_in_the_recipe_is_refused(options):
    with pytest.raises(DataprepError, match=r"a\.bin.*at most 2\.0 GB"):
        read(write("a.bin", zlib.compress(b"1")), **options)


def build_under_a_cap():
    if sys.platform != "linux":
        pytest.skip("needs a cap on memory")
    capped = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", *DATAPREP]
    return subprocess.run([*capped, "to-h5", "r.yaml"], capture_output=True, text=True)


def test_a_gzip_of_one_huge_example_is_refused_under_a_cap_on_memory():
    write("a.txt.gz", gzip.compress(bytes(10**7)) * 300)
    recipe("sources: {x: {from: a.txt.gz, format: text_file}}")
    assert "a.txt.gz: one example may have at most 2.0 GB" in build_under_a_cap().stderr


def test_a_sheet_that_outgrows_a_cap_on_memory_is_refused_until_its_stray_cell_goes():
    book = openpyxl.Workbook()
    for row in ["a", "b"], [1, 2], [3, 4]:
        book.active.append(row)
    book.active.cell(9000, 10_000, 1)
    book.save("t.xlsx")
    recipe("sources: {x: {from: t.xlsx, select: b}}")
    done = build_under_a_cap()
    assert done.returncode == 1
    assert "t.xlsx: the sheet does not fit" in done.stderr
    book.active.delete_rows(9000)
    book.save("t.xlsx")
    assert build_under_a_cap().returncode == 0
    with h5py.File("r.hdf5") as file:
        assert file["x"][:].ravel().tolist() == [2, 4]


def test_a_long_npy_header_is_refused_by_its_limit():
    header = repr({"descr": "|u1", "fortran_order": False, "shape": (2,)}).ljust(1_100_000)
    data = b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header.encode() + bytes(2)
    with pytest.raises(DataprepError, match="limit of 1 MiB"):
        read(write("a.npy", data))


def test_one_attribute_too_many_is_refused(monkeypatch):
    monkeypatch.setattr("dataprep.formats.arff.header.MAX_ATTRIBUTES", 1)
    write("a.arff", b"@attribute a numeric\n@attribute b numeric\n@data\n1,2\n")
    with pytest.raises(DataprepError, match="limit of 1 attributes"):
        read("a.arff")


def test_a_large_example_is_whole_after_it_was_measured(monkeypatch):
    monkeypatch.setattr("dataprep.formats.whole._UNMEASURED_BYTES", 10)
    write("a.txt.gz", gzip.compress(b"ab" * 5000))
    assert read("a.txt.gz", format="text_file") == ["ab" * 5000]


def test_an_array_that_really_shrinks_enormously_is_read():
    found = read(write("a.npy.bz2", bz2.compress(npy(np.ones((4, 10**5), "u1")))))
    assert np.sum(found) == 4 * 10**5


def test_a_pickle_may_repeat_an_example():
    assert np.array(read(write("a.pkl", pickle.dumps([[1, 2]] * 3)))).tolist() == [[1, 2]] * 3


@pytest.mark.parametrize(
    ("name", "data", "problem"),
    [
        ("a.npy", claiming((1,), "<f1") + b"\0", "does not know its type"),
        ("a.npy", npy(np.ones(1)).replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        ("a.pkl", pickle.dumps(np.ones(9), 5, buffer_callback=lambda _: None), "out-of-band"),
        ("a.pkl", b"\x80\x02K\x01Q.", "persistent id"),
    ],
    ids=["float8", "version", "buffers", "torch"],
)
def test_a_valid_file_that_we_cannot_read_is_not_called_damaged(name, data, problem):
    with pytest.raises(DataprepError, match=problem) as caught:
        read(write(name, data))
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize(
    "step", ["{pad: {size: 1000000000, at_least: true}}", "{one_hot: {size: 100000}}"]
)
def test_a_step_may_not_make_a_ragged_example_too_large(step):
    write("t.jsonl", b'{"a": [1]}\n{"a": [%s1]}' % (b"1, " * 30_000))
    text = f"sources: {{x: {{from: t.jsonl, select: a, steps: {step}}}}}"
    assert "one example may have at most 2.0 GB" in refusal(text)


def test_a_sentence_without_end_is_refused():
    with pytest.raises(DataprepError, match="from line 1 has over 1,000,000 words"):
        read(write("a.conll", b"a O\n" * 1_000_001), select="words")


def test_an_example_that_its_dtype_makes_too_large_is_refused():
    write("a.jsonl", b'{"a": %a}' % ([1] * 6000))
    source = "from: a.jsonl, select: a, steps: {one_hot: {size: 50000}}, dtype: float64"
    recipe(f"sources: {{x: {{{source}}}}}")
    assert "one example may have at most 2.0 GB" in build_under_a_cap().stderr
