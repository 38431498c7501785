"""Random recipes, built in every way, against a plain model that keeps its rows in lists."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dataprep
from tests.support.recipes import contents
from tests.support.requirements import need_module
from tests.support.servers.programs import running_dask

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

CODE = """
def twice(x):
    return x * 2

def multiply(example):
    return [example] * int(example["id"] % 3) or None
"""
FILTERS = {
    None: lambda row: True,
    "a > 2": lambda row: row["a"] is not None and row["a"] > 2,
    "not a > 7 or label == 'c'": lambda r: (
        r["label"] == "c" or (r["a"] is not None and r["a"] <= 7)
    ),
    "id % 5 != 0 and group in [0, 1, 2, 4]": lambda r: r["id"] % 5 and r["group"] in (0, 1, 2, 4),
}
SPLITS = [
    None,
    {"rows": {"train": ":25", "test": "25:"}},
    {"fractions": {"train": 0.7, "test": 0.3}, "seed": 1},
    {"fractions": {"train": 0.5, "test": 0.5}, "stratify": "label"},
    {"fractions": {"train": 0.5, "test": 0.5}, "group": "group"},
    {"folds": 2},
]


@dataclass
class Case:
    seed: int
    where: str | None
    splits: dict | None
    doubles: bool
    multiplies: bool
    standardises: bool
    skips: bool
    shuffles: bool

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        self.rows = [
            {
                "id": n,
                "a": None if random.random() < 0.1 else int(random.integers(10)),
                "b": int(random.integers(0 if self.skips else 1, 9)),
                "label": "abc"[random.integers(3)],
                "group": n // 8,
            }
            for n in range(40)
        ]
        self.standardises &= "folds" not in (self.splits or {})

    def write(self):
        for earlier in [*Path().glob("*.hdf5"), *Path().glob("*.splits.lock")]:
            earlier.unlink()  # Rows would keep the splits that the last case gave them.
        cells = [["" if value is None else value for value in row.values()] for row in self.rows]
        lines = (",".join(map(str, line)) for line in [self.rows[0], *cells])
        Path("t.csv").write_text("\n".join(lines))
        Path("own.py").write_text(CODE)
        steps = [{"python": "own.py:twice"}] * self.doubles + ["standardise"] * self.standardises
        recipe = {
            "from": "t.csv",
            "where": self.where,
            "sources": {
                "id": {"select": "id"},
                "x": {"select": ["b", {"expr": "coalesce(a, 0) / b + id"}], "steps": steps},
                "label": {"select": "label", "classes": "auto"},
                "group": {"select": "group", "stored": False},
            },
            "steps": [{"python": "own.py:multiply"}] * self.multiplies,
            "splits": self.splits,
            "on_error": "skip" if self.skips else "fail",
            "output": {"shuffle": 4 if self.shuffles else None},
        }
        Path("r.yaml").write_text(json.dumps(recipe))

    def examples(self):
        """The model: every example's id, in order, and each id's values before learning."""
        kept = [row for row in self.rows if FILTERS[self.where](row) and row["b"]]
        ids = [r["id"] for r in kept for _ in range(r["id"] % 3 if self.multiplies else 1)]
        factor = 2 if self.doubles else 1
        x = {r["id"]: [r["b"] * factor, ((r["a"] or 0) / r["b"] + r["id"]) * factor] for r in kept}
        return ids, x


CASES = st.builds(
    Case,
    st.integers(0, 999),
    st.sampled_from(list(FILTERS)),
    st.sampled_from(SPLITS),
    *[st.booleans()] * 5,
)


def build(path, **options):
    return dataprep.to_h5("r.yaml", path, allow_code=True, force=True, **options)


def digest(path):
    return dataprep.verify(path).digest


def check_splits(case, found, ids):
    splits = case.splits or {}
    members = {split: sorted(own["id"].tolist()) for split, own in found.items()}
    if "folds" in splits:
        assert (members["train_0"], members["train_1"]) == (members["valid_1"], members["valid_0"])
        members = {split: members[split] for split in ("valid_0", "valid_1")}
    assert sorted(n for own in members.values() for n in own) == ids
    assert sum(len(set(own)) for own in members.values()) == len(set(ids))
    if "rows" in splits:
        assert members["train"] == [n for n in ids if n < 25]
    if "group" in splits:
        assert not {n // 8 for n in members["train"]} & {n // 8 for n in members["test"]}
    elif "fractions" in splits:
        labels = "abc" if "stratify" in splits else ["abc"]
        for label in labels:
            alike = {n for n in ids if case.rows[n]["label"] in label}
            share = splits["fractions"]["train"] * len(alike)
            assert abs(len(alike & set(members["train"])) - share) < 1


@settings(max_examples=40)
@given(CASES)
def test_the_rows_are_the_models(case):
    ids, x = case.examples()
    assume(min(ids) < 25 <= max(ids))
    case.write()
    found = contents(build("out.hdf5"))
    check_splits(case, found, ids)
    if case.standardises:
        training = [x[n] for n in found["train" if case.splits else "all"]["id"]]
        columns = list(zip(*training, strict=True))
        mean, std = ([f(each) for each in columns] for f in (statistics.mean, statistics.pstdev))
        x = {n: (np.array(values) - mean) / [each or 1 for each in std] for n, values in x.items()}
    classes = sorted({case.rows[n]["label"] for n in ids})
    for own in found.values():
        assert own.keys() == {"id", "x", "label"}
        np.testing.assert_allclose(own["x"], [x[n] for n in own["id"]], atol=1e-12)
        assert own["label"].tolist() == [classes.index(case.rows[n]["label"]) for n in own["id"]]
        assert case.shuffles or "train_0" in found or (np.diff(own["id"]) >= 0).all()
    if "train_0" not in found:
        for split, own in contents(build("trial.hdf5", limit=2)).items():
            np.testing.assert_equal(own, {name: rows[:2] for name, rows in found[split].items()})


@settings(max_examples=15)
@given(CASES)
def test_resuming_appending_and_serving_give_the_same_rows(case):
    ids, _ = case.examples()
    assume(min(ids) < 25 <= max(ids))
    case.write()
    found = contents(build("out.hdf5"))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "dataprep.store.shard_writer.ShardFolder.commit", Mock(side_effect=KeyboardInterrupt)
        )
        build("sharded.hdf5", shard_rows=9)
    assert digest(build("sharded.hdf5", shard_rows=9)) == digest("out.hdf5")

    split, own = list(found.items())[-1]
    if "train_0" not in found:
        dataprep.append("sharded.hdf5", "r.yaml", split, allow_code=True, force=True)
        doubled = {name: np.concatenate([rows, rows]) for name, rows in own.items()}
        np.testing.assert_equal(contents("sharded.hdf5")[split], doubled)
    if not case.multiplies:
        prepare = dataprep.preprocessor("out.hdf5", [lambda x: x * 2] * case.doubles)
        np.testing.assert_equal(prepare([case.rows[n] for n in own["id"]]), own)


def test_processes_and_a_real_cluster_give_the_same_rows():
    need_module("distributed")
    with running_dask() as cluster:
        cluster.add_workers(2)
        for number, splits in enumerate(SPLITS):
            Case(number, list(FILTERS)[1 + number % 3], splits, *[True] * 5).write()
            expected = digest(build("out.hdf5"))
            assert digest(build("dask.hdf5", shard_rows=9, scheduler=cluster.address)) == expected
        assert digest(build("jobs.hdf5", shard_rows=9, jobs=2)) == expected
