"""Which files are the data, and which split each belongs to."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import quote

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile
from dataprep.draft.first_lines import (
    HEAD_BYTES,
    are_tables_of_text,
    delimiters_of,
    holds_json_lines,
    holds_numbers,
    holds_only_sentences,
    is_conll,
    is_libsvm,
    is_table_of_numbers,
    is_text,
    start_of,
)
from dataprep.draft.names import (
    SPLIT_OF,
    SPLITS,
    common_folder,
    grouped,
    implied_training,
    is_code_or_prose,
    is_part,
    names_masks,
    other_words,
    roles,
    speaks_of_splits,
    split_named,
    split_of_name,
    stem,
    words,
)
from dataprep.draft.stores import with_whole_stores
from dataprep.draft.versions import one_folder, one_kind_of_image, one_version
from dataprep.errors import DataprepError, listing
from dataprep.formats import ExampleFormat, Format, Input, lookup, names
from dataprep.formats.detection import format_of, looks_delimited, starts_like, suffix_of
from dataprep.formats.input import Folder
from dataprep.formats.unsupported import refuse_unsupported
from dataprep.inputs.lfs import refuse_lfs_pointers
from dataprep.inputs.npy_folders import hold_one_example_each
from dataprep.recipe.model import WHOLE

FEWEST_TO_SPLIT = 10
_README_OR_LICENCE = re.compile(r"(?i)readme.*|licen[sc]e|copying|citation|requirements")
_SAVED_METADATA = re.compile(r"(^|/)((dataset_dict|dataset_info|state)\.json|cache-\w+\.arrow)$")
MEDIA = ("image", "audio", "wav")
_MANY = 10
_COUNTED_BYTES = 2**24
_FIGURES = ("png", "jpg", "jpeg", "gif")
_MOST_FIGURES = 30
_ARCHIVES = ("zip", "tar", "tgz", "rar", "7z")
_MODELS = ("pth", "ckpt", "onnx", "pb", "tflite", "weights", "caffemodel", "keras")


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
    readmes: Sequence[Input] = ()

    def with_data(self, format: str, data: list[Input]) -> "Survey":
        """This survey, with `data` as its data files."""
        splits, bases = _by_folder(data, common_folder(data))
        return replace(self, format=format, splits=splits, bases=bases)


@dataclass(frozen=True)
class SplitRule:
    """A way to split the rows that the data suggests."""

    kind: Literal["published", "listed", "test", "time", "blocks", "runs", "whole", "group"]
    name: str
    """The column, or the part of the files' names, that decides a row's split."""
    source: dict[str, Any] | None
    """A source that reads that column or part, if the splits need one."""
    splits: Callable[[str], dict[str, Any]] | None = None
    """Gives the recipe's `splits`, from how an expression names that source. None for a group."""
    is_sure: bool = False
    """Whether to take it without asking, unless the data suggests another kind of split too."""
    detail: str = ""
    values: Sequence[str] = ()
    """Those of a part of the paths, to show in a question."""

    @property
    def option(self) -> str:
        return f"{self.kind}:{self.name}{self.detail}"


@dataclass(frozen=True)
class Sketch:
    """What a layout makes of a survey: a recipe, and the facts that its splits depend on."""

    recipe: dict[str, Any]
    used: Sequence[Input]
    rows_to_split: int
    """How many rows there are, or 0 if they come in splits."""
    classified: bool = False
    """Whether a source `targets` has classes."""
    left_out: list[str] = field(default_factory=list)
    """The arrays and columns that the draft leaves out of the files that it uses."""
    unplaced: Sequence[str] = ()
    """The arrays and keys that may be or define a split, which the draft does not keep as one."""
    unreadable: Sequence[str] = ()
    """The columns whose values the draft cannot store."""
    unpaired: Sequence[str] = ()
    """The arrays that are left out since they have other numbers of rows, and may matter."""
    examples: Sequence[Input] = ()
    """The files, if each is one example. Published lists may name them."""
    group: str | None = None
    """A source, such as a patient, that a random split must not divide."""
    split_rules: Sequence[SplitRule] = ()
    """The ways to split that its tables suggest."""
    columns: Sequence[ColumnProfile] = ()
    """Those of a table, by any of which the user may split it."""
    labels: Sequence[str] = ()
    """The class of each example, if the files' folders or names give it."""
    has_new_splits: bool = False
    """Whether `init` made up the splits, having found no published ones."""


