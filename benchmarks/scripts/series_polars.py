"""series_polars.py PARQUET: two lags and a rolling mean of each item's sales."""

import sys

import h5py
import polars as pl

sold = pl.col("sold")
features = {"day_before": sold.shift(1), "week_before": sold.shift(7)}
features["mean"] = sold.cast(pl.Float64).shift(1).rolling_mean(28)
table = (
    pl.scan_parquet(sys.argv[1])
    .sort("item", "day")
    .select(sold, **{name: each.over("item").cast(pl.Float32) for name, each in features.items()})
    .collect()
)

with h5py.File("out.hdf5", "w") as file:
    file["targets"] = table["sold"].to_numpy()
    file["features"] = table.select(*features).to_numpy(order="c")
