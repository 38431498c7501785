"""JSON Lines and Parquet."""

import datetime
import decimal
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep.errors import DataprepError, DataprepWarning
from dataprep.formats import lines
from dataprep.formats.jsonl import parsing
from tests.formats.tables import column, read, rows

pytestmark = pytest.mark.filterwarnings("error::dataprep.errors.DataprepWarning")
BOTH = pytest.mark.parametrize("format", ["jsonl", "parquet"])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(lines, "PIECE_BYTES", 60)


def saved(format, **columns):
    if format == "jsonl":
        records = zip(*columns.values(), strict=True)
        return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in records)
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=4)
    return file.getvalue()


@BOTH
@pytest.mark.parametrize(
    ("values", "field"),
    [
        ([2**53 + 1, -1], "int64 []"),
        ([1] * 30 + [2.5], "float64 []"),
        ([True, False], "bool []"),
        (["010", "2024-01-02T03:04:05", "é\u2028", ""], "str []"),
        ([[1, 2]] * 30, "int64 [2]"),
        ([[1, 2]] * 30 + [[], [3]], "int64 [null]"),
        ([[]] * 30 + [[[1.5]]], "float64 [null, null]"),
        ([[[1, 2]], [[3, 4], [5, 6]]], "int64 [null, 2]"),
        ([["a", "b"], ["c", "d"]], "str [2]"),
        ([["a", "b"]] * 30 + [[], ["c"]], "str [null]"),
    ],
)
def test_values_keep_their_type_and_shape(format, values, field):
    found = column(saved(format, x=values), "x", format=format)
    assert (str(found.field), rows(found)) == (field, values)


@BOTH
@given(st.lists(st.lists(st.integers(-9, 9), max_size=3), min_size=1, max_size=30))
def test_lists_of_any_lengths_read_back(format, values):
    assert read(saved(format, x=values), format=format) == values


@BOTH
def test_columns_are_selected_by_name_path_and_position(format):
    content = saved(format, a=[{"b": {"c": 1}, "d": 0.5}], Word=["hi"])
    assert read(content, ("a.b.c", "1"), format=format) == [[1, 0.5]]
    assert read(content, ("word", "a.d"), format=format) == [["hi", "0.5"]]
    with pytest.raises(DataprepError, match="Did you mean 'Word'"):
        read(content, "wrod", format=format)
    with pytest.raises(DataprepError, match=r"'Word': 'hi' is not a number"):
        read(content, None, "float32", format=format)


@BOTH
def test_lists_of_objects_are_selected_by_their_keys(format):
    chats = [
        [{"role": "user", "about": {"n": [1, 2]}}, {"role": "bot", "about": {"n": [3, 4]}}],
        [],
        [{"role": "user", "about": {"n": [5, 6]}}],
    ] * 3
    content = saved(format, messages=chats, id=[*range(9)])
    assert read(content, "messages.role", format=format) == [["user", "bot"], [], ["user"]] * 3
    assert read(content, "messages.about.n", format=format) == [[[1, 2], [3, 4]], [], [[5, 6]]] * 3
    assert read(content, "1", format=format) == [*range(9)]
    with pytest.raises(DataprepError, match=r"'messages' holds objects.*\.role"):
        read(content, "messages", format=format)


@BOTH
def test_files_agree_on_order_and_type(format):
    files = [saved(format, a=[1], b=[2]), saved(format, b=[4.5], a=[3])]
    assert read(files, format=format) == [[1, 2], [3, 4.5]]


@BOTH
def test_nulls_become_nan_or_bad_examples(format):
    content = saved(format, x=[1] * 30 + [None])
    with pytest.warns(DataprepWarning, match=r"'x'.*NaN \(1 missing"):
        np.testing.assert_equal(read(content, format=format), [1] * 30 + [np.nan])
    found = column(content, format=format, allow_missing=False, skip=True)
    assert (found.field.dtype, rows(found)) == (np.int64, [1] * 30 + [None])