def survey_of(root: str, files: Sequence[Input], target: str | None, choices: Choices) -> Survey:
    unread = (*_MODELS, *_ARCHIVES * (len(files) > _MANY))
    refuse_lfs_pointers(file for file in files if suffix_of(file.name) not in unread)
    files = with_whole_stores(_without_saved_metadata(list(files)))
    readmes = [file for file in files if stem(file).lower() == "readme"]
    files = [file for file in files if not _README_OR_LICENCE.fullmatch(stem(file))] or files
    files = _without_figures(files, readmes)
    if not (by_format := _by_format(files)):
        refuse_unsupported(files)
        raise DataprepError(
            f"found no data in {root}. To read files whose name and first bytes do not show their "
            f"format, write a recipe with a `format`: {listing(names(), most=50)}. "
            "For an archive in a folder, give the archive's path."
        )

    format, data = _main_format(by_format)
    if issubclass(lookup(format), ExampleFormat) and len(data) <= _MOST_FIGURES:
        # So few may be figures or samples, beside larger tables that come in splits.
        size = sum(file.size for file in data)
        larger = {n: fs for n, fs in by_format.items() if sum(f.size for f in fs) >= size}
        data = by_format[format := _divided_or_whole(format, larger, choices)]
    if format == "image":
        data = by_format[format] = one_kind_of_image(data, choices)
    elif not issubclass(lookup(format), ExampleFormat):
        of_rows = {n: f for n, f in by_format.items() if not issubclass(lookup(n), ExampleFormat)}
        chosen = set(one_folder(all_files(of_rows), choices))
        of_rows = {n: [*filter(chosen.__contains__, f)] for n, f in of_rows.items()}
        format, data = _main_format(of_rows)
        if not target:
            format = _divided_or_whole(format, of_rows, choices)
            data = of_rows[format]
    if format == "text" and len(named := all_files(_by_name(data))) < len(data) <= _MANY:
        data = named  # The others describe the data.
    if format == "text" and WHOLE not in (in_folders := _by_folder(data, common_folder(data))[0]):
        data = all_files(in_folders)
    if format == "text" and all(map(holds_json_lines, data[:_MANY])):
        format = "jsonl"
    if format == "csv" and all(map(holds_only_sentences, data[:_MANY])):
        format = "text"
    if format in ("text", "csv") and is_conll(max(data, key=lambda file: file.size)):
        format, data = "conll", list(filter(is_conll, data))
    splits, bases = _by_folder(data, common_folder(data))
    if WHOLE in splits and WHOLE in _by_name(data):
        splits, bases = _with_test_folder(data, choices) or (splits, bases)
    if format == "npy" and _is_numbered_series(splits):
        format = _npy_format(data, choices)
    elif format == "text" and are_tables_of_text(data) and not is_libsvm(data[0]):
        format = "csv"
    elif format == "text" and are_examples(splits, bases):
        # Beside images or recordings, they are captions or annotations.
        format = _text_format(data, choices) if by_format.keys().isdisjoint(MEDIA) else "text_file"
    elif format == "npy" and are_examples(splits, bases):
        format = "npy_file"
    elif format == "text" and all(map(is_libsvm, data[:_MANY])):
        format = "libsvm"
    elif format == "text" and all(holds_numbers(f) or delimiters_of(f) for f in data[:_MANY]):
        format = "csv"
    if WHOLE in splits and not issubclass(lookup(format), ExampleFormat):
        splits = _by_name(data)
        bases = dict.fromkeys(splits, bases[WHOLE])
    return Survey(format, splits, bases, by_format, files, target, choices, readmes=readmes)


