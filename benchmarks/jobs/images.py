"""Folders of JPEGs to HDF5."""

from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.agreement import arrow_table, repeats, same_files
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Memory, Speed, job


def _recipe(folder: Path, side: int | None = None) -> Path:
    sources = {
        "features": {"steps": [{"resize": [side, side]}] if side else []},
        "targets": {"select": "folder", "classes": "auto", "dtype": "uint8"},
    }
    content = {"from": f"{folder.name}/*/*.jpg", "sources": sources}
    return data.recipe(folder.with_suffix(".yaml"), content)


@job(
    "20,000 JPEGs to 64x64",
    Speed("Pillow and h5py", times=1.7),
    Speed("Hugging Face", times=2),
    Speed("shards, --jobs 1", times=1.7, ours="shards, --jobs 2"),
    Memory(300),
    Memory("Hugging Face"),
    Growth("2,000 to 20,000 files", small="tenth"),
    limit="decoding",
)
def jpegs(bench: Bench) -> None:
    count = bench.scaled(20_000)
    photos = data.jpegs(bench.folder / "photos", count, 375, 500)
    recipe = _recipe(photos, 64)
    sharded = [recipe, "--shard-rows", count // 20]
    sides = {
        OURS: to_h5(recipe),
        "Pillow and h5py": script("jpegs_pillow", photos, 64),
        "Hugging Face": script("jpegs_hugging_face", photos, 64),
        "decoding": script("limit_decode", photos, 64),
        "shards, --jobs 1": to_h5(*sharded, "--jobs", 1),
        "shards, --jobs 2": to_h5(*sharded, "--jobs", 2),
        "tenth": to_h5(_recipe(data.jpegs(bench.folder / "tenth", count // 10, 375, 500), 64)),
    }
    bench.race(sides, rounds=2)
    for side in (OURS, "shards, --jobs 1", "shards, --jobs 2"):
        same_files(bench.output(side), bench.output("Pillow and h5py"))
    table = arrow_table(bench.output("Hugging Face", ""))
    pixels = table["features"].combine_chunks().flatten().to_numpy().reshape(-1, 64, 64, 3)
    labels = np.asarray(table["targets"])
    repeats(bench.output(OURS), len(table), features=pixels, targets=labels)


@job(
    "200,000 small JPEGs",
    Speed("Pillow and h5py"),
    Growth("20,000 to 200,000 files", small="tenth"),
)
def small_files(bench: Bench) -> None:
    count = bench.scaled(200_000)
    photos = data.jpegs(bench.folder / "photos", count, 32, 32)
    sides = {
        OURS: to_h5(_recipe(photos)),
        "Pillow and h5py": script("jpegs_pillow", photos, 32),
        "tenth": to_h5(_recipe(data.jpegs(bench.folder / "tenth", count // 10, 32, 32))),
    }
    bench.race(sides, rounds=1)
    same_files(bench.output(OURS), bench.output("Pillow and h5py"))
