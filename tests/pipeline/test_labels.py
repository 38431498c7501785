"""Classes that are no classes, and classes that training lacks."""

import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataprep.splits.shares import apportion
from tests.support.commands import run
from tests.support.recipes import arrays, attribute, build, lists, picture, recipe, refusal

LABELS = "sources: {y: {from: {train: train.npy, test: test.npy}, classes: auto}}"


@pytest.mark.parametrize(
    ("train", "test"), [([0, 1], [-1, -1]), (["a", "b"], ["?"]), (["a", "b"], ["Unknown"])]
)
def test_a_split_of_placeholders_is_refused_with_the_way_out(train, test):
    arrays(train=train, test=test)
    message = refusal(LABELS)
    assert f"every label of the split 'test' is {test[0]}" in message
    assert "without labels" in message


def test_the_folder_of_an_unlabelled_split_is_no_class():
    for path in ("train/cat/1.png", "train/dog/2.png", "test/3.png"):
        picture(path, 0)
    text = "from: {train: train/*/*, test: test/*}\nsources: {y: {select: folder, classes: auto}}"
    assert "placeholder" in refusal(text)


@pytest.mark.parametrize("steps", ["[]", "one_hot"])
def test_a_class_that_training_lacks_is_named(steps):
    arrays(train=["normal", "odd"], test=["normal", "fraud"])
    said = run(f"to-h5 {recipe(LABELS)} --set 'sources.y.steps={steps}'").stderr
    assert "source 'y': 'test' has class fraud, which 'train' lacks" in said


@pytest.mark.parametrize(
    ("labels", "stops"),
    [([-1, 0, 1], True), ([-1, 1], False), (["a", "?"], True), ([0, 1], False)],
)
def test_a_placeholder_among_the_labels_is_named(labels, stops):
    arrays(train=labels, test=labels[::-1])
    said = run(f"to-h5 {recipe(LABELS)}", status=int(stops)).stderr
    assert ("may mean that there is no label" in said) == stops
    listed = build(LABELS, f"--set 'sources.y.classes={json.dumps(labels)}'")
    assert listed["train"]["y"].tolist() == list(range(len(labels)))


def test_a_rare_class_goes_to_training():
    arrays(y=["cat"] * 5 + ["dog"] * 5 + ["owl"])
    found = build("""
        sources: {y: y.npy}
        splits: {fractions: {train: 0.4, valid: 0.3, test: 0.3}, stratify: y}
    """)
    assert Counter(found["train"]["y"]) == {"cat": 2, "dog": 2, "owl": 1}
    assert [len(found[split]["y"]) for split in ("valid", "test")] == [3, 3]


def test_classes_that_cannot_all_fit_in_training_are_named():
    arrays(y=list("abcd"))
    text = "sources: {y: y.npy}\nsplits: {fractions: {train: 0.5, test: 0.5}, stratify: y}"
    assert "The training split lacks" in run(f"to-h5 {recipe(text)}").stderr


@settings(max_examples=300)
@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=12),
    st.lists(st.integers(1, 9), min_size=2, max_size=4),
)
def test_favouring_training_keeps_every_share_and_changes_nothing_needlessly(sizes, weights):
    fractions, sizes = [Fraction(w, sum(weights)) for w in weights], np.array(sizes)
    plain, counts = apportion(sizes, fractions), apportion(sizes, fractions, training=0)
    exact = np.outer(sizes.astype(object), fractions)
    assert (counts.sum(axis=1) == sizes).all()
    assert (abs(counts - exact) < 1).all()
    assert (abs((counts - exact).sum(axis=0)) < 1).all()
    assert (counts == plain).all() or (counts[:, 0] > 0).sum() > (plain[:, 0] > 0).sum()
    if np.maximum(exact[:, 0] // 1, 1).sum() <= -(-exact[:, 0].sum() // 1) and len(weights) == 2:
        assert counts[:, 0].all()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("classes: auto", [1, 1, 0]),
        ("classes: [th\u00e9, a]", [0, 0, 1]),
        ("classes: [the\u0301, a]", [0, 0, 1]),
        ("steps: one_hot", [[0, 1], [0, 1], [1, 0]]),
        ("steps: {map: {th\u00e9: 7, a: 0}}", [7, 7, 0]),
    ],
)
def test_one_name_in_two_unicode_forms_is_one_class(keys, expected):
    Path("t.csv").write_text("n,y\n1,th\u00e9\n2,the\u0301\n3,a\n")
    assert (
        lists(build(f"sources: {{y: {{from: t.csv, select: y, {keys}}}}}"), "y")["all"] == expected
    )
    if keys == "classes: auto":
        assert attribute("y", "classes") == ["a", "th\u00e9"]


def test_one_name_in_two_unicode_forms_is_one_group():
    arrays(g=["Jos\u00e9", "Jose\u0301"])
    text = "sources: {g: g.npy}\nsplits: {fractions: {train: 0.5, test: 0.5}, group: g}"
    assert "1 groups cannot fill 2 splits" in refusal(text)


def test_folders_that_each_parent_numbers_anew_are_not_merged_into_classes():
    for shade, folder in enumerate(["greek/sign1", "greek/sign2", "latin/sign1"]):
        picture(f"all/{folder}/a.png", shade)
    text = "from: all/*/*/*.png\nsources: {y: {select: folder, classes: auto}}"
    pattern = "{pattern: '([^/]+/[^/]+)/[^/]+$'}"
    assert pattern in refusal(text)
    Path("all/greek").rename("all/train")
    assert build(text)["all"]["y"].tolist() == [0, 0, 1]
    assert build(text.replace("folder", pattern))["all"]["y"].tolist() == [0, 1, 2]


def test_na_is_a_class_only_among_codes_of_two_letters():
    Path("a.csv").write_text("sex,continent\nmale,EU\nNA,NA\nfemale,AS\n")
    text = "from: a.csv\nsources: {y: {select: sex, classes: auto}}"
    assert "NA would become a class" in refusal(text)
    assert build(text.replace("sex", "continent"))["all"]["y"].tolist() == [1, 2, 0]
