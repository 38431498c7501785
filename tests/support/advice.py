"""Cases that follow the advice of a message, and check the rows that result.

`<<OLD|NEW>>` is the user's edit, in a recipe, its flags or a file's text: the message comes with
OLD, and is gone with NEW.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.support.commands import run
from tests.support.recipes import contents, lists, recipe, refusal
from tests.support.requirements import need_module

_EDIT = re.compile(r"<<(.*?)\|(.*?)>>", re.DOTALL)
_EXTRAS = {
    "netcdf": "xarray",
    "resample": "soxr",
    "coco": "pycocotools",
    ".nii": "nibabel",
    "dicom": "pydicom",
    "zarr": "zarr",
    "tokenise": "tokenizers",
    ".arff": "arff",
}


class Case(NamedTuple):
    says: str
    files: dict
    recipe: str
    rows: list | tuple | dict
    """Of the source `x` in the first split; as a tuple, only their shape; as a dict, by split."""
    flags: str = ""
    stops: bool = True
    """False for a warning or a note."""


class Swap(NamedTuple):
    """A file that the user replaces. None is no file."""

    old: object
    new: object


class Sound(NamedTuple):
    frames: int
    rate: int = 8000
    channels: int = 1


def before(text):
    return _EDIT.sub(r"\1", text)


def after(text):
    return _EDIT.sub(r"\2", text)


def one(keys, top=""):
    """A recipe whose only source is `x`."""
    return f"sources: {{x: {{{keys}}}}}\n{top}"


def grey(value, dtype=np.uint8, shape=(1, 1)):
    return np.full(shape, value, dtype)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        path.unlink(missing_ok=True)
    elif callable(content):
        content(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif isinstance(content, Sound):
        samples = np.sin(np.arange(content.frames * content.channels)) / 2
        soundfile.write(path, samples.reshape(-1, content.channels), content.rate)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    elif isinstance(content, dict | list):
        path.write_text(json.dumps(content))
    else:
        path.write_bytes(content.encode())


def each(*cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.says)


def follow(case):
    for word, module in _EXTRAS.items():
        if word in case.recipe:
            need_module(module)
    for name, content in case.files.items():
        old = content.old if isinstance(content, Swap) else content
        write(name, before(old) if isinstance(old, str) else old)
    if case.stops:
        assert case.says in refusal(before(case.recipe), before(case.flags))
    else:
        assert case.says in _said(before(case.recipe), before(case.flags))
    for name, content in case.files.items():
        if isinstance(content, Swap):
            write(name, content.new)
        elif isinstance(content, str) and _EDIT.search(content):
            write(name, after(content))
    assert case.says not in _said(after(case.recipe), after(case.flags))
    by_split = lists(contents("out.hdf5"), "x")
    rows = by_split if isinstance(case.rows, dict) else next(iter(by_split.values()))
    assert (np.shape(rows) if isinstance(case.rows, tuple) else rows) == case.rows


def _said(text, flags):
    return run(f"to-h5 {recipe(text)} -o out.hdf5 {flags}").stderr
