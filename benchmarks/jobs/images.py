"""Folders of JPEGs to HDF5."""

from pathlib import Path

import h5py
import numpy as np

from benchmarks import data
from benchmarks.agreement import arrow_table, repeats, require, same_files
from benchmarks.harness import Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Memory, Speed, job

_EVERY_CORE = "Pillow on every core"


def _recipe(folder: Path, side: int | None = None, fast: bool = False) -> Path:
    resize = {"size": [side, side], "fast": fast}
    sources = {
        "features": {"steps": [{"resize": resize}] if side else []},
        "targets": {"select": "folder", "classes": "auto", "dtype": "uint8"},
    }
    content = {"from": f"{folder.name}/*/*.jpg", "sources": sources}
    return data.recipe(folder.with_suffix(".yaml"), content)


@job(
    "20,000 JPEGs to 64x64",
    Speed("Pillow and h5py", times=1.7),
    Speed(_EVERY_CORE),
    Speed("Hugging Face"),
    Speed("shards, --jobs 1", times=1.7, ours="shards, --jobs 2"),
    Memory(300),
    Memory("Hugging Face"),
    Growth("2,000 to 20,000 files", small="tenth"),
    limit="decoding",
)
def jpegs(bench: Bench) -> None:
    count = bench.scaled(20_000)
    photos = data.photographs(bench, count)
    recipe = _recipe(photos, 64)
    sharded = [recipe, "--shard-rows", count // 20]
    sides = {
        OURS: to_h5(recipe),
        "Pillow and h5py": script("jpegs_pillow", photos, 64),
        _EVERY_CORE: script("jpegs_pillow_pool", photos, 64),
        "Hugging Face": script("jpegs_hugging_face", photos, 64),
        "decoding": script("limit_decode", photos, 64),
        "shards, --jobs 1": to_h5(*sharded, "--jobs", 1),
        "shards, --jobs 2": to_h5(*sharded, "--jobs", 2),
        "tenth": to_h5(_recipe(data.photographs(bench, count // 10, "tenth"), 64)),
    }
    bench.race(sides, rounds=1)
    for side in (OURS, _EVERY_CORE, "shards, --jobs 1", "shards, --jobs 2"):
        same_files(bench.output(side), bench.output("Pillow and h5py"))
    table = arrow_table(bench.output("Hugging Face", ""))
    pixels = table["features"].combine_chunks().flatten().to_numpy().reshape(-1, 64, 64, 3)
    labels = np.asarray(table["targets"])
    repeats(bench.output(OURS), len(table), features=pixels, targets=labels)


def _race_fast(bench: Bench, side: int, grey_levels: float, peers: dict[str, str]) -> None:
    """`grey_levels` is how far our pixels may be from Pillow's, on average."""
    photos = data.photographs(bench, bench.scaled(20_000))
    others = {peer: script(name, photos, side) for peer, name in peers.items()}
    bench.race({OURS: to_h5(_recipe(photos, side, fast=True)), **others}, rounds=1)
    with h5py.File(bench.output(OURS)) as ours, h5py.File(bench.output(_EVERY_CORE)) as theirs:
        require(np.array_equal(ours["targets"], theirs["targets"]), "the labels")
        apart = np.abs(ours["features"][::40].astype(np.int16) - theirs["features"][::40])
    require(apart.mean() < grey_levels, "the pixels")


@job(
    "20,000 JPEGs to 64x64, with `fast`",
    Speed(_EVERY_CORE, times=1.7),
    Speed("Hugging Face", times=2),
    Memory(300),
)
def jpegs_fast(bench: Bench) -> None:
    peers = {_EVERY_CORE: "jpegs_pillow_pool", "Hugging Face": "jpegs_hugging_face"}
    _race_fast(bench, 64, 2, peers)


@job("20,000 JPEGs to 224x224, with `fast`", Speed(_EVERY_CORE, times=1.5), Memory(300))
def jpegs_fast_224(bench: Bench) -> None:
    _race_fast(bench, 224, 3, {_EVERY_CORE: "jpegs_pillow_pool"})


@job(
    "200,000 small JPEGs",
    Speed("Pillow and h5py", times=2),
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
