import numpy as np

import dataprep
from tests.report.datasets import RAGGED, foreign, inspected, text
from tests.support.commands import error_of, run
from tests.support.media import noise


def differences(options=""):
    return inspected(f"a.hdf5 --diff b.hdf5 {options}")["differences"]


def test_compression_and_sharding_are_no_difference():
    rows = [
        {"x": np.array([n, np.nan]), "ragged": np.arange(n), "words": "é" * n} for n in range(9)
    ]
    dataprep.save(iter(rows), "a.hdf5", spec=RAGGED)
    dataprep.save(iter(rows), "b.hdf5", compression="gzip", shard_rows=2, spec=RAGGED)
    assert "hold the same data" in run("inspect a.hdf5 --diff b.hdf5 --strict").stdout


def test_the_first_rows_that_differ_are_named_within_their_split():
    x, splits = noise(3000, 2, 2048), {"train": (0, 100), "test": (100, 3000)}
    x[1600, 1, 5] = 3
    foreign("a.hdf5", {"x": x}, splits)
    x[1600, 1, 5], x[2999] = 4, 0
    foreign("b.hdf5", {"x": x}, splits, chunks=(70, 2, 2048))
    assert differences() == [
        "split test, x: different values in 2 of 2,900 rows, first at 1500, 2899; "
        "row 1500 at [1, 5] is 3 vs 4",
        "rows: 0 added, 0 removed, 2 changed, 0 moved to another split",
    ]
    assert differences("--split train") == []
    assert "differs from b.hdf5" in error_of("inspect a.hdf5 --diff b.hdf5 --strict")


def test_schemas_and_splits_are_compared():
    x = noise(9, 4)
    first = {"x": x, "shaped": x, "old": x, "words": text(list("abcdefghi"))}
    second = {"x": x.astype("f4"), "shaped": x[:, :2], "words": text(list("abXdefghi"))}
    foreign("a.hdf5", first, {"train": (0, 9)})
    foreign("b.hdf5", second, {"train": (0, 9), "test": (8, 9)}, {"x": ("batch", "feature")})
    assert differences() == [
        "source x: dtype uint8 vs float32",
        "source x: axes [] vs [batch, feature]",
        "source shaped: shape [4] vs [2]",
        "source shaped: values not compared, since shapes or types do not match",
        "source old is only in a.hdf5",
        "split test is only in b.hdf5",
        "split train, words: different values in 1 of 9 rows, first at 2; row 2 is 'c' vs 'X'",
        "split test: 1 row added, first at 0",
        "rows: 1 added, 0 removed, 1 changed, 0 moved to another split",
    ]


def test_ragged_rows_differ_by_shape_and_splits_by_length():
    dataprep.save(({"ragged": np.zeros(size)} for size in (1, 2, 3)), "a.hdf5", spec=RAGGED)
    dataprep.save(({"ragged": np.zeros(size)} for size in (1, 5)), "b.hdf5", spec=RAGGED)
    assert differences() == [
        "split all: 1 row removed, first at 2",
        "split all, ragged: different values in 1 of 2 rows, first at 1; "
        "row 1 has shape [2] vs [5]",
        "rows: 0 added, 1 removed, 1 changed, 0 moved to another split",
    ]


def test_every_nan_equals_every_other():
    foreign("a.hdf5", {"x": np.float32([[np.nan, 1]])}, {"all": (0, 1)})
    foreign("b.hdf5", {"x": np.float32([[-np.nan, 1]])}, {"all": (0, 1)})
    assert differences() == []


def test_rows_are_matched_by_content_wherever_they_lie():
    x, y = noise(23, 9), np.arange(23) % 2
    foreign("a.hdf5", {"x": x[:20], "y": y[:20]}, {"train": (0, 15), "test": (15, 20)})
    y[7] = 5
    train, test = [*range(2, 6), 20, 21, *range(6, 9), 22, *range(9, 14)], [14, *range(15, 20)]
    splits = {"train": (0, 15), "test": (15, 21)}
    foreign("b.hdf5", {"x": x[train + test], "y": y[train + test]}, splits)
    found = inspected("a.hdf5 --diff b.hdf5")
    assert found["rows"] == {"added": 3, "removed": 2, "changed": 1, "moved": 1}
    assert "split train: 1 row moved to test, first at 14" in found["differences"]


def test_another_order_and_other_spacing_are_differences():
    foreign("a.hdf5", {"words": text(["a", "b", "c"])}, {"all": (0, 3)})
    foreign("b.hdf5", {"words": text(["b", "a", "c"])}, {"all": (0, 3)})
    assert differences() == ["split all: its rows are in another order"]
    foreign("b.hdf5", {"words": text(["a", "b ", "c"])}, {"all": (0, 3)})
    assert "row 1 is 'b' vs 'b '" in differences()[0]
