"""`append` gives a series' new examples, whichever earlier rows come with the new ones."""

import numpy as np
import pandas as pd
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.recipes import build

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

LAG = "{x: {select: {expr: 'lag(x, 3)'}}, y: {select: x}}"
WINDOWS = """{x: {select: x, steps: {window: {size: 3, look_back: true}}},
  y: {select: x, steps: {window: {size: 1, offset: 3}}}}"""
SERIES = "series: {by: shop, order: day, every: 1}"
BY_DAY = "splits: {where: {train: rest, test: day > 15}}"
APPEND = "append out.hdf5 r.yaml --split"


def sales(path, **days):
    """A day's value is its number, plus 100 in shop b."""
    rows = [(shop, day, day + 100 * (shop == "b")) for shop in days for day in days[shop]]
    pd.DataFrame(rows, columns=["shop", "day", "x"]).to_csv(path, index=False)


def dataset(sources, *more):
    build("\n".join(["from: t.csv", f"sources: {sources}", *more]), "--shard-rows 50 --force")


def examples(split):
    """The oldest value that each example looks back at, and its target."""
    rows = dataprep.load("out.hdf5", split)[:]
    firsts = (np.nan_to_num(rows[name]).reshape(len(rows[name]), -1)[:, 0] for name in "xy")
    return sorted(zip(*(each.tolist() for each in firsts), strict=True))


def expected(*targets):
    return [(target - 3, target) for target in targets]


@pytest.mark.parametrize("sources", [LAG, WINDOWS])
@pytest.mark.parametrize("first_day", [1, 18])
@pytest.mark.parametrize("flags", ["", "--set 'where=day > 20'", "--set splits="])
def test_a_held_out_split_gets_every_new_target_once(sources, first_day, flags):
    sales("t.csv", a=range(1, 21))
    dataset(sources, SERIES, BY_DAY)
    sales("t.csv", a=range(first_day, 23))
    run(f"{APPEND} test {flags}")
    assert "appended nothing" in run(f"{APPEND} test {flags}").stderr
    assert examples("test") == expected(*range(16, 23))


@pytest.mark.parametrize("sources", [LAG, WINDOWS])
@pytest.mark.parametrize("flags", ["", "--set 'where=day > 20'"])
def test_a_grown_file_is_appended_to_training(sources, flags):
    sales("t.csv", a=range(1, 21))
    dataset(sources, SERIES, "splits: {where: {train: rest, test: remaining() < 4}}")
    before = examples("train")
    sales("t.csv", a=range(1, 31))
    run(f"{APPEND} train {flags}")
    # Days 17 to 20 stay held out, 21 to 23 would read them, and 27 to 30 are the last four.
    assert examples("train") == before + expected(24, 25, 26)


@pytest.mark.parametrize("sources", [LAG, WINDOWS])
def test_a_grown_file_may_have_short_series_and_new_ones_and_fill_gaps(sources):
    sales("t.csv", a=[1, 2], c=[1, 2, 3, 4, *[5] * (sources == LAG), 6, 7])
    dataset(sources, SERIES)
    sales("t.csv", a=range(1, 6), b=range(3, 8), c=range(1, 8))
    run(f"{APPEND} all")
    appended = examples("all")
    dataset(sources, SERIES)
    assert appended == examples("all")
    assert appended[-4:] == expected(6, 7, 106, 107)


def test_a_row_that_the_dataset_filtered_out_is_no_history():
    sales("t.csv", a=range(1, 21))
    with_a_lag = WINDOWS.replace("{x:", "{z: {select: {expr: 'lag(x, 1)'}}, x:")
    dataset(with_a_lag, SERIES, "where: day != 19")
    sales("t.csv", a=range(1, 25))
    run(f"{APPEND} all --set 'where=day > 20'")
    assert examples("all") == expected(*range(4, 19), 23, 24)


