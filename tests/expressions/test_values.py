"""Expressions give what Python gives, and with missing values what SQLite does."""

import math
import sqlite3
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataprep import DataprepError
from dataprep.expressions import Expression, computed, verdicts
from dataprep.table import Bad, fail
from dataprep.table.lists import column_of_examples, exact_array

NAN = math.nan


def table_of(columns):
    return {n: column_of_examples([*map(exact_array, values)]) for n, values in columns.items()}


def compute(text, make=computed, reject=fail, **columns):
    rows = len(next(iter(columns.values())))
    column = make(Expression.parse(text), table_of(columns), rows, reject)
    return [getattr(each, "item", lambda: each)() for each in column.take(range(rows))]  # noqa: B023


def arithmetic(inner):
    return st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "//", "%"]), inner)


WHOLE = st.integers(-5, 5) | st.sampled_from([2**31, 2**62, 2**63 - 1, -(2**63), 3037000500])


@settings(max_examples=300)
@given(
    st.sampled_from(["a + b", "a - b", "a * b", "a // b", "a % b", "-a", "abs(a)", "a ** 2"]),
    WHOLE,
    WHOLE,
)
def test_whole_numbers_are_exact_or_bad_but_never_wrap(text, a, b):
    (found,) = compute(text, reject=Bad, a=[a], b=[b])
    if b == 0 and {"/", "%"} & set(text):
        assert "division by zero" in found.reason
    elif -(2**63) <= (expected := eval(text)) < 2**63:
        assert (found, type(found)) == (expected, int)
    else:
        assert "overflows" in found.reason


@settings(max_examples=200)
@given(
    st.recursive(st.sampled_from(["a", "b", "2", "-1.5"]), arithmetic, max_leaves=5),
    st.integers(-50, 50),
    st.floats(-100, 100).map(lambda x: round(x, 2)),
)
def test_arithmetic_is_pythons(text, a, b):
    (found,) = compute(text, reject=Bad, a=[a], b=[b])
    try:
        assert found == eval(text)
    except ZeroDivisionError:
        assert "division by zero" in found.reason


COMPARISONS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["a", "b", "a + b"]),
    st.sampled_from(["<", "<=", "==", "!=", ">"]),
    st.sampled_from(["b", "1"]),
) | st.sampled_from(["a in (0, 2)", "b not in (1, 2)", "missing(a)", "t == 'x'", "t in ('y', 'z')"])
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
        | inner.map("(not {})".format)
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(CONDITIONS)
def test_missing_values_are_unknown_as_in_sql(text):
    values = [0, 1, 2, None]
    rows = [(a, b, t) for a in values for b in values for t in ("x", "y", None)]
    with sqlite3.connect(":memory:") as database:
        database.execute("create table rows (a, b, t)")
        database.executemany("insert into rows values (?, ?, ?)", rows)
        query = f"select {text.replace('missing(a)', '(a is null)')} from rows"
        expected = [verdict for (verdict,) in database.execute(query)]
    a, b, t = zip(*rows, strict=True)
    columns = {n: [NAN if v is None else v for v in own] for n, own in {"a": a, "b": b}.items()}
    columns["t"] = [word or "" for word in t]
    assert [None if v != v else v for v in compute(text, **columns)] == expected
    assert compute(text, verdicts, **columns) == [verdict == 1 for verdict in expected]


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("log(x)", [1, 10], [0, math.log(10)]),
        ("log1p(x) + exp(x) + sqrt(x)", [4.0], [math.log1p(4) + math.exp(4) + 2]),
        ("log2(x) + log10(x) + sin(x) - cos(x)", [1], [math.sin(1) - math.cos(1)]),
        ("x ** -1", [2], [0.5]),
        ("round(x)", [0.5, 1.5, -2.6], [0, 2, -3]),
        ("round(x, 2)", [2.675, 0.125], [round(2.675, 2), round(0.125, 2)]),
        ("floor(x) + ceil(x) + int(x)", [-1.5], [-2 - 1 - 1]),
        ("min(x, 2) + max(x, 0, 1)", [5, -1], [7, 0]),
        ("coalesce(x, 7)", [NAN, 1.5], [7, 1.5]),
        ("1 / x if x != 0 else 0", [0, 4], [0, 0.25]),
        ("x != 0 and 1 / x > 0.3", [0, 2, 4], [False, True, False]),
        ("0 < x <= 2", [0, 2, 3], [False, True, False]),
        ("'big' if x > 1 else 'small'", [2, 1, NAN], ["big", "small", ""]),
        ("x == 0.1", np.float32([0.1, 0.2]), [True, False]),
        ("x in [0.1, 3]", np.float32([0.1, 0.2, 3]), [True, False, True]),
        ("x == 9007199254740992.0", [2**53 + 1, 2**53], [False, True]),
        ("x + 1", np.uint8([255]), [256]),
        ("(x > 1) + (x > 2)", [1, 2, 3], [0, 1, 2]),
        ("len(x)", ["", "añb"], [0, 3]),
        ("upper(strip(x)) + '!' + lower(x)", [" É"], ["É! é"]),
        ("replace(x, '$', '')", ["$1"], ["1"]),
        ("float(x) + int(x)", ["2", "-3"], [4, -6]),
        ("str(x)", [3.0, 0.5], ["3", "0.5"]),
        (r"matches(x, '^a\d+$')", ["a12", "ba1"], [True, False]),
        ("extract(x, '^([a-z]+)_')", ["ann_07_b", "7_a_", ""], ["ann", "", ""]),
        (r"extract(x, '(\d+)|z')", ["a\n12 34\n", "é5", "z"], ["12", "5", ""]),
        ("missing(extract(x, '(a)$'))", ["ba", "ab"], [False, True]),
        ("matches(x, '(a+)+b')", ["a" * 500], [False]),
        ("startswith(x, 'a') or endswith(x, 'z') or 'm' in x", list("azmb"), [1, 1, 1, 0]),
        ("x == 'caf\u00e9'", ["cafe\u0301"], [True]),
        ("not x", ["True", "false"], [False, True]),
        ("int(x) + float(x)", ["True", "false"], [2, 0]),
        ("x == true", ["TRUE", "False"], [True, False]),
        ("len(x) + x[0] + x[-1]", [[1, 2], [5]], [5, 11]),
        ("sum(x) + mean(x) + max(x) - min(x)", [[1, 3]], [8]),
        ("3 in x", [[1, 3], [2]], [True, False]),
        ("missing(x)", [[1, NAN], [1, 2]], [True, False]),
        ("height(x) * 10 + width(x)", [np.zeros((2, 3)), np.zeros((4, 1))], [23, 41]),
        ("x == 1", [[1], [2]], [True, False]),
        ('col("x") * 2', [2], [4]),
    ],
)
def test_functions_and_operators(text, x, expected):
    assert compute(text, x=x) == expected


