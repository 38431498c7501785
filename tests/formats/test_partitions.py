"""Columns in `key=value` folders, as Hive and Spark write them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.support.commands import run
from tests.support.media import read, write
from tests.support.recipes import attribute, build, lists


def part(folder, **columns):
    path = Path("table", folder, "part-0.parquet")
    path.parent.mkdir(parents=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_a_folder_gives_the_label_to_a_recipe_and_to_a_draft():
    table = pa.table({"x": [0.5, 1.5, 2.5, 3.5], "label": ["cat", "cat", "dog", "dog"]})
    pq.write_to_dataset(table, "table", partition_cols=["label"])
    write("table/_SUCCESS", "")
    typed = "{from: table/*/*.parquet, sources: {targets: {select: label, classes: auto}}}"
    for text in (typed, run("init table").stdout):
        assert lists(build(text, "--force"), "targets") == {"all": [0, 0, 1, 1]}
        assert attribute("targets", "classes") == ["cat", "dog"]


@pytest.mark.filterwarnings("ignore:.*missing value")
@pytest.mark.parametrize(
    "values",
    [
        ["01", "2"],
        ["1", "x"],
        ["1.5", "2"],
        ["3000000000"],
        ["a%20b%2Fc", "a+b", "a=b", "caf%C3%A9"],
        ["1", "__HIVE_DEFAULT_PARTITION__"],
    ],
)
def test_values_and_types_are_pyarrows(values):
    paths = [part(f"k%3A1={value}", x=[at, at]) for at, value in enumerate(values)]
    expected = ds.dataset("table", partitioning="hive").to_table().sort_by("x")["k:1"].to_numpy()
    found = np.array(read(*paths, select="k:1"))
    assert found.dtype == expected.dtype or expected.dtype == object
    np.testing.assert_equal(found.tolist(), expected.tolist())


def test_only_its_name_selects_a_partition():
    paths = [part("year=2020/day=7", a=[1], b=[2]), part("year=2021/day=8", a=[3], b=[4])]
    np.testing.assert_equal(read(*paths), [[1, 2], [3, 4]])
    np.testing.assert_equal(read(*paths, select="-1"), [2, 4])
    found = read(*paths, select=("Day", "1:", "year"))
    np.testing.assert_equal(found, [[7, 2, 2020], [8, 4, 2021]])


def test_a_files_own_column_beats_its_folder():
    assert read(part("rate=fast", rate=[0.25]), select="rate") == [0.25]


def test_dtype_str_keeps_the_folders_spelling():
    part("zip=01234", x=[1])
    text = "{from: table/*/*.parquet, sources: {zip: {select: zip, dtype: str}}}"
    assert lists(build(text), "zip") == {"all": ["01234"]}


def test_what_spark_leaves_beside_the_parts_is_no_data():
    part("day=1", x=[5])
    for name in ("_SUCCESS", "_common_metadata", "day=1/_committed_12", "_temporary/0/a.parquet"):
        write(f"table/{name}", "")
    assert lists(build("{from: table/**, sources: {x: {select: x}}}"), "x") == {"all": [5]}


def test_a_draft_keeps_the_parts_that_lack_a_key():
    write("table/part-0.json", '{"x": 1, "width": 0.5}\n{"x": 2, "width": 1.5}\n')
    write("table/part-1.json", '{"x": 3}\n')
    assert len(build(run("init table --pick label=none").stdout)["all"]["features"]) == 3


@pytest.mark.parametrize(("header", "labels"), [("x,y", ["cat", "dog"]), ("x,Folder", ["a", "a"])])
def test_folder_is_the_tables_own_unless_it_has_such_a_column(header, labels):
    for name in ("cat", "dog"):
        write(f"{name}/t.csv", f"{header}\n1,a\n")
    assert build("from: '*/t.csv'\nsources: {y: {select: folder}}")["all"]["y"].tolist() == labels
