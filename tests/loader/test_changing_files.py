"""A dataset in several processes, and on a disk where other programs are at work."""

import gc
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store.handle import Handle
from tests.support.foreign import write_foreign

STORAGE = [{}, {"compression": "gzip"}, {"shard_rows": 30}]
each_storage = pytest.mark.parametrize("storage", STORAGE, ids=str)


def build(path="f.h5", first=0, **storage):
    numbers = range(first, first + 100)
    examples = ({"n": n, "word": f"{n:04}", "ragged": np.full(1 + n % 4, n)} for n in numbers)
    dataprep.save(examples, path, spec={"ragged": {"shape": [None]}}, **storage)
    return dataprep.load(path)


def check(dataset):
    seen = []
    for batch in dataset.batches(7, shuffle=True):
        for n, word, ragged in zip(batch["n"], batch["word"], batch["ragged"], strict=True):
            assert (word, ragged.tolist()) == (f"{n:04}", [n] * (1 + n % 4))
            seen.append(n)
    assert sorted(seen) == list(range(100))


@pytest.mark.parametrize(
    ("storage", "method"),
    [*((storage, "fork") for storage in STORAGE), ({"compression": "gzip"}, "spawn")],
    ids=str,
)
def test_worker_processes_read_what_the_parent_reads(storage, method):
    check(dataset := build(**storage))
    context = multiprocessing.get_context(method)
    workers = [context.Process(target=check, args=(dataset,)) for _ in range(4)]
    for worker in workers:
        worker.start()
    check(dataset)
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0] * 4


@each_storage
def test_threads_share_a_dataset(storage):
    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(check, [build(**storage)] * 8))) == 8


@each_storage
def test_a_replaced_file_keeps_giving_its_old_rows_and_a_pickle_of_it_fails(storage):
    dataset = build(**storage)
    assert build(first=1000, **storage)[0]["n"] == 1000
    check(dataset)
    with pytest.raises(DataprepError, match=r"f\.(h5|shards).*(replaced|No such file)"):
        pickle.loads(pickle.dumps(dataset))[0]


@each_storage
def test_a_touch_or_an_identical_rebuild_changes_nothing(storage):
    dataset = build(**storage)
    os.utime("f.h5", (1, 1))
    check(dataset)
    build(**storage)
    check(pickle.loads(pickle.dumps(dataset)))


def test_a_change_of_folder_changes_nothing():
    dataset = build(shard_rows=30)
    os.chdir("f.shards")
    check(pickle.loads(pickle.dumps(dataset)))


@pytest.mark.parametrize("write", [lambda data, path: write_foreign(path, data), dataprep.save])
def test_a_file_overwritten_in_place_is_an_error(write):
    write({"n": np.arange(100)}, "f.h5")
    write({"n": -np.arange(100)}, "other.h5")
    os.utime("f.h5", (1, 1))
    dataset = dataprep.load("f.h5")
    shutil.copyfile("other.h5", "f.h5")
    with pytest.raises(DataprepError, match="changed or replaced"):
        dataset[5]


@pytest.mark.parametrize("storage", STORAGE[:2], ids=str)
@pytest.mark.parametrize("workers", [0, 2])
def test_a_file_cut_short_is_an_error_at_the_next_batch(storage, workers):
    loop = iter(build(**storage).batches(10, workers=workers))
    next(loop)
    os.truncate("f.h5", 1000)
    with pytest.raises(DataprepError, match=r"f\.h5 was cut short"):
        next(loop)


@pytest.mark.parametrize("storage", STORAGE[:2], ids=str)
@pytest.mark.parametrize("source", ["n", "word", "ragged"])
def test_a_file_cut_in_the_middle_of_a_read_is_named_as_that(storage, source, monkeypatch):
    build(**storage)
    dataset = dataprep.load("f.h5", sources=[source])
    checked_open = Handle.open

    def open_then_cut(handle):
        file = checked_open(handle)
        os.truncate("f.h5", 1000)
        return file

    monkeypatch.setattr(Handle, "open", open_then_cut)
    with pytest.raises(DataprepError, match=r"f\.h5 was cut short or overwritten while in use"):
        dataset[10:20]


def test_a_program_that_ends_in_mid_epoch_ends_cleanly():
    build()
    script = "import dataprep; loop = iter(dataprep.load('f.h5').batches(2, workers=3)); next(loop)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_dataset_that_is_dropped_closes_its_files():
    before = psutil.Process().num_fds()
    check(build(shard_rows=30))
    gc.collect()
    assert psutil.Process().num_fds() <= before