@pytest.mark.parametrize("sources", [LAG, WINDOWS])
def test_too_little_history_is_refused(sources):
    sales("t.csv", a=range(1, 21))
    dataset(sources, SERIES, BY_DAY)
    sales("t.csv", a=range(19, 30))
    assert "3 steps back, but 1 new rows have fewer" in error_of(f"{APPEND} test")


def test_without_a_record_of_its_rows_where_has_to_keep_the_history():
    sales("t.csv", a=range(1, 21))
    dataset(WINDOWS, "series: {every: row}", BY_DAY)
    sales("t.csv", a=range(1, 26))
    assert "let `where` keep them" in error_of(f"{APPEND} test --set 'where=day > 20'")
    said = run(f"{APPEND} test --set 'where=day > 18' --set 'splits.where.test=day > 20'").stderr
    assert "left out 1 examples of 'test', which have too few rows to look back on" in said
    assert examples("test") == expected(*range(16, 21), *range(22, 26))


def test_a_new_window_is_no_copy_of_an_equal_one_in_training():
    source = "{select: x, steps: {window: {size: 12, look_back: true}}}"
    counts = np.random.default_rng(0).poisson(0.3, 900)
    table = pd.DataFrame({"shop": "a", "day": range(900), "x": counts})
    table[:600].to_csv("t.csv", index=False)
    dataset(f"{{x: {source}}}", SERIES, "splits: {where: {train: rest, test: day >= 500}}")
    table.to_csv("t.csv", index=False)
    run(f"{APPEND} test")
    windows = np.lib.stride_tricks.sliding_window_view(counts, 12)[500 - 11 :]
    assert dataprep.load("out.hdf5", "test")[:]["x"].tolist() == windows.tolist()


def test_a_shop_that_was_closed_needs_no_history_but_one_that_was_left_out_does():
    sales("t.csv", a=range(1, 21), b=range(1, 21))
    dataset(LAG, SERIES)
    sales("t.csv", a=range(16, 23), b=[21, 22])
    assert "looks 3 steps back" in error_of(f"{APPEND} all")
    sales("t.csv", a=range(1, 21), b=range(1, 10))
    dataset(LAG, SERIES)
    before = examples("all")
    sales("t.csv", a=range(16, 23), b=[21, 22])
    run(f"{APPEND} all")
    assert examples("all") == sorted([*before, *expected(21, 22), (0, 121), (0, 122)])


@pytest.mark.parametrize("sources", [LAG, WINDOWS])
@pytest.mark.parametrize("every", ["1", "row"])
@pytest.mark.parametrize("history", [range(1, 11), [*range(1, 11), 20]])
def test_a_history_that_skips_rows_of_the_dataset_is_refused(sources, every, history):
    sales("t.csv", a=range(1, 11))
    dataset(sources, SERIES.replace("every: 1", f"every: {every}"))
    sales("t.csv", a=range(7, 21))
    run(f"{APPEND} all")
    before = examples("all")
    sales("t.csv", a=[*history, 21, 22])
    assert "looks 3 steps back" in error_of(f"{APPEND} all")
    sales("t.csv", a=[*range(1, 11), *range(17, 23)])  # The hole is now out of reach.
    run(f"{APPEND} all")
    assert examples("all") == [*before, *expected(21, 22)]


def test_new_rows_of_a_time_that_old_ones_share_need_an_earlier_row():
    table = pd.DataFrame({"shop": "a", "day": [1, 2, 3, 3, 3, 3, 3, 4], "x": range(1, 9)})
    table[:6].to_csv("t.csv", index=False)
    dataset(LAG, SERIES.replace("every: 1", "every: row"))
    before = examples("all")
    table[3:].to_csv("t.csv", index=False)
    assert "a row of an earlier time" in error_of(f"{APPEND} all")
    table[1:].to_csv("t.csv", index=False)
    run(f"{APPEND} all")
    assert examples("all") == [*before, *expected(7, 8)]
