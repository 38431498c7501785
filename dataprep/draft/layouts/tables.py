"""Tables: which column is the label, and which are features."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dataprep.draft.choices import Choices
from dataprep.draft.columns import (
    ColumnProfile,
    by_columns,
    column_names,
    doubtful_headers,
    encoding_option,
    label_like,
    profile,
)
from dataprep.draft.features import feature_sources, multi_hot
from dataprep.draft.json_splits import split_keys
from dataprep.draft.label import (
    chosen_label,
    has_classes,
    label_among,
    names_a_label,
    positions_among,
)
from dataprep.draft.media import decoding
from dataprep.draft.names import (
    common_folder,
    implied_training,
    is_part,
    is_submission,
    roles,
    source_name,
    split_named,
)
from dataprep.draft.paths import bare_from, paths_of
from dataprep.draft.split_rules import in_columns, in_files, in_row_order, in_runs
from dataprep.draft.stand_ins import stand_ins
from dataprep.draft.survey import (
    Sketch,
    Survey,
    all_files,
    even_sample,
    leading_comments,
    of_one_version,
    with_test_sets_apart,
)
from dataprep.draft.text import Guess, as_yaml, skipping_unreadable
from dataprep.draft.versions import together_or_one
from dataprep.errors import DataprepError, listing
from dataprep.formats import Input, lookup
from dataprep.formats.contract import NamesColumns
from dataprep.formats.csv import Csv
from dataprep.formats.detection import format_of
from dataprep.recipe.model import WHOLE
from dataprep.steps.values import as_number
from dataprep.table import Workspace

_MOST_NAMED = 10
_FEWEST_DUMMIES = 30

Profiles = dict[str, tuple[dict[str, Any], list[ColumnProfile]]]
"""For each split, the options that its files need, and their columns."""


def is_table(survey: Survey) -> bool:
    return issubclass(lookup(survey.format), NamesColumns) and not has_separate_labels(survey)


def has_separate_labels(survey: Survey) -> bool:
    """Whether files pair up by row, as `X_train.csv` and a `y_train.csv` of one column do."""
    files = [file for group in survey.splits.values() for file in group]
    labels = [file for file in files if "targets" in roles(file)]
    if survey.format != "csv" or not 0 < len(labels) < len(files):
        return False
    with suppress(DataprepError):
        return all(len(column_names(Csv(), f)) == 1 for f in labels)
    return False


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if not is_table(survey):
        return None
    target = survey.target
    survey = replace(survey, splits=of_one_version(survey))
    sample = even_sample(all_files(survey.splits), _MOST_NAMED)
    known = encoding_option(sample, survey.choices) if survey.format == "csv" else {}
    known |= _comments_option(survey, known, work)
    known |= _header_option(doubtful_headers(survey.format, sample, known), survey.choices)
    keys, other_keys = split_keys(survey)
    of_split = {split: {"rows": key} for split, key in keys.items()}
    splits = dict.fromkeys(keys, sample) or with_test_sets_apart(_one_kind_of_table(survey, known))

    def profiled_with(known: dict[str, Any]) -> Profiles:
        return {
            split: profile(survey.format, files, work, known=known | of_split.get(split, {}))
            for split, files in splits.items()
        }

    profiles = profiled_with(known)
    first_split, (options, columns) = next(iter(profiles.items()))
    of_first = replace(survey, splits={first_split: splits[first_split]})
    if missing := stand_ins(columns, options, of_first, work):
        profiles = profiled_with(known | {"missing": missing})
    options, columns = next(iter(profiles.values()))
    options = {key: value for key, value in options.items() if key != "rows"}
    if any(needed.get("quote") == "none" for needed, _ in profiles.values()):
        options = {**options, "quote": "none"}
    if marks := {mark for needed, _ in profiles.values() for mark in needed.get("missing", ())}:
        options = {**options, "missing": sorted(marks)}
    paths: dict[str, Any] = {
        split: [file.name for file in files]
        if len(files) <= _MOST_NAMED
        else paths_of(files, survey.files)
        for split, files in splits.items()
    }
    for split, rows_key in of_split.items():
        paths[split] = {"from": sample[0].name, "format": {"name": "jsonl", **options, **rows_key}}
    names = {
        split: [column.name for column in profiled] for split, (_, profiled) in profiles.items()
    }
    # A test file may have the label's column, with nothing in it.
    present = {
        split: {c.name for c in profiled if profiled is columns or not _is_unlabelled(c, target)}
        for split, (_, profiled) in profiles.items()
    }

    def splits_with(column: ColumnProfile) -> list[str]:
        named = [split for split in splits if column.name in present[split]]
        return [split for split in named if column.name or len(names[split]) >= len(columns)]

    readable = [column for column in columns if column.field]
    partial = [column for column in readable if len(splits_with(column)) < len(splits)]
    labels = (
        [chosen_label(columns, target)]
        if target
        else label_among(readable, partial, survey.choices)
    )
    label = next(iter(labels), None)
    empty = [c for c in readable if survey.format == "libsvm" and c.values == {""}]  # No qid.
    apart = {column.position for column in [*partial, *empty, *labels]}
    others = [column for column in readable if column.position not in apart]
    if dropped := [column.select for column in partial if column not in labels]:
        question = (
            f"Some columns are not in every split: {listing(dropped, most=4)}. Go on without "
            "them, or draft each file by itself."
        )
        survey.choices.choose("columns", question, ["ignore"])
    recipe = {"from": bare_from(paths)}
    every = [column for _, profiled in profiles.values() for column in profiled]
    decoded, unreadable = _decoded(others, every)
    sources = feature_sources(others, label, names, paths, decoded, survey.choices)
    recipe |= skipping_unreadable(unreadable)
    if label:
        having = {s: paths[s] for s in splits if all(s in splits_with(c) for c in labels)}
        for split in [*having][1:]:
            if _are_dummies(profiles[split][1], label, split, survey.choices):
                del having[split]
        labelled = {"from": bare_from(having)} if len(having) < len(splits) else {}
        sources["targets"] = labelled | _targets(labels, survey.choices, guessed=not target)
        if label.has_missing and len(labels) == 1 and not labelled:
            recipe["where"] = Guess("not missing(targets)", "rows without a label are left out")
        elif label.classes and -1 in label.values:
            recipe["on_error"] = Guess("skip", "rows with the label -1 are left out")
    if options:
        recipe["format"] = Guess({"name": survey.format, **options}, _explanation(options))
    elif format_of(sample[0]) != survey.format:
        recipe["format"] = survey.format
    if any(len(files) > 1 and not is_part(files[0]) for files in splits.values()):
        reason = "each table may be a series or a subject of its own"
        select = Guess({"origin": "file"}, reason)
        sources[source_name("file", sources)] = {"select": select, "classes": "auto"}
    commented: Any = sources
    if not label and len(readable) > 1:
        possible = as_yaml([c.select for c in reversed(readable) if not c.identifier][:8])
        commented = Guess(
            sources,
            f"no column is a label. `dataprep init --target NAME` chooses one, "
            f"such as one of {possible}",
        )
    kept = {column.position for column in [*others, *empty, *labels]}
    left_out = [f"column {column.select}" for column in columns if column.position not in kept]
    first = {column.name for column in columns}
    left_out += [f"column {name}" for each in names.values() for name in each if name not in first]
    used = [file for files in splits.values() for file in files]
    rows = columns[0].rows if WHOLE in splits else 0
    classified = "classes" in sources.get("targets", {})
    split_rules = (
        [*in_columns(others, {"name": survey.format, **options}), *in_files(used)] if rows else []
    )
    if rows and len(used) == 1 and not split_rules:
        split_rules += in_runs(others)
    if rows and len(used) == 1 and not any(rule.kind == "time" for rule in split_rules):
        numbers = (column.head for column in [*others, *labels] if column.numeric)
        split_rules += in_row_order([[n for n in head if n != ""] for head in numbers], rows)
    recipe["sources"] = commented
    unplaced = _keys_of_splits(names[WHOLE]) if rows and survey.format == "jsonl" else []
    unplaced += [f"the key {key}" for key in other_keys]
    return Sketch(recipe, used, rows, classified, left_out, unplaced, split_rules=split_rules)


def _keys_of_splits(keys: Sequence[str]) -> list[str]:
    """Keys of JSON such as `x_test` beside `x` or `x_train`, which would pass for columns."""
    named = [key for key in keys if split_named(key)]
    are_splits = implied_training(keys) or len(set(map(split_named, named))) > 1
    return [f"the key {key}" for key in named if are_splits]


def _explanation(options: dict[str, Any]) -> str:
    """What a format's options mean for the rows."""
    reason = "the file needs these options"
    if "sheet" in options:
        reason += "; one of several sheets was taken"
    if "header" in options:
        reason += f"; its first row was taken for {'names' if options['header'] else 'data'}"
    if "names" in options:
        reason += "; the row below the header is left out, as units"
    elif "skip_rows" in options:
        reason += "; the rows above the header are left out, as notes"
    if "decimal" in options:
        reason += f"; by them, 1.250 is {1.25 if options['decimal'] == '.' else 1250}"
    if "skip_footer" in options:
        last = "row is" if options["skip_footer"] == 1 else "rows are"
        reason += f"; each file's last {last} left out, as totals or notes"
    if "trim" in options:
        reason += "; the spaces around cells were taken for part of their text"
    if "orient" in options:
        reason += f"; each file is {'one example' if options['orient'] == 'lines' else 'a table'}"
    return reason


