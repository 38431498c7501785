from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.recipes import arrays, attribute, build, lists, refusal

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(0, 256, (3, 10, 12, 3), np.uint8)
NAN = np.nan


def through(values, steps, more=""):
    arrays(v=values)
    return build(f"sources: {{v: {{from: v.npy, steps: {steps}, {more}}}}}")["all"]["v"]


def resized(images, resampling):
    return np.stack([np.asarray(Image.fromarray(i).resize((5, 4), resampling)) for i in images])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("[{reshape: [-1, 3]}]", IMAGES.reshape(3, 120, 3)),
        ("[{transpose: [2, 0, 1]}]", IMAGES.transpose(0, 3, 1, 2)),
        ("[{resize: [4, 5]}]", resized(IMAGES, Image.BILINEAR)),
        ("[{resize: {size: [4, 5], filter: Lanczos}}]", resized(IMAGES, Image.LANCZOS)),
        ("[{crop: [4, 6]}]", IMAGES[:, 3:7, 3:9]),
        ("[{crop: {size: [4, 6], offset: [6, 0]}}]", IMAGES[:, 6:, :6]),
        ("[{pad: [11, 14]}]", np.pad(IMAGES, [(0, 0), (0, 1), (0, 2), (0, 0)])),
        (
            "[{pad: {size: [12], value: 7, centre: true}}]",
            np.pad(IMAGES, [(0, 0), (1, 1), (0, 0), (0, 0)], constant_values=7),
        ),
        ("[{pad: {size: 2, axes: 0, truncate: true}}]", IMAGES[:, :2]),
        ("[{scale: {divide: 255}}]", (IMAGES / 255).astype(np.float32)),
        ("[{scale: {multiply: 2, add: -1}}]", IMAGES.astype(np.int64) * 2 - 1),
        (
            "[{crop: [4]}, {transpose: [1, 0, 2]}]",
            IMAGES[:, 3:7].transpose(0, 2, 1, 3),
        ),
    ],
)
def test_images(steps, expected):
    np.testing.assert_array_equal(through(IMAGES, steps), expected, strict=True)


def test_a_declared_float64_is_not_rounded_on_the_way():
    assert through(np.array([1], np.uint8), "{scale: {divide: 3}}", "dtype: float64")[0] == 1 / 3


def test_resizing_keeps_depth_and_label_masks():
    deep = np.full((1, 8, 8, 1), 60001, np.uint16)
    np.testing.assert_array_equal(through(deep, "{resize: [2, 2]}"), deep[:, :2, :2], strict=True)
    mask = np.array([[[2**40 + 1, 7]]])
    assert through(mask, "{resize: {size: [1, 4], filter: nearest}}").tolist() == [
        [[2**40 + 1, 2**40 + 1, 7, 7]]
    ]


@pytest.mark.parametrize(
    ("values", "steps", "expected"),
    [
        ([10, 1, 2], "{map: {10: 0}}", [0, 1, 2]),
        ([1, 2], "{map: {1: 2, 2: 1}}", [2, 1]),
        (np.array([0, 1], np.uint8), "{map: {0: -1}}", [-1, 1]),
        (["no", "yes"], "{map: {no: 0, yes: 1}}", [0, 1]),
        (["a.", "b"], "{map: {a.: a}}", ["a", "b"]),
        ([1, 0], "{map: {0: cat, 1: dog}}", ["dog", "cat"]),
        ([0.5, -999], "{map: {-999: 0}}", [0.5, 0]),
        (np.float32([-999.9, NAN, 1]), "{map: {-999.9: 0, nan: 7}}", [0, 7, 1]),
        ([[1, 9], [NAN, 9]], "[{window: 2}, fill_missing]", [[[1, 9], [1, 9]]]),
        ([2, 0], "{one_hot: 3}", [[0, 0, 1], [1, 0, 0]]),
        ([[2], [0]], "{one_hot: 3}", [[0, 0, 1], [1, 0, 0]]),
        ([[1, 0]], "{one_hot: 2}", [[[0, 1], [1, 0]]]),
        (["b", "a"], "one_hot", [[0, 1], [1, 0]]),
        ([[7, 5], [8, 6]], "{one_hot: {columns: 1}}", [[7, 1, 0], [8, 0, 1]]),
        ([1, NAN], "{fill_missing: -1}", [1, -1]),
        ([[1, NAN], [NAN, 4], [3, 8]], "fill_missing", [[1, 6], [2, 4], [3, 8]]),
    ],
)
def test_values(values, steps, expected):
    assert through(values, steps).tolist() == expected


@pytest.mark.parametrize(
    ("values", "steps", "words"),
    [
        (IMAGES, "{reshape: [7]}", "reshape: [10, 12, 3] has 360 values"),
        (IMAGES, "{transpose: [1, 0]}", "an order of [0, 1, 2]"),
        (IMAGES.transpose(0, 3, 1, 2), "{resize: [4, 4]}", "[batch, channel, height, width]"),
        (IMAGES, "{crop: [11, 2]}", "v.npy, row 0: [10, 12, 3] is too small"),
        (IMAGES, "{pad: [9, 9]}", "truncate"),
        (IMAGES, "{pad: {size: [11, 12], value: -1}}", "-1 cannot be stored as uint8"),
        (["yes", "maybe"], "{map: {yes: 1}}", "row 1: 'maybe' is not a number"),
        ([0, 3], "{one_hot: 3}", "row 1: 3 is none of the categories"),
        (["a"], "{scale: 2}", "needs numbers"),
        ([NAN], "fill_missing", "has no mean"),
    ],
)
def test_what_a_step_cannot_do(values, steps, words):
    arrays(v=values)
    assert words in refusal(f"sources: {{v: {{from: v.npy, steps: {steps}}}}}")


