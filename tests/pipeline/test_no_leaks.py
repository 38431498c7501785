"""Whatever the held-out rows and the rows after them hold, the training split stays the same."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import dataprep

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

DAYS = 24
CALLS = ["lag(x, {})", "lead(x, {})", "lead(past_sum(x, 2), {})", "past_max(lead(x, {}), 2)"]
CALLS += [f"past_{figure}(x, {{}})" for figure in ("mean", "sum", "min", "max", "std")]


def sales(rng):
    frame = pd.DataFrame([(s, day) for day in range(DAYS) for s in "abc"], columns=["shop", "day"])
    frame["x"] = rng.normal(size=len(frame))
    frame["item"] = rng.choice([*"pqrstu"], len(frame))
    return frame[(frame.day < 12) | (rng.random(len(frame)) < 0.85)]


def training(frame, recipe):
    frame.sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    train = dataprep.load(dataprep.to_h5(recipe, "out.hdf5", force=True), "train")
    return train[:], train.classes


@settings(max_examples=12, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1000),
    calls=st.lists(st.tuples(st.sampled_from(CALLS), st.integers(2, 3)), min_size=1, max_size=3),
    every=st.sampled_from(["1", "row"]),
    first_held_out=st.integers(12, 16),
    embargo=st.booleans(),
    windows=st.booleans(),
)
def test_training_features_and_vocabularies_do_not_depend_on_them(
    seed, calls, every, first_held_out, embargo, windows
):
    rng = np.random.default_rng(seed)
    frame = sales(rng)
    changed, later = frame.copy(), frame.day >= first_held_out
    changed.loc[later, "x"] = rng.normal(100, 10, later.sum())
    changed.loc[later, "item"] = rng.choice(["u", "new", "newer"], later.sum())

    past = [{"window": {"size": 2, "look_back": True}}] * windows
    future = [{"window": {"size": 1, "offset": 2}}] * windows
    shared = {"vocabulary": {"share": "item"}}
    recipe = {
        "from": "t.csv",
        "series": {"by": "shop", "order": "day", "every": every},
        "where": f"day != {first_held_out}" if embargo else None,
        "sources": {
            "features": {
                "select": ["x", *({"expr": call.format(n)} for call, n in dict(calls).items())],
                "steps": ["fill_missing", "standardise", *past],
            },
            "item": {"select": "item", "steps": [{"vocabulary": {"min_count": 2}}, *past]},
            "next": {"select": {"expr": "lead(item, 1)"}, "steps": [shared, *future]},
        },
        "splits": {"where": {"train": "rest", "test": f"day >= {first_held_out}"}},
    }
    before = training(frame, recipe)
    np.testing.assert_equal(training(changed, recipe), before)
    assert "new" in {*changed["item"]} - {*before[1]["item"]}
