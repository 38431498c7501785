"""Tables: which column is the label, and which are features."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import ColumnProfile, column_names, hints_at_label, label_like
from dataprep.draft.features import feature_sources, multi_hot
from dataprep.draft.label import (
    MOST_NUMBERED_CLASSES,
    chosen_label,
    confirm_no_label,
    has_classes,
    label_among,
    listed_classes,
    positions_among,
    says_label,
)
from dataprep.draft.label_files import label_files
from dataprep.draft.media import decoding
from dataprep.draft.names import is_one_to_one, is_part, roles, source_name, split_named
from dataprep.draft.path_parts import FOLDER, PathPart, described, name_parts, path_part, typed_part
from dataprep.draft.path_splits import in_files
from dataprep.draft.paths import bare_from
from dataprep.draft.row_order import in_restarts, in_row_order, in_runs
from dataprep.draft.split_rules import in_columns
from dataprep.draft.survey import Sketch, SplitRule, Survey
from dataprep.draft.table_files import TableFiles, format_key, is_quoted, table_files
from dataprep.draft.text import Guess, as_yaml, skipping_unreadable
from dataprep.errors import DataprepError, listing
from dataprep.formats import Input, lookup
from dataprep.formats.contract import NamesColumns
from dataprep.formats.csv import Csv
from dataprep.formats.select import fold
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import as_number
from dataprep.table import Workspace

_FEWEST_DUMMIES = 30
_CLASS_PATTERNS = {"folder": FOLDER, "name_start": "^([A-Za-z]+)"}


def is_table(survey: Survey) -> bool:
    return issubclass(lookup(survey.format), NamesColumns) and not has_separate_labels(survey)


def has_separate_labels(survey: Survey) -> bool:
    """Whether they are arrays that pair up by row: an `X_train.csv` without names for its columns,
    and a `y_train.csv` of one column."""
    files = [file for group in survey.splits.values() for file in group]
    labels = [file for file in files if "targets" in roles(file)]
    if survey.format != "csv" or not 0 < len(labels) < len(files):
        return False
    with suppress(DataprepError):
        names = {name for f in files if f not in labels for name in column_names(Csv(), f)}
        are_arrays = all(as_number(name) is not None for name in names - {""})
        return are_arrays and all(len(column_names(Csv(), f)) == 1 for f in labels)
    return False


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if not is_table(survey):
        return None
    target = survey.target
    apart_labels = label_files(survey, work)
    tables = table_files(apart_labels.removed_from(survey) if apart_labels else survey, work)
    splits, paths, columns = tables.files, tables.paths, next(iter(tables.columns.values()))
    names = {split: [column.name for column in each] for split, each in tables.columns.items()}
    # A test file may have the label's column, with nothing in it.
    present = {
        split: Counter(
            fold(c.name) for c in profiled if profiled is columns or not _is_unlabelled(c, target)
        )
        for split, profiled in tables.columns.items()
    }

    def splits_with(column: ColumnProfile) -> list[str]:
        """A name that repeats tells no column from its namesakes, unless it repeats as often."""
        name, first = fold(column.name), present[next(iter(splits))]
        if name:
            return [split for split in splits if present[split][name] == first[name]]
        return [
            split for split in splits if present[split][name] and len(names[split]) >= len(columns)
        ]

    readable = [column for column in columns if column.field]
    in_some = [column for column in readable if len(splits_with(column)) < len(splits)]
    first_files = next(iter(splits.values()))
    by_path, labels = None, []
    if apart_labels:
        labels = apart_labels.labels(survey)
    elif target:
        labels = [chosen_label(columns, target)]
    elif not (by_path := _classes_in_paths(first_files, readable, survey.choices)):
        labels = label_among(readable, in_some, survey.choices)
    label = next(iter(labels), None)
    empty = [c for c in readable if survey.format == "libsvm" and c.values == {""}]  # No qid.
    apart = {column.position for column in [*in_some, *empty, *labels]}
    others = [column for column in readable if column.position not in apart]
    in_first = {fold(column.name) for column in columns}
    further = [name for each in names.values() for name in each if fold(name) not in in_first]
    dropped = [column.select for column in in_some if column not in labels]
    if dropped := [*dropped, *filter(hints_at_label, further)]:
        question = (
            f"Some columns are not in every split: {listing(dropped, most=4)}. Go on without "
            "them, or draft each file by itself."
        )
        survey.choices.choose("columns", question, ["ignore"])
    recipe = {"from": bare_from(paths)}
    every = [column for profiled in tables.columns.values() for column in profiled]
    decoded, unreadable = _decoded(others, every)
    sources = feature_sources(
        others,
        label,
        names,
        paths,
        decoded,
        survey.choices,
        label in in_some or apart_labels is not None,
        every[len(columns) :],
    )
    recipe |= skipping_unreadable(unreadable)
    if label and apart_labels:
        sources["targets"] = apart_labels.reading | _targets(labels, survey.choices, not target)
    elif label:
        having = {s: paths[s] for s in splits if all(s in splits_with(c) for c in labels)}
        for split in [*having][1:]:
            if _are_dummies(tables.columns[split], label, split, survey.choices):
                del having[split]
        labelled = {"from": bare_from(having)} if len(having) < len(splits) else {}
        sources["targets"] = labelled | _targets(labels, survey.choices, guessed=not target)
        sources["targets"] |= _unquoting(label, every)
        if label.has_missing and len(labels) == 1 and not labelled:
            recipe["where"] = Guess("not missing(targets)", "rows without a label are left out")
        elif label.classes and -1 in label.values:
            recipe["on_error"] = Guess("skip", "rows with the label -1 are left out")
    elif by_path:
        sources["targets"] = by_path
    recipe |= format_key(tables, survey.format)
    if any(len(files) > 1 and not is_part(files[0]) for files in splits.values()):
        reason = "each table may be a series or a subject of its own"
        select = Guess({"origin": "file"}, reason)
        sources[source_name("file", sources)] = {"select": select, "classes": "auto"}
    commented: Any = sources
    if "targets" not in sources and len(readable) > 1:
        possible = as_yaml([c.select for c in reversed(readable) if not c.identifier][:8])
        commented = Guess(
            sources,
            f"no column is a label. `dataprep init --target NAME` chooses one, "
            f"such as one of {possible}",
        )
    kept = {column.position for column in [*others, *empty, *labels]}
    left_out = [f"column {column.select}" for column in columns if column.position not in kept]
    left_out += [f"column {name}" for name in further]
    used = [file for files in splits.values() for file in files]
    used += apart_labels.files.values() if apart_labels else ()
    rows = columns[0].rows if WHOLE in splits else 0
    classified = "classes" in sources.get("targets", {})
    rules = _split_rules(others, labels, tables, survey.format) if rows else []
    recipe["sources"] = commented
    # An object is no loss if its keys are columns.
    parents = {column.name.rpartition(".")[0] for column in columns}
    lost = [f"column {c.select}" for c in columns if not c.field and c.name not in parents]
    return Sketch(
        recipe,
        used,
        rows,
        classified,
        left_out,
        tables.unplaced,
        lost,
        split_rules=rules,
        columns=others,
    )


def _classes_in_paths(
    files: Sequence[Input], columns: Sequence[ColumnProfile], choices: Choices
) -> dict[str, Any] | None:
    """The source `targets`, if the user says that each table's path has the class of its rows."""
    if is_part(files[0]) or any(
        column.in_folders or hints_at_label(column.name) for column in columns
    ):
        return None
    is_unlabelled = all(column.numeric and not column.categorical for column in columns)
    found = [path_part(name, pattern, files) for name, pattern in _CLASS_PATTERNS.items()]
    offers: dict[str, PathPart] = {}
    for part in (*filter(None, found), *name_parts(files)):
        names = set(part.values)
        is_new = not any(is_one_to_one(part.values, each.values) for each in offers.values())
        # Names that all differ may be classes if they are words, as `walking` and `running` are.
        are_shared = len(names) < len(files) or part.name == "folder" or is_unlabelled
        if len(names) > 1 and is_new and are_shared and not any(map(split_named, names)):
            offers[part.name] = part
    if not offers and "class_in" not in choices.picked:
        return None
    question = "Does a table's path have the class of its rows?"
    question += described({name: part.values for name, part in offers.items()})
    typed = partial(typed_part, files=files)
    answer = choices.choose("class_in", question, [*offers, "none"], accepts=typed)
    if (chosen := offers.get(answer) or typed(answer)) is None:
        return None
    select = Guess({"pattern": chosen.pattern}, "this part of a path is its class")
    return {"select": select, "classes": "auto"}


