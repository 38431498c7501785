import gzip
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import error_of, run
from tests.support.fuel import fuel_rows
from tests.support.recipes import arrays, attribute, build, contents, lists, refusal

X, Y = np.arange(40, dtype=np.float32).reshape(10, 4), np.arange(10)
BOTH = "to-h5 features=x.npy targets=y.npy -o out.hdf5"


@pytest.fixture(autouse=True)
def inputs(isolated):
    arrays(x=X, y=Y)


@pytest.mark.parametrize("flags", ["", "--compression gzip", "--shard-rows 3"])
def test_fuel_reads_the_splits(flags):
    assert run(f"{BOTH} --split train=0:8 --split test=8: {flags}").stdout == "out.hdf5\n"
    for split, rows in {"train": slice(8), "test": slice(8, None)}.items():
        found = fuel_rows("out.hdf5", split)
        np.testing.assert_array_equal(found["features"], X[rows], strict=True)
        np.testing.assert_array_equal(found["targets"], Y[rows], strict=True)


@pytest.mark.parametrize("flags", ["", "--compression gzip"])
@pytest.mark.parametrize(
    "values",
    [
        np.array([1e300, -0.0, np.nan]),
        np.array([0.1, 65504], np.float16),
        np.array([2**53 + 1, -1]),
        np.array([2**64 - 1], np.uint64),
        np.array([True, False]),
        np.array([1 + 2j], np.complex64),
        np.zeros((3, 0)),
    ],
    ids=lambda values: str(values.dtype),
)
def test_values_keep_their_type_and_bits(values, flags):
    arrays(v=values)
    found = build("sources: {v: v.npy}", flags)["all"]["v"]
    assert (found.dtype, found.shape, found.tobytes()) == (
        values.dtype,
        values.shape,
        values.tobytes(),
    )


@pytest.mark.parametrize("flags", ["", "--compression gzip", "--shard-rows 2500"])
def test_many_blocks_of_a_compressed_input(flags):
    big = np.random.default_rng(0).integers(0, 9, (7001, 1500), np.uint8)
    with gzip.open("big.npy.gz", "wb", compresslevel=1) as file:
        np.save(file, big)
    found = build('sources: {v: big.npy.gz}\nsplits: {rows: {b: "100:", a: ":100"}}', flags)
    np.testing.assert_array_equal(found["a"]["v"], big[:100])
    np.testing.assert_array_equal(found["b"]["v"], big[100:])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--split train=0:11", "split 'train': 0:11 is out of range: there are 10 rows"),
        ("--split train=5:5", "split 'train': 5:5 is empty"),
        ("--split train=7:2", "is empty"),
        ("more=gone.npy", "gone.npy: no such file"),
        ("more=short.npy", "features has 10 rows, targets has 10 rows, more has 9 rows"),
        ("more=cut.npy", "cut.npy"),
        ("a/b=x.npy", "'a/b'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(flags, words):
    arrays(short=Y[:9])
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-5])
    before = set(os.listdir())
    assert words in error_of(f"{BOTH} {flags}")
    assert set(os.listdir()) == before


@pytest.mark.parametrize(
    "command",
    [f"{BOTH} --split train", f"{BOTH} --split a=1-5", f"{BOTH} targets=x.npy", "to-h5 a=x.npy"],
)
def test_wrong_usage_exits_with_2(command):
    assert "Error" in run(command, status=2).stderr


def test_rows_in_no_split_and_overlaps_get_warnings():
    warnings = run(f"{BOTH} --split a=0:5 --split b=4:7").stderr
    assert "3 of 10 rows fall in no split: 7:10" in warnings
    assert "a, b overlap" in warnings
    assert lists(contents("out.hdf5"), "targets") == {"a": [0, 1, 2, 3, 4], "b": [4, 5, 6]}


def test_limit_keeps_the_first_rows_of_each_split():
    run(f"{BOTH} --split train=0:7 --split test=-3: --limit 4")
    assert lists(contents("out.hdf5"), "targets") == {"train": [0, 1, 2, 3], "test": [7, 8, 9]}


def test_a_lossy_cast_names_the_row():
    arrays(v=[1, 2, 300, 4])
    assert "v.npy, row 2: 300 cannot be stored as uint8" in refusal(
        "sources: {v: {from: v.npy, dtype: uint8}}"
    )


