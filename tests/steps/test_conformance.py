"""What every step promises, those of other packages too. A new step adds a sample in samples/."""

import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import dataprep
from dataprep import steps
from dataprep.recipe.sources import parse_step, serialise_step
from tests.steps.samples import all_samples
from tests.support.commands import ROOT
from tests.support.recipes import contents, lists, record

SAMPLES = all_samples()
# `where` is no step of a source, so test_where_step.py has its cases.
EVERY = pytest.mark.parametrize("name", [name for name in steps.names() if name != "where"])
pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")


def recipe_of(name, **more):
    sample = SAMPLES[name]
    for path, content in sample.files.items():
        Path(path).write_bytes(content() if callable(content) else content)
    Path("in.pkl").write_bytes(pickle.dumps({"x": sample.rows, **sample.others}))
    sources = {"x": {"steps": [{name: sample.options}], **sample.source}}
    return {
        "from": "in.pkl",
        "sources": sources | {other: {} for other in sample.others},
        "splits": {"rows": {"train": ":-3", "test": "-3:"}},
        **more,
    }


def built(recipe, path="out.hdf5", **options):
    return dataprep.verify(dataprep.to_h5(recipe, path, allow_code=True, **options)).digest


@EVERY
def test_shards_skipping_and_the_stored_recipe_give_the_same_rows(name):
    digest = built(recipe_of(name))
    assert built(recipe_of(name), "shards.hdf5", shard_rows=2) == digest
    assert built(recipe_of(name, on_error="skip"), "skip.hdf5") == digest
    Path("stored.yaml").write_text(json.dumps(record()["recipe"]))
    assert built("stored.yaml", "again.hdf5") == digest


@EVERY
def test_a_trial_and_a_build_like_it_have_its_parameters(name):
    digest = built(recipe_of(name))
    assert built(recipe_of(name), "like.hdf5", like="out.hdf5") == digest
    built(recipe_of(name), "trial.hdf5", limit=1)
    firsts = {split: rows[:1] for split, rows in lists(contents("out.hdf5"), "x").items()}
    np.testing.assert_equal(lists(contents("trial.hdf5"), "x"), firsts)


@EVERY
def test_appending_the_same_rows_adds_the_same_examples(name):
    built(recipe_of(name), shard_rows=3)
    before = lists(contents("out.hdf5"), "x")["test"]
    Path("r.yaml").write_text(json.dumps(record()["recipe"]))
    dataprep.append("out.hdf5", "r.yaml", "test", allow_code=True, force=True)
    np.testing.assert_equal(lists(contents("out.hdf5"), "x")["test"], before * 2)


@EVERY
def test_the_preprocessor_gives_the_stored_rows_or_says_that_rows_change(name):
    built(recipe_of(name))
    sample, kind = SAMPLES[name], steps.lookup(name)
    functions = [runpy.run_path("own.py")["halve"]] if name == "python" else ()
    prepare = pickle.loads(pickle.dumps(dataprep.preprocessor("out.hdf5", functions)))
    batch = {"x": sample.rows[-3:]} | {other: rows[-3:] for other, rows in sample.others.items()}
    if issubclass(kind, steps.TableStep) and not kind.keeps_rows:
        with pytest.raises(dataprep.DataprepError, match="number of rows"):
            prepare(batch)
        return
    found, stored = prepare(batch)["x"], dataprep.load("out.hdf5", "test")[:]["x"]
    assert found.dtype == stored.dtype
    for own, expected in zip(found, stored, strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)


@EVERY
def test_it_is_a_frozen_value_that_can_be_spelt_and_pickled(name):
    step = parse_step({name: SAMPLES[name].options})
    assert steps.name_of(step) == name
    assert parse_step(json.loads(json.dumps(serialise_step(step)))) == step
    assert pickle.loads(pickle.dumps(step)) == step
    for option in type(step).model_fields:
        with pytest.raises(ValueError, match="frozen"):
            setattr(step, option, None)


@pytest.mark.parametrize("name", steps.STEPS)
def test_it_and_its_options_are_documented(name):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    options = () if name == "map" else steps.lookup(name).model_json_schema()["properties"]
    assert [word for word in (name, *options) if f"`{word}`" not in manual] == []
    assert steps.lookup(name).__doc__
