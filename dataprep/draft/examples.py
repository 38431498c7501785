"""What drafts of files of one example share: labels from their folders, their names or a table."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from dataprep.draft.choices import ALL, Choices
from dataprep.draft.label_tables import joined_labels, tables_naming
from dataprep.draft.masks import paired, partners_by_split
from dataprep.draft.names import (
    ROLE_OF,
    SPLIT_OF,
    bare_name,
    common_folder,
    folder_of,
    grouped,
    is_one_to_one,
    name_parts,
    source_name,
    speaks_of_splits,
    split_named,
    split_of_name,
)
from dataprep.draft.paths import bare_from, extensions, from_of
from dataprep.draft.split_rules import FEWEST_GROUPS, by_tables, in_columns, is_numbered_group
from dataprep.draft.survey import FEWEST_TO_SPLIT, Sketch, Survey, all_files, start_of
from dataprep.draft.text import Guess
from dataprep.draft.versions import WHICH_FOLDER
from dataprep.errors import listing, printable
from dataprep.formats import Input
from dataprep.formats.input import Folder
from dataprep.patterns import composed, matches
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_CLASS_WITH_NUMBER = re.compile(r"(?i)\d|(class|label|grade|stage|type)[ _-]?\d+")
_WORD_BEFORE_NUMBER = "^([A-Za-z][A-Za-z_ -]*?)[._ -]*[0-9]"
_UNLABELLED = re.compile(r"(?i)(unsup(ervised)?|unlabell?ed|unsorted|no.?labels?)([_ -].*)?|_.+_")
"""Folders that are no class, among them names between underscores: `_background_noise_`."""
_MOST_FOLDERS_TO_NAME = 1000
_LIST_BYTES = 2**20


class _Labels(NamedTuple):
    """The labels in the files' folders or names."""

    splits: list[str]
    """The splits that have them."""
    select: Guess
    classes: Collection[str]
    is_sure: bool = True


def example_sources(
    survey: Survey,
    work: Workspace,
    reading: Callable[[list[Input]], dict[str, Any]],
    of_subjects: bool = False,
) -> Sketch:
    """`reading` gives a recipe for the files, to which this adds `from` and any labels.

    With `of_subjects`, folders with numbers in their names are patients or the like, not classes.
    """
    survey = _one_branch(_one_version(survey))
    roots = _roots(survey)
    splits = {split: without_strays(files, roots[split]) for split, files in survey.splits.items()}
    paths: dict[str, Any] = {}
    for split, root in roots.items():
        splits[split], classes = _without_unlabelled(splits[split], root, survey.broken_links)
        paths[split] = _pattern(splits[split], root, classes)
        # Masks, other scans or declined images may lie among the examples.
        if of_subjects or any(matches(f.name, paths[split]) for f in survey.choices.declined):
            paths[split] = from_of({WHOLE: splits[split]}, survey.files)
    files = all_files(splits)
    lone = len(files) == 1 and not isinstance(files[0], Folder)
    recipe: dict[str, Any] = {"from": files[0].name if lone else bare_from(paths)}
    if WHOLE not in splits:
        recipe["from"] = Guess(recipe["from"], "the folders are splits")
    recipe |= reading(files)

    sources, group = recipe["sources"], None
    by_folder = _by_folder(splits, roots, _listed_folders(survey))
    if of_subjects and by_folder and (subjects := _subjects(splits, roots)):
        if subjects < len(files) and WHOLE in splits:
            group = source_name("subject", sources)
            sources[group] = {"select": Guess(by_folder.select.value, "each folder is one subject")}
        by_folder = None
    in_paths = {"folder": by_folder, "name_start": classes_in_names(splits)}
    if by_folder and (by_subfolder := _by_subfolder(splits, roots)):
        in_paths |= {"folder": by_folder._replace(is_sure=False), "subfolder": by_subfolder}
    offers = {name: each for name, each in in_paths.items() if each and _are_classes(each)}
    has_classes = any(each.is_sure for each in list(offers.values())[:1])
    tables = tables_naming(splits, survey, work)
    used, labels, label_columns = list(files), list[str](), list[str]()
    if "targets" in sources:
        pass
    elif from_table := joined_labels(tables, has_classes, survey.choices):
        sources["targets"], label_files, label_columns = from_table
        used += label_files
    elif by_place := _chosen_labels(offers, splits, survey.choices, of_subjects):
        labelled, labels = by_place.splits, sorted(by_place.classes)
        with_labels = (
            {} if len(labelled) == len(splits) else {"from": {s: paths[s] for s in labelled}}
        )
        sources["targets"] = {**with_labels, "select": by_place.select, "classes": "auto"}
    _confirm_odd_names(files, survey.choices)
    used += _add_texts(sources, splits, survey)
    # A table that names every example has been looked at, whether or not it is used.
    survey.choices.declined |= {f for named in tables.values() for t in named for f in t.files}
    split_rules = []
    for table in tables.get(WHOLE, ()):
        columns = [column for column in table.columns if column.select not in label_columns]
        suggested = list(in_columns(columns, table.format, table.reading))
        if len(table.files) > 1:
            suggested = [by_tables(table.files, table.reading)]
        if suggested:
            split_rules += suggested
            used += table.files
    return Sketch(
        recipe,
        used,
        len(splits.get(WHOLE, ())),
        classified="classes" in sources.get("targets", ()),
        examples=files,
        group=group,
        split_rules=split_rules,
        labels=labels,
    )


