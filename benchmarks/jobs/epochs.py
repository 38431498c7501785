"""Shuffled epochs in batches of 128: of Fashion-MNIST's training rows, and of photographs."""

from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import GB, Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Size, Speed, job
from tests.support.fuel import old_fuel_tool

GROWTH = Growth("60,000 to 600,000 rows", large="tenfold")
_MEMMAP = "numpy's memmap"
_DATA_LOADER = "Pillow in a DataLoader"


@job(
    "Shuffled epoch",
    Speed("h5py", times=20, work=True),
    Speed("Fuel", times=20, work=True),
    Speed("Hugging Face", work=True),
    Speed("numpy in memory", times=0.7, work=True),
    Speed("h5py"),
    GROWTH,
)
def epoch(bench: Bench) -> None:
    file, epochs = _build(bench, 1, "none"), 5
    bench.run("Arrow", script("to_hugging_face", file))
    sides = {
        OURS: script("epoch_dataprep", file, epochs),
        "h5py": script("epoch_h5py", file, epochs),
        "Fuel": script("epoch_fuel", file, epochs, python=old_fuel_tool("python")),
        "Hugging Face": script("epoch_hugging_face", bench.output("Arrow", "saved"), epochs),
        "numpy in memory": script("epoch_numpy", file, epochs),
    }
    bench.race(sides, rounds=3)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")
    bench.race({"tenfold": script("epoch_dataprep", _build(bench, 10, "none"), epochs)}, rounds=3)


@job(
    "Shuffled epoch, checksums checked",
    Speed("numpy in memory", times=0.7, ours="later epochs", work=True),
    Speed("first epoch unchecked", ours="first epoch", work=True),
)
def epoch_checked(bench: Bench) -> None:
    """`load` checks each block when it first reads it, so only the first epoch should pay."""
    file = _build(bench, 1, "none")
    later = {
        "later epochs": script("epoch_dataprep", file, 11, "--skip-first"),
        "numpy in memory": script("epoch_numpy", file, 11, "--skip-first"),
    }
    first = {
        "first epoch": script("epoch_dataprep", file, 1),
        "first epoch unchecked": script("epoch_dataprep", file, 1, "--unchecked"),
    }
    bench.race(later | first, rounds=5)
    bench.run("numpy", script("epoch_numpy", file, 1))
    for sides in (later, [*first, "numpy"]):
        require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")


@job(
    "Shuffled epoch over shards",
    Speed("numpy in memory", ours="6 shards", work=True),
    Speed("numpy in memory", times=0.5, ours="60 shards", work=True),
)
def epoch_shards(bench: Bench) -> None:
    file = _build(bench, 1, "none")
    sides = {"numpy in memory": script("epoch_numpy", file, 11, "--skip-first")}
    for count in (6, 60):
        bench.run(f"build {count}", to_h5(file, "--shard-rows", bench.scaled(60_000 / count)))
        sharded = bench.output(f"build {count}")
        sides[f"{count} shards"] = script("epoch_dataprep", sharded, 11, "--skip-first")
    bench.race(sides, rounds=3)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")


@job(
    "Shuffled epoch, gzip",
    Speed("h5py", times=50, work=True),
    Speed("h5py, 64 MiB cache", work=True),
    Speed("h5py"),
    GROWTH,
)
def epoch_gzip(bench: Bench) -> None:
    file = _build(bench, 1, "gzip")
    sides = {
        OURS: script("epoch_dataprep", file, 1),
        "h5py": script("epoch_h5py", file, 1),
        "h5py, 64 MiB cache": script("epoch_h5py", file, 1, 2**26),
    }
    bench.race(sides, rounds=1)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")
    bench.race({"tenfold": script("epoch_dataprep", _build(bench, 10, "gzip"), 1)}, rounds=1)


@job("Shuffled epoch of 1 GB, from disk", Speed(_MEMMAP, work=True))
def epoch_uncached(bench: Bench) -> None:
    source = data.npy(bench.folder / "x.npy", bench.scaled(GB // (3 * 32 * 32)), (3, 32, 32))
    bench.run("build", to_h5(f"x={source}"))
    file, readers = bench.output("build"), {OURS: "dataprep", _MEMMAP: "memmap"}
    sides = {side: script("epoch_from_disk", file, reader) for side, reader in readers.items()}
    bench.race(sides, rounds=3, cold=file)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")


@job(
    "Augmented epoch of 10,000 photographs",
    Speed(_DATA_LOADER, times=2, ours="loading", work=True),
    Speed("WebDataset", times=1, ours="loading", work=True),
    Speed("Hugging Face", times=1, ours="loading", work=True),
    Size("pixels", within=0.2),
)
def epoch_augmented(bench: Bench) -> None:
    """Random resized crops of 224x224, and flips. Each side has a worker for each core."""
    photos = data.photographs(bench, count := bench.scaled(10_000))
    resize = {"resize": {"shorter": 256}}
    builds = {}
    for side, steps in ((OURS, [resize, {"encode": "jpeg"}]), ("pixels", [resize])):
        sources = {"image": {"steps": steps}, "label": {"select": "folder", "classes": "auto"}}
        recipe = {"from": "photos/*/*.jpg", "sources": sources}
        builds[side] = to_h5(data.recipe(bench.folder / f"{side}.yaml", recipe))
    bench.race(builds, rounds=1)
    sides = {"loading": script("augmented_dataprep", bench.output(OURS))}
    for side, kind in ((_DATA_LOADER, "files"), ("WebDataset", "tars"), ("Hugging Face", "arrow")):
        sides[side] = script("augmented_torch", photos, kind)
    bench.race(sides, rounds=3)
    require(len({bench.printed(side) for side in sides}) == 1, "the rows of an epoch")
    means = [float(bench.output(side, "mean").read_text()) for side in sides]
    # Each mean is of one random pixel an image, whose deviation is under 100.
    require(max(means) - min(means) < 5 * 100 / count**0.5, "the pixels")


def _build(bench: Bench, times: int, compression: str) -> Path:
    sources = []
    for source, rows in zip(("features", "targets"), data.fashion(), strict=True):
        path = bench.folder / f"{source}.npy"
        np.save(path, np.concatenate([rows[: bench.scaled(len(rows))]] * times))
        sources.append(f"{source}={path}")
    bench.run(
        f"build {times}", to_h5(*sources, "--split", "train=0:", "--compression", compression)
    )
    return bench.output(f"build {times}")
