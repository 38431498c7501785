"""npy_h5py.py NPY [GZIP_LEVEL]"""

import gzip
import sys

import h5py
import numpy as np

path, *level = sys.argv[1:]
rows = np.load(gzip.open(path) if path.endswith(".gz") else path)  # noqa: SIM115
options = {}
if level:
    # Storage chunks of whole rows, as training needs. Left alone, h5py cuts across the images.
    chunks = (min(256, len(rows)), *rows.shape[1:])
    options = {"compression": "gzip", "compression_opts": int(level[0]), "chunks": chunks}
with h5py.File("out.hdf5", "w") as file:
    file.create_dataset("features", data=rows, **options)