def _without_figures(files: list[Input], readmes: Sequence[Input]) -> list[Input]:
    """Without the images, if they are few and a README shows some: they illustrate the data."""
    images = [file for file in files if suffix_of(file.name) in _FIGURES]
    if not 0 < len(images) <= _MOST_FIGURES:
        return files
    text = b"".join(start_of(readme, HEAD_BYTES) for readme in readmes)
    shown = [file for file in images if quote(posixpath.basename(file.name)).encode() in text]
    others = [file for file in files if file not in images]
    return others if 2 * len(shown) >= len(images) and _by_format(others) else files


def _main_format(by_format: Mapping[str, list[Input]]) -> tuple[str, list[Input]]:
    """The one with the most files or, if none has many, the most bytes."""

    has_media = not by_format.keys().isdisjoint(MEDIA)

    def weight(name: str) -> tuple[int, bool, int]:
        count = len(by_format[name])
        # Beside images or recordings, as many texts are their captions or annotations.
        count //= 2 if name == "text" and count >= 2 * _MANY and has_media else 1
        size = sum(member.size for file in by_format[name] for member in file.files)
        # A pickle beside other data is mostly a model, or a copy that cannot be read safely.
        return count if count >= _MANY else 0, count > 0 and name != "pickle", size

    format = max(by_format, key=weight)
    return format, by_format[format]


def _divided_or_whole(main: str, by_format: Mapping[str, list[Input]], choices: Choices) -> str:
    """The format to read, where the main one has no splits and another has."""

    def is_divided(files: list[Input]) -> bool:
        by_folder, _ = _by_folder(files, common_folder(files))
        return "train" in by_folder or "train" in _by_name(files)

    # Text files and far smaller files list the rows of each split, and do not hold them.
    least = sum(file.size for file in by_format[main]) / 20
    divided = {
        name: files
        for name, files in by_format.items()
        if name != "text" and sum(file.size for file in files) > least and is_divided(files)
    }
    if not divided or is_divided(by_format[main]):
        return main
    question = (
        f"The {listing(divided)} files come in splits, and the {main} files do not. "
        "Which are the dataset?"
    )
    return choices.choose_one("data", question, divided | {main: by_format[main]})


def _by_format(files: Sequence[Input]) -> dict[str, list[Input]]:
    formats = {file: _format_of(file) for file in files}
    by_stem = {file.name.rpartition(".")[0]: name for file, name in formats.items() if name}
    for file in files:  # `adult.test` is of the format of `adult.data`.
        if not formats[file] and suffix_of(file.name) in SPLIT_OF and is_text(file):
            formats[file] = "csv" if by_stem.get(file.name.rpartition(".")[0]) == "csv" else None
    by_format = {name: alike for name, alike in grouped(files, formats.get).items() if name}
    for name in list(by_format):
        if others := [other for other in lookup(name).also_reads if other in by_format]:
            merged = {*by_format[name], *(f for other in others for f in by_format.pop(other))}
            by_format[name] = [file for file in files if file in merged]
    known = all_files(by_format)
    if len(known) >= _MANY:
        return by_format
    unknown = [f for f in files if not formats[f] and suffix_of(f.name) not in _MODELS]
    for name, found in _without_telling_suffix(unknown).items():
        # A few small files of a known format, such as vocabularies, may only describe these.
        if sum(file.size for file in found) > 2 * sum(file.size for file in known):
            by_format[name] = [*by_format.get(name, ()), *found]
    return by_format


def _without_telling_suffix(files: Sequence[Input]) -> dict[str, list[Input]]:
    """Corpora often have such files: `ratings.dat`, `train.de` or `seq.in`."""
    files = [file for file in files if not is_code_or_prose(file)]
    if tables := [file for file in files if looks_delimited(file) or is_table_of_numbers(file)]:
        return {"csv": tables}
    root = common_folder(files) if files else ""
    texts = [f for f in files if split_named(f.name.removeprefix(root)) and is_text(f)]
    # As `reviews.pos` and `reviews.neg` are.
    texts = texts or [f for f in files if "." in f.name.removeprefix(root) and is_text(f)]
    return {"text": texts} if texts else {}


