"""Files of one table that were written at different times, or by different runs."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.formats.tables import read
from tests.support.media import saved, write
from tests.support.recipes import build, lists, refusal

DELTA = "from: t/**/*.parquet\nsources: {x: {select: x}}"


def parquet(metadata=None, **columns):
    table = pa.table(columns).replace_schema_metadata(metadata)
    return saved(lambda stream: pq.write_table(table, stream))


def commit(version, *actions):
    write(f"t/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


@pytest.mark.parametrize("checkpoint", [False, True])
def test_only_the_latest_version_of_a_delta_table_is_read(checkpoint):
    for number, name in enumerate("abc"):
        write(f"t/day=1 May/{name}.parquet", parquet(x=[number]))
    a, b, c = ({"path": f"day=1%20May/{name}.parquet"} for name in "abc")
    if checkpoint:
        write(f"t/_delta_log/{0:020}.checkpoint.parquet", parquet(add=[a, b, None]))
    else:
        commit(0, {"add": a}, {"add": b})
    commit(1, {"add": c}, {"remove": a})
    assert lists(build(DELTA), "x") == {"all": [1, 2]}


def test_a_delta_table_with_deleted_rows_in_its_files_is_refused():
    write("t/a.parquet", parquet(x=[1, 2]))
    commit(0, {"add": {"path": "a.parquet", "deletionVector": {"cardinality": 1}}})
    assert "deleted rows" in refusal(DELTA)


def test_class_labels_are_matched_by_name():
    for file, names in ("a", ["pos", "neg"]), ("b", ["neg", "odd", "pos"]):
        info = {"info": {"features": {"y": {"names": names, "_type": "ClassLabel"}}}}
        write(f"{file}.parquet", parquet({"huggingface": json.dumps(info)}, y=[0, 1, -1]))
    built = build("from: {train: a.parquet, test: b.parquet}\nsources: {y: {select: y}}")
    assert lists(built, "y") == {"train": [0, 1, -1], "test": [1, 2, -1]}


@pytest.mark.parametrize(
    ("format", "line", "select"),
    [("csv", "pos,1\n", "0"), ("text", "pos\n", None), ("jsonl", '{"y": "pos"}\n', "y")],
)
def test_files_that_were_joined_lose_their_byte_order_marks(format, line, select):
    assert read(("\N{BYTE ORDER MARK}" + line * 2) * 2, select, format=format) == ["pos"] * 4


def test_a_time_has_one_spelling_whatever_its_files_unit():
    for unit in ("ms", "ns"):
        write(f"{unit}.parquet", parquet(t=pa.array([0], pa.timestamp(unit))))
    built = build("from: '*.parquet'\nsources: {t: {select: t, classes: auto}}")
    assert lists(built, "t") == {"all": [0, 0]}


def test_labels_that_were_saved_as_binary_are_text():
    write("a.parquet", parquet(y=[b"dog", b"cat", b"dog"]))
    built = build("from: a.parquet\nsources: {y: {select: y, classes: auto}}")
    assert lists(built, "y") == {"all": [1, 0, 1]}


@pytest.mark.parametrize(
    ("kind", "marker"), [("Iceberg", "metadata/v2.metadata.json"), ("Hudi", "data/.hoodie/x")]
)
def test_other_tables_that_keep_replaced_files_are_refused_by_name(kind, marker):
    write("t/data/day=1/a.parquet", parquet(x=[1]))
    write(f"t/{marker}", "{}")
    assert f"Apache {kind} table" in refusal(DELTA)
