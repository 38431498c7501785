"""Changing a dataset that exists, beside making it from nothing."""

import shutil

import h5py
import numpy as np

from benchmarks import data
from benchmarks.agreement import require, same_rows
from benchmarks.harness import Bench, to_h5
from benchmarks.targets import OURS, Size, Speed, job

AFRESH = "dataprep from nothing"
FEW_SHARDS = "dataprep with 3 shards"
ONE_FILE = "dataprep to one file"


@job("20,000 JPEGs again, with one more and another seed", Speed(AFRESH, times=10))
def rebuild(bench: Bench) -> None:
    photos = data.photographs(bench, bench.scaled(20_000))
    sources = {
        "features": {"steps": [{"resize": [64, 64]}]},
        "targets": {"select": "folder", "classes": "auto", "dtype": "uint8"},
    }
    splits = {"fractions": {"train": 0.8, "test": 0.2}}
    content = {"from": f"{photos.name}/*/*.jpg", "sources": sources, "splits": splits}
    recipe, kept = data.recipe(bench.folder / "photos.yaml", content), bench.kept / "photos.hdf5"
    again = ["dataprep", "to-h5", recipe, "-o", kept, "--cache", bench.kept / "cache"]
    bench.prepare(again)
    for seed in (1, 2, 3):
        shutil.copy(photos / "class0/000000.jpg", photos / f"class1/new-{seed}.jpg")
        changed = ["--set", f"splits.seed={seed}"]
        bench.race({OURS: [*again, *changed]}, rounds=1)
    bench.race({AFRESH: to_h5(recipe, *changed)}, rounds=1)
    require(data.sha256(kept) == data.sha256(bench.output(AFRESH)), "the bytes of the dataset")


@job("append to 300 shards", Speed(FEW_SHARDS))
def append(bench: Bench) -> None:
    images, labels = data.fashion()  # Not scaled, or each append would add many shards.

    def saved(prefix: str, **sources: data.Array) -> list[str]:
        for name, values in sources.items():
            np.save(bench.folder / f"{prefix}-{name}.npy", values)
        return [f"{name}={bench.folder}/{prefix}-{name}.npy" for name in sources]

    old = saved("old", features=images, targets=labels)
    datasets = {OURS: bench.kept / "300.hdf5", FEW_SHARDS: bench.kept / "3.hdf5"}
    for dataset in datasets.values():
        rows = len(labels) // int(dataset.stem)
        bench.prepare(["dataprep", "to-h5", *old, "-o", dataset, "--shard-rows", rows])
    negatives = 255 - images[:500]  # Rows that the dataset has would be left out.
    for number, features in enumerate(np.split(negatives, 5)):
        new = [
            *saved(f"{number}", features=features, targets=labels[:100]),
            "--split",
            "all",
        ]
        bench.race({side: ["dataprep", "append", path, *new] for side, path in datasets.items()}, 1)
    with h5py.File(datasets[OURS]) as file:
        same_rows(file["features"][: len(images)], images, "the old rows")
        same_rows(file["features"][len(images) :], negatives, "the new rows")


@job("100,000 classes in 100 shards", Speed(ONE_FILE), Size(ONE_FILE, within=2))
def many_classes(bench: Bench) -> None:
    rows = bench.scaled(1_000_000)
    labels = np.random.default_rng(0).permutation(rows) // 10
    (bench.folder / "labels.txt").write_text("".join(f"product-{n:08}\n" for n in labels))
    content = {"sources": {"targets": {"from": "labels.txt", "classes": "auto"}}}
    recipe = data.recipe(bench.folder / "labels.yaml", content)
    bench.race({OURS: to_h5(recipe, "--shard-rows", rows // 100), ONE_FILE: to_h5(recipe)}, 2)
    for side in (OURS, ONE_FILE):
        with h5py.File(bench.output(side)) as file:
            require(np.array_equal(file["targets"][:].ravel(), labels), "the labels")