def of_one_version(survey: Survey) -> dict[str, list[Input]]:
    """The survey's splits, with only the files that go with the chosen file for training."""
    chosen = set(one_version(all_files(survey.splits), survey.choices))
    splits = {split: [f for f in files if f in chosen] for split, files in survey.splits.items()}
    return {split: files for split, files in splits.items() if files}


def with_test_sets_apart(splits: Mapping[str, list[Input]]) -> dict[str, list[Input]]:
    """`test_2016.csv` and `test_hard.csv` are a split each. Shards stay together."""
    apart: dict[str, list[Input]] = {}
    shared = set.intersection(*(set(other_words(file)) for file in all_files(splits)))
    for split, files in splits.items():
        # `dev.csv` and `validation.csv` differ only in their word for the split.
        are_synonyms = len(set(map(other_words, files))) == 1
        by_name = {
            "_".join(
                [word for word in words(stem(file)) if word in SPLIT_OF]
                if are_synonyms
                else [split, *(word for word in other_words(file) if word not in shared)]
            ): [file]
            for file in files
        }
        are_named = all(split_of_name(file) == split and not is_part(file) for file in files)
        is_several = split != "train" and are_named and 1 < len(by_name) == len(files) <= _MANY
        apart |= by_name if is_several else {split: files}
    return apart


def _is_numbered_series(splits: Mapping[str, list[Input]]) -> bool:
    """Whether the files of each split differ only in a number, or are too many to be sources."""
    names = ({re.sub(r"\d+", "", file.name) for file in files} for files in splits.values())
    files = next(iter(splits.values()))
    one_folder = len({posixpath.dirname(file.name) for file in files}) == 1
    are_many = len(files) >= _MANY and not any(roles(f) or split_of_name(f) for f in files)
    return len(files) > 2 and one_folder and (are_many or all(len(each) == 1 for each in names))


def _npy_format(files: list[Input], choices: Choices) -> str:
    if hold_one_example_each(files, []):
        return "npy_file"
    if is_part(files[0]):
        return "npy"
    question = "Is each .npy file one example (npy_file), or does it hold many rows (npy)?"
    return choices.choose("format", question, ["npy_file", "npy"])


def _text_format(files: list[Input], choices: Choices) -> str:
    """Documents differ in length. Files of equally many lines may be parallel text."""
    lengths = Counter(start_of(f, _COUNTED_BYTES).count(b"\n") for f in even_sample(files, _MANY))
    are_parallel = min(lengths) > 2 * _MANY and 2 * len(lengths) <= lengths.total()
    question = "Is each text file one example (text_file), or is each of its lines (text)?"
    assumed = None if are_parallel else "text_file"
    return choices.choose("format", question, ["text", "text_file"], assumed=assumed)


def make_format(options: Mapping[str, Any]) -> Format:
    """The format that a recipe would get from this `format`."""
    return lookup(options["name"]).model_validate({k: v for k, v in options.items() if k != "name"})


def _format_of(file: Input) -> str | None:
    if isinstance(file, Folder):
        return "zarr"
    name = format_of(file)
    if suffix_of(file.name) == "data" and starts_like(lookup("arff"), start_of(file)):
        return "arff"
    # NetCDF-4 is HDF5 with named axes.
    return "netcdf" if name == "hdf5" and suffix_of(file.name) in ("nc", "nc4") else name


def all_files(splits: Mapping[str, Sequence[Input]]) -> list[Input]:
    return [file for files in splits.values() for file in files]


def even_sample(files: Sequence[Input], most: int) -> list[Input]:
    """A sample from all along the list."""
    return list(files[:: max(1, math.ceil(len(files) / most))])


