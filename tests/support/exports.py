"""A dataset with every kind of source, and the way back from its export."""

from pathlib import Path

import numpy as np

import dataprep
from tests.support.commands import run

ROWS = 7
SPLITS = {"train": (0, 5), "test": (5, None)}
CLASSES = ["cat", "dog", "no: 1"]


def every_kind():
    random = np.random.default_rng(0)
    words = ["", "nan", " a\nb ", "naïve 猫", "007", '"', "null"]
    return {
        "image": random.integers(0, 256, (ROWS, 2, 3, 4), np.uint8),
        "label": np.array([0, 1, 2, 0, 1, 2, 0], np.uint8),
        "tags": [np.arange(n % 4) % 3 for n in range(ROWS)],
        "weight": np.array([0.1, -0.0, np.inf, 1e-40, 3, 4, 5], np.float32),
        "half": random.random((ROWS, 2)).astype(np.float16),
        "huge": np.full(ROWS, 2**64 - 1, np.uint64),
        "flags": random.random((ROWS, 3)) < 0.5,
        "boxes": [random.random((n, 4)) for n in (2, 0, 1, 3, 1, 0, 0)],
        "photo": [random.integers(-9, 9, (3, n + 1, 8 - n), np.int16) for n in range(ROWS)],
        "text": np.array(words),
        "pair": np.array([words, words[::-1]]).T,
        "tokens": [np.array(words[:n], str) for n in (1, 0, 7, 2, 3, 4, 4)],
        "day": np.array([f"2024-02-{23 + n}" for n in range(ROWS)]),
    }


def save_every_kind(path="a.hdf5", **options):
    spec = {
        "label": {"classes": CLASSES},
        "tags": {"classes": CLASSES},
        "image": {"axes": ["batch", "channel", "height", "width"]},
        "boxes": {"shape": [None, 4]},
    }
    return dataprep.save(every_kind(), path, SPLITS, spec=spec, **options)


def rebuilt(address="out"):
    """The dataset that `init` and `to-h5` make of an export."""
    Path("back.yaml").write_text(run(f"init {address}").stdout)
    return dataprep.to_h5("back.yaml", "back.hdf5", force=True)


def digest(path):
    return dataprep.verify(path).digest


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
