"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import dataprep
from dataprep.recipe import load_recipe
from tests.support.commands import ROOT
from tests.support.recipes import arrays, debian_recipe, picture, recipe
from tests.support.requirements import fashion_mnist_folder

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def with_blocks(*languages):
    pages = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def desk(monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    random = np.random.default_rng(0)
    for number in range(20):
        path = Path(f"photos/{('cat', 'dog')[number % 2]}/{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        blotches = np.random.default_rng(number).integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(blotches).resize((90, 80 + number)).save(path)
    tables = {
        "labels": ["file,age", *(f"{n}.jpg,{n}" for n in range(20))],
        "captions": ["file,caption", *(f"{n // 2}.jpg,pet number {n}" for n in range(40))],
        "answers": ["label", "1", "0"],
        "ratings": ["userId,movieId,rating", "1,7,4.5", "2,9,3.0"],
        "movies": ["movieId,year,genres", "7,1995,Action|Comedy", "9,1985,Action"],
        "trips": ["pickup_zone,dropoff_zone,remark", *["Soho,Harlem,on time"] * 5],
        "patients": [
            "id,age,weight,outcome",
            *(f"{n // 4},{n},{n * 2},{n % 2}" for n in range(40)),
        ],
        "passengers": [
            "age,fare,relatives,port,survived",
            *(f"{10 + n},{n * 1.5},{n % 3},{'SCQ'[n % 3]},{n % 2}" for n in range(40)),
        ],
        "sales": [
            "day,store,item,sold",
            *(f"{np.datetime64('2024-01-01') + n},a,b,{n}" for n in range(40)),
        ],
        "weather": ["heat,rain", *(f"{a:.2f},{b:.2f}" for a, b in random.random((300, 2)))],
    }
    for name, lines in tables.items():
        Path(f"{name}.csv").write_text("\n".join(lines))
    Path("a.jsonl").write_text('{"content": "one"}')
    Path("b.txt").write_text("two")
    picture("rgb/1305.17.png", 0)
    picture("depth/1305.16.png", 0)
    Path("pets.yaml").write_text(*blocks(ROOT / "README.md", "yaml"))
    Path("own.py").write_text(blocks(ROOT / "docs/extending.md", "py")[0])
    arrays(train_x=np.ones((3, 2)), train_y=[0, 1, 0], test_x=np.zeros((2, 2)))
    dataprep.to_h5("digits")


@with_blocks("console", "python")
def test_examples_run(page, desk):
    if "fashion_mnist.hdf5" in page.read_text():
        dataprep.to_h5(debian_recipe(str(fashion_mnist_folder())))
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            result = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            assert " ".join(shown.removeprefix("...").split()) in " ".join(result.stdout.split())
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], check=True)


@with_blocks("yaml")
def test_recipes_are_valid(page, desk):
    for block in blocks(page, "yaml"):
        if page.stem in ("recipes", "steps", "expressions", "extending"):
            dataprep.verify(dataprep.to_h5(recipe(block), allow_code=True))
        else:
            assert load_recipe(recipe(block)).recipe.model_fields_set >= set(
                yaml.safe_load(block)
            ) - {"from"}


def test_the_pipeline_builds_once(desk):
    examples = blocks(ROOT / "docs/recipes.md", "yaml")
    recipe(examples[0], "photos.yaml")
    recipe("{from: patients.csv, sources: {age: {select: age}}}", "patients.yaml")
    Path("Makefile").write_text(*blocks(ROOT / "docs/building.md", "make"))
    subprocess.run(["make", "-j"], check=True)
    assert Path("chunks.txt").read_text() == "1\n"
    assert subprocess.run(["make", "-q", "data/patients.hdf5"]).returncode == 0
    assert b"up to date" in subprocess.run("make", capture_output=True, check=True).stderr


@pytest.mark.parametrize("page", [*PAGES, *GUIDES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    assert page.parent == ROOT or str(page.relative_to(ROOT)) in (ROOT / "README.md").read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_extra_is_in_the_manual():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    table = (ROOT / "docs/formats.md").read_text().split("## Extras")[1]
    listed = re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)
    assert {*listed, "test", "lint"} == set(project["optional-dependencies"])


@pytest.mark.parametrize(
    "package, page",
    [
        ("dataprep", "python.md"),
        ("dataprep.compat", "python.md"),
        ("dataprep.formats", "extending.md"),
        ("dataprep.steps", "extending.md"),
        ("dataprep.table", "extending.md"),
    ],
)
def test_the_public_names_are_those_that_the_manual_shows(package, page):
    module, text = import_module(package), (ROOT / "docs" / page).read_text()
    shown = re.findall(r"`(?:dataprep\.)?(\w+)[`(]", text)
    for line in re.findall(rf"^from {package} import (.*)", text, re.MULTILINE):
        imported = line.split(", ")
        assert set(imported) <= set(module.__all__)
        shown += imported
    assert set(module.__all__) - {*shown, "__version__"} == set()
    assert all(hasattr(module, name) for name in module.__all__)


def test_the_command_reference_is_current_and_every_command_has_an_example():
    generated = subprocess.check_output([sys.executable, ROOT / "docs/commands.py"], text=True)
    assert (ROOT / "docs/commands.md").read_text() == generated
    assert all("Example" in help for help in blocks(ROOT / "docs/commands.md", "text"))
