"""Which rows come in which batch: epochs, ranks, resuming, weights, buckets and subsets."""

import functools
import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dataprep
from dataprep import DataprepError
from tests.support.foreign import write_foreign

ROWS = 61
LENGTHS = np.random.default_rng(0).integers(1, 200, ROWS)
LABELS = np.arange(ROWS) // 55
WAYS = {
    "in order": {},
    "shuffled": {"shuffle": True},
    "exact": {"shuffle": "exact"},
    "bucket": {"bucket": "ids"},
    "balance": {"balance": "label"},
    "both": {"balance": "label", "bucket": "ids"},
}
STORAGE = {"plain": {}, "gzip": {"compression": "gzip"}, "shards": {"shard_rows": 9}}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("order")
    data = {"row": np.arange(ROWS), "label": LABELS, "ids": [[7] * n for n in LENGTHS]}
    paths = {key: dataprep.save(data, folder / f"{key}.h5", **how) for key, how in STORAGE.items()}
    return {key: dataprep.load(path) for key, path in paths.items()}


def rows(batches):
    return [batch["row"].tolist() for batch in batches]


def flat(batches):
    return [row for batch in rows(batches) for row in batch]


def ranks_of(dataset, size, world_size, **options):
    options |= {"world_size": world_size, "buffer_bytes": 30_000}
    return [dataset.batches(size, rank=rank, **options) for rank in range(world_size)]


def test_each_loop_is_the_next_epoch_unless_one_is_named(datasets):
    dataset = datasets["plain"]
    named = [flat(dataset.batches(8, shuffle=True, epoch=epoch)) for epoch in range(6)]
    batches = dataset.batches(8, shuffle=True)
    iter(batches)
    assert [flat(batches), flat(batches)] == named[:2]
    next(iter(batches))
    assert (flat(batches), batches.epoch) == (named[3], 3)
    batches.epoch = 5
    assert flat(batches) == named[5]
    fixed = dataset.batches(8, shuffle=True, epoch=1)
    assert flat(fixed) == flat(fixed) == named[1]


@pytest.mark.parametrize("stop", [3, 8, 11, 16])
def test_a_resumed_run_goes_on_through_the_later_epochs(datasets, stop):
    def run(batches):
        return (batch for _ in range(batches.epoch, 3) for batch in batches)

    whole, first, second = (datasets["plain"].batches(8, shuffle=True) for _ in range(3))
    seen = rows(islice(run(first), stop))
    second.load_state_dict(first.state_dict())
    assert seen + rows(run(second)) == rows(run(whole))