def _split_rules(
    others: list[ColumnProfile], labels: list[ColumnProfile], tables: TableFiles, format: str
) -> list[SplitRule]:
    """For undivided tables. `others` are the columns but for the `labels`."""
    files = tables.files[WHOLE]
    label = labels[0] if len(labels) == 1 and has_classes(labels[0]) else None
    options = {"name": format, **tables.options}
    rules = [*in_columns(others, options, labels=label.values if label else ()), *in_files(files)]
    if len(files) == 1 and not rules:
        rules += [*in_runs(others)] or in_restarts(others)
    if len(files) == 1 and not any(rule.kind == "time" for rule in rules):
        numbers = (c for c in [*others, *labels] if c.numeric and c is not label)
        heads = [[math.nan if cell == "" else cell for cell in column.head] for column in numbers]
        rows = tables.columns[WHOLE][0].rows
        rules += in_row_order(
            heads, label.head if label else (), rows, len(label.values) if label else 0
        )
    return rules


def _decoded(
    columns: Sequence[ColumnProfile], of_all_splits: Sequence[ColumnProfile]
) -> tuple[dict[str, dict[str, Any]], int]:
    """The keys for each column that holds images or sound, and how many cells are neither."""
    decoded, unreadable = {}, 0
    for select in (column.select for column in columns if column.cells):
        if decoder := decoding([c.cells for c in of_all_splits if c.select == select and c.cells]):
            decoded[select] = decoder[0]
            unreadable += decoder[1]
    return decoded, unreadable


