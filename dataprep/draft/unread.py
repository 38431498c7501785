"""What a draft leaves out, although it may hold splits, labels or examples. The user is asked."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from dataprep.draft.choices import Choices
from dataprep.draft.examples import is_unlabelled
from dataprep.draft.first_lines import is_text, start_of
from dataprep.draft.names import (
    SPLIT_OF,
    SPLITS,
    bare_name,
    common_folder,
    folder_of,
    grouped,
    is_code_or_prose,
    is_part,
    is_submission,
    names_masks,
    speaks_of_splits,
    split_named,
    split_of_name,
    stem,
    words,
)
from dataprep.draft.path_labels import classes_in_names
from dataprep.draft.survey import MEDIA, Sketch, Survey, all_files
from dataprep.draft.text import FEW_BAD, Skipping, unwrapped
from dataprep.errors import listing
from dataprep.formats import Input
from dataprep.formats.detection import format_of, suffix_of
from dataprep.recipe.model import WHOLE

_LABEL_WORDS = {"label", "labels", "annotation", "annotations", "annos", "gt", "truth"}
_LABEL_WORDS |= {"target", "targets", "y"}
_HELD_OUT = re.compile(rb"(?i)\b(test|testing|validation)[ -](set|split)s?\b|\bfolds\b")
_GROUPS = re.compile(
    rb"(?i)\b(subject|patient|participant|volunteer|speaker|video|frame)s\b|\baugmented\b"
)
_NO_ROWS = (*MEDIA, "text", "pickle", "hdf5")
"""Beside tables or arrays, these are mostly figures, notes, models and earlier builds."""
_TABLES = ("csv", "parquet", "sheet")
_FEWEST_EXAMPLES = 10
_FEWEST_ANNOTATIONS = 2
_CELL = re.compile(rb"[^\s/\\,;|\"']+")
_MOST_NAMED = 3
_MOST_KINDS = 8
_MOST_SEARCHED = 50
_SEARCHED_BYTES = 2**16

Doubt = tuple[Sequence[Input], str]
"""Some files, and what they may hold. Without files there is no doubt."""


def confirm_unread(sketch: Sketch, unused: Sequence[Input], survey: Survey) -> None:
    """Have the user agree that the draft does without them."""
    root = common_folder(survey.files)
    # As `train.json` is of `train.csv`. An unknown suffix, as in `test.gold`, may mean more.
    stems = set() if sketch.examples else {file.name.rpartition(".")[0] for file in sketch.used}
    copies = {f for f in all_files(survey.by_format) if f.name.rpartition(".")[0] in stems}
    unexplained = [
        file
        for file in unused
        if file.size
        and not (is_code_or_prose(file) or is_submission(file))
        and file not in copies
        and not any(map(is_unlabelled, file.name.removeprefix(root).split("/")[:-1]))
    ]
    all_media = {file for format in MEDIA for file in survey.by_format.get(format, ())}
    declined = survey.choices.declined
    media = [file for file in unexplained if file in all_media and file not in declined]
    others = [file for file in unexplained if file not in all_media]
    undecided = [file for file in others if file not in declined]
    doubts, named = [], set[Input]()
    for files, what in (
        *_about_splits(sketch, others if sketch.has_new_splits else undecided, survey),
        *_about_labels(sketch, others, survey),
        *_about_examples(sketch, media, survey),
        *_by_content(sketch, undecided),
        *_by_size(sketch, undecided, survey),
    ):
        if new := [file for file in files if file not in named]:
            doubts.append(f"{_by_kind(new)} {what}")
            named.update(files)
    keys = {*unwrapped(sketch.recipe["sources"])} & {*SPLIT_OF}
    if WHOLE in survey.splits and {"train"} < keys:
        doubts.append(f"the keys {listing(sorted(keys))} may be splits (see the format's `rows`)")
    elif arrays := [name for name in sketch.unplaced if name not in {file.name for file in named}]:
        doubts.append(f"{listing(arrays, most=3)} may hold published splits")
    if sketch.unreadable:
        doubts.append(f"{listing(sketch.unreadable, most=3)} may hold labels or features")
    if sketch.unpaired:
        doubts.append(f"{listing(sketch.unpaired, most=_MOST_KINDS)} may hold labels or features")
    if doubts:
        question = (
            f"{', and '.join(doubts)}, which the draft does not use as such. "
            "Go on without, give `init` those files, or add them to the draft by hand."
        )
        survey.choices.choose("unread", question, ["ignore"])


def confirm_skipped(sketch: Sketch, choices: Choices) -> None:
    """Have the user agree if more than a few examples are bad."""
    skipping = sketch.recipe.get("on_error")
    if isinstance(skipping, Skipping) and skipping.count > FEW_BAD:
        choices.choose("on_error", f"The draft has to {skipping.reason}.", ["skip"])


def _by_kind(files: Sequence[Input]) -> str:
    """Names a file of each folder and suffix, so that no kind is hidden among many of another."""
    kinds = grouped(files, lambda file: (folder_of(file), suffix_of(file.name))).values()
    names = [
        name
        for kind in kinds
        for name in (
            [file.name for file in kind]
            if len(kind) <= _MOST_NAMED
            else [f"{kind[0].name} and {len(kind) - 1:,} like it"]
        )
    ]
    return listing(names, most=_MOST_KINDS)


def _has_labels(sketch: Sketch) -> bool:
    return not {"targets", "masks", "boxes", "text"}.isdisjoint(unwrapped(sketch.recipe["sources"]))


def _about_splits(sketch: Sketch, unread: Sequence[Input], survey: Survey) -> Iterator[Doubt]:
    if sketch.has_new_splits:
        versions = {file for file in survey.choices.declined if split_of_name(file) == "train"}
        lists = [f for f in unread if speaks_of_splits(basename(f.name)) and f not in versions]
        yield lists, "may hold published splits"
        yield _named_for_splits(sketch), "may belong to published splits"
        telling = [file for file in survey.readmes if _HELD_OUT.search(start_of(file, 2**16))]
        yield telling, "may describe published splits"
        splits = unwrapped(sketch.recipe["splits"])
        if sketch.examples and "fractions" in splits and "group" not in splits:
            telling = [file for file in survey.readmes if _GROUPS.search(start_of(file, 2**16))]
            yield telling, "may describe groups, such as subjects or videos"
    elif WHOLE not in survey.splits:
        endings = {suffix_of(file.name) for file in sketch.used if not sketch.examples}
        lacking = {*SPLITS} - {*survey.splits} if sketch.examples else {*SPLITS}
        further = [
            file
            for file in unread
            if split_of_name(file) in lacking
            or (suffix_of(file.name) in endings and _is_large(file, sketch))
            or suffix_of(file.name) in endings - {"txt"}  # Notes and vocabularies are mostly that.
        ]
        yield further, "may hold further splits, or their labels"


def _named_for_splits(sketch: Sketch) -> list[Input]:
    """A file for each split that the paths of the draft's files name, if those differ."""
    root = common_folder(sketch.used)

    def split_of(file: Input) -> str | None:
        *folders, name = file.name.removeprefix(root).split("/")
        in_name = None if sketch.examples else split_named(name)
        return next(filter(None, map(split_named, folders)), in_name)

    by_split = {split_of(file): file for file in sketch.used}
    may_be_a_class = "train" in sketch.labels and by_split.keys() == {"train", None}
    is_divided = len(by_split) > 1 and not may_be_a_class
    return [file for split, file in by_split.items() if split and is_divided]