@settings(max_examples=60, derandomize=True)
@given(
    storage=st.sampled_from([*STORAGE]),
    way=st.sampled_from([*WAYS]),
    chosen=st.none() | st.lists(st.integers(0, ROWS - 1), unique=True),
    size=st.integers(1, 12),
    world_size=st.integers(1, 5),
    drop_last=st.booleans(),
)
def test_ranks_get_equally_many_batches_and_each_row_once(
    datasets, storage, way, chosen, size, world_size, drop_last
):
    dataset = datasets[storage] if chosen is None else datasets[storage].subset(chosen)
    options = {"drop_last": drop_last, "epoch": 1, **WAYS[way]}
    ranks = ranks_of(dataset, size, world_size, **options)
    given = [rows(batches) for batches in ranks]
    count = (
        len(dataset) // (size * world_size)
        if drop_last
        else -(-len(dataset) // (size * world_size))
    )
    assert {len(each) for each in (*ranks, *given)} == {count}
    assert given == [*map(rows, ranks_of(dataset, size, world_size, workers=2, **options))]
    sizes = [len(batch) for batches in given for batch in batches]
    assert max(sizes, default=0) <= size
    assert 0 not in sizes or len(dataset) < len(sizes)
    seen = [row for batches in given for batch in batches for row in batch]
    assert len(seen) == len(dataset) + ranks[0].padded - ranks[0].dropped
    assert set(seen) <= set(range(ROWS) if chosen is None else chosen)
    assert "shuffle" in options or not ranks[0].padded
    if "balance" not in options:
        assert len(set(seen)) == len(dataset) - ranks[0].dropped


@settings(max_examples=40, derandomize=True)
@given(
    storage=st.sampled_from([*STORAGE]),
    way=st.sampled_from([*WAYS]),
    size=st.integers(1, 6),
    legs=st.lists(st.tuples(st.integers(1, 4), st.integers(0, 5)), max_size=3),
    last=st.integers(1, 4),
)
def test_a_state_resumes_under_any_number_of_ranks(datasets, storage, way, size, legs, last):
    dataset = datasets[storage].subset(slice(60))  # The first ranks then repeat no row.
    whole = dataset.batches(size, seed=3, epoch=2, buffer_bytes=30_000, **WAYS[way])
    state, seen = whole.state_dict(), []
    for world_size, stop in [*legs, (last, None)]:
        ranks = ranks_of(dataset, size, world_size, **WAYS[way])
        for batches in ranks:
            batches.load_state_dict(json.loads(json.dumps(state)))
            left, given = len(batches), rows(islice(batches, stop))
            assert len(given) == (left if stop is None else min(left, stop))
            seen += [row for batch in given for row in batch]
        state = ranks[0].state_dict()
        assert all(batches.state_dict() == state for batches in ranks)
    assert sorted(seen) == sorted(flat(whole))


@pytest.mark.parametrize("stop", [1, 3, 4])
def test_rows_that_evened_the_ranks_out_are_not_given_once_more(datasets, stop):
    first = ranks_of(datasets["plain"], 4, 4, shuffle=True)
    seen = {row for batches in first for row in flat(islice(batches, stop))}
    rest = datasets["plain"].batches(4, shuffle=True)
    rest.load_state_dict(first[0].state_dict())
    assert sorted([*seen, *flat(rest)]) == list(range(ROWS))


@pytest.mark.parametrize(
    ("shuffle", "expected"),
    [("none", [[[2]], [[5]], [[8]], [[1]]]), ("exact", [[[4]], [[0]], [[6]], [[8]]])],
)
def test_a_state_of_release_2_gives_the_batches_that_it_gave(shuffle, expected):
    dataset = dataprep.load(dataprep.save({"row": np.arange(10)}, "f.h5"))
    state = {"seed": 1, "epoch": 2, "batch": 1, "splits": ["all"], "shuffle": shuffle}
    state |= {"rows": 10, "batch_size": 2, "drop_last": False, "world_size": 4}
    ranks = ranks_of(dataset, 2, 4, shuffle=shuffle == "exact")
    for batches in ranks:
        batches.load_state_dict(state)
    assert [*map(rows, ranks)] == expected


def test_a_state_is_refused_by_shards_with_one_other_label():
    labels = np.arange(100) % 5
    state = dataprep.load(dataprep.save({"y": labels}, "a.h5")).batches(4).state_dict()
    labels[3] = 0
    other = dataprep.load(dataprep.save({"y": labels}, "b.h5", shard_rows=30))
    with pytest.raises(DataprepError, match="another dataset"):
        other.batches(4).load_state_dict(state)


@pytest.mark.parametrize("write", [dataprep.save, lambda data, path: write_foreign(path, data)])
def test_a_state_is_refused_by_another_dataset_but_not_by_a_copy(write):
    for name, start in [("a.h5", 0), ("copy.h5", 0), ("b.h5", 1)]:
        write({"row": np.arange(20) + start}, name)
    dataset = dataprep.load("a.h5")
    state = dataset.batches(4).state_dict()
    dataprep.load("copy.h5").batches(4).load_state_dict(state)
    for other in (dataprep.load("b.h5"), dataset.subset(np.arange(20)[::-1])):
        with pytest.raises(DataprepError, match="another dataset"):
            other.batches(4).load_state_dict(state)
    with pytest.raises(DataprepError, match="saved with weights None"):
        dataset.batches(4, weights=np.ones(20)).load_state_dict(state)


def test_rows_are_drawn_in_proportion_to_their_weights():
    dataset = dataprep.load(dataprep.save({"row": np.arange(8000) % 4}, "f.h5"))
    drawn = flat(dataset.batches(500, weights=np.tile([0, 1, 3, 0], 2000)))
    assert np.bincount(drawn, minlength=4) == pytest.approx([0, 2000, 6000, 0], rel=0.06)


@pytest.mark.parametrize(
    "spell",
    [lambda y: y, lambda y: y[:, None] * 1.0, lambda y: np.eye(3)[y], lambda y: y.astype(str)],
    ids=["numbers", "column", "one-hot", "text"],
)
def test_balance_draws_each_class_equally_often(spell):
    labels = np.repeat([0, 1, 2], [5700, 270, 30])
    dataset = dataprep.load(dataprep.save({"row": labels, "y": spell(labels)}, "f.h5"))
    drawn = flat(dataset.batches(500, balance="y"))
    assert np.bincount(drawn) == pytest.approx([2000] * 3, rel=0.06)


@pytest.mark.parametrize("source", ["ids", "text"])
def test_buckets_need_little_padding_and_change_with_the_epoch(source):
    lengths = np.random.default_rng(1).gamma(2, 40, 2001).astype(int) + 1
    data = {"row": np.arange(2001), "ids": [np.ones(n) for n in lengths]}
    dataset = dataprep.load(dataprep.save(data | {"text": ["é" * n for n in lengths]}, "f.h5"))
    batches = dataset.batches(16, bucket=source, drop_last=True)
    first, second = np.array(rows(batches)), np.array(rows(batches))
    longest = lengths[first].max(axis=1)
    assert lengths[first].sum() > 0.93 * 16 * longest.sum()
    assert abs(np.corrcoef(longest, np.arange(len(longest)))[0, 1]) < 0.3
    assert len({*map(frozenset, first)} & {*map(frozenset, second)}) < len(first) / 4
    assert {*first.flat, *second.flat} == set(range(2001))


@pytest.mark.parametrize("world_size", [1, 2])
def test_a_short_last_bucket_has_the_longest_rows(world_size):
    data = {"row": np.arange(20), "ids": [np.ones(1 + n) for n in range(20)]}
    dataset = dataprep.load(dataprep.save(data, "f.h5"))
    options = {"bucket": "ids", "world_size": world_size}
    for epoch in range(5):
        ranks = [dataset.batches(8, epoch=epoch, rank=n, **options) for n in range(world_size)]
        assert {row for batches in ranks for row in rows(batches)[-1]} == {16, 17, 18, 19}


def test_a_rank_with_no_row_left_gets_an_empty_batch(datasets):
    (batch,) = datasets["gzip"].subset([4]).batches(2, rank=1, world_size=2, pad=0)
    assert (batch["row"].shape, batch["ids"].shape, batch["ids_mask"].shape) == (
        (0,),
        (0, 0),
        (0, 0),
    )


@pytest.mark.parametrize("storage", STORAGE)
def test_a_subset_of_a_subset_has_those_rows(datasets, storage):
    chosen = np.array([50, 3, 3, -1, 20])
    subset = datasets[storage].subset(chosen)
    chosen[:] = 0
    assert subset[:]["row"].tolist() == [50, 3, 3, 60, 20]
    inner = subset.subset(subset[:]["row"] > 10).subset(range(1, 3))
    assert [example["row"] for example in inner] == [60, 20]
    with pytest.raises(IndexError):
        subset.subset(range(6))


def test_a_subset_keeps_the_origins_of_its_rows():
    np.save("x.npy", np.arange(30))
    recipe = {"sources": {"row": "x.npy"}, "splits": {"fractions": {"train": 0.5, "test": 0.5}}}
    dataset = dataprep.load(dataprep.to_h5(recipe, "f.h5"), ["test", "train"])
    subset = dataset.subset([29, 4, 17, 8]).subset(slice(1, None))
    assert [subset.origins(at)[0][1] for at in range(3)] == subset[:]["row"].tolist()


def test_a_transforms_generator_depends_on_seed_epoch_and_batch_alone(datasets):
    def draws(**options):
        transform = options.pop("transform", lambda batch, rng: rng.random())
        return list(datasets["plain"].batches(16, transform=transform, **options))

    assert draws() == draws(workers=2) == draws(workers=1, processes=True)
    assert len({*draws(), *draws(epoch=1), *draws(seed=1), *draws(rank=1, world_size=2)}) == 14
    assert draws(transform=functools.partial(lambda batch, rng: rng, rng=5)) == [5] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "one number for each of the 61 rows"),
        ({"weights": "label"}, "use `balance=SOURCE`"),
        ({"weights": [1] * 60 + [np.nan]}, "row 60 has nan"),
        ({"weights": [-1] * 61}, "row 0 has -1"),
        ({"weights": [0] * 61}, "all 0"),
        ({"weights": [1] * 61, "balance": "label"}, "only it or `weights`"),
        ({"balance": "lable"}, "balance: no source 'lable' is loaded"),
        ({"balance": True}, "the name of a source"),
        ({"balance": "ids"}, "one label for each row"),
        ({"bucket": "row"}, "none is longer than another"),
        ({"transform": "flip"}, "must be a function"),
    ],
)
def test_wrong_options_are_refused_before_the_first_batch(datasets, options, message):
    with pytest.raises(DataprepError, match=message):
        datasets["plain"].batches(8, **options)


@pytest.mark.parametrize("state", [{}, {"loader": {"seed": 0}}, '{"seed": 0}'])
def test_what_is_no_state_is_refused(state):
    with pytest.raises(DataprepError, match="the dict that `state_dict` gave"):
        dataprep.load(dataprep.save({"x": [1, 2]}, "a.h5")).batches(1).load_state_dict(state)
