"""What release 2 stored opens, serves, lends to `--like` and takes `append` as it did then."""

import json
import shutil

import pytest

import dataprep
from tests.release_2.cases import FROZEN, RECIPES, jobs_for
from tests.support.media import image, noise, tiff, write
from tests.support.requirements import need_module

pytestmark = pytest.mark.filterwarnings("ignore::dataprep.DataprepWarning")

JOBS = {f"{name}-{job.__name__}": (name, job) for name in RECIPES for job in jobs_for(name)}


@pytest.mark.parametrize("name, job", JOBS.values(), ids=JOBS)
def test_the_result_is_that_of_release_2(name, job):
    if "tokens" in name:
        need_module("tokenizers")
    for folder in ["datasets", "new"]:
        shutil.copytree(FROZEN / folder, folder)
    expected = json.loads((FROZEN / f"results/{name}.json").read_text())[job.__name__]
    assert job(name) == expected


def test_new_images_are_served_under_the_defaults_of_release_2():
    shutil.copytree(FROZEN / "datasets", "datasets")
    pixels = noise(6, 8, 3)
    write("plain.png", image(pixels))
    write(
        "marked.tif",
        tiff(pixels, photometric="rgb", extratags=[(42113, "s", 0, str(pixels.min()))]),
    )
    serve = dataprep.preprocessor("datasets/images.hdf5")
    plain, marked = serve({"image": ["plain.png", "marked.tif"]})["image"].tolist()
    assert marked == plain


def test_expressions_are_served_by_the_rules_of_release_2():
    """Release 2 built it from `a + '-' + b`, and from `mean(x + 1)`, `x[0]` and `len(a + b)`."""
    shutil.copy(FROZEN / "datasets/expression-rules.hdf5", "old.hdf5")
    batch = {"a": ["u", "", "u"], "b": ["v", "w", None], "x": [1, 2, 3]}
    served, stored = dataprep.preprocessor("old.hdf5")(batch), dataprep.load("old.hdf5")[:]
    assert served["t"].tolist() == stored["t"].tolist() == ["u-v", "", ""]
    assert served["n"].tolist() == stored["n"].tolist() == [[2, 1, 2], [3, 2, 0], [4, 3, 0]]
