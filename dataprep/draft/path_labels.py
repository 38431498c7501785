"""Labels that lie in the paths of files: in their folders, or in a part of their names."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from dataprep.draft.choices import Choices
from dataprep.draft.first_lines import start_of
from dataprep.draft.names import (
    ROLE_OF,
    bare_name,
    common_folder,
    folder_of,
    grouped,
    is_one_to_one,
    names_masks,
    speaks_of_splits,
    split_named,
    split_of_name,
    stem,
    words,
)
from dataprep.draft.path_parts import (
    FOLDER,
    WHOLE_NAME,
    described,
    name_parts,
    path_part,
)
from dataprep.draft.split_rules import FEWEST_GROUPS, is_numbered_group
from dataprep.draft.survey import FEWEST_TO_SPLIT, Survey, all_files
from dataprep.draft.text import Guess
from dataprep.errors import listing, printable
from dataprep.formats import Input
from dataprep.formats.detection import suffix_of
from dataprep.formats.input import Folder
from dataprep.patterns import composed
from dataprep.recipe.model import WHOLE

_CLASS_WITH_NUMBER = re.compile(r"(?i)\d|(class|label|grade|stage|type)[ _-]?\d+")
_WORD_BEFORE_NUMBER = "^([A-Za-z][A-Za-z_ -]*?)[._ -]*[0-9]"
_VERSION_WORDS = {
    "src",
    "raw",
    "processed",
    "preprocessed",
    "augmented",
    "aug",
    "resized",
    "cropped",
}
_VERSION_WORDS |= {"output", "outputs", "results", "backup", "wav", "wavs", "mp3", "jpg", "png"}
"""In a folder's name, they say how its files were made, and not what they show."""
_IN_FOLDERS = {
    "inner_folder": FOLDER,
    "folder_start": "([^/_-]+)[-_][^/]+/[^/]+$",
    "folder_end": "[-_]([^/_-]+)/[^/]+$",
}
_MOST_EXTENSIONS = 3
_MOST_COMPARED = 100
_ALIKE = 0.8
_LIST_BYTES = 2**20

Files = Mapping[str, list[Input]]
"""By split."""


class PathLabels(NamedTuple):
    splits: list[str]
    """The splits that have them."""
    select: Guess
    classes: Collection[str]
    is_sure: bool = True

    def of(self, files: Sequence[Input]) -> list[str]:
        pattern = FOLDER if self.select.value == "folder" else self.select.value["pattern"]
        return part.values if (part := path_part("", pattern, files)) else []


Offers = Mapping[str, PathLabels]
"""By the name of their option, the likeliest first. Only the first can be taken without asking."""


def label_offers(
    splits: Files, roots: Mapping[str, str], by_folder: PathLabels | None, with_name_parts: bool
) -> Offers:
    found = {"folder": by_folder, "name_start": classes_in_names(splits)}
    if by_folder and (by_subfolder := _by_subfolder(splits, roots)):
        found |= {"folder": by_folder._replace(is_sure=False), "subfolder": by_subfolder}
    offers = {name: each for name, each in found.items() if each and _are_classes(each)}
    files = next(iter(splits.values()))
    if not with_name_parts or len(all_files(splits)) < FEWEST_TO_SPLIT:
        return offers
    parts = name_parts(files)
    # One word that the folders do not explain may be the speaker. Of two, one may be the label.
    folders = [folder_of(file) for file in files]
    worded = [part.values for part in parts if "".join(part.values).isalpha()]
    has_rivals = "folder" in offers and sum(not is_one_to_one(each, folders) for each in worded) > 1
    # As `ann/yes.wav` and `bob/yes.wav` do, whole names may be the classes.
    names = Counter(bare_name(file.name) for file in all_files(splits))
    has_rivals |= all(map(str.isalpha, names)) and 1 < len(names) <= names.total() / FEWEST_GROUPS
    # Without folders, nothing but its place speaks for the first word of a name.
    if "folder" not in offers and (start := offers.get("name_start")):
        starts = start.of(files)
        has_rivals |= not all(is_one_to_one(part.values, starts) for part in parts)
    if has_rivals:
        offers = {name: each._replace(is_sure=False) for name, each in offers.items()}
    # A last number alone is no reason to ask.
    parts = name_parts(files, with_counter=True) if parts else []
    if 1 < len(names) <= names.total() / 2 and not all(map(str.isdigit, names)):
        parts = [*filter(None, [path_part("name", WHOLE_NAME, files)]), *parts]
    # The folder that holds the files may not be the first below the root, or say more than a class.
    inner = (path_part(name, pattern, files) for name, pattern in _IN_FOLDERS.items())
    parts += [part for part in inner if part and 1 < len(set(part.values)) <= len(files) / 2]
    offered = [values for each in offers.values() if (values := each.of(files))]
    for part in parts:
        is_new = not any(is_one_to_one(part.values, values) for values in offered)
        if is_new and (labels := _from_pattern(part.pattern, splits)) and _are_classes(labels):
            offers[part.name] = labels
            offered.append(part.values)
    return offers


