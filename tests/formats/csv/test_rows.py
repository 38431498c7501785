"""No row is merged, dropped or taken for a header in silence, and an option beats a guess."""

import csv
import io
import logging
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats import Want, lines
from dataprep.formats.csv import dialect, quotes
from tests.formats.tables import column, read, rows
from tests.support.commands import run
from tests.support.media import columns, inputs, write
from tests.support.recipes import build, refusal

pytestmark = pytest.mark.filterwarnings("error::dataprep.errors.DataprepWarning")

TEXTS = ["fine", '"not for me', "came late", 'a rim of 26"', "sturdy"]


def reviews(delimiter, texts=TEXTS):
    body = "".join(f"{n % 2}{delimiter}{text}\n" for n, text in enumerate(texts))
    return f"stars{delimiter}words\n{body}"


@pytest.mark.parametrize("delimiter", ["\t", "::", "\x01"])
@pytest.mark.parametrize("texts", [TEXTS, ["fine", '"Hi" he said', '"whole"', "so", '"open']])
def test_stray_quotes_are_text_between_delimiters_that_need_no_quotes(delimiter, texts):
    assert read(reviews(delimiter, texts), "words") == texts
    assert read(reviews(delimiter, texts), "stars", quote="none") == [0, 1, 0, 1, 0]


def test_a_late_stray_quote_changes_how_every_file_is_read(monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 100)
    first, second = ['"whole"', "so"], ["plain"] * 100 + TEXTS
    assert read([reviews("\t", first), reviews("\t", second)], "words") == first + second


def test_stray_quotes_between_commas_are_refused():
    with pytest.raises(DataprepError, match=r"line 3: a quote here joins 3 lines.*`quote: none`"):
        read(reviews(","), "words")


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quote_that_the_recipe_names_is_trusted(delimiter):
    expected = [row[1] for row in csv.reader(io.StringIO(reviews(delimiter)), delimiter=delimiter)]
    assert read(reviews(delimiter), "words", quote='"') == expected[1:]


def test_a_tsv_may_quote_cells_of_several_lines():
    texts = ["def f():\n\treturn 1", 'say "hi"', "a\n1\tb"]
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows([("n", "code"), *enumerate(texts)])
    assert read(text.getvalue(), "code") == texts


def test_a_quoted_tsv_that_is_cut_short_is_refused():
    with pytest.raises(DataprepError, match="line 4: a quote opens a cell"):
        read('"a"\t"b"\n1\t"x"\n2\t"y"\n3\t"z', "1")


def test_labelled_messages_need_no_header():
    text = "ham\tsee you\nspam\twin now\nham\tat six, then\nham\tok\nspam\tcall us\n"
    assert read(text, "0") == ["ham", "spam", "ham", "ham", "spam"]


def test_a_repeated_header_of_words_is_not_taken_for_data():
    with pytest.raises(DataprepError, match="could be a header"):
        read("en,de\none,eins\nen,de\ntwo,zwei\n", "0")


@pytest.mark.parametrize("mark", ["?", "NA", "\\N"])
def test_a_missing_value_does_not_make_a_header(mark):
    with pytest.warns(DataprepWarning, match="line 1, column 1: .* became NaN"):
        found = read(f"3,{mark},oak\n0,100,ash\n1,107,elm\n", "0:2")
    np.testing.assert_equal(found, [[3, np.nan], [0, 100], [1, 107]])


def test_a_word_and_the_columns_numbers_are_never_stored_unasked():
    values = np.random.default_rng(0).integers(10, size=(3, 30)).tolist()
    table = [["town", *range(30)], *([name, *row] for name, row in zip("abc", values, strict=True))]
    text = "".join(",".join(map(str, row)) + "\n" for row in table)
    with pytest.raises(DataprepError, match=r"line 1 .*`header`.*the column named 0"):
        read(text, "0")
    assert read(text, "town") == ["a", "b", "c"]
    assert read(text, "1:", header=True) == values
    assert len(read(text, "0", header=False)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "land,2019,2020\nNL,1,2\nBE,7,4\n",
        "word,0,1,2\nthe,0.5,0.1,0.2\n",
        "0,1,2,3,4,5,kind\n9,1,4,4,0,2,cat\n",
        "a,0,1,2,3,4,5\nb,5,3,1,0,2,4\nc,1,0,5,4,2,3\n",
    ],
)
def test_a_word_beside_a_series_could_be_a_header(text):
    with pytest.raises(DataprepError, match=r"line 1 .*could be a header"):
        read(text, "1")