def _is_large(file: Input, sketch: Sketch) -> bool:
    return 20 * file.size >= sum(each.size for each in sketch.used)


def _about_labels(sketch: Sketch, unread: Sequence[Input], survey: Survey) -> Iterator[Doubt]:
    has_labels = _has_labels(sketch)
    is_label_unclear = not has_labels or (survey.choices.has_asked("label") and not sketch.examples)
    readable = set(all_files(survey.by_format))
    endings = {suffix_of(file.name) for file in sketch.examples}
    for_examples = {file for file in unread if suffix_of(file.name) not in endings}
    if {"masks", "boxes"} & {*unwrapped(sketch.recipe["sources"])}:
        # Other versions of those annotations, such as VOC's boxes beside its masks, hold no more.
        names = {bare_name(file.name) for file in sketch.examples}
        known = {"xml", *(suffix_of(file.name) for file in sketch.used)}
        for_examples = {
            f for f in for_examples if bare_name(f.name) in names and suffix_of(f.name) not in known
        }
    tables = {file for format in _TABLES for file in survey.by_format.get(format, ())}
    # Files of another format belong to the examples if there are about as many.
    is_few = len(for_examples) < max(len(sketch.examples) / 2, _FEWEST_ANNOTATIONS)
    if is_few or not sketch.examples:
        for_examples = set()

    def may_hold_labels(file: Input) -> bool:
        if is_label_unclear and _LABEL_WORDS & {*words(file.name)}:
            return True
        is_about_examples = file in for_examples or bool(sketch.examples and file in tables)
        is_possible = is_about_examples or (not has_labels and file in readable)
        return is_possible and file not in survey.choices.declined

    yield list(filter(may_hold_labels, unread)), "may hold labels"
    if not has_labels and not sketch.examples and classes_in_names({WHOLE: list(sketch.used)}):
        numbered = [file for file in sketch.used if not (split_of_name(file) or is_part(file))]
        yield numbered, "may have their classes in their names"


