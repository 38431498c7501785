"""Text and ragged rows that are read without HDF5 are those that h5py gives."""

import h5py
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store import columns
from tests.support.recipes import contents, lists

RANDOM = np.random.default_rng(0)
LENGTHS = [*RANDOM.integers(0, 40, 3000).tolist(), 70_000, 0, 3]
VALUES = {
    "text": [f"é{n}" * length for n, length in enumerate(LENGTHS)],
    "pairs": [["a" * (length % 7), f"n{length}"] for length in LENGTHS],
    "ids": [RANDOM.integers(0, 255, length, "u1") for length in LENGTHS],
    "flags": [RANDOM.random(length % 5) < 0.5 for length in LENGTHS],
    "boxes": [RANDOM.random((length % 9, 4), "f4") for length in LENGTHS],
}


@pytest.mark.parametrize("storage", [{}, {"shard_rows": 1100}], ids=str)
def test_any_rows_are_h5pys(storage, monkeypatch):
    dataprep.save(VALUES, "f.h5", **storage)
    expected = lists(contents("f.h5"))["all"]
    monkeypatch.delattr(columns.ThroughHDF5, "take")
    dataset = dataprep.load("f.h5")
    for rows in (RANDOM.integers(0, len(LENGTHS), 2000), np.arange(len(LENGTHS)), [3001], []):
        for name, block in dataset[rows].items():
            assert [np.asarray(each).tolist() for each in block] == [
                expected[name][r] for r in rows
            ]
    first, again = dataset[[3002, 3002]]["ids"]
    first += 1
    assert again.tolist() == dataset[3002]["ids"].tolist() == expected["ids"][3002]


def test_rows_that_were_rewritten_leave_gaps_in_a_heap():
    dataprep.save({"text": [str(n) for n in range(500)]}, "f.h5")
    with h5py.File("f.h5", "r+") as file:
        for row in range(0, 500, 3):
            file["text"][row] = "new" * (row % 4)
        expected = file["text"].asstr()[:].tolist()
    assert dataprep.load("f.h5", check=False)[::-1]["text"].tolist() == expected[::-1]


@pytest.mark.parametrize("byte", range(16))
def test_a_damaged_reference_is_an_error_even_unchecked(byte):
    dataprep.save({"text": ["first", "the second"]}, "f.h5")
    with h5py.File("f.h5") as file:
        offset = file["text"].id.get_offset() + byte
    with open("f.h5", "r+b") as file:
        file.seek(offset)
        damaged = file.read(1)[0] ^ 0x80
        file.seek(offset)
        file.write(bytes([damaged]))
    with pytest.raises(DataprepError, match="damaged"):
        dataprep.load("f.h5", check=False)[[0]]
