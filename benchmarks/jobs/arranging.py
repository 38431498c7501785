"""Sorting, joining and splitting many rows."""

from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import data
from benchmarks.agreement import require, same_files
from benchmarks.harness import GB, Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

POLARS = "polars and h5py"
UNSORTED = "dataprep without the sort"
TENTH = "dataprep on a tenth"
STRATIFIED = "dataprep, stratified"
GROUPED = "dataprep, grouped"

_ROWS = 20_000_000
_WIDTH = 62


@job("Sort a 5 GB table", Speed(UNSORTED), Memory(1000))
def sort(bench: Bench) -> None:
    rows = bench.scaled(5 * GB / (4 * _WIDTH + 8))
    keys = np.random.default_rng(0).integers(0, rows, rows)
    np.save(bench.folder / "keys.npy", keys)
    features = np.lib.format.open_memmap(bench.folder / "x.npy", "w+", np.int32, (rows, _WIDTH))
    for start in range(0, rows, 1 << 16):  # Each row holds its own number.
        block = features[start : start + (1 << 16)]
        block[:] = np.arange(start, start + len(block))[:, np.newaxis]
    plain = {"sources": {"features": "x.npy", "key": "keys.npy"}}
    sides = {
        OURS: to_h5(data.recipe(bench.folder / "sorted.yaml", plain | {"sort": "key"})),
        UNSORTED: to_h5(data.recipe(bench.folder / "plain.yaml", plain)),
    }
    bench.race(sides, rounds=1)
    bench.discard(UNSORTED)

    order = np.argsort(keys, kind="stable")
    with h5py.File(bench.output(OURS)) as file:
        require(np.array_equal(file["key"][:], keys[order]), "the keys")
        for start in range(0, rows, 1 << 16):
            span = slice(start, start + (1 << 16))
            require((file["features"][span] == order[span, np.newaxis]).all(), "the rows")


@job("Join 20 million rows to 100,000", Speed(POLARS, within=1.5))
def join(bench: Bench) -> None:
    random, rows = np.random.default_rng(0), bench.scaled(_ROWS)
    ids = random.permutation(300_000)[:100_000]
    tables = {
        "ratings.csv": {"movie": random.choice(ids, rows), "rating": random.integers(1, 6, rows)},
        "films.csv": {"movie": ids} | {c: random.integers(0, 10**4, len(ids)) for c in "abcd"},
    }
    for name, columns in tables.items():
        pyarrow.csv.write_csv(pa.table(columns), bench.folder / name)
    how = {"column": "movie", "source": "movie"}
    sources = {
        "movie": {"select": "movie"},
        "rating": {"select": "rating"},
        "film": {"from": "films.csv", "select": {"except": "movie"}, "join": how},
    }
    recipe = data.recipe(bench.folder / "join.yaml", {"from": "ratings.csv", "sources": sources})
    peer = script("join_polars", *(bench.folder / name for name in tables))
    bench.race({OURS: to_h5(recipe), POLARS: peer}, rounds=3)
    same_files(bench.output(OURS), bench.output(POLARS))


@job("Random splits of 20 million rows", Speed(TENTH, within=12), Speed(STRATIFIED), Speed(GROUPED))
def random_splits(bench: Bench) -> None:
    def recipe(name: str, rows: int, **options: str) -> Path:
        random = np.random.default_rng(0)
        columns = {
            "row": np.arange(rows),
            "label": random.integers(0, 10, rows, np.uint8),
            "user": random.integers(0, max(rows // 100, 10), rows, np.int32),
        }
        for source, values in columns.items():
            np.save(bench.folder / f"{source}-{rows}.npy", values)
        sources = {source: f"{source}-{rows}.npy" for source in columns}
        splits = {"fractions": {"train": 0.8, "test": 0.2}, **options}
        return data.recipe(bench.folder / f"{name}.yaml", {"sources": sources, "splits": splits})

    rows = bench.scaled(_ROWS)
    sides = {
        OURS: to_h5(recipe("plain", rows)),
        TENTH: to_h5(recipe("tenth", rows // 10)),
        STRATIFIED: to_h5(recipe("stratified", rows, stratify="label")),
        GROUPED: to_h5(recipe("grouped", rows, group="user")),
    }
    bench.race(sides, rounds=1)
    for side in (OURS, STRATIFIED, GROUPED):
        with h5py.File(bench.output(side)) as file:
            require(np.array_equal(np.sort(file["row"][:]), np.arange(rows)), "every row once")
            train = next(each for each in file.attrs["split"] if each["split"] == b"train")
            require(abs((train["stop"] - train["start"]) / rows - 0.8) < 0.01, "the shares")