def _about_examples(sketch: Sketch, media: Sequence[Input], survey: Survey) -> Iterator[Doubt]:
    root = common_folder(survey.files)
    all_media = {file for format in MEDIA for file in survey.by_format.get(format, ())}
    # Published manifests may leave out many recordings on purpose.
    is_about_media = sketch.examples or (
        sketch.has_new_splits and not all_media.isdisjoint(sketch.used)
    )
    paths = {file: file.name.removeprefix(root) for file in media if is_about_media}
    strays = [file for file, path in paths.items() if not names_masks(path)]
    used = (file.name.removeprefix(root) for file in sketch.used)
    with_masks = {split_named(path) for path in used if names_masks(path)}
    masks = [file for file, path in paths.items() if names_masks(path)]
    if with_masks:
        yield [f for f in masks if split_named(paths[f]) not in {*with_masks, None}], "may be masks"
    elif not _has_labels(sketch):
        yield masks, "may be masks"
        yield _declined_partners(sketch, survey), "may be masks"
    in_a_split = sketch.labels and any(split_named(paths[f].partition("/")[0]) for f in strays)
    if in_a_split or len(strays) >= max(_FEWEST_EXAMPLES, len(sketch.examples or sketch.used) / 20):
        yield strays, "may be further examples"


def _declined_partners(sketch: Sketch, survey: Survey) -> list[Input]:
    """The images of a kind or version that was not chosen, if there is one for each example."""
    folders, names = set(map(folder_of, sketch.examples)), {*map(stem, sketch.examples)}
    declined = (f for f in survey.files if f in survey.choices.declined and format_of(f) == "image")
    partners = [file for file in declined if folder_of(file) in folders or stem(file) in names]
    return partners if len(partners) >= max(len(sketch.examples), _FEWEST_EXAMPLES) else []


def _by_content(sketch: Sketch, unread: Sequence[Input]) -> Iterator[Doubt]:
    """Whatever its name, a file that mentions the examples, or has a line for each, says something
    about them."""
    needs_labels = not _has_labels(sketch)
    if not sketch.examples or len(unread) > _MOST_SEARCHED:
        return
    starts = {file: start_of(file, _SEARCHED_BYTES) for file in unread}
    # Any table of numbers would mention `1.png`.
    names = {name for f in sketch.examples if not (name := bare_name(f.name).encode()).isdigit()}

    def mentions_examples(file: Input) -> bool:
        cells = _CELL.findall(starts[file])
        found = names & {*cells, *(cell.rpartition(b".")[0] for cell in cells)}
        return len(found) >= min(_FEWEST_EXAMPLES, len(names))

    if names and (needs_labels or sketch.has_new_splits):
        yield list(filter(mentions_examples, unread)), "may hold labels or splits"
    if needs_labels:
        counts = (len(sketch.examples), len(sketch.examples) + 1)  # It may have a header.
        alike = [f for f in unread if is_text(f) and len(starts[f].splitlines()) in counts]
        yield alike, "may hold labels"


def _by_size(sketch: Sketch, unread: Sequence[Input], survey: Survey) -> Iterator[Doubt]:
    """Beside files of many rows, a large one of their kind may be as much the data as they are."""
    texts = set(survey.by_format.get("text", ()))
    with_rows = set(all_files({n: f for n, f in survey.by_format.items() if n not in _NO_ROWS}))
    if not sketch.examples and texts.issuperset(sketch.used):
        least = max(file.size for file in sketch.used) / 4  # Smaller ones are mostly vocabularies.
        yield [f for f in unread if f in texts and f.size >= least], "may hold further data"
    elif with_rows.issuperset(sketch.used):
        large = [file for file in unread if file in with_rows and _is_large(file, sketch)]
        yield large, "may hold further data"
