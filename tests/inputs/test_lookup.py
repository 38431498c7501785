"""Joins by key, and `select: {except: ...}`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dataprep
from dataprep.table import reorder
from tests.support.recipes import build, lists, record, refusal

JOINED = """
from: ratings.csv
sources:
  movie: {select: movie}
  year: {from: films.csv, select: year, join: {column: id, source: movie}}
"""


def tables(wanted, keys):
    Path("ratings.csv").write_text("n,movie\n" + "".join(f"0,{key}\n" for key in wanted))
    films = "".join(f"{key},{2000 + row}\n" for row, key in enumerate(keys))
    Path("films.csv").write_text("id,year\n" + films)


def years(recipe):
    return lists(build(recipe), "year")["all"]


@pytest.mark.parametrize(("step", "flags"), [(1, ""), (10**12, "--shard-rows 300")])
@pytest.mark.parametrize("on_disk", [False, True])
def test_rows_are_those_of_a_merge_by_pandas(step, flags, on_disk, monkeypatch):
    if on_disk:
        monkeypatch.setattr(reorder, "SMALL_BYTES", 0)
        monkeypatch.setattr(reorder, "RUN_BYTES", 500)
    random = np.random.default_rng(0)
    films = pd.DataFrame({"id": random.permutation(90) * step - 7, "year": range(90)})
    films["studio"] = random.choice(["x", "y", "z"], 90)
    studios = pd.DataFrame({"studio": ["z", "x", "y"], "staff": [1, 2, 3]})
    ratings = pd.DataFrame({"movie": random.choice(films.id, 700)})
    for name, frame in {"films": films, "studios": studios, "ratings": ratings}.items():
        frame.to_csv(f"{name}.csv", index=False)
    recipe = """
        from: ratings.csv
        where: year > 10
        sources:
          staff: {from: studios.csv, select: staff, join: {column: studio, source: studio}}
          studio: {from: films.csv, select: studio, join: &film {column: id, source: movie}}
          year: {from: films.csv, select: year, dtype: uint8, join: *film}
          age: {from: films.csv, select: {expr: 100 - year}, join: *film}
    """
    merged = ratings.merge(films, "left", left_on="movie", right_on="id").merge(studios, "left")
    merged = merged[merged.year > 10].assign(age=lambda frame: 100 - frame.year)
    found = lists(build(recipe, flags))["all"]
    assert found == merged[["staff", "studio", "year", "age"]].to_dict("list")


@pytest.mark.parametrize(
    ("wanted", "keys"),
    [
        ([7, 2], ["2", "007", "x"]),
        (["7.0", "2.0"], [2, 7]),
        ([0.5, 2], ["2", "0.50", "x"]),
        (["é", "b"], ["b", "e\u0301", ""]),
        ([2**53 + 1, 2**53], [2**53, 2**53 + 1]),
    ],
)
def test_keys_match_however_they_are_spelt(wanted, keys):
    tables(wanted, keys)
    assert years(JOINED) == [2001, 2000]


def test_a_key_without_a_row_is_a_bad_example():
    tables([1, 99, 2, ""], [2, 1])
    message = refusal(JOINED)
    assert "ratings.csv" in message and "'movie' is '99'" in message
    assert years(JOINED + "where: movie < 99") == [2001, 2000]
    assert years(JOINED + "on_error: skip") == [2001, 2000]
    assert len(record()["skipped"]) == 2


def test_a_key_in_two_rows_is_an_error_even_when_skipping():
    tables([1], [1, 5, 5.0])
    assert "the key '5' is in both films.csv" in refusal(JOINED + "on_error: skip")


def test_a_source_cannot_give_its_own_key():
    assert "year needs year" in refusal(JOINED.replace("source: movie", "source: year"))


def test_one_table_serves_every_split():
    tables([1, 2], [2, 1])
    Path("test.csv").write_text("n,movie\n0,2\n")
    found = build(JOINED.replace("ratings.csv", "{train: ratings.csv, test: test.csv}"))
    assert lists(found, "year") == {"train": [2001, 2000], "test": [2000]}


def test_preprocessor_takes_a_joined_source_as_read_or_by_its_columns():
    tables([1, 2], [2, 1])
    build(JOINED.replace("  year:", "  made:").replace("year,", "year, steps: standardise,"))
    prepare = dataprep.preprocessor("out.hdf5")
    for name in ("made", "year"):
        assert prepare({name: [2001, 2002]})["made"].tolist() == [1, 3]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_except_takes_every_other_column(suffix):
    frame = pd.DataFrame({"id": ["p", "q"], "a": [1, 2], "label": [0, 1], "b": [3, 4]})
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    recipe = f"""
        from: t.{suffix}
        sources:
          x: {{select: {{except: [id, label]}}}}
          y: {{select: [b, {{expr: a * 10}}, {{except: id}}]}}
    """
    assert "no column 'lable'" in refusal(recipe.replace("label", "lable"))
    assert lists(build(recipe))["all"] == {
        "x": [[1, 3], [2, 4]],
        "y": [[3, 10, 1, 0], [4, 20, 2, 1]],
    }
    served = dataprep.preprocessor("out.hdf5")(frame)
    assert served["y"].tolist() == [[3, 10, 1, 0], [4, 20, 2, 1]]
