"""A shuffled batch of wide rows reads and checks those rows, and not their blocks."""

import os
import pickle
import struct
from itertools import islice
from pathlib import Path

import h5py
import numpy as np
import pytest
from xxhash import xxh3_64_intdigest

import dataprep
from dataprep import DataprepError
from dataprep.store import checked, paging, source_writer
from tests.support.fuel import fuel_rows

KINDS = ["fixed", "ragged", "text"]


def examples(kind, count):
    """About 3 kB each."""
    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z"), (count, 4000), np.uint8)
    if kind == "fixed":
        return list(letters[:, :3072])
    rows = [
        row[: 2 * n] for row, n in zip(letters, random.integers(1000, 2000, count), strict=True)
    ]
    return [row.tobytes().decode() if kind == "text" else row.reshape(-1, 2) for row in rows]


def build(kind, count, **options):
    values = examples(kind, count)
    spec = {"x": {"shape": [None, 2]}} if kind == "ragged" else None
    dataprep.save(({"x": x, "n": n} for n, x in enumerate(values)), "f.h5", spec=spec, **options)
    return values


def as_bytes(example):
    return example.encode() if isinstance(example, str) else example.tobytes()


def files():
    return [Path("f.h5"), *sorted(Path().glob("f.shards/*.hdf5"))]


def file_with(example):
    (path,) = (path for path in files() if as_bytes(example) in path.read_bytes())
    return path


def damage(example):
    with open(path := file_with(example), "r+b") as file:
        os.pwrite(file.fileno(), b"z", file.read().index(as_bytes(example)) + 7)
    return path


def bytes_from_disk():
    return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's count of disk reads")
@pytest.mark.parametrize(
    ("kind", "shard_rows"), [*((kind, None) for kind in KINDS), ("fixed", 5000)]
)
def test_a_file_that_is_not_cached_is_read_at_most_4_times_as_much_as_needed(kind, shard_rows):
    values = build(kind, 20_000, shard_rows=shard_rows)
    dataprep.load("f.h5").batches(1, shuffle=True)  # Whatever is imported on use.
    for path in files():
        with open(path) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before, needed = bytes_from_disk(), 0
    for batch in islice(dataprep.load("f.h5").batches(64, shuffle=True), 30):
        for n, x in zip(batch["n"], batch["x"], strict=True):
            assert as_bytes(x) == as_bytes(values[n])
            needed += len(as_bytes(x))
    if (read := bytes_from_disk() - before) < needed:
        pytest.skip("this file system keeps files in memory, or does not count reads")
    assert read <= 4 * needed


@pytest.mark.parametrize("shard_rows", [None, 30])
def test_the_first_batch_asks_the_disk_for_its_rows_alone(shard_rows, monkeypatch):
    build("fixed", 300, shard_rows=shard_rows)
    asked = []
    monkeypatch.setattr(paging, "ask_for", lambda _, starts, stops: asked.extend(stops - starts))
    next(iter(dataprep.load("f.h5", sources="x").batches(10, shuffle=True)))
    assert asked.count(3072) == 10


@pytest.mark.parametrize("shard_rows", [None, 30])
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_row_is_never_served_and_its_neighbours_are(kind, shard_rows):
    values = build(kind, 100, shard_rows=shard_rows)
    path = damage(values[40])
    dataset = dataprep.load("f.h5")
    for each in (dataset, dataset, pickle.loads(pickle.dumps(dataset))):
        for _ in range(3):
            others = [n for n in range(100) if n != 40]
            assert [*map(as_bytes, each[others]["x"])] == [as_bytes(values[n]) for n in others]
        for index in (40, [99, 40], slice(39, 41)):
            with pytest.raises(DataprepError, match=f"{path.name} is damaged: source 'x', rows"):
                each[index]
        with pytest.raises(DataprepError, match="do not match their checksum"):
            list(each.batches(10, shuffle=True))


@pytest.mark.parametrize("shard_rows", [None, 30])
def test_a_row_is_checked_once_and_again_when_its_file_is_written_to(shard_rows, monkeypatch):
    values = build("fixed", 100, shard_rows=shard_rows)
    for path in files():
        os.utime(path, (1, 1))
    hashed, checksums = [], checked.row_checksums
    monkeypatch.setattr(
        checked, "row_checksums", lambda rows, *more: hashed.extend(rows) or checksums(rows, *more)
    )
    batches = dataprep.load("f.h5").batches(10, shuffle=True)
    assert [len(list(batches)) for _ in range(3)] == [10] * 3 and len(hashed) == 100
    damage(values[40])
    with pytest.raises(DataprepError, match="do not match their checksum"):
        list(batches)


@pytest.mark.parametrize("shard_rows", [None, 30])
@pytest.mark.parametrize("harm", ["removed", "changed"])
def test_without_usable_row_checksums_those_of_the_blocks_decide(shard_rows, harm):
    values = build("fixed", 100, shard_rows=shard_rows)
    with h5py.File(file_with(values[40]), "r+") as file:
        if harm == "removed":  # As releases 1 and 2 wrote it, at the same size.
            file.move("_dataprep/row_checksums/x", "_dataprep/row_checksums/y")
        else:
            file["_dataprep/row_checksums/x"][:] = 7
    np.testing.assert_array_equal(dataprep.load("f.h5")[[40, 3]]["x"], [values[40], values[3]])
    damage(values[40])
    with pytest.raises(DataprepError, match="do not match their checksum"):
        dataprep.load("f.h5")[[41, 3]]


@pytest.mark.parametrize("kind", KINDS)
def test_row_checksums_are_as_the_format_says(kind):
    values = build(kind, 5)
    hashes = [xxh3_64_intdigest(as_bytes(x)) for x in values]
    if kind == "ragged":
        shapes = (xxh3_64_intdigest(struct.pack("<2q", *x.shape)) for x in values)
        hashes = [a ^ b for a, b in zip(hashes, shapes, strict=True)]
    with h5py.File("f.h5") as file:
        ((_, of_block),) = file["_dataprep/checksums/x"][:].tolist()
        assert list(file["_dataprep/row_checksums"]) == ["x"]
        assert file["_dataprep/row_checksums/x"][:].tolist() == [
            (each ^ of_block) % 2**32 for each in hashes
        ]


@pytest.mark.parametrize("kind", ["fixed", "ragged"])
def test_fuel_passes_over_them(kind):
    values = build(kind, 5)
    assert [*map(as_bytes, fuel_rows("f.h5", "all")["x"])] == [*map(as_bytes, values)]


def test_writing_an_older_file_again_adds_them():
    build("fixed", 5)
    with h5py.File("f.h5", "r+") as file:
        del file["_dataprep/row_checksums"]
    with h5py.File(dataprep.to_h5("f.h5", "new.hdf5")) as file:
        assert file["_dataprep/row_checksums/x"][:].all()


def test_a_source_of_many_blocks_may_go_on_with_small_rows(monkeypatch):
    monkeypatch.setattr(source_writer, "BLOCK_BYTES", 1200)
    values = [np.full(20 if 400 <= n < 500 else 1200, n % 256, np.uint8) for n in range(700)]
    dataprep.save(({"x": x} for x in values), "f.h5", spec={"x": {"shape": [None]}})
    with h5py.File("f.h5") as file:
        stored = file["_dataprep/row_checksums/x"][:]
    assert stored[:400].all() and not stored[400:500].any() and stored[510:].all()
    rows = np.random.default_rng(0).permutation(700)
    assert [*map(as_bytes, dataprep.load("f.h5")[rows]["x"])] == [as_bytes(values[n]) for n in rows]
