"""Arrays, each in a file of its own or under a key of a file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from posixpath import dirname
from typing import Any

import numpy as np

from dataprep.draft.choices import ALL, Choices
from dataprep.draft.columns import HEAD_ROWS
from dataprep.draft.names import (
    ROLE_OF,
    SPLIT_OF,
    grouped,
    implied_training,
    is_part,
    source_name,
    speaks_of_splits,
    split_named,
    stem,
    words,
    words_without_split,
)
from dataprep.draft.paths import bare_from
from dataprep.draft.row_order import in_row_order
from dataprep.draft.survey import Sketch, SplitRule, Survey, all_files
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Input, Want, lookup, read_table
from dataprep.formats.keyed import Keyed
from dataprep.formats.npy import read_header
from dataprep.formats.npz import holds_a_list
from dataprep.formats.pickle import paths_in
from dataprep.recipe.model import WHOLE
from dataprep.store.reader import Stored
from dataprep.table import Column, Field, Workspace

_MOST_COLUMNS = 100
_FEWEST_ROWS = 30


@dataclass(frozen=True)
class _Array:
    split: str
    file: Input
    key: str | None
    field: Field
    rows: int
    column: Column
    examples_last: bool = False

    @property
    def role(self) -> str:
        """Its name without the split, and without the number of a file that is one of a series."""
        noise = {*SPLIT_OF, "set", "idx", "ubyte"} if self.split != WHOLE or not self.key else set()
        parts = [word for word in words(self.name) if word not in noise]
        name = "_".join(part for part in parts if self.key or not part.isdigit())
        return ROLE_OF.get(name.removesuffix("_data"), name)

    @property
    def name(self) -> str:
        return self.key or stem(self.file)

    def __str__(self) -> str:
        return f"{self.file.name}/{self.key}" if self.key else self.file.name


def sketch(survey: Survey, work: Workspace) -> Sketch:
    if survey.format == "hdf5" and len(files := survey.splits.get(WHOLE, [])) == 1:
        with suppress(DataprepError):
            return _fuel_sources(files[0], work)
    problems: dict[str, DataprepError] = {}
    arrays = _with_splits(_one_dataset(list(_arrays(survey, work, problems)), survey.choices))
    if not arrays:
        raise next(iter(problems.values()), DataprepError("the files hold no arrays"))
    if survey.format == "matlab":
        by_file = [list(in_file) for _, in_file in groupby(arrays, lambda array: array.file)]
        arrays = [_turned(array, in_file) for in_file in by_file for array in in_file]
    groups: dict[str, dict[str, list[_Array]]] = defaultdict(lambda: defaultdict(list))
    one_for_each_split = len(arrays) == len({array.split for array in arrays}) > 1
    is_one_source = one_for_each_split and len({array.field.shape for array in arrays}) == 1
    for array in arrays:
        groups["features" if is_one_source else array.role][array.split].append(array)

    def rows(role: str) -> dict[str, int]:
        return {split: sum(array.rows for array in parts) for split, parts in groups[role].items()}

    def size(role: str) -> tuple[bool, bool, int]:
        parts = (array for part in groups[role].values() for array in part)
        nbytes = sum(array.rows * array.field.nbytes for array in parts)
        return role == "features", role != "targets", nbytes

    # Arrays such as `x` and `data` in one file have one role, yet are not parts of a series.
    for role in [role for role in groups if not all(map(_is_series, groups[role].values()))]:
        for array in (array for parts in groups.pop(role).values() for array in parts):
            groups[array.name][array.split].append(array)
    # Beside `x_train` and `x_test`, `x` may be both together or a further split.
    mixed = [splits for splits in groups.values() if WHOLE in splits and len(splits) > 1]
    undivided = [array for splits in mixed for array in splits.pop(WHOLE)]
    main = max(groups, key=size)
    sources: dict[str, Any] = {}
    kept: list[_Array] = []
    omitted: list[_Array] = []
    for role in sorted(groups, key=lambda role: role != main):
        members = [array for part in groups[role].values() for array in part]
        if rows(role).items() <= rows(main).items():
            name = source_name("features" if role == main else role, sources)
            sources[name] = _source(groups[role])
            kept += members
        else:
            omitted += members
    if len(sources) == 1:
        _confirm_no_label(kept[0], survey.choices)
    used = [array.file for array in kept]
    unplaced = [
        *map(str, [*undivided, *_misplaced(kept)]),
        *(str(array) for array in omitted if speaks_of_splits(array.name)),
        *(path for path in problems if speaks_of_splits(_name_in(path, survey))),
    ]
    # A suffix does not show that a .txt file has columns, or that a .npy file has many rows.
    is_unclear = survey.format == "csv" or (survey.format == "npy" and len(used) > 2 * len(sources))
    format = {"format": survey.format} if is_unclear else {}
    return Sketch(
        {**format, "sources": sources},
        used,
        rows(main).get(WHOLE, 0),
        left_out=[*problems, *map(str, [*undivided, *omitted])],
        unplaced=unplaced,
        unpaired=[
            *(
                f"{array} ({array.rows:,} rows, where {kept[0].name} has {kept[0].rows:,})"
                for array in omitted
                if _may_matter(array, kept) and str(array) not in unplaced
            ),
            *(path for path in problems if path not in unplaced and "targets" not in sources),
        ],
        split_rules=list(_split_rules(kept, rows(main).get(WHOLE, 0))),
    )


def _may_matter(omitted: _Array, kept: list[_Array]) -> bool:
    """Others, such as the names of the classes, only describe the data."""
    has_labels = any(array.role == "targets" for array in kept)
    is_large = 20 * omitted.rows * omitted.field.nbytes >= kept[0].rows * kept[0].field.nbytes
    if has_labels:
        return is_large and omitted.rows >= _FEWEST_ROWS
    return omitted.rows >= _FEWEST_ROWS or "targets" in map(ROLE_OF.get, words(omitted.name))


def _split_rules(arrays: list[_Array], rows: int) -> Iterator[SplitRule]:
    labels = _first_numbers([array for array in arrays if array.role == "targets"])
    classes = labels[0] if len(labels) == 1 and all(n % 1 == 0 for n in labels[0]) else []
    classes = classes if 3 * len(set(classes)) <= len(classes) else []
    yield from in_row_order(_first_numbers(arrays), classes, rows, len(set(classes)))


def _first_numbers(arrays: list[_Array]) -> list[list[float]]:
    """The first values of some columns, if the arrays are undivided numbers."""
    fields = [array.column.field for array in arrays]
    are_numbers = all(not field.ragged and field.dtype.kind in "iuf" for field in fields)
    if not are_numbers or any(a.split != WHOLE or not a.rows for a in arrays):
        return []
    heads = []
    for array in arrays:
        block = np.asarray(next(iter(array.column.blocks())))
        rows = np.moveaxis(block, -1 if array.examples_last else 0, 0)[:HEAD_ROWS]
        columns = rows.reshape(len(rows), -1).T
        heads += columns[:: len(columns) // _MOST_COLUMNS + 1].tolist()
    return heads


def _confirm_no_label(array: _Array, choices: Choices) -> None:
    """A matrix of fractions may have its label or split in a first or last column of integers."""
    field = array.column.field
    if len(field.shape) != 1 or field.ragged or field.dtype.kind != "f" or not array.rows:
        return
    rows = np.asarray(next(iter(array.column.blocks())))
    are_whole = (rows == rows.round()).all(axis=0)
    ends = sorted({0, len(are_whole) - 1}) if len(are_whole) and not are_whole.all() else []
    if suspects := [at for at in ends if are_whole[at] and len(set(rows[:, at])) <= len(rows) / 3]:
        question = (
            f"Some columns of {array} ({listing(suspects)}) have a few whole numbers, as a label "
            "or a split does. Keep them among the features, or `select` the columns by hand."
        )
        choices.choose("label", question, ["none"])


def _misplaced(arrays: list[_Array]) -> list[_Array]:
    """Those under keys such as `is_test` or `fold`, which would pass for ordinary sources."""
    main_split = split_named(arrays[0].name)
    return [
        array
        for array in arrays
        if speaks_of_splits(array.key or "")
        and split_named(array.name) not in {array.split, main_split} - {None}
    ]


def _name_in(path: str, survey: Survey) -> str:
    """The key of an array's path, or the name of its file if it has no key."""
    files = (file.name for file in all_files(survey.splits) if path.startswith(f"{file.name}/"))
    return path.removeprefix(next(files, dirname(path)))