def _comments_option(survey: Survey, known: dict[str, Any], work: Workspace) -> dict[str, Any]:
    """Skips leading comments, unless the reader copes, as when the last one is the header.

    `comment` would also drop any row that starts with `#`.
    """
    files = all_files(survey.splits)
    if survey.format != "csv" or not leading_comments(files[0]):
        return {}
    with suppress(DataprepError):
        profile("csv", files[:1], work, known=known)
        return {}
    counts = {leading_comments(file).count(b"\n") for file in files}
    return {"skip_rows": counts.pop()} if len(counts) == 1 else {}


def _header_option(doubts: Sequence[tuple[list[str], bool]], choices: Choices) -> dict[str, Any]:
    """A first row is a header if another file starts with the same cells, or it names a label."""
    if not doubts:
        return {}
    first, is_likely = doubts[0]
    is_repeated = any({*row} <= {*first} or {*first} <= {*row} for row, _ in doubts[1:])
    if is_repeated or (is_likely and any(map(names_a_label, first))):
        return {"header": True}
    if not is_likely and (len(doubts) > 1 or any(as_number(cell) is not None for cell in first)):
        return {"header": False}
    question = f"Is the first row a header? It has {listing(first, most=4)}."
    options = ["true", "false"] if is_likely else ["false", "true"]
    return {"header": choices.choose("header", question, options) == "true"}


