"""Folders that hold several datasets, or several versions of one. The user chooses."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dataprep.draft.choices import ALL, Choices
from dataprep.draft.first_lines import start_of
from dataprep.draft.names import (
    SPLIT_OF,
    are_one_series,
    bare_name,
    common_folder,
    folder_of,
    grouped,
    is_part,
    names_masks,
    other_words,
    roles,
    series_of,
    split_of_name,
)
from dataprep.errors import listing
from dataprep.formats import Input

WHICH_FOLDER = "Several folders have splits of their own. Which is the dataset?"
_MOST_FILES = 20
_MOST_VERSIONS = 6
_FEWEST_NAMESAKES = 20
_FEWEST_PAIRS = 5
_FEWEST_LINES = 20
_COMPARED_BYTES = 2**22
_NUMBER_AND_KIND = re.compile(r"(.*\d)(?:[-_ ]([A-Za-z]+))?")


def one_folder(files: list[Input], choices: Choices) -> list[Input]:
    """Where several folders each have files of several splits."""
    root = common_folder(files)
    by_folder = grouped(files, lambda file: posixpath.dirname(file.name.removeprefix(root)) or ".")
    datasets = {
        folder: inside
        for folder, inside in by_folder.items()
        if len(inside) <= _MOST_FILES
        and len({*map(split_of_name, inside)} - {None}) > 1
        and "=" not in folder
    }
    if len(datasets) < 2:
        return files
    return choices.choose_files("folder", WHICH_FOLDER, datasets | {ALL: files})


def one_tree_of_splits(files: list[Input], choices: Choices) -> list[Input]:
    """Where several folders each have a folder for training, as `train/` and `old/train/`."""
    root = common_folder(files)
    trees: dict[str, list[Input]] = {}
    with_training = set()
    for folder, inside in grouped(files, folder_of).items():
        names = f"{folder}/".removeprefix(root).split("/")
        if split := next((name for name in names if name.lower() in SPLIT_OF), None):
            tree = "/".join(names[: names.index(split)]) or "."
            trees.setdefault(tree, []).extend(inside)
            with_training |= {tree} if SPLIT_OF[split.lower()] == "train" else set()
    if len(with_training) < 2:
        return files
    by_size = sorted(with_training, key=lambda tree: (-len(trees[tree]), tree))
    return choices.choose_files("folder", WHICH_FOLDER, {tree: trees[tree] for tree in by_size})


def one_of_namesakes(files: list[Input], choices: Choices) -> list[Input]:
    """Where a few folders have files of the same names, as `raw/` and `filtered/`."""
    by_folder = grouped(files, folder_of)
    names = [frozenset(bare_name(file.name) for file in inside) for inside in by_folder.values()]
    repeated = [each for each, count in Counter(names).items() if count > 1]
    if len(names) > _MOST_VERSIONS or not any(map(_are_many_and_unlike, repeated)):
        return files
    root = common_folder(files)
    options = {f"{folder}/".removeprefix(root)[:-1] or ".": fs for folder, fs in by_folder.items()}
    question = (
        "Some folders hold files of the same names, which may be versions of each other, or "
        "masks. Which are the examples?"
    )
    return choices.choose_files("version", question, options | {ALL: files})


def _are_many_and_unlike(names: frozenset[str]) -> bool:
    """Files that are merely counted have the same names by chance."""
    return len(names) >= _FEWEST_NAMESAKES and len({re.sub(r"\d+", "", n) for n in names}) > 1


def belonging_to(
    taken: Iterable[Input], omitted: Iterable[Input], files: Sequence[Input]
) -> list[Input]:
    """Of `files`, those that lie at least as near to a taken file as to an omitted one."""
    above_taken, above_omitted = (
        {above for folder in set(map(folder_of, each)) for above in _upwards(folder)}
        for each in (taken, omitted)
    )
    above_any = above_taken | above_omitted

    def belongs(file: Input) -> bool:
        nearest = next(filter(above_any.__contains__, _upwards(folder_of(file))), None)
        return nearest is None or nearest in above_taken

    return list(filter(belongs, files))


def _upwards(folder: str) -> list[str]:
    """The folder and each one above it."""
    names = folder.split("/")
    return ["/".join(names[:depth]) for depth in range(len(names), 0, -1)]


def one_version(files: list[Input], choices: Choices) -> list[Input]:
    """Where there are several files for training, as `train.csv` and `train_small.csv`."""
    training = [file for file in files if split_of_name(file) == "train"]
    versions = {other_words(file): file for file in training}
    has_labels_apart = any("targets" in roles(file) for file in training)
    if not 2 <= len(versions) == len(training) or has_labels_apart or is_part(training[0]):
        return files
    held_out = [file for file in files if split_of_name(file) in ("valid", "test")]
    are_numbered = len({re.sub(r"\d+", "", file.name) for file in training}) == 1
    is_series = are_numbered and not _share_lines(training)
    if is_series and not any(other_words(file) in versions for file in held_out):
        return files

    def version_of(file: Input) -> tuple[str, ...] | None:
        """The longest whose words are all in its name."""
        return max(filter({*other_words(file)}.issuperset, versions), key=len, default=None)

    shared = [file for file in held_out if version_of(file) is None]
    options = {}
    for version, train in sorted(versions.items(), key=lambda item: len(item[0])):
        matching = [file for file in held_out if version_of(file) == version]
        covered = set(map(split_of_name, matching))
        others = [file for file in held_out if file in shared or _is_plainer(file, train)]
        others = [file for file in others if split_of_name(file) not in covered]
        options[posixpath.basename(train.name)] = [train, *matching, *others]
    question = "There are several files for training. Which is the dataset's?"
    return choices.choose_files("files", question, options | {ALL: files})


def together_or_one(tables: list[Input], choices: Choices) -> list[Input]:
    """Where a few tables, or numbered series of them, have the same columns.

    `wine_red.csv` and `wine_white.csv` may belong together. `wine.csv` and `wine_clean.csv` do not.
    """
    are_versions = len(tables) <= _MOST_FILES and _share_lines(tables)
    by_series = grouped(tables, (lambda file: file.name) if are_versions else series_of).values()
    if (are_one_series(tables) and not are_versions) or len(by_series) > _MOST_FILES:
        return tables
    root = common_folder(tables)
    options = {
        series[0].name.removeprefix(root) + "..." * (len(series) > 1): series
        for series in by_series
    }
    question = f"{listing(options, most=4)} have the same columns. Take them all, or one?"
    return choices.choose_files("tables", question, {ALL: tables} | options)


def _share_lines(files: Sequence[Input]) -> bool:
    """Whether the largest has most lines of the next, as where one is a subset of it."""

    def first_lines(file: Input) -> list[bytes]:
        start = start_of(file, _COMPARED_BYTES)
        return [] if b"\0" in start else start.splitlines()

    if len(files) < 2:
        return False
    largest, second = map(first_lines, sorted(files, key=lambda file: -file.size)[:2])
    lines = set(second)
    # Lines that repeat within one file are in the other by chance.
    are_distinct = len(lines) > max(0.9 * len(second), _FEWEST_LINES)
    return are_distinct and 2 * len(lines.intersection(largest)) > len(lines)


def _is_plainer(held_out: Input, train: Input) -> bool:
    """As `test.csv` is than `train_small.csv`."""
    return set(other_words(held_out)) < set(other_words(train))


def one_kind_of_image(images: Sequence[Input], choices: Choices) -> list[Input]:
    """Where `1_left.png` lies beside `1_right.png`, or `1_predicted.png` beside `1.png`."""
    kinds_of_number: dict[tuple[str, str], dict[Input, str]] = {}
    for file in images:
        match = _NUMBER_AND_KIND.fullmatch(bare_name(file.name))
        if match and not names_masks(kind := match[2] or "plain"):
            kinds_of_number.setdefault((folder_of(file), match[1]), {})[file] = kind
    pairs = [kinds for kinds in kinds_of_number.values() if len(set(kinds.values())) > 1]
    kind_of = {file: kind for kinds in pairs for file, kind in kinds.items()}
    kinds = list(dict.fromkeys(kind_of.values()))
    # An image keeps its kind although its partner is absent.
    kind_of |= {f: k for each in kinds_of_number.values() for f, k in each.items() if k in kinds}
    # Even one `1_predicted.png` beside `1.png` was made from it.
    has_derived = "plain" in kinds and len(kinds) <= _FEWEST_PAIRS
    if not has_derived and (len(pairs) < _FEWEST_PAIRS or len(kinds) > len(pairs)):
        return list(images)
    options = {kind: [f for f in images if kind_of.get(f, kind) == kind] for kind in kinds}
    question = (
        f"Images come in several kinds, as {' and '.join(f.name for f in [*pairs[0]][:2])} do. "
        "Which are the examples?"
    )
    return choices.choose_files("files", question, {ALL: list(images)} | options)
