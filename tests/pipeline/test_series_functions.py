"""`lag` and the other functions that look at other rows, in a build, in serving and in `append`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from dataprep.expressions import timeline
from tests.support.commands import error_of, run
from tests.support.recipes import build, lists, recipe, refusal

NAN = float("nan")
pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")
FIGURES = ("mean", "sum", "min", "max", "std")
CALLS = ["lag(x, 1)", "lag(x, 7)", "lead(x, 3)", *(f"past_{figure}(x, 7)" for figure in FIGURES)]
CALLS += ["x - lag(past_mean(x * 2, 3), 2)", "position()", "remaining()"]


def selecting(*expressions, series="{by: shop, order: day, every: 1}", more=""):
    select = json.dumps([{"expr": text} for text in expressions])
    return f"from: t.csv\nseries: {series}\nsources:\n  f: {{select: {select}}}\n{more}\n"


def table(path="t.csv", **columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def shops(rng):
    """Shuffled, with absent days and empty cells."""
    days = pd.date_range("2024-01-01", periods=70).strftime("%Y-%m-%d")
    frame = pd.DataFrame([(shop, day) for shop in "abc" for day in days], columns=["shop", "day"])
    frame["x"] = rng.normal(1e6, 3, len(frame)).round(2)
    frame.loc[rng.random(len(frame)) < 0.02, "x"] = NAN
    return frame.sample(frac=0.96, random_state=0)


def by_pandas(rows, by_time):
    x = rows.set_index(pd.to_datetime(rows.day)).x
    full = x.asfreq("D") if by_time else x
    past = full.shift(1).rolling(7)
    columns = [full.shift(1), full.shift(7), full.shift(-3)]
    columns += [past.apply(getattr(pd.Series, figure)) for figure in FIGURES]
    means = (full * 2).shift(1).rolling(3).mean()[x.index]
    columns.append(full - means.reindex(full.index).shift(2))
    places = np.arange(len(x))
    return np.column_stack([*(each[x.index] for each in columns), places, places[::-1]])


@pytest.mark.parametrize("every", ["1d", "row"])
def test_they_agree_with_pandas(every, monkeypatch):
    monkeypatch.setattr(timeline, "_STRETCH_ROWS", 16)
    frame = shops(np.random.default_rng(0))
    frame.to_csv("t.csv", index=False)
    built = build(selecting(*CALLS, series=f"{{by: shop, order: day, every: {every}}}"))
    groups = frame.sort_values("day").groupby("shop")
    expected = np.concatenate([by_pandas(rows, every != "row") for _, rows in groups])
    np.testing.assert_allclose(built["all"]["f"], expected, rtol=1e-9)


def test_a_series_runs_through_the_items_of_from_and_may_be_of_text():
    table("a.csv", day=[3, 1], word=["c", "a"])
    Path("b.jsonl").write_text('{"day": 2, "word": "b"}\n{"day": 5, "word": "e"}\n')
    built = build("""
        from: [{from: a.csv, format: csv}, b.jsonl]
        series: {order: day, every: 1}
        sources: {last: {select: {expr: "lag(word, 1)"}}, at: {select: {expr: position()}}}
        """)
    assert lists(built)["all"] == {"last": ["", "a", "b", ""], "at": [0, 1, 2, 3]}
    assert dataprep.load("out.hdf5").origins(1) == [("b.jsonl", 0)]


def test_a_lag_counts_months():
    table(day=["2023-01-31", "2023-02-28", "2023-04-30", "2024-02-29"], x=[1, 2, 4, 14])
    built = build(selecting("lag(x, 2)", "lag(x, 12)", series="{order: day, every: 1mo}"))
    np.testing.assert_equal(built["all"]["f"], [[NAN, NAN], [NAN, NAN], [2, NAN], [NAN, 2]])


def test_where_and_the_splits_see_the_rows_as_read():
    table(shop=[*"aaaabbbc"], day=[1, 2, 3, 4, 1, 2, 3, 1], x=[1, 2, 3, 4, 5, 6, 7, 8])
    more = "where: count(shop) > 1 and position() > 0 and x != 3\n"
    more += "splits: {where: {train: rest, test: remaining() < 1}}"
    built = build(selecting("x", "lag(x, 1)", more=more))
    assert lists(built, "f") == {"train": [[2, 1], [6, 5]], "test": [[4, 3], [7, 6]]}


def test_count_needs_no_series_and_a_missing_value_has_none():
    table(n=[1, 2, 1, None, None, 3], x=range(6))
    built = build("from: t.csv\nwhere: not count(n) > 1\nsources: {x: {select: x}}")
    assert lists(built, "x") == {"all": [1, 5]}


@pytest.mark.parametrize(
    "splits", ["{where: {train: rest, test: day > 4}}", "{rows: {train: ':4', test: '4:'}}"]
)
@pytest.mark.parametrize("where", ["", "where: day != 5"])
def test_a_training_row_whose_lead_is_held_out_is_left_out_and_counted(splits, where):
    table(shop="a", day=range(1, 8), x=range(10, 80, 10))
    text = selecting("lead(x, 2)", more=f"splits: {splits}\n{where}")
    said = run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    assert "left out 2 of the 4 rows of 'train', since their lead lies in another split" in said
    assert dataprep.load("out.hdf5", "train")[:]["f"].tolist() == [[30], [40]]


def test_so_is_one_whose_past_is_held_out():
    table(shop="a", day=range(1, 9), x=range(1, 9))
    more = "where: day > 2\nsplits: {where: {train: rest, test: day == 4}}"
    built = build(selecting("x", "past_sum(x, 2)", more=more))
    assert lists(built, "f") == {"train": [[3, 3], [7, 11], [8, 13]], "test": [[4, 5]]}


def test_a_lead_beside_a_window_is_a_target():
    table(day=range(4), x=range(4))
    built = build("""
        from: t.csv
        series: {order: day}
        where: remaining() > 0
        sources: {past: {select: x, steps: {window: 2}}, next: {select: {expr: "lead(x, 1)"}}}
        """)
    assert lists(built)["all"] == {"past": [[0, 1], [1, 2]], "next": [2, 3]}


@pytest.mark.parametrize("every", ["", ", every: 1"])
def test_two_rows_for_one_step_are_refused_naming_both(every):
    table(shop=[*"abab"], day=[1, 1, 2, 1], x=range(4))
    message = refusal(selecting("lag(x, 1)", series=f"{{by: shop, order: day{every}}}"))
    assert re.search(r"from 1 at t.csv, \w+ \d to 1 at t.csv, \w+ \d", message)
    build(selecting("lag(x, 1)", series="{by: shop, order: day, every: row}"))


def test_uneven_times_stop_a_lag_until_every_says_what_they_mean():
    table(day=[1, 2, 4], x=[1, 2, 4])
    advice = re.findall(r"`(every: \w+)`", refusal(selecting("lag(x, 1)", series="{order: day}")))
    lags = [build(selecting("lag(x, 1)", series=f"{{order: day, {each}}}")) for each in advice]
    np.testing.assert_equal([each["all"]["f"][-1, 0] for each in lags], [NAN, 2])
    assert lists(build(selecting("remaining()", series="{order: day}")), "f")["all"][0] == [2]


def test_a_bad_value_is_reported_and_is_missing_to_other_rows():
    table(shop="a", day=[1, 2, 3, 4], x=[1, 0, 4, 5])
    assert "division by zero" in refusal(selecting("lag(1 / x, 1)"))
    assert "division by zero" in refusal(selecting("x", more="where: lag(1 / x, 1) > 0"))
    for more in ("on_error: skip", "where: x != 0"):
        built = build(selecting("lag(1 / x, 1)", more=more))
        np.testing.assert_equal(built["all"]["f"].ravel(), [NAN, NAN, 0.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (selecting("lag(x, 1)", series="{by: shop}"), "`lag` needs the order of the rows"),
        (selecting("count(x)"), "Use it in `where`"),
        (selecting("lag(x)"), "write it as lag(x, n)"),
        (selecting("lag(x, -1)"), "a whole number from 1"),
        (selecting("lag(x, day)"), "a whole number from 1"),
        (selecting("past_std(x, 1)"), "a whole number from 2"),
        (selecting("past_mean(shop, 2)"), "this is text"),
        (selecting("lag(x + 2 ** 60, 1)"), "For an id, use str(x)"),
        (selecting("lag(x, 1)", series="{order: f}"), "cannot go by 'f'"),
        (selecting("lag(x, 1)", series="{order: shop}"), "If it is no time"),
        (selecting("lag(x, 1)", series="{order: day, every: 2}"), "no whole number of steps"),
        (selecting("lag(x, 1)", more="splits: {folds: 2}"), "a random split scatters"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(text, message):
    table(shop="a", day=[1, 3, 6], x=[1, 2, 3])
    assert message in refusal(text)


def test_a_series_that_goes_on_in_another_split_of_from_stops_the_build():
    table("a.csv", shop="a", day=[1, 2], x=[1, 2])
    table("b.csv", shop="a", day=[3, 4], x=[3, 4])
    text = selecting("lag(x, 1)").replace("t.csv", "{train: a.csv, test: b.csv}")
    source = re.search(r"`(file: .*)`", refusal(text))[1]
    apart = build(text.replace("by: shop", "by: [shop, file]").rstrip() + f"\n  {source}")
    np.testing.assert_equal(apart["test"]["f"], [[NAN], [3]])
    table("b.csv", shop="a", day=[1, 2], x=[3, 4])
    np.testing.assert_equal(build(text)["test"]["f"], [[NAN], [3]])


def test_the_preprocessor_gives_the_stored_digits_from_recent_rows_in_any_order():
    frame = shops(np.random.default_rng(1))
    frame.to_csv("t.csv", index=False)
    calls = [call for call in CALLS if "lag" in call or "past" in call]
    stored = build(selecting(*calls, series="{by: shop, order: day, every: 1d}"))["all"]["f"]
    frame["place"] = frame.sort_values(["shop", "day"]).assign(place=range(len(frame))).place
    recent = frame[frame.day >= "2024-02-20"]
    served = dataprep.preprocessor("out.hdf5")(recent[["x", "day", "shop"]])
    assert [*served] == ["f"]
    newest = (recent.day >= "2024-02-27").to_numpy()
    np.testing.assert_array_equal(served["f"][newest], stored[recent.place[newest]])


def test_a_request_needs_its_keys_but_not_the_value_to_be_forecast():
    table(day=["30/01/2024", "31/01/2024", "01/02/2024"], x=[1, 2, 3])
    more = "  y: {select: x}\n  next: {select: {expr: 'lead(x, 1)'}, dtype: int8}\n"
    more += "where: remaining() > 0\nformat: {name: csv, dates: [day], day_first: true}"
    build(selecting("lag(x, 2)", series="{order: day}", more=more))
    prepare = dataprep.preprocessor("out.hdf5")
    served = prepare({"day": ["02/03/2024", "04/03/2024"], "x": [7, None]})
    np.testing.assert_equal(served, {"f": [[NAN], [7]]})
    with pytest.raises(dataprep.DataprepError, match="also needs day"):
        prepare({"x": [1, 2]})
    with pytest.raises(dataprep.DataprepError, match=r"at row 0 to .* at row 1"):
        prepare({"day": ["02/03/2024"] * 2, "x": [7, 8]})


def test_append_needs_the_earlier_rows_and_then_gives_what_a_build_does():
    table("old.csv", shop="a", day=[1, 2, 3], x=[1, 2, 3])
    table("new.csv", shop="a", day=[4, 5], x=[4, 5])
    build(selecting("x", "past_sum(x, 2)").replace("t.csv", "old.csv"), "--shard-rows 2")
    append = "append out.hdf5 r.yaml --split all --set"
    assert "Put the earlier rows in `from` too" in error_of(f"{append} from=new.csv")
    both = f"{append} 'from=[old.csv, new.csv]' --set 'where=day > 3'"
    assert "but the dataset" in error_of(f"{both} --set series.every=row")
    run(both)
    assert dataprep.load("out.hdf5")[-2:]["f"].tolist() == [[4, 5], [5, 7]]


def test_a_lead_is_built_like_a_dataset_but_appended_only_for_whole_series():
    table(shop="a", day=[1, 2], x=[1, 2])
    build(selecting("x", "lead(x, 1)"), "--shard-rows 2")
    table(shop="b", day=[1, 2], x=[3, 4])
    run("to-h5 r.yaml --like out.hdf5 -o like.hdf5")
    assert "`lead` in a `select`" in error_of("append out.hdf5 r.yaml --split all")
    run("append out.hdf5 r.yaml --split all --allow-differences")
    for path in ("like.hdf5", "out.hdf5"):
        np.testing.assert_equal(dataprep.load(path)[-2:]["f"], [[3, 4], [4, NAN]])


def test_a_row_without_a_key_is_a_bad_example_and_in_no_series():
    table(shop=["a", None, "a", "a"], day=[2, 1, None, 1], x=[1, 2, 3, 4])
    assert "is missing" in refusal(selecting("lag(x, 1)"))
    built = build(selecting("lag(x, 1)", "remaining()", more="on_error: skip"))
    np.testing.assert_equal(built["all"]["f"], [[NAN, 1], [4, 0]])


def test_shards_a_trial_and_folds_of_whole_series_have_the_same_rows():
    table(shop=[*"ab"] * 3, day=[1, 1, 2, 2, 3, 3], x=range(6))
    more = "  shop: {select: shop, stored: false}\nsplits: {folds: 2, group: shop}"
    text = selecting("lead(x, 1)", more=more)
    rows = lists(build(text), "f")
    np.testing.assert_equal(sorted([rows["train_0"], rows["valid_0"]])[0], [[2], [4], [NAN]])
    np.testing.assert_equal(lists(build(text, "--shard-rows 2 --jobs 2"), "f"), rows)
    assert lists(build(text, "--limit 1 --force"), "f") == {s: r[:1] for s, r in rows.items()}


@pytest.mark.parametrize(
    ("test", "splits"), [("day > 2", "--set splits="), ("remaining() < 2", "")]
)
def test_an_appended_training_row_reads_no_held_out_row(test, splits):
    table("old.csv", shop="a", day=[1, 2, 3, 4], x=[1, 2, 333, 444])
    days = [5, 6, 7, 8, 9] if "remaining" in test else [5, 6, 7]
    table("new.csv", shop="a", day=days, x=days)
    more = f"splits: {{where: {{train: rest, test: {test}}}}}"
    build(selecting("x", "lag(x, 2)", more=more).replace("t.csv", "old.csv"), "--shard-rows 2")
    new = f"--set 'from=[old.csv, new.csv]' --set 'where=day > 4' {splits}"
    assert "left out 2 of the" in run(f"append out.hdf5 r.yaml --split train {new}").stderr
    assert dataprep.load("out.hdf5", "train")[2:]["f"].tolist() == [[7, 5]]


def days(name, first, last, shop="a"):
    numbers = list(range(first, last + 1))
    table(name, shop=shop, day=numbers, x=[1000 + day for day in numbers])


def forecast(x, y, test="remaining() < 5"):
    days("old.csv", 1, 20)
    text = f"""
        from: old.csv
        series: {{by: shop, order: day, every: 1}}
        splits: {{where: {{train: rest, test: {test}}}}}
        sources: {{x: {x}, y: {y}}}
    """
    build(text, "--shard-rows 50")


LAGS = ("{select: {expr: 'lag(x, 2)'}}", "{select: x}")
WINDOWS = tuple(f"{{select: x, steps: {{window: {w}}}}}" for w in (4, "{size: 2, offset: 4}"))


@pytest.mark.parametrize(("sources", "first"), [(LAGS, 1023), (WINDOWS, 1025)])
@pytest.mark.parametrize("files", ["[old.csv, new.csv]", "grown.csv"])
def test_held_out_days_are_not_appended_to_training(sources, first, files):
    forecast(*sources, "remaining() < 7")
    before = len(dataprep.load("out.hdf5", "train"))
    days("new.csv", 21, 40)
    days("grown.csv", 1, 40)
    run(f"append out.hdf5 r.yaml --split train --set 'from={files}' --set 'where=day >= 16'")
    new = dataprep.load("out.hdf5", "train")[before:]
    assert (new["x"].min(), new["y"].min(), new["y"].max()) == (1021, first, 1033)


def test_training_days_are_not_appended_to_a_held_out_split():
    forecast(*LAGS)
    days("new.csv", 21, 22)
    new = "--set 'from=[old.csv, new.csv]' --set 'where=day > 20 or day == 9' --set splits="
    run(f"append out.hdf5 r.yaml --split test {new}")
    assert dataprep.load("out.hdf5", "test")[:]["y"].ravel().tolist() == [*range(1016, 1023)]


def test_later_days_are_appended_under_the_datasets_own_date_split():
    forecast(*LAGS, "day > 15")
    days("new.csv", 21, 22)
    run(
        "append out.hdf5 r.yaml --split test --set 'from=[old.csv, new.csv]' --set 'where=day > 20'"
    )
    assert dataprep.load("out.hdf5", "test")[5:]["x"].ravel().tolist() == [1019, 1020]


def test_a_new_series_is_appended_whole():
    forecast(*LAGS)
    days("new.csv", 1, 10, shop="b")
    new = "--set from=new.csv --set 'where=position() >= 2' --allow-differences"
    run(f"append out.hdf5 r.yaml --split train {new}")
    assert dataprep.load("out.hdf5", "train")[15:]["y"].ravel().tolist() == [1003, 1004, 1005]


def test_a_day_that_a_training_row_has_read_is_not_appended_to_a_held_out_split():
    forecast(*LAGS)
    days("new.csv", 21, 40)
    append = "append out.hdf5 r.yaml --set 'from=[old.csv, new.csv]' --set splits="
    run(f"{append} --split train --set 'where=20 < day < 31'")
    run(f"{append} --split test --set 'where=20 < day < 33'")
    assert dataprep.load("out.hdf5", "test")[5:]["y"].ravel().tolist() == [1031, 1032]
