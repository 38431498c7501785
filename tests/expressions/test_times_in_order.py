"""Times and dates are never put in order as text."""

import pytest

from tests.support.media import write
from tests.support.recipes import build, lists, refusal

TABLE = "from: t.csv\nsources: {n: {select: n}}\n"


@pytest.mark.parametrize("times", [("1:30 PM", "12:05 am", "9:05 AM"), ("13:30", "0:05", "9:05")])
def test_times_of_day(times):
    write("t.csv", "t,n\n" + "".join(f"{t},{n}\n" for t, n in zip(times, (3, 1, 2), strict=True)))
    assert lists(build(TABLE + "sort: t"), "n") == {"all": [1, 2, 3]}
    assert lists(build(TABLE + "where: t < '10:00'"), "n") == {"all": [1, 2]}


@pytest.mark.parametrize("rule", ["where: a >= '01-Nov-17'", "where: a > b", "sort: a"])
def test_dates_that_need_a_pattern_stop_the_build_until_they_have_it(rule):
    write("t.csv", "a,b,n\n02-Sep-17,01-Nov-17,1\n01-Jan-18,01-Nov-17,5\n")
    assert "`dates: {COLUMN" in refusal(TABLE + rule)
    format = "\nformat: {name: csv, dates: {a: '%d-%b-%y', b: '%d-%b-%y'}}"
    built = build(TABLE + rule.replace("01-Nov-17", "2017-11-01") + format)
    assert lists(built, "n")["all"] == ([1, 5] if "sort" in rule else [5])


def test_numbers_with_signs_around_them_do_not_make_a_column_text():
    write("t.csv", "n,m\n10,1\n(200),1\n<5,1\n'-7,1\n(12),1\n40,1\n")
    assert "`dtype: str`" in refusal(TABLE)
    assert lists(build(TABLE.replace("n}", "n, dtype: str}")), "n")["all"][1] == "(200)"
