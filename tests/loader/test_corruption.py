"""Whatever happens to a file's bits, reading it gives the right values or an error."""

import multiprocessing
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store import checked
from tests.support.commands import error_of, run

FLIPS = int(os.environ.get("FLIPS", 40))
BLOCK = 65536
"""The rows in a block of small examples, as docs/file-format.md gives it."""
MESSAGE = f"source 'x', rows {BLOCK}:{2 * BLOCK}: the values do not match their checksum"


def flip(path, offset, bit=6):
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, offset)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit]), offset)


def flip_row(path, row):
    with h5py.File(path) as file:
        offset = file["x"].id.get_offset()
    flip(path, offset + 8 * row)


def three_blocks(path="a.hdf5", **options):
    dataprep.save({"x": np.arange(3 * BLOCK)}, path, **options)


@pytest.fixture(params=["one file", "shards"])
def damaged(request):
    """Row 5 of the second block is 64 too large."""
    if request.param == "shards":
        three_blocks(shard_rows=BLOCK)
        flip_row(next(Path("a.shards").glob("*-00001.hdf5")), 5)
    else:
        three_blocks()
        flip_row("a.hdf5", BLOCK + 5)


@pytest.mark.parametrize(
    "index", [BLOCK, [0, 2 * BLOCK - 1], slice(BLOCK - 1, BLOCK + 1), slice(None)], ids=str
)
def test_a_damaged_block_is_named_each_time_and_the_others_are_served(damaged, index):
    dataset = dataprep.load("a.hdf5")
    for each in (dataset, dataset, pickle.loads(pickle.dumps(dataset))):
        assert each[[BLOCK - 1, 2 * BLOCK]]["x"].tolist() == [BLOCK - 1, 2 * BLOCK]
        with pytest.raises(DataprepError, match=MESSAGE):
            each[index]


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"shuffle": True, "workers": 2}])
def test_an_epoch_stops_at_damage(damaged, options):
    with pytest.raises(DataprepError, match=MESSAGE):
        list(dataprep.load("a.hdf5").batches(5000, **options))


def test_checking_can_be_turned_off(damaged):
    assert dataprep.load("a.hdf5", check=False)[BLOCK + 5]["x"] == BLOCK + 69


@pytest.mark.parametrize(
    "command",
    [
        "inspect a.hdf5 --stats",
        "inspect a.hdf5 --html b.html",
        "inspect good.hdf5 --diff a.hdf5",
        "to-h5 x=a.hdf5 -o b.hdf5",
        "to-h5 x=a.hdf5 -o b.hdf5 --shard-rows 50000",
        "to-h5 a.hdf5 -o b.hdf5",
        "to-h5 split.yaml -o b.hdf5",
        "append good.hdf5 x=a.hdf5 --split all",
    ],
)
def test_every_command_that_reads_rows_names_the_damage(damaged, command):
    three_blocks("good.hdf5", shard_rows=2 * BLOCK)
    Path("split.yaml").write_text(
        "name: b\non_error: skip\nsources: {x: {from: a.hdf5, format: {name: hdf5, split: all}}}"
    )
    assert f"source 'x', rows {BLOCK}:{2 * BLOCK}" in error_of(command)
    assert not [*Path().glob("b.h*")]


def test_a_changed_split_table_is_refused_on_opening():
    three_blocks()
    with h5py.File("a.hdf5", "r+") as file:
        table = file.attrs["split"]
        table["start"] = 1
        file.attrs["split"] = table
    with pytest.raises(DataprepError, match="changed since it was written"):
        dataprep.load("a.hdf5")
    for command in ("inspect a.hdf5 --stats", "to-h5 x=a.hdf5 -o b.hdf5"):
        assert "changed since it was written" in error_of(command)
    assert "changed since it was written" in run("inspect a.hdf5").stderr
    assert dataprep.load("a.hdf5", check=False)[0]["x"] == 1


def test_a_file_that_is_written_to_while_open_is_checked_again():
    three_blocks()
    os.utime("a.hdf5", (1, 1))
    dataset = dataprep.load("a.hdf5")
    dataset[:]
    flip_row("a.hdf5", BLOCK + 5)
    with pytest.raises(DataprepError, match=MESSAGE):
        dataset[[BLOCK + 5]]


def test_each_block_is_checked_once_even_if_a_forked_worker_did_it(monkeypatch):
    three_blocks()
    dataset = dataprep.load("a.hdf5")
    worker = multiprocessing.get_context("fork").Process(target=dataset.__getitem__, args=(0,))
    worker.start()
    worker.join()
    hashed, checksum = [], checked.checksum
    monkeypatch.setattr(
        checked, "checksum", lambda block, field: hashed.append(block[0]) or checksum(block, field)
    )
    for epoch in range(2):
        list(dataset.batches(5000, shuffle=True, epoch=epoch))
    assert hashed == [BLOCK, 2 * BLOCK]


@pytest.mark.parametrize(
    "storage", [{}, {"compression": "gzip"}, {"shard_rows": 150, "compression": "gzip"}], ids=str
)
def test_a_flipped_bit_anywhere_gives_the_right_values_or_an_error(storage):
    numbers = np.random.default_rng(0).integers(0, 1 << 60, (300, 4))
    values = {
        "n": numbers.tolist(),
        "word": [f"word {n}" for n in range(300)],
        "ragged": [[n] * (1 + n % 4) for n in range(300)],
    }
    examples = (dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True))
    splits = {"train": (0, 200), "test": (200, 300)}
    dataprep.save(examples, "f.h5", splits, spec={"ragged": {"shape": [None]}}, **storage)
    files, chance, errors = [*sorted(Path().glob("f.*/*.hdf5")), Path("f.h5")], random.Random(1), 0
    for _ in range(FLIPS):
        path = chance.choice(files)
        place = (path, chance.randrange(path.stat().st_size), chance.randrange(8))
        flip(*place)
        try:
            for split, (start, stop) in splits.items():
                rows = chance.sample(range(stop - start), stop - start)
                found = dataprep.load("f.h5", split)[rows]
                assert found.keys() == values.keys(), place
                for source, block in found.items():
                    expected = [values[source][start + row] for row in rows]
                    assert [np.asarray(example).tolist() for example in block] == expected, place
        except DataprepError:
            errors += 1
        flip(*place)
    assert errors > FLIPS // 4


@pytest.mark.parametrize("text", [b"the last word", b"dataprep.save"], ids=["row", "attribute"])
def test_damage_that_would_make_hdf5_loop_for_ever_is_an_error(text):
    dataprep.save({"word": ["a" * 3000] * 3 + ["the last word"]}, "f.h5")
    data = bytearray(Path("f.h5").read_bytes())
    start = data.index(text)
    data[start - 16 : start] = bytes(16)  # The text's number and size in its heap.
    Path("f.h5").write_bytes(data)
    command = [sys.executable, "-c", "import dataprep; dataprep.load('f.h5')[:]"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "is damaged or cannot be read (the heap of strings" in result.stderr
