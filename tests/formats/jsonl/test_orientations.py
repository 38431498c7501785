"""JSON as pandas, R and Spark write it, and as web services wrap it."""

import json

import numpy as np
import pandas as pd
import pytest

from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats import Want, lines
from tests.formats import tables
from tests.formats.tables import rows
from tests.support.commands import error_of, run
from tests.support.media import columns, inputs, write
from tests.support.recipes import build, lists

pytestmark = [
    pytest.mark.filterwarnings("error::dataprep.errors.DataprepWarning"),
    pytest.mark.filterwarnings("ignore:.*'epoch' date format"),
]
PEOPLE = pd.DataFrame({"age": [31, 45, 27], "weight": [70.5, 82, 64.25]}, index=[10, 2, 7])
QUESTIONS = [{"text": "who", "label": 0}, {"text": "what", "label": 1}]


def column(*contents, select=None, dtype=None, name="{}.json", **options):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in contents)
    paths = [write(name.format(at), text) for at, text in enumerate(texts)]
    return columns(inputs(*paths), {"x": Want(select, dtype)}, **options)["x"]


def read(*contents, **options):
    return rows(column(*contents, **options))


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
def test_every_orientation_gives_what_pandas_reads(orient, indent):
    text = PEOPLE.to_json(orient=orient, indent=indent)
    expected = pd.read_json(write("expected.json", text), orient=orient)
    found = column(text)
    assert rows(found) == expected.to_numpy().tolist() == [[31, 70.5], [45, 82], [27, 64.25]]
    assert found.field.columns == tuple(map(str, expected.columns))
    assert read(text, text, orient=orient) == 2 * rows(found)
    if orient not in ("records", "values"):
        assert read(text, select="index") == [10, 2, 7]
        assert read(text, text, select="age") == [31, 45, 27] * 2


@pytest.mark.parametrize("orient", ["index", "split", "records"])
def test_a_series_is_one_column(orient):
    assert read(PEOPLE["age"].to_json(orient=orient)) == [31, 45, 27]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_dates_are_those_of_pandas(orient, unit):
    days = pd.to_datetime(["2024-01-02 03:04:05.123456789", "1999-12-31 00:00:00.000000000"])
    text = pd.DataFrame({"date": days, "n": days}, days).to_json(orient=orient, date_unit=unit)
    expected = pd.read_json(write("expected.json", text), orient=orient)
    assert [*map(pd.Timestamp, read(text, select="date"))] == expected["date"].tolist()
    assert [*map(pd.Timestamp, read(text, select="index"))] == expected.index.tolist()
    assert read(text, select="n") == expected["n"].tolist()
    assert read(text, select="date", convert_dates=False) == expected["n"].tolist()


@pytest.mark.parametrize("orient", ["columns", "index"])
@pytest.mark.parametrize("labels", [{"columns": {"age": 0, "weight": 1}}, {"index": "p{}".format}])
def test_where_rows_and_columns_look_alike_the_recipe_has_to_say(orient, labels):
    text = PEOPLE.rename(**labels).to_json(orient=orient)
    with pytest.raises(DataprepError, match="Set the format's `orient`"):
        read(text)
    assert read(text, orient=orient) == PEOPLE.to_numpy().tolist()
    if "index" in labels:
        assert read(text, select="age") == [31, 45, 27]


def test_an_orientation_that_does_not_fit_is_refused():
    with pytest.raises(DataprepError, match=r"0\.json: it is not laid out as `orient: split`"):
        read(QUESTIONS, orient="split")


def test_several_files_that_could_be_tables_or_examples_need_orient():
    first, second = {"a": [1, 2], "b": [3, 4]}, {"a": [5, 6], "b": [7, 8]}
    with pytest.raises(DataprepError, match="`orient: columns`"):
        read(first, second, select="a")
    assert read(first, second, select="a", orient="lines") == [[1, 2], [5, 6]]
    assert read(first, second, select="a", orient="columns") == [1, 2, 5, 6]
    assert read(first, select="a") == [1, 2]
    for name in ("a.jsonl", "part-00000-c000.json"):
        assert read(first, select="a", name=name) == [[1, 2]]
    assert read({"p": {"x": 1}, "q": {"x": 2}}, select="q.x") == [2]
    assert read(*[{"id": n, "data": QUESTIONS} for n in (1, 2)], select="id") == [1, 2]


@pytest.mark.parametrize("indent", [None, 2])
def test_rows_under_a_key_are_found(indent):
    document = {"version": "1.1", "data": QUESTIONS}
    write("q.json", json.dumps(document, indent=indent))
    expected = pd.json_normalize(document, "data").to_dict("list")
    for prefix in ("", "data."):
        sources = {name: {"select": prefix + name} for name in expected}
        found = build(json.dumps({"from": "q.json", "sources": sources}), "--force")
        assert lists(found) == {"all": expected}
    assert lists(build(run("init q.json").stdout, "--force"), "text") == {"all": expected["text"]}


def test_the_recipe_names_the_key_where_there_are_several():
    document = {"train": QUESTIONS, "test": QUESTIONS[:1]}
    with pytest.raises(DataprepError, match=r"any of train, test\. .*`rows`"):
        read(document, select="text")
    assert read(document, select="text", rows="test") == ["who"]
    with pytest.raises(DataprepError, match=r"no key 'tests'.*Did you mean 'test'"):
        read(document, rows="tests")


