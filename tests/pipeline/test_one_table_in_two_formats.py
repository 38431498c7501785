"""pandas saves one table as CSV and as Parquet. Its values mean the same in both."""

import numpy as np
import pandas as pd
import pytest

import dataprep
from tests.support.commands import run
from tests.support.recipes import build, lists, refusal

BOTH = "from: [{from: a.csv}, {from: b.parquet}]\n"
RANDOM = "splits: {fractions: {train: 0.7, test: 0.3}%s}\n"
IDS = "  id: {select: id}\n"
pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")


@pytest.fixture
def table(isolated):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(200),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 20, 200), "D"),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) * 1800, "s"),
            "alone": random.random(200) < 0.5,
            "age": np.where(random.random(200) < 0.1, np.nan, random.integers(1, 80, 200)),
            "fare": random.random(200).round(4),
            "sex": random.choice(["f", "m"], 200),
        }
    )
    table[:100].to_csv("a.csv", index=False)
    table[100:].to_parquet("b.parquet")
    table.sample(frac=1, random_state=0).to_parquet("all.parquet")
    return table


def ids_in(path="out.hdf5"):
    return [{*dataprep.load(path, split)[:]["id"].tolist()} for split in ("train", "test")]


@pytest.mark.parametrize("source", ["", "  alone: {select: alone}\n"])
@pytest.mark.parametrize("where", ["alone", "alone == 'True'", "alone in ['TRUE']"])
def test_a_condition_on_truth_values(table, where, source):
    found = build(f"{BOTH}where: {where}\nsources:\n{IDS}{source}")
    assert lists(found, "id")["all"] == table.id[table.alone].tolist()


@pytest.mark.parametrize(("yes", "no"), [("solo", "family"), (5, 7)])
def test_a_map_of_truth_values(table, yes, no):
    step = f"{{map: {{'True': {yes}, 'False': {no}}}}}"
    found = build(f"{BOTH}sources: {{y: {{select: alone, steps: {step}}}}}")
    assert lists(found, "y")["all"] == [yes if alone else no for alone in table.alone]


def test_a_map_of_parquets_truth_values_alone(table):
    y = "{select: alone, steps: {map: {True: 5, False: 6}}}"
    found = build(f"from: b.parquet\nsources: {{y: {y}}}")
    assert lists(found, "y")["all"] == [5 if alone else 6 for alone in table.alone[100:]]


@pytest.mark.parametrize("files", ["[{from: n.parquet}, {from: w.csv}]", "[n.parquet, w.parquet]"])
@pytest.mark.parametrize("select", ["[size]", "[size, id]"])
def test_a_number_in_float32_is_the_same_number_in_float64(files, select):
    table = pd.DataFrame({"id": range(3), "size": [0.3, 0.7, 0.9]})
    table.astype({"size": "f4"}).to_parquet("n.parquet")
    table.to_parquet("w.parquet")
    table.to_csv("w.csv", index=False)
    x = f"{{select: {select}, steps: {{one_hot: {{columns: [size]}}}}}}"
    found = build(f"from: {files}\nwhere: size <= 0.7 and size >= 0.3\nsources: {{x: {x}}}")
    assert [row[:2] for row in lists(found, "x")["all"]] == [[1, 0], [0, 1]] * 2


def test_a_list_from_a_nullable_column_is_served(table):
    build("from: a.csv\nsources: {x: {select: age, steps: {fill_missing: 3}}}")
    cells = pd.Series([20, None], dtype="Int64").tolist()
    assert dataprep.preprocessor("out.hdf5")({"age": cells})["x"].tolist() == [20, 3]


def test_a_day_is_one_group(table):
    build(BOTH + RANDOM % ", group: day" + f"sources:\n  day: {{select: day}}\n{IDS}")
    train, test = ({*table.day[[*ids]]} for ids in ids_in())
    assert test and not train & test


def test_a_key_in_two_forms_is_refused_with_advice_that_works(table):
    sources = f"sources:\n  day: {{select: day}}\n{IDS}"
    advice = refusal(BOTH + RANDOM % ", key: day" + sources).split("`")[1]
    build(BOTH + RANDOM % ", key: moment" + f"{sources}  {advice}")
    train, test = ({*table.day[[*ids]]} for ids in ids_in())
    assert test and not train & test


def test_a_day_finds_its_row_in_a_joined_table(table):
    days = table[["day"]].drop_duplicates()
    days.assign(number=days.day.dt.day).to_parquet("days.parquet")
    joined = "{from: days.parquet, select: number, join: {column: day, source: day}}"
    found = build(f"from: a.csv\nsources: {{day: {{select: day}}, number: {joined}}}")
    assert lists(found, "number")["all"] == table.day[:100].dt.day.tolist()


ROWS = [
    "{select: [age, fare, sex]}",
    "{select: [time, fare]}",
    "{select: [fare, alone], steps: {one_hot: {columns: [alone]}}}",
]


@pytest.mark.parametrize("row", ROWS)
def test_a_rebuild_from_the_other_format_keeps_the_splits(table, row):
    rest = RANDOM % "" + f"sources:\n  x: {row}\n{IDS}"
    build("from: a.csv\n" + rest)
    before = ids_in()
    build("from: all.parquet\n" + rest)
    assert all(old < new for old, new in zip(before, ids_in(), strict=True))


@pytest.mark.parametrize("row", [*ROWS, "{select: time}"])
def test_appending_the_grown_table_in_the_other_format_adds_each_row_once(table, row):
    build("from: a.csv\n" + RANDOM % "" + f"sources:\n  x: {row}\n{IDS}", "--shard-rows 100")
    for split in ("train", "test"):
        run(f"append out.hdf5 r.yaml --set from=all.parquet --split {split}")
    assert sorted(dataprep.load("out.hdf5", ["train", "test"])[:]["id"]) == [*range(200)]
