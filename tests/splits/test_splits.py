from collections import Counter
from fractions import Fraction
from hashlib import blake2b

import h5py
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dataprep.randomness import permutation, scramble
from dataprep.splits.assign import assign
from tests.support.commands import run
from tests.support.fuel import fuel_rows
from tests.support.recipes import arrays, build, contents, lists, recipe, refusal

shares = st.lists(st.integers(1, 20), min_size=2, max_size=6).map(
    lambda weights: [Fraction(weight, sum(weights)) for weight in weights]
)


def splitmix64(state):
    """Steele, Lea and Flood's generator, in Python's own integers."""
    while True:
        state = z = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def test_orders_do_not_depend_on_numpys_generators():
    assert next(splitmix64(0)) == 0xE220A8397B1DCDAF
    numbers = splitmix64(int.from_bytes(blake2b(b"split/7", digest_size=8).digest()))
    keys = [next(numbers) for _ in range(500)]
    assert permutation(500, "split", 7).tolist() == sorted(range(500), key=keys.__getitem__)


@settings(max_examples=400)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=30), shares, st.integers(0, 99))
def test_every_class_and_every_split_is_within_one_row_of_its_share(sizes, fractions, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    dealt = assign(len(classes), fractions, seed, classes)
    for split, fraction in enumerate(fractions):
        assert abs(int((dealt == split).sum()) - fraction * len(classes)) < 1
        for label, size in enumerate(sizes):
            assert abs(int((dealt[classes == label] == split).sum()) - fraction * size) < 1


@given(st.lists(st.integers(1, 30), min_size=6, max_size=40), shares, st.booleans())
def test_groups_stay_whole_and_no_split_is_empty(sizes, fractions, stratified):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    dealt = assign(
        len(groups), fractions, 0, np.arange(len(groups)) % 2 if stratified else None, groups
    )
    assert len(set(zip(groups, dealt, strict=True))) == len(sizes)
    assert set(dealt) == set(range(len(fractions)))


def divided(splits, more="", **named):
    arrays(**named, row=np.arange(len(next(iter(named.values())))))
    sources = ", ".join(f"{name}: {name}.npy" for name in [*named, "row"])
    said = run(f"to-h5 {recipe(f'sources: {{{sources}}}{chr(10)}splits: {splits}{chr(10)}{more}')}")
    return contents("r.hdf5"), said.stderr


def test_a_class_too_small_to_divide_is_named():
    labels = ["big"] * 50 + ["small"] * 10 + ["lone"]
    found, said = divided("{fractions: {train: 0.8, test: 0.2}, stratify: y}", y=labels)
    assert Counter(found["train"]["y"]) == {"big": 40, "small": 8, "lone": 1}
    assert Counter(found["test"]["y"]) == {"big": 10, "small": 2}
    assert "class lone" in said


def test_patients_stay_in_one_split_and_sizes_are_reported():
    patients = np.random.default_rng(0).integers(0, 12, 100)
    found, said = divided("{fractions: {train: 80%, test: 1/5}, group: id}", id=patients)
    assert not set(found["train"]["id"]) & set(found["test"]["id"])
    assert sorted([*found["train"]["row"], *found["test"]["row"]]) == list(range(100))
    assert 10 <= len(found["test"]["id"]) <= 30
    assert f"test {len(found['test']['id'])} " in said


def test_grouped_and_stratified_together():
    patients = np.arange(400) // 4
    splits = "{fractions: {train: 0.8, test: 0.2}, group: id, stratify: y}"
    found, _ = divided(splits, id=patients, y=patients < 10)
    assert not set(found["train"]["id"]) & set(found["test"]["id"])
    assert Counter(found["test"]["y"].tolist()) == {True: 8, False: 72}


def test_the_seed_decides_and_rows_stay_aligned():
    values = np.arange(1000) * 3
    splits = "{{fractions: {{train: 0.5, test: 0.5}}, seed: {}}}"
    one, two, again = (lists(divided(splits.format(seed), x=values)[0]) for seed in (1, 2, 1))
    assert one == again != two
    assert one["test"]["x"] == [row * 3 for row in one["test"]["row"]]
    assert 200 < sum(row < 500 for row in one["test"]["row"]) < 300


def test_fuel_gets_slices_and_of_leaves_other_splits_alone():
    arrays(a=np.arange(10), b=[10, 11])
    found = lists(
        build("""
            sources: {x: {from: {train: a.npy, test: b.npy}}}
            splits: {of: train, fractions: {train: 0.7, valid: 0.3}}
        """),
        "x",
    )
    assert (len(found["train"]), found["test"]) == (7, [10, 11])
    assert sorted(found["train"] + found["valid"]) == list(range(10))
    with h5py.File("out.hdf5") as file:
        assert file.attrs["split"]["start"].tolist() == [0, 7, 10]


def test_folds():
    divided("{folds: 3, stratify: y}", y=np.arange(12) % 2)
    valid = [fuel_rows("r.hdf5", f"valid_{fold}") for fold in range(3)]
    assert sorted(row for fold in valid for row in fold["row"]) == list(range(12))
    for fold, held in enumerate(valid):
        assert held["y"].sum() == 2
        train = fuel_rows("r.hdf5", f"train_{fold}")["row"]
        assert sorted([*train, *held["row"]]) == list(range(12))


def test_shuffling_on_disk_stays_within_each_split():
    found, _ = divided('{rows: {a: ":50", b: "50:"}}', "output: {shuffle: 0}", x=-np.arange(100))
    rows = found["a"]["row"].tolist()
    assert rows != sorted(rows) == list(range(50))
    assert found["a"]["x"].tolist() == [-row for row in rows]


def test_too_few_rows_for_a_share():
    arrays(x=[1, 2])
    assert "split 'test' is empty" in refusal(
        "sources: {x: x.npy}\nsplits: {fractions: {train: 0.99, test: 0.01}}"
    )


def test_a_shuffle_of_millions_of_rows_follows_the_whole_keys():
    rows = 4_200_000  # Enough for a few keys to differ only in their last bits.
    keys = scramble(np.arange(1, rows + 1, dtype=np.uint64), "split", 7)
    in_order = keys[permutation(rows, "split", 7)]
    assert (np.diff(in_order >> np.uint64(rows.bit_length())) == 0).any()
    assert (in_order[1:] > in_order[:-1]).all()
