import json
import textwrap
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import dataprep
from tests.support.commands import error_of, run
from tests.support.recipes import (
    arrays,
    attribute,
    build,
    contents,
    lists,
    picture,
    recipe,
    record,
    refusal,
)

ALLOW = "--allow-code"
OF_SOURCE = "sources: {x: {from: x.npy, steps: {python: own.py:f}}}"
OF_RECIPE = "sources: {x: x.npy}\nsteps: {python: own.py:f}"


def code(text, path="own.py"):
    Path(path).write_text(textwrap.dedent(text).lstrip("\n"))


@pytest.fixture(autouse=True)
def numbers(isolated):
    arrays(x=np.arange(6))


def test_code_is_refused_before_it_is_imported():
    code("open('ran', 'w').close()\nf = abs")
    assert "--allow-code" in refusal(OF_SOURCE)
    assert not Path("ran").exists()
    build(OF_SOURCE, ALLOW)
    Path("ran").unlink()
    assert "--allow-code" in error_of("to-h5 r.yaml -o out.hdf5")
    run("inspect out.hdf5 --stats")
    dataprep.load("out.hdf5")[:]
    dataprep.preprocessor("out.hdf5")
    assert not Path("ran").exists()


def test_the_file_is_relative_to_the_recipe_and_can_import_its_neighbours():
    Path("sub").mkdir()
    arrays(**{"sub/x": [1]})
    code("from neighbour_of_own import K\ndef f(x): return x * K", "sub/own.py")
    code("K = 3", "sub/neighbour_of_own.py")
    run(f"to-h5 {recipe(OF_SOURCE, 'sub/r.yaml')} {ALLOW}")
    assert lists(contents("r.hdf5"), "x") == {"all": [3]}


def test_an_edit_to_the_file_builds_again():
    for factor in (2, 3):
        code(f"def f(x): return x * {factor}")
        time.sleep(0.05)  # So that its stamp can be trusted.
        assert build(OF_SOURCE, ALLOW)["all"]["x"][1] == factor
        assert "up to date" in run(f"to-h5 r.yaml -o out.hdf5 {ALLOW}").stderr


@pytest.mark.parametrize("flags", ["", "--shard-rows 2", "--shard-rows 2 --jobs 2"])
@pytest.mark.parametrize(
    ("result", "expected", "dtype"),
    [
        ("0 if x < 4 else x / 2", [0, 0, 0, 0, 2, 2.5], "float64"),
        ("list(range(max(x - 3, 0)))", [[], [], [], [], [0], [0, 1]], "int64"),
        ("['a'] * max(int(x) - 4, 0)", [[], [], [], [], [], ["a"]], "str"),
        ("'ab'[x % 2]", list("ababab"), "str"),
        ("np.full((1, 2), x, np.uint8)", [[[n, n]] for n in range(6)], "uint8"),
    ],
)
def test_the_type_is_learnt_from_all_the_results(result, expected, dtype, flags):
    code(f"import numpy as np\ndef f(x): return {result}")
    run(f"to-h5 {recipe(OF_SOURCE)} {ALLOW} {flags}")
    dataset = dataprep.load("r.hdf5")
    assert [np.asarray(row).tolist() for row in dataset[:]["x"]] == expected
    assert dataset.element_spec["x"].type_name == dtype


def test_it_runs_among_other_steps_and_after_one_that_learns():
    code("def f(x): return x * 2")
    arrays(x=[1, 3, 5])
    found = build(
        """
        sources:
          x:
            from: x.npy
            steps: [{python: own.py:f}, standardise, {python: own.py:f}, {window: 1}]
        splits: {rows: {train: ":2", test: "2:"}}
        """,
        ALLOW,
    )
    assert lists(found, "x") == {"train": [[-2], [2]], "test": [[6]]}


def test_the_recipes_step_drops_adds_and_multiplies():
    code("""
        def f(example):
            x = example["x"]
            if x % 3 == 0:
                return None
            return [{"label": f"c{x % 3}", "copy": n, "row": x} for n in range(x % 3)]
    """)
    text = "sources: {x: x.npy, label: {from: x.npy, classes: auto}}\nsteps: {python: own.py:f}"
    assert lists(build(text, ALLOW))["all"] == {
        "label": [0, 1, 1, 0, 1, 1],
        "copy": [0, 0, 1, 0, 0, 1],
        "row": [1, 2, 2, 4, 5, 5],
    }
    assert attribute("label", "classes") == ["c1", "c2"]


@pytest.mark.parametrize("splits", ["{fractions: {train: 0.6, test: 0.4}}", "{folds: 2}"])
def test_copies_stay_in_the_split_that_their_example_had_alone(splits):
    arrays(x=np.arange(20))
    code("def f(example): return [example] * (1 + int(example['x']) % 4)")
    alone = lists(build(f"sources: {{x: x.npy}}\nsplits: {splits}"), "x")
    found = lists(build(f"{OF_RECIPE}\nsplits: {splits}", ALLOW), "x")
    assert found == {s: [x for x in rows for _ in range(1 + x % 4)] for s, rows in alone.items()}


