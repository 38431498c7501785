"""Features for forecasting many series."""

from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

_DAYS = 2000


def _sales(path: Path, items: int) -> Path:
    """Day after day, as a shop's log grows, so that the rows of a series lie far apart."""
    days, numbers = np.divmod(np.arange(_DAYS * items, dtype=np.int32), items)
    sold = np.random.default_rng(0).gamma(2, 10, len(days)).astype(np.float32)
    pq.write_table(pa.table({"item": numbers, "day": days, "sold": sold}), path)
    return path


@job(
    "Two lags and a rolling mean: 20 million rows in 10,000 series",
    Speed("polars and h5py", within=1.5),
    Memory(1000),
)
def lags(bench: Bench) -> None:
    table = _sales(bench.folder / "sales.parquet", bench.scaled(10_000))
    calls = ["lag(sold, 1)", "lag(sold, 7)", "past_mean(sold, 28)"]
    recipe = {
        "from": table.name,
        "series": {"by": "item", "order": "day", "every": 1},
        "sources": {
            "features": {"select": [{"expr": call} for call in calls], "dtype": "float32"},
            "targets": {"select": "sold"},
        },
    }
    sides = {
        OURS: to_h5(data.recipe(table.with_suffix(".yaml"), recipe)),
        "polars and h5py": script("series_polars", table),
    }
    bench.race(sides, rounds=3)
    with (
        h5py.File(bench.output(OURS)) as ours,
        h5py.File(bench.output("polars and h5py")) as theirs,
    ):
        for source in recipe["sources"]:
            require(np.allclose(ours[source][:], theirs[source][:], equal_nan=True), source)
