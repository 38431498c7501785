"""Tables: which column is the label, and which are features."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dataprep.draft.columns import ColumnProfile, alike, column_names, label_like, profile
from dataprep.draft.features import feature_sources
from dataprep.draft.label import (
    chosen_label,
    has_classes,
    label_among,
    names_a_label,
    positions_among,
)
from dataprep.draft.media import decoding
from dataprep.draft.names import roles
from dataprep.draft.paths import bare_from, paths_of
from dataprep.draft.split_rules import in_columns, in_files
from dataprep.draft.survey import Sketch, Survey
from dataprep.draft.text import Guess, as_yaml, skipping_unreadable
from dataprep.errors import DataprepError
from dataprep.formats import lookup
from dataprep.formats.contract import NamesColumns
from dataprep.formats.csv import Csv
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_MOST_NAMED = 10


def is_table(survey: Survey) -> bool:
    return issubclass(lookup(survey.format), NamesColumns) and not labels_lie_apart(survey)


def labels_lie_apart(survey: Survey) -> bool:
    """Whether files pair up by row, as `X_train.csv` and a `y_train.csv` of one column do."""
    files = [file for group in survey.splits.values() for file in group]
    labels = [file for file in files if "targets" in roles(file)]
    if survey.format not in ("csv", "text") or not 0 < len(labels) < len(files):
        return False
    with suppress(DataprepError):
        return survey.format == "text" or all(len(column_names(Csv(), f)) == 1 for f in labels)
    return False


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if not is_table(survey):
        return None
    target = survey.target
    # Tables with other columns than the main one are something else, such as a sample submission.
    splits = {
        split: alike(survey.format, files, names_a_label) for split, files in survey.splits.items()
    }
    profiles = {split: profile(survey.format, files, work) for split, files in splits.items()}
    options, columns = next(iter(profiles.values()))
    if marks := {mark for needed, _ in profiles.values() for mark in needed.get("missing", ())}:
        options = {**options, "missing": sorted(marks)}
    paths = {
        split: [file.name for file in files]
        if len(files) <= _MOST_NAMED
        else paths_of(files, survey.files)
        for split, files in splits.items()
    }
    names = {
        split: [column.name for column in profiled] for split, (_, profiled) in profiles.items()
    }
    # A test file may have the label's column, with nothing in it.
    present = {
        split: {c.name for c in profiled if profiled is columns or not _is_unlabelled(c, target)}
        for split, (_, profiled) in profiles.items()
    }

    def having(column: ColumnProfile) -> list[str]:
        named = [split for split in splits if column.name in present[split]]
        return [split for split in named if column.name or len(names[split]) >= len(columns)]

    readable = [column for column in columns if column.field]
    partial = [column for column in readable if len(having(column)) < len(splits)]
    label = (
        chosen_label(columns, target) if target else label_among(readable, partial, survey.choices)
    )
    empty = [c for c in readable if survey.format == "libsvm" and c.values == {""}]  # No qid.
    apart = {column.position for column in [*partial, *empty, label] if column}
    others = [column for column in readable if column.position not in apart]
    recipe = {"from": bare_from(paths)}
    every = [column for _, profiled in profiles.values() for column in profiled]
    decoded, unreadable = _decoded(others, every)
    sources = feature_sources(others, label, names, paths, decoded)
    recipe |= skipping_unreadable(unreadable)
    if label:
        labelled = (
            {"from": bare_from({s: paths[s] for s in having(label)})} if label in partial else {}
        )
        sources["targets"] = labelled | _targets(label, guessed=not target)
        if label.has_missing and not labelled:
            recipe["where"] = Guess("not missing(targets)", "rows without a label are left out")
        elif label.classes and -1 in label.values:
            recipe["on_error"] = Guess("skip", "rows with the label -1 are left out")
    if options:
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
            reason += (
                f"; each file is {'one example' if options['orient'] == 'lines' else 'a table'}"
            )
        recipe["format"] = Guess({"name": survey.format, **options}, reason)
    elif survey.format == "libsvm":  # Its files often end in .txt.
        recipe["format"] = survey.format
    written: Any = sources
    if not label and len(readable) > 1:
        possible = as_yaml([c.select for c in reversed(readable) if not c.identifier][:8])
        written = Guess(
            sources,
            f"no column is a label. `dataprep init --target NAME` chooses one, "
            f"such as one of {possible}",
        )
    kept = {column.position for column in [*others, *empty, label] if column}
    left_out = [f"column {column.select}" for column in columns if column.position not in kept]
    first = {column.name for column in columns}
    left_out += [
        f"column {name}" for of_split in names.values() for name in of_split if name not in first
    ]
    used = [file for files in splits.values() for file in files]
    rows = columns[0].rows if WHOLE in splits else 0
    classified = "classes" in sources.get("targets", {})
    split_rules = (
        [*in_columns(others, {"name": survey.format, **options}), *in_files(used)] if rows else []
    )
    recipe["sources"] = written
    return Sketch(recipe, used, rows, classified, left_out, split_rules=split_rules)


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


def _targets(label: ColumnProfile, guessed: bool) -> dict[str, Any]:
    reason = "this column is the label"
    source: dict[str, Any] = {"select": Guess(label.select, reason) if guessed else label.select}
    if label.classes:
        source |= positions_among(label.classes)
    elif has_classes(label):
        source["classes"] = "auto"
    return source
