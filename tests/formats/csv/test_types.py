"""Cells change type, or become missing, only as the recipe says."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats import lines
from tests.formats.tables import column, read, rows
from tests.support.commands import DATAPREP
from tests.support.recipes import build, refusal

pytestmark = pytest.mark.filterwarnings("error::dataprep.errors.DataprepWarning")


def table(*cells, delimiter=","):
    return "".join(f"{n or 'n'}{delimiter}{cell}\n" for n, cell in enumerate(["x", *cells]))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 1000)


@pytest.mark.parametrize(
    "cells",
    [
        ["010", "11"],
        ["0x1F", "0x20"],
        ["NA", "no"],
        ["true", "false"],
        ["2024-01-02", "31.01.2024"],
        [str(2**63), "1"],
        ["12e4567", "1e999"],
        ["1_000", "1d5"],
    ],
)
def test_what_a_number_would_change_stays_text(cells):
    assert read(table(*cells), "x") == cells


@pytest.mark.parametrize(
    ("cells", "dtype", "stored", "expected"),
    [
        ([2**53 + 1, -(2**63)], None, "int64", [2**53 + 1, -(2**63)]),
        (["+1", "-1", "0"], None, "int64", [1, -1, 0]),
        (["1", "2.5", "0e0", ".5", "-inf"], None, "float64", [1, 2.5, 0, 0.5, -np.inf]),
        (["1e300", "3"], None, "float64", [1e300, 3]),
        (["010", "12.0", "1e2"], "uint8", "uint8", [10, 12, 100]),
        ([2**64 - 1, "1.0"], "uint64", "uint64", [2**64 - 1, 1]),
        (["0.1", "16777217"], "float32", "float32", [float(np.float32(0.1)), 2**24]),
        (["1", "2"], "float32", "float32", [1, 2]),
        (["1", "16777217"], "float32", "int64", [1, 2**24 + 1]),
        (["TRUE", "false", "1"], "bool", "bool", [True, False, True]),
        (["1.50", "+2", ""], "str", "str", ["1.50", "+2", ""]),
    ],
)
def test_numbers_are_exact(cells, dtype, stored, expected):
    found = column(table(*cells), "x", dtype)
    assert (found.field.type_name, rows(found)) == (stored, expected)


@given(st.lists(st.floats(allow_nan=False) | st.integers(-(2**53), 2**53), min_size=1))
def test_what_python_prints_reads_back(values):
    assert read(table(*values), "x") == values


@given(st.text("0123456789+-.eExinfa", min_size=1, max_size=5))
def test_a_cell_reads_the_same_beside_plain_and_unusual_numbers(cell):
    """Plain numbers take a shortcut, which a padded one closes."""

    def outcome(neighbour):
        try:
            return repr(read(table(cell, neighbour), "x", "float64"))
        except DataprepError as error:
            return str(error)

    assert outcome("1") == outcome('" 1"')


@pytest.mark.parametrize(
    ("cell", "dtype", "message"),
    [
        ("300", "uint8", "300 cannot be stored as uint8"),
        ("-1", "uint64", "-1 cannot be stored as uint64"),
        ("2.5", "int64", "2.5 cannot be stored as int64"),
        ("1e300", "float32", "cannot be stored as float32"),
        ("", "int32", "the value is missing"),
        ("n/a", "float32", "'n/a' is not a number.*`missing`"),
        ('"1,234.5"', "float32", "'1,234.5' looks like a number.*`thousands`"),
    ],
)
def test_a_value_that_the_declared_type_cannot_hold_is_named(small_pieces, cell, dtype, message):
    text = table(*[1] * 500, cell, 1)
    with pytest.raises(DataprepError, match=f"a.csv, line 502, column 'x': .*{message}"):
        read(text, "x", dtype)
    assert read(text, "x", dtype, skip=True) == [1] * 500 + [None, 1]


def test_a_late_fraction_widens_every_row_of_every_file():
    found = column([table(*range(200_000)), table(*range(200_000), 2.5), table(7)], "x")
    assert found.field.dtype == np.float64
    assert rows(found) == [*range(200_000), *range(200_000), 2.5, 7]


def test_a_late_word_keeps_every_cell_as_typed(small_pieces):
    cells = ["1.50"] * 500 + ["soon"] + ["2"] * 500
    assert read(table(*cells), "x") == cells


def test_a_stray_word_among_numbers_stops_a_build_until_it_is_settled():
    Path("t.csv").write_text(table(1, 2, "soon", 4))
    text = "sources: {v: {from: t.csv, select: x}}"
    assert "line 4, column 'x': 'soon' is not a number" in refusal(text)
    as_text = build(text, "--set sources.v.dtype=str")["all"]["v"]
    assert as_text.tolist() == ["1", "2", "soon", "4"]
    as_numbers = build(text, "--set 'format={name: csv, missing: [soon]}'")["all"]["v"]
    np.testing.assert_equal(as_numbers, [1, 2, np.nan, 4])


def test_a_column_may_start_empty(small_pieces):
    assert read(table(*[""] * 500, "word"), "x") == [""] * 500 + ["word"]


def test_missing_numbers_become_nan_and_are_counted_once(small_pieces):
    with pytest.warns(DataprepWarning, match=r"line 502, column 'x'.*NaN \(2 missing") as caught:
        found = read(table(*[1] * 500, "", "NA", 2), "x", missing=["NA"])
    np.testing.assert_equal(found, [1] * 500 + [np.nan, np.nan, 2])
    assert len(caught) == 1


@pytest.mark.parametrize("other", ["0.5", ""])
def test_a_large_integer_is_never_rounded_unasked(other):
    with pytest.raises(DataprepError, match=r"line 2, column 'x'.*too large to stay exact"):
        read(table(2**53 + 1, other), "x")


def test_numbers_beside_text_are_spelt_for_python():
    with pytest.warns(DataprepWarning, match="1 missing"):
        found = read("a;b\n1,5;1,5 kg\n;?\n", None, missing=["?"], header=True)
    assert found == [["1.5", "1,5 kg"], ["nan", ""]]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1,234.5", "1,000", "7"], {"thousands": ","}),
        (["1.234,5", "1.000", "7"], {"thousands": "."}),
        (["1\u202f234,5", "1 000", "7,0"], {"thousands": "space"}),
        (["1'234.5", "1'000", "7"], {"thousands": "'"}),
        (["1234,500", "1000,000", "7,000"], {"decimal": ","}),
    ],
)
def test_marks_follow_the_options(cells, options):
    assert read(table(*cells, delimiter=";"), "x", **options) == [1234.5, 1000, 7]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table("1.234", "5", delimiter=";"), {}),
        (table("1,234", "5", delimiter=";"), {}),
        (table("2,5", "1.234", delimiter=";"), {}),
        (table(*[1] * 500, "2,5", delimiter=";"), {}),
        (table("8,20", "3", delimiter="\t"), {}),
        (table('"1,200"', "3"), {}),
        (table('"1,20"', "3"), {"thousands": ","}),
    ],
)
def test_doubtful_marks_are_never_guessed(text, options):
    with pytest.raises(DataprepError, match=r"`decimal` (and|or) `thousands`"):
        read(text, "x", **options)


def test_reading_does_not_import_pandas():
    Path("pandas.py").write_text("raise SystemExit('pandas was imported')")
    Path("a.csv").write_text('a,b,c\n1,"x",\n2.5,?,"1,000"\n3\n4,y,5\n')
    Path("r.yaml").write_text(
        "{from: a.csv, format: {name: csv, thousands: ',', missing: '?'}, on_error: skip,"
        " sources: {all: {}, a: {select: a}}}"
    )
    subprocess.run([*DATAPREP, "to-h5", "r.yaml"], check=True)


def test_a_hexadecimal_id_is_no_number_with_an_exponent():
    assert read("a,b\n73928e03,1e5\n73928000,25e2\n", "a") == ["73928e03", "73928000"]
    assert read("a,b\n73928e03,1e5\n73928000,25e2\n", "b") == [100000, 2500]


def test_truth_values_as_pandas_writes_them_are_numbers_for_a_numeric_dtype():
    assert read("x,f\n1,True\n2,false\n", "f", "uint8") == [1, 0]
    Path("a.csv").write_text("x,f\n1.5,True\n2,FALSE\n3,\n4,true\n")
    plain = {"s": {"select": ["x", "f"], "dtype": "float32"}}
    with pytest.warns(DataprepWarning, match="became NaN"):
        dataprep.to_h5({"from": "a.csv", "sources": plain}, "plain.hdf5")
    expected = [[1.5, 1], [2, 0], [3, np.nan], [4, 1]]
    np.testing.assert_array_equal(dataprep.load("plain.hdf5")[:]["s"], expected)
    served = dataprep.preprocessor("plain.hdf5")({"x": ["1.5", "2"], "f": ["True", "FALSE"]})
    assert served["s"].tolist() == expected[:2]


def test_a_truth_value_among_numbers_is_a_stray_word():
    with pytest.raises(DataprepError, match="'TRUE' is not a number"):
        read(table(2.5, 7, "TRUE", 3), "x", "float32")
