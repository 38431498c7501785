"""Text with an example on each line, or in CoNLL's layout a word on each line."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.label import samples_of
from dataprep.draft.names import ROLE_OF, grouped, is_part, other_words, source_name
from dataprep.draft.paths import bare_from
from dataprep.draft.survey import (
    Sketch,
    Survey,
    all_files,
    of_one_version,
    start_of,
    with_test_sets_apart,
)
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError, listing
from dataprep.formats import Input, Want, read_table
from dataprep.formats.conll import Conll
from dataprep.formats.text import Text
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import distinct
from dataprep.table import Bad, Column, Workspace

_FEWEST_OF_A_CLASS = 5
_SAMPLED_SENTENCES = 1000
_DIVIDER = re.compile(r"[#|@:;$+=>~]{2,}")


def conll(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "conll":
        return None
    survey = replace(survey, splits=of_one_version(survey))
    files = all_files(survey.splits)
    names = Conll().known_columns(files[0])
    selects = [name or str(at) for at, name in enumerate(names)]
    words = "form" if "form" in names else selects[0]
    sources: dict[str, Any] = {"features": {"select": words}}
    if tags := [select for select in reversed(selects) if select not in (words, "id")]:
        tags.sort(key=lambda select: select != "upos")
        question = "Which column holds the tags?"
        if len(tags) > 1 and not all(names):
            question += samples_of(_first_tags(files[0], tags, work))
        tag = survey.choices.choose("label", question, tags) if len(tags) > 1 else tags[0]
        sources["targets"] = {"select": tag, "classes": "auto"}
    format = Guess("conll", "each sentence is an example")
    recipe = {"from": _paths(survey), "format": format, "sources": sources}
    if WHOLE not in survey.splits:
        return Sketch(recipe, files, 0)
    return Sketch(recipe, files, read_table(Conll(), files, {"": Want(words)}, work)[""].rows)


def _first_tags(file: Input, selects: Sequence[str], work: Workspace) -> dict[str, list[str]]:
    tags = {}
    with suppress(DataprepError):  # The trial will report it.
        table = read_table(Conll(), [file], {select: Want(select) for select in selects}, work)
        for select in selects:
            blocks = table[select].read(range(min(table[select].rows, _SAMPLED_SENTENCES)))
            sentences = (row for block in blocks for row in block if not isinstance(row, Bad))
            tags[select] = [tag for sentence in sentences for tag in sentence]
    return tags


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "text":
        return None
    if parallel := _parallel_files(next(iter(survey.splits.values())), work):
        return _parallel_text(survey, parallel, work)
    survey = replace(survey, splits=of_one_version(survey))
    recipe = {
        "from": _paths(survey),
        "format": Guess("text", "each line is an example. For columns, write csv"),
        "sources": {"features": {"select": "text"}},
    }
    files = all_files(survey.splits)
    _confirm_no_labels(files[0], survey.choices)
    return Sketch(recipe, files, _lines(files, work).rows if WHOLE in survey.splits else 0)


def _confirm_no_labels(file: Input, choices: Choices) -> None:
    """Lines may start with their label, as in `1 a fine film` or `__label__a text`, or have
    it after a mark such as `####`."""
    lines = start_of(file, 2**16).decode(errors="replace").splitlines()[:-1]
    starts = Counter(line.split()[0] for line in lines if len(line.split()) > 1)
    is_mark = all(re.search(r"[\d_:]", start) for start in starts)
    if is_mark and 2 <= len(starts) <= starts.total() / _FEWEST_OF_A_CLASS:
        question = (
            f"The lines of {file.name} start with {listing(sorted(starts), most=4)}, which may be "
            "labels. Keep them as part of the text, or put a tab after each and draft again."
        )
        choices.choose("label", question, ["none"])
    elif len(lines) > 1 and (marks := set.intersection(*({*_DIVIDER.findall(s)} for s in lines))):
        question = (
            f"Each line of {file.name} has {min(marks)}, which may divide a text from its label. "
            "Keep the lines whole, or put a tab in its place and draft again."
        )
        choices.choose("label", question, ["none"])


def _paths(survey: Survey) -> Any:
    splits = with_test_sets_apart(survey.splits)
    return bare_from({split: [file.name for file in files] for split, files in splits.items()})


def _lines(files: Sequence[Input], work: Workspace) -> Column:
    return read_table(Text(), files, {"": Want()}, work)[""]


def _parallel_files(files: Sequence[Input], work: Workspace) -> list[Input]:
    """Files with as many lines as the largest, such as its translations or its labels."""
    if len({re.sub(r"\d+", "", file.name) for file in files}) < 2 or is_part(files[0]):
        return []
    by_length = grouped(files, lambda file: sum(map(len, Text().lines(file))))
    parallel = max(by_length.values(), key=lambda alike: max(file.size for file in alike))
    return parallel if 1 < len(parallel) == len(set(map(other_words, parallel))) else []


def _parallel_text(survey: Survey, parallel: Sequence[Input], work: Workspace) -> Sketch:
    """A source for each of the first split's files, with the files named alike in the others."""
    shared = set.intersection(*(set(other_words(file)) for file in parallel))
    marks = {file: [w for w in other_words(file) if w not in shared] for file in parallel}
    first = next(iter(survey.splits))
    by_source = {file: {first: file} for file in parallel}
    for split, files in list(survey.splits.items())[1:]:
        for file in files:
            words = [word for word in other_words(file) if word not in shared]
            alike = [each for each in parallel if set(marks[each]) <= set(words)]
            if match := max(alike, key=lambda each: len(marks[each]), default=None):
                further = [word for word in words if word not in marks[match]]
                by_source[match]["_".join([split, *further])] = file
    roles = {file: ROLE_OF.get("_".join(marks[file])) for file in parallel}
    is_labelled_text = len(parallel) == 2 and "targets" in roles.values()
    sources: dict[str, Any] = {}
    for file in sorted(parallel, key=lambda file: roles[file] == "targets"):
        role = roles[file] or ("features" if is_labelled_text else "_".join(marks[file]))
        paths = bare_from({split: each.name for split, each in by_source[file].items()})
        source = sources[source_name(role, sources)] = {"from": paths}
        labels = _lines([file], work)
        if role == "targets" and len(distinct(labels.blocks())) <= labels.rows / 3:
            source["classes"] = "auto"
    format = Guess("text", "the files have equally many lines, which are paired by number")
    used = [file for files in by_source.values() for file in files.values()]
    rows = _lines(parallel[:1], work).rows if first == WHOLE else 0
    return Sketch({"format": format, "sources": sources}, used, rows)
