"""Advice to those who call `save`, `load`, `batches` and `preprocessor`."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import dataprep
from dataprep import DataprepError
from tests.support.advice import after, before, grey, one, write
from tests.support.annotations import coco
from tests.support.recipes import arrays, build, contents, lists, refusal
from tests.support.requirements import need_module


def stops(says):
    return pytest.raises(DataprepError, match=re.escape(says))


def saved_rows(examples, **options):
    return [
        row.tolist() for row in dataprep.load(dataprep.save(examples, "s.hdf5", **options))[:]["x"]
    ]


@pytest.mark.parametrize(
    ("says", "examples", "options", "rows"),
    [
        ("Put None in", [[1], [2, 3]], {"spec": {"x": {"shape": [None]}}}, [[1], [2, 3]]),
        ("pass batched=True", [[1], [2, 3]], {"batched": True}, [1, 2, 3]),
        ("a dtype in `spec`", [1, 2.5], {"spec": {"x": {"dtype": "float32"}}}, [1, 2.5]),
    ],
)
def test_advice_on_saving_works_when_followed(says, examples, options, rows):
    examples = [{"x": np.array(example)} for example in examples]
    with pytest.raises(dataprep.DataprepError, match=says):
        saved_rows(iter(examples))
    assert saved_rows(iter(examples), **options) == rows


def test_advice_on_a_saved_mask_keeps_its_labels():
    masks = np.zeros((2, 32, 32), np.uint8)
    masks[:, 8:24, 8:24] = 7
    dataset = dataprep.load(dataprep.save({"mask": masks}, "s.hdf5"))
    with pytest.raises(dataprep.DataprepError, match="give it `filter: nearest`"):
        dataset.batches(2, steps={"mask": [{"random_resized_crop": [24, 24]}]})
    step = {"random_resized_crop": {"size": [24, 24], "filter": "nearest"}}
    (batch,) = dataset.batches(2, steps={"mask": [step]})
    assert np.unique(batch["mask"]).tolist() == [0, 7]


MASKED, GAPPED = np.ma.masked_equal([1, 9], 9), pd.Series([b"a", None])
SPARSE = scipy.sparse.csr_matrix(np.eye(2))


@pytest.mark.parametrize(
    ("says", "wrong", "right", "rows"),
    [
        ("pass its `toarray()`", SPARSE, SPARSE.toarray(), [[1, 0], [0, 1]]),
        ("Fill the masked values first", MASKED, MASKED.filled(0), [1, 0]),
        ("Fill or drop it first", GAPPED, GAPPED.dropna(), [[97]]),
    ],
)
def test_advice_on_values(says, wrong, right, rows):
    with stops(says):
        saved_rows({"x": wrong})
    assert saved_rows({"x": right}) == rows


@pytest.mark.parametrize(
    ("says", "wrong", "right"),
    [
        ('a dict such as {"train": (0, 800)', [1], {"train": (0, 1), "test": (1, None)}),
        (
            "give every split as a fraction, or",
            {"train": 0.5, "test": (1, None)},
            {"train": (0, 1), "test": (1, None)},
        ),
    ],
)
def test_advice_on_splits(says, wrong, right):
    with stops(says):
        dataprep.save({"x": [1, 2]}, "s.hdf5", wrong)
    assert lists(contents(dataprep.save({"x": [1, 2]}, "s.hdf5", right)), "x") == {
        "train": [1],
        "test": [2],
    }


def test_the_data_comes_before_the_path():
    with stops("save(data, path)"):
        dataprep.save("s.hdf5", {"x": [1]})
    assert saved_rows({"x": [1]}) == [1]


def test_an_empty_first_example_gets_its_dtype_from_spec():
    examples = [{"x": []}, {"x": [1]}]
    with stops("`spec` must give its dtype"):
        saved_rows(iter(examples))
    assert saved_rows(iter(examples), spec={"x": {"dtype": "uint8", "shape": [None]}}) == [[], [1]]


def test_a_recipe_without_a_file_is_told_where_to_write():
    arrays(x=[1])
    with stops("say where to write"):
        dataprep.to_h5({"sources": {"x": "x.npy"}})
    dataprep.to_h5({"sources": {"x": "x.npy"}, "output": "s.hdf5"})
    assert lists(contents("s.hdf5"), "x") == {"all": [1]}


@pytest.mark.parametrize(
    ("says", "arguments"),
    [("say which split to load: a, b", ()), ("name at least one split", ([],))],
)
def test_a_split_is_named(says, arguments):
    dataprep.save({"x": [1, 2]}, "s.hdf5", {"a": (0, 1), "b": (1, 2)})
    with stops(says):
        dataprep.load("s.hdf5", *arguments)
    assert dataprep.load("s.hdf5", "b")[:]["x"].tolist() == [2]


@pytest.fixture
def dataset():
    data = {
        "x": [0, 1],
        "ids": [[1, 2], [3]],
        "image": np.arange(8, dtype="u1").reshape(2, 2, 2, 1),
    }
    return dataprep.load(dataprep.save(data, "s.hdf5"))


def on(source, step):
    return {"steps": {source: [step]}}


def random_crop(**options):
    return on("image", {"random_crop": {"size": [3, 3], **options}})


def resized_crop(scale):
    return on(
        "image", {"random_resized_crop": {"size": [2, 2], "scale": scale, "filter": "nearest"}}
    )


@pytest.mark.parametrize(
    ("says", "wrong", "right", "holds"),
    [
        (
            "give only it or `weights`",
            {"balance": "x", "weights": [0, 1]},
            {"weights": [0, 1]},
            lambda batch: batch["x"].tolist() == [1, 1],
        ),
        (
            "a weight of your own, with `weights`",
            {"balance": "ids"},
            {"weights": [1, 0]},
            lambda batch: batch["x"].tolist() == [0, 0],
        ),
        (
            "use `balance=SOURCE`",
            {"weights": "x"},
            {"balance": "x"},
            lambda batch: batch["x"].shape == (2,),
        ),
        (
            "Name a ragged source",
            {"bucket": "x"},
            {"bucket": "ids"},
            lambda batch: sorted(map(len, batch["ids"])) == [1, 2],
        ),
        (
            "such as `mean` and `std`",
            on("x", "standardise"),
            on("x", {"standardise": {"mean": 1, "std": 2}}),
            lambda batch: batch["x"].tolist() == [-0.5, 0],
        ),
        (
            "`batches` has `transform`",
            on("x", {"python": abs}),
            {"transform": lambda batch: batch | {"x": -batch["x"]}},
            lambda batch: batch["x"].tolist() == [0, -1],
        ),
        (
            "pad_if_needed: true",
            random_crop(),
            random_crop(pad_if_needed=True),
            lambda batch: batch["image"].shape == (2, 3, 3, 1),
        ),
        (
            "write the least first",
            resized_crop([1, 0.5]),
            resized_crop([0.5, 1]),
            lambda batch: batch["image"].shape == (2, 2, 2, 1),
        ),
    ],
)
def test_advice_on_batches(dataset, says, wrong, right, holds):
    with stops(says):
        dataset.batches(2, **wrong)
    (batch,) = dataset.batches(2, **right)
    assert holds(batch)


def test_a_source_that_a_mask_would_hide_is_loaded_apart():
    dataprep.save({"x": [[1, 2], [3]], "x_mask": [0, 1]}, "s.hdf5")
    with stops("Load one of them at a time, with `sources`"):
        dataprep.load("s.hdf5").batches(2, pad=0)
    (batch,) = dataprep.load("s.hdf5", sources=["x"]).batches(2, pad=0)
    assert batch["x"].tolist() == [[1, 2], [3, 0]]


def test_a_state_is_resumed_with_the_same_options(dataset):
    batches = dataset.batches(1)
    next(iter(batches))
    state = batches.state_dict()
    with stops("Use the same data and options"):
        dataset.batches(1, shuffle=True).load_state_dict(state)
    (batches := dataset.batches(1)).load_state_dict(state)
    assert [batch["x"].tolist() for batch in batches] == [[1]]


def test_a_random_step_moves_from_the_recipe_to_the_batches():
    write("1.png", np.uint8([[1, 2]]))
    assert "give it to `batches(steps=...)`" in refusal(one("from: 1.png, steps: {flip: 1}"))
    build(one("from: 1.png"))
    (batch,) = dataprep.load("out.hdf5").batches(1, **on("x", {"flip": 1}))
    assert batch["x"].ravel().tolist() == [2, 1]


FLIP, FIRST = {"flip": 1}, {"transpose": [2, 0, 1]}
SWAP = {"transpose": [1, 0]}


@pytest.mark.parametrize(
    ("says", "mask", "options", "wrong", "right", "expected"),
    [
        (
            "put the flip before the transpose",
            "follows: x",
            {},
            {"x": [FIRST, FLIP]},
            {"x": [FLIP, FIRST]},
            [[1, 0]],
        ),
        (
            "Move the transpose from the recipe",
            "follows: x<<, steps: {transpose: [1, 0]}|>>",
            {},
            {"x": [FLIP]},
            {"x": [FLIP], "y": [SWAP]},
            [[1], [0]],
        ),
        ("with `follows: x`", "<<|follows: x>>", {}, {"x": [FLIP]}, {"x": [FLIP]}, [[1, 0]]),
        (
            "give its geometry to 'x' alone",
            "follows: x",
            {},
            {"x": [FLIP], "y": [FLIP]},
            {"x": [FLIP]},
            [[1, 0]],
        ),
        (
            "drop `decode=False`",
            "follows: x",
            {"decode": False},
            {"x": [FLIP]},
            {"x": [FLIP]},
            [[1, 0]],
        ),
    ],
)
def test_advice_on_moving_a_mask_with_its_image(says, mask, options, wrong, right, expected):
    write("a/1.png", np.uint8([[5, 6]]))
    write("b/1.png", np.uint8([[0, 1]]))
    steps = "{encode: png}" if options else "[]"
    text = f"sources:\n x: {{from: a/1.png, steps: {steps}}}"
    text += f"\n y: {{from: b/1.png, kind: mask, {mask}}}"
    build(before(text))
    with stops(says):
        dataprep.load("out.hdf5", **options).batches(1, steps=wrong)
    build(after(text))
    (batch,) = dataprep.load("out.hdf5").batches(1, steps=right)
    assert batch["y"][0].tolist() == expected


def annotated(steps="[]", image="[]"):
    need_module("pycocotools")
    write("1.png", grey(1, shape=(4, 4)))
    write(
        "c.json", coco({"1.png": (4, 4, [(1, (0, 0, 1, 1)), (2, (1, 1, 3, 3))])}, {1: "a", 2: "b"})
    )
    marks = "from: c.json, format: coco, follows: x, select"
    boxes = f"{{{marks}: boxes, steps: {steps}}}"
    x = f"{{from: 1.png, steps: {image}}}"
    build(f"sources: {{x: {x}, boxes: {boxes}, labels: {{{marks}: labels}}}}")
    return "out.hdf5"


CROP = on("x", {"crop": [2, 2]})


def test_labels_are_loaded_with_their_boxes():
    with stops("`sources` needs 'boxes' too"):
        dataprep.load(annotated(), sources=["x", "labels"]).batches(1, **CROP)
    (batch,) = dataprep.load("out.hdf5", sources=["x", "labels", "boxes"]).batches(1, **CROP)
    assert batch["labels"][0].tolist() == [1]


def test_a_step_on_boxes_moves_from_the_recipe_to_the_batches():
    with stops("Take that out of the recipe, and give it to `batches`"):
        dataprep.load(annotated("{scale: 2}")).batches(1, **CROP)
    (batch,) = dataprep.load(annotated()).batches(
        1, steps=CROP["steps"] | {"boxes": [{"scale": 2}]}
    )
    assert batch["boxes"][0].tolist() == [[0, 0, 4, 4]]


def test_boxes_follow_a_step_without_axes():
    dataset = dataprep.load(annotated(image="{transpose: [2, 0, 1]}"))
    with stops("leave out `axes`"):
        dataset.batches(1, steps={"x": [{"crop": {"size": [2, 2], "axes": [1, 2]}}]})
    (batch,) = dataset.batches(1, **CROP)
    assert batch["boxes"][0].tolist() == [[0, 0, 2, 2]]


@pytest.mark.parametrize(
    ("says", "wrong"),
    [
        ("For one example, put it in a list", {"x": 3}),
        ("Leave it out of the batch", {"x": [3], "y": [[1, 2]]}),
    ],
)
def test_advice_on_preparing_new_rows(says, wrong):
    arrays(x=[1, 2], y=[[1, 2], [3, 4]])
    build("sources: {x: {from: x.npy, steps: {scale: 2}}, y: {from: y.npy, steps: {window: 1}}}")
    prepare = dataprep.preprocessor("out.hdf5")
    with stops(says):
        prepare(wrong)
    assert prepare({"x": [3]})["x"].tolist() == [6]


def test_rows_of_each_kind_are_prepared_apart():
    write("1.csv", "a\n1\n")
    write("2.csv", "b\n2\n")
    build(one("from: [{from: 1.csv, select: a}, {from: 2.csv, select: b, steps: {scale: 10}}]"))
    prepare = dataprep.preprocessor("out.hdf5")
    with stops("Give each kind in a batch of its own"):
        prepare({"a": [3, None], "b": [None, 4]})
    assert [prepare(batch)["x"].tolist() for batch in ({"a": [3]}, {"b": [4]})] == [[3], [40]]
