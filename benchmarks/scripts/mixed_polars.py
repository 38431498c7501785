"""mixed_polars.py CSV ROWS: the first 80% of the `row` numbers in ROWS are for training."""

import sys

import h5py
import polars as pl
import polars.selectors as cs

with h5py.File(sys.argv[2]) as file:
    order = file["row"][:]
table = pl.read_csv(sys.argv[1])[order]
labels, table = table["label"], table.drop("label")
training = slice(len(order) * 4 // 5)

numbers = table.select(cs.numeric()).columns
medians = table[training].select(numbers).median().row(0, named=True)
table = table.with_columns(
    cs.string().fill_null("absent"), *(pl.col(n).fill_null(medians[n]) for n in numbers)
)
means = table[training].select(numbers).mean().row(0, named=True)
deviations = table[training].select(numbers).std(ddof=0).row(0, named=True)
table = table.with_columns(
    ((pl.col(n) - means[n]) / deviations[n]).cast(pl.Float32) for n in numbers
)
table = table.to_dummies(cs.string())

with h5py.File("out.hdf5", "w") as file:
    file["targets"] = labels.cast(pl.UInt8).to_numpy()
    file["features"] = table.to_numpy(order="c")
