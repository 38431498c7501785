"""A Fuel file that needs a compression plugin is read, or refused without being called damaged."""

import subprocess

import h5py
import hdf5plugin
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store.reader import open_declared
from tests.support.commands import DATAPREP, error_of
from tests.support.foreign import write_foreign

VALUES = np.arange(400).reshape(100, 4)


def test_a_new_process_reads_blosc():
    write_foreign("f.h5", {"x": VALUES}, **hdf5plugin.Blosc())
    subprocess.run([*DATAPREP, "to-h5", "f.h5", "-o", "plain.h5"], check=True)
    assert dataprep.load("plain.h5")[:]["x"].tolist() == VALUES.tolist()


def test_an_unknown_filter_is_not_damage():
    with h5py.File(write_foreign("f.h5", {"x": VALUES}), "r+") as file:
        del file["x"]
        options = {"chunks": VALUES.shape, "compression": 40000, "allow_unknown_filter": True}
        dataset = file.create_dataset("x", VALUES.shape, VALUES.dtype, **options)
        dataset.id.write_direct_chunk((0, 0), b"compressed")
    for command in ("verify f.h5", "inspect f.h5 --stats"):
        message = error_of(command)
        assert "filter (40000)" in message
        assert "damaged" not in message
    with pytest.raises(DataprepError, match=r"filter \(40000\), which hdf5plugin lacks"):
        open_declared("f.h5", "x")[0].take(range(1))
