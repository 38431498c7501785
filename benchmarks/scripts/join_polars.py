"""join_polars.py RATINGS FILMS"""

import sys

import h5py
import polars as pl

ratings, films = map(pl.scan_csv, sys.argv[1:3])
table = ratings.join(films, "movie", "left", validate="m:1", maintain_order="left").collect()
with h5py.File("out.hdf5", "w") as file:
    file["movie"] = table["movie"].to_numpy()
    file["rating"] = table["rating"].to_numpy()
    file["film"] = table.drop("movie", "rating").to_numpy(order="c")
