"""Patterns that take just the files of a draft."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dataprep.compression import SUFFIXES
from dataprep.draft.survey import origin, stem
from dataprep.formats import Input
from dataprep.patterns import matches


def folder_of(file: Input) -> str:
    return posixpath.dirname(file.name)


def extensions(files: Sequence[Input]) -> str:
    """The end of a pattern for these files, such as `.{jpg,png}` or `.nii.gz`."""
    endings = sorted({_ending(file.name.lower()) for file in files})
    if not all(re.fullmatch(r"(\.[a-z0-9]+)+", ending) for ending in endings):
        return ""
    spelt = ",".join(ending[1:] for ending in endings)
    return "." + (spelt if len(endings) == 1 else f"{{{spelt}}}")


def _ending(name: str) -> str:
    rest, ending = posixpath.splitext(name)
    return ".nii" + ending if ending in SUFFIXES and rest.endswith(".nii") else ending


def from_of(splits: Mapping[str, Sequence[Input]], everything: Sequence[Input]) -> Any:
    """A `from` that takes each split's files, and no others of `everything`."""
    members = {s: [member for file in own for member in file.files] for s, own in splits.items()}
    return origin({split: paths_of(own, everything) for split, own in members.items()})


def paths_of(files: Sequence[Input], everything: Sequence[Input]) -> list[str]:
    """One pattern, or else one for each folder, or else the names."""
    if pattern := _pattern(files, everything):
        return [pattern]
    beside = _by_folder(everything)
    paths = []
    for folder, own in _by_folder(files).items():
        pattern = _pattern(own, beside[folder])
        paths += [pattern] if pattern else [file.name for file in own]
    return paths


def _by_folder(files: Sequence[Input]) -> dict[str, list[Input]]:
    found = defaultdict(list)
    for file in files:
        found[folder_of(file)].append(file)
    return found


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
