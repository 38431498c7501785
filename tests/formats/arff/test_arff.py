import io
import random

import arff
import numpy as np
import pytest
from scipy.io.arff import loadarff

from dataprep.errors import DataprepError
from dataprep.formats.arff import reader
from tests.formats import tables

HEADER = """% A comment, with an apostrophe: it's here.
@RELATION 'the weather'

@attribute\t'wind speed'\tREAL [0, 100]
@Attribute days integer % counted
@attribute sky{clear, 'light rain', "it's dark"}
@attribute note string
@DATA
"""


def read(text, *arguments, **options):
    return tables.read(text, *arguments, format="arff", **options)


def test_names_and_values_may_be_quoted_and_commented():
    text = HEADER + "1.5, 2, 'light rain', '50% a, b' % why\n\n% no row\n3\t4 clear 5%\n"
    assert read(text, ("wind speed", "days")) == [[1.5, 2], [3, 4]]
    assert read(text, "sky") == ["light rain", "clear"]
    assert read(text, "note") == ["50% a, b", "5%"]
    field = tables.column(text, "0:2", format="arff").field
    assert field.columns == ("wind speed", "days")


def test_a_question_mark_is_missing_unless_it_is_quoted():
    text = HEADER + "?,?,?,'?'\n1,2,clear,?\n"
    np.testing.assert_equal(read(text, "days"), [np.nan, 2])
    assert read(text, ("sky", "note")) == [["", "?"], ["clear", ""]]
    assert read(text, "days", skip=True, allow_missing=False) == [None, 2]


def test_a_sparse_row_leaves_out_zeros_and_first_values():
    text = HEADER + "{1 7, 3 'a b'}\n{}\n{0 2.5,2 'light rain'}\n1,2,clear,x\n"
    assert read(text, "0:2") == [[0, 7], [0, 0], [2.5, 0], [1, 2]]
    assert read(text, "sky") == ["clear", "clear", "light rain", "clear"]


def test_numbers_lose_no_digit():
    assert read(HEADER + "1,2.5,clear,x\n", "days") == [2.5]
    assert read(HEADER + f"{2**53 + 1},2,clear,x\n", "wind speed") == [2**53 + 1]


@pytest.mark.parametrize(
    ("pattern", "typed", "expected"),
    [
        ("", "2001-04-03T12:12:13", "2001-04-03 12:12:13"),
        ("dd/MM/yyyy", "03/04/2001", "2001-04-03"),
        ("M/d/yyy", "4/3/2001", "2001-04-03"),
        ('"d MMM yyyy h:mm a"', "'3 Apr 2001 1:05 PM'", "2001-04-03 13:05:00"),
        ("\"yyyy-MM-dd'T'HH:mmZ\"", "2001-04-03T01:00+0200", "2001-04-02 23:00:00Z"),
    ],
)
def test_dates_become_iso_text(pattern, typed, expected):
    text = f"@relation r\n@attribute day date {pattern}\n@data\n{typed}\n?\nsoon\n"
    assert read(text, skip=True) == [expected, "", None]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2,clear", "line 10: expected 4 values, but found 3"),
        ("1,two,clear,x", "line 10, column 'days': 'two' is not a number"),
        ("1,2,fog,x", "line 10, column 'sky': 'fog' is not one of the declared values"),
        ("1,2,clear,'x", "line 10: cannot tell the values"),
        ("1,2,clear,x, {5}", "line 10: the row has a weight"),
        ("{4 1}", "line 10: there is no attribute 4"),
        ("{0 1, 1", "line 10: cannot tell the values"),
    ],
)
def test_a_bad_row_is_named_or_skipped(row, message):
    text = f"{HEADER}1,2,clear,x\n{row}\n3,4,clear,y\n"
    with pytest.raises(DataprepError, match=message):
        read(text, ("days", "sky"))
    assert read(text, ("days", "sky"), skip=True) == [["2", "clear"], None, ["4", "clear"]]


def test_relational_attributes_are_refused():
    with pytest.raises(DataprepError, match="line 2: the attribute 'bag' is of type relational"):
        read("@relation r\n@attribute bag relational\n@end bag\n@data\n")


@pytest.mark.parametrize("seed", range(3))
def test_what_liac_arff_writes_comes_back_across_batches(seed, monkeypatch):
    monkeypatch.setattr(reader, "_BATCH_ROWS", 7)
    draw = random.Random(seed)
    rows = [
        [draw.gauss(), "w" + "".join(draw.choices("a ,%'\"\\\té", k=draw.randrange(5)))]
        for _ in range(40)
    ]
    attributes = [("x", "REAL"), ("a word", "STRING")]
    text = arff.dumps({"relation": "r", "attributes": attributes, "data": rows})
    assert [list(row) for row in zip(read(text, "x"), read(text, "a word"), strict=True)] == rows


def test_plain_numbers_are_those_of_scipy():
    text = "@relation r\n@attribute a real\n@attribute b numeric\n@data\n1e-3,?\n-.5,+7\n"
    np.testing.assert_equal(read(text), np.array(loadarff(io.StringIO(text))[0].tolist()))