def _is_series(arrays: list[_Array]) -> bool:
    def kind(array: _Array) -> object:
        return array.key, array.field.shape, re.sub(r"\d+", "", stem(array.file))

    return len(set(map(kind, arrays))) == 1


def _arrays(
    survey: Survey, work: Workspace, problems: dict[str, DataprepError]
) -> Iterator[_Array]:
    format = lookup(survey.format)()
    for split, file in ((split, file) for split, files in survey.splits.items() for file in files):
        keys: list[str | None] = [None]
        if survey.format == "npz" and holds_a_list(file):
            keys = ["*"]
        elif isinstance(format, Keyed):
            with about(file.name):
                keys = list(format.arrays(file, work))
        elif survey.format == "pickle":
            with about(file.name):
                keys = list(paths_in(file)) or keys
        elif survey.format == "npy":
            with file.open() as stream, about(file.name):
                keys = list(read_header(stream).dtype.names or keys)
        if {"data", "indices", "indptr"} <= {*keys}:
            problems[file.name] = DataprepError(
                f"{file.name} holds a sparse matrix, which cannot be read. Save its `toarray()`."
            )
            continue
        for key in keys:
            try:
                column = read_table(format, [file], {"": Want(key)}, work)[""]
                yield _Array(split, file, key, column.field, column.rows, column)
            except DataprepError as error:
                problems[f"{file.name}/{key}" if key else file.name] = error


