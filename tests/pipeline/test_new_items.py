"""`preprocessor` for a source whose items select different columns."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import dataprep
from tests.support.recipes import build

MIXTURE = """
sources:
  size:
    from:
      - {from: a.csv, select: [metres, kind]}
      - {from: b.csv, select: [{expr: feet / 4}, sort]}
    steps: [one_hot, {standardise: {columns: [metres]}}]
  label:
    from:
      - {from: a.csv, select: label}
      - {from: b.csv, select: stars, steps: {map: {1: bad, 5: good}}}
    classes: auto
"""
A, B = {"metres": 1.0, "kind": "x", "label": "good"}, {"feet": 12, "sort": "y", "stars": 1}


@pytest.fixture
def prepare(isolated):
    Path("a.csv").write_text("metres,kind,label\n1.0,x,good\n")
    Path("b.csv").write_text("feet,sort,stars\n12,y,1\n")
    build(MIXTURE)
    return pickle.loads(pickle.dumps(dataprep.preprocessor("out.hdf5")))


def test_a_row_is_read_as_the_item_whose_columns_it_has(prepare):
    frame = pd.DataFrame([A, B])  # Each row has the other item's columns too, empty.
    for batch in [A], frame[:1], [A | B]:
        assert prepare(batch)["size"].tolist() == [[-1, 1, 0]]
        assert prepare(batch)["label"].ravel().tolist() == [1]
    for batch in [B], frame[1:], [dict.fromkeys(A) | B]:
        assert prepare(batch)["size"].tolist() == [[1, 0, 1]]
        assert prepare(batch)["label"].ravel().tolist() == [0]


def test_rows_of_two_items_or_of_half_an_item_are_refused(prepare):
    with pytest.raises(dataprep.DataprepError, match="kind, metres and others feet, sort"):
        prepare([A, B])
    with pytest.raises(dataprep.DataprepError, match="also needs the column sort"):
        prepare({"feet": [3]})
