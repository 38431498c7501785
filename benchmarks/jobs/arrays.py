"""npy files to HDF5."""

import numpy as np

from benchmarks import data
from benchmarks.agreement import repeats, same_files
from benchmarks.harness import GB, MB, Bench, script, to_h5
from benchmarks.targets import OURS, Growth, Memory, Size, Speed, job

ROWS_IN_GB = GB // data.IMAGE_BYTES


@job(
    "1 GB npy to HDF5",
    Speed("np.load and h5py", times=1),
    Speed("cp", times=0.85),
    Memory(150),
    Memory(150, "10 GB"),
    Growth("1 to 10 GB", large="10 GB"),
    limit="cp",
)
def npy(bench: Bench) -> None:
    source = data.npy(bench.folder / "x.npy", bench.scaled(ROWS_IN_GB))
    sides = {
        OURS: to_h5(f"features={source}"),
        "np.load and h5py": script("npy_h5py", source),
        "cp": ["cp", "--reflink=never", source, "."],
    }
    bench.race(sides, rounds=5)
    same_files(bench.output(OURS), bench.output("np.load and h5py"))
    _ten_gigabytes(bench, "large.npy")


@job(
    "1 GB gzipped npy to HDF5",
    Speed("np.load and h5py"),
    Memory(150),
    Memory(150, "10 GB"),
    Growth("1 to 10 GB", large="10 GB"),
    limit="inflating",
)
def npy_gz(bench: Bench) -> None:
    source = data.npy(bench.folder / "x.npy.gz", bench.scaled(ROWS_IN_GB))
    sides = {
        OURS: to_h5(f"features={source}"),
        "np.load and h5py": script("npy_h5py", source),
        "inflating": script("limit_inflate", source),
    }
    bench.race(sides, rounds=2)
    same_files(bench.output(OURS), bench.output("np.load and h5py"))
    _ten_gigabytes(bench, "large.npy.gz")


def _ten_gigabytes(bench: Bench, name: str) -> None:
    for side in bench.measures:
        bench.discard(side)
    rows = 10 * bench.scaled(ROWS_IN_GB)
    bench.race({"10 GB": to_h5(f"features={data.npy(bench.folder / name, rows)}")}, rounds=1)
    repeats(bench.output("10 GB"), rows, features=data.fashion()[0])


@job(
    "1 GB of images to gzip HDF5",
    Speed("h5py gzip", times=8),
    Speed("h5py gzip level 1"),
    Size("h5py gzip", within=1.05),
    Memory(150),
    Growth("0.1 to 1 GB", small="tenth"),
    limit="deflating",
)
def gzip(bench: Bench) -> None:
    rows = bench.scaled(ROWS_IN_GB)
    source = data.npy(bench.folder / "x.npy", rows)
    tenth = data.npy(bench.folder / "tenth.npy", rows // 10)
    sides = {
        OURS: to_h5(f"features={source}", "--compression", "gzip"),
        "h5py gzip": script("npy_h5py", source, 4),
        "h5py gzip level 1": script("npy_h5py", source, 1),
        "deflating": script("limit_deflate", source),
        "tenth": to_h5(f"features={tenth}", "--compression", "gzip"),
    }
    bench.race(sides, rounds=2)
    same_files(bench.output(OURS), bench.output("h5py gzip"))


@job(
    "20 rows of 100 MB",
    Speed("np.load and h5py"),
    Growth("2 to 20 rows", small="tenth"),
    limit="cp",
)
def huge_rows(bench: Bench) -> None:
    shape = (bench.scaled(100 * MB),)
    source = data.npy(bench.folder / "x.npy", 20, shape)
    sides = {
        OURS: to_h5(f"features={source}"),
        "np.load and h5py": script("npy_h5py", source),
        "cp": ["cp", "--reflink=never", source, "."],
        "tenth": to_h5(f"features={data.npy(bench.folder / 'tenth.npy', 2, shape)}"),
    }
    bench.race(sides, rounds=2)
    same_files(bench.output(OURS), bench.output("np.load and h5py"))


@job(
    "20 GB in shards",
    Memory(200, each_process=True),
    Growth("2 to 20 GB", small="2 GB"),
)
def shards(bench: Bench) -> None:
    rows = bench.scaled(ROWS_IN_GB)
    source = data.npy(bench.folder / "x.npy", rows)
    for side, parts, rounds in (("2 GB", 2, 3), (OURS, 20, 1)):
        # Links to one file, so that both sizes are read from the page cache.
        for part in range(parts):
            (bench.folder / f"{parts}-{part}.npy").hardlink_to(source)
        content = {"sources": {"features": {"from": f"{parts}-*.npy"}}}
        recipe = data.recipe(bench.folder / "parts.yaml", content)
        bench.race({side: to_h5(recipe, "--shard-rows", rows // 4, "--jobs", 2)}, rounds)
        repeats(bench.output(side), parts * rows, features=np.load(source, mmap_mode="r"))
