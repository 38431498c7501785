from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from dataprep.table import reorder
from tests.support.recipes import build, lists, picture, record, refusal

BY_KEY = "from: t.csv\nsort: key\nsources: {row: {select: row}}\n"


def table(keys):
    Path("t.csv").write_text("row,key\n" + "".join(f"{n},{key}\n" for n, key in enumerate(keys)))


@pytest.mark.parametrize(("on_disk", "flags"), [(0, ""), (1, ""), (1, "--shard-rows 200")])
def test_rows_are_in_the_order_of_a_stable_sort_by_pandas(on_disk, flags, monkeypatch):
    if on_disk:
        monkeypatch.setattr(reorder, "SMALL_BYTES", 0)
        monkeypatch.setattr(reorder, "RUN_BYTES", 2000)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "store": random.choice(["b", "a", "B", "é", "ab"], 500),
            "price": random.integers(-3, 3, 500) / 2,
            "big": random.choice([-(2**63), -5, 2**62 + 1, 2**62], 500),
            "small": random.integers(-2, 2, 500).astype(np.int8),
            "row": range(500),
            "items": [list(range(n % 4 + 1)) for n in range(500)],
        }
    )
    frame.to_parquet("t.parquet")
    recipe = """
        from: t.parquet
        where: row % 7 != 0
        sort: [store, price, big, small]
        sources: {row: {select: row}, store: {select: store}, items: {select: items}}
    """
    expected = frame[frame.row % 7 != 0].sort_values(["store", "price", "big", "small", "row"])
    build(recipe.replace(", items: {select: items}", "") if flags else recipe, flags)
    for name, values in dataprep.load("out.hdf5")[:].items():
        assert [np.asarray(value).tolist() for value in values] == expected[name].tolist()


@pytest.mark.parametrize(
    "keys",
    [
        ["2020-01-01T09:00:00+00:00", "2020-01-01T12:00:00+05:00", "2020-01-01 08:00:00Z"],
        ["October", "Feb", "april"],
        ["April 1950", "February 1949", "March 1949"],
        ["Fri 8 March 2019", "Tue 5th March 2019", "Thu 7 March 2019"],
        ["10", "-2", "9.5"],
    ],
)
def test_keys_sort_by_their_meaning(keys):
    table(keys)
    assert lists(build(BY_KEY), "row") == {"all": [1, 2, 0]}


def test_dates_whose_day_and_month_are_unclear_are_not_sorted_as_text():
    table(["1/2/2020", "2/1/2020"])
    assert "1/2/2020" in refusal(BY_KEY)


@pytest.mark.parametrize("keys", [[3, "", 1], ["b", "", "a"], ["2020-01-02", "", "2020-01-01"]])
def test_a_missing_key_is_a_bad_example(keys):
    table(keys)
    message = refusal(BY_KEY)
    assert "t.csv, " in message and "the key 'key' is missing" in message
    assert lists(build(BY_KEY + "where: not missing(key)"), "row") == {"all": [2, 0]}
    assert lists(build(BY_KEY + "on_error: skip"), "row") == {"all": [2, 0]}
    assert len(record()["skipped"]) == 1


def test_rows_ranges_are_refused_if_rows_would_move():
    table([2, 1])
    assert "not in this order" in refusal(BY_KEY + "splits: {rows: {train: '0:1'}}")


def test_files_follow_their_keys():
    for shade, name in enumerate(["a/3", "b/1", "c/2"]):
        picture(f"{name}.png", shade)
    found = build("from: '*/*.png'\nsort: name\nsources: {x: {}, name: {select: filename}}")
    assert found["all"]["x"].reshape(3, -1)[:, 0].tolist() == [1, 2, 0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("keys", ["[store, day]", "day"])
def test_a_dropped_row_breaks_only_the_windows_that_it_would_be_in(seed, keys):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame([(s, d) for s in range(3) for d in range(12)], columns=["store", "day"])
    frame["id"] = frame.store * 100 + frame.day
    # Sorted by day alone, the stores interleave, so only one of them is kept.
    frame["keep"] = (random.random(36) > 0.15) & ((frame.store == 1) | (keys != "day"))
    frame.sample(frac=1, random_state=seed).to_csv("t.csv", index=False)
    found = build(f"""
        from: t.csv
        where: keep
        sort: {keys}
        sources:
          id: {{select: id, steps: {{window: {{size: 2, group: store}}}}}}
          store: {{select: store, stored: false}}
    """)
    kept = frame.id[frame.keep].tolist()
    assert found["all"]["id"].tolist() == [[n, n + 1] for n in kept if n + 1 in kept]
