"""Which files are the data, and which split each belongs to."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from dataprep.draft.choices import Choices
from dataprep.draft.names import SPLITS, common_folder, is_part, roles, split_named, stem
from dataprep.draft.stores import with_whole_stores
from dataprep.errors import DataprepError, listing
from dataprep.formats import ExampleFormat, Format, Input, lookup, names
from dataprep.formats.detection import format_of, looks_delimited, starts_like, suffix_of
from dataprep.formats.input import Folder
from dataprep.formats.unsupported import refuse_unsupported
from dataprep.inputs.lfs import refuse_lfs_pointers
from dataprep.inputs.npy_folders import hold_one_example_each
from dataprep.recipe.model import WHOLE

FEWEST_TO_SPLIT = 10
WHICH_FOLDER = "Several folders have splits of their own. Which is the dataset?"
_PAPERWORK = re.compile(r"(?i)readme.*|licen[sc]e|copying|citation|requirements")
_BOOKKEEPING = re.compile(r"(^|/)((dataset_dict|dataset_info|state)\.json|cache-\w+\.arrow)$")
_MANY = 10


@dataclass(frozen=True)
class ColumnHint:
    """What a hub says about one column of a table."""

    name: str
    role: Literal["feature", "target", "ignored", "split"] | None = None
    """A `split` column holds the name of each row's split."""
    type: Literal["text", "integer"] | None = None
    """For files such as CSV and JSON, whose values do not show it."""
    classes: tuple[str, ...] = ()
    decode: Literal["image", "audio"] | None = None
    """The kind of file in each cell."""
    sample_rate: int | None = None


@dataclass(frozen=True)
class Hints:
    """What a hub says about a dataset's files, so that it need not be guessed."""

    paths: Mapping[str, list[str]]
    """The paths of each split, for the recipe's `from`."""
    columns: Sequence[ColumnHint]
    format: Mapping[str, Any] | None
    """The recipe's `format`, for the tables or the metadata."""
    metadata: Mapping[str, list[Input]] = field(default_factory=dict)
    """For each split, the tables that describe its images or recordings."""
    is_sample: bool = False
    """Whether the survey has only the first files of some split."""


@dataclass(frozen=True)
class Survey:
    format: str
    splits: dict[str, list[Input]]
    """The data files. Without splits, all are under `WHOLE`."""
    bases: dict[str, str]
    """For each split, the folder that its files lie under, with a last `/`."""
    by_format: Mapping[str, list[Input]]
    files: Sequence[Input]
    """Everything that could be data, of any format or none."""
    target: str | None = None
    """The column that the user named as the label."""
    choices: Choices = field(default_factory=Choices)
    broken_links: Sequence[str] = ()
    hints: Hints | None = None

    def about(self, format: str, data: list[Input]) -> "Survey":
        """The same place, if these files are its data."""
        splits, bases = _by_folder(data, common_folder(data))
        return replace(self, format=format, splits=splits, bases=bases)


@dataclass(frozen=True)
class SplitRule:
    """A way to split the rows that the data suggests."""

    kind: Literal["published", "test", "time", "group"]
    name: str
    """Of the column, or the part of the files' names, that it goes by."""
    source: dict[str, Any] | None
    """A source that reads it, if the splits need one."""
    splits: Callable[[str], dict[str, Any]] | None = None
    """Gives the recipe's `splits`, from how an expression names that source. None for a group."""
    is_sure: bool = False
    """Whether to take it without asking, if it has no rival."""
    detail: str = ""

    @property
    def option(self) -> str:
        return f"{self.kind}:{self.name}{self.detail}"


@dataclass(frozen=True)
class Sketch:
    recipe: dict[str, Any]
    used: Sequence[Input]
    undivided: int
    """How many rows there are, or 0 if they come in splits."""
    classified: bool = False
    """Whether a source `targets` has classes."""
    left_out: list[str] = field(default_factory=list)
    """Arrays and columns of the files that are used."""
    examples: Sequence[Input] = ()
    """The files, if each is one example. Published lists may name them."""
    group: str | None = None
    """A source, such as a patient, that a random split must not divide."""
    split_rules: Sequence[SplitRule] = ()
    """Those that its tables suggest."""
    labels: Sequence[str] = ()
    """The classes, if the files' folders or names give them."""


def survey_of(root: str, files: Sequence[Input], target: str | None, choices: Choices) -> Survey:
    refuse_lfs_pointers(files)
    files = with_whole_stores(_without_bookkeeping(list(files)))
    by_format: dict[str, list[Input]] = defaultdict(list)
    files = [file for file in files if not _PAPERWORK.fullmatch(stem(file))] or files
    for file in files:
        if name := _format_of(file):
            by_format[name].append(file)
    for name in list(by_format):
        if others := [other for other in lookup(name).also_reads if other in by_format]:
            merged = {
                *by_format[name],
                *(file for other in others for file in by_format.pop(other)),
            }
            by_format[name] = [file for file in files if file in merged]
    if not by_format and (tables := list(filter(looks_delimited, files))):
        by_format["csv"] = tables
    if not by_format:
        refuse_unsupported(files)
        raise DataprepError(
            f"found no data in {root}. To read files whose name and first bytes do not show their "
            f"format, write a recipe with a `format`: {listing(names(), most=50)}. "
            "For an archive in a folder, give the archive's path."
        )

    def weight(name: str) -> tuple[int, int]:
        count = len(by_format[name])
        return count if count >= _MANY else 0, sum(
            m.size for file in by_format[name] for m in file.files
        )

    format = max(by_format, key=weight)
    data = by_format[format]
    if not issubclass(lookup(format), ExampleFormat):
        data = _one_dataset(data, choices)
    if format == "text" and len(named := joined(_by_name(data))) < len(data) <= _MANY:
        data = named  # The others describe the data.
    base = common_folder(data)
    splits, bases = _by_folder(data, base)
    if format == "npy" and _is_numbered_series(splits):
        format = _npy_format(data, choices)
    elif format in ("text", "npy") and are_examples(splits, bases):
        format += "_file"
    elif format == "text" and all(map(_is_libsvm, data[:_MANY])):
        format = "libsvm"
    elif format == "text" and all(map(_holds_numbers, data[:_MANY])):
        format = "csv"
    if WHOLE in splits and not issubclass(lookup(format), ExampleFormat):
        splits = _by_name(data)
        bases = dict.fromkeys(splits, base)
    return Survey(format, splits, bases, dict(by_format), files, target, choices)


