"""ragged_to_hugging_face.py FILE: its text or ragged source `x` as a Hugging Face dataset."""

import sys

import datasets
import h5py
import pyarrow as pa

with h5py.File(sys.argv[1]) as file:
    source = file["x"].asstr() if h5py.check_string_dtype(file["x"].dtype) else file["x"]
    datasets.Dataset(pa.table({"x": list(source[:])})).save_to_disk("saved")
