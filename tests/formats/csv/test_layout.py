"""Delimited files as people save them."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep.errors import DataprepError
from dataprep.formats import lines
from tests.formats.tables import column, read
from tests.support.commands import ROOT

pytestmark = pytest.mark.filterwarnings("error::dataprep.errors.DataprepWarning")

CLEAN = "name,age,weight\nAnn Lee,34,61.5\nZoë,51,80.25\nBo,27,70\n"
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " ,\t "),
    "padded quotes": CLEAN.replace("Zoë,51", ' "Zoë" , " 51" '),
    "capitals": CLEAN.replace("name,age,weight", "NAME,Age,Weight "),
    "empty rows": "\n" + CLEAN.replace("Zoë", "\n  \n,,\n , , \nZoë") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty column below the header": CLEAN.replace("\n", ",\n").replace("weight,", "weight"),
    "title": "Patients in 2024\n\n" + CLEAN,
    "padded title": "Patients,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-02\nRows,3\n" + CLEAN,
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "repeated header": CLEAN.replace("Bo", "\ufeffname,age,weight\nBo"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(("name", "numbers"), [("name", ("age", "weight")), ("0", "1:")])
def test_gives_the_result_of_the_clean_file(text, name, numbers):
    assert read(text, name) == ["Ann Lee", "Zoë", "Bo"]
    assert read(text, numbers) == [[34, 61.5], [51, 80.25], [27, 70]]


CELLS = st.text('ab1 ,;"\né', max_size=6).map(lambda text: text.strip(" ") or "x")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=40), st.sampled_from(",;\t"))
def test_reads_what_pythons_csv_writes_wherever_the_pieces_end(monkeypatch, table, delimiter):
    monkeypatch.setattr(lines, "PIECE_BYTES", 40)
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("p", "q"), *table])
    try:
        found = read(text.getvalue(), ("p", "q"), "str", delimiter=delimiter)
    except DataprepError as error:  # Each line of a cell may happen to look like a row.
        assert "If the lines are one row" in str(error)
        found = read(text.getvalue(), ("p", "q"), "str", delimiter=delimiter, quote='"')
    assert found == [list(row) for row in table]


@given(st.lists(st.sampled_from(['5" x', 'a""b', '"c,""d"""', '""', '"e\n"', '""""', "f"])))
def test_quotes_mean_what_they_mean_to_pythons_csv(cells):
    text = "p,q,r\n" + "".join(f"1,{cell},{cell}\n" for cell in cells)
    assert read(text, ("p", "q", "r"), "str") == list(csv.reader(io.StringIO(text)))[1:]


def test_real_digits_keep_their_first_row():
    packed = (ROOT / "configs/data/digits.csv.gz").read_bytes()
    expected = np.loadtxt(io.BytesIO(gzip.decompress(packed)), delimiter=",")
    assert read(packed, "0:64", "uint8") == expected[:, :64].tolist()


@pytest.mark.parametrize(
    ("text", "select", "options", "expected"),
    [
        ("5.1,3.5,Iris-setosa\n4.9,3.0,Iris-setosa\n\n", "0:2", {}, [[5.1, 3.5], [4.9, 3]]),
        ("0 1 1\n1 0 0\n", None, {}, [[0, 1, 1], [1, 0, 0]]),
        ("490\n361\n171\n", None, {}, [490, 361, 171]),
        ("1.jpg 0\r\n2.jpg 2\r\n", "1", {}, [0, 2]),
        ("0,1,2\n3,4,5\n", "0", {}, [0, 3]),
        ("1,2\n", None, {}, [[1, 2]]),
        ("a.jpg,cat\nb.jpg,dog\nc.jpg,cat\n", "1", {}, ["cat", "dog", "cat"]),
        ("Who,Measured,Measured\n" + CLEAN, "age", {}, [34, 51, 27]),
        ('x\na\n""\nb\n', "x", {}, ["a", "", "b"]),
        ("x\n1\n2\n", None, {}, [1, 2]),
        (",x\n0,5\n1,6\n", "1", {}, [5, 6]),
        ("land,2019,2020\nNL,1,2\n", "2020", {}, [2]),
        ("text\nhello there\nyes we can\n", "text", {}, ["hello there", "yes we can"]),
        ("1,2\n3,4\n", "b", {"names": ["a", "b"]}, [2, 4]),
        ("x,y\n3,4\n", "b", {"names": ["a", "b"], "header": True}, [4]),
        ("a,b\n3,4\n", "b", {"names": ["a", "b"]}, [4]),
        ("x,y\n3,4\n", "1", {"header": False, "missing": ["y"], "dtype": "str"}, ["y", "4"]),
        ("1,2\n3,4\n5,6\n", "0", {"skip_rows": 1, "skip_footer": 1}, [3]),
        ("# a,b\nx,y\n# c\n1,2\n", "y", {"comment": "#"}, [2]),
        ('x\ty\n"a" b\t1\n', "x", {"quote": "none"}, ['"a" b']),
        ("x,y\n'a,b',1\n", "x", {"quote": "'"}, ["a,b"]),
        ('x y\n "a  b"\t 1\n', "x", {"delimiter": "whitespace"}, ["a  b"]),
        ("x,y\nTotal,1\nPart,2\nTotal,3\n", "y", {}, [1, 2, 3]),
        ("x,y\nA,1\nTotal,1\n", "y", {"skip_footer": 0}, [1, 1]),
        ("4\n5\n6\n15\n", None, {"skip_footer": 0}, [4, 5, 6, 15]),
        ("4\n5\n6\n15\n", None, {"skip_footer": 1}, [4, 5, 6]),
        ("0\n1\n2\n3\n", None, {}, [0, 1, 2, 3]),
        ("4,1\n5,7\n6,2\n15,3\n", None, {}, [[4, 1], [5, 7], [6, 2], [15, 3]]),
        ("2019,2020\n5,7\n", "0", {"header": True}, [5]),
        ("2019,2020\n5,7\n", "0", {"header": False}, [2019, 5]),
        ("1990,1994\n1985,2001\n", "0", {}, [1990, 1985]),
        ("1,2,3,4,5,6\n2,3,4,5,6,7\n", "0", {}, [1, 2]),
        ("0,0,0\n0.5,1,2\n", "0", {}, [0, 0.5]),
        (CLEAN.encode("cp1252"), "name", {"encoding": "cp1252"}, ["Ann Lee", "Zoë", "Bo"]),
        (CLEAN.encode("utf-16"), "name", {"encoding": "utf-16"}, ["Ann Lee", "Zoë", "Bo"]),
        ("cafe\u0301,x\n1,2\n", "Café", {}, [1]),
    ],
)
def test_rows_are_told_from_headers(text, select, options, expected):
    assert read(text, select, **options) == expected


def test_celebas_attributes_need_no_options():
    text = "2\r\nBald Male Young \r\n000001.jpg -1  1  1\r\n000002.jpg  1 -1 -1\r\n"
    assert read(text, "0") == ["000001.jpg", "000002.jpg"]
    assert read(text, "1:4") == [[-1, 1, 1], [1, -1, -1]]
    assert read(text, "Male", delimiter="whitespace", skip_rows=1, header=True) == [1, -1]


def test_adult_drops_its_incomplete_rows():
    text = "|1x3 Cross validator\n25, Private, 7, <=50K.\n18, ?, 10, >50K.\n\n"
    options = {"comment": "|", "missing": ["?"], "allow_missing": False}
    assert read(text, "0:3", skip=True, **options) == [["25", "Private", "7"], None]
    with pytest.raises(DataprepError, match="line 3, column 1: the value is missing"):
        read(text, "0:3", **options)


@pytest.mark.parametrize(
    ("text", "select", "message"),
    [
        ("cat,dog\nfox,hen\n", "0", "line 1 .cat, dog. could be a header.*`header`"),
        ("id,2019\n1,5\n2,6\n", None, "`header`"),
        ("0,1\n0.5,0.25\n", None, "`header`"),
        (",0,1\n0,5,6\n", None, "`header`"),
        ("2019,2020\n5,7\n", None, "line 1 .2019, 2020. could be a header"),
        (",2020,2015,2010\nNL,5,7,8\n", "1:4", "`header`"),
        ("400,402,404\n0.5,0.25,0.1\n", None, "`header`"),
        ("0,1,2,3,4,5\n0,0,13,255,9,0\n", None, "`header`"),
        ("1,2\n3,4\nx,y\n5,6\n", "x", "skip_rows: 2"),
        ("Title,\n1,2\n3,4\n", "0", "line 1.*a title.*`skip_rows: 1`"),
        ("0\n1,2\n3,4\n", "0", "line 1: expected 2 cells, but found 1"),
        ("a,b\n1,2,3\n4,5,6\n", "a", "expected 2 cells"),
        ('a,b\n"x\ny",1\n2\n', "a", "line 4: expected 2 cells, but found 1"),
        (CLEAN.replace("Ann", ",years,kg\nAnn"), "age", "line 2.*units or a second header"),
        (CLEAN.replace("Ann", ",,kg\nAnn"), "age", "line 2.*units or a second header"),
        (CLEAN.replace("Ann", ",-,-\nAnn"), "age", "line 2.*units or a second header"),
        (
            "kind,heat,steam\nsensor,1,2\nday,,\n2020-01-01,0.5,7\n2020-01-02,0.7,8\n",
            "heat",
            "line 2.*a second header.*or to 3 to start at the data",
        ),
        ("id,label,text,,,\na,x,one,1,2,3\nb,y,two,4,5,7\n", "1", "line 1.*could be a header"),
        (CLEAN + "Total,112,211.75\n", "age", "line 5.*totals.*`skip_footer`"),
        (CLEAN + ",112,211.75\n", "age", "line 5.*totals.*`skip_footer`"),
        (CLEAN + "Yhteensä,112,211.8\n\n", "0:3", "line 5.*totals"),
        (CLEAN + ",,211.75\n", "1:3", "line 5.*totals"),
        ("4,0.33\n5,\n6,-0.33\n15,0\n", None, "line 4.*totals"),
        (CLEAN.replace("Zoë", '"Zoë'), "age", "line 3: a quote opens.*`quote: none`"),
        (CLEAN.replace("Zoë", '"Zoë').replace("Bo", '"Bo"'), "age", "line 3: a quote opens"),
        (CLEAN.encode("cp1252"), "age", "a.csv, line 3: this is not utf-8 text.*`encoding`"),
        (CLEAN.encode("utf-16"), "age", "`encoding`"),
        (CLEAN.encode("utf-16-le").replace(b"\xeb", b"e"), "age", "`encoding`"),
        (CLEAN, "wieght", "a.csv: there is no column 'wieght'. Did you mean 'weight'"),
        ("70,1\n2,3\n", "70", "positions run from 0 to 1"),
        ("street\nElm 12\nOak 5\nAsh 7\n", "street", "`delimiter`"),
        (CLEAN, "3", "positions run from 0 to 2"),
        (CLEAN, "0:9", "out of range"),
        ("1,2\n3,4\n", "age", "have no names"),
        ("age,AGE\n1,2\n", "Age", "positions 0, 1"),
        ("\n\n", None, "holds no rows"),
        ("", None, "holds no rows"),
    ],
)
def test_a_doubt_is_a_message_with_the_cause(text, select, message):
    with pytest.raises(DataprepError, match=message):
        read(text, select)


@given(st.lists(st.tuples(st.integers(50, 99), st.integers(-99, 99)), min_size=5, max_size=60))
def test_totals_are_noticed_however_the_file_is_cut(rows):
    text = "a,b\n" + "".join(f"{a},{b}\n" for a, b in rows)
    totals = ",".join(str(sum(values)) for values in zip(*rows, strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "PIECE_BYTES", 32)
        assert read(text) == list(map(list, rows))
        with pytest.raises(DataprepError, match=f"line {len(rows) + 2}: .*totals"):
            read(text + totals)


def test_an_exact_name_beats_a_similar_one_and_a_position():
    assert read("age,AGE,0\n1,2,3\n", ("AGE", "0", "-3")) == [[2, 3, 1]]


def test_a_bad_row_keeps_its_place_and_has_no_say_in_the_types():
    assert read("a,b\n1,2\noops\n3,4,5\n6,7\n8,9\n", "a", skip=True) == [1, None, None, 6, 8]


def test_blank_lines_inside_a_single_column_are_counted(caplog):
    caplog.set_level("INFO", "dataprep")
    assert read("x\n1\n\n2\n\n") == [1, 2]
    assert "skipped blank lines" in caplog.text and "(1)" in caplog.text


@pytest.mark.parametrize("select", [None, "0:2", ("a", "b")])
def test_columns_that_move_in_a_second_file_are_followed(select):
    assert read(["a,b\n1,2\n", "B;A\n4;3\n"], select) == [[1, 2], [3, 4]]


def test_files_with_other_columns_are_not_joined_in_silence():
    with pytest.raises(DataprepError, match=r"b\.csv: its columns differ"):
        read(["a,b\n1,2\n", "a,c\n3,4\n"])
    with pytest.raises(DataprepError, match="gives 3 columns"):
        read(["1,2\n", "3,4,5\n"])
    with pytest.raises(DataprepError, match="hold c here, but b in the first file"):
        read(["a,b\n1,2\n", "a,c\n3,4\n"], "1")


def test_five_thousand_columns():
    values = np.arange(15_000).reshape(3, -1)
    text = "\n".join(",".join(map(str, row)) for row in [[f"c{n}" for n in range(5000)], *values])
    assert read(text) == values.tolist()


@pytest.mark.parametrize("start", ["a,b\n", "a,b\n1,x\n2,y\n"])
def test_a_cell_may_be_larger_than_many_pieces(start):
    cell = "word, word\n" * 500_000
    assert read(f'{start}3,"{cell}"\n4,z\n', "b")[-2:] == [cell, "z"]


def test_a_row_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 2 << 20)
    with pytest.raises(DataprepError, match="line 3: the row is longer than the limit of 2 MB"):
        column("a,b\n1,2\n" + "x" * (8 << 20), "a")


@pytest.mark.parametrize(
    "cells",
    [
        ["you are all bad", "what a nice day", "I like this one", "so it goes, then"],
        ["a.png", "b.png", "c.png", "d.png"],
        ["red", "blue", "red", "blue"],
        ["idiot", "table", "river", "moron"],
    ],
)
@pytest.mark.parametrize("name", ["input", "Word"])
def test_a_header_is_not_taken_for_data_because_a_class_has_its_name(cells, name):
    rows = "".join(f"{c}\t{k}\n" for c, k in zip(cells, ["hate", "no", "no", "hate"], strict=True))
    with pytest.raises(DataprepError, match="could be a header"):
        read(f"{name}\thate\n" + rows, "1")
    assert read(f"{name}\thate\n" + rows, "1", header=True) == ["hate", "no", "no", "hate"]
    assert read(rows, "1") == ["hate", "no", "no", "hate"]


def test_padded_columns_need_few_numbers_and_padded_prose_stays_whole():
    text = "a/1.png  1.0    mono\na/2.png  0.333  poly\na/3.png  0.0    mono\n"
    assert read(text, "2", header=False) == ["mono", "poly", "mono"]
    lines = ["It is 5.  Go.", "No.  It is not 6 yet.", "So.  Wait."]
    assert read("\n".join(lines), "0", header=False) == lines