def _from_pattern(pattern: str, splits: Files) -> PathLabels | None:
    """None unless every file of the first split has that part. Another split may lack labels."""
    parts = {split: path_part("", pattern, files) for split, files in splits.items()}
    classes = {split: set(part.values) for split, part in parts.items() if part}
    if (known := classes.get(next(iter(splits)))) is None:
        return None
    select = Guess({"pattern": pattern}, "this part of a file's path is its class")
    return PathLabels([s for s in classes if classes[s] & known], select, known, is_sure=False)


def chosen_labels(
    offers: Offers, splits: Files, choices: Choices, needs_none: bool
) -> PathLabels | None:
    """The user chooses unless the first offer is sure. With `needs_none`, as for examples that
    have masks, only an offer is a reason to ask."""
    assumed = next((name for name in [*offers][:1] if offers[name].is_sure), None)
    if not offers and (needs_none or _names_say_nothing(splits)):
        assumed = "none"
    question = f"Which part of a path such as {all_files(splits)[0].name} is its class?"
    question += described({name: each.classes for name, each in offers.items()})
    question += " For another part, write a pattern that every file matches, such as ^(..)."

    def typed(answer: str) -> PathLabels | None:
        return _from_pattern(answer, splits) if "(" in answer else None

    answer = choices.choose("label", question, [*offers, "none"], typed, assumed)
    return offers.get(answer) or typed(answer)


def with_new_classes_settled(
    labels: PathLabels, splits: Files, choices: Choices
) -> tuple[list[str], dict[str, str]]:
    """The splits that keep their labels, and the class that each misspelled one stands for."""
    first, *held_out = labels.splits
    labelled, spellings = [first], dict[str, str]()
    for split in held_out:
        found = set(labels.of(splits[split]))
        lacking = {name.casefold(): name for name in sorted({*labels.classes} - found)}
        new = sorted(found - {*labels.classes})
        alike = {
            name: lacking[match]
            for name in new[:_MOST_COMPARED]
            for match in get_close_matches(name.casefold(), lacking, 1, _ALIKE)
            if re.findall(r"\d+", name) == re.findall(r"\d+", match)
        }
        question = f"{split} has classes that {first} lacks: {listing(new, most=4)}."
        if alike:
            question += f" `merge` reads {listing(map(' as '.join, alike.items()), most=4)}."
        question += f" `keep` adds them, and `drop` leaves {split} without labels."
        options = [*["merge"] * bool(alike), "keep", "drop"]
        answer = choices.choose(f"labels_{split}", question, options) if new else "keep"
        labelled += [split] * (answer != "drop")
        spellings |= alike if answer == "merge" else {}
    return labelled, spellings


def _names_say_nothing(splits: Files) -> bool:
    """Whether the files are few, or undivided and merely counted."""
    files = all_files(splits)
    kinds = {re.sub(r"\d+", "", stem(file)) for file in files}
    # `subject01.happy` and `subject01.sad` differ in more than an extension.
    are_counted = len(kinds) == 1 and len({suffix_of(f.name) for f in files}) <= _MOST_EXTENSIONS
    return len(files) < FEWEST_TO_SPLIT or (are_counted and WHOLE in splits)