def test_classes_fix_the_order_of_a_one_hot_vector():
    assert through(["dog"], "one_hot", "classes: [eel, dog, cat]").tolist() == [[0, 1, 0]]
    assert attribute("v", "classes") == ["eel", "dog", "cat"]


def test_standardise_learns_from_the_training_split_alone():
    train = RANDOM.normal([1e9, 5, 0], [1, 3, 0], (200_000, 3))
    arrays(train=train, test=(test := train[:5] + 100))
    found = build("sources: {v: {from: {test: test.npy, train: train.npy}, steps: standardise}}")
    mean, std = (train - [1e9, 0, 0]).mean(axis=0) + np.array([1e9, 0, 0]), train.std(axis=0)
    np.testing.assert_allclose(found["test"]["v"], (test - mean) / [*std[:2], 1], rtol=1e-6)
    (learned,) = attribute("v", "learned")
    np.testing.assert_allclose(learned["standardise"]["mean"], mean, rtol=1e-12)


def test_standardise_by_channel():
    pixels = IMAGES.astype(float)
    expected = (pixels - pixels.mean(axis=(0, 1, 2))) / pixels.std(axis=(0, 1, 2))
    np.testing.assert_allclose(through(IMAGES, "{standardise: {axis: 2}}"), expected, atol=1e-6)


def test_categories_are_learnt_from_the_training_split_alone():
    Path("t.csv").write_text("age,job\n30,vet\n40,cook\n50,pilot\n")
    text = """
        sources: {{v: {{from: t.csv, select: [job, age], steps: {}}}}}
        splits: {{rows: {{train: ":2", test: "2:"}}}}
    """
    assert "'pilot' is none of the categories" in refusal(text.format("one_hot"))
    found = build(text.format("{one_hot: {unknown: zeros}}"))
    assert lists(found, "v") == {"train": [[0, 1, 30], [1, 0, 40]], "test": [[0, 0, 50]]}


@pytest.mark.parametrize("splits", ["{folds: 2}", '{rows: {a: ":2", b: "2:"}}'])
def test_learning_needs_a_training_split(splits):
    arrays(v=[1, 2, 3, 4])
    text = f"sources: {{v: {{from: v.npy, steps: standardise}}}}\nsplits: {splits}"
    assert "split called 'train'" in refusal(text)


def test_windows_stay_within_a_split():
    arrays(v=np.arange(10), row=np.arange(10))
    found = build("""
        from: v.npy
        sources:
          past: {steps: {window: {size: 2, stride: 2}}}
          next: {steps: {window: {size: 1, offset: 2, stride: 2}}}
          last: row.npy
        splits: {rows: {train: ":6", test: "6:"}}
    """)
    assert lists(found) == {
        "train": {"past": [[0, 1], [2, 3]], "next": [[2], [4]], "last": [2, 4]},
        "test": {"past": [[6, 7]], "next": [[8]], "last": [8]},
    }


def test_windows_stop_at_a_dropped_row():
    arrays(v=[0, 1, 2, 300, 4, 5], copy=[0, 1, 2, 300, 4, 5])
    found = build("""
        from: v.npy
        sources: {w: {steps: {window: 2}}, v: {from: copy.npy, dtype: uint8}}
        on_error: skip
    """)
    assert found["all"]["w"].tolist() == [[0, 1], [1, 2], [4, 5]]


def test_windows_over_a_random_split_need_groups():
    arrays(v=np.arange(12), g=np.arange(12) // 3)
    text = """
        sources: {{v: {{from: v.npy, steps: {{window: 2}}}}, g: g.npy}}
        splits: {{fractions: {{train: 0.75, test: 0.25}}, {}}}
    """
    assert "neighbouring rows" in refusal(text.format(""))
    found = lists(build(text.format("group: g")), "v")
    assert sorted(found["train"] + found["test"]) == [[n, n + 1] for n in range(12) if n % 3 < 2]


def test_windows_stay_within_a_group_in_every_split():
    arrays(a=[1, 2, 3], b=[11, 12])
    found = build("""
        from: [a.npy, b.npy]
        sources: {v: {steps: {window: {size: 2, group: file}}}, file: {select: {origin: file}}}
    """)
    assert found["all"]["v"].tolist() == [[1, 2], [2, 3], [11, 12]]
    arrays(v=np.arange(4, 8), w=np.arange(4), g=[0, 0, 1, 1])
    found = build("""
        sources:
          v: {from: {train: v.npy, test: w.npy}, steps: {window: 2}}
          g: {from: {train: g.npy, test: g.npy}}
        splits: {of: train, fractions: {train: 0.5, valid: 0.5}, group: g}
    """)
    assert found["test"]["v"].tolist() == [[0, 1], [2, 3]]


def test_a_constant_column_is_only_centred():
    arrays(train=np.full((7, 1), 0.1), test=[[0.2]])
    found = build("sources: {v: {from: {train: train.npy, test: test.npy}, steps: standardise}}")
    assert lists(found, "v") == {"train": [[0]] * 7, "test": [[0.1]]}


def test_a_fourth_channel_is_not_taken_for_alpha():
    pixels = np.tile(np.uint8([100, 100, 100, 0]), (1, 6, 6, 1))
    np.testing.assert_array_equal(through(pixels, "{resize: [2, 2]}"), pixels[:, :2, :2])
