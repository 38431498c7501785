"""Dates are compared in order of time, however they are spelt."""

import operator
import random
from datetime import datetime, timedelta

import pytest

from dataprep import DataprepError
from dataprep.expressions import verdicts
from tests.expressions.test_values import compute

SIGNS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, "==": operator.eq}
NOON = datetime(2019, 3, 25, 12)
MOMENTS = [NOON + timedelta(hours=6 * n) for n in random.Random(0).sample(range(-60, 60), 120)]


@pytest.mark.parametrize("pattern", ["%d %b %Y %H:%M", "%Y/%m/%d %I:%M %p", "%Y-%m-%dT%H:%M:%S"])
@pytest.mark.parametrize("sign", SIGNS)
def test_with_a_date_in_quotes(pattern, sign):
    x = [moment.strftime(pattern) for moment in MOMENTS]
    expected = [SIGNS[sign](moment, NOON) for moment in MOMENTS]
    assert compute(f"x {sign} '2019-03-25 12:00'", x=x) == expected
    assert compute(f"x {sign} 'March 25, 2019 12 pm'", x=x) == expected


def test_two_columns():
    a, b = MOMENTS[:60], MOMENTS[60:]
    texts = {"a": [f"{m:%d %b %Y %H:%M}" for m in a], "b": [*map(str, b)]}
    assert compute("a < b", **texts) == [*map(operator.lt, a, b)]
    assert compute("a < b", a=["ant", "2011-12"], b=["bee", "2010-13"]) == [True, False]


def test_a_zone_counts_where_both_sides_have_one():
    x = ["2020-01-01T01:00+05:00"]
    assert compute("x >= '2020-01-01'", x=x) == [True]
    assert compute("x >= '2020-01-01T00:00Z'", x=x) == [False]


def test_other_text_equals_no_date_and_has_no_order_among_them():
    x = ["3 Mar 2019", "soon", "NA", ""]
    assert compute("x == '2019-03-03'", verdicts, x=x) == [True, False, False, False]
    assert compute("x != '2019-03-03'", verdicts, x=x) == [False, True, False, False]
    assert compute("x in ['2019-03-03', 'soon']", verdicts, x=x) == [True, True, False, False]
    with pytest.raises(DataprepError, match="'soon' is not a date"):
        compute("x > '2019-03-03'", x=x)


def test_an_ambiguous_date_is_refused_on_either_side():
    with pytest.raises(DataprepError, match="`day_first`"):
        compute("x > '2019-03-03'", x=["01/02/2024"])
    with pytest.raises(DataprepError, match="could mean two days"):
        compute("x > '01/02/2024'", x=["2019-03-03"])
