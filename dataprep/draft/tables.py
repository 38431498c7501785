"""Drafts for tables: which column is the label, and which are features."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse, groupby
from typing import Any

from dataprep.draft.columns import Profile, alike, column_names, hints_at_label, label_like, profile
from dataprep.draft.survey import Sketch, Survey, origin, roles, source_name
from dataprep.draft.text import Guess
from dataprep.errors import DataprepError
from dataprep.formats import Want, lookup, read_table
from dataprep.formats.csv import Csv
from dataprep.recipe.model import WHOLE
from dataprep.table import Workspace

_MOST_NAMES = 20


def labels_lie_apart(found: Survey) -> bool:
    """Whether files pair up by row, as `X_train.csv` and a `y_train.csv` of one column do."""
    files = [file for own in found.splits.values() for file in own]
    labels = [file for file in files if "targets" in roles(file)]
    if found.format not in ("csv", "text") or not 0 < len(labels) < len(files):
        return False
    with suppress(DataprepError):
        return found.format == "text" or all(len(column_names(Csv(), f)) == 1 for f in labels)
    return False


def table_sources(found: Survey, work: Workspace) -> Sketch:
    if found.format == "text":
        return _lines(found, work)
    # Tables with other columns than the largest are something else, such as a sample submission.
    splits = {split: alike(found.format, files) for split, files in found.splits.items()}
    profiles = {split: profile(found.format, files, work) for split, files in splits.items()}
    options, columns = next(iter(profiles.values()))
    if marks := {mark for own, _ in profiles.values() for mark in own.get("missing", ())}:
        options = {**options, "missing": sorted(marks)}
    paths = {split: [file.name for file in files] for split, files in splits.items()}
    names = {split: [column.name for column in own] for split, (_, own) in profiles.items()}
    # A test file may have the label's column, with nothing in it.
    present = {
        split: {c.name for c in own if c.values != {""} or not label_like(c.name) or own is columns}
        for split, (_, own) in profiles.items()
    }

    def having(column: Profile) -> list[str]:
        named = [split for split in splits if column.name in present[split]]
        return [split for split in named if column.name or len(names[split]) >= len(columns)]

    readable = [column for column in columns if column.field]
    partial = [column for column in readable if len(having(column)) < len(splits)]
    label = named_label(partial) or label_of(readable, sure=True)
    if not (label and hints_at_label(label.name)):
        label = label_of(partial, sure=False) or label
    apart = {column.position for column in [*partial, label] if column}
    others = [column for column in readable if column.position not in apart]
    numbers = list(filter(_is_feature, others))
    sources = {"features": _features(numbers, names, paths)} if numbers else {}
    for column in filterfalse(_is_feature, others):
        name = source_name(column.name or f"column_{column.position}", {"targets", *sources})
        select = Guess(column.select, "this may give the label away, so it is no feature")
        sources[name] = {"select": select if hints_at_label(column.name) else column.select}
    if label:
        own = {split: paths[split] for split in having(label)}
        sources["targets"] = {
            **({"from": origin(own)} if label in partial else {}),
            "select": Guess(label.select, "this column is the label"),
            **({"classes": "auto"} if label.categorical else {}),
        }
    recipe = {"from": origin(paths)}
    if options:
        reason = "the file needs these options"
        if "header" in options:
            reason += f"; its first row was taken for {'names' if options['header'] else 'data'}"
        if "skip_rows" in options:
            reason += "; the row below the header is left out, as units"
        if "decimal" in options:
            reason += f"; by them, 1.250 is {1.25 if options['decimal'] == '.' else 1250}"
        if "skip_footer" in options:
            reason += "; each file's last row is left out, as totals"
        recipe["format"] = Guess({"name": found.format, **options}, reason)
    kept = {column.position for column in [*others, label] if column}
    left_out = [f"column {column.select}" for column in columns if column.position not in kept]
    first = {column.name for column in columns}
    left_out += [f"column {name}" for own in names.values() for name in own if name not in first]
    used = [file for files in splits.values() for file in files]
    rows = columns[0].rows if WHOLE in splits else 0
    classified = bool(label and label.categorical)
    return Sketch(recipe | {"sources": sources}, used, rows, classified, left_out)


def _is_feature(column: Profile) -> bool:
    return column.numeric and not column.identifier and not hints_at_label(column.name)


def named_label(columns: Sequence[Profile]) -> Profile | None:
    """The last column with a label's name. A `y` may be a coordinate, so it is the last resort."""
    named = [c for c in columns if c.field and not c.field.shape and label_like(c.name)]
    return max(reversed(named), key=lambda column: hints_at_label(column.name), default=None)


def label_of(columns: Sequence[Profile], sure: bool) -> Profile | None:
    """The column with a label's name, or else the last. If `sure`, that one must have classes."""
    columns = [c for c in columns if c.field and not c.field.shape and not c.identifier]
    if len(columns) < 1 + sure:
        return None
    if named := named_label(columns):
        return named
    by_shape = (column for column in (columns[-1], columns[0]) if column.categorical)
    return next(by_shape, None if sure else columns[-1])


def _features(
    columns: Sequence[Profile], names: Mapping[str, list[str]], paths: Mapping[str, list[str]]
) -> dict[str, Any]:
    reason = "the columns of numbers are the features"
    if columns[0].name and len(columns) <= _MOST_NAMES:
        return {"select": Guess([column.select for column in columns], reason)}
    by_name = [column.select for column in columns if column.in_folders]
    columns = [column for column in columns if not column.in_folders]
    if not columns or not columns[0].name or len(set(map(tuple, names.values()))) == 1:
        return {"select": Guess(_ranges([column.position for column in columns]) + by_name, reason)}
    readings = {}
    for split, own in names.items():  # A split that lacks a column has the others elsewhere.
        places = {name: position for position, name in enumerate(own)}
        select = _ranges([places[column.name] for column in columns]) + by_name
        readings[split] = {"from": origin(paths)[split], "select": select}
    return {"from": Guess(readings, reason)}


def _ranges(positions: Sequence[int]) -> list[str]:
    runs = (list(run) for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]))
    return [f"{run[0][1]}:{run[-1][1] + 1}" for run in runs]


def _lines(found: Survey, work: Workspace) -> Sketch:
    paths = {split: [file.name for file in files] for split, files in found.splits.items()}
    recipe = {
        "from": origin(paths),
        "format": Guess("text", "each line is an example. For columns, write csv"),
        "sources": {"features": {"select": "text"}},
    }
    files = [file for own in found.splits.values() for file in own]
    if WHOLE not in found.splits:
        return Sketch(recipe, files, 0)
    return Sketch(recipe, files, read_table(lookup("text")(), files, {"": Want()}, work)[""].rows)
