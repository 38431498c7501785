"""Recipes with `where` and computed columns, beside the same recipes without them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pyarrow.csv

from benchmarks import data
from benchmarks.agreement import repeats, require, same_rows
from benchmarks.harness import GB, Bench, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

PLAIN = "dataprep without them"
UNFILTERED = "dataprep on all of them"


@job("1 GB CSV, a filter and two computed columns", Speed(PLAIN, within=1.25), Memory(300))
def csv_where(bench: Bench) -> None:
    table = data.csv(bench.folder / "table.csv", bench.scaled(GB), 64)
    names = [f"x{number}" for number in range(64)]

    def recipe(name: str, select: list[object], **more: str) -> Path:
        sources = {
            "features": {"select": select, "dtype": "float32"},
            "targets": {"select": "label", "dtype": "uint8"},
        }
        return data.recipe(bench.folder / name, {"from": table.name, "sources": sources, **more})

    computed = [{"expr": "x1 * x2"}, {"expr": "x3 / (abs(x4) + 1)"}]
    # Nearly nine rows in ten stay, so that little time is won back by writing fewer.
    filtered = recipe("filtered.yaml", [*names, *computed], where="x0 > -2 and label != 3")
    bench.race({OURS: to_h5(filtered), PLAIN: to_h5(recipe("plain.yaml", [*names]))}, rounds=3)

    *x, labels = map(np.asarray, pyarrow.csv.read_csv(table).columns)
    features = np.stack([*x, x[1] * x[2], x[3] / (abs(x[4]) + 1)], axis=1, dtype=np.float32)
    targets, kept = labels.astype(np.uint8), (x[0] > -2) & (labels != 3)
    repeats(bench.output(PLAIN), len(targets), features=features[:, :64], targets=targets)
    repeats(bench.output(OURS), kept.sum(), features=features[kept], targets=targets[kept])


@job("A tenth of 20,000 JPEGs, by label", Speed(UNFILTERED, times=5))
def jpegs_where(bench: Bench) -> None:
    photos = data.photographs(bench, bench.scaled(20_000))
    sources = {
        "features": {"steps": [{"resize": [64, 64]}]},
        "targets": {"select": "folder", "classes": "auto", "dtype": "uint8"},
    }
    everything = {"from": f"{photos.name}/*/*.jpg", "sources": sources}
    tenth = everything | {"where": "targets == 'class3'"}
    sides = {
        OURS: to_h5(data.recipe(bench.folder / "tenth.yaml", tenth)),
        UNFILTERED: to_h5(data.recipe(bench.folder / "everything.yaml", everything)),
    }
    bench.race(sides, rounds=2)

    shutil.copytree(photos / "class3", bench.folder / "chosen/class3")
    bench.run("Pillow", script("jpegs_pillow_pool", bench.folder / "chosen", 64))
    with h5py.File(bench.output("Pillow")) as file, h5py.File(bench.output(UNFILTERED)) as every:
        kept = file["features"][:]
        same_rows(every["features"][:][every["targets"][:] == 3], kept, "the unfiltered rows")
    repeats(bench.output(OURS), len(kept), features=kept, targets=np.zeros(len(kept), np.uint8))
    with h5py.File(bench.output(OURS)) as file:
        require(list(file["targets"].attrs["classes"]) == ["class3"], "the classes")
