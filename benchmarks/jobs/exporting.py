"""`dataprep export`, beside the datasets library's `to_parquet` from its own files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dataprep
from benchmarks import data
from benchmarks.agreement import require
from benchmarks.harness import GB, MB, Bench, Command, script
from benchmarks.targets import OURS, Memory, Size, Speed, job

PEER = "datasets' to_parquet"
LARGE = "10 GB of float32"


@job(
    "0.5 GB of images to Parquet",
    Speed(PEER, times=1),
    Size(PEER, within=1.05),
    Memory(300),
    Memory(300, LARGE),
)
def export(bench: Bench) -> None:
    images, labels = data.fashion()
    rows = bench.scaled(GB / 2 / data.IMAGE_BYTES)
    source = _save(bench.folder / "images.hdf5", rows, features=images, targets=labels)
    bench.run("saved", script("to_hugging_face", source))
    theirs = script("export_hugging_face", bench.output("saved", "saved"))
    bench.race({OURS: _export(source), PEER: theirs}, rounds=1)
    for files in (_files(bench, OURS), [bench.output(PEER, "out.parquet")]):
        require(_count(files) == rows, "the number of rows")
        _require_laps(files, 0, features=images, targets=labels)

    floats = images.astype(np.float32) / 255
    rows = bench.scaled(10 * GB / floats[0].nbytes)
    large = _save(bench.folder / "floats.hdf5", rows, features=floats)
    bench.race({LARGE: _export(large)}, rounds=1)
    *earlier, last = _files(bench, LARGE)
    require(_count([*earlier, last]) == rows, "the number of rows")
    _require_laps([last], _count(earlier), features=floats)


@job("0.2 GB of text to Parquet", Speed(PEER, times=1.2), Memory(300))
def export_text(bench: Bench) -> None:
    random = np.random.default_rng(0)
    words = [f"w{number:x}" for number in random.zipf(1.2, 5 * MB) % 50_000]
    lines = [" ".join(words[start : start + 100]) for start in range(0, len(words), 100)]
    rows = bench.scaled(200 * MB / np.mean([*map(len, lines)]))
    lap = np.array(lines, np.dtypes.StringDType())
    source = _save(bench.folder / "text.hdf5", rows, text=lap)
    table = pa.table({"text": pa.array(lines).take(np.arange(rows) % len(lines))})
    datasets.Dataset(table).save_to_disk(saved := bench.folder / "saved")
    bench.race({OURS: _export(source), PEER: script("export_hugging_face", saved)}, rounds=2)
    for files in (_files(bench, OURS), [bench.output(PEER, "out.parquet")]):
        require(pa.concat_tables(map(pq.read_table, files)).equals(table), "the text")


def _export(source: Path) -> Command:
    return ["dataprep", "export", source, "-o", "out"]


def _save(path: Path, rows: int, **laps: data.Array) -> Path:
    """A dataset of these sources' rows, over and over."""

    def batches() -> Iterator[dict[str, data.Array]]:
        size = len(next(iter(laps.values())))
        for start in range(0, rows, size):
            yield {name: lap[: rows - start] for name, lap in laps.items()}

    dataprep.save(batches(), path, {"train": (0, None)}, batched=True)
    return path


def _files(bench: Bench, side: str) -> list[Path]:
    return sorted(bench.output(side, "out/data").iterdir())


def _count(files: Iterable[Path]) -> int:
    return sum(pq.read_metadata(file).num_rows for file in files)


def _require_laps(files: Iterable[Path], start: int, **laps: data.Array) -> None:
    for batch in (batch for file in files for batch in pq.ParquetFile(file).iter_batches(4096)):
        for name, lap in laps.items():
            values = batch[name]
            while pa.types.is_nested(values.type):
                values = values.flatten()
            expected = lap[np.arange(start, start + len(batch)) % len(lap)].ravel()
            require(np.array_equal(values, expected), f"{name}, from row {start}")
        start += len(batch)
