"""python -m benchmarks.storage [disk] [shards] [s3]: the bytes and processor time of reading.

These hold on a busy machine, as times on the clock do not. It needs Linux, and a temporary folder
on a disk. `s3` starts the tests' MinIO.
"""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import chdir
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import dataprep

BATCH, MB = 128, 10**6
ROWS, WIDTH = 40_000, 3072


def disk() -> None:
    """Bytes from the disk over bytes needed, for the first shuffled batches of 3 kB rows."""
    for layout in ("one file", "10 shards", "ragged"):
        path = _build(layout)
        gc.collect()  # Pages that are mapped stay in memory.
        for each in path.parent.rglob("*.hdf5"):
            with open(each) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before, needed, ratios = _read_from_disk(), 0, []
        batches = dataprep.load(path).batches(BATCH, shuffle=True)
        for count, batch in enumerate(islice(batches, 50), 1):
            needed += sum(row.nbytes for row in batch["x"])
            if count in (1, 5, 20, 50):
                ratios.append(f"{(_read_from_disk() - before) / needed:.1f} after {count}")
        print(f"{layout}: {', '.join(ratios)}")


def shards() -> None:
    """The speed of later epochs over 60,000 rows of 784 bytes, as a share of numpy's."""
    x = np.random.default_rng(0).integers(0, 256, (60_000, 1, 28, 28), np.uint8)
    y = x[:, 0, 0, :1].copy()

    def in_memory() -> Iterable[Any]:
        order = np.random.default_rng(0).permutation(len(x))
        for start in range(0, len(x), BATCH):
            rows = order[start : start + BATCH]
            yield x.take(rows, 0), y.take(rows, 0)

    sides: dict[str, Callable[[], Iterable[Any]]] = {"numpy in memory": in_memory}
    for count in (1, 6, 30, 60):
        shard_rows = len(x) // count if count > 1 else None
        path = dataprep.save({"x": x, "y": y}, f"{count}.hdf5", shard_rows=shard_rows)
        sides[f"{count} files"] = dataprep.load(path).batches(BATCH, shuffle=True).__iter__
    rounds = [[_seconds(epoch()) for epoch in sides.values()] for _ in range(31)]
    medians = np.median(rounds[1:], axis=0)
    for side, seconds in zip(sides, medians, strict=True):
        print(f"{side}: {seconds * 1000:.1f} ms, {medians[0] / seconds:.2f}")


def s3() -> None:
    """What each reader downloads of 3 kB rows, with an empty cache."""
    from dataprep.report.head import head
    from tests.support.buckets import downloads, store
    from tests.support.servers.programs import running_minio

    def first_batch(url: str) -> None:
        next(iter(dataprep.load(url).batches(BATCH, shuffle=True)))

    def epoch(url: str, **options: Any) -> None:
        _seconds(dataprep.load(url, **options).batches(BATCH, shuffle=True, buffer_bytes=16 * MB))

    readers: dict[str, Callable[[str], object]] = {
        "inspect": dataprep.inspect,
        "head": lambda url: head(url, None, 5),
        "first batch": first_batch,
        "epoch": epoch,
        "epoch within 30 MB": lambda url: epoch(url, cache_bytes=30 * MB),
    }
    with running_minio() as environment:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(environment)
        store().mkdir("sets")
        for number, layout in enumerate(("one file", "10 shards", "ragged")):
            folder = _build(layout).parent
            store().put(f"{folder}/", f"sets/{number}/", recursive=True)
            print(f"{layout}, {_taken(folder) / MB:.0f} MB")
            for name, read in readers.items():
                with tempfile.TemporaryDirectory() as cache, downloads() as sizes:
                    os.environ["DATAPREP_CACHE"], start = cache, time.process_time()
                    read(f"s3://sets/{number}/d.hdf5")
                    print(
                        f"  {name}: {sum(sizes) / MB:.2f} MB in {len(sizes)} requests, "
                        f"{_taken(Path(cache)) / MB:.1f} MB kept, "
                        f"{time.process_time() - start:.2f} s of processor time"
                    )


def _build(layout: str) -> Path:
    random, path = np.random.default_rng(0), Path(layout, "d.hdf5")
    if path.exists():
        return path
    x = random.integers(0, 256, (ROWS, WIDTH + 1000 * (layout == "ragged")), np.uint8)
    if layout == "ragged":
        lengths = random.integers(WIDTH - 1000, WIDTH + 1000, ROWS)
        examples = ({"x": x[n, :length], "y": n} for n, length in enumerate(lengths))
        dataprep.save(examples, path, spec={"x": {"shape": [None]}})
    else:
        shard_rows = None if layout == "one file" else ROWS // 10
        dataprep.save({"x": x, "y": np.arange(ROWS)}, path, shard_rows=shard_rows)
    return path


def _seconds(batches: Iterable[Any]) -> float:
    start = time.process_time()
    for _ in batches:
        pass
    return time.process_time() - start


def _read_from_disk() -> int:
    return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])


def _taken(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (disk, shards, s3)}
    with tempfile.TemporaryDirectory() as work, chdir(work):
        for chosen in sys.argv[1:] or measures:
            print(measures[chosen].__doc__)
            measures[chosen]()