def folder_labels(splits: Files, roots: Mapping[str, str], survey: Survey) -> PathLabels | None:
    return _by_folder(splits, roots, _listed_folders(survey))


def _listed_folders(survey: Survey) -> set[str]:
    """The folders in lines such as `yes/a.wav`, in the lists of each split's examples."""
    lists = [file for file in survey.by_format.get("text", ()) if split_of_name(file)]
    lines = (line for file in lists for line in start_of(file, _LIST_BYTES).splitlines())
    paths = (line.decode(errors="replace").split("/") for line in lines if len(line.split()) == 1)
    return {path[-2] for path in paths if len(path) > 1}


def _look_like_classes(paths: list[list[str]], listed_folders: Collection[str]) -> bool:
    """Whether the first folders of these paths can be taken for classes without asking."""
    by_folder = grouped(paths, lambda path: path[0])
    sizes = sorted(map(len, by_folder.values()))
    unnumbered = {re.sub(r"\d+", "", name) for name in by_folder}
    are_numbered = 2 * len(unnumbered) <= len(by_folder) and not all(
        name.isdigit() or _CLASS_WITH_NUMBER.fullmatch(name) for name in by_folder
    )
    # As in `rgb/a1.png` beside `depth/a1_depth.png`. Files that are merely counted have the same
    # names by chance, and files that a split lists one by one are examples of their own.
    names = {
        frozenset(
            re.sub(r"(?<=\d)\D+$", "", "/".join([*p[1:-1], bare_name(p[-1])])) for p in inside
        )
        for inside in by_folder.values()
    }
    are_paired = len(names) == 1 and sizes[0] >= FEWEST_GROUPS
    has_roles = sum(names_masks(name) or "images" in words(name) for name in by_folder) > 1
    has_roles &= any(name.lower() in ("masks", "labels", "gt") for name in by_folder)
    are_paired = are_paired and (has_roles or not all(map(str.isdigit, next(iter(names)))))
    are_paired = are_paired and not all(name in listed_folders for name in by_folder)
    has_strays = sizes[0] * 100 < sizes[-1] and sizes[0] < FEWEST_GROUPS
    has_strays |= any(speaks_of_splits(name) and name != "train" for name in by_folder)
    has_strays |= sizes[-1] == 1 and len(sizes) >= FEWEST_GROUPS
    has_splits = 2 * sum(split_named(name) is not None for name in by_folder) >= len(by_folder)
    depths = {min(map(len, inside)) for inside in by_folder.values()}
    return len(depths) == 1 and not (are_numbered or are_paired or has_strays or has_splits)


def folder_classes(survey: Survey) -> PathLabels | None:
    """The labels, if the files of every split lie in folders that are named by words."""
    labels = _by_folder(survey.splits, class_roots(survey))
    if labels is None or not _are_classes(labels) or len(labels.splits) < len(survey.splits):
        return None
    if any(re.search(r"\d", name) for name in labels.classes):
        return None
    question = f"Are the folders classes? They are {listing(sorted(labels.classes), most=4)}."
    may_be_groups = len(labels.classes) >= FEWEST_GROUPS
    if may_be_groups and survey.choices.choose("label", question, ["folder", "none"]) == "none":
        return None
    return labels


def _are_classes(labels: PathLabels | None) -> bool:
    """Names such as `patient07` and `train` are no classes."""
    return labels is not None and not (
        all(map(is_numbered_group, labels.classes)) or all(map(split_named, labels.classes))
    )


def class_roots(survey: Survey) -> dict[str, str]:
    """For each split, the folder that would hold its class folders, as `train/images/` may."""
    first = next(iter(survey.splits))
    inner = common_folder(survey.splits[first]).removeprefix(survey.bases[first])
    return {
        split: base + inner
        if common_folder(survey.splits[split]).startswith(base + inner)
        else base
        for split, base in survey.bases.items()
    }


def below(file: Input, root: str) -> list[str]:
    return file.name.removeprefix(root).split("/")


