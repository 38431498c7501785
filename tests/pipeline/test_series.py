"""Which rows a window joins: `series`, and the stops where a recipe leaves that open."""

import json
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, contents, lists, picture, recipe, refusal

PAIRS = "from: t*.csv\nsources: {x: {select: x, steps: {window: 2}}}\n"


def table(times, path="t.csv", first=0, **columns):
    """`x` counts the rows."""
    cells = {"time": times, "x": range(first, first + len(times)), **columns}
    rows = [cells, *zip(*cells.values(), strict=True)]
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def days(*numbers):
    return [f"2024-01-{number:02}" for number in numbers]


def windows(text, source="x"):
    return lists(build(text), source)["all"]


def advice(text):
    """The lines of recipe that a stop offers."""
    Path("out.hdf5").unlink(missing_ok=True)
    return re.findall(r"`([^`]+: [^`]+)`", refusal(text))


def test_it_sorts_and_keeps_windows_in_their_series_and_off_the_gaps():
    table(days(2, 1, 1, 2, 3, 5, 6, 3), shop="aabbbbba", item="uuuuuuuv")
    found = windows(PAIRS + "series: {by: [shop, item], order: time, every: 1d}")
    assert found == [[1, 0], [2, 3], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("every", "times"),
    [
        ("15min", [f"2024-01-01 {time}" for time in ("00:00", "00:15", "00:30", "01:00")]),
        ("1h", [f"2024-01-01T{time}" for time in ("00:00:02", "00:59:58", "02:00:01", "04:00:00")]),
        ("1d", [f"2024-{day}" for day in ("03-30T00:00+01:00", "03-31T00:00+01:00")]
         + ["2024-04-01T00:00+02:00", "2024-04-03T00:00+02:00"]),
        ("1w", days(1, 8, 15, 29)),
        ("1mo", ["2023-01-31", "2023-02-28", "2023-03-31", "2023-05-31"]),
        ("3mo", ["2023-01-01", "2023-04-01", "2023-07-01", "2024-01-01"]),
        ("1y", ["2019-01-01", "2020-01-01", "2021-01-01", "2023-01-01"]),
        ("0.1", [0.1, 0.2, 0.3, 0.5]),
        ("5", [10**18 + step for step in (0, 5, 10, 20)]),
    ],
)  # fmt: skip
def test_even_steps_need_no_every_and_a_gap_names_it(every, times):
    table(times[:3])
    assert windows(PAIRS + "series: {order: time}") == [[0, 1], [1, 2]]
    table(times)
    assert advice(PAIRS + "series: {order: time}") == [f"every: {every}", "every: row"]
    assert windows(PAIRS + f"series: {{order: time, every: {every}}}") == [[0, 1], [1, 2]]
    assert len(windows(PAIRS + "series: {order: time, every: row}")) == 3


@pytest.mark.parametrize("naming", ["sort: time\n", "where: year(time) > 2000\n", ""])
def test_uneven_dates_stop_the_build_until_it_is_told(naming):
    table(days(1, 2, 5, 6))
    at_gaps, by_row = advice(PAIRS + naming)
    assert windows(PAIRS + naming + at_gaps) == [[0, 1], [2, 3]]
    assert windows(PAIRS + naming + by_row) == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("absent", [14, 11, 12])
