"""`dataprep head`, and the names of columns that it shares with `Dataset.columns`."""

import json
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.recipes import build


@pytest.fixture
def table():
    Path("t.csv").write_text("age,sex,tags,pet\n30,m,b|a,dog\n,f,a,cat\n50,f,b,dog\n")
    build("""
        from: t.csv
        sources:
          x: {select: [age, sex, {expr: age / 4}], steps: one_hot}
          tags: {select: tags, steps: {multi_hot: "|"}}
          pet: {select: pet, classes: auto}
          hot: {select: pet, classes: auto, steps: one_hot}
        splits: {rows: {train: ":2", test: "2:"}}
    """)


def words(command):
    return [line.split() for line in run(command).stdout.splitlines()]


def test_each_stored_column_has_a_name(table):
    assert dataprep.load("out.hdf5", "test").columns == {
        "x": ("age", "sex_f", "sex_m", "age / 4"),
        "tags": ("tags_a", "tags_b"),
        "pet": ("pet",),
        "hot": ("pet_cat", "pet_dog"),
    }


def test_names_survive_windows_shards_and_appending():
    Path("t.csv").write_text("a,b\n1,2\n3,4\n5,6\n")
    build("""
        sources: {x: {from: t.csv, steps: [{window: 2}, {scale: {add: 1, columns: b}}]}}
        output: {shard_rows: 2}
    """)
    run("append out.hdf5 r.yaml --split all")
    assert dataprep.load("out.hdf5").columns == {"x": ("a", "b")}


def test_it_shows_names_for_columns_and_classes(table):
    assert words("head out.hdf5 --split train -n 1") == [
        ["train:", "1", "of", "2", "rows"],
        ["x:", "age", "sex_f", "sex_m", "age", "/", "4", "tags", "pet", "hot"],
        ["30", "0", "1", "7.5", "a,", "b", "dog", "dog"],
    ]
    assert ["test:", "1", "of", "1", "rows"] in words("head out.hdf5")
    assert "Did you mean 'train'?" in error_of("head out.hdf5 --split trian")


def test_json_has_the_stored_values(table):
    found = json.loads(run("head out.hdf5 --json").stdout)
    assert found["splits"]["train"][1] == {
        "x": [None, 1, 0, None],
        "tags": [1, 0],
        "pet": 0,
        "hot": [1, 0],
    }
    assert found["sources"]["pet"]["classes"] == ["cat", "dog"]


def test_every_kind_of_source():
    sources = {
        "image": np.zeros((2, 8, 8, 3), np.uint8),
        "ragged": [np.arange(3), np.arange(0)],
        "text": ["a\nb\x1b[31m", "z" * 500],
        "complex": np.array([1j, 2]),
        "bytes": np.array([b"\xff", b"a"]),
        "truth": np.array([True, False]),
    }
    dataprep.save(sources, "out.hdf5")
    shown = run("head out.hdf5").stdout
    assert len(shown.splitlines()) == 4 and "\x1b" not in shown
    assert "uint8 [8, 8, 3]" in shown and "[0 1 2]" in shown
    (rows,) = json.loads(run("head out.hdf5 --json").stdout)["splits"].values()
    assert (rows[1]["ragged"], rows[1]["text"]) == ([], "z" * 500)
    assert dataprep.load("out.hdf5").columns == {}
