"""The bundled Fashion-MNIST recipe, and the commands that a Makefile runs on it again and again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.agreement import repeats, require, same_files
from benchmarks.harness import Bench, Command, to_h5
from benchmarks.targets import OURS, Growth, Speed, job
from tests.support.fuel import old_fuel_tool
from tests.support.servers.programs import running_nginx

ARCHIVE = "train-images-idx3-ubyte.gz"
GROWTH = Growth("70,000 to 700,000 rows", large="tenfold")
_BUILD_LIBRARIES = "click, filelock, h5py, isal.isal_zlib, numpy, platformdirs, xxhash, yaml"


@dataclass(frozen=True)
class Built:
    """A dataset whose archives are in a cache. Their server has stopped."""

    recipe: Path
    cache: Path
    file: Path
    archive: Command
    """The arguments that fetch one archive."""

    @property
    def to_h5(self) -> Command:
        return ["dataprep", "to-h5", self.recipe, "--cache", self.cache, "-o", self.file]


@job("Fashion-MNIST from cached archives", Speed("fuel-convert", times=2), GROWTH)
def fashion_mnist(bench: Bench) -> None:
    sides = {side: to_h5(one.recipe, "--cache", one.cache) for side, one in _build(bench).items()}
    sides["fuel-convert"] = [old_fuel_tool("fuel-convert"), "mnist", "-d", data.FASHION, "-o", "."]
    bench.race(sides, rounds=5)
    same_files(bench.output(OURS), bench.output("fuel-convert", "mnist.hdf5"))


@job("A tiny build", Speed("importing its libraries", within=1.5))
def start_build(bench: Bench) -> None:
    np.save(source := bench.folder / "tiny.npy", values := np.arange(100))
    recipe = data.recipe(bench.folder / "tiny.yaml", {"sources": {"x": {"from": source.name}}})
    libraries = ["python", "-c", f"import {_BUILD_LIBRARIES}; from pydantic import BaseModel"]
    bench.race({OURS: to_h5(recipe), "importing its libraries": libraries}, rounds=10)
    repeats(bench.output(OURS), len(values), x=values)


@job("--help", Speed("import click", within=2))
def start_help(bench: Bench) -> None:
    _race_import(bench, {OURS: ["dataprep", "--help"]}, "click")


@job("fetch of a cached URL", Speed("import click", within=4), GROWTH)
def start_fetch(bench: Bench) -> None:
    sides = {
        side: ["dataprep", "fetch", *one.archive, "--cache", one.cache]
        for side, one in _build(bench).items()
    }
    _race_import(bench, sides, "click")
    fetched = Path(bench.printed(OURS).strip())
    require(data.sha256(fetched) == data.sha256(data.FASHION / ARCHIVE), "the archive")


@job("inspect --count", Speed("import h5py", within=1.5), GROWTH)
def start_count(bench: Bench) -> None:
    count = ["--split", "train", "--batch-size", 128, "--count"]
    sides = {side: ["dataprep", "inspect", one.file, *count] for side, one in _build(bench).items()}
    _race_import(bench, sides, "h5py")
    require(bench.printed(OURS) == "469\n", "the number of batches")


@job("to-h5 with nothing to do", Speed("import h5py", within=2), GROWTH)
def start_fresh(bench: Bench) -> None:
    built = _build(bench)
    inode = built[OURS].file.stat().st_ino
    _race_import(bench, {side: one.to_h5 for side, one in built.items()}, "h5py")
    require(built[OURS].file.stat().st_ino == inode, "there being nothing to do")


def _race_import(bench: Bench, sides: dict[str, Command], module: str) -> None:
    bench.race(sides | {f"import {module}": ["python", "-c", f"import {module}"]}, rounds=10)


def _build(bench: Bench) -> dict[str, Built]:
    built = {}
    tenfold = data.fashion_archives(bench.folder / "archives", 10)
    for side, archives in ((OURS, data.FASHION), ("tenfold", tenfold)):
        with running_nginx(archives) as site:
            built[side] = Built(
                recipe=data.fashion_recipe(bench.folder / f"{side}.yaml", archives, site.url),
                cache=bench.kept / f"{side}-cache",
                file=bench.kept / f"{side}.hdf5",
                archive=[f"{site.url}/{ARCHIVE}", "--sha256", data.sha256(archives / ARCHIVE)],
            )
            bench.prepare(built[side].to_h5)
    return built
