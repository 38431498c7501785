"""read_h5py.py FILE: read every row, and keep nothing."""

import sys

import h5py

with h5py.File(sys.argv[1]) as file:
    for source in ("features", "targets"):
        rows = file[source]
        for start in range(0, len(rows), 1024):
            rows[start : start + 1024]
