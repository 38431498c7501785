import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from dataprep import bundled
from dataprep.recipe import load_recipe
from tests.support.commands import ROOT, error_of, run
from tests.support.recipes import arrays, recipe, refusal

CLEAN = """\
sources:
  x:
    from: x.npy
    dtype: float32
output:
  compression: gzip
  shard_rows: 1000
on_error: skip
"""


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# Notes\n\n{CLEAN}\n\n...\n".encode(),
        CLEAN.replace("sources", "Sources").replace("gzip", "GZIP").encode(),
        CLEAN.replace("_", "-").replace("1000", "1_000").encode(),
        f"{CLEAN}splits:\nfiles: ~\n".encode(),
        json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
    ],
)
def test_a_recipe_as_people_type_it(typed):
    clean = load_recipe(recipe(CLEAN)).recipe
    Path("r.yaml").write_bytes(typed)
    assert load_recipe("r.yaml").recipe.model_dump() == clean.model_dump()


def test_scalars_stay_as_typed():
    loaded = load_recipe(
        recipe(f"""
            files: {{a: {{url: a, hash: {"0" * 31}1}}}}
            sources: {{x: {{from: 2020-01-01, select: 010, classes: [no, 1e3, 1.10, null]}}}}
            splits:
              rows:
                on: 10:20
        """)
    ).recipe
    assert loaded.files["a"].hash == f"md5:{'0' * 31}1"
    source = loaded.sources["x"]
    assert (source.from_, source.select) == (["2020-01-01"], "010")
    assert source.classes == ["no", "1e3", "1.10", "null"]
    assert loaded.splits.rows == {"on": "10:20"}


def test_anchors_and_merges():
    text = "sources:\n  a: &a {from: a.npy, dtype: int8}\n  b: {<<: *a, from: b.npy}"
    source = load_recipe(recipe(text)).recipe.sources["b"]
    assert (source.from_, source.dtype) == (["b.npy"], "int8")


X = "sources:\n  x:\n    from: x.npy\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            f"{X}output:\n  shufle: true",
            "line 5: output.shufle: unknown key 'shufle'. Did you mean 'shuffle'?",
        ),
        (
            f"{X}compression: gzip",
            "line 4: compression: unknown key 'compression' here. It belongs in `output`",
        ),
        (f"{X}    from: y.npy", "line 4: the key 'from' is repeated; see line 3"),
        (f"{X}   dtype: int8", "line 4: this is not valid YAML"),
        (f"{X}\tdtype: int8", "Indent with spaces"),
        (f"{X}    dtype: float33", "line 4: sources.x.dtype: 'float33' is not a type"),
        (
            f"{X}    shape: [28, x]",
            "line 4: sources.x.shape[1]: expected a valid integer, but found 'x'",
        ),
        (
            f"{X}    steps:\n      - crop: 2\n      - rezise: [2, 2]",
            "line 6: sources.x.steps[1].rezise: unknown step 'rezise'. Did you mean 'resize'?",
        ),
        (
            f"{X}    steps:\n      - crop:\n          sise: 2",
            "line 6: sources.x.steps[0].crop.sise: unknown key 'sise'",
        ),
        (f"{X}    steps: [resize]", "it needs `size`"),
        (
            f"{X}    format:\n      name: csv\n      haeder: no",
            "line 6: sources.x.format.haeder: unknown key 'haeder'. Did you mean 'header'?",
        ),
        (f"{X}    format: cvs", "line 4"),
        (f"{X}    classes: [a, a]", "the class 'a' is listed twice"),
        (f"{X}    axes: [batch, a, b]", "it needs 1 axes"),
        (f"{X}splits: {{fractions: {{a: 0.8, b: 0.1}}}}", "they add up to 0.9"),
        (f"{X}splits: {{fractions: {{a: 80, b: 20}}}}", "at most 1"),
        (f"{X}splits: {{folds: 2, stratify: y}}", "'y' is no source"),
        (f"{X}splits: {{rows: {{a: 0-5}}}}", "START:STOP"),
        (f"{X}splits: {{}}", "exactly one of"),
        (
            f"{X}  y: {{from: {{train: y.npy}}}}",
            "line 4: sources.y: if one source's `from` names splits",
        ),
        (f"{X}  y:", "line 4: sources.y: it needs `from`"),
        (f"{X}files: {{a: {{url: a, hash: abc}}}}", "line 4: files.a.hash"),
        (f"{X}---\n{X}", "line 5: a second document"),
        ("from: *.jpg", "Put quotes around a pattern"),
        ("name: !!python/object/apply:os.getcwd []", "plain data"),
        ("name: x", "has no `sources`"),
        ("", "the recipe is empty"),
        ("a,b", "a recipe is a YAML map"),
        (f"{X}splits: {{train: 0.8, test: 0.2}}", "go under `fractions`"),
        ("name: " + "[" * 40 + "]" * 40, "may nest 32 levels"),
        (BOMB, "may hold 1,000,000 values"),
        ("#" * 10_000_001, "may have 10,000,000 bytes"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named_with_its_line(text, words):
    arrays(x=[1, 2])
    assert words in refusal(text)


def test_a_mistake_is_found_before_any_download(web):
    refusal(f"sources: {{x: {web.url}/x.npy, y: gone.npy}}")
    assert not web.requests


def test_paths_are_relative_to_the_recipe():
    Path("sub").mkdir()
    arrays(**{"sub/x": [1]})
    assert run(f"to-h5 {recipe(X, 'sub/r.yaml')}").stdout == "r.hdf5\n"
    assert run(f"to-h5 {recipe(X + 'output: o/a.h5', 'sub/r.yaml')}").stdout == "sub/o/a.h5\n"


def test_bundled_recipes_are_listed_and_printed():
    listed = [line.split()[0] for line in run("recipes").stdout.splitlines()]
    assert listed == sorted(path.stem for path in ROOT.glob("configs/*.yaml"))
    assert run("recipes mnist").stdout == (ROOT / "configs/mnist.yaml").read_text()
    assert "Did you mean 'mnist'?" in error_of("recipes mnsit")


def test_the_published_schema_is_current():
    assert (ROOT / "docs/recipe.schema.json").read_text() == run("recipes --schema").stdout


@pytest.fixture(scope="module")
def validator():
    schema = json.loads((ROOT / "docs/recipe.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("name", bundled.names())
def test_the_schema_admits_the_bundled_recipes(validator, name):
    data = yaml.safe_load(bundled.find(name).read_text())
    assert not list(validator.iter_errors(json.loads(json.dumps(data))))


@pytest.mark.parametrize(
    "more",
    ["    shap: [1]", "    steps: [{crop: {sise: 1}}]", "    format: {name: csv, haeder: no}"],
)
def test_the_schema_refuses_mistakes(validator, more):
    assert validator.is_valid(yaml.safe_load(X))
    assert not validator.is_valid(yaml.safe_load(X + more))
