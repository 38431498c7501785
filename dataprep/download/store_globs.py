"""Globs in a store. The store only lists; we match, so a pattern means what it does on a disk."""

import re
from itertools import takewhile
from typing import Any

from dataprep.patterns import is_glob, matches


def split_at_wildcard(pattern: str) -> tuple[str, list[str]]:
    """`a/b/*/c.npy` gives the folder `a/b/` and the parts `*` and `c.npy`."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    parts += ["*"] if parts[-1] == "**" else []
    folders = list(takewhile(lambda part: not is_glob(part), parts))
    return "".join(f"{folder}/" for folder in folders), parts[len(folders) :]


def matching_files(store: Any, folder: str, parts: list[str]) -> list[str]:
    """The paths under `folder` of an fsspec file system that match."""
    folder = folder.rstrip("/") + "/"
    listed = store.glob(folder + _wider_pattern(parts), detail=True)
    # A name that ends in `/` is the empty object by which some tools mark a folder.
    files = (path for path, info in listed.items() if info["type"] != "directory")
    names = [path.removeprefix(folder) for path in files if not path.endswith("/")]
    names = [name for name in names if matches(name, "/".join(parts))]
    return [folder + name for name in _prefer_literal(names, parts)]


def _wider_pattern(parts: list[str]) -> str:
    """A pattern for fsspec that finds at least what `parts` match."""
    if "**" in parts:
        return "**"
    # A store can search by a prefix, such as `train-` in `train-*.csv`.
    prefix = re.split(r"[^\w-]", parts[0])[0] if parts[0].isascii() else ""
    return prefix + "/".join("*" for _ in parts)


def _prefer_literal(names: list[str], parts: list[str]) -> list[str]:
    """Where something is really called `a[1]`, that part of a pattern does not also match `a1`."""
    paths = [name.split("/") for name in names]
    for depth, part in enumerate(takewhile(lambda part: part != "**", parts)):
        parents = {tuple(path[:depth]) for path in paths if path[depth] == part}
        paths = [p for p in paths if p[depth] == part or tuple(p[:depth]) not in parents]
    return ["/".join(path) for path in paths]
