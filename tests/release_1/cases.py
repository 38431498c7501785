"""What is pinned. Each case does a job through the public interface and describes the result.

`generate.py` runs the cases under release 1, and the tests run them under the current code.
"""

import hashlib
import json
import shutil
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import yaml

import dataprep
from tests.release_1.inputs import integers

FROZEN = Path(__file__).parents[1] / "data/release-1"
RECIPES = yaml.safe_load(Path(__file__).with_name("recipes.yaml").read_text())

GROWING = {
    "from": "people.csv",
    "sources": {
        "row": {"select": "row"},
        "x": {"select": ["age", "income"], "steps": ["fill_missing", "standardise"]},
        "weight": {"select": "weight", "steps": [{"scale": {"divide": 10}}]},
        "city": {"select": "city", "steps": "one_hot"},
        "y": {"select": "outcome", "classes": "auto"},
    },
    "splits": {"fractions": {"train": 0.75, "test": 0.25}},
    "output": {"shard_rows": 50},
}

UNFINISHED = b"A line of a download that was cut off.\n" * 100
UNFINISHED_HASH = f"sha256:{hashlib.sha256(UNFINISHED).hexdigest()}"


def describe(path):
    """All that a reader gets from a dataset, as h5py alone reads it."""
    with h5py.File(path) as file:
        splits = [
            f"{row['split'].decode()} {row['source'].decode()} {_rows_of(row, file)}"
            for row in file.attrs["split"]
        ]
        sources = {name: _source(file[name]) for name in file if name != "_dataprep"}
    return {"splits": splits, **{f"source {name}": about for name, about in sources.items()}}


def _rows_of(row, file):
    if not row["available"]:
        return "absent"
    return file[row["indices"]][:].tolist() if row["indices"] else f"{row['start']}:{row['stop']}"


def _source(source):
    about = {"shape": list(source.shape), "axes": [axis.label for axis in source.dims]}
    if h5py.check_string_dtype(source.dtype):
        values = source.asstr()[:]
        about |= {"dtype": "text", "hash": _hash(json.dumps(values.tolist()).encode())}
    elif h5py.check_vlen_dtype(source.dtype):
        values = np.concatenate(source[:])
        about |= {
            "dtype": f"ragged {values.dtype}",
            "hash": _hash(values.tobytes()),
            "shapes": source.dims[0]["shapes"][:].tolist(),
            "shape_labels": source.dims[0]["shape_labels"].asstr()[:].tolist(),
            "example_shape": source.attrs["shape"].tolist(),
        }
    else:
        values = source[:]
        about |= {"dtype": str(values.dtype), "hash": _hash(values.tobytes())}
    # The hash decides. These are here to show what went wrong.
    about["first_values"] = str(values.ravel()[: 60 if source.name == "/row" else 4].tolist())
    if "classes" in source.attrs:
        about["classes"] = source.attrs["classes"].tolist()
    if "learned" in source.attrs:
        about["learned"] = json.loads(source.attrs["learned"])
    return about


def _hash(data):
    return hashlib.sha256(data).hexdigest()[:16]


def build(recipe, path):
    return describe(dataprep.to_h5(recipe, path))


def append_others(path, sources, split):
    recipe = path.with_name("others.yaml")
    recipe.write_text(json.dumps({"from": str(Path("others.csv").absolute()), "sources": sources}))
    return describe(dataprep.append(path, recipe, split))


def append_recipe(split, path):
    dataprep.to_h5(GROWING, path)
    return append_others(path, GROWING["sources"], split)


def append_to_frozen(path):
    shutil.copytree(FROZEN / "growing", path.parent, dirs_exist_ok=True)
    return append_others(path.with_name("growing.hdf5"), GROWING["sources"], "train")


def append_windows(path):
    dataprep.to_h5(RECIPES["windows"], path, shard_rows=50)
    return append_others(path, RECIPES[".forecast"], "train")


def append_python_data(path):
    dataprep.to_h5({"sources": RECIPES[".arrays"]}, path, shard_rows=20)
    x = integers(7, 256, 5, 4, 6, 3).astype("uint8")
    dataprep.append(path, {"x": x, "y": [2, 1, 0, 1, 2]}, "train")
    return describe(dataprep.append(path, ({"x": row, "y": 1} for row in x), "test", force=True))


def save_arrays(path):
    data = {
        "x": integers(8, 99, 12, 3) / 7,
        "y": ["b", "a", "c"] * 4,
        "flags": [True, False] * 6,
        "mixed": [1, 2.5] * 6,
        "pairs": [[1, 2], [3, 4]] * 6,
        "ragged": [np.arange(row, dtype="int16") for row in range(1, 13)],
        "text": ["é", "", "two words"] * 4,
    }
    spec = {"x": {"dtype": "float32", "axes": ["batch", "feature"]}, "y": {"classes": "auto"}}
    return describe(dataprep.save(data, path, {"train": (0, 9), "test": (9, None)}, spec=spec))


def save_examples(path, **options):
    examples = (
        {"tokens": np.arange(row), "about": (row / 2, f"row {row}"), "raw": b"ab" * row}
        for row in range(1, 12)
    )
    splits, spec = {"train": (0, 8), "test": (8, None)}, {"tokens": {"shape": [None]}}
    return describe(dataprep.save(examples, path, splits, spec=spec, **options))


def save_batches(path):
    batches = (integers(seed, 9, 2 + seed, 3) for seed in range(3))
    return describe(dataprep.save(batches, path, batched=True))


def numbered_rows(path, **options):
    """A dataset whose source `row` tells which rows a batch holds."""
    data = {"row": np.arange(700), "wide": np.zeros((700, 4096), "uint8")}
    splits = {"test": (0, 99), "train": (99, None)}
    return dataprep.load(dataprep.save(data, path, splits, **options), "train")


ORDERS = [
    {},
    {"shuffle": True},
    {"shuffle": True, "seed": 5},
    {"shuffle": True, "seed": 5, "epoch": 3},
    {"shuffle": True, "rank": 1, "world_size": 4},
    {"shuffle": True, "rank": 2, "world_size": 3, "drop_last": True},
    {"shuffle": "exact", "seed": 5, "buffer_bytes": 2**19},
    {"shuffle": True, "seed": 5, "buffer_bytes": 2**19},
    {"shuffle": True, "epoch": 1, "rank": 1, "world_size": 2, "buffer_bytes": 2**19},
]


def order_of(batches):
    rows = [batch["row"].tolist() for batch in batches]
    return {"batches": len(rows), "first": rows[0][:6], "hash": _hash(json.dumps(rows).encode())}


def loader_orders(path, **options):
    dataset = numbered_rows(path, **options)
    return {json.dumps(order): order_of(dataset.batches(32, **order)) for order in ORDERS}


CASES = {
    **{name: partial(build, recipe) for name, recipe in RECIPES.items() if name[0] != "."},
    "append a recipe to train": partial(append_recipe, "train"),
    "append a recipe to test": partial(append_recipe, "test"),
    "append a recipe to a dataset of release 1": append_to_frozen,
    "append windows": append_windows,
    "append Python data": append_python_data,
    "save arrays": save_arrays,
    "save examples": save_examples,
    "save examples in shards": partial(save_examples, shard_rows=5),
    "save examples by shard_func": partial(
        save_examples, shard_func=lambda example: len(example["tokens"]) % 2
    ),
    "save batches": save_batches,
    "orders of a plain file": loader_orders,
    "orders of a gzip file": partial(loader_orders, compression="gzip"),
    "orders of gzip shards": partial(loader_orders, compression="gzip", shard_rows=250),
}
