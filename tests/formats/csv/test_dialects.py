"""Delimited files as R, pandas, Spark and Hive write them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats import Want, lines
from dataprep.formats.csv import Csv
from tests.formats.tables import column, read, rows
from tests.support.media import columns, inputs, write

NAMES = ["Ann, Jr", 'the "Boss"', "Bo"]
WRITTEN = {
    "write.csv": '"","name","age","mass"\n"1","Ann, Jr",34,61.5\n"2","the ""Boss""",NA,80.25\n'
    '"3","Bo",27,1e+02\n',
    "write.csv2": '"";"name";"age";"mass"\n"1";"Ann, Jr";34;61,5\n"2";"the ""Boss""";NA;80,25\n'
    '"3";"Bo";27;1e+02\n',
    "write.table": '"name" "age" "mass"\n"4" "Ann, Jr" 34 61.5\n"9" "the \\"Boss\\"" NA 80.25\n'
    '"2" "Bo" 27 100\n',
    "write.table with commas": '"name","age","mass"\n"1","Ann, Jr",34,61.5\n'
    '"2","the \\"Boss\\"",NA,80.25\n"3","Bo",27,100\n',
    "write.table without quotes": "name\tage\tmass\n1\tAnn, Jr\t34\t61.5\n"
    '2\tthe "Boss"\tNA\t80.25\n3\tBo\t27\t100\n',
    "pandas": ',name,age,mass\n0,"Ann, Jr",34.0,61.5\n1,"the ""Boss""",,80.25\n2,Bo,27.0,100.0\n',
    "Spark": 'name,age,mass\n"Ann, Jr",34,61.5\n"the \\"Boss\\"",,80.25\nBo,27,1.0E2\n',
    "Hive": 'name\1age\1mass\nAnn, Jr\00134\00161.5\nthe "Boss"\1\\N\00180.25\nBo\00127\001100.0\n',
    "two colons": 'name::age::mass\nAnn, Jr::34::61.5\nthe "Boss"::::80.25\nBo::27::100\n',
}


@pytest.mark.parametrize("text", WRITTEN.values(), ids=WRITTEN)
def test_each_writers_file_needs_no_option(text):
    assert read(text, "name") == NAMES
    with pytest.warns(DataprepWarning, match="line 3, column 'age'.*NaN"):
        found = read(text, ("age", "mass"))
    np.testing.assert_equal(found, [[34, 61.5], [np.nan, 80.25], [27, 100]])


def test_write_table_of_words_and_of_one_column():
    assert read('"a" "b"\n"1" "x y" "z"\n"2" "v" "w"\n', "a") == ["x y", "v"]
    assert read('"x"\n"1" 0.5\n"2" 0.25\n', "x") == [0.5, 0.25]


def test_a_header_that_lacks_its_last_name_is_not_shifted():
    with pytest.raises(DataprepError, match="expected 2 cells"):
        read("t,volts\n1,0.5,9\n2,0.7,8\n", "volts")


def test_hives_null_is_missing_among_words_too():
    assert read("1\1oak\n2\1\\N\n", "1") == ["oak", ""]


CELLS = st.text('a1,:"\\\né', min_size=1, max_size=6)


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=20),
    st.sampled_from([csv.QUOTE_NONE, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_pythons_escapes_wherever_the_pieces_end(monkeypatch, table, quoting):
    monkeypatch.setattr(lines, "PIECE_BYTES", 40)
    text = io.StringIO()
    writer = csv.writer(text, escapechar="\\", doublequote=False, quoting=quoting)
    writer.writerows([("p", "q"), *table])
    options = {"delimiter": ",", "quote": '"', "escape": "backslash"}
    assert read(text.getvalue(), ("p", "q"), "str", **options) == [list(row) for row in table]


def test_a_backslash_is_text_unless_the_quotes_need_it():
    assert read('n,path\n1,"C:\\data\\"\n2,a\\\\b\n', "path") == ["C:\\data\\", "a\\\\b"]
    with pytest.raises(DataprepError, match="a quote opens a cell"):
        read(WRITTEN["Spark"], "name", escape="none")


def test_lines_are_counted_past_an_escaped_line_end():
    with pytest.raises(DataprepError, match="line 4: expected 2 cells"):
        read("a,b\n1,x\\\ny\n2\n3,z\n", "a", escape="backslash")


@given(
    st.lists(st.lists(st.text("a1,é", min_size=1, max_size=4), min_size=3, max_size=3), min_size=1),
    st.sampled_from(["::", "||", "~|~", "§", " | "]),
)
def test_a_delimiter_may_have_several_characters(monkeypatch, table, delimiter):
    monkeypatch.setattr(lines, "PIECE_BYTES", 40)
    text = "".join(delimiter.join(row) + "\n" for row in table)
    assert read(text, None, "str", delimiter=delimiter, header=False, skip_footer=0) == table


def test_two_colons_are_told_from_the_signs_inside_titles():
    text = '1::Heat: Part 2, The (1995)::War|Drama\n2::"a::b"::Comedy\n3::Up (2009)::War|Crime\n'
    assert read(text, "1") == ["Heat: Part 2, The (1995)", "a::b", "Up (2009)"]
    assert read("std::map\nstd::set\n", header=False) == ["std::map", "std::set"]


@pytest.mark.parametrize("delimiter", ["comma", "\\s+", "\\x01", "", "\n"])
def test_a_name_or_pattern_is_no_delimiter(delimiter):
    with pytest.raises(ValueError, match="one ASCII character"):
        Csv(delimiter=delimiter)


@pytest.mark.parametrize(("header", "empty"), [("", ""), ("a,b\n", ""), ("a,b\n", "a,b\n")])
def test_empty_parts_hold_no_rows(header, empty):
    found = column([empty, f"{header}1,2\n3,4.5\n", empty], "0:2")
    assert rows(found) == [[1, 2], [3, 4.5]]


@pytest.mark.parametrize("header", ["", "x,y\n"])
def test_folders_of_partitions_are_columns(header):
    files = inputs(
        write("t/kind=cat/year=2020/part-0.csv", f"{header}1,2\n3,5\n"),
        write("t/kind=cat/year=2021/part-0.csv", ""),
        write("t/kind=sea%20lion/year=2021/part-0.csv", f"{header}6,7\n"),
    )
    found = columns(files, {"all": Want(), "kind": Want("kind"), "mix": Want(("year", "1"))})
    assert rows(found["all"]) == [[1, 2], [3, 5], [6, 7]]
    assert rows(found["kind"]) == ["cat", "cat", "sea lion"]
    assert rows(found["mix"]) == [[2020, 2], [2020, 5], [2021, 7]]
