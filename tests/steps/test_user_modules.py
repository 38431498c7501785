"""The modules that a `python` step's file imports are its own, and are inputs of the build."""

import sys
from pathlib import Path

import pytest

from tests.support.commands import error_of, run
from tests.support.recipes import contents

STEPS = {
    "at the top": "import helper\ndef f(x): return x * helper.FACTOR",
    "in the function": "def f(x):\n    from helper import FACTOR\n    return x * FACTOR",
    "in a package": "import tools.a\ndef f(x): return x * tools.a.FACTOR",
    "in a plain folder": "from lib import c\ndef f(x): return x * c.FACTOR",
}


@pytest.fixture(autouse=True)
def standalone_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def project(folder, step, factor):
    files = {
        "x.csv": "x\n1\n2\n",
        "own.py": step,
        "helper.py": f"FACTOR = {factor}",
        "tools/__init__.py": "",
        "tools/a.py": "from .b import FACTOR",
        "tools/b.py": "from helper import FACTOR",
        "lib/c.py": "from helper import FACTOR",
        "r.yaml": "sources: {x: {from: x.csv, steps: {python: 'own.py:f'}}}",
    }
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def built(folder, flags=""):
    run(f"to-h5 {folder}/r.yaml -o {folder}.hdf5 --allow-code {flags}")
    return contents(f"{folder}.hdf5")["all"]["x"].tolist()


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_each_recipe_gets_the_helper_beside_it_as_it_now_is(step):
    project("first", step, 2)
    project("second", step, 3)
    assert (built("first"), built("second")) == ([2, 4], [3, 6])
    assert "up to date" in run("to-h5 first/r.yaml -o first.hdf5 --allow-code").stderr
    Path("first/helper.py").write_text("FACTOR = 5")
    assert built("first") == [5, 10]


def test_workers_get_the_helper_and_append_refuses_an_edited_one():
    project("a", STEPS["in a package"], 2)
    assert built("a", "--shard-rows 1 --jobs 2") == [2, 4]
    Path("a/helper.py").write_text("FACTOR = 5")
    assert "imports: " in error_of("append a.hdf5 a/r.yaml --split all --allow-code")


def test_a_module_in_a_folder_that_the_file_puts_on_the_path_is_watched():
    step = "import sys\nsys.path.append('shared')\nimport far_helper\ndef f(x): return x"
    project("a", step, 1)
    Path("shared").mkdir()
    Path("shared/far_helper.py").write_text("A = 1")
    built("a")
    Path("shared/far_helper.py").write_text("A = 2")
    assert "up to date" not in run("to-h5 a/r.yaml -o a.hdf5 --allow-code").stderr


def test_a_file_beside_it_hides_no_installed_package():
    project("a", "import json, numpy\ndef f(x): return numpy.square(x) + json.loads('1')", 1)
    for name in ("json", "numpy"):
        Path(f"a/{name}.py").write_text("raise SystemExit")
    assert built("a") == [2, 5]