def _confirm_odd_names(files: Sequence[Input], choices: Choices) -> None:
    """Among numbered examples, a `mean.png` in each folder is something else."""
    unnumbered = [file for file in files if not re.search(r"\d", bare_name(file.name))]
    by_name = grouped(unnumbered, lambda file: bare_name(file.name))
    folders = {*map(folder_of, files)}
    odd = [each[0].name for each in by_name.values() if len(each) == len(folders)]
    odd += [file.name for file in unnumbered if split_of_name(file) and file.name not in odd]
    if odd and 5 * len(unnumbered) < len(files):
        question = (
            f"{listing(odd, most=3)} are not numbered as the other examples "
            "are. Keep them, or narrow the draft's `from`."
        )
        choices.choose("odd_files", question, ["keep"])


def _add_texts(
    sources: dict[str, Any], splits: dict[str, list[Input]], survey: Survey
) -> list[Input]:
    """Adds the source `text` if each example has a text file of its name. Gives those files."""
    files = all_files(splits)
    names = {bare_name(file.name) for file in files}
    texts = [f for f in survey.by_format.get("text", ()) if bare_name(f.name) in names]
    if survey.format == "text_file" or len(texts) < len(files):
        return []
    if len(text_of := paired(files, texts)) < len(files):
        return []
    question = f"Is a file such as {texts[0].name} its example's caption or transcript?"
    options = {"yes": list(text_of.values()), "no": []}
    if chosen := survey.choices.choose_files("text", question, options):
        paths = from_of(partners_by_split(splits, text_of), survey.files)
        sources["text"] = {"from": paths, "format": "text_file", "select": "text"}
    return chosen


def _chosen_labels(
    offers: dict[str, _Labels], splits: dict[str, list[Input]], choices: Choices, of_subjects: bool
) -> _Labels | None:
    """The first of the offers, if it is sure. Otherwise the user chooses, among name parts too."""
    first = next(iter(offers.values()), None)
    files = all_files(splits)
    parts = name_parts(files) if len(files) >= FEWEST_TO_SPLIT and not of_subjects else []
    # One word that the folders do not explain may be the speaker. Of two, one may be the label.
    folders = [folder_of(file) for file in files]
    words = [part.values for part in parts if "".join(part.values).isalpha()]
    words = [values for values in words if not is_one_to_one(values, folders)]
    has_rivals = first is offers.get("folder") and len(words) > 1
    # As `ann/yes.wav` and `bob/yes.wav` do, whole names may be the classes.
    names = Counter(bare_name(file.name) for file in files)
    if len(names) > 1 and all(map(str.isalpha, names)) and min(names.values()) >= FEWEST_GROUPS:
        select = Guess({"pattern": "(.+)[.][^.]+$"}, "a file's name is its class")
        offers, has_rivals = offers | {"name": _Labels(list(splits), select, set(names))}, True
    if first and first.is_sure and not has_rivals and not (parts and "label" in choices.picked):
        return first
    # A last number alone is no reason to ask.
    for part in name_parts(files, with_counter=True) if parts else ():
        select = Guess({"pattern": part.pattern}, "this part of a file's name is its class")
        if _are_classes(labels := _Labels(list(splits), select, set(part.values))):
            offers = offers | {part.name: labels}
    if not offers:
        return None
    question = f"Which part of a path such as {files[0].name} is its class?"
    return offers.get(choices.choose("label", question, [*offers, "none"]))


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
    are_paired = are_paired and not all(map(str.isdigit, next(iter(names))))
    are_paired = are_paired and not all(name in listed_folders for name in by_folder)
    has_strays = sizes[0] * 100 < sizes[-1] and sizes[0] < FEWEST_GROUPS
    has_strays |= any(speaks_of_splits(name) and name != "train" for name in by_folder)
    has_strays |= sizes[-1] == 1 and len(sizes) >= FEWEST_GROUPS
    has_splits = 2 * sum(split_named(name) is not None for name in by_folder) >= len(by_folder)
    depths = {min(map(len, inside)) for inside in by_folder.values()}
    return len(depths) == 1 and not (are_numbered or are_paired or has_strays or has_splits)