@pytest.mark.parametrize("top", ["", "a,b,c\n"])
def test_a_header_among_the_rows_is_a_bad_example(top):
    text = f"{top}1,2,0\n3,4,1\nlength,mass,kind\n5,6,0\n7,9,1\n"
    with pytest.raises(DataprepError, match=f"line {3 + bool(top)} .length.*looks like a header"):
        read(text, "2")
    assert read(text, "0:2", skip=True) == [[1, 2], [3, 4], None, [5, 6], [7, 9]]
    assert read(text, "2", "str", header=bool(top))[2] == "kind"


@pytest.mark.parametrize(("title", "skip"), [("Log\n", 1), ("", 0)])
def test_the_header_is_where_the_options_put_it(title, skip):
    text = f"{title}t,volts\n1,0.5\n2,0.7\n3,0.2,9\n4,0.1,8\n5,0.3,7\n6,0.3,6\n"
    with pytest.raises(DataprepError, match=rf"line {4 + skip}: .*found 3 \(cell 3 is '9'\)"):
        read(text, "0", skip_rows=skip, header=True)
    assert read(text, "0", skip=True, skip_rows=skip, header=True) == [1, 2, *[None] * 4]


def test_rows_that_are_left_out_are_counted(caplog):
    with caplog.at_level(logging.INFO, "dataprep"):
        assert read("a,b\n1,2\n,\na,b\n,\n3,5\n,\n", "a") == [1, 3]
    assert "repeats of the header (1)" in caplog.text
    assert "rows whose cells are all empty (2)" in caplog.text


def test_a_header_in_only_some_files_stops_the_build():
    parts = ["1,x\n2,y\n", "unknown,x\n3,y\n"]
    with pytest.raises(DataprepError, match=r"b\.csv looks like a header.*`names: .'unknown', 'x'"):
        read(parts, "1")
    assert read(parts, "1", header=False) == ["x", "y", "x", "y"]
    assert read(parts, "1", names=["unknown", "x"]) == ["x", "y", "y"]


def test_one_hot_leaves_a_column_of_numbers_with_na_alone():
    write("a.csv", "mass,coat\n1.5,tan\nNA,grey\n2.25,tan\n4,grey\n")
    write("r.yaml", "{from: a.csv, sources: {x: {select: [mass, coat], steps: one_hot}}}")
    assert "'NA' means missing here" in run("to-h5 r.yaml").stderr
    expected = [[1.5, 0, 1], [np.nan, 1, 0], [2.25, 0, 1], [4, 1, 0]]
    np.testing.assert_equal(dataprep.load("r.hdf5")[:]["x"], expected)


def test_options_decide_about_na_before_the_default_does():
    text = "a,b\n1,NA\nNA,EU\n3,AS\n"
    assert read(text, "b") == ["NA", "EU", "AS"]
    assert read(text, "a", "str") == ["1", "NA", "3"]
    assert read(text, "a", "float32", skip=True) == [1, None, 3]
    assert read(text, "a", skip=True, allow_missing=False) == [1, None, 3]
    assert read(text, "a", missing=[]) == ["1", "NA", "3"]
    with pytest.warns(DataprepWarning, match="became NaN"):
        np.testing.assert_equal(read(text, "a", "float32"), [1, np.nan, 3])


@pytest.mark.parametrize("other", [["1.234", "2.500"], ["1.5", "2.25"], [str(2**64), "NA"]])
def test_a_column_that_is_not_selected_has_no_say(other):
    text = f"a;b;c;d\n1;{other[0]};2,5;{other[0]}\n4;{other[1]};3;{other[1]}\n"
    assert read(text, "c") == [2.5, 3]
    assert read(text.replace("2,5", "2"), "a") == [1, 4]


def test_rounding_a_column_of_whole_numbers_is_refused():
    with pytest.raises(DataprepError, match="column 'day': '20240103' would be rounded"):
        column("day,price\n20240103,1.5\n20240104,2.5\n", ("day", "price"), "float32")


CELL = st.sampled_from(["1", "-7", "2.0", "0.25", "", "NA", "oak", "007", str(2**53 + 2)])


@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=6))
def test_a_source_reads_the_same_alone_and_beside_others(table):
    file = inputs(write("a.csv", "a,b,c,n\n" + "".join(",".join(r) + ",x\n" for r in table)))
    wants = {"ca": Want(("c", "a")), "a": Want("a"), "b": Want("b", quiet=True), "all": Want()}
    options = {"header": True, "skip_footer": 0}
    with warnings.catch_warnings(action="ignore", category=DataprepWarning):
        together = columns(file, wants, **options)
        alone = {key: columns(file, {key: wants[key]}, **options)[key] for key in wants}
    for key, found in together.items():
        assert (found.field, repr(rows(found))) == (alone[key].field, repr(rows(alone[key])))


