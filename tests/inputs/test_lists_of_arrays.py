"""A list of arrays is a list of examples, in one .npz file or as a folder of .npy files."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.recipes import arrays, build, lists, refusal


def examples(count, shape=(5, 3)):
    return list(np.random.default_rng(count).integers(100, size=(count, *shape)))


def folder(name, values, stem=""):
    Path(name).mkdir()
    for number, array in enumerate(values):
        np.save(f"{name}/{stem}{number}.npy", array)


def plain(values):
    return [np.asarray(each).tolist() for each in values]


def built(text):
    return lists(build(text), "x")["all"]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "values",
    [
        examples(12),
        [np.arange(2 * n).reshape(n, 2) for n in range(1, 13)],
        [0.5, 1.5, 2.5, 3.5],
        ["a", "bb", "ccc", "d"],
    ],
    ids=["alike", "ragged", "numbers", "texts"],
)
def test_unnamed_arrays_are_examples_in_their_order(save, values):
    save("x.npz", *values)
    assert built("sources: {x: x.npz}") == plain(values)


def test_a_short_list_beside_a_long_one_is_a_list_too():
    train, test = examples(6), examples(1, (2, 3))
    np.savez("a.npz", *train)
    np.savez("b.npz", *test)
    rows = lists(build("sources: {x: {from: {train: a.npz, test: b.npz}}}"), "x")
    assert rows == {"train": plain(train), "test": plain(test)}


def test_a_pair_of_unnamed_arrays_needs_a_select():
    np.savez("x.npz", *examples(2))
    assert "`select: '*'`" in refusal("sources: {x: x.npz}")
    assert built("sources: {x: {from: x.npz, select: '*'}}") == plain(examples(2))
    assert built("sources: {x: {from: x.npz, select: arr_1}}") == plain(examples(2)[1])


def test_features_and_labels_without_names_are_no_list():
    np.savez("x.npz", np.ones((8, 3)), np.ones(8), np.ones((2, 3)), np.ones(2))
    assert "it holds several arrays" in refusal("sources: {x: x.npz}")


def test_an_array_of_another_type_is_named():
    np.savez("x.npz", *examples(4), np.ones((5, 3), "int8"))
    assert "x.npz: arr_4 holds int8" in refusal("sources: {x: x.npz}")


@pytest.mark.parametrize("shape", [(), (8, 8), (8, 8, 3)])
def test_numbers_and_square_images_are_one_example_a_file(shape):
    folder("x", examples(12, shape))
    assert built("sources: {x: x/*.npy}") == plain(examples(12, shape))


@pytest.mark.parametrize("labels", ["y.npy", "y.csv", "{from: names.csv, select: y, join: file}"])
def test_a_label_for_each_file_makes_it_one_example(labels):
    folder("x", examples(12))
    arrays(y=np.arange(12))
    Path("y.csv").write_text("y\n" + "".join(f"{n}\n" for n in range(12)))
    Path("names.csv").write_text("file,y\n" + "".join(f"{n}.npy,{n}\n" for n in range(11, -1, -1)))
    rows = lists(build(f"sources: {{x: x/*.npy, y: {labels}}}"))["all"]
    assert rows == {"x": plain(examples(12)), "y": list(range(12))}


def test_paired_files_and_other_splits_are_read_alike():
    folder("a", examples(4, (8, 8)))
    folder("b", examples(1, (8, 8)))
    folder("of_a", examples(4))
    folder("of_b", examples(1))
    rows = build("""
        sources:
          y: {from: {train: of_a/*.npy, test: of_b/*.npy}}
          x: {from: {train: a/*.npy, test: b/*.npy}}
    """)
    assert rows["test"]["x"].shape == (1, 8, 8) and rows["train"]["y"].shape == (4, 5, 3)


def test_many_files_that_could_be_either_need_a_format():
    folder("x", examples(21))
    message = refusal("sources: {x: x/*.npy}")
    assert "`format: npy_file`" in message and "`format: npy`" in message
    assert built("sources: {x: {from: x/*.npy, format: npy_file}}") == plain(examples(21))
    assert built("sources: {x: {from: x/*.npy, format: npy}}") == plain(np.vstack(examples(21)))


@pytest.mark.parametrize("stem, labels", [("shard-", ""), ("", ", y: y.npy"), ("", ", y: y/*.npy")])
def test_shards_are_still_joined(stem, labels):
    shards = examples(21, (8, 8))
    folder("x", shards, stem)
    folder("y", examples(21, (8,)))
    arrays(y=np.arange(21 * 8))
    assert built(f"sources: {{x: x/*.npy{labels}}}") == plain(np.vstack(shards))
