"""The steps that docs/extending.md shows, installed as another package would install them."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import dataprep
from tests.support.commands import ROOT
from tests.support.recipes import arrays, build, lists, refusal


@pytest.fixture(autouse=True)
def package(isolated, monkeypatch):
    page = (ROOT / "docs/extending.md").read_text()
    Path("site/my_steps-1.dist-info").mkdir(parents=True)
    Path("site/my_steps.py").write_text("\n".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL)))
    Path("site/my_steps-1.dist-info/METADATA").write_text("Name: my_steps\nVersion: 1\n")
    Path("site/my_steps-1.dist-info/entry_points.txt").write_text(
        "[dataprep.steps]\nthreshold = my_steps:Threshold\nevery = my_steps:Every\nodd = os:getcwd"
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