def folder_classes(survey: Survey) -> _Labels | None:
    """The labels, if the files of every split lie in folders that are named by words."""
    labels = _by_folder(survey.splits, _roots(survey))
    if labels is None or not _are_classes(labels) or len(labels.splits) < len(survey.splits):
        return None
    if any(re.search(r"\d", name) for name in labels.classes):
        return None
    question = f"Are the folders classes? They are {listing(sorted(labels.classes), most=4)}."
    may_be_groups = len(labels.classes) >= FEWEST_GROUPS
    if may_be_groups and survey.choices.choose("label", question, ["folder", "none"]) == "none":
        return None
    return labels


def _one_version(survey: Survey) -> Survey:
    """The user chooses if several folders each have splits, as one dataset in two sizes does."""
    if WHOLE not in survey.splits:
        return survey
    root, versions = survey.bases[WHOLE], defaultdict(list)
    for file in survey.splits[WHOLE]:
        folders = _below(file, root)[:-1]
        at = next((at for at, name in enumerate(folders) if name.lower() in SPLIT_OF), 0)
        if 0 < at < len(folders) - 1:
            versions["/".join(folders[:at])].append(file)
    if len(versions) < 2:
        return survey
    options = {**versions, ALL: survey.splits[WHOLE]}
    return survey.with_data(
        survey.format, survey.choices.choose_files("folder", WHICH_FOLDER, options)
    )


def _one_branch(survey: Survey) -> Survey:
    """The user chooses if only some folders have subfolders, as `dataset/cat/` beside `demo/`."""
    if WHOLE not in survey.splits:
        return survey
    root, files = survey.bases[WHOLE], survey.splits[WHOLE]
    by_top = grouped(without_strays(files, root), lambda file: _below(file, root)[0])
    branches = {
        top: inside
        for top, inside in sorted(by_top.items(), key=lambda item: -len(item[1]))
        if len(set(map(folder_of, inside))) > 1 and not is_unlabelled(top)
    }
    is_mixed = any(len(_below(file, root)) == 2 for inside in branches.values() for file in inside)
    if is_mixed or not 0 < len(branches) < sum(not is_unlabelled(top) for top in by_top):
        return survey
    question = f"Only some folders hold folders: {listing(branches, most=4)}. Which is the dataset?"
    chosen = survey.choices.choose_files("folder", question, {ALL: files} | branches)
    survey.choices.declined |= set(files) - set(chosen)
    return survey.with_data(survey.format, chosen)


def _are_classes(labels: _Labels | None) -> bool:
    """Names such as `patient07` and `train` are no classes."""
    return labels is not None and not (
        all(map(is_numbered_group, labels.classes)) or all(map(split_named, labels.classes))
    )


def _subjects(splits: dict[str, list[Input]], roots: dict[str, str]) -> int:
    """How many folders there are, or 0 if they look like classes."""
    folders = Counter(_below(file, roots[split])[0] for split in splits for file in splits[split])
    numbered = all(re.search(r"\d", name) for name in folders)
    like_classes = all(map(_CLASS_WITH_NUMBER.fullmatch, folders))
    one_each = max(folders.values()) == 1
    return len(folders) if one_each or (numbered and not like_classes) else 0


