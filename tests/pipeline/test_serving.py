"""New rows are prepared as a dataset's were: by `preprocessor`, `--like` and `append`."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
from PIL import Image

import dataprep
from dataprep import DataprepError
from tests.support.commands import error_of, run
from tests.support.recipes import arrays, build, contents, lists, recipe, record, tree

TABLE = """\
age,fare,class,port,alone,kind,day
22,7.25,3,S,True,cat,2020-01-31
38,71.5,1.0,C,False,dog,2021-06-01
,8,3,S,True,cat,2019-03-04
4,16.7,2,Q,False,eel,2020-02-29
"""
RECIPE = """
    from: t.csv
    sources:
      numbers:
        select: [0:2, {expr: "log(fare) * year(day)"}]
        steps: [fill_missing, standardise]
        dtype: float32
      mixed:
        select: [port, age, class, alone, {expr: fare > 10}]
        steps: [{one_hot: {columns: [port, class, alone]}}, {fill_missing: -1}]
      fare: {select: {expr: fare * 2}}
      label: {select: kind, classes: auto}
      day: {select: day, stored: false}
"""


@pytest.fixture
def stored():
    Path("t.csv").write_text(TABLE)
    return build(RECIPE)["all"]


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in found:
        np.testing.assert_array_equal(found[name], expected[name], strict=True)


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        lambda path: pd.read_csv(path).to_dict("list"),
        lambda path: pd.read_csv(path).convert_dtypes(),
        lambda path: pd.read_csv(path, parse_dates=["day"]),
        lambda path: list(csv.DictReader(Path(path).read_text().splitlines())),
        pyarrow.csv.read_csv,
    ],
)
def test_raw_rows_give_the_stored_rows_exactly(stored, read):
    batch = read("t.csv")
    for path in ("t.csv", "r.yaml"):
        Path(path).unlink()
    assert_same(pickle.loads(pickle.dumps(dataprep.preprocessor("out.hdf5")))(batch), stored)


def test_each_row_alone_gives_its_stored_row(stored):
    prepare, frame = dataprep.preprocessor("out.hdf5"), pd.read_csv("t.csv")
    for row in range(len(frame)):
        found = prepare(frame.iloc[row : row + 1].to_dict("records"))
        assert_same(found, {name: values[row : row + 1] for name, values in stored.items()})


def test_any_subset_of_the_sources_will_do(stored):
    prepare = dataprep.preprocessor("out.hdf5")
    assert_same(prepare({"label": ["eel", "cat"]}), {"label": np.array([2, 0])})
    assert prepare({"mixed": [["S", 22, 3, True, False]]})["mixed"].tolist() == [
        stored["mixed"][0].tolist()
    ]
    assert "label" not in prepare(pd.read_csv("t.csv").drop(columns="kind"))


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ({"age": [1], "fare": [2]}, "source 'numbers' also needs the column day"),
        ({"lable": ["cat"]}, "Did you mean 'label'?"),
        ({"label": "cat"}, "has to be a batch"),
        ({"label": ["owl"]}, "'owl' is not a class"),
        ({"fare": ["much"]}, "'much' is not one"),
        ({"numbers": [[1, 2]]}, "numbers"),
        ({"fare": [1, 2], "kind": ["cat"]}, "differ in length"),
    ],
)
def test_what_it_cannot_prepare(stored, batch, words):
    with pytest.raises(DataprepError, match=words):
        dataprep.preprocessor("out.hdf5")(batch)


def test_it_never_filters_and_refuses_windows():
    arrays(x=np.arange(5), w=np.arange(5))
    build("""
        where: x > 1
        sources: {x: {from: x.npy, steps: {scale: 2}}, w: {from: w.npy, steps: {window: 2}}}
    """)
    prepare = dataprep.preprocessor("out.hdf5")
    assert prepare({"x": [0, 1]})["x"].tolist() == [0, 2]
    with pytest.raises(DataprepError, match="source 'w': its window step changes the number"):
        prepare({"w": [0, 1]})


def test_files_are_given_as_paths_bytes_or_arrays():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)
    Path("p").mkdir()
    Image.fromarray(pixels).save("p/0.png")
    Image.fromarray(pixels[..., 0]).save("p/1.png")
    steps = "[{resize: [4, 4]}, {transpose: [2, 0, 1]}, {standardise: {axis: 0}}]"
    stored = build(f"sources: {{x: {{from: p/*, steps: {steps}}}}}")["all"]["x"]
    prepare = dataprep.preprocessor("out.hdf5")
    assert_same(prepare({"x": ["p/0.png", Path("p/1.png")]}), {"x": stored})
    assert_same(prepare({"x": [pixels]}), {"x": stored[:1]})
    assert_same(prepare({"x": [Path("p/1.png").read_bytes()]}), {"x": stored[1:]})


def test_the_users_functions_are_passed_in():
    def double(x):
        return x * 2

    def total(example):
        return None if example["x"] < 0 else {**example, "sum": example["x"] + example["y"]}

    arrays(x=[1, 2], y=[10, 20])
    sources = {"x": {"from": "x.npy", "steps": {"python": double}}, "y": "y.npy"}
    dataprep.to_h5({"sources": sources, "steps": {"python": total}}, "out.hdf5")
    with pytest.raises(DataprepError, match=r"needs the function test_serving\.py:double"):
        dataprep.preprocessor("out.hdf5")({"x": [1]})
    prepare = pickle.loads(pickle.dumps(dataprep.preprocessor("out.hdf5", [double, total])))
    assert_same(prepare({"x": [1, 2], "y": [10, 20]}), contents("out.hdf5")["all"])
    with pytest.raises(DataprepError, match="KeyError: 'y'"):
        prepare({"x": [1]})
    with pytest.raises(DataprepError, match="made 0 examples of row 1"):
        prepare({"x": [1, -1], "y": [1, 1]})


def test_a_saved_dataset_has_no_steps_to_repeat():
    with pytest.raises(DataprepError, match="not built from a recipe"):
        dataprep.preprocessor(dataprep.save({"x": [1]}, "x.hdf5"))


def test_a_damaged_pipeline_is_found(stored):
    data = Path("out.hdf5").read_bytes()
    at = data.index(b'"before_recipe_steps": ') + 23
    Path("out.hdf5").write_bytes(data[:at] + b"7" + data[at + 1 :])
    assert "damaged" in error_of("verify out.hdf5")
    with pytest.raises(DataprepError, match="damaged"):
        dataprep.preprocessor("out.hdf5")


LEARNING = """
    from: {}
    sources:
      v: {{select: v, steps: [standardise]}}
      job: {{select: job, steps: {}}}
      label: {{select: label, classes: auto}}