def test_a_quiet_source_names_its_column_and_does_not_warn():
    file = inputs(write("a.csv", "a,b\n1,2\n3,NA\n4,\n"))
    assert columns(file, {"x": Want("b", quiet=True)})["x"].field.columns == ("b",)


@pytest.mark.parametrize("format", ["csv", "text", "jsonl"])
@pytest.mark.parametrize("size", [1150, 5000])
def test_a_line_past_the_limit_is_refused_wherever_it_ends(monkeypatch, format, size):
    monkeypatch.setattr(lines, "PIECE_BYTES", 100)
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 1000)
    with pytest.raises(DataprepError, match="line 3: the row is longer than the limit"):
        column("1\n2\n" + "7" * size, format=format)


def test_a_skipped_line_has_the_same_limit(monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 100)
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 1000)
    assert read("x" * 900 + "\n1\n2\n", skip_rows=1) == [1, 2]
    with pytest.raises(DataprepError, match="line 1: the row is longer than the limit"):
        column("x" * 1200 + "\n1\n2\n", skip_rows=1)


@pytest.mark.parametrize("top", [0, 300])
def test_too_many_columns_or_quotes_are_refused(monkeypatch, top):
    monkeypatch.setattr(dialect, "MAX_COLUMNS", 100)
    monkeypatch.setattr(quotes, "MAX_QUOTES", 100)
    with pytest.raises(DataprepError, match=f"line {top + 1}: .*limit of 100 columns"):
        column("1,2\n" * top + "1," * 500)
    with pytest.raises(DataprepError, match="limit of 100 quotes"):
        column("1,2\n" * top + '"' * 500 + ",2", delimiter=",")


@pytest.mark.parametrize(
    ("source", "expected"),
    [("classes: [1, 2, NA]", [0, 2, 1]), ("steps: [{map: {NA: 0}}], dtype: int8", [1, 0, 2])],
)
def test_a_recipe_that_names_na_gets_it_as_a_word(source, expected):
    write("a.csv", "n,grade\n5,1\n6,NA\n7,2\n")
    write("r.yaml", f"{{from: a.csv, sources: {{x: {{select: grade, {source}}}}}}}")
    run("to-h5 r.yaml")
    assert dataprep.load("r.hdf5")[:]["x"].tolist() == expected


@pytest.mark.parametrize("where", ["", "where: n < 4"])
def test_na_under_a_dtype_is_read_alike_with_and_without_where(where):
    write("a.csv", "n,mass\n1,5\n2,NA\n3,2\n")
    text = "from: a.csv\nsources: {n: {select: n}, x: {select: mass, dtype: %s}}\n" + where
    assert "line 3, column 'mass': " in refusal(text % "int8")
    np.testing.assert_equal(build(text % "float32")["all"]["x"], [5, np.nan, 2])
    assert build(text % "float32" + "\non_error: skip")["all"]["x"].tolist() == [5, 2]


