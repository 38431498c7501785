"""Tables that are paired by position, while their own content shows another order."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.recipes import build, contents, lists, picture, recipe, refusal

TABLES = "sources: {x: {from: a.csv, select: x}, y: {from: b.csv, select: y}}"
PHOTOS = "sources: {image: im/*, age: {from: t.csv, select: age}}"


def table(path, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if path.endswith(".npz"):
        np.savez(path, **columns)
    elif path.endswith(".jsonl"):
        Path(path).write_text("\n".join(map(json.dumps, rows)))
    else:
        lines = [columns, *(map(str, row.values()) for row in rows)]
        Path(path).write_text("\n".join(map(",".join, lines)))


def quietly(text):
    assert "arning" not in run(f"to-h5 {recipe(text)} -o out.hdf5").stderr
    return contents("out.hdf5")["all"]


@pytest.mark.parametrize("other", ["b.csv", "b.jsonl", "b.npz"])
@pytest.mark.parametrize(
    ("name", "other_name"), [("id", "ID"), ("sku", "sku"), ("id", "PatientId")]
)
def test_ids_in_another_order_need_a_join(other, name, other_name):
    if other == "b.npz" and name == "sku":
        name = other_name = "key"
    table("a.csv", **{name: [7, 8, 9]}, x=[1, 2, 3])
    table(other, **{other_name: [7, 9, 8]}, y=[1, 3, 2])
    text = TABLES.replace("b.csv", other)
    join = f"join: {{column: {other_name}, source: row_key}}"
    assert f"give 'y' `{join}`" in refusal(text)
    key = f"row_key: {{from: a.csv, select: {name}, stored: false}}"
    found = quietly(text.replace("select: y}", f"select: y, {join}}}, {key}"))
    assert found["x"].tolist() == found["y"].tolist() == [1, 2, 3]


def test_one_id_that_each_table_lacks_is_noticed():
    table("a.csv", id=list("abcde"), x=range(5))
    table("b.csv", id=list("abdef"), y=range(5))
    assert "has 'c' in column 'id'" in refusal(TABLES)
    assert quietly(TABLES.replace("y}}", "y, pair: position}}"))["y"].tolist() == [0, 1, 2, 3, 4]


def test_a_row_counter_that_agrees_does_not_hide_ids_that_do_not():
    table("a.csv", index=[0, 1, 2, 3], site=list("aabb"), x=[1, 2, 3, 4])
    table("b.csv", index=[0, 1, 2, 3], site=list("abab"), y=[1, 3, 2, 4])
    assert "Sort both alike" in refusal(TABLES)


def test_ids_that_agree_need_no_word():
    table("a.csv", id=["007", "008"], x=[1, 2])
    table("b.csv", id=[7, 8], y=[3, 4])
    assert quietly(TABLES)["y"].tolist() == [3, 4]


def test_a_column_that_is_taken_from_both_tables_is_no_id():
    table("a.csv", x=[1, 2, 3])
    table("b.csv", x=[3, 1, 2])
    assert quietly(TABLES.replace("select: y", "select: x"))["y"].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("files", "column", "cells"),
    [("{}.png", "shot", "{}.png"), ("{}.png", "id", "{}"), ("img_{:03}.png", "image_id", "{}")],
)
def test_a_table_that_names_the_files_in_another_order_needs_a_join(files, column, cells):
    for age in (1, 2, 10):
        picture(f"im/{files.format(age)}", age)
    table("t.csv", **{column: [cells.format(age) for age in (1, 10, 2)]}, age=[1, 10, 2])
    join = refusal(PHOTOS).split("`")[1]
    found = quietly(PHOTOS.replace("select: age", f"select: age, {join}"))
    assert found["image"][:, 0, 0, 0].tolist() == found["age"].tolist() == [1, 2, 10]


def test_a_table_that_names_the_files_in_their_order_needs_no_word():
    picture("im/ann.png", 30)
    picture("im/bob.png", 20)
    table("t.csv", who=["ann", "bob"], age=[30, 20])
    assert quietly(PHOTOS)["age"].tolist() == [30, 20]


def test_labels_are_not_taken_for_the_names_of_numbered_files():
    for number in (1, 2, 3):
        picture(f"im/{number}.png", 0)
    table("t.csv", age=[3, 1, 2])
    assert quietly(PHOTOS)["age"].tolist() == [3, 1, 2]


LINES = "sources: {text: t.txt, label: {from: l.csv}}"


@pytest.mark.parametrize("labels", ["0\n1\n\n3\n", "0\n1\n2\n\n"])
def test_blank_lines_in_different_places_do_not_shift_labels(labels):
    Path("t.txt").write_text("0\n\n2\n3\n")
    Path("l.csv").write_text(f"label\n{labels}")
    assert "blank lines in different places" in refusal(LINES)
    found = build(LINES.replace("l.csv", "l.csv, format: {name: text, skip_rows: 1}"))
    assert lists(found, "text") == lists(found, "label")


@pytest.mark.parametrize("labels", ["0\n\n2\n3\n", "0\n2\n3"])
def test_blank_lines_that_shift_nothing_are_skipped(labels):
    Path("t.txt").write_text("0\n\n2\n3\n")
    Path("l.csv").write_text(f"label\n{labels}")
    assert lists(build(LINES)) == {"all": {"text": ["0", "2", "3"], "label": [0, 2, 3]}}


def test_the_unnamed_index_that_pandas_writes_is_an_id():
    table("a.csv", **{"": [5, 3, 4]}, x=[1, 2, 3])
    table("b.csv", **{"": [3, 4, 5]}, y=[2, 3, 1])
    assert "`join: {column: 0, source: row_key}`" in refusal(TABLES)
    key = "row_key: {from: a.csv, select: 0, stored: false}"
    found = quietly(TABLES.replace("y}}", f"y, join: {{column: 0, source: row_key}}}}, {key}}}"))
    assert found["y"].tolist() == [1, 2, 3]


def test_a_table_without_a_header_may_name_the_files_too():
    picture("im/1.png", 1)
    picture("im/2.png", 2)
    Path("t.csv").write_text("2.png,2\n1.png,1\n")
    text = PHOTOS.replace("select: age", "select: 1, format: {name: csv, header: false}")
    assert "`join: 0`" in refusal(text)
    assert quietly(text.replace("select: 1", "select: 1, join: 0"))["age"].tolist() == [1, 2]
