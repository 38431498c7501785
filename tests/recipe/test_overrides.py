import shlex

import pytest

import dataprep
from dataprep.plain import Typed
from dataprep.recipe import load_recipe
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, contents, lists, recipe, record

TEXT = """
    files: {a.b.npy: {url: x.npy}}
    Sources:
      x: x.npy
      y: &y {from: x.npy, format: npy, steps: [{crop: 2}, standardise]}
      z: *y
    splits: {fractions: {train: 0.5, test: 0.5}}
    output: o.hdf5
"""


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("splits.seed", "3", "test: 0.5}", "test: 0.5}, seed: 3"),
        ("splits", "", "splits: {fractions: {train: 0.5, test: 0.5}}", ""),
        ("splits.fractions", "{a: 1}", "{train: 0.5, test: 0.5}", "{a: 1}"),
        ("sources.x.dtype", "int8", "x: x.npy", "x: {from: x.npy, dtype: int8}"),
        ("sources.x.steps.0", "one_hot", "x: x.npy", "x: {from: x.npy, steps: one_hot}"),
        ("sources.x", "null", "x: x.npy", ""),
        ("Output.shard-rows", "5", "o.hdf5", "{path: o.hdf5, shard_rows: 5}"),
        ("files.a.b.npy.size", "9", "url: x.npy", "url: x.npy, size: 9"),
        ("where", "'a' == str(x)", "output:", "where: \"'a' == str(x)\"\n    output:"),
        ("description", "a: b # c", "output:", "description: 'a: b # c'\n    output:"),
        (
            "sources.z.steps[0].crop.offset",
            "[1]",
            "*y",
            "{<<: *y, steps: [{crop: {size: 2, offset: 1}}, standardise]}",
        ),
        (
            "sources.z.steps.1.standardise.axis",
            "0",
            "*y",
            "{<<: *y, steps: [{crop: 2}, {standardise: {axis: 0}}]}",
        ),
        ("sources.z.steps.0", "", "*y", "{<<: *y, steps: standardise}"),
    ],
)
def test_it_does_what_an_edit_would(key, value, old, new):
    edited = load_recipe(recipe(TEXT.replace(old, new))).recipe
    assert load_recipe(recipe(TEXT), changes={key: Typed(value)}).recipe == edited


def test_it_is_repeatable_stored_and_part_of_freshness():
    arrays(x=range(20))
    recipe("sources: {x: x.npy}\nsplits: {fractions: {train: 0.5, test: 0.5}}")
    found = []
    for flags in ("", "--set splits.seed=1 --set splits.seed=3 --set description=third"):
        run(f"to-h5 r.yaml -o out.hdf5 {flags}")
        found.append(lists(contents("out.hdf5")))
    assert found[0] != found[1]
    assert (record()["recipe"]["splits"]["seed"], record()["recipe"]["description"]) == (3, "third")
    assert lists(contents(dataprep.to_h5("r.yaml", set={"splits.seed": 3}))) == found[1]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("splits.sed=3", "--set splits.sed: unknown key 'sed'. Did you mean 'seed'?"),
        ("splits.seed=x", "--set splits.seed: expected a valid integer"),
        ("sources.y.steps.5=one_hot", "has 2 items"),
        ("splits.fractions.train.x=1", "has no keys below it"),
        ("splits.fractions={a: ", "not valid YAML"),
        ("where=x >", "--set where"),
    ],
)
def test_a_mistake_names_the_flag(typed, words):
    assert words in error_of(f"to-h5 {recipe(TEXT)} --set {shlex.quote(typed)}")