def _roots(survey: Survey) -> dict[str, str]:
    """For each split, the folder that would hold its class folders, as `train/images/` may."""
    first = next(iter(survey.splits))
    inner = common_folder(survey.splits[first]).removeprefix(survey.bases[first])
    return {
        split: base + inner
        if common_folder(survey.splits[split]).startswith(base + inner)
        else base
        for split, base in survey.bases.items()
    }


def _below(file: Input, root: str) -> list[str]:
    return file.name.removeprefix(root).split("/")


def without_strays(files: list[Input], root: str) -> list[Input]:
    """A few files beside the class folders, such as a cover picture, are not examples."""
    inside = [file for file in files if len(_below(file, root)) > 1]
    return inside if len(inside) >= len(files) / 2 else files


def is_unlabelled(folder: str) -> bool:
    return _UNLABELLED.fullmatch(folder) is not None


def _without_unlabelled(
    files: list[Input], root: str, broken_links: Sequence[str]
) -> tuple[list[Input], str]:
    """Leaves out a broken link or a folder such as `unsup`. Gives a pattern for the classes."""
    folders = [_below(file, root)[0] for file in files if len(_below(file, root)) > 1]
    classes = dict.fromkeys(name for name in folders if not is_unlabelled(name))
    can_be_named = 2 <= len(classes) <= _MOST_FOLDERS_TO_NAME and not any(
        mark in name for name in classes for mark in "{},*?["
    )
    has_link = any(link.startswith(root) and "/" not in link[len(root) :] for link in broken_links)
    takes_all = classes.keys() == set(folders) and not has_link
    if len(folders) < len(files) or takes_all or not can_be_named:
        return files, "*"
    return [f for f in files if _below(f, root)[0] in classes], "{" + ",".join(classes) + "}"


def _pattern(files: Sequence[Input], root: str, classes: str) -> str:
    depths = {len(_below(file, root)) - 1 for file in files}
    folders = [classes, *["*"] * min(depths)][: min(depths)] + ["**"] * (len(depths) > 1)
    return root + "/".join([*folders, "*" + extensions(files)])


def _by_folder(
    splits: dict[str, list[Input]], roots: dict[str, str], listed_folders: Collection[str] = ()
) -> _Labels | None:
    paths = {split: [_below(file, roots[split]) for file in splits[split]] for split in splits}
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
    # A DICOM series is a folder itself, so `select: folder` would give its name, not its class.
    are_files = not isinstance(splits[labelled[0]][0], Folder)
    if are_files and all(len(path) == 2 for split in labelled for path in paths[split]):
        return _Labels(labelled, Guess("folder", reason), known, is_sure)
    above = "|".join(sorted({re.escape(posixpath.basename(roots[s][:-1])) for s in labelled}))
    pattern = f"^(?:.*/)?(?:{above})/([^/]+)/" if above else "^([^/]+)/"
    fits = all(
        (match := re.match(pattern, file.name)) and match[1] == path[0]
        for split in labelled
        for file, path in zip(splits[split], paths[split], strict=True)
    )
    return _Labels(labelled, Guess({"pattern": pattern}, reason), known, is_sure) if fits else None


def _by_subfolder(splits: dict[str, list[Input]], roots: dict[str, str]) -> _Labels | None:
    """Folders that are counted anew in each folder, as `Greek/character01`, may be the classes."""
    paths = [_below(file, roots[WHOLE]) for file in splits.get(WHOLE, ())]
    if {*map(len, paths)} != {3}:
        return None
    folders = {(outer, inner) for outer, inner, _ in paths}
    names = {inner for _, inner in folders}
    if not 2 <= len(names) < len(folders) or any(map(split_named, names)):
        return None
    select = Guess({"pattern": "([^/]+/[^/]+)/[^/]+$"}, "each folder within a folder is a class")
    return _Labels([WHOLE], select, {*map("/".join, folders)})


def _lacking(classes: dict[str, set[str]]) -> str:
    """Names the folders that only some splits have, which may be no classes at all."""
    every = set().union(*classes.values())
    gaps = [
        f"{split} lacks {printable(listing(sorted(every - present), most=4))}"
        for split, present in classes.items()
        if present != every
    ]
    return f", though {' and '.join(gaps)}" if gaps else ""


def classes_in_names(splits: dict[str, list[Input]]) -> _Labels | None:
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
    return _Labels([split for split in classes if classes[split] <= known], select, known, is_sure)
