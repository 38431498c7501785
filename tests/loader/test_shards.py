import gc
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep import DataprepError
from dataprep.store import shard_reader


@pytest.fixture
def shards():
    dataprep.save({"n": np.arange(100)}, "f.h5", shard_rows=10)
    return sorted(Path("f.shards").glob("*.hdf5"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda shard, other: shard.unlink(), "is missing"),
        (lambda shard, other: os.truncate(shard, 1000), "is cut short"),
        (lambda shard, other: shutil.copyfile(other, shard), "is not this dataset's"),
    ],
)
def test_a_bad_shard_is_named(shards, harm, message):
    harm(shards[3], shards[4])
    with pytest.raises(DataprepError, match=f"{shards[3].name} {message}"):
        dataprep.load("f.h5")


def test_a_shard_cut_short_while_open_is_an_error(shards):
    dataset = dataprep.load("f.h5")
    dataset[range(100)]
    os.truncate(shards[3], 1000)
    with pytest.raises(DataprepError, match=f"{shards[3].name} was cut short"):
        dataset[range(100)]


def test_a_shuffled_epoch_is_that_of_one_file_and_notices_a_cut_at_the_next_read(shards):
    dataprep.save({"n": np.arange(100)}, "one.h5")
    sharded, single = (dataprep.load(path).batches(7, shuffle=True) for path in ("f.h5", "one.h5"))
    single.load_state_dict(state := sharded.state_dict() | {"batch": 2})
    sharded.load_state_dict(state)
    assert [batch["n"].tolist() for batch in sharded] == [batch["n"].tolist() for batch in single]
    next(loop := iter(sharded))
    os.truncate(shards[3], 1000)
    with pytest.raises(DataprepError, match=f"{shards[3].name} was cut short"):
        next(loop)


def test_the_file_and_its_shards_can_be_moved_or_linked_to(shards):
    Path("moved").mkdir()
    shutil.move("f.shards", "moved")
    shutil.move("f.h5", "moved/renamed.h5")
    Path("link.h5").symlink_to("moved/renamed.h5")
    assert dataprep.load("link.h5")[:]["n"].tolist() == list(range(100))


def test_shards_may_outnumber_the_limit_on_open_files():
    examples = ({"n": n, "word": str(n)} for n in range(300))
    dataprep.save(examples, "f.h5", shard_rows=2)
    script = (
        "import resource, dataprep\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))\n"
        "for dataset in [dataprep.load('f.h5') for _ in range(3)]:\n"
        "    for batch in dataset.batches(100, shuffle=True, workers=2):\n"
        "        print(*batch['n'][batch['n'] == batch['word'].astype(int)])"
    )
    rows = subprocess.check_output([sys.executable, "-c", script]).split()
    assert sorted(map(int, rows)) == sorted([*range(300)] * 3)


@pytest.mark.parametrize("dtype", ["uint8", "float64", "bool", "S3"])
def test_rows_of_many_uneven_shards_are_those_of_the_array(dtype):
    random = np.random.default_rng(0)
    values = random.integers(0, 3, (1000, 2, 3)).astype(dtype)
    splits = {"one": (0, 1), "two": (1, 3), "train": (3, 1000)}
    dataprep.save({"x": values, "n": np.arange(1000)}, "f.h5", splits, shard_rows=27)
    whole, train = dataprep.load("f.h5", list(splits)), dataprep.load("f.h5", "train")
    for rows in ([999, 998], [2, 0, 1, 3], *random.integers(-1000, 1000, (3, 300))):
        np.testing.assert_array_equal(whole[rows]["x"], values[rows], strict=True)
    for dataset in (train, train, pickle.loads(pickle.dumps(train))):
        batches = list(dataset.batches(64, shuffle=True))
        assert all(batch["x"].flags.writeable for batch in batches)
        x, n = (np.concatenate([batch[name] for batch in batches]) for name in "xn")
        assert sorted(n) == list(range(3, 1000))
        np.testing.assert_array_equal(x, values[n], strict=True)


def test_one_of_many_shards_cut_short_between_epochs_is_an_error():
    dataprep.save({"x": np.ones((400, 500)), "n": np.arange(400)}, "f.h5", shard_rows=10)
    batches = dataprep.load("f.h5").batches(16, shuffle=True)
    list(batches)
    os.truncate(shard := max(Path("f.shards").glob("*.hdf5")), 1000)
    with pytest.raises(DataprepError, match=f"{shard.name} was cut short"):
        list(batches)


def test_the_shards_of_a_dropped_dataset_make_way_for_those_of_the_next(shards, monkeypatch):
    gc.collect()
    monkeypatch.setattr(shard_reader, "_MOST_HELD", len(shard_reader._held) + len(shards))
    dataprep.load("f.h5")[:]
    dataset = dataprep.load("f.h5")
    shutil.rmtree("f.shards")
    assert dataset[:]["n"].tolist() == list(range(100))