@pytest.mark.parametrize("delimiter", [",", "\t", "::"])
def test_without_trim_text_keeps_its_spaces_and_all_else_is_read_as_usual(delimiter):
    lines = [
        "n|words| x",
        " 1 | a b | 0.5",
        " ",
        '2| "c " |NA ',
        "3|  | ",
        "n|words| x",
        "4|d |2",
    ]
    text = "\n".join(lines).replace("|", delimiter)
    assert read(text, "words", trim=False) == [" a b ", "c ", "", "d "]
    assert read(text, "words") == ["a b", "c ", "", "d"]
    assert read(text, "n", trim=False) == [1, 2, 3, 4]
    with pytest.warns(DataprepWarning, match="became NaN"):
        np.testing.assert_array_equal(read(text, "x", trim=False), [0.5, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    "quoted, expected",
    [
        ('"a"\t"x"\n"b"\t"y"\n', ["x", "y"]),
        ('a\t"say ""x"""\n' + "b\ty\n" * 3, ['say "x"', *"yyy"]),
    ],
)
def test_a_stray_quote_in_one_file_leaves_another_file_its_quoting(quoted, expected):
    files = ["kind\twords\n" + rows for rows in (quoted, 'a\tone\nb\t"two\na\tthree\n')]
    assert read(files, "words") == [*expected, "one", '"two', "three"]


@pytest.mark.parametrize("delimiter", [",", ";", "|", ", ", " "])
def test_two_stray_quotes_among_words_do_not_join_rows(delimiter):
    text = 'q,a\nwho,poet\nwhat,"never\nwhere,north\nnext,left"\nall,yes\n'.replace(",", delimiter)
    options = {"delimiter": "whitespace"} if delimiter == " " else {}
    with pytest.raises(DataprepError, match="joins 3 lines"):
        read(text, "a", **options)
    assert read(text, "a", quote="none", **options) == ["poet", '"never', "north", 'left"', "yes"]


def test_a_quoted_cell_of_prose_may_have_a_comma_on_each_line():
    assert read('q,a\nwho,poet\nwhat,"never\nagain, he said"\n', "a")[1] == "never\nagain, he said"


MARKS = "name,maths,art\nAl,10,31\nBo,25,42\nCy,17,90\nDi,41,12\nEd,8,77\nFay,60,5\n"


@pytest.mark.parametrize(
    "footer",
    [
        "Average,26.83,42.83\n",
        "Mean (n=6),27,43\n",
        ",26.83,42.83\n",
        "Total,161,257\nAverage,26.83,42.83\n",
        "count,6,6\nmean,26.8,42.8\nstd,20.2,34.4\n",
        "Total,161,257\nSource: the school,,\n",
    ],
)
def test_last_rows_that_summarise_the_table_stop_the_build(footer):
    rows = footer.count("\n")
    with pytest.raises(DataprepError, match=f"line 8.*`skip_footer` to {rows}"):
        read(MARKS + footer, ("maths", "art"))
    assert len(read(MARKS + footer, ("maths", "art"), skip_footer=rows)) == 6


@pytest.mark.parametrize("last", ["Max,3,4\n", "Total,3,4\nZoe,5,6\n", "Gus,26.83,50\n"])
def test_rows_that_only_resemble_a_summary_are_data(last):
    assert len(read(MARKS + last, ("maths", "art"))) == 6 + last.count("\n")


def test_spaces_that_tell_values_apart_stop_the_build():
    cells = ["the", " the", "a", " a"]
    text = "text,count\n" + "".join(f"{cell},7\n" for cell in cells)
    with pytest.raises(DataprepError, match=r"line 3.*`trim: false`"):
        read(text, "text")
    assert read(text, "text", trim=False) == cells
    assert read(text, "text", trim=True) == [cell.strip() for cell in cells]


@pytest.mark.parametrize(
    "rows",
    [
        "1, a\n2, b\n3, a\n4, b",
        " 1, a\n 2, b\n30,a\n40,b",
        "1, a \n2, b \n3,a\n4,b",
        "1, a\n2,b\n3,a\n4,b",
    ],
)
def test_padding_and_slips_of_the_hand_are_trimmed(rows):
    assert read(f"n,w\n{rows}\n", "w") == ["a", "b", "a", "b"]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("n,w\n1,a\rb\n2,c\n", ["a\rb", "c"]),
        ("n,w\r\n1,a\rb\r\n2,c\r\n", ["a\rb", "c"]),
        ("w\na\rb\nc\n", ["a\rb", "c"]),
        ("n,w\r\r\n1,a\r\r\n2,c\r\r\n", ["a", "c"]),
        ("n,w\r1,a\n2,b\r3,c\r\n", ["a", "b", "c"]),
        ('n,w\r1,"a\nb\nc"\r2,d\r', ["a\nb\nc", "d"]),
    ],
)
def test_a_lone_carriage_return_ends_a_line_only_if_the_rows_show_it(text, expected):
    assert read(text.encode(), "w") == expected


def test_quotes_that_are_tokens_do_not_join_the_sentences_between_them():
    tokens = ["He", "said", '"', "Go", "", "Now", '"', "and", "left"]
    text = "".join(f"{token}\tO\n" if token else "\n" for token in tokens)
    assert read(text, "0", header=False) == list(filter(None, tokens))


EAST, WEST = "East,Ann,3,1.5\nEast,Bo,4,2\n", "West,Cy,10,1\nWest,Di,20,7\n"


@pytest.mark.parametrize(
    "body",
    [
        f"{EAST}East Total,,7,3.5\n{WEST}West Total,,30,8\nGrand Total,,37,11.5\n",
        f"{EAST}East,Subtotal,7,3.5\n{WEST}West,Subtotal,30,8\n",
        f"East,TOTAL,7,3.5\n{EAST}West,TOTAL,30,8\n{WEST}",
        f"Total,,37,11.5\n{EAST}{WEST}",
        f"{EAST}小計,,7,3.5\n{WEST}小計,,30,8\n",
    ],
)
def test_subtotals_stop_the_build_until_they_are_skipped_or_kept(body):
    text = "region,name,sold,price\n" + body
    with pytest.raises(DataprepError, match=r"sums up other rows.*`subtotals: skip`"):
        read(text, "sold")
    assert read(text, "sold", subtotals="skip") == [3, 4, 10, 20]
    assert len(read(text, "sold", subtotals="keep")) == body.count("\n")


