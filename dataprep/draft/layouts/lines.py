"""Text with an example on each line, or in CoNLL's layout a word on each line."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, sample_of
from dataprep.draft.encoding import encoding_option
from dataprep.draft.first_lines import delimiters_of, holds_numbers, start_of
from dataprep.draft.label import samples_of
from dataprep.draft.names import ROLE_OF, grouped, is_part, other_words, roles, source_name
from dataprep.draft.paths import bare_from
from dataprep.draft.split_rules import by_start
from dataprep.draft.survey import (
    Sketch,
    SplitRule,
    Survey,
    all_files,
    of_one_version,
    with_test_sets_apart,
)
from dataprep.draft.text import Guess, bare_format
from dataprep.errors import DataprepError, listing
from dataprep.formats import Input, Want, read_table
from dataprep.formats.conll import Conll
from dataprep.formats.text import Text
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import distinct
from dataprep.table import Bad, Column, Workspace

_FEWEST_OF_A_CLASS = 5
_MOST_LINES_EACH = 6
_SEARCHED_BYTES = 2**26
_SAMPLED_SENTENCES = 1000
_HEADINGS = ("text", "sentence", "word")
_SIDES = {"src", "source", "tgt", "trg", "out"}
"""Names for the sides of parallel text, apart from the codes of languages."""
_DIVIDER = re.compile(r"[#|@:;$+=>~]{2,}|\t|(?<=\S )(?:[-=]+>|[|]|\w+:|<\w+>|\[\w+\])(?= )")
"""Such as `####`, `->`, `OUT:` or `[SEP]`."""


def conll(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "conll":
        return None
    survey = replace(survey, splits=of_one_version(survey))
    files = all_files(survey.splits)
    encoding = encoding_option(files, survey.choices)
    reader = Conll(**encoding)
    names = reader.known_columns(files[0])
    selects = [name or str(at) for at, name in enumerate(names)]
    words = "form" if "form" in names else selects[0]
    sources: dict[str, Any] = {"features": {"select": words}}
    if tags := [select for select in reversed(selects) if select not in (words, "id")]:
        tags.sort(key=lambda select: select != "upos")
        question = "Which column holds the tags?"
        if len(tags) > 1 and not all(names):
            question += samples_of(_first_tags(reader, files[0], tags, work))
        tag = survey.choices.choose("label", question, tags) if len(tags) > 1 else tags[0]
        sources["targets"] = {"select": tag, "classes": "auto"}
    format = Guess(bare_format({"name": "conll", **encoding}), "each sentence is an example")
    recipe = {"from": _paths(survey), "format": format, "sources": sources}
    if WHOLE not in survey.splits:
        return Sketch(recipe, files, 0)
    return Sketch(recipe, files, read_table(reader, files, {"": Want(words)}, work)[""].rows)


def _first_tags(
    reader: Conll, file: Input, selects: Sequence[str], work: Workspace
) -> dict[str, list[str]]:
    tags = {}
    with suppress(DataprepError):  # The trial will report it.
        table = read_table(reader, [file], {select: Want(select) for select in selects}, work)
        for select in selects:
            blocks = table[select].read(range(min(table[select].rows, _SAMPLED_SENTENCES)))
            sentences = (row for block in blocks for row in block if not isinstance(row, Bad))
            tags[select] = [tag for sentence in sentences for tag in sentence]
    return tags


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if survey.format != "text":
        return None
    files = next(iter(survey.splits.values()))
    text = Text(**encoding_option(all_files(survey.splits), survey.choices))
    parallel = _parallel_files(files, text)
    by_file = _classes_in_names(survey, files, parallel)
    if parallel and not by_file:
        return _parallel_text(survey, parallel, text, work)
    if not by_file:
        survey = replace(survey, splits=of_one_version(survey))
    files = all_files(survey.splits)
    recipe = {
        "from": _paths(survey, apart=not by_file),
        "format": Guess(
            bare_format(_format(files[:1], text, survey)),
            "each line is an example. For columns, write csv",
        ),
        "sources": {"features": {"select": "text"}}
        | (by_file or _labels_in_lines(files[0], survey)),
    }
    rows = _lines(files, text, work).rows if WHOLE in survey.splits else 0
    return Sketch(recipe, files, rows, classified="classes" in recipe["sources"].get("targets", ()))


def _format(files: Sequence[Input], text: Text, survey: Survey) -> dict[str, Any]:
    """It skips a header: a word that every split starts with, or one such as `label`."""
    firsts = [start_of(file).decode(errors="replace").partition("\n")[0].strip() for file in files]
    starts = [{start_of(f).partition(b"\n")[0] for f in each} for each in survey.splits.values()]
    is_repeated = len(starts) > 1 and starts[0] <= set.intersection(*starts)
    is_repeated &= all(map(str.isidentifier, firsts))
    format = {"name": "text", **text.model_dump(exclude_defaults=True)}
    if not is_repeated and not any(first.lower() in (*ROLE_OF, *_HEADINGS) for first in firsts):
        return format
    question = f"Is the first line a header? It is {listing(firsts, most=4)}."
    has_header = survey.choices.choose("header", question, ["true", "false"]) == "true"
    return format | ({"skip_rows": 1} if has_header else {})


def _classes_in_names(
    survey: Survey, files: Sequence[Input], parallel: Sequence[Input]
) -> dict[str, Any]:
    """The source `targets`, if the user says that each file is a class, as `reviews.pos` may be."""
    marks = _marks(files)
    if len(files) < 2 or is_part(files[0]) or not all(len(each) == 1 for each in marks.values()):
        return {}
    names = [mark for (mark,) in marks.values()]
    are_sides = all(len(name) <= 2 or name in _SIDES for name in names)
    if (parallel and are_sides) or any(name.isdigit() or name in ROLE_OF for name in names):
        return {}
    question = f"Is each file a class? They are {listing(names, most=4)}."
    question += " If not, their lines are paired." * bool(parallel)
    if survey.choices.choose("label", question, ["none", "file"]) == "none":
        return {}
    pattern = f"(?i)(?<![a-z])({'|'.join(sorted(names, key=len, reverse=True))})(?![a-z])"
    select = Guess({"pattern": pattern}, "each file is a class")
    return {"targets": {"select": select, "classes": "auto"}}


def _labels_in_lines(file: Input, survey: Survey) -> dict[str, Any]:
    """Lines may start with their label, as in `1 a fine film` or `__label__a text`, or have
    it after a mark such as `####`. Gives the sources, if the user says so."""
    every = start_of(file, _SEARCHED_BYTES).decode(errors="replace").splitlines()[:-1]
    lines = every[:: len(every) // _SAMPLED_SENTENCES + 1]  # The lines may be sorted by label.
    starts = Counter(line.split()[0] for line in lines if len(line.split()) > 1)
    are_marks = all(re.search(r"[\d_:]", start) for start in starts)
    if are_marks and 2 <= len(starts) <= starts.total() / _FEWEST_OF_A_CLASS:
        doubt = f"start with {listing(sorted(starts), most=4)}. Are those their labels?"
        # fastText puts all of a line's labels first.
        first = "[^ ]+" + "(?: +__label__[^ ]+)*" * min(starts).startswith("__label__")
        option, text, label = "first_word", f"{first} +(.*)", f"({first})"
    elif len(lines) > 1 and (marks := set.intersection(*({*_DIVIDER.findall(s)} for s in lines))):
        doubt, mark = f"all have {min(marks)}. Does their label follow it?", re.escape(min(marks))
        option, text, label = "last_part", f"^(.*[^ ]|) *{mark}", f"^.*{mark} *(.*)"
    else:
        _confirm_one_line_each(file, every[:_SAMPLED_SENTENCES], survey.choices)
        return {}
    if (
        survey.choices.choose("label", f"The lines of {file.name} {doubt}", [option, "none"])
        == "none"
    ):
        return {}
    labels = {match[1] for line in lines if (match := re.search(label, line))}
    return {
        "features": {"select": {"expr": f"extract(text, {text!r})"}},
        "targets": {"select": {"expr": f"extract(text, {label!r})"}}
        | ({"classes": "auto"} if len(labels) <= len(lines) / _FEWEST_OF_A_CLASS else {}),
    }


def _confirm_one_line_each(file: Input, lines: Sequence[str], choices: Choices) -> None:
    """Where every third line is a label, say, an example takes three."""
    for period in range(2, _MOST_LINES_EACH + 1):
        kinds = [set(lines[at::period]) for at in range(period)]
        few, many = min(kinds, key=len), max(kinds, key=len)
        if len(few) > 1 and _FEWEST_OF_A_CLASS * len(few) <= len(many):
            question = (
                f"One in {period} lines of {file.name} is {listing(sorted(few), most=4)}, so an "
                f"example may take {period} lines. Keep each line as one, or put them in a table."
            )
            choices.choose("lines", question, ["keep"])
            return


def _marks(files: Sequence[Input]) -> dict[Input, list[str]]:
    """For each file, the words of its name that the others do not all have."""
    shared = set.intersection(*(set(other_words(file)) for file in files))
    return {file: [word for word in other_words(file) if word not in shared] for file in files}


def _paths(survey: Survey, apart: bool = True) -> Any:
    """`apart` makes a split of each held-out file."""
    splits = with_test_sets_apart(survey.splits) if apart else survey.splits
    return bare_from({split: [file.name for file in files] for split, files in splits.items()})


def _lines(files: Sequence[Input], text: Text, work: Workspace) -> Column:
    return read_table(text, files, {"": Want()}, work)[""]


def _parallel_files(files: Sequence[Input], text: Text) -> list[Input]:
    """Files with as many lines as the largest, such as its translations. Those named for
    features or labels come first."""
    if len({re.sub(r"\d+", "", file.name) for file in files}) < 2 or is_part(files[0]):
        return []
    by_length = grouped(files, lambda file: sum(map(len, text.lines(file))))
    labelled = [fs for fs in by_length.values() if len(fs) > 1 and any(map(roles, fs))]
    parallel = max(labelled or by_length.values(), key=lambda alike: max(f.size for f in alike))
    return parallel if 1 < len(parallel) == len(set(map(other_words, parallel))) else []


def _parallel_text(
    survey: Survey, parallel: Sequence[Input], text: Text, work: Workspace
) -> Sketch:
    """A source for each of the first split's files, with the files named alike in the others."""
    shared = set.intersection(*(set(other_words(file)) for file in parallel))
    marks = _marks(parallel)
    first = next(iter(survey.splits))
    by_source = {file: {first: file} for file in parallel}
    for split, files in list(survey.splits.items())[1:]:
        for file in files:
            words = [word for word in other_words(file) if word not in shared]
            alike = [each for each in parallel if set(marks[each]) <= set(words)]
            if match := max(alike, key=lambda each: len(marks[each]), default=None):
                further = [word for word in words if word not in marks[match]]
                by_source[match]["_".join([split, *further])] = file
    role_of = {file: ROLE_OF.get("_".join(marks[file])) for file in parallel}
    is_labelled_text = len(parallel) == 2 and "targets" in role_of.values()
    sources: dict[str, Any] = {}
    rules: list[SplitRule] = []
    for file in sorted(parallel, key=lambda file: role_of[file] == "targets"):
        role = role_of[file] or ("features" if is_labelled_text else "_".join(marks[file]))
        paths = bare_from({split: each.name for split, each in by_source[file].items()})
        source = sources[source_name(role, sources)] = {"from": paths}
        lines = _lines([file], text, work)
        if role == "targets" and len(distinct(lines.blocks())) <= lines.rows / 3:
            source["classes"] = "auto"
        elif holds_numbers(file) and (role == "features" or delimiters_of(file)):
            source["format"] = Guess("csv", "each line is a row of numbers")
        elif first == WHOLE:
            rules += _by_names(lines, paths)
    used = [file for files in by_source.values() for file in files.values()]
    format = _format(parallel, text, survey)
    rows = (
        _lines(parallel[:1], text, work).rows - format.get("skip_rows", 0) if first == WHOLE else 0
    )
    reason = "the files have equally many lines, which are paired by number"
    return Sketch(
        {"format": Guess(bare_format(format), reason), "sources": sources},
        used,
        rows,
        split_rules=rules,
    )


def _by_names(lines: Column, paths: Any) -> list[SplitRule]:
    """Lines such as `ann.happy.3.png` may start with their group."""
    column = ColumnProfile(0, "text", "text", lines.field, lines.rows, sample=sample_of(lines))
    return [
        replace(r, source={"from": paths, **r.source}) for r in by_start(column, ()) if r.source
    ]