@given(st.datetimes())
def test_dates(moment):
    parts = ["year", "month", "day", "hour", "minute", "second"]
    for part in parts:
        assert compute(f"{part}(x)", x=[str(moment)]) == [getattr(moment, part)]
    assert compute("weekday(x)", x=[moment.isoformat()]) == [moment.isoweekday() - 1]
    assert compute("date(x)", x=[str(moment)]) == [str(moment)[:10]]
    (seconds,) = compute("timestamp(x)", x=[str(moment)])
    assert seconds == pytest.approx((moment - datetime(1970, 1, 1)).total_seconds(), abs=1e-3)


def test_whole_numbers_become_floats_only_where_one_is_missing():
    assert type(compute("year(x)", x=["2020-01-02"])[0]) is int
    np.testing.assert_equal(compute("year(x)", x=["2020-01-02", ""]), [2020.0, NAN])
    np.testing.assert_equal(compute("x[1]", x=[[1, 2], [3]]), [2, NAN])


@pytest.mark.parametrize(
    ("text", "x", "words"),
    [
        ("1 + log(x)", [1, 0], r"row 1: log\(x\): it has no finite result for 0"),
        ("sqrt(x)", [-1], "no finite result for -1"),
        ("x * x", [1e200], "no finite result"),
        ("int(x)", [1e19], "overflows"),
        ("x + 0", np.uint64([2**63]), "overflows"),
        ("x if x > 0 else 0.5", [2**53 + 1], "too large to stay exact"),
        ("year(x)", ["2020-13-01"], "'2020-13-01' is not a date"),
        ("float(x)", ["one"], "'one' is not a number"),
        ("x and true", ["maybe"], "neither true nor false"),
        ("x > 1", ["a"], "compares text with a number"),
        ("x in ['a', 1]", ["a"], "compares text with a number"),
        ("x + 1", ["a"], "needs a number"),
        ("not x", [1], "needs true or false"),
        ("x == ''", ["a"], r"missing\(NAME\)"),
        ("1 if x > 0 else 'a'", [1], "text for some rows"),
        ("x > 1", [[1, 2]], "this is an array"),
        ("x[2]", [[1, 2]], "only 2 entries"),
    ],
)
def test_what_has_no_result(text, x, words):
    with pytest.raises(DataprepError, match=words):
        compute(text, x=x)