def test_a_month_that_the_sorted_table_lacks_stops_the_build(absent):
    steps = [step for step in range(36) if step != absent]
    months = [f"{datetime(2024, step % 12 + 1, 1):%B}" for step in steps]
    table(months, year=[step // 12 for step in steps])
    assert "If that is a gap" in refusal(PAIRS + "sort: [year, time]")
    step = "step: {select: {expr: '12 * year + month(time)'}, stored: false}"
    text = PAIRS.replace("{x: ", f"{{{step}, x: ") + "series: {order: step, every: 1}"
    assert windows(text) == [[n, n + 1] for n in range(34) if n + 1 != absent]


def test_series_whose_last_row_is_filtered_out_are_counted():
    table([1, 2, 3] * 2, user=[*"aaabbb"])
    text = """
    from: t.csv
    series: {by: user, order: time, every: row}
    where: x != 2
    sources: {x: {select: x}}
    splits: {where: {train: rest, test: remaining() == 0}}
    """
    assert "1 of the 2 series have no row in 'test'" in run(f"to-h5 {recipe(text)}").stderr


def test_every_goes_by_time_and_not_by_the_rows_that_where_drops():
    table(days(*range(1, 16)))
    text = PAIRS + "where: weekday(time) == 0\nseries: {order: time, every: 1w}"
    assert windows(text) == [[0, 7], [7, 14]]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_dates_that_the_recipe_does_not_name_in_other_formats(suffix):
    rows = [{"x": x, "seen_at": datetime(2024, 1, 1, hour)} for x, hour in enumerate([0, 1, 3, 4])]
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    Path("t.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in rows))
    text = PAIRS.replace("csv", suffix)
    assert windows(text + advice(text)[0]) == [[0, 1], [2, 3]]


def test_falling_dates():
    table(days(3, 2, 1))
    sort, by_row = advice(PAIRS)
    assert windows(PAIRS + sort) == [[2, 1], [1, 0]]
    assert windows(PAIRS + by_row) == [[0, 1], [1, 2]]


def test_dates_that_are_not_the_rows_time_stop_nothing():
    table(days(1, 1, 1, 4), born=days(9, 2, 20, 1))
    assert len(windows(PAIRS + "where: year(time) + year(born) > 0")) == 3


def test_two_rows_with_one_time():
    table(days(1, 1, 2, 2), shop="abab")
    apart, by_row = advice(PAIRS + "sort: time")
    assert windows(PAIRS + apart.replace("COLUMN", "shop")) == [[0, 2], [1, 3]]
    assert len(windows(PAIRS + "sort: time\n" + by_row)) == 3


@pytest.mark.parametrize("keys", ["", "sort: time\n"])
def test_files_may_be_one_series_or_several(keys):
    table([1, 2], "t1.csv")
    table([1, 2], "t2.csv", first=2)
    file, group, one_series = advice(PAIRS + keys)
    grouped = f"{{x: {{select: x, steps: {{window: {{size: 2, {group}}}}}}}, {file}}}"
    assert windows(f"from: t*.csv\nsources: {grouped}") == [[0, 1], [2, 3]]
    assert windows(PAIRS + one_series) == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("keys", ["sort: time", "", "series: {order: time}"])
def test_files_whose_times_continue_are_one_series(keys):
    table(days(1, 2), "t1.csv")
    table(days(3, 4), "t2.csv", first=2)
    assert windows(PAIRS + keys) == [[0, 1], [1, 2], [2, 3]]


def test_a_source_that_patches_repeat_is_decoded_once(decoded):
    picture("a/0.png", 7)
    picture("b/0.png", 9)
    found = build("""
        sources:
          patch: {from: a/*.png, steps: {patches: [2, 2]}}
          thumbnail: {from: b/*.png, steps: {resize: [1, 1]}}
    """)
    assert found["all"]["thumbnail"][:, 0, 0, 0].tolist() == [9] * 6
    assert decoded.count("b/0.png") <= 2  # One look shows the shape.


def test_a_file_for_each_frame_is_one_series_and_is_decoded_once(decoded):
    for number in range(3):
        picture(f"frames/{number}.png", number)
    assert len(windows("sources: {x: {from: frames/*.png, steps: {window: 2}}}")) == 2
    assert decoded.count("frames/1.png") == 1


GROUPED = """from: t*.csv
sources:
  shop: {select: shop}
  item: {select: item}
  x: {select: x, steps: {window: {size: 2, group: [shop, item]}}}
"""


def test_a_group_that_comes_back_in_another_file():
    table(range(4), "t1.csv", shop="aaaa", item="uuvv")
    table(range(4), "t2.csv", first=4, shop="aabb", item="uuuu")
    together, apart = advice(GROUPED)
    assert windows(GROUPED + together) == [[0, 1], [1, 4], [4, 5], [2, 3], [6, 7]]
    assert windows(GROUPED + apart) == [[0, 1], [2, 3], [4, 5], [6, 7]]


def said(text):
    return run(f"to-h5 {recipe(text)} -o out.hdf5").stderr


def test_a_group_that_comes_back_in_its_file_is_counted():
    table(range(6), shop="aabbaa", item="uuuuuu")
    assert "lie apart in 1 places" in said(GROUPED)


def test_rows_that_are_in_no_window_are_counted():
    table(range(9), shop="aaaaaaabb", item="u" * 9)
    assert "no window" not in said(GROUPED)
    assert (
        "3 of the 9 rows are in no window: 2 in runs that are too short for one and 1 that `stride`"
    ) in said(GROUPED.replace("size: 2", "size: 3, stride: 3"))


@pytest.mark.parametrize("target", ["x", "[x, other]", "{expr: x * 1}"])
def test_a_target_does_not_lie_in_its_own_window(target):
    table(range(5), other=range(5))
    past = "{select: [time, x], steps: {window: {size: 2, stride: 2}}}"
    text = f"from: t.csv\nsources:\n  past: {past}\n"
    after, last = advice(text + f"  y: {{select: {target}}}")
    for step, expected in [(after, [2, 4]), (after.replace("offset: 2", last), [1, 3])]:
        found = windows(text + f"  y: {{select: {target}, steps: {step}}}", "y")
        assert [np.ravel(each)[0] for each in found] == expected


def test_nor_does_an_array():
    np.save("a.npy", np.arange(4))
    assert "offset" in refusal("from: a.npy\nsources: {past: {steps: {window: 2}}, y: {}}")


def test_other_columns_times_and_what_never_changes_need_no_window():
    table(days(1, 2, 3), other=range(3), shop=[7, 7, 7])
    Path("u.csv").write_text("x\n5\n6\n7\n")
    assert build("""
        from: t.csv
        sources:
          past: {select: [x, shop, {expr: weekday(time)}], steps: {window: 2}}
          other: {select: other}
          time: {select: time}
          shop: {select: shop}
          elsewhere: {from: u.csv, select: x}
    """)


def test_ranges_of_rows_need_an_input_that_is_in_order():
    text = PAIRS + "series: {order: time}\nsplits: {rows: {train: ':2', test: '2:'}}"
    table(days(2, 1, 3, 4))
    assert "Split by `where`" in refusal(text)
    table(days(1, 2, 3, 4))
    assert lists(build(text), "x") == {"train": [[0, 1]], "test": [[2, 3]]}


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("series: {order: time, every: daily}", "'daily' is no step"),
        ("series: {order: time, every: 0d}", "'0d' is no step"),
        ("series: {order: time, every: 1w}", "less than `every: 1w`"),
        ("series: {order: time, every: 1}", "needs a unit"),
        ("series: {order: x, every: 1d}", "a number with no unit"),
        ("series: {order: word}", "If it is no time"),
        ("series: {every: 1d}\nformat: {name: csv, missing: 2024-01-02}", "an `order`"),
        ("series: {order: time}\nsort: x", "Remove `sort`"),
        ("series: {by: tme}", "Did you mean 'time'?"),
    ],
)
def test_mistakes(keys, problem):
    table(days(1, 2, 3), word="abc")
    assert problem in refusal(PAIRS + keys)


def test_options_past_64_bits():
    table(range(3))
    for option in ("size: 1%s", "size: 2, offset: 1%s"):
        assert "has no run" in refusal(PAIRS.replace("2", f"{{{option % ('0' * 20)}}}"))
    assert windows(PAIRS.replace("2", f"{{size: 2, stride: {10**20}}}")) == [[0, 1]]


def looking_back(splits, past="size: 3", future="size: 2, offset: 3"):
    return f"""
    from: t.csv
    series: {{by: shop, order: time, every: 1}}
    sources:
      past: {{select: x, steps: {{window: {{{past}, look_back: true}}}}}}
      future: {{select: x, steps: {{window: {{{future}}}}}}}
    splits: {{where: {{train: rest, {splits}}}}}
    """


def test_a_window_looks_back_through_earlier_splits_of_its_series_but_not_over_a_gap():
    table([*range(10), 4, 6, 7, 8, 9], shop="a" * 10 + "b" * 5)
    built = lists(build(looking_back("valid: 5 <= time < 7, test: time >= 7")))
    assert built["train"] == {"past": [[0, 1, 2]], "future": [[3, 4]]}
    assert built["valid"] == {"past": [[2, 3, 4]], "future": [[5, 6]]}
    assert built["test"] == {"past": [[4, 5, 6], [5, 6, 7]], "future": [[7, 8], [8, 9]]}
    origins = dataprep.load("out.hdf5", "test").origins(0)
    assert origins == [("t.csv", row) for row in range(4, 9)]


def test_training_never_looks_back_and_a_stride_starts_at_the_splits_first_row():
    table(range(15), shop="a" * 15)
    text = looking_back(
        "test: 5 <= time < 10", "size: 3, stride: 2", "size: 2, offset: 3, stride: 2"
    )
    said = run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    assert "1 of the 5 rows of 'test' are in no window" in said
    assert lists(contents("out.hdf5"), "past") == {
        "train": [[0, 1, 2], [10, 11, 12]],
        "test": [[2, 3, 4], [4, 5, 6]],
    }


def test_looking_back_into_another_split_of_from_is_refused():
    table(range(4))
    table(range(4, 8), "u.csv", first=4)
    sources = "sources: {x: {select: x, steps: {window: {size: 2, look_back: true}}}}"
    assert "cut from one table" in refusal("from: {train: t.csv, test: u.csv}\n" + sources)
    splits = "\nseries: {order: time}\nsplits: {where: {train: rest, test: time >= 4}}"
    assert lists(build("from: [t.csv, u.csv]\n" + sources + splits), "x")["test"][0] == [3, 4]


@pytest.mark.parametrize("odd", ["05", "20", ""])
def test_one_odd_date_does_not_hide_the_time_of_a_series(odd):
    days = [f"2024-01-{day:02}" for day in range(1, 29)]
    days.insert(20, odd and f"2024-01-{odd}")
    Path("a.csv").write_text("day,v\n" + "".join(f"{day},{n}\n" for n, day in enumerate(days)))
    text = "from: a.csv\nsources: {x: {select: v, steps: {window: 3}}}\n"
    assert not odd or "`series: {every: row}`" in refusal(text)
    assert len(build(text + "series: {every: row}" * bool(odd))["all"]["x"]) == 27
