"""Dates as people write them: in the formats' `dates` option, in expressions, and in new rows."""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

import dataprep
from tests.support.recipes import build, lists, refusal


def table(cells, options="", select="day", more=""):
    pd.DataFrame({"n": range(len(cells)), "day": cells}).to_csv("t.csv", index=False)
    source = f"{{select: {select}}}"
    return f"from: t.csv\nformat: {{name: csv, {options}}}\nsources: {{v: {source}}}\n{more}"


def values(*arguments):
    return build(table(*arguments))["all"]["v"].tolist()


SPELLINGS = {
    "3 Mar 2019": "2019-03-03",
    "March 4, 2019": "2019-03-04",
    "Tuesday, 5th of March 2019": "2019-03-05",
    "06-SEP-2019": "2019-09-06",
    "Sept. 7 2019": "2019-09-07",
    "August 1st, 2019": "2019-08-01",
    "2019/3/8": "2019-03-08",
    "January 1949": "1949-01-01",
    "13/02/2024": "2024-02-13",
    "2/2/2024 12:05 AM": "2024-02-02 00:05:00",
    "March 3, 2019 at 5pm": "2019-03-03 17:00:00",
    "3 Mar 2019 12:30:15.25 p.m.": "2019-03-03 12:30:15.250000",
    "Tue Mar  5 10:00:00 2019": "2019-03-05 10:00:00",
    "Tue, 05 Mar 2019 23:00:00 -0500": "2019-03-06 04:00:00+00:00",
    "5 Mar 2019 10:00 GMT+3": "2019-03-05 07:00:00+00:00",
    "5 Mar 2019 10:00 +5:30": "2019-03-05 04:30:00+00:00",
    "5 Mar 2019 1:00 PM PST": "2019-03-05 21:00:00+00:00",
    "2019-03-05 10:00:00 UTC": "2019-03-05 10:00:00+00:00",
    "2019-03-05T10:00:00Z": "2019-03-05 10:00:00+00:00",
    "2019-03-05T10:00": "2019-03-05 10:00:00",
    "": "",
}


def test_spellings_become_iso_text():
    assert values([*SPELLINGS], "dates: day") == [*SPELLINGS.values()]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/2024", "1.2.2024", "2024-02-01"], "dates: [day], day_first: true", "2024-02-01"),
        (["01/02/2024", "1-2-2024"], "dates: [Day], day_first: false", "2024-01-02"),
        (["01/02/24"], "dates: {day: '%d/%m/%y'}", "2024-02-01"),
        (["20240201"], "dates: day", "2024-02-01"),
        (["2024-02-01T10:00"], "dates: day", "2024-02-01 10:00:00"),
    ],
)
def test_options(cells, options, expected):
    assert values(cells, options) == [expected] * len(cells)


@pytest.mark.parametrize(
    ("cell", "options", "words"),
    [
        ("01/02/2024", "dates: day", "`day_first`"),
        ("02/13/2024", "dates: day, day_first: true", "not a date with the day first"),
        ("31 Feb 2024", "dates: day", "t.csv, row 1: '31 Feb 2024' is not a date"),
        ("2024-02-30", "dates: day", "row 1: '2024-02-30' is not a date"),
        ("3 March", "dates: day", "is not a date"),
        ("13/02/24", "dates: day", "%d/%m/%y"),
        ("3 Mar 2019 13:00 pm", "dates: day", "is not a date"),
        ("3 Mar 2019 10:00 IST", "dates: day", "the zone IST"),
        ("3 Mar 2019", "dates: dya", "Did you mean 'day'?"),
    ],
)
def test_what_is_unclear_is_an_error(cell, options, words):
    assert words in refusal(table(["2024-01-01", cell], options))


@pytest.mark.parametrize(("options", "select"), [("", "{expr: year(day)}"), ("dates: day", "day")])
def test_an_ambiguous_date_is_never_skipped(options, select):
    text = table(["13/02/2024", "01/02/2024"], options, select, "on_error: skip")
    assert "`day_first`" in refusal(text)


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S", "%b %d, %Y %I:%M:%S %p"])
def test_functions_agree_with_python(pattern):
    seconds = random.Random(0).sample(range(6 * 10**9), 200)
    moments = [datetime(1900, 1, 1) + timedelta(seconds=each) for each in seconds]
    names = [
        "year",
        "month",
        "day",
        "hour",
        "minute",
        "second",
        "weekday",
        "dayofyear",
        "timestamp",
    ]
    select = "[" + ", ".join(f"{{expr: {name}(day)}}" for name in names) + "]"
    assert values([each.strftime(pattern) for each in moments], "", select) == [
        [*each.timetuple()[:8], (each - datetime(1970, 1, 1)).total_seconds()] for each in moments
    ]


def test_month_takes_a_name():
    assert values(["January", "sep", "2020-03-01"], "", "{expr: month(day)}") == [1, 9, 3]


def test_sorting_splitting_skipping_and_serving():
    Path("t.csv").write_text("day,n\n1.2.2024,1\n2.1.2024,2\nsoon,3\n3.12.2023,4\n")
    found = build("""
        from: t.csv
        format: {name: csv, dates: day, day_first: true}
        sources:
          x: {select: [n, {expr: month(day)}]}
          day: {select: day}
        on_error: skip
        sort: [day]
        splits: {where: {test: "day >= '2024-02-01'", train: rest}}
    """)
    assert lists(found, "x") == {"train": [[4, 12], [2, 1]], "test": [[1, 2]]}
    new = dataprep.preprocessor("out.hdf5")(
        {"n": [7, 8], "day": ["5.6.2025", datetime(2025, 7, 1)]}
    )
    assert new["x"].tolist() == [[7, 6], [8, 7]]
    assert new["day"][0] == "2025-06-05"


@pytest.mark.parametrize(("options", "select"), [("dates: day", "day"), ("", "{expr: year(day)}")])
@pytest.mark.parametrize("wrong", ["2019-02-30", "0000-00-00"])
def test_a_day_that_does_not_exist_among_many_that_do(options, select, wrong):
    message = refusal(table(["2019-02-28"] * 2000 + [wrong], options, select))
    assert f"row 2000: {'year(day): ' * (not options)}'{wrong}' is not a date" in message
