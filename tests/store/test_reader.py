import fcntl
import os
import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store.description import seal
from dataprep.store.reader import Storage, Stored, datasets, open_declared
from dataprep.table import TEXT
from tests.support.foreign import add_split_table, write_foreign

VALUES = np.random.default_rng(0).integers(0, 100, (300, 5, 7))
SCATTERED = np.array([299, 0, 17, 17, 256, 3])


def assert_reads(column, expected):
    column = pickle.loads(pickle.dumps(column))
    np.testing.assert_array_equal(np.concatenate(list(column.blocks(2))), expected)
    np.testing.assert_array_equal(column.take(SCATTERED), expected[SCATTERED])
    np.testing.assert_array_equal(column.take(range(5, 70)), expected[5:70])
    assert column.take(range(0)).shape == (0, *expected.shape[1:])
    assert column.take(SCATTERED).dtype == column.field.dtype == expected.dtype.newbyteorder("=")


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("dtype", ["u1", ">i4", "f2", ">f8", "?", "c8", "S3"])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (16, 5, 7)},
        {"chunks": (16, 5, 7), "compression": "gzip"},
        {"chunks": (7, 2, 3), "compression": "gzip", "shuffle": True},
        {"compression": "lzf"},
        {"compression": "gzip", "fletcher32": True},
    ],
    ids=str,
)
def test_every_layout_and_type_gives_what_was_written(storage, dtype, mapped):
    values = VALUES.astype(dtype)
    write_foreign("f.h5", {"x": values}, **storage)
    assert_reads(Stored("f.h5", mapped).column("x"), values)


@pytest.mark.parametrize("storage", [{}, {"chunks": (16, 5, 7), "compression": "gzip"}], ids=str)
def test_a_user_block_as_matlab_writes_it_is_skipped(storage):
    with h5py.File("f.mat", "w", userblock_size=512) as file:
        file.create_dataset("group/x", data=VALUES, **storage)
    assert_reads(open_declared("f.mat", "group/x")[0], VALUES)


def test_parts_that_were_never_written_are_the_fill_value():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("x", (300,), "i4", chunks=(10,), fillvalue=7)[:10] = 1
        file.create_dataset("y", (300,), "i4", fillvalue=7)
    assert_reads(open_declared("f.h5", "x")[0], np.array([1] * 10 + [7] * 290, "i4"))
    assert_reads(open_declared("f.h5", "y")[0], np.full(300, 7, "i4"))


def test_strings_are_text_and_bare_lists_are_ragged():
    with h5py.File("f.h5", "w") as file:
        file["words"] = np.array([["é", ""], ["b", "c"]], h5py.string_dtype())
        lists = file.create_dataset("lists", (2,), h5py.vlen_dtype("i2"))
        lists[0] = [1, 2, 3]
    words, lists = open_declared("f.h5", "words")[0], open_declared("f.h5", "lists")[0]
    assert (words.field.dtype, lists.field.shape) == (TEXT, (None,))
    assert words.take(np.array([1, 0])).tolist() == [["b", "c"], ["é", ""]]
    assert [row.tolist() for row in lists.take(np.array([1, 0]))] == [[], [1, 2, 3]]


def test_big_endian_lists_are_refused_since_h5py_gives_other_numbers():
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("lists", (2,), h5py.vlen_dtype(">i4"))
    with pytest.raises(DataprepError, match="foreign byte order"):
        open_declared("f.h5", "lists")


def test_an_unknown_dataset_lists_the_others():
    with h5py.File("f.h5", "w") as file:
        file["a"], file["group/b"] = [1], [2]
    assert datasets("f.h5") == ["a", "group/b"]
    with pytest.raises(DataprepError, match=r"no dataset 'c'\. It has: a, group/b"):
        open_declared("f.h5", "c")