def _by_folder(files: list[Input], base: str) -> tuple[dict[str, list[Input]], dict[str, str]]:
    folders: dict[str, list[Input]] = defaultdict(list)
    for file in files:
        folder, slash, _ = file.name.removeprefix(base).partition("/")
        folders[folder if slash else ""].append(file)
    # The shortest name of each split wins, as `train` should over `train_masks`.
    by_length = sorted(folders, key=len, reverse=True)
    named = {split: folder for folder in by_length if (split := split_named(folder))}
    # Among many other folders, `train` is more likely a class than a split.
    if "train" not in named or len(named) < 2 or len(folders) > len(named) + 2:
        return {WHOLE: files}, {WHOLE: base}
    order = [split for split in SPLITS if split in named]
    return {s: folders[named[s]] for s in order}, {s: f"{base}{named[s]}/" for s in order}


def _with_test_folder(
    files: list[Input], choices: Choices
) -> tuple[dict[str, list[Input]], dict[str, str]] | None:
    """The splits and their bases, if the user says that one folder is the test set: `eval/` beside
    `train/`, or `test/` beside the class folders."""
    root = common_folder(files)
    by_top = grouped(files, lambda file: file.name.removeprefix(root).partition("/")[0])
    folders = {top: inside for top, inside in by_top.items() if inside[0].name != root + top}
    training = [top for top in folders if split_named(top) == "train"]
    others = [top for top in folders if top not in training and not names_masks(top)]
    if training:
        offers, train = others, training
        fits = len(training) == 1 and 0 < len(others) == len(folders) - 1 <= 2
        fits = fits and not any(map(split_named, others))
    else:
        offers = [top for top in others if speaks_of_splits(top)]
        train = [top for top in others if top not in offers]
        fits = len(offers) == 1 < len(others) == len(folders)
    question = f"Is a folder beside {listing(train, most=3)} held out, as a test set is?"
    if not fits or (chosen := choices.choose("test", question, [*offers, "none"])) == "none":
        return None
    split = split_named(chosen) or "test"
    splits = {"train": [file for top in train for file in folders[top]], split: folders[chosen]}
    base = f"{root}{train[0]}/" if len(train) == 1 else root
    return splits, {"train": base, split: f"{root}{chosen}/"}


def _by_name(files: list[Input]) -> dict[str, list[Input]]:
    named = {file: split_of_name(file) for file in files}
    splits = {split: [file for file in files if named[file] == split] for split in SPLITS}
    implied = implied_training(posixpath.basename(file.name) for file in files)
    if twins := [file for file in files if posixpath.basename(file.name) in implied]:
        # `y.npy` goes with `x.npy`, even if the test set has no labels.
        labels = [f for f in files if not named[f] and roles(f) == {"targets"}]
        splits["train"] = [file for file in files if file in twins or file in labels]
    if splits["test"] and not splits["train"]:
        held_out = {f.name.rpartition(".")[0] for f in splits["test"]}
        splits["train"] = [
            f for f in files if not named[f] and f.name.rpartition(".")[0] in held_out
        ]
    if splits["test"] and not splits["train"]:
        # Numbered parts beside a test file are for training.
        parts = [f for f in files if stem(f)[-1:].isdigit() and not named[f]]
        splits["train"] = parts if len({stem(f).rstrip("0123456789") for f in parts}) == 1 else []
    splits = {split: group for split, group in splits.items() if group}
    return splits if len(splits) > 1 else {WHOLE: files}


def are_examples(splits: Mapping[str, list[Input]], bases: Mapping[str, str]) -> bool:
    """Whether these files hold an example each, rather than many."""
    split, files = next(iter(splits.items()))
    if {"features", "targets"} <= {role for file in files for role in roles(file)}:
        return False
    if all(split_named(stem(file)) and not stem(file)[-1].isdigit() for file in files):
        return False
    return len(files) > 2 * _MANY or any("/" in f.name.removeprefix(bases[split]) for f in files)


def _without_saved_metadata(files: list[Input]) -> list[Input]:
    """The datasets library keeps descriptions and caches beside the rows that it saves."""
    if not any(file.name.endswith(".arrow") for file in files):
        return files
    return [file for file in files if not _SAVED_METADATA.search(file.name)] or files
