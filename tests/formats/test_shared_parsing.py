"""A sharded build parses tables in spans on its workers, and gets what one pass in order gets."""

import gzip
import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, contents, lists, recipe, record, refusal, tree
from tests.support.tokenizers import tiny_tokenizer

ROWS = [f"{n},{n % 7}.5,w{n % 5}" for n in range(200)]
CSV = "from: t*.csv*\nsources: {a: {select: a}, row: {select: [b, c], steps: one_hot}}"
JSONL = "from: t.jsonl\nsources: {a: {select: a}, text: {select: text}, ids: {select: ids}}"
SKIP = "\non_error: skip"
SHARDS = "--shard-rows 100"


@pytest.fixture(autouse=True)
def small_spans(monkeypatch):
    monkeypatch.setattr("dataprep.formats.shared_parsing.LEAST_TASK_BYTES", 400)
    monkeypatch.setattr("dataprep.formats.lines.PIECE_BYTES", 256)


def csv(changes=(), end="\n", top="", path="t.csv"):
    rows = dict(enumerate(ROWS)) | dict(changes)
    Path(path).write_bytes((top + end.join(["a,b,c", *rows.values(), ""])).encode())


def jsonl(changes=()):
    rows = {n: {"a": n, "text": f"é{n}", "ids": [n, 1]} for n in range(80)}
    lines = (
        change if isinstance(change := dict(changes).get(n, {}), str) else json.dumps(row | change)
        for n, row in rows.items()
    )
    Path("t.jsonl").write_text("\n".join(lines))


def outcome(text, flags):
    said = run(f"to-h5 {recipe(text)} -o out.hdf5 --force {flags}").stderr
    found = contents("out.hdf5")
    types = {name: values.dtype for name, values in found["all"].items()}
    return repr(lists(found)), types, record().get("skipped"), said


def assert_same_as_in_order(text, monkeypatch, shared=True):
    expected = outcome(text, "")
    if shared:
        monkeypatch.setattr(
            "dataprep.formats.inference._parse_in_order", Mock(side_effect=KeyError)
        )
    assert outcome(text, SHARDS) == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"end": "\r\n"},
        {"changes": {150: "0.25,1,w1"}},
        {"changes": {30: ",1,w1", 150: "NA,1,w1"}},
        {"changes": {90: "1,2", 170: "1,2,3,4"}},
        {"changes": {60: "a,b,c", 61: ",,", 160: "a,b,c"}},
        {"changes": {n: f'{n},1,"x, ""y"""' for n in range(0, 200, 3)}},
        {"changes": {100: "1,2," + "w" * 1500}},
    ],
    ids=["plain", "returns", "late type", "missing", "bad", "headers", "quotes", "long row"],
)
def test_spans_of_a_csv_give_the_same_rows_counts_and_line_numbers(options, monkeypatch):
    csv(**options)
    assert_same_as_in_order(CSV + SKIP, monkeypatch)


def test_lines_above_and_below_the_data_are_left_out_once(monkeypatch):
    csv({200: "the end"}, top="a line of the preamble\n" * 30)
    text = f"{CSV}\nformat: {{name: csv, skip_rows: 30, skip_footer: 1}}"
    assert_same_as_in_order(text, monkeypatch)
    assert contents("out.hdf5")["all"]["a"].ravel().tolist() == list(range(200))


@pytest.mark.parametrize("kind", ["cells of several lines", "old line ends"])
def test_a_csv_that_cannot_be_cut_is_read_whole(kind, monkeypatch):
    if kind == "old line ends":
        csv({150: "1,2"}, end="\r")
    else:
        csv({n: f'{n},1,"one\n' + "more, and more\n" * 9 + '"' for n in range(0, 200, 2)})
    assert_same_as_in_order(CSV + SKIP, monkeypatch, shared=False)


def test_compressed_files_are_shared_out_whole(monkeypatch):
    for number in range(3):
        csv({5: "0.5,1,w1"} if number == 1 else {}, path="plain")
        Path(f"t{number}.csv.gz").write_bytes(gzip.compress(Path("plain").read_bytes()))
    assert_same_as_in_order(CSV, monkeypatch)


