"""Finds Zarr stores, whose many files are one input."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dataprep.formats import Input
from dataprep.formats.input import Folder
from dataprep.patterns import ZARR_METADATA


def hidden_metadata(root: str, prefix: str, files: Sequence[Input]) -> list[Input]:
    """Version 2 marks its folders with hidden files, which a listing passes over.

    `files` lie under the folder `root`, and their names start with `prefix`.
    """
    folders = {posixpath.dirname(file.name.removeprefix(prefix)) for file in files}
    hidden = []
    for folder in sorted({"", *(above for each in folders for above in _from_the_top(each))}):
        for name in (posixpath.join(folder, name) for name in ZARR_METADATA if name[0] == "."):
            if os.path.isfile(path := os.path.join(root, name)):
                hidden.append(Input(prefix + name, path, os.path.getsize(path)))
    return hidden


def with_whole_stores(files: list[Input]) -> list[Input]:
    homes = {
        posixpath.dirname(f.name) for f in files if posixpath.basename(f.name) in ZARR_METADATA
    }
    if not homes:
        return files
    stores = defaultdict(list)
    for file in files:
        above = _from_the_top(posixpath.dirname(file.name))
        stores[next(filter(homes.__contains__, above), None)].append(file)
    others = stores.pop(None, [])
    return [*others, *(Folder.of(name, members) for name, members in stores.items() if name)]


def _from_the_top(folder: str) -> Iterator[str]:
    """`a`, `a/b` and `a/b/c`."""
    parts = folder.split("/")
    return ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
