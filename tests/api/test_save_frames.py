from datetime import date

import numpy as np
import pandas as pd
import pytest

import dataprep
from dataprep import DataprepError
from tests.support.commands import run

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.errors.DataprepWarning")


def stored(path, split=None):
    rows = dataprep.load(path, split)[:]
    return {name: [np.asarray(row).tolist() for row in own] for name, own in rows.items()}


def test_missing_values_and_dates_are_those_of_the_frame_as_parquet():
    frame = pd.DataFrame(
        {
            "text": ["a", None],
            "day": [date(2024, 1, 2), None],
            "moment": pd.to_datetime(["2024-01-02 03:04:05", None]),
            "zoned": pd.to_datetime(["2024-01-02 03:04:05", None], utc=True),
            "count": pd.array([1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "deck": pd.Categorical(["C", None]),
        }
    )
    frame.to_parquet("a.parquet")
    dataprep.to_h5({"from": "a.parquet", "sources": {n: {"select": n} for n in frame}}, "read.h5")
    saved = stored(dataprep.save(frame, "saved.h5"))
    np.testing.assert_equal(saved, stored("read.h5"))
    assert (saved["text"], saved["day"]) == (["a", ""], ["2024-01-02", ""])


def test_categories_are_classes_and_append_goes_by_their_names():
    sizes = pd.Categorical(["small", "large"], ["small", "medium", "large"])
    dataprep.save(pd.DataFrame({"size": sizes, "note": ["a", None]}), "d.h5", shard_rows=2)
    more = pd.DataFrame({"size": pd.Categorical(["medium", "large"]), "note": [None, None]})
    dataprep.append("d.h5", more, "all")
    assert stored("d.h5") == {"size": [0, 2, 1, 2], "note": ["a", "", "", ""]}
    assert list(dataprep.load("d.h5").classes["size"]) == ["small", "medium", "large"]


def test_a_spec_keeps_categories_as_text():
    frame = pd.DataFrame({"size": pd.Categorical(["b", "a"])})
    assert stored(dataprep.save(frame, "d.h5", spec={"size": {"dtype": "str"}})) == {
        "size": ["b", "a"]
    }


@pytest.mark.parametrize("shard_rows", [None, 7])
@pytest.mark.parametrize("streamed", [False, True])
def test_fractions_give_the_rows_of_a_recipe(streamed, shard_rows):
    np.save("x.npy", x := np.arange(40))
    fractions = {"train": 0.8, "test": 0.2}
    dataprep.to_h5({"sources": {"x": "x.npy"}, "splits": {"fractions": fractions}}, "recipe.h5")
    data = ({"x": value} for value in x) if streamed else {"x": x}
    dataprep.save(data, "saved.h5", fractions, shard_rows=shard_rows)
    run("to-h5 x=x.npy -o pairs.h5 --split train=80% --split test=0.2")
    assert len(stored("saved.h5", "test")["x"]) == 8
    for split in fractions:
        assert stored("saved.h5", split) == stored("pairs.h5", split) == stored("recipe.h5", split)


@pytest.mark.parametrize(
    ("splits", "message"),
    [({"train": 0.8, "test": (8, None)}, "every split"), ({"train": 0.8}, "add up to 1")],
)
def test_fractions_that_make_no_sense(splits, message):
    with pytest.raises(DataprepError, match=message):
        dataprep.save({"x": np.arange(10)}, "d.h5", splits)


def test_ragged_lists_of_text():
    rows = {"x": [["a"], ["b", "c"]]}
    assert stored(dataprep.save(rows, "d.h5")) == rows
