"""What is done with each frozen dataset. Each job runs in a copy of tests/data/release-2.

`generate.py` does the jobs under release 2, and the tests do them under the current code.
"""

import csv
import json
import runpy
from pathlib import Path

import h5py
import numpy as np
import yaml

import dataprep

FROZEN = Path(__file__).parents[1] / "data/release-2"
RECIPES = yaml.safe_load((FROZEN / "recipes.yaml").read_text())


def recipe_file(name, folder, without=()):
    recipe = {key: value for key, value in RECIPES[name].items() if key not in without}
    path = Path(folder, f"{name}.yaml")
    path.write_text(yaml.safe_dump(recipe, sort_keys=False))
    return path


def dataset(name):
    return Path("datasets", f"{name}.hdf5")


def described(rows):
    """A source's type and values. NaN is a word, so that it equals itself."""
    types = {np.asarray(row).dtype for row in rows}
    values = json.dumps([np.asarray(row).tolist() for row in rows])
    return {
        "types": sorted({"text" if each.kind in "OUT" else each.name for each in types}),
        "rows": json.loads(values, parse_constant=str),
    }


def contents(path):
    with h5py.File(path) as file:
        splits = dict.fromkeys(name.decode() for name in file.attrs["split"]["split"])
    result = {}
    for split in splits:
        rows = dataprep.load(path, split)
        for source in rows.sources:
            result[f"{split} {source}"] = described([rows[n][source] for n in range(len(rows))])
    for fact in ["classes", "columns"]:
        result[fact] = {source: list(names) for source, names in getattr(rows, fact).items()}
    return result


def opened(name):
    return contents(dataset(name))


def built_like(name):
    recipe = recipe_file(name, "new", without=["splits", "output"])
    return contents(dataprep.to_h5(recipe, "like.hdf5", like=dataset(name), allow_code=True))


def appended(name):
    recipe = recipe_file(name, "new", without=["splits", "output"])
    return contents(dataprep.append(dataset(name), recipe, "train", allow_code=True))


def served(name, batch):
    defined = runpy.run_path("new/functions.py")
    functions = [defined[key] for key in ["doubled", "with_initial"] if key in str(RECIPES[name])]
    prepared = dataprep.preprocessor(dataset(name), functions)(batch)
    return {source: described(rows) for source, rows in prepared.items()}


def served_text_cells(name):
    with open("new/people.csv", newline="") as file:
        return served(name, list(csv.DictReader(file)))


def served_values(name):
    lines = Path("new/people.jsonl").read_text().splitlines()
    return served(name, [json.loads(line) for line in lines])


def served_files(name):
    return served(name, {"image": sorted(map(str, Path("new/photos").glob("*/*.png")))})


def served_sources(name):
    """The sources as they were read, for those that `preprocessor` cannot make from cells."""
    batches = {"windows": {"last": [3, 1]}, "steps_of_a_split": {"fare": [7.5, 80.0]}}
    return served(name, batches[name])


def jobs_for(name):
    if name in ("images", "masks_and_boxes"):
        serving = [served_files]
    elif name in ("windows", "steps_of_a_split"):
        serving = [served_sources]
    elif name == "packed_tokens":
        serving = []
    elif RECIPES[name]["from"] == "people.csv":
        serving = [served_text_cells, served_values]
    else:
        serving = [served_values]
    return [opened, *serving, built_like, appended]