def _unquoting(label: ColumnProfile, of_all_splits: Sequence[ColumnProfile]) -> dict[str, Any]:
    """The step for classes that keep their quotes, where those are read as text."""
    names = {name for c in of_all_splits if c.select == label.select for name in c.values}
    plain = {name: name[1:-1] for name in sorted(filter(is_quoted, names))}
    return {"steps": [{"map": plain}]} if plain and has_classes(label) else {}


def _is_unlabelled(column: ColumnProfile, target: str | None) -> bool:
    """The datasets library writes -1 in place of a label."""
    empty = column.values == {""} or (column.values == {-1} and bool(column.classes))
    return empty and (label_like(column.name) or column.name == target)


def _are_dummies(
    columns: Sequence[ColumnProfile], label: ColumnProfile, split: str, choices: Choices
) -> bool:
    """A competition's test set may have one stand-in for all its labels."""
    theirs = next((column for column in columns if column.select == label.select), label)
    if not len(theirs.values) == 1 < len(label.values) or theirs.rows < _FEWEST_DUMMIES:
        return False
    question = f"Every row of {split} has the label {theirs.head[0]}. Is that a stand-in, to drop?"
    return choices.choose(f"labels_{split}", question, ["drop", "keep"]) == "drop"


def _targets(labels: Sequence[ColumnProfile], choices: Choices, guessed: bool) -> dict[str, Any]:
    if len(labels) > 1:
        selects = [column.select for column in labels]
        return {"select": Guess(selects, "these columns together are the label")}
    (label,) = labels
    reason = "this column is the label"
    source: dict[str, Any] = {"select": Guess(label.select, reason) if guessed else label.select}
    if label.classes:
        source |= positions_among(label.classes)
    elif label.list_separator:
        source["steps"] = multi_hot(label)
    elif has_classes(label):
        source["classes"] = listed_classes(label, choices)
    elif (
        says_label(label) and {-1, 0} <= label.values and len(label.values) <= MOST_NUMBERED_CLASSES
    ):
        confirm_no_label(-1, choices)
    return source
