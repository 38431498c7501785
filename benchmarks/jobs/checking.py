"""`verify` and `inspect --stats`, on colour images of 32x32."""

import json
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import GB, MB, Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Memory, Speed, job

ROWS = GB // (3 * 32 * 32)
GROWTH = Growth("0.1 to 1 GB", small="tenth")


@job(
    "verify 1 GB",
    Speed("reading with h5py", within=2),
    Speed("cat", within=2),
    Speed("cat, from disk", within=2, ours="from disk"),
    GROWTH,
    limit="cat",
)
def verify(bench: Bench) -> None:
    file = _build(bench, ROWS)
    ours, cat = ["dataprep", "verify", file], ["sh", "-c", 'cat "$0" >/dev/null', file]
    sides = {
        OURS: ours,
        "reading with h5py": script("read_h5py", file),
        "cat": cat,
        "tenth": ["dataprep", "verify", _build(bench, ROWS // 10)],
    }
    bench.race(sides, rounds=5)
    bench.race({"from disk": ours, "cat, from disk": cat}, rounds=5, cold=file)


@job(
    "inspect --stats on 1 GB",
    Speed("numpy and h5py", times=3),
    Memory(200 + 32 * ROWS / MB),
    GROWTH,
    limit="reading with h5py",
)
def stats(bench: Bench) -> None:
    file = _build(bench, ROWS)
    sides = {
        OURS: ["dataprep", "inspect", file, "--stats", "--json"],
        "numpy and h5py": script("stats_numpy", file),
        "reading with h5py": script("read_h5py", file),
        "tenth": ["dataprep", "inspect", _build(bench, ROWS // 10), "--stats", "--json"],
    }
    bench.race(sides, rounds=3)
    ours, theirs = (json.loads(bench.printed(side)) for side in (OURS, "numpy and h5py"))
    for split, expected in theirs["stats"].items():
        found = ours["stats"][split]
        for key in ("min", "max", "mean", "std"):
            values = [channel[key] for channel in found["features"]["channels"].values()]
            require(np.allclose(values, expected[key], rtol=1e-9), f"the {key} of {split}")
        classes = list(found["targets"]["classes"].values())
        require(classes == expected["classes"], f"the classes of {split}")
    for finding in ("leaks", "duplicates", "conflicts"):
        require(sum(one["rows"] for one in ours[finding]) == theirs[finding], f"the {finding}")


def _build(bench: Bench, full_rows: int) -> Path:
    rows = bench.scaled(full_rows)
    features, targets = bench.folder / "features.npy", bench.folder / "targets.npy"
    np.save(features, np.array([crop.transpose(2, 0, 1) for crop in data.crops(rows, 32, 32)]))
    np.save(targets, np.random.default_rng(0).integers(data.CLASSES, size=rows, dtype=np.uint8))
    edge = rows * 9 // 10
    splits = ["--split", f"train=0:{edge}", "--split", f"test={edge}:"]
    bench.run(f"build {rows}", to_h5(f"features={features}", f"targets={targets}", *splits))
    return bench.output(f"build {rows}")
