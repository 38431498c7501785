"""to_hugging_face.py FILE: the same rows as a Hugging Face dataset."""

import sys

import datasets
import h5py
import pyarrow as pa

with h5py.File(sys.argv[1]) as file:
    features = pa.FixedSizeListArray.from_arrays(file["features"][:].ravel(), 28 * 28)
    table = pa.table({"features": features, "targets": file["targets"][:].ravel()})
datasets.Dataset(table).save_to_disk("saved")
