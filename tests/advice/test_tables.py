"""Advice on CSV files, sheets and lines of text."""

import pandas as pd
import pytest
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from tests.support.advice import Case, Swap, each, follow, one
from tests.support.table_files import xlsx

IDS = pd.DataFrame({"id": [20240103], "price": [1.5]})


def csv(options, keys="select: a"):
    return one(f"from: t.csv, format: {{name: csv{options}}}, {keys}")


LARGE = 2**53 + 1
SHEET = xlsx([["a"], [1], [2]])


@each(
    *(
        Case(
            "select `{expr: float(COLUMN)}`",
            {name: save},
            f"{{from: {name}, "
            "sources: {x: {select: [<<id|{expr: float(id)}>>, price], dtype: float32}}}",
            [[20240104, 1.5]],
        )
        for name, save in {"t.csv": IDS.to_csv, "t.parquet": IDS.to_parquet}.items()
    ),
    Case(
        "`subtotals: skip`",
        {"t.csv": "shop,n\na,1\nb,2\nSubtotal,3\nc,4\nd,7\n"},
        "{from: t.csv, format: {name: csv<<|, subtotals: skip>>}, sources: {x: {select: n}}}",
        [1, 2, 4, 7],
    ),
    *(
        Case(
            "seem to be quoted with '",
            {"t.csv": f"kind;text\n{lines}"},
            f"{{from: t.csv, format: {{name: csv<<|, quote: {quote}>>}}, "
            "sources: {x: {select: text}}}",
            rows,
        )
        for lines, quote, rows in [
            ("a;'x; y'\nb;\"F\" is on\nc;'it''s'\n", '"\'"', ["x; y", '"F" is on', "it's"]),
            ("a;'x'\nb;'y'\nc;'z'\n", "'\"'", ["'x'", "'y'", "'z'"]),
        ]
    ),
    Case(
        "latin-1 takes any bytes",
        {"t.csv": b"a,b\n1,caf\xe9\n2,\x81\n"},
        "{from: t.csv, format: {name: csv, encoding: <<cp1252|latin-1>>}, "
        "sources: {x: {select: a}}}",
        [1, 2],
    ),
    Case(
        "`subtotals: keep`",
        {"t.csv": "shop,n\na,1\nb,2\nSubtotal,3\nc,4\nd,7\n"},
        "{from: t.csv, format: {name: csv<<|, subtotals: keep>>}, sources: {x: {select: n}}}",
        [1, 2, 3, 4, 7],
    ),
    Case(
        "`trim: true` to make them one",
        {"t.csv": "n,kind\n1,a\n2, a\n3,b\n4, b\n5,a\n6,b\n"},
        "{from: t.csv, format: {name: csv<<|, trim: true>>}, "
        "sources: {x: {select: kind, classes: auto}}}",
        [0, 0, 1, 1, 0, 1],
    ),
    Case(
        "set `skip_rows: 2`",
        {"t.csv": "1,2\n3,4\na,b\n5,6\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 2>>}, sources: {x: {select: b}}}",
        [6],
    ),
    Case(
        "`decimal` or `thousands`",
        {"t.csv": "a;b\n1.234;2.500\n3.100;4.750\n"},
        "{from: t.csv, format: {name: csv<<|, thousands: .>>}, sources: {x: {select: a}}}",
        [1234, 3100],
    ),
    Case(
        "set `names: ['a', 'b']`",
        {"1.csv": "a,b\n1,2\n", "2.csv": "3,4\n5,6\n"},
        "{from: '*.csv', format: {name: csv<<|, names: [a, b]>>}, sources: {x: {select: 1}}}",
        [2, 4, 6],
    ),
    Case(
        "is an amount. To read it as a number, give the format `unit: '%'`",
        {"t.csv": "a,b\n5%,1\n7.5%,2\n"},
        "{from: t.csv, format: {name: csv<<|, unit: '%'>>}, sources: {x: {select: [a, b]}}}",
        [[5, 1], [7.5, 2]],
    ),
    Case(
        "give it as the format's `unit`",
        {"t.csv": "a,b\n33g,1\n40g,1\n48g,1\n29g,1\n46g,1\n52,1\n"},
        "{from: t.csv, format: {name: csv<<|, unit: g>>}, sources: {x: {select: a}}}",
        [33, 40, 48, 29, 46, 52],
    ),
    Case(
        "Set `skip_rows: 1` to leave it out",
        {"t.csv": "Prices,\n1,2\n3,4\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 1>>}, sources: {x: {select: 0}}}",
        [1, 3],
    ),
    Case(
        "if the table starts there, set `skip_rows: 1`",
        {"t.csv": "a,b,c\n4,2,8,4,5,6,7\n7,1,5,2,9,3,3\n"},
        "{from: t.csv, format: {name: csv<<|, skip_rows: 1>>}, sources: {x: {select: 0}}}",
        [4, 7],
    ),
    Case(
        "Give the source `dtype: str`, or",
        {"t.csv": f"a\n{LARGE}\n0.5\n"},
        csv("", "select: a<<|, dtype: str>>"),
        [str(LARGE), "0.5"],
    ),
    Case(
        "`dtype: float64` to round it",
        {"t.csv": f"a\n{LARGE}\n0.5\n"},
        csv("", "select: a<<|, dtype: float64>>"),
        [float(LARGE), 0.5],
    ),
    Case(
        "was rounded. To keep it exact",
        {"t.csv": f"a,b\n{LARGE},1\n,2\n"},
        csv("", "select: a, dtype: <<float64|str>>"),
        [str(LARGE), ""],
        stops=False,
    ),
    Case(
        "with `dtype: int64` or",
        {"t.csv": f"a,b\n{LARGE},0.5\n"},
        csv("", "select: <<[a, b], dtype: float32|a, dtype: int64>>"),
        [LARGE],
    ),
    Case(
        "list it in the format's `missing`. Otherwise",
        {"t.csv": "a\n1\nnil\n3\n"},
        csv("<<|, missing: nil>>", "select: a, dtype: float32<<|, steps: {fill_missing: 0}>>"),
        [1, 0, 3],
    ),
    *(
        Case(
            "turns words into numbers",
            {name: content},
            one(f"from: {name}, select: a, dtype: uint8<<|, {remedy}>>"),
            rows,
        )
        for name, content in {
            "t.csv": "a,b\nu,1\nv,2\n",
            "t.jsonl": '{"a": "u"}\n{"a": "v"}\n',
        }.items()
        for remedy, rows in [
            ("classes: auto", [0, 1]),
            ("steps: {map: {u: 5, v: 6}}", [5, 6]),
            ("steps: one_hot", [[1, 0], [0, 1]]),
        ]
    ),
    Case(
        "Choose a float dtype",
        {"t.csv": "a,b\n1,1\n,2\n"},
        csv("", "select: a, dtype: <<uint8|float32, steps: {fill_missing: 7}>>"),
        [1, 7],
    ),
    Case(
        "Choose a dtype that holds it",
        {"t.csv": "a\n1\n300\n"},
        csv("", "select: a, dtype: <<uint8|uint16>>"),
        [1, 300],
    ),
    Case(
        "Set the format's `decimal` and `thousands`",
        {"t.csv": 'a,b\n1.5,1\n"1,234.5",2\n'},
        csv("<<|, decimal: ., thousands: ','>>", "select: a, dtype: float32"),
        [1.5, 1234.5],
    ),
    Case(
        "write one ASCII character, or", {"t.csv": "a,b\n1,2\n"}, csv(", quote: <<no|none>>"), [1]
    ),
    Case(
        "or tab or whitespace",
        {"t.csv": "a  b\n1 2\n"},
        csv(", delimiter: <<'\\s+'|whitespace>>"),
        [1],
    ),
    Case(
        "`names` with `header: true`",
        {"t.csv": "a,b\n1,0.5,9\n2,0.7,8\n"},
        csv("<<|, header: true, names: [a, b, c]>>", "select: b"),
        [0.5, 0.7],
    ),
    Case("Mend the row", {"t.csv": "a,b\n1,2\n3,4\n5,6<<,7|>>\n8,9\n"}, csv(""), [1, 3, 5, 8]),
    Case(
        "If quotes are ordinary text",
        {"t.csv": 'a,b\n"x",1\n"y" z,2\n'},
        csv("<<|, quote: none>>"),
        ['"x"', '"y" z'],
    ),
    Case(
        "so list some",
        {"t.csv": "a\n01/02/2024\n"},
        csv(", day_first: true<<|, dates: a>>"),
        ["2024-02-01"],
    ),
    Case(
        "set `day_first` to true or false",
        {"t.csv": "a\n01/02/2024\n"},
        csv(", dates: a<<|, day_first: false>>"),
        ["2024-01-02"],
    ),
    Case(
        "give the format a pattern",
        {"t.csv": "a\n13/02/24\n"},
        csv(", dates: <<a|{a: '%d/%m/%y'}>>"),
        ["2024-02-13"],
    ),
    Case(
        "Write it as +05:30",
        {"t.csv": "a\n3 Mar 2019 10:00 <<IST|+05:30>>\n"},
        csv(", dates: a", "select: {expr: timestamp(a)}"),
        [pd.Timestamp("2019-03-03 10:00+05:30").timestamp()],
    ),
    Case(
        "Write one such as cp1252",
        {"t.csv": b"a,b\ncaf\xe9,1\n"},
        csv(", encoding: <<windows|cp1252>>"),
        ["café"],
    ),
    Case("name at least one column", {"t.csv": "a\n1\n"}, csv("", "select: [<<|a>>]"), [[1]]),
    Case(
        "Select one by its position", {"t.csv": "age,AGE\n1,2\n"}, csv("", "select: <<Age|1>>"), [2]
    ),
    Case("select by position", {"t.csv": "1,2\n3,4\n"}, csv("", "select: <<age|1>>"), [2, 4]),
    Case(
        "gives 3 columns",
        {"1.csv": "1,2\n", "2.csv": "3,4,5\n"},
        one("from: '*.csv'<<|, select: '0:2'>>"),
        [[1, 2], [3, 4]],
    ),
    Case(
        "Select the columns that they share",
        {"1.csv": "a,b\n1,2\n", "2.csv": "a,c\n3,4\n"},
        one("from: '*.csv'<<|, select: a>>"),
        [1, 3],
    ),
    Case(
        "put `on_error: skip` in the recipe",
        {"t.csv": "a\n1\n300\n2\n"},
        csv("", "select: a, dtype: uint8") + "<<|on_error: skip>>",
        [1, 2],
    ),
)
def test_advice_on_csv_files(case):
    follow(case)


@each(
    Case(
        "For columns, set `format: csv`",
        {"t.txt": "a,b\n1,2\n"},
        "{from: t.txt, format: <<text|csv>>, sources: {x: {select: b}}}",
        [2],
    ),
    Case(
        "Set the format's `encoding`",
        {"t.txt": "café".encode("cp1252")},
        "{from: t.txt, format: {name: text_file<<|, encoding: cp1252>>}, sources: {x: {}}}",
        ["café"],
    ),
    Case(
        "For an example a file, set `format: text_file`",
        {"1.txt": "a\nb", "2.txt": "c"},
        one("from: '*.txt'<<|, format: text_file>>"),
        ["a\nb", "c"],
        stops=False,
    ),
    Case(
        "`keep_empty: true` keeps them",
        {"t.txt": "a\n\nb\n"},
        one("from: t.txt, format: {name: text<<|, keep_empty: true>>}"),
        ["a", "", "b"],
        stops=False,
    ),
    Case(
        "are paired by line number",
        {"t.en": "a\n\nc\n", "t.de": "A\nB\nC\n"},
        "{format: {name: text<<|, keep_empty: true>>}, sources: {y: t.en, x: t.de}}",
        ["A", "B", "C"],
        stops=False,
    ),
    Case(
        "Store it as bytes instead",
        {"t.txt": b"a\0b"},
        one("from: t.txt, format: <<text_file|bytes>>"),
        [[97, 0, 98]],
    ),
)
def test_advice_on_text(case):
    follow(case)


def test_advice_on_a_workbook_that_is_text():
    follow(
        Case(
            "set `format: csv`",
            {"t.xls": "a,b\n1,2\n"},
            one("from: t.xls, select: b<<|, format: csv>>"),
            [2],
        )
    )


@pytest.mark.parametrize(
    ("limit", "case"),
    [
        (
            "sheet.workbook.MAX_UNPACKED_BYTES",
            Case(
                "Save it as CSV",
                {"t.xlsx": SHEET, "t.csv": "a\n1\n2\n"},
                one("from: <<t.xlsx|t.csv>>, select: a"),
                [1, 2],
            ),
        ),
        (
            "conll._MOST_WORDS",
            Case(
                "Put a blank line after each sentence",
                {"t.conll": "a A\n" * 80 + "<<|\n>>" + "b B\n" * 80},
                one("from: t.conll, select: 1, classes: auto"),
                [[0] * 80, [1] * 80],
            ),
        ),
        (
            "lines.MAX_ROW_BYTES",
            Case(
                "look for a quote left open",
                {"t.csv": 'a,b\n1,"u<<|">>\n' + "2,v\n" * 99},
                csv(", quote: '\"'"),
                [1] + [2] * 99,
            ),
        ),
    ],
    ids=["sheet", "sentence", "row"],
)
def test_advice_at_a_limit(limit, case, monkeypatch):
    monkeypatch.setattr(f"dataprep.formats.{limit}", 100)
    monkeypatch.setattr("dataprep.formats.lines.PIECE_BYTES", 50)
    follow(case)


def test_a_much_narrower_file_without_a_header_gets_names():
    files = {"a.csv": "1,2\n3,4\n", "b.csv": "5,6,0,0\n7,8,0,0\n"}
    named = "{from: a.csv, format: {name: csv, names: [p, q]}}"
    source = one(f"from: [<<a.csv|{named}>>, b.csv], select: '0:2'")
    follow(Case("narrower file `names`", files, source, [[1, 2], [3, 4], [5, 6], [7, 8]]))


def test_a_sheet_that_is_too_large_loses_its_stray_cell():
    def row(text, blanks=0):
        cells = TableRow()
        if blanks:
            cells.addElement(TableCell(numbercolumnsrepeated=blanks))
        cells.addElement(cell := TableCell(valuetype="string"))
        cell.addElement(P(text=text))
        return cells

    def sheet(*rows):
        document, table = OpenDocumentSpreadsheet(), Table(name="t")
        for cells in (row("a"), row("word"), *rows):
            table.addElement(cells)
        document.spreadsheet.addElement(table)
        return document.save

    (gap := TableRow(numberrowsrepeated=10**6)).addElement(TableCell())
    files = {"t.ods": Swap(sheet(gap, row("oops", 16_000)), sheet())}
    follow(Case("Delete any stray cell", files, one("from: t.ods, select: a"), ["word"]))


def test_a_surveys_second_header_is_skipped():
    rows = "".join(f"{n},{['Yes', 'No'][n % 2]},{'FM'[n % 3 > 0]}\n" for n in range(12))
    files = {"t.csv": f"id,seen,gender\n,Response,Response\n{rows}"}
    format = "<<csv|{name: csv, skip_rows: 2, names: [id, seen, gender]}>>"
    source = one(f"from: t.csv, select: seen, format: {format}")
    follow(Case("units or a second header", files, source, ["Yes", "No"] * 6))


@pytest.mark.parametrize(("header", "rows"), [("false", [1, 2]), ("true", [2])])
def test_names_do_not_replace_a_row_of_numbers_below_a_short_header(header, rows):
    format = f"{{name: csv, names: [a, b, c], <<header: true|header: {header}, skip_rows: 1>>}}"
    source = one(f"from: t.csv, select: a, format: {format}")
    follow(Case("set `skip_rows: 1`", {"t.csv": "A;B;C\n1,1,10\n2,0,16\n"}, source, rows))