def test_rows_may_lie_deep_within_lists_and_on_each_line():
    document = {"data": [{"qas": QUESTIONS}, {"qas": []}, {"qas": QUESTIONS[:1]}]}
    expected = pd.json_normalize(document, ["data", "qas"])["text"].tolist()
    assert read(document, select="text", rows="data.qas") == expected
    assert read(as_lines(document, document), select="text", rows="data.qas") == 2 * expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_key_that_a_whole_file_lacks_is_missing(order):
    files = [as_lines({"id": 1, "score": 0.5}, {"id": 2, "score": 1.5}), as_lines(*[{"id": 3}] * 2)]
    expected = np.concatenate([[[1, 0.5], [2, 1.5]], [[3, np.nan]] * 2][::order])
    for select in (("id", "score"), None):
        with pytest.warns(DataprepWarning, match=r"'score'.*NaN \(2 missing"):
            np.testing.assert_equal(read(*files[::order], select=select), expected.tolist())


def test_a_key_that_comes_late_can_be_selected(monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 60)
    text = as_lines(*[{"id": 1}] * 40, {"id": 2, "note": "late"})
    with pytest.warns(DataprepWarning, match="40 missing"):
        assert read(text, select="note") == [""] * 40 + ["late"]


def test_json_as_spark_writes_it():
    write("t/kind=a/part-00000-c000.json", "")
    write("t/kind=a/part-00001-c000.json", as_lines({"x": 1.5}, {"x": "Infinity"}))
    write("t/kind=b/part-00001-c000.json", as_lines({"x": "-Infinity"}))
    found = build("{from: t/*/*.json, sources: {x: {select: x}, kind: {select: kind}}}")
    assert lists(found) == {"all": {"x": [1.5, np.inf, -np.inf], "kind": ["a", "a", "b"]}}


def test_json_as_jsonlite_writes_it():
    by_row = '[{"mpg":21,"land":"NA","_row":"Mazda"},{"land":"DE","_row":"Merc"}]'
    by_column = '{"mpg":[21,"NA"],"land":["NA","DE"],"_row":["Mazda","Merc"]}'
    for text in (by_row, by_column):
        with pytest.warns(DataprepWarning, match="1 missing"):
            np.testing.assert_equal(read(text, select="mpg"), [21, np.nan])
        assert read(text, select="land") == ["NA", "DE"]
    np.testing.assert_equal(read('[[1,"NaN"],[2,3],[4,"-Inf"]]', select="1"), [np.nan, 3, -np.inf])


def test_objects_printed_one_after_another_are_rows():
    text = "\n".join(json.dumps(record, indent=2) for record in QUESTIONS)
    assert read(text, select="text") == ["who", "what"]


def test_each_line_may_be_a_list_of_objects():
    assert read(as_lines(QUESTIONS, QUESTIONS[:1]), select="value.label") == [[0, 1], [0]]


@pytest.mark.parametrize("count", [1, 40])
def test_integers_up_to_uint64_stay_exact(count, monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 60)
    values = [1] * count + [2**64 - 1]
    found = column(as_lines(*({"x": value} for value in values)))
    assert (found.field.dtype, rows(found)) == (np.uint64, values)
    with pytest.raises(DataprepError, match="`dtype: str`"):
        read(as_lines({"x": -1}, *({"x": value} for value in values)))


def test_a_new_key_on_every_line_is_refused_unless_it_is_left_out():
    text = as_lines(*({"id": n, f"k{n}": n, "list": [{f"k{n}": n}]} for n in range(6000)))
    with pytest.raises(DataprepError, match=r"6,002 different keys.*limit of 5,000"):
        read(text)
    assert "limit of 5,000" in error_of("init 0.json")
    with pytest.raises(DataprepError, match="holds objects"):
        read(text, select="list")
    assert read(text, select="id") == list(range(6000))


@pytest.mark.parametrize("depth", [40, 700])
@pytest.mark.parametrize("dtype", [None, "str"])
def test_deep_nesting_matters_only_where_it_is_selected(depth, dtype):
    lists, objects = "[" * depth + "1" + "]" * depth, '{"a":' * depth + "1" + "}" * depth
    text = f'{{"id": 7, "lists": {lists}, "objects": {objects}}}\n' * 2
    assert read(text, select="id") == [7, 7]
    with pytest.raises(DataprepError, match="limit of 30 levels"):
        read(text, select="lists", dtype=dtype)


@pytest.mark.parametrize("dtype", [None, "str"])
@pytest.mark.parametrize("wrap", [str, lambda text: [text]])
def test_half_an_emoji_makes_one_bad_example(dtype, wrap):
    text = "".join(json.dumps({"t": wrap(t)}) + "\n" for t in ["a", "sun \ud83d", "\U0001f600"])
    with pytest.raises(DataprepError, match=r"line 2.*half of a character"):
        tables.read(text, "t", dtype, format="jsonl")
    assert tables.read(text, "t", dtype, format="jsonl", skip=True) == [
        wrap("a"),
        None,
        wrap("\U0001f600"),
    ]
