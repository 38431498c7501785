import json
import threading
import tracemalloc
from itertools import islice

import h5py
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep import DataprepError
from tests.support.commands import run
from tests.support.foreign import write_foreign

GZIP = {"compression": "gzip", "chunks": (32,)}


@pytest.fixture(scope="module", params=[{}, GZIP], ids=["plain", "gzip"])
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("batches") / "f.h5"
    splits = {"train": (7, 110), "ranked": (7, 108), "listed": list(range(0, 120, 3))}
    return write_foreign(path, {"row": np.arange(120) - 7}, splits, **request.param)


def batches_of(path, size, split="train", **options):
    """With a buffer that holds only part of the rows."""
    return dataprep.load(path, split).batches(size, buffer_bytes=2000, **options)


def rows(batches):
    return [batch["row"].tolist() for batch in batches]


def flat(batches):
    return [row for batch in rows(batches) for row in batch]


@pytest.mark.parametrize("workers", [0, 1, 4])
@pytest.mark.parametrize("shuffle", [False, True, "exact"])
def test_every_row_comes_once_in_an_order_that_workers_do_not_change(path, workers, shuffle):
    batches = batches_of(path, 10, shuffle=shuffle, epoch=0, workers=workers)
    assert len(batches) == 11
    assert [len(batch) for batch in rows(batches)] == [10] * 10 + [3]
    assert sorted(flat(batches)) == list(range(103))
    assert (flat(batches) != list(range(103))) == bool(shuffle)
    assert rows(batches) == rows(batches_of(path, 10, shuffle=shuffle))


def test_seed_and_epoch_each_change_the_order(path):
    keys = [(0, 0), (0, 1), (1, 0), (1, 1)]
    orders = {tuple(flat(batches_of(path, 10, shuffle=True, seed=s, epoch=e))) for s, e in keys}
    assert len(orders) == 4


def test_an_exact_shuffle_ignores_storage_and_batch_size(path):
    write_foreign("plain.h5", {"row": np.arange(103)})
    expected = flat(dataprep.load("plain.h5").batches(7, shuffle=True))
    assert flat(batches_of(path, 10, shuffle="exact")) == expected


@pytest.mark.parametrize(
    ("flag", "count", "padded", "dropped"), [("", 6, 3, 0), ("--drop-last", 5, 0, 1)]
)
def test_ranks_get_the_count_that_inspect_prints(path, flag, count, padded, dropped):
    command = f"inspect {path} --split ranked --batch-size 5 --world-size 4 --count {flag}"
    assert int(run(command).stdout) == count
    for rank in range(4):
        batches = batches_of(
            path, 5, "ranked", shuffle=True, rank=rank, world_size=4, drop_last=bool(flag)
        )
        assert len(batches) == len(rows(batches)) == count
        assert (batches.padded, batches.dropped) == (padded, dropped)


@given(
    split=st.sampled_from(["train", "listed"]),
    size=st.integers(1, 120),
    world_size=st.integers(1, 5) | st.just(45),
    drop_last=st.booleans(),
    shuffle=st.sampled_from([False, True, "exact"]),
)
def test_ranks_share_no_row_but_the_declared_padding(path, split, size, **options):
    dataset = dataprep.load(path, split)
    ranks = [
        dataset.batches(size, rank=rank, buffer_bytes=2000, **options)
        for rank in range(options["world_size"])
    ]
    seen = [row for batches in ranks for row in flat(batches)]
    assert {len(rows(batches)) for batches in ranks} == {len(ranks[0])}
    assert set(seen) <= set(dataset[:]["row"].tolist())
    assert len(seen) - len(set(seen)) == ranks[0].padded
    assert len(dataset) - len(set(seen)) == ranks[0].dropped


@given(stops=st.lists(st.integers(0, 6), max_size=5), workers=st.sampled_from([0, 2]))
def test_an_epoch_resumes_at_the_next_batch_any_number_of_times(path, stops, workers):
    unbroken = batches_of(path, 10, shuffle=True, seed=5, epoch=2)
    state, seen = unbroken.state_dict(), []
    for stop in [*stops, None]:
        batches = batches_of(path, 10, shuffle=True, epoch=0, workers=workers)
        batches.load_state_dict(json.loads(json.dumps(state)))
        seen += rows(islice(batches, stop))
        state = batches.state_dict()
    assert seen == rows(unbroken) == rows(batches)


