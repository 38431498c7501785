"""Finding near copies. benchmarks/copies measures how well; these jobs measure how fast."""

import json
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import Bench, Command, script, to_h5
from benchmarks.targets import OURS, Memory, Speed, job

NUMPY = "exact search in numpy"
DATASKETCH = "datasketch"
TENTH = "dataprep on a tenth"

_MILLION = 1_000_000
_COPIES = 0.02
"""The last rows are edited copies of the first."""
_WORDS = 60


@job("inspect --near on Fashion-MNIST", Speed(NUMPY, times=1))
def near_fashion(bench: Bench) -> None:
    parts = {"train": "train", "test": "t10k"}
    sources = {
        source: {"from": {s: str(data.FASHION / f"{p}-{name}-ubyte.gz") for s, p in parts.items()}}
        for source, name in (("features", "images-idx3"), ("targets", "labels-idx1"))
    }
    bench.run("build", to_h5(data.recipe(bench.folder / "fashion.yaml", {"sources": sources})))
    file = bench.output("build")
    ours = ["dataprep", "inspect", file, "--near", "--json"]
    bench.race({OURS: ours, NUMPY: script("near_numpy", file)}, rounds=3)
    # The two measure similarity in different ways, and each flags about 1% of the test images.
    (leak,) = json.loads(bench.printed(OURS))["near_leaks"]
    require(0.5 < leak["rows"] / int(bench.printed(NUMPY)) < 2, "the number of leaks")


@job("Drop near copies from a million images", Speed(TENTH, within=15), Memory(2000))
def near_images(bench: Bench) -> None:
    _race_a_tenth(bench, _images)


@job("Drop near copies from a million texts", Speed(TENTH, within=15), Memory(2000))
def near_texts(bench: Bench) -> None:
    _race_a_tenth(bench, _texts)


@job("Drop near copies from 100,000 texts", Speed(DATASKETCH, times=5))
def near_datasketch(bench: Bench) -> None:
    rows = bench.scaled(_MILLION / 10)
    source = _texts(bench.folder, rows)
    peer = script("near_datasketch", source["from"])
    bench.race({OURS: _dedupe(bench.folder, source, rows), DATASKETCH: peer}, rounds=2)
    _require_planted(_dropped(bench.output(OURS), rows), rows)
    _require_planted(np.array(json.loads(bench.printed(DATASKETCH))), rows)


def _race_a_tenth(bench: Bench, make: Callable[[Path, int], dict[str, str]]) -> None:
    sizes = {OURS: bench.scaled(_MILLION), TENTH: bench.scaled(_MILLION / 10)}
    sides = {side: _dedupe(bench.folder, make(bench.folder, n), n) for side, n in sizes.items()}
    bench.race(sides, rounds=1)
    for side, rows in sizes.items():
        _require_planted(_dropped(bench.output(side), rows), rows)


def _dedupe(folder: Path, source: dict[str, str], rows: int) -> Command:
    np.save(numbers := folder / f"numbers-{rows}.npy", np.arange(rows))
    content = {"sources": {"x": source, "row": str(numbers)}, "dedupe": {"by": "x", "near": True}}
    return to_h5(data.recipe(folder / f"{rows}.yaml", content))


def _dropped(path: Path, rows: int) -> data.Array:
    with h5py.File(path) as file:
        return np.setdiff1d(np.arange(rows), file["row"][:])


def _require_planted(dropped: data.Array, rows: int) -> None:
    copies = int(rows * _COPIES)
    found = (dropped >= rows - copies).sum()
    require(found >= 0.95 * copies and len(dropped) - found <= rows / 1000, "the copies")


def _images(folder: Path, rows: int) -> dict[str, str]:
    """Random grey pictures of 28x28 pixels. A copy has noise added."""
    random, copies = np.random.default_rng(0), int(rows * _COPIES)
    pixels = random.integers(200, size=(rows, 14, 14), dtype=np.uint8).repeat(2, 1).repeat(2, 2)
    noise = random.integers(50, size=(copies, 28, 28), dtype=np.uint8)
    pixels[rows - copies :] = pixels[:copies] + noise
    np.save(path := folder / f"images-{rows}.npy", pixels)
    return {"from": str(path)}


def _texts(folder: Path, rows: int) -> dict[str, str]:
    """Made-up words, as unevenly common as real ones. A copy has three of them changed."""
    random, copies = np.random.default_rng(0), int(rows * _COPIES)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = pa.array("".join(random.choice(letters, 2 + n.bit_length() // 3)) for n in range(2**15))
    chosen = np.exp2(15 * random.random((rows, _WORDS), np.float32)).astype(np.int32) - 1
    chosen[rows - copies :] = chosen[:copies]
    chosen[rows - copies :, 10::20] = random.integers(len(words), size=(copies, 3))
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * _WORDS, words.take(chosen.ravel()))
    table = pa.table({"text": pyarrow.compute.binary_join(lists, " ")})
    pyarrow.parquet.write_table(table, path := folder / f"texts-{rows}.parquet", 50_000)
    return {"from": str(path), "select": "text"}