def test_links_to_other_files_are_followed_and_a_lost_part_is_never_zeros():
    Path("data").mkdir()
    layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
    for start in (0, 150):
        write_foreign(f"data/{start}.h5", {"x": VALUES[start : start + 150], "all": VALUES})
        layout[start : start + 150] = h5py.VirtualSource(f"{start}.h5", "x", (150, 5, 7))
    with h5py.File("data/f.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
        file["y"] = h5py.ExternalLink("0.h5", "all")
        add_split_table(file, ["x", "y"])
    stored = Stored("data/f.h5")
    column = stored.column("x")
    assert_reads(column, VALUES)
    assert_reads(stored.column("y"), VALUES)
    os.remove("data/150.h5")
    for read in (lambda: column.take(SCATTERED), lambda: stored.column("x")):
        with pytest.raises(DataprepError, match=r"150\.h5: No such file"):
            read()


@pytest.mark.parametrize("shard_rows", [None, 2])
def test_our_own_description_comes_back_as_it_was_sealed(shard_rows):
    examples = [{"x": np.ones((n, 2)), "word": "é" * n, "code": b"ab"} for n in range(5)]
    spec = {"x": {"shape": [None, 2], "axes": ["batch", "time", "côté"]}}
    dataprep.save(examples, "f.h5", {"a": (0, 3), "b": (3, 5)}, spec=spec, shard_rows=shard_rows)
    with Stored("f.h5") as stored:
        assert seal(stored.description) == stored.seal
        assert stored.description.fields["x"].shape == (None, 2)


def test_storage_is_counted_as_hdf5_counts_it():
    write_foreign("plain.h5", {"x": VALUES})
    write_foreign("tiled.h5", {"x": VALUES}, chunks=(7, 2, 3), compression="gzip")
    assert Stored("plain.h5").storage("x") == Storage(None, None, 0)
    with h5py.File("tiled.h5") as file:
        assert Stored("tiled.h5").storage("x") == Storage("gzip", 7, file["x"].id.get_num_chunks())


def test_a_damaged_storage_chunk_is_named():
    write_foreign("f.h5", {"x": VALUES}, chunks=(100, 5, 7), compression="gzip")
    with h5py.File("f.h5") as file:
        chunk = file["x"].id.get_chunk_info(1)
    data = bytearray(Path("f.h5").read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 1
    Path("f.h5").write_bytes(data)
    with pytest.raises(DataprepError, match=r"f\.h5 is damaged.*rows 100:200 of 'x'"):
        list(Stored("f.h5").column("x").blocks())


def newer(path):
    with h5py.File(write_foreign(path, {"x": VALUES}), "r+") as file:
        file.attrs["dataprep_format"] = 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "not an HDF5 file"),
        (lambda path: path.write_text("a,b\n1,2\n"), "not an HDF5 file"),
        (lambda path: h5py.File(path, "w").close(), "no `split` table"),
        (lambda path: os.truncate(write_foreign(path, {"x": VALUES}), 9000), "cut short"),
        (lambda path: write_foreign(path, {"x": VALUES}, {"a": (0, 301)}), "0:301 are out of"),
        (lambda path: write_foreign(path, {"x": VALUES}, {"a": [5, 300]}), "5 to 300 are out of"),
        (lambda path: write_foreign(path, {"x": VALUES}, {"a": [-1, 5]}), "-1 to 5 are out of"),
        (newer, "format 3.*Upgrade"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(make, message):
    make(Path("f.h5"))
    with pytest.raises(DataprepError, match=rf"f\.h5.*{message}"):
        Stored("f.h5")


def test_reading_takes_no_lock_and_leaves_h5py_free_to_open_the_file():
    write_foreign("f.h5", {"x": VALUES}, compression="lzf")
    with h5py.File("f.h5"), Stored("f.h5") as stored:
        assert_reads(stored.column("x"), VALUES)
    with Stored("f.h5") as stored, open("f.h5") as rival:
        stored.column("x").take(SCATTERED)
        fcntl.flock(rival, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_pass_over_a_large_source_leaves_memory_flat(compression):
    rows = np.broadcast_to(np.uint8(1), (3000, 1 << 16))
    dataprep.save({"x": rows}, "f.h5", compression=compression)
    script = (
        "import psutil; from dataprep.store.reader import Stored\n"
        "with Stored('f.h5') as stored:\n"
        "    memory = psutil.Process().memory_info\n"
        "    before = memory().rss\n"
        "    print(max(memory().rss for _ in stored.column('x').blocks(2)) - before)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) < rows.size / 3
    os.remove("f.h5")


@pytest.mark.parametrize("source", ["text", "ragged"])
def test_a_damaged_length_is_refused_before_hdf5_makes_room_for_it(source):
    examples = ({"text": str(n), "ragged": np.arange(n)} for n in range(10))
    dataprep.save(examples, "f.h5", spec={"ragged": {"shape": [None]}})
    with h5py.File("f.h5") as file:
        length_of_row_7 = file[source].id.get_offset() + 7 * 16
    data = bytearray(Path("f.h5").read_bytes())
    data[length_of_row_7 + 2] ^= 0x10
    Path("f.h5").write_bytes(data)
    assert len(Stored("f.h5", check=False).column(source).take(range(7))) == 7
    with pytest.raises(DataprepError, match="length beyond that of the whole file"):
        dataprep.verify("f.h5")