"""


@pytest.fixture
def trained():
    Path("a.csv").write_text("v,job,label\n1,vet,cat\n3,cook,dog\n")
    Path("b.csv").write_text("v,job,label\n12,vet,dog\n")
    build(LEARNING.format("a.csv", "one_hot"), "--shard-rows 5")


def test_like_takes_classes_and_parameters(trained):
    run(f"to-h5 {recipe(LEARNING.format('b.csv', 'one_hot'))} --like out.hdf5 -o new.hdf5")
    assert lists(contents("new.hdf5")) == {"all": {"v": [10], "job": [[0, 1]], "label": [1]}}
    assert dataprep.load("new.hdf5").classes == {"label": ("cat", "dog")}
    assert dataprep.preprocessor("new.hdf5")({"v": [2]})["v"].tolist() == [0]


def test_like_needs_no_training_split_and_keeps_the_recipes_own_options(trained):
    Path("b.csv").write_text("v,job,label\n2,pilot,dog\n")
    text = LEARNING.format("{x: b.csv, y: b.csv}", "{one_hot: {unknown: zeros}}")
    run(f"to-h5 {recipe(text)} --like out.hdf5 -o new.hdf5")
    assert lists(contents("new.hdf5"), "job") == {"x": [[0, 0]], "y": [[0, 0]]}


def test_a_change_in_the_other_dataset_builds_again(trained):
    command = f"to-h5 {recipe(LEARNING.format('b.csv', 'one_hot'), 'b.yaml')} --like out.hdf5"
    run(command)
    assert "up to date" in run(command).stderr
    Path("a.csv").write_text("v,job,label\n2,vet,cat\n6,cook,dog\n")
    run("to-h5 r.yaml -o out.hdf5")
    run(command)
    assert lists(contents("b.hdf5"), "v") == {"all": [4]}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("sources.w={select: v, steps: standardise}", "no source 'w'"),
        ("sources.v.steps=fill_missing", "built without this step"),
    ],
)
def test_like_never_learns_instead(trained, change, words):
    assert words in error_of(f"to-h5 r.yaml --like out.hdf5 -o new.hdf5 --set '{change}'")


def test_like_stops_at_other_steps_before_the_parameters(trained):
    flags = "--like out.hdf5 -o new.hdf5 --set 'sources.v.steps=[{scale: 2}, standardise]'"
    assert "parameters may not fit" in error_of(f"to-h5 r.yaml {flags} --force")
    assert not Path("new.hdf5").exists()
    assert "arning" not in run(f"to-h5 r.yaml {flags} --allow-differences").stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("steps: {scale: {divide: 255}}", "steps: {scale: {divide: 2}}", "scale: {divide: 2.0}"),
        ("steps: {map: {255: 1}}", "steps: {map: {255: 2}}", "map: {255: 2}"),
        ("steps: {map: {255: 1}}", "", "lacks steps"),
        ("", "steps: {map: {255: 1}}", "did not have"),
        ("select: {expr: a + 1}", "select: {expr: a + 2}", "selects a + 2"),
        ("select: [a, b]", "select: [b, a]", "selects b, a"),
        ("select: a", "select: b", "selects b, but the dataset a"),
        ("select: [a, b]", "select: [a, b], steps: {reshape: [2]}", "did not have"),
    ],
)
def test_append_refuses_other_values_unless_allowed(old, new, words):
    Path("t.csv").write_text("a,b\n255,255\n")
    text = "sources: {{x: {{from: t.csv, {}}}}}"
    build(text.format(old), "--shard-rows 5")
    recipe(text.format(new))
    before = tree()
    message = error_of("append out.hdf5 r.yaml --split all")
    assert "source 'x'" in message
    assert words in message
    assert tree() == before
    run("append out.hdf5 r.yaml --split all --allow-differences")
    assert len(dataprep.load("out.hdf5")) == 2


def test_append_takes_another_filter_and_file_but_not_edited_code():
    arrays(x=np.arange(4), y=np.arange(10, 14))
    Path("own.py").write_text("def f(x): return x * 2")
    build("sources: {x: {from: x.npy, steps: {python: own.py:f}}}", "--shard-rows 9 --allow-code")
    command = "append out.hdf5 r.yaml --split all --set sources.x.from=y.npy --set 'where=x > 12'"
    assert "--allow-code" in error_of(command)
    run(f"{command} --allow-code")
    assert lists(contents("out.hdf5"), "x") == {"all": [0, 2, 4, 6, 26]}
    Path("own.py").write_text("def f(x): return x * 3")
    assert "step `python: {function: f, code: " in error_of(f"{command} --allow-code")


def test_appended_numbers_mean_what_they_meant_in_the_dataset():
    arrays(v=[1, 2, 3])
    text = "sources: {v: {from: v.npy, classes: [1, 2, 3]}}"
    build(text, "--shard-rows 5")
    arrays(v=[1, 2])
    run("append out.hdf5 r.yaml --split all")
    assert lists(contents("out.hdf5"), "v") == {"all": [0, 1, 2, 0, 1]}


@pytest.mark.parametrize(
    "text",
    [
        "sources: {x: {from: x.npy, steps: [{map: {1: 7}}]}}",
        "sources: {x: {from: x.npy, steps: [{map: {1: values}}, {map: {values: 3}}]}}",
        "mirrors: .\nfiles: [x.npy]\nsources: {x: x.npy}",
        "files: {data.npy: {url: x.npy}}\nsources: {x: data.npy}",
        "from: {a: x.npy, b: {from: x.npy, steps: {scale: 2}}}\nsources: {x: , y: {stored: no}}",
        "sources: {x: {from: x.npy, steps: {fill_missing: -inf}, classes: auto}}\nwhere: x > 0",
    ],
)
def test_the_stored_recipe_builds_the_same_rows(text):
    arrays(x=[0, 1, 2], data=[0, 1, 2])
    expected = lists(build(text))
    assert lists(build(json.dumps(record()["recipe"]), "--force")) == expected


def test_a_recipe_that_release_1_stored_with_a_map_loads():
    arrays(x=[1, 2])
    found = build(
        '{"sources": {"x": {"from": ["x.npy"], "steps": [{"map": {"values": {"1": "7"}}}]}}}'
    )
    assert found["all"]["x"].tolist() == [7, 2]


@pytest.mark.parametrize("other", [(1, 24), (24, 1), (2, 12)])
def test_an_example_of_as_many_values_is_reshaped_only_by_the_recipes_shape(other):
    pixels = np.arange(24, dtype=np.uint8)
    Image.fromarray(pixels.reshape(4, 6)).save("a.png")
    Image.fromarray(pixels.reshape(other)).save("b.png")
    arrays(flat=pixels[None], square=pixels.reshape(1, 4, 6))
    sources = {"image": {"from": "a.png"}, "square": {"from": "square.npy"}}
    sources["flat"] = {"from": "flat.npy", "shape": [4, 6]}
    sources["image"]["pair"] = "position"
    prepare = dataprep.preprocessor(dataprep.to_h5({"sources": sources}, "d.hdf5"))
    for batch in ({"image": [Path("b.png")]}, {"square": [pixels.reshape(other)]}):
        with pytest.raises(DataprepError, match=r"expected the shape \[4, 6"):
            prepare(batch)
    assert prepare({"flat": [pixels]})["flat"].tolist() == [pixels.reshape(4, 6).tolist()]
