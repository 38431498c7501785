"""The steps that docs/extending.md shows, installed as another package would install them."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import ROOT, run
from tests.support.recipes import arrays, build, contents, lists, recipe, refusal


@pytest.fixture(autouse=True)
def package(isolated, monkeypatch):
    page = (ROOT / "docs/extending.md").read_text()
    Path("site/my_steps-1.dist-info").mkdir(parents=True)
    Path("site/my_steps.py").write_text("\n".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL)))
    Path("site/my_steps-1.dist-info/METADATA").write_text("Name: my_steps\nVersion: 1\n")
    entries = "\n".join(re.findall(r"^\w+ = .my_steps:\w+", page, re.MULTILINE)).replace('"', "")
    Path("site/my_steps-1.dist-info/entry_points.txt").write_text(
        f"[dataprep.steps]\n{entries}\nodd = os:getcwd"
    )
    monkeypatch.syspath_prepend(Path("site").absolute())
    arrays(x=np.arange(8))
    yield
    sys.modules.pop("my_steps", None)


@pytest.mark.parametrize("flags", ["", "--shard-rows 2 --jobs 2"])
def test_both_kinds_of_step(flags):
    text = """
        from: x.npy
        sources: {x: , high: {steps: {threshold: 3}}}
        steps: {every: 2}
        splits: {rows: {train: ":5", test: "5:"}}
    """
    assert lists(build(text, flags)) == {
        "train": {"x": [0, 2, 4], "high": [False, False, True]},
        "test": {"x": [6], "high": [True]},
    }


def test_it_is_stored_with_the_dataset():
    build("sources: {x: {from: x.npy, steps: {threshold: 3}}}")
    assert dataprep.preprocessor("out.hdf5")({"x": [3, 4]})["x"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("step", "words"), [("treshold", "Did you mean 'threshold'?"), ("odd", "no Step or TableStep")]
)
def test_mistakes(step, words):
    assert words in refusal(f"sources: {{x: {{from: x.npy, steps: {step}}}}}")


SHOPS = """
    from: {file}
    sources:
      shop: {{select: shop, steps: {{mean_target: sold}}}}
      sold: {{select: sold}}
      kind: {{select: kind, classes: auto}}
    steps: {{oversample: {{label: kind, value: rare}}}}
    output: {{shard_rows: 4}}
"""


@pytest.fixture
def shops():
    """Shop a sells 2 on average in training, and b 10."""
    Path("old.csv").write_text("shop,sold,kind\na,1,rare\na,3,usual\nb,10,usual\nb,99,rare\n")
    Path("new.csv").write_text("shop,sold,kind\nb,70,rare\na,80,usual\n")
    return lists(build(SHOPS.format(file="old.csv"), "--split train=0:3 --split test=3:"))


def test_a_step_learns_from_another_source_and_one_repeats_training_rows_only(shops):
    assert shops == {
        "train": {"shop": [2, 2, 2, 10], "sold": [1, 1, 3, 10], "kind": [0, 0, 1, 1]},
        "test": {"shop": [10], "sold": [99], "kind": [0]},
    }


@pytest.mark.parametrize(("split", "added"), [("train", [10, 10, 2]), ("test", [10, 2])])
def test_appended_rows_go_through_them_as_their_split_did(shops, split, added):
    dataprep.append("out.hdf5", recipe(SHOPS.format(file="new.csv"), "new.yaml"), split)
    assert lists(contents("out.hdf5"), "shop")[split] == shops[split]["shop"] + added


@pytest.mark.parametrize(
    ("flags", "expected"), [("", {"all": [10, 2]}), ("--split train=0:", {"train": [10, 10, 2]})]
)
def test_a_build_like_it_takes_what_was_learnt(shops, flags, expected):
    new = recipe(SHOPS.format(file="new.csv"), "new.yaml")
    run(f"to-h5 {new} --like out.hdf5 -o like.hdf5 {flags}")
    assert lists(contents("like.hdf5"), "shop") == expected


def test_serving_needs_no_target_and_repeats_no_row(shops):
    served = dataprep.preprocessor("out.hdf5")({"shop": ["b", "a"], "kind": ["rare", "rare"]})
    assert (served["shop"].tolist(), served["kind"].tolist()) == ([10, 2], [0, 0])


NUMBERED = "from: t.csv\nsources: {m: {select: shop, steps: {mean_target: y}}, y: {select: y}}"


def test_categories_that_are_numbers_are_served_as_they_were_built():
    Path("t.csv").write_text("shop,y\n1,2\n1,4\n7,9\n")
    build(NUMBERED)
    assert dataprep.preprocessor("out.hdf5")({"shop": [7, 1]})["m"].tolist() == [9, 3]
    Path("t.csv").write_text("shop,y\n7.0,0\n1.0,0\n")
    run("to-h5 r.yaml --like out.hdf5 -o like.hdf5")
    assert lists(contents("like.hdf5"), "m") == {"all": [9, 3]}


def test_a_class_that_is_a_number_is_repeated():
    Path("t.csv").write_text("y\n0\n1\n1\n")
    text = "from: t.csv\nsources: {y: {select: y}}\nsteps: {oversample: {label: y, value: 1}}"
    assert lists(build(text, "--split train=:2 --split test=2:"), "y")["train"] == [0, 1, 1]


def test_parameters_that_storing_would_change_are_refused():
    code = Path("site/my_steps.py")
    code.write_text(
        code.read_text().replace("map(name_of, categories.tolist())", "categories.tolist()")
    )
    Path("t.csv").write_text("shop,y\n1,2\n1,4\n7,9\n")
    assert "the keys of `means` would be text" in refusal(NUMBERED)
    declared = code.read_text().replace("dict[str, float]", "dict[int, float]")
    code.write_text(declared.replace("self.means.get(name_of(", "self.means.get(int("))
    del sys.modules["my_steps"]
    assert lists(build(NUMBERED), "m") == {"all": [3, 3, 9]}
    assert dataprep.preprocessor("out.hdf5")({"shop": [7, 1]})["m"].tolist() == [9, 3]


def test_truth_values_are_one_category_in_every_format():
    Path("a.csv").write_text("alone,sex,y\nTrue,f,2\nFalse,m,9\n")
    Path("b.jsonl").write_text('{"alone": false, "sex": "f", "y": 0}')
    mean = "sources: {m: {select: alone, steps: {mean_target: y}}, y: {select: y}}"
    assert lists(build("from: {train: a.csv, test: b.jsonl}\n" + mean), "m")["test"] == [9]
    row = "sources: {x: {select: [alone, sex], steps: one_hot}}"
    rows = lists(build("from: [{from: a.csv}, {from: b.jsonl}]\n" + row, "--force"), "x")
    assert rows["all"] == [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0]]


def test_truth_values_with_gaps_and_without_are_the_same():
    Path("a.jsonl").write_text('{"t": true, "y": 2}\n{"t": false, "y": 9}\n{"t": null, "y": 0}')
    Path("b.jsonl").write_text('{"t": false, "y": 0}\n{"t": true, "y": 0}')
    mean = "sources: {m: {select: t, steps: {mean_target: y}}, y: {select: y}}"
    assert lists(build("from: {train: a.jsonl, test: b.jsonl}\n" + mean), "m")["test"] == [9, 2]
    more = "sources: {t: {select: t}}\nsteps: {oversample: {label: t, value: 'False'}}"
    assert lists(build("from: {train: b.jsonl}\n" + more, "--force"), "t")["train"] == [0, 0, 1]