def _by_folder(
    splits: Files, roots: Mapping[str, str], listed_folders: Collection[str] = ()
) -> PathLabels | None:
    paths = {split: [below(file, roots[split]) for file in splits[split]] for split in splits}
    classes = {
        s: {composed(p[0]) for p in parts} for s, parts in paths.items() if min(map(len, parts)) > 1
    }
    known = classes.get(next(iter(splits)), set())
    if len(known) < 2:
        return None
    # A test set may have one folder, such as `unknown`, or classes of its own, as of new faces.
    labelled = [split for split, names in classes.items() if names & known or len(names) > 1]
    reason = f"each of {len(known):,} folders is a class"
    reason += _lacking({split: classes[split] for split in labelled})
    is_sure = len(labelled) > 1 or _look_like_classes(paths[labelled[0]], listed_folders)
    # Folders that only a held-out split has may be speakers.
    is_sure &= all(classes[split] & known for split in labelled)
    # As `input` and `target` do, names may say what part a file has in an example.
    is_sure &= sum(name.lower() in ROLE_OF for name in known) < 2
    is_sure &= 10 * sum(not _VERSION_WORDS.isdisjoint(words(name)) for name in known) < len(known)
    # A DICOM series is a folder itself, so `select: folder` would give its name, not its class.
    are_files = not isinstance(splits[labelled[0]][0], Folder)
    if are_files and all(len(path) == 2 for split in labelled for path in paths[split]):
        return PathLabels(labelled, Guess("folder", reason), known, is_sure)
    above = "|".join(sorted({re.escape(posixpath.basename(roots[s][:-1])) for s in labelled}))
    pattern = f"^(?:.*/)?(?:{above})/([^/]+)/" if above else "^([^/]+)/"
    fits = all(
        (match := re.match(pattern, file.name)) and match[1] == path[0]
        for split in labelled
        for file, path in zip(splits[split], paths[split], strict=True)
    )
    return (
        PathLabels(labelled, Guess({"pattern": pattern}, reason), known, is_sure) if fits else None
    )


def _by_subfolder(splits: Files, roots: Mapping[str, str]) -> PathLabels | None:
    """Folders that are counted anew in each folder, as `Greek/character01`, may be the classes."""
    paths = [below(file, roots[WHOLE]) for file in splits.get(WHOLE, ())]
    if {*map(len, paths)} != {3}:
        return None
    folders = {(outer, inner) for outer, inner, _ in paths}
    names = {inner for _, inner in folders}
    if not 2 <= len(names) < len(folders) or any(map(split_named, names)):
        return None
    select = Guess({"pattern": "([^/]+/[^/]+)/[^/]+$"}, "each folder within a folder is a class")
    return PathLabels([WHOLE], select, {*map("/".join, folders)})


def _lacking(classes: dict[str, set[str]]) -> str:
    """Names the folders that only some splits have, which may be no classes at all."""
    every = set().union(*classes.values())
    gaps = [
        f"{split} lacks {printable(listing(sorted(every - present), most=4))}"
        for split, present in classes.items()
        if present != every
    ]
    return f", though {' and '.join(gaps)}" if gaps else ""


def classes_in_names(splits: Files) -> PathLabels | None:
    classes = {}
    for split, files in splits.items():
        starts = (re.match(_WORD_BEFORE_NUMBER, posixpath.basename(file.name)) for file in files)
        classes[split] = {match[1] if match else "" for match in starts}
    first, known = next(iter(classes.items()))
    if "" in known or not 2 <= len(known) <= len(splits[first]) / 2:
        return None
    select = Guess({"pattern": _WORD_BEFORE_NUMBER}, "a file's name starts with its class")
    # In `alarm_large_5.wav` the class may be only the first word.
    first_words = {re.split("[_ -]", name)[0] for name in known}
    is_sure = not 1 < len(first_words) <= 2 * len(known) / 3
    return PathLabels(
        [split for split in classes if classes[split] <= known], select, known, is_sure
    )


def count_subjects(splits: Files, roots: Mapping[str, str]) -> int:
    """How many folders there are, or 0 if they look like classes."""
    folders = Counter(below(file, roots[split])[0] for split in splits for file in splits[split])
    numbered = all(re.search(r"\d", name) for name in folders)
    like_classes = all(map(_CLASS_WITH_NUMBER.fullmatch, folders))
    one_each = max(folders.values()) == 1
    return len(folders) if one_each or (numbered and not like_classes) else 0
