"""A build counts what it left out or changed, once, and says nothing else."""

import pytest

from tests.support.commands import run
from tests.support.media import write
from tests.support.recipes import recipe
from tests.support.table_files import xlsx


def said(text):
    return run(f"to-h5 {recipe(text)} -o out.hdf5").stderr.splitlines()


@pytest.mark.parametrize(
    ("name", "data"),
    [("t.csv", b"age,n\n,1\n5,2\n"), ("t.jsonl", b'{"age": null, "n": 1}\n{"age": 5, "n": 2}')],
)
@pytest.mark.parametrize(
    "rest",
    [
        "where: not missing(age), sources: {x: {select: age}}",
        "where: x > 0, sources: {x: {select: age}}",
        "sources: {x: {select: n}, age: {select: age, stored: false}}",
        "on_error: skip, sources: {x: {select: age, classes: auto}}",
    ],
)
def test_missing_values_that_are_not_stored_need_no_warning(name, data, rest):
    write(name, data)
    assert not any("NaN" in line for line in said(f"{{from: {name}, {rest}}}"))


def test_missing_values_are_counted_beside_those_that_where_drops():
    write("t.csv", b"age,n\n,1\n5,\n")
    first, _ = said("{from: t.csv, where: age > 0, sources: {x: {select: [age, n]}}}")
    assert "line 3, column 'n'" in first and "(1 missing in all)" in first


def test_many_files_share_a_note():
    for number in range(4):
        write(f"{number}.csv", b"Title\n\na,b\n1,2\n" + b",\n" * number + b"5,6\n")
    assert said("{from: '*.csv', sources: {x: {select: [a, b]}}}") == [
        "0.csv and 3 more: took line 3 for the header, and skipped what is above it",
        "1.csv and 2 more: skipped rows whose cells are all empty (6)",
    ]


def test_the_splits_of_a_source_share_a_count():
    write("a.csv", b"word\nu\nv\nw\n")
    write("b.csv", b"word\nu\nz\n")
    text = (
        "{from: {train: a.csv, val: b.csv, test: b.csv}, format: {name: csv, header: true}, "
        "sources: {x: {select: word, steps: vocabulary}}}"
    )
    assert said(text) == ["vocabulary: 2 of 7 examples have an unknown value in word"]


def test_new_users_in_the_test_split_are_only_counted():
    write("t.csv", "".join(["user,n\n", *(f"u{n},1\n" for n in range(30))]).encode())
    text = (
        "{from: t.csv, sources: {user: {select: user, classes: auto}}, "
        "splits: {rows: {train: ':25', test: '25:'}}}"
    )
    assert said(text) == ["source 'user': 5 of the 5 ids in 'test' are not in 'train'"]


def test_a_sheet_is_spoken_of_by_its_rows():
    write("t.xlsx", xlsx([["Two\nlines"], [], ["t", "a"], ["x\ny", 1], ["z", None]]))
    missing, header = said("{from: t.xlsx, sources: {x: {select: a}}}")
    assert "took row 3 for the header" in header and "row 5, column 'a'" in missing