def test_it_sees_a_source_before_a_step_that_waits_and_before_its_shape():
    for shade, size in enumerate([(4, 4), (6, 5)]):
        picture(f"p/{shade}.png", 10 + shade, size)
    arrays(x=[10.0, 30.0])
    code("def f(e): return {'image': e['image'][:2, :2, 0], 'x': e['x'], 'raw': e['x']}")
    text = "sources: {image: p/*, x: {from: x.npy, steps: standardise}}\nsteps: {python: own.py:f}"
    assert lists(build(text, ALLOW))["all"] == {
        "image": [[[10, 10], [10, 10]], [[11, 11], [11, 11]]],
        "x": [-1, 1],
        "raw": [10, 30],
    }


def test_a_source_that_is_not_stored_outlives_the_function():
    arrays(x=np.arange(8), g=np.arange(8) // 4)
    code("def f(example): return {'x': example['x']}")
    found = build(
        """
        sources: {x: x.npy, g: {from: g.npy, stored: false}}
        steps: {python: own.py:f}
        splits: {fractions: {train: 0.5, test: 0.5}, group: g}
        """,
        ALLOW,
    )
    assert sorted(lists(found, "x").values()) == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize("flags", ["", "--shard-rows 2 --jobs 2"])
def test_an_exception_names_the_example_and_shows_the_users_frames(flags):
    code("""
        def helper(x):
            return 6 // (int(x) - 3)

        def f(x):
            return helper(x)
    """)
    message = refusal(OF_SOURCE, f"{ALLOW} {flags}")
    assert "x.npy, row 3: own.py:f raised ZeroDivisionError" in message
    assert 'own.py", line 2, in helper\n    return 6 // (int(x) - 3)' in message
    assert message.count('File "') == 2
    found = build(f"{OF_SOURCE}\non_error: skip", f"{ALLOW} {flags}")
    assert found["all"]["x"].tolist() == [-2, -3, -6, 6, 3]
    assert "row 3" in record()["skipped"][0]


@pytest.mark.parametrize(
    ("text", "function", "words"),
    [
        (OF_SOURCE, "def f(x): pass", "returned None"),
        (OF_SOURCE, "def f(x): return 'a' if x else 1", "returned str with 0 axes, but before"),
        (OF_SOURCE, "def f(x): return [[1], [1, 2]]", "nested lists differ"),
        (OF_SOURCE, "def fn(x): return x", "no such function. Did you mean 'fn'?"),
        (OF_SOURCE, "import not_installed", "importing own.py raised ModuleNotFoundError"),
        (OF_SOURCE, "def f(x) return", "SyntaxError"),
        (OF_SOURCE.replace("own.py", "gone.py"), "", "no file gone.py"),
        (OF_SOURCE.replace(":f", ""), "", "FILE.py:NAME"),
        (OF_RECIPE, "def f(e): return e['y']", "The example has the sources: x."),
        (OF_RECIPE, "def f(e): return e['x']", "returns a dict of sources"),
        (OF_RECIPE, "def f(e): return {'ab'[e['x'] % 2]: 1}", "row 1: the function returned b"),
        (OF_RECIPE, "def f(e): return None", "none of the 6 examples"),
        ("sources: {x: x.npy}\nsteps: standardise", "", "goes in that source's `steps`"),
    ],
)
def test_mistakes(text, function, words):
    code(function)
    assert words in refusal(text, ALLOW)


def test_a_dict_recipe_holds_the_function_itself():
    def scaled_by(factor):
        steps = [{"python": lambda x: x * factor}, {"python": lambda x: x + 1}]
        path = dataprep.to_h5({"sources": {"x": {"from": "x.npy", "steps": steps}}}, "out.hdf5")
        return dataprep.load(path)[:2]["x"].tolist()

    assert [scaled_by(2), scaled_by(3)] == [[1, 3], [1, 4]]
    Path("r.yaml").write_text(json.dumps(record()["recipe"]))
    assert "--allow-code" in error_of("to-h5 r.yaml")


def test_a_resumed_build_keeps_the_functions_results(monkeypatch):
    code("""
        def f(example):
            with open("calls", "a") as calls:
                calls.write(".")
            return [example, example]
    """)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "dataprep.store.shard_writer.write_shard", Mock(side_effect=KeyboardInterrupt)
        )
        dataprep.to_h5(recipe(OF_RECIPE), "out.hdf5", shard_rows=2, allow_code=True)
    found = build(OF_RECIPE, f"{ALLOW} --shard-rows 2")
    assert found["all"]["x"].tolist() == np.arange(6).repeat(2).tolist()
    assert Path("calls").read_text() == "." * 6
