"""True and false are the same two values, however a format writes them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.commands import run
from tests.support.recipes import attribute, build, contents, lists


def test_a_csv_is_read_like_the_booleans_of_a_dataset():
    pq.write_table(pa.table({"flag": [True, False], "n": [1.0, 3.0]}), "t.parquet")
    Path("new.csv").write_text("flag,n\nFALSE,2\nTrue,4\n")
    build("""
        from: t.parquet
        sources:
          row: {select: [flag, n], steps: standardise}
          hot: {select: flag, steps: one_hot}
          flag: {select: flag}
    """)
    run("to-h5 r.yaml --like out.hdf5 --set from=new.csv -o new.hdf5")
    new = contents("new.hdf5")
    assert new["all"]["flag"].dtype == np.bool_
    assert lists(new)["all"] == {
        "row": [[-1, 0], [1, 2]],
        "hot": [[1, 0], [0, 1]],
        "flag": [False, True],
    }


def test_one_and_zero_are_the_classes_true_and_false():
    Path("words.csv").write_text("y\nTrue\nFalse\n")
    Path("digits.csv").write_text("y\n0\n1\n")
    rows = build(
        "{from: {train: words.csv, test: digits.csv}, sources: {y: {classes: auto, select: y}}}"
    )
    assert lists(rows, "y") == {"train": [1, 0], "test": [0, 1]}
    assert attribute("y", "classes") == ["False", "True"]