def _one_dataset(arrays: list[_Array], choices: Choices) -> list[_Array]:
    """The user chooses where files of one split have the same keys, and are no series."""

    def kind(array: _Array) -> str:
        return "_".join(w for w in words_without_split(stem(array.file)) if not w.isdigit())

    by_key = grouped(
        (a for a in arrays if a.key and not is_part(a.file)), lambda a: (a.split, a.key)
    )
    if all(len(set(map(kind, alike))) == 1 for alike in by_key.values()):
        return arrays
    by_kind = sorted(
        grouped(arrays, kind).items(), key=lambda item: -len({a.split for a in item[1]})
    )
    options = {name or "plain": [*dict.fromkeys(a.file for a in own)] for name, own in by_kind}
    question = (
        f"The files for {listing(options, most=4)} have the same keys. Which are the dataset?"
    )
    chosen = set(choices.choose_files("files", question, options | {ALL: [a.file for a in arrays]}))
    return [array for array in arrays if array.file in chosen]


def _with_splits(arrays: list[_Array]) -> list[_Array]:
    """Keys such as `x_train` and `x_test` name splits, if the files do not."""
    named = [split_named(array.key or "") if array.split == WHOLE else None for array in arrays]
    if implied_training(array.key or "" for array in arrays if array.split == WHOLE):
        named = [split or "train" for split in named]
    if "train" not in named or len(set(named) - {None}) < 2:
        return arrays
    placed = [replace(a, split=split or WHOLE) for a, split in zip(arrays, named, strict=True)]
    return sorted(placed, key=lambda array: ["train", "valid", "test", WHOLE].index(array.split))


def _turned(array: _Array, arrays: list[_Array]) -> _Array:
    """MATLAB users often put examples on the last axis. Their labels give that away."""
    counts = {a.rows for a in arrays if a.field.shape == (1,)} - {1}
    in_rows = (a for a in arrays if a.rows == 1 and len(a.field.shape) == 1 and not a.field.ragged)
    counts = counts or {a.field.fixed_shape[0] for a in in_rows if a.role == "targets"} - {1}
    if array.rows in counts or not counts.intersection(array.field.shape[-1:]):
        return array
    field = array.field.replace(shape=(array.rows, *array.field.shape[:-1]))
    return replace(array, field=field, rows=array.field.fixed_shape[-1], examples_last=True)


def _source(splits: dict[str, list[_Array]]) -> dict[str, Any]:
    keys = {split: arrays[0].key for split, arrays in splits.items()}
    paths = {split: [array.file.name for array in arrays] for split, arrays in splits.items()}
    first = next(iter(splits.values()))[0]
    source: dict[str, Any] = {"from": bare_from(paths)}
    if len(set(keys.values())) > 1:
        source["from"] = {s: {"from": bare_from(paths)[s], "select": keys[s]} for s in splits}
    elif first.key:
        source["select"] = first.key
    if WHOLE not in splits or len(paths[WHOLE]) > 1:
        source["from"] = Guess(source["from"], "by their names, these belong together")
    if first.examples_last:
        source["format"] = Guess({"name": "matlab", "examples": "last"}, "this fits the labels")
    return source


def _fuel_sources(file: Input, work: Workspace) -> Sketch:
    splits = Stored(file.standalone_path(work)).description.splits
    sources: dict[str, Any] = defaultdict(lambda: {"from": {}})
    for split, names in splits.items():
        for source in names:
            sources[source]["from"][split] = {"format": {"name": "hdf5", "split": split}}
    return Sketch({"from": file.name, "sources": sources}, [file], 0)