def test_the_length_of_a_resumed_epoch_is_what_the_loop_yields(path):
    batches = batches_of(path, 10)
    batches.load_state_dict(batches.state_dict() | {"batch": 4})
    assert (len(batches), batches.per_epoch) == (7, 11)
    assert [len(batches) for _ in batches] == [7] * 7
    assert len(batches) == len(rows(batches)) == 11


def test_resuming_does_not_read_the_batches_before():
    write_foreign("f.h5", {"row": np.arange(100)}, compression="gzip", chunks=(4,))
    batches = batches_of("f.h5", 10, "all")
    rows(islice(batches, 5))
    with h5py.File("f.h5", "r+") as file:
        file["row"].id.write_direct_chunk((44,), b"damage")
    resumed = batches_of("f.h5", 10, "all")
    resumed.load_state_dict(batches.state_dict())
    assert flat(resumed) == list(range(50, 100))


def test_a_state_from_other_options_is_refused(path):
    state = batches_of(path, 10).state_dict()
    with pytest.raises(DataprepError, match="saved with batch_size 10, and these batches have 20"):
        batches_of(path, 20).load_state_dict(state)


@pytest.mark.parametrize(
    ("example", "shard_rows"),
    [(np.zeros(4096, np.uint8), None), (np.zeros(4096, np.uint8), 3000), ("text" * 512, None)],
    ids=["pixels", "sharded", "text"],
)
def test_a_compressed_file_sorted_by_class_gives_mixed_batches(example, shard_rows):
    labels = np.arange(20_000) // 2000
    data = {"x": np.broadcast_to(example, (20_000, *np.shape(example))), "y": labels}
    dataprep.save(data, "f.h5", compression="gzip", shard_rows=shard_rows)
    batches = dataprep.load("f.h5").batches(100, shuffle=True, buffer_bytes=16 << 20)
    assert batches.state_dict()["shuffle"].startswith("buffer")
    counts = np.array([np.bincount(batch["y"], minlength=10) for batch in batches])
    assert (counts > 0).sum(axis=1).min() >= 8
    assert counts.max() <= 30


@pytest.mark.parametrize(
    "options", [{}, {"workers": 2}, {"workers": 2, "processes": True}], ids=str
)
def test_a_transforms_error_follows_the_batches_before_it(path, options):
    def transform(batch):
        if batch["row"][0] == 30:
            raise KeyError("batch 3")
        return int(batch["row"][0])

    seen, batches = [], batches_of(path, 10, transform=transform, **options)
    with pytest.raises(KeyError, match="batch 3"):
        seen.extend(batches)
    assert (seen, batches.state_dict()["batch"]) == ([0, 10, 20], 3)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stray_stop_iteration_does_not_end_the_epoch_quietly(path, workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(batches_of(path, 10, transform=lambda _: next(iter(())), workers=workers))


@pytest.mark.parametrize("processes", [False, True])
def test_leaving_the_loop_leaves_nothing_running(path, processes):
    def running():
        return set(threading.enumerate()), psutil.Process().children()

    before = running()
    batches = batches_of(path, 10, transform=len, workers=2, processes=processes)
    for _ in batches:
        assert running() != before
        break
    assert running() == before
    with batches:
        loop = iter(batches)
        next(loop)
    assert running() == before


def test_workers_run_a_bounded_way_ahead(path):
    made = []
    for handed_out, _ in enumerate(batches_of(path, 1, transform=made.append, workers=2), 1):
        assert len(made) < handed_out + 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 2, "world_size": 2}, "rank must be less than world_size"),
        ({"shuffle": "yes"}, "shuffle must be True, False or 'exact'"),
        ({"seed": None}, "seed must be a whole number"),
        ({"processes": True}, "workers must be a whole number of at least 1"),
    ],
)
def test_wrong_options_are_refused_at_once(path, options, message):
    with pytest.raises(DataprepError, match=message):
        batches_of(path, 10, **options)


@pytest.mark.parametrize("write", [dataprep.save, lambda data, path: write_foreign(path, data)])
def test_a_million_small_rows_are_shuffled_without_loading_the_source(write):
    # After an odd number of bytes, the next source is not aligned as numpy would have it.
    write({"odd": np.zeros(1_000_001, np.uint8), "row": np.arange(1_000_001)}, "f.h5")
    dataset, wanted = dataprep.load("f.h5"), np.random.default_rng(0).permutation(10**6)[:1000]
    for most_bytes in (3_000_000, 200_000):  # The first read checks the blocks, one at a time.
        tracemalloc.start()
        found = dataset[wanted]["row"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.tolist() == wanted.tolist()
        assert peak < most_bytes
