"""Patterns that take just the files of a draft."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dataprep.compression import SUFFIXES
from dataprep.draft.names import folder_of, grouped, stem
from dataprep.formats import Input
from dataprep.patterns import is_glob, matches, natural
from dataprep.recipe.model import WHOLE


def extensions(files: Sequence[Input]) -> str:
    """The end of a pattern for these files, such as `.{jpg,png}` or `.nii.gz`."""
    endings = sorted({_ending(file.name.lower()) for file in files})
    if not all(re.fullmatch(r"(\.[a-z0-9]+)+", ending) for ending in endings):
        return ""
    suffixes = ",".join(ending[1:] for ending in endings)
    return "." + (suffixes if len(endings) == 1 else f"{{{suffixes}}}")


def _ending(name: str) -> str:
    rest, ending = posixpath.splitext(name)
    return ".nii" + ending if ending in SUFFIXES and rest.endswith(".nii") else ending


def from_of(splits: Mapping[str, Sequence[Input]], everything: Sequence[Input]) -> Any:
    """A `from` that takes each split's files, and no others of `everything`."""
    members = {
        s: [member for file in files for member in file.files] for s, files in splits.items()
    }
    return bare_from({split: paths_of(files, everything) for split, files in members.items()})


def paths_of(files: Sequence[Input], everything: Sequence[Input]) -> list[str]:
    """One pattern, or else one for each folder, or else the names."""
    if pattern := _pattern(files, everything):
        return [pattern]
    beside = grouped(everything, folder_of)
    paths = []
    for folder, inside in grouped(files, folder_of).items():
        pattern = _pattern(inside, beside[folder])
        paths += [pattern] if pattern else [file.name for file in inside]
    return paths


def _pattern(files: Sequence[Input], everything: Sequence[Input]) -> str | None:
    paths = (file.name.split("/")[:-1] for file in files)
    folders = [names[0] if len(set(names)) == 1 else "*" for names in zip(*paths, strict=False)]
    deeper = any(file.name.count("/") > len(folders) for file in files)
    stems = [stem(file) for file in files]
    start = posixpath.commonprefix(stems)
    end = posixpath.commonprefix([name[::-1] for name in stems])[::-1]
    wanted, ending = set(files), extensions(files)
    for name in ("*", f"*{end}", f"{start}*", "*[0-9]"):
        pattern = "/".join([*folders, *["**"] * deeper, name + ending])
        if all(matches(file.name, pattern) == (file in wanted) for file in everything):
            return pattern
    return None


def bare_from(parts: Mapping[str, Any]) -> Any:
    """A `from`, without lists of one path or a map of one split."""
    bare = {
        split: paths[0] if isinstance(paths, list) and len(paths) == 1 else paths
        for split, paths in parts.items()
    }
    return bare.get(WHOLE, bare)


def in_order(names: Sequence[str], everything: Iterable[str]) -> list[str]:
    """One glob, if it gives just these files in this order. Otherwise their names."""
    start = os.path.commonprefix(names).rstrip("0123456789")  # noqa: RUF071
    depth = names[0].removeprefix(start).count("/")
    pattern = start + "/".join("*" * (depth + 1)) + os.path.splitext(names[0])[1]
    if len(names) <= 2 or is_glob(start):
        return list(names)
    matched = sorted({name for name in everything if matches(name, pattern)}, key=natural)
    return [pattern] if matched == names else list(names)
