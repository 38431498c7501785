"""csv_polars.py CSV"""

import sys

import h5py
import polars as pl

names = pl.scan_csv(sys.argv[1]).collect_schema().names()
table = pl.read_csv(sys.argv[1], schema=dict.fromkeys(names, pl.Float32) | {"label": pl.UInt8})
with h5py.File("out.hdf5", "w") as file:
    file["targets"] = table["label"].to_numpy()
    file["features"] = table.drop("label").to_numpy(order="c")