@BOTH
@pytest.mark.parametrize("bad", [None, [[1], [2, 3]]])
def test_a_row_that_is_no_array_is_a_bad_example(format, bad):
    values = [[[1], [2]]] * 9 + [bad] * 20
    with pytest.raises(DataprepError, match=r"(row 9|line 10), .* 'x': .*list"):
        read(saved(format, x=values), format=format)
    assert read(saved(format, x=values), format=format, skip=True) == values[:9] + [None] * 20


@BOTH
def test_a_large_integer_is_never_rounded(format):
    with pytest.raises(DataprepError, match="too large to stay exact"):
        read(saved(format, a=[2**53 + 1], b=[0.5]), format=format)


@BOTH
def test_a_list_is_selected_on_its_own(format):
    with pytest.raises(DataprepError, match="holds lists"):
        read(saved(format, a=[[1]], b=[1]), format=format)


@pytest.mark.parametrize(
    ("values", "field", "expected"),
    [
        (pa.array([1, 255], pa.uint8()), "uint8 []", [1, 255]),
        (pa.array([2**64 - 1], pa.uint64()), "uint64 []", [2**64 - 1]),
        (pa.array(np.float16([0.5])), "float16 []", [0.5]),
        (pa.array([[0.5, 1]], pa.list_(pa.float32(), 2)), "float32 [2]", [[0.5, 1]]),
        (pa.array([b"\0\xff", b"", b"a"] * 2), "uint8 [null]", [[0, 255], [], [97]] * 2),
        (pa.array(["b", "a", "b"]).dictionary_encode(), "str []", ["b", "a", "b"]),
        (pa.array([datetime.date(2024, 1, 2)]), "str []", ["2024-01-02"]),
        (pa.array([1], pa.timestamp("ns")), "str []", ["1970-01-01 00:00:00.000000001"]),
        (pa.array([1], pa.timestamp("ms", "UTC")), "str []", ["1970-01-01 00:00:00.001Z"]),
        (pa.array([decimal.Decimal("1.10")]), "str []", ["1.10"]),
    ],
)
def test_parquets_own_types_lose_nothing(values, field, expected):
    found = column(saved("parquet", x=values), format="parquet")
    assert (str(found.field), rows(found)) == (field, expected)


def test_json_may_be_a_list_or_bare_values_or_saved_on_windows():
    records = [{"x": n} for n in range(30)]
    assert read(json.dumps(records, indent=2), "x", format="jsonl") == list(range(30))
    assert read("[1, 2]\n[3, 4]\n", format="jsonl") == [[1, 2], [3, 4]]
    assert read('\ufeff{"x": 1}\r\n\r\n{"x": 2}', format="jsonl") == [1, 2]


@pytest.mark.parametrize("line", ['{"x": ', "[" * 100_000], ids=["cut", "deep"])
def test_a_broken_json_line_is_a_bad_example(line):
    text = f'{{"x": 1}}\n{line}\n{{"x": 3}}\n'
    with pytest.raises(DataprepError, match=r"a\.jsonl, line 2: expected one JSON value"):
        read(text, "x", format="jsonl")
    assert read(text, "x", format="jsonl", skip=True) == [1, None, 3]


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("odd", ["a", 2**70])
def test_json_that_fits_no_one_type_can_be_kept_as_text(count, odd):
    text = saved("jsonl", x=[1] * count + [odd])
    with pytest.raises(DataprepError, match="`dtype: str`"):
        read(text, format="jsonl")
    assert read(text, "x", "str", format="jsonl") == ["1"] * count + [str(odd)]


def test_json_keys_that_come_late_are_not_lost_in_silence():
    with pytest.raises(DataprepError, match="line 31 has keys that the first rows lack"):
        read(saved("jsonl", x=[1] * 30) + '{"x": 1, "y": 2}', format="jsonl")


def test_json_past_the_limits_is_refused(monkeypatch):
    with pytest.raises(DataprepError, match="limit of 30 levels"):
        read("[" * 31 + "]" * 31, format="jsonl")
    monkeypatch.setattr(parsing, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(DataprepError, match="Turn it into JSON Lines"):
        read(json.dumps([{"x": 1}] * 100), format="jsonl")