@pytest.mark.parametrize(
    "changes",
    [{90: "1,2", 170: "1"}, {150: "seven,1,w1"}, {200: "19900,694,"}],
    ids=["short row", "stray word", "totals"],
)
def test_a_csv_is_refused_in_the_same_words(changes):
    csv(changes)
    assert refusal(CSV, SHARDS) == refusal(CSV)


def test_labels_that_are_spelt_two_ways_in_different_spans_are_refused():
    csv({n: f"{n},1.50,w" for n in range(100, 200)} | {n: f"{n},2.5,w" for n in range(40, 150)})
    text = "from: t.csv\nsources: {b: {select: b, classes: auto}}"
    assert "one class or two" in refusal(text, SHARDS)


@pytest.mark.parametrize(
    "changes",
    [{}, {70: {"a": 0.5}}, {9: {"a": None}, 60: {"a": None}}, {66: {"ids": [1]}}, {50: "{oops"}],
    ids=["plain", "late type", "missing", "late shape", "bad"],
)
def test_spans_of_json_lines_give_the_same_rows_counts_and_line_numbers(changes, monkeypatch):
    jsonl(changes)
    assert_same_as_in_order(JSONL + SKIP, monkeypatch)


def test_spans_of_numbers_and_of_text_are_settled_in_order(monkeypatch):
    jsonl({n: {"a": "word"} for n in range(40, 80)})
    assert refusal(JSONL, SHARDS) == refusal(JSONL)
    jsonl({n: {"a": "NaN"} for n in range(40, 80)})
    assert np.isnan(build(JSONL, SHARDS)["all"]["a"][40:]).all()


def test_json_objects_over_several_lines_are_not_cut(monkeypatch):
    Path("t.jsonl").write_text("\n".join(json.dumps({"a": n}, indent=1) for n in range(200)))
    assert_same_as_in_order("from: t.jsonl\nsources: {a: {select: a}}" + SKIP, monkeypatch)


@pytest.mark.parametrize("text", [CSV, JSONL], ids=["csv", "jsonl"])
def test_workers_parse_and_a_resumed_build_does_not(text, monkeypatch):
    csv({150: "0.25,1,w1"})
    jsonl({70: {"a": 0.5}})
    run(f"to-h5 {recipe(text)} -o a/d.hdf5 {SHARDS}")
    monkeypatch.setattr("dataprep.table.spill.Workspace.spill", Mock(side_effect=KeyError))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        write = Mock(side_effect=KeyboardInterrupt)
        patch.setattr("dataprep.output.destination.Destination.write", write)
        dataprep.to_h5("r.yaml", "b/d.hdf5", shard_rows=100, jobs=2)
    run(f"to-h5 r.yaml -o b/d.hdf5 {SHARDS}")
    assert tree("a") == tree("b")


def test_parquet_files_are_parsed_by_the_workers(monkeypatch):
    for number, values in enumerate([[1, 2, 3], [0.5, None], [4]]):
        pq.write_table(pa.table({"a": values}), f"t{number}.parquet")
    text = "from: t*.parquet\nsources: {a: {select: a}}"
    expected = outcome(text, "")
    monkeypatch.setattr("dataprep.table.spill.Workspace.spill", Mock(side_effect=KeyError))
    assert outcome(text, f"{SHARDS} --jobs 2") == expected


def test_a_rebuild_reuses_the_rows_of_a_table_that_was_parsed_in_spans():
    tiny_tokenizer("words.json", [f"{e}{n}" for n in range(80) for e in "eé"])
    text = "from: t.jsonl\nsources: {ids: {select: text, steps: {tokenise: words.json}}}"
    jsonl()
    build(text, SHARDS)
    jsonl({5: {"text": "other"}})
    assert "reusing 79 of 80 rows" in run(f"to-h5 r.yaml -o out.hdf5 {SHARDS}").stderr
    assert [path.suffix for path in Path("out.shards").iterdir()] == [".hdf5"]
    assert lists(contents("out.hdf5")) == lists(build(text, "--force"))
