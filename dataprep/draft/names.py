"""What the names of files, folders and columns say: splits, roles and words."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Sequence
from typing import TypeVar

from dataprep.formats import Input
from dataprep.patterns import composed

T = TypeVar("T")
K = TypeVar("K")

SPLITS = {
    "train": "train training",
    "valid": "valid val validation dev",
    "test": "test testing t10k",
}
_ROLES = {
    "features": "x features feature data images image inputs input samples",
    "targets": "y targets target labels label class classes category species outcome diagnosis",
}
SPLIT_OF = {word: split for split, words in SPLITS.items() for word in words.split()}
ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_DECATHLON = re.compile(r"\b(images|labels)T([rs])\b")
_PART = re.compile(r"(?i)(?<![a-z])(shard|part|batch|chunk)(?![a-z])|\d-of-\d")


def words(name: str) -> list[str]:
    """`trainX_2` gives train, x and 2. The Decathlon's `imagesTr` gives images and train."""
    name = _DECATHLON.sub(lambda m: f"{m[1]} {'train' if m[2] == 'r' else 'test'}", name)
    return [word.lower() for word in re.findall(r"t10k|[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W_]+", name)]


def split_named(name: str) -> str | None:
    splits = {SPLIT_OF[word] for word in words(name) if word in SPLIT_OF}
    return splits.pop() if len(splits) == 1 else None


def stem(file: Input) -> str:
    return file.name.rpartition("/")[2].partition(".")[0]


def roles(file: Input) -> set[str]:
    return {ROLE_OF[word] for word in words(stem(file)) if word in ROLE_OF}


def is_part(file: Input) -> bool:
    """Whether its name says that it was cut from a larger whole."""
    return _PART.search(stem(file)) is not None


def common_folder(files: Sequence[Input]) -> str:
    folder = files[0].name[: files[0].name.rfind("/") + 1]
    for file in files:
        while not file.name.startswith(folder):
            folder = folder[: folder.rfind("/", 0, -1) + 1]
    return folder


def source_name(name: str, taken: Container[str]) -> str:
    name = re.sub(r"\W+", "_", name).strip("_")[:60] or "column"
    while name in taken:
        name += "_"
    return name


def folder_of(file: Input) -> str:
    return posixpath.dirname(file.name)


def bare_name(name: object) -> str:
    return posixpath.splitext(posixpath.basename(composed(str(name))).replace(".nii.gz", ".nii"))[0]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