def test_a_name_with_the_word_total_is_data():
    text = "film,minutes\nUp,96\nJaws,124\nTotal Recall,113\nHeat,170\nAlien,117\n"
    assert read(text, "minutes") == [96, 124, 113, 170, 117]


def test_matching_stray_quotes_in_a_single_column_stop_the_build():
    lines = ["good", "fine", '"never again', "so so", 'a sub of 12"', "bad", "worse"]
    text = "\n".join(["text", *lines, ""])
    with pytest.raises(DataprepError, match=r"line 4.*joins 3 lines"):
        read(text, "text")
    assert read(text, "text", quote="none") == lines
    assert len(read(text, "text", quote='"')) == 5
    assert len(read(text + '"well, no"\n', "text")) == 6


def test_full_width_digits_are_numbers_unless_text_is_asked_for():
    text = "a,b,c\n１２,－１．５,①\n7,2,１²\n"  # noqa: RUF001
    assert read(text, ("a", "b")) == [[12, -1.5], [7, 2]]
    assert read(text, "a", "str") == ["１２", "7"]  # noqa: RUF001
    assert read(text, "c") == ["①", "１²"]


def test_notes_below_a_table_are_not_taken_for_rows():
    table = b"name,job,age,town\nAda,poet,36,Bath\nBo,cook,41,Ely\nCy,vet,29,York\n"
    text = "from: a.csv\nsources: {name: {select: name}}\n"
    write("a.csv", table + b"Source: the census,,,\n,revised,,\n")
    assert "`skip_footer` to 2" in refusal(text)
    names = build(text + "format: {name: csv, skip_footer: 2}")["all"]["name"]
    assert names.tolist() == ["Ada", "Bo", "Cy"]
    write("a.csv", table + b"Di,,,\n")
    assert len(build(text)["all"]["name"]) == 4


def test_three_rows_of_headers_are_named_as_such():
    write("a.csv", b"time,flow,flow\n,in,out\ns,kg/s,kg/s\n0,1.5,2\n10,2.5,3\n20,4,1\n")
    text = "from: a.csv\nsources: {x: {select: time}}\n"
    assert "or to 3 to start at the data" in refusal(text)
    found = build(text + "format: {name: csv, skip_rows: 3, names: [time, in, out]}")
    assert found["all"]["x"].tolist() == [0, 10, 20]


def test_rows_may_be_allowed_to_end_early():
    write("a.csv", b"n,m,note\n1,5,a\n2,7,\n3,4\n4\n")
    text = "from: a.csv\nsources: {x: {select: [n, m]}, note: {select: note}}\n"
    assert "`short_rows: true`" in refusal(text)
    found = build(text + "format: {name: csv, short_rows: true}")["all"]
    np.testing.assert_array_equal(found["x"], [[1, 5], [2, 7], [3, 4], [4, np.nan]])
    assert found["note"].tolist() == ["a", "", "", ""]


def test_hour_24_is_the_next_midnight():
    write("a.csv", b"at,v\n2014-12-31 23:00,1\n2014-12-31T24:00:00,2\n")
    text = "from: a.csv\nformat: {name: csv, dates: [at]}\nsources: {at: {select: at}}"
    assert build(text)["all"]["at"].tolist() == ["2014-12-31 23:00:00", "2015-01-01 00:00:00"]


def test_a_word_that_outnumbers_the_measurements_does_not_make_them_text():
    write("a.csv", b"n,heat\n1,M\n2,M\n3,1.5\n4,M\n5,-3.0\n")
    text = "from: a.csv\nsources: {x: {select: heat}}\n"
    assert "'M' is not a number, though the rest" in refusal(text)
    found = build(text + "format: {name: csv, missing: [M]}")["all"]["x"]
    np.testing.assert_array_equal(found, [np.nan, np.nan, 1.5, np.nan, -3])


def test_a_header_above_rows_that_widen_is_not_called_a_title():
    write("a.csv", b"a,b\n1,2\n" + b"3,4,5\n" * 9)
    assert "has 2 cells, but line 3 has 3" in refusal("from: a.csv\nsources: {x: {select: 0}}")