def _one_kind_of_table(survey: Survey, known: dict[str, Any]) -> dict[str, list[Input]]:
    """Of each split's tables, those that have the same columns. The user chooses for the first."""
    splits = {}
    for split, files in survey.splits.items():
        data = [file for file in files if not is_submission(file)] or files
        kinds = by_columns(survey.format, data, known, names_a_label)
        splits[split] = kinds[0]
        if len(kinds) > 1 and len(splits) == 1:
            root = common_folder(data)
            options = {kind[0].name.removeprefix(root): kind for kind in kinds}
            question = "The tables differ in their columns. Which kind is the dataset?"
            for name, (_, *alike) in options.items():
                if others := [file.name.removeprefix(root) for file in alike]:
                    question += f" {name} comes with {listing(others, most=3)}."
            splits[split] = survey.choices.choose_files("table", question, options)
    if WHOLE in splits:
        splits[WHOLE] = together_or_one(splits[WHOLE], survey.choices)
    return splits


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
        return {"select": Guess(selects, "each of these columns marks one class")}
    (label,) = labels
    reason = "this column is the label"
    source: dict[str, Any] = {"select": Guess(label.select, reason) if guessed else label.select}
    if label.classes:
        source |= positions_among(label.classes)
    elif label.list_separator:
        source["steps"] = multi_hot(label)
    elif has_classes(label):
        source["classes"] = _classes(label, choices)
    return source


def _classes(label: ColumnProfile, choices: Choices) -> Any:
    """With `auto`, a build stops at -1 and at names that differ only in case."""
    values = sorted(label.values - {""})
    if len({str(value).lower() for value in values}) < len(values):
        question = "Some classes differ only in case. Keep them apart, or merge them?"
        return values if choices.choose("case", question, ["keep", "merge"]) == "keep" else "auto"
    if {-1, 0} <= label.values:
        question = "-1 may mean no label. Keep it as a class, or drop those rows with `where`."
        choices.choose("negative", question, ["keep"])
        return values
    return "auto"
