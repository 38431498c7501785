"""Random recipes that sort, join, deduplicate and cut windows, against a plain model in lists."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dataprep
from tests.support.recipes import contents, lists

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

PRICES = {f"item{n}": 10 * n + 1 for n in range(6)}
LISTED = range(0, 60, 4)
SPLITS = {
    "none": (None, lambda row: "all"),
    "where": (
        {"where": {"train": "rest", "test": "day >= '2020-01-20'"}},
        lambda row: "test" if row["day"] >= "2020-01-20" else "train",
    ),
    "lists": (
        {"lists": {"train": "rest", "test": "test.txt"}, "by": "id"},
        lambda row: "test" if row["id"] in LISTED else "train",
    ),
}


@dataclass
class Case:
    seed: int
    sort: list
    splits: str
    filters: bool
    dedupes: bool
    skips: bool
    windows: bool

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        self.rows = [
            {
                "id": n,
                "day": f"2020-01-{random.integers(1, 29):02}",
                "store": "ab"[random.integers(2)],
                "item": f"item{random.integers(len(PRICES) + self.skips)}",
                "text": f"text{random.integers(90)}",
            }
            for n in range(60)
        ]
        self.windows &= self.sort == ["store", "day"] and self.splits != "lists"

    def write(self):
        lines = [self.rows[0], *(row.values() for row in self.rows)]
        Path("t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
        items = (f"{name},{price}" for name, price in PRICES.items())
        Path("items.csv").write_text("\n".join(["name,price", *items]))
        Path("test.txt").write_text("\n".join(map(str, LISTED)))
        steps = [{"window": {"size": 2, "group": "store"}}] * self.windows
        join = {"column": "name", "source": "item"}
        recipe = {
            "series": {"every": "row"},
            "from": "t.csv",
            "where": "id % 7 != 3" if self.filters else None,
            "sort": self.sort,
            "sources": {
                "id": {"select": "id", "steps": steps},
                "price": {"from": "items.csv", "select": "price", "join": join, "steps": steps},
                **{name: {"select": name, "stored": False} for name in ("item", "store", "text")},
            },
            "dedupe": "text" if self.dedupes else None,
            "splits": SPLITS[self.splits][0],
            "on_error": "skip" if self.skips else "fail",
        }
        Path("r.yaml").write_text(json.dumps(recipe))

    def expected(self):
        split_of = SPLITS[self.splits][1]
        ordered = sorted(self.rows, key=lambda row: [row[key] for key in self.sort])
        kept = [
            r for r in ordered if r["item"] in PRICES and not (self.filters and r["id"] % 7 == 3)
        ]
        if self.dedupes:
            seen = {row["text"] for row in kept if split_of(row) == "test"}
            for row in list(kept):
                if split_of(row) != "test" and row["text"] in seen:
                    kept.remove(row)
                seen.add(row["text"])
        examples = [[row] for row in kept]
        if self.windows:
            examples = [
                [one, other]
                for one, other in pairwise(ordered)
                if one in kept and other in kept
                if (one["store"], split_of(one)) == (other["store"], split_of(other))
            ]
        found = {}
        for example in examples:
            ids, prices = [r["id"] for r in example], [PRICES[r["item"]] for r in example]
            own = found.setdefault(split_of(example[0]), {"id": [], "price": []})
            own["id"].append(ids if self.windows else ids[0])
            own["price"].append(prices if self.windows else prices[0])
        return found


CASES = st.builds(
    Case,
    st.integers(0, 999),
    st.sampled_from([["store", "day"], ["store", "day"], ["day"], []]),
    st.sampled_from(list(SPLITS)),
    *[st.booleans()] * 4,
)


@settings(max_examples=40)
@given(CASES, st.sampled_from([0, 7]))
def test_the_rows_are_the_models(case, shard_rows):
    expected = case.expected()
    assume(len(expected) == (1 if case.splits == "none" else 2))
    case.write()
    built = dataprep.to_h5("r.yaml", "out.hdf5", shard_rows=shard_rows, force=True)
    assert lists(contents(built)) == expected
    trial = lists(contents(dataprep.to_h5("r.yaml", "trial.hdf5", limit=2, force=True)))
    assert trial == {s: {n: rows[:2] for n, rows in own.items()} for s, own in expected.items()}
