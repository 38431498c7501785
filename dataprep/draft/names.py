"""What the names of files, folders and columns say: splits, roles and words."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from dataprep.formats import Input
from dataprep.patterns import composed

T = TypeVar("T")
K = TypeVar("K")

SPLITS = {
    "train": "train training tra trn",
    "valid": "valid val validation validate dev devel development",
    "test": "test testing tes tst t10k",
}
_ROLES = {
    "features": "x features feature data images image inputs input samples",
    "targets": "y targets target labels label class classes category species outcome diagnosis gnd",
}
SPLIT_OF = {word: split for split, words in SPLITS.items() for word in words.split()}
_SPLIT_WORDS = {*SPLIT_OF, "split", "splits", "fold", "folds", "partition", "trainval"}
_SPLIT_WORDS |= {"tests", "eval", "evaluation", "holdout", "heldout", "unseen"}
ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_DECATHLON = re.compile(r"\b(images|labels)T([rs])\b")
_SPLIT_WORD = "|".join(sorted(SPLIT_OF, key=len, reverse=True))
_NOUN = "set|data|list|image|img|label|mask|annot|gt"
_COMPOUND = re.compile(
    rf"(?i)(?<![a-z])(?:({_SPLIT_WORD})(?={_NOUN}|[abxy](?![a-z]))|(data)(?={_SPLIT_WORD})"
    rf"|[xy](?=(?:{_SPLIT_WORD})(?![a-z])))"
)
"""The first half of a word such as `trainset`, `testa`, `datatest` or `Xtest`."""
_MASK_WORD = re.compile(
    r"(mask|msk|lbl|target|manual|seg|segmentation|label|annotation|annot|anno|trimap)s?"
    r"|gt|(ground)?truth"
)
_WORD = re.compile(r"t10k|[A-Z]?[a-z]+|[A-Z]+(?=[A-Z][a-z]{2})|[A-Z]+|\d+|[^\W_]+")
_PART = re.compile(r"(?i)(?<![a-z])(shard|part|batch|chunk)(?![a-z])|\d-of-\d")
_CODE_AND_PROSE = (
    *(".py", ".ipynb", ".sh", ".m", ".r", ".pl", ".js", ".toml", ".lock", ".cfg", ".log"),
    *(".md", ".rst", ".pdf", ".html", ".bib", ".cff", ".doc", ".docx"),
)


def words(name: str) -> list[str]:
    """`trainX_2` gives train, x and 2. The Decathlon's `imagesTr` gives images and train."""
    name = _DECATHLON.sub(lambda m: f"{m[1]} {'train' if m[2] == 'r' else 'test'}", name)
    name = _COMPOUND.sub(r"\g<0> ", name)
    return [word.lower() for word in _WORD.findall(name)]


def split_named(name: str) -> str | None:
    splits = {SPLIT_OF[word] for word in words(name) if word in SPLIT_OF}
    return splits.pop() if len(splits) == 1 else None


def speaks_of_splits(name: str) -> bool:
    return not _SPLIT_WORDS.isdisjoint(words(name))


def implied_training(names: Iterable[str]) -> set[str]:
    """Names such as `x` beside `x_test`, unless some name is for training."""
    splits = {name: split_named(name) for name in names}
    if "train" in splits.values():
        return set()
    held_out = {words_without_split(name) for name, split in splits.items() if split}
    return {name for name in splits if name and tuple(words(name)) in held_out}


def words_without_split(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in SPLIT_OF)


def split_of_name(file: Input) -> str | None:
    return split_named(posixpath.basename(file.name))


@lru_cache(maxsize=1024)  # Folders come up again and again.
def names_masks(name: str) -> bool:
    return any(map(_MASK_WORD.fullmatch, words(name)))


def stem(file: Input) -> str:
    return file.name.rpartition("/")[2].partition(".")[0]


def other_words(file: Input) -> tuple[str, ...]:
    """The words of its name, but for any split: `en` and `txt` for `train.en.txt`."""
    return words_without_split(posixpath.basename(file.name))


def is_code_or_prose(file: Input) -> bool:
    return file.name.lower().endswith(_CODE_AND_PROSE)


def is_submission(file: Input) -> bool:
    """Whether it shows how to hand in predictions for a competition."""
    return "submission" in words(stem(file))


def roles(file: Input) -> set[str]:
    return {ROLE_OF[word] for word in words(stem(file)) if word in ROLE_OF}


def is_part(file: Input) -> bool:
    """Whether its name says that it was cut from a larger whole."""
    return _PART.search(stem(file)) is not None


def are_one_series(files: Sequence[Input]) -> bool:
    """Whether they are the parts of one whole, or their paths differ only in numbers."""
    return len(set(map(series_of, files))) == 1 or all(map(is_part, files))


def series_of(file: Input) -> str:
    """Its path without numbers, and without the values in folders such as `city=Oslo`."""
    return re.sub(r"\d+|=[^/]*/", "", file.name)


def is_one_to_one(first: Sequence[object], second: Sequence[object]) -> bool:
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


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
