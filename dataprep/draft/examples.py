"""What drafts of files of one example share: labels from their folders, their names or a table."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from dataprep.draft.choices import ALL, Choices
from dataprep.draft.label_tables import joined_labels, tables_naming
from dataprep.draft.masks import paired, partners_by_split
from dataprep.draft.names import (
    SPLIT_OF,
    bare_name,
    folder_of,
    grouped,
    source_name,
    split_of_name,
)
from dataprep.draft.path_labels import (
    below,
    chosen_labels,
    class_roots,
    count_subjects,
    folder_labels,
    label_offers,
    with_new_classes_settled,
)
from dataprep.draft.paths import bare_from, extensions, from_of
from dataprep.draft.split_rules import by_tables, in_columns
from dataprep.draft.survey import Sketch, Survey, all_files
from dataprep.draft.text import Guess
from dataprep.draft.versions import WHICH_FOLDER, one_of_namesakes
from dataprep.errors import listing
from dataprep.formats import Input
from dataprep.formats.input import Folder
from dataprep.patterns import matches
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_UNLABELLED = re.compile(r"(?i)(unsup(ervised)?|unlabell?ed|unsorted|no.?labels?)([_ -].*)?|_.+_")
"""Folders that are no class, among them names between underscores: `_background_noise_`."""
_MOST_FOLDERS_TO_NAME = 1000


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
    if WHOLE in survey.splits:
        chosen = one_of_namesakes(survey.splits[WHOLE], survey.choices)
        survey = (
            survey.with_data(survey.format, chosen) if chosen != survey.splits[WHOLE] else survey
        )
    roots = class_roots(survey)
    splits = {split: without_strays(files, roots[split]) for split, files in survey.splits.items()}
    paths: dict[str, Any] = {}
    for split, root in roots.items():
        splits[split], classes = _without_unlabelled(splits[split], root, survey.broken_links)
        paths[split] = _pattern(splits[split], root, classes)
        # Masks, other scans, declined images or a test folder may lie among the examples.
        others = [*survey.choices.declined, *(fs[0] for s, fs in splits.items() if s != split)]
        if of_subjects or any(matches(file.name, paths[split]) for file in others):
            paths[split] = from_of({WHOLE: splits[split]}, survey.files)
    files = all_files(splits)
    lone = len(files) == 1 and not isinstance(files[0], Folder)
    recipe: dict[str, Any] = {"from": files[0].name if lone else bare_from(paths)}
    if WHOLE not in splits:
        recipe["from"] = Guess(recipe["from"], "the folders are splits")
    recipe |= reading(files)

    sources, group = recipe["sources"], None
    by_folder = folder_labels(splits, roots, survey)
    if of_subjects and by_folder and (subjects := count_subjects(splits, roots)):
        if subjects < len(files) and WHOLE in splits:
            group = source_name("subject", sources)
            sources[group] = {"select": Guess(by_folder.select.value, "each folder is one subject")}
        by_folder = None
    offers = label_offers(splits, roots, by_folder, with_name_parts=not of_subjects)
    tables = tables_naming(splits, survey, work)
    used, labels, label_columns = list(files), list[str](), list[str]()
    texts = _texts(splits, survey)
    is_labelled = bool(texts) or "masks" in sources
    if "targets" in sources:
        pass
    elif from_table := joined_labels(tables, offers, survey.choices):
        sources["targets"], label_files, label_columns = from_table
        used += label_files
    elif in_paths := chosen_labels(offers, splits, survey.choices, is_labelled or of_subjects):
        labelled, spellings = with_new_classes_settled(in_paths, splits, survey.choices)
        labels = in_paths.of(splits.get(WHOLE, ()))
        with_labels = (
            {} if len(labelled) == len(splits) else {"from": {s: paths[s] for s in labelled}}
        )
        sources["targets"] = {**with_labels, "select": in_paths.select, "classes": "auto"}
        sources["targets"] |= {"steps": [{"map": spellings}]} if spellings else {}
    if texts:
        text_paths = from_of(texts, survey.files)
        sources["text"] = {"from": text_paths, "format": "text_file", "select": "text"}
        used += all_files(texts)
    _confirm_odd_names(files, survey.choices)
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


def _texts(splits: dict[str, list[Input]], survey: Survey) -> dict[str, list[Input]]:
    """The captions or transcripts, if each example has a text file of its name."""
    files = all_files(splits)
    names = {bare_name(file.name) for file in files}
    texts = [f for f in survey.by_format.get("text", ()) if bare_name(f.name) in names]
    if survey.format == "text_file" or len(texts) < len(files):
        return {}
    if len(text_of := paired(files, texts)) < len(files):
        return {}
    question = f"Is a file such as {texts[0].name} its example's caption or transcript?"
    is_text = survey.choices.choose("text", question, ["yes", "no"]) == "yes"
    return partners_by_split(splits, text_of) if is_text else {}


def _one_version(survey: Survey) -> Survey:
    """The user chooses if several folders each have splits, as one dataset in two sizes does."""
    if WHOLE not in survey.splits:
        return survey
    root, versions = survey.bases[WHOLE], dict[str, None]()
    for file in survey.splits[WHOLE]:
        folders = below(file, root)[:-1]
        at = next((at for at, name in enumerate(folders) if name.lower() in SPLIT_OF), 0)
        if 0 < at < len(folders) - 1:
            versions["/".join(folders[:at])] = None
    if len(versions) < 2:
        return survey
    files = survey.splits[WHOLE]
    options = {v: [f for f in files if f.name.startswith(f"{root}{v}/")] for v in versions}
    options[ALL] = files
    return survey.with_data(
        survey.format, survey.choices.choose_files("folder", WHICH_FOLDER, options)
    )


def _one_branch(survey: Survey) -> Survey:
    """The user chooses if only some folders have subfolders, as `dataset/cat/` beside `demo/`."""
    if WHOLE not in survey.splits:
        return survey
    root, files = survey.bases[WHOLE], survey.splits[WHOLE]
    by_top = grouped(without_strays(files, root), lambda file: below(file, root)[0])
    branches = {
        top: inside
        for top, inside in sorted(by_top.items(), key=lambda item: -len(item[1]))
        if len(set(map(folder_of, inside))) > 1 and not is_unlabelled(top)
    }
    is_mixed = any(len(below(file, root)) == 2 for inside in branches.values() for file in inside)
    if is_mixed or not 0 < len(branches) < sum(not is_unlabelled(top) for top in by_top):
        return survey
    question = f"Only some folders hold folders: {listing(branches, most=4)}. Which is the dataset?"
    chosen = survey.choices.choose_files("folder", question, {ALL: files} | branches)
    survey.choices.declined |= set(files) - set(chosen)
    return survey.with_data(survey.format, chosen)


def without_strays(files: list[Input], root: str) -> list[Input]:
    """A few files beside the class folders, such as a cover picture, are not examples."""
    inside = [file for file in files if len(below(file, root)) > 1]
    return inside if len(inside) >= len(files) / 2 else files


def is_unlabelled(folder: str) -> bool:
    return _UNLABELLED.fullmatch(folder) is not None


def _without_unlabelled(
    files: list[Input], root: str, broken_links: Sequence[str]
) -> tuple[list[Input], str]:
    """Leaves out a broken link or a folder such as `unsup`. Gives a pattern for the classes."""
    folders = [below(file, root)[0] for file in files if len(below(file, root)) > 1]
    classes = dict.fromkeys(name for name in folders if not is_unlabelled(name))
    can_be_named = 2 <= len(classes) <= _MOST_FOLDERS_TO_NAME and not any(
        mark in name for name in classes for mark in "{},*?["
    )
    has_link = any(link.startswith(root) and "/" not in link[len(root) :] for link in broken_links)
    takes_all = classes.keys() == set(folders) and not has_link
    if len(folders) < len(files) or takes_all or not can_be_named:
        return files, "*"
    return [f for f in files if below(f, root)[0] in classes], "{" + ",".join(classes) + "}"


def _pattern(files: Sequence[Input], root: str, classes: str) -> str:
    depths = {len(below(file, root)) - 1 for file in files}
    folders = [classes, *["*"] * min(depths)][: min(depths)] + ["**"] * (len(depths) > 1)
    return root + "/".join([*folders, "*" + extensions(files)])