def _one_dataset(files: list[Input], choices: Choices) -> list[Input]:
    """Where several folders each have a file for training and one that is held out."""
    root, by_folder = common_folder(files), defaultdict(list)
    for file in files:
        by_folder[posixpath.dirname(file.name.removeprefix(root)) or "."].append(file)
    datasets = [
        folder
        for folder, inside in by_folder.items()
        if len(inside) <= _MANY and WHOLE not in _by_name(inside) and "=" not in folder
    ]
    if len(datasets) < 2:
        return files
    return by_folder.get(choices.choose("folder", WHICH_FOLDER, [*datasets, "all"]), files)


def _is_numbered_series(splits: Mapping[str, list[Input]]) -> bool:
    """Whether the files of each split differ only in a number."""
    names = ({re.sub(r"\d+", "", file.name) for file in files} for files in splits.values())
    files = next(iter(splits.values()))
    one_folder = len({posixpath.dirname(file.name) for file in files}) == 1
    return len(files) > 2 and one_folder and all(len(unnumbered) == 1 for unnumbered in names)


def _npy_format(files: list[Input], choices: Choices) -> str:
    if hold_one_example_each(files, []):
        return "npy_file"
    if is_part(files[0]):
        return "npy"
    question = "Is each .npy file one example (npy_file), or does it hold many rows (npy)?"
    return choices.choose("format", question, ["npy_file", "npy"])


def make_format(options: Mapping[str, Any]) -> Format:
    """The format that a recipe would get from this `format`."""
    return lookup(options["name"]).model_validate({k: v for k, v in options.items() if k != "name"})


def _format_of(file: Input) -> str | None:
    if isinstance(file, Folder):
        return "zarr"
    name = format_of(file)
    # NetCDF-4 is HDF5 with named axes.
    return "netcdf" if name == "hdf5" and suffix_of(file.name) in ("nc", "nc4") else name


def joined(splits: Mapping[str, Sequence[Input]]) -> list[Input]:
    return [file for files in splits.values() for file in files]


def evenly(files: Sequence[Input], most: int) -> list[Input]:
    """A sample from all along the list."""
    return list(files[:: max(1, math.ceil(len(files) / most))])


def start_of(file: Input) -> bytes:
    with file.open() as stream:
        return stream.read(4096)


def _by_folder(files: list[Input], base: str) -> tuple[dict[str, list[Input]], dict[str, str]]:
    folders: dict[str, list[Input]] = defaultdict(list)
    for file in files:
        folder, slash, _ = file.name.removeprefix(base).partition("/")
        folders[folder if slash else ""].append(file)
    # The shortest name of each split wins, as `train` should over `train_masks`.
    by_length = sorted(folders, key=len, reverse=True)
    named = {split: folder for folder in by_length if (split := split_named(folder))}
    # Among many folders, `train` is more likely a class of vehicle.
    if "train" not in named or len(named) < 2 or len(folders) > len(named) + 2:
        return {WHOLE: files}, {WHOLE: base}
    order = [split for split in SPLITS if split in named]
    return {s: folders[named[s]] for s in order}, {s: f"{base}{named[s]}/" for s in order}


def _by_name(files: list[Input]) -> dict[str, list[Input]]:
    named = {file: split_named(posixpath.basename(file.name)) for file in files}
    splits = {split: [file for file in files if named[file] == split] for split in SPLITS}
    if (
        splits["test"] and not splits["train"]
    ):  # Numbered parts beside a test file are for training.
        parts = [f for f in files if stem(f)[-1:].isdigit() and not named[f]]
        splits["train"] = parts if len({stem(f).rstrip("0123456789") for f in parts}) == 1 else []
    splits = {split: group for split, group in splits.items() if group}
    return splits if "train" in splits and len(splits) > 1 else {WHOLE: files}


def _is_libsvm(file: Input) -> bool:
    return starts_like(lookup("libsvm"), start_of(file))


def _holds_numbers(file: Input) -> bool:
    return re.fullmatch(rb"[-+.,;eE\d\s]+", start_of(file)) is not None


def are_examples(splits: Mapping[str, list[Input]], bases: Mapping[str, str]) -> bool:
    """Whether these files hold an example each, rather than many."""
    split, files = next(iter(splits.items()))
    if {"features", "targets"} <= {role for file in files for role in roles(file)}:
        return False
    if all(split_named(stem(file)) and not stem(file)[-1].isdigit() for file in files):
        return False
    return len(files) > 2 * _MANY or any("/" in f.name.removeprefix(bases[split]) for f in files)


def _without_bookkeeping(files: list[Input]) -> list[Input]:
    """The datasets library keeps descriptions and caches beside the rows that it saves."""
    if not any(file.name.endswith(".arrow") for file in files):
        return files
    return [file for file in files if not _BOOKKEEPING.search(file.name)] or files