def test_a_shape_that_would_scramble_is_refused():
    arrays(v=np.zeros((2, 32, 32, 3)))
    assert "transpose" in refusal("sources: {v: {from: v.npy, shape: [3, 32, 32]}}")
    assert build("sources: {v: {from: v.npy, shape: [1024, 3]}}")["all"]["v"].shape == (2, 1024, 3)


@pytest.mark.parametrize("other", [(1, 24), (6, 4)])
def test_an_image_of_as_many_pixels_is_not_reshaped_like_the_first(other):
    pixels = np.arange(24, dtype=np.uint8)
    Image.fromarray(pixels.reshape(4, 6)).save("a.png")
    Image.fromarray(pixels.reshape(other)).save("b.png")
    error = refusal("{sources: {v: {from: '*.png'}}, on_error: skip}")
    assert "b.png" in error
    assert "put null in `shape`" in error
    found = build("sources: {v: {from: '*.png', shape: [null, null, 1]}}")["all"]["v"]
    assert [image.tolist() for image in found] == [
        pixels.reshape(*shape, 1).tolist() for shape in [(4, 6), other]
    ]


def test_a_split_may_lack_a_source():
    arrays(unlabelled=np.load("x.npy") + 1)
    found = build("""
        sources:
          features: {from: {test: unlabelled.npy, train: [x.npy, x.npy]}}
          targets: {from: {train: [y.npy, y.npy]}}
    """)
    assert list(found["test"]) == list(fuel_rows("out.hdf5", "test")) == ["features"]
    assert fuel_rows("out.hdf5", "train")["targets"].tolist() == [*range(10), *range(10)]


def test_splits_of_different_types_share_one_that_holds_both():
    arrays(a=np.array([1, 2], np.uint8), b=np.array([-1, 300], np.int16))
    found = build("sources: {v: {from: {train: a.npy, test: b.npy}}}")
    assert lists(found, "v") == {"train": [1, 2], "test": [-1, 300]}


def test_splits_of_different_shapes_are_refused_unless_ragged():
    arrays(a=np.ones((1, 2)), b=np.ones((1, 3)))
    assert "b.npy, row 0" in refusal("sources: {v: {from: {train: a.npy, test: b.npy}}}")
    found = build("sources: {v: {from: {train: a.npy, test: b.npy}, shape: [null]}}")
    assert lists(found, "v") == {"train": [[1, 1]], "test": [[1, 1, 1]]}


@pytest.mark.parametrize(
    ("labels", "classes", "indices", "names"),
    [
        (["dog", "cat", "dog"], "auto", [1, 0, 1], ["cat", "dog"]),
        (["dog", "no"], "[no, dog, 010]", [1, 0], ["no", "dog", "010"]),
        ([10, 2, -1], "auto", [2, 1, 0], ["-1", "2", "10"]),
        ([1, 0], "[cat, dog]", [1, 0], ["cat", "dog"]),
        ([8, 4], "[4, 6, 8]", [2, 0], ["4", "6", "8"]),
        ([2, 0], "[4, 6, 8]", [2, 0], ["4", "6", "8"]),
        ([1.0, 0.0], "auto", [1, 0], ["0", "1"]),
    ],
)
def test_classes(labels, classes, indices, names):
    arrays(v=labels)
    assert (
        build(f"sources: {{v: {{from: v.npy, classes: {classes}}}}}")["all"]["v"].tolist()
        == indices
    )
    assert attribute("v", "classes") == names


@pytest.mark.parametrize(
    ("labels", "classes", "words"),
    [
        (
            ["cat", "Dog"],
            "[cat, dog]",
            "row 1: the label 'Dog' is not a class. Did you mean 'dog'?",
        ),
        ([0, 2], "[cat, dog]", "row 1: the label 2 is not one of the 2 classes"),
        ([1, 2], "[1, 2, 3]", "could be the names of classes 1, 2, 3 or their positions"),
        ([1.0, np.nan], "auto", "row 1: the label is missing"),
    ],
)
def test_labels_that_are_no_class(labels, classes, words):
    arrays(v=labels)
    assert words in refusal(f"sources: {{v: {{from: v.npy, classes: {classes}}}}}")


def test_outputs_respect_the_umask():
    earlier = os.umask(0o002)
    try:
        run(f"{BOTH} --shard-rows 5")
    finally:
        os.umask(earlier)
    paths = [Path("out.hdf5"), *Path("out.shards").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o664}
