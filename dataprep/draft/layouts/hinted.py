"""Files whose splits and columns a hub has described. Their values are stored as they are."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.columns import gaps_in, readable, values_in
from dataprep.draft.label import positions_among
from dataprep.draft.layouts import webdataset
from dataprep.draft.media import headers_in, images_of, media_source
from dataprep.draft.names import source_name, split_named
from dataprep.draft.paths import bare_from
from dataprep.draft.survey import ColumnHint, Hints, Sketch, Survey, all_files, make_format
from dataprep.draft.text import Guess, skipping_unreadable
from dataprep.draft.trial import quietly
from dataprep.errors import DataprepError, about, choices, listing, printable
from dataprep.formats import Format, Input, Want
from dataprep.formats.arrow import TypedFormat
from dataprep.formats.csv import Csv
from dataprep.patterns import at_archive, composed
from dataprep.recipe.model import WHOLE
from dataprep.table import Column, Table, Workspace

_FILE_COLUMN = "file_name"
_MOST_NAMES = 20
_UNLABELLED = {-1}
"""The datasets library's label for a row without one."""


@dataclass(frozen=True)
class _ColumnSource:
    column: ColumnHint
    keys: dict[str, Any]
    """What the source needs besides `from` and `select`."""
    splits: tuple[str, ...]
    """Those that have values for it."""
    is_number: bool
    unreadable: int


def sketch(survey: Survey, work: Workspace) -> Sketch | None:
    if (hints := survey.hints) is None:
        return None
    used = [*all_files(survey.splits), *all_files(hints.metadata)]
    if hints.format and not hints.metadata:
        recipe, left_out = _table_recipe(survey.splits, hints, survey.target, work)
        return Sketch(recipe, used, 0, left_out=left_out)
    if sketched := webdataset.sketch(survey, work):
        return sketched
    source, keys = media_source(survey.format, all_files(survey.splits))
    others, left_out = (
        _joined(hints, work) if hints.metadata else (_labels(survey.splits, hints), [])
    )
    if survey.format in others:
        others[f"{survey.format}_"] = others.pop(survey.format)
    recipe = {"from": bare_from(hints.paths), **keys, "sources": {survey.format: source, **others}}
    return Sketch(recipe, used, 0, left_out=left_out)


def _folder_of(file: Input) -> str:
    """Empty for a file at the top of the repository, or of its archive."""
    outside, inside = at_archive(file.name)
    return composed(posixpath.basename(posixpath.dirname(inside or outside)))


def _labels(splits: Mapping[str, list[Input]], hints: Hints) -> dict[str, Any]:
    """A split whose files lie in a folder named after it, such as `test`, has no labels."""
    folders = {split: set(map(_folder_of, listed)) for split, listed in splits.items()}
    known = {name for names in folders.values() if len(names) > 1 for name in names}
    labelled = [
        split
        for split, names in folders.items()
        if "" not in names and (len(names) > 1 or names <= known or not split_named(min(names)))
    ]
    names = sorted({name for split in labelled for name in folders[split]})
    depths = {file.name.count("/") for split in labelled for file in splits[split]}
    if len(names) < 2 or len(depths) > 1:
        return {}
    declared = next((c.classes for c in hints.columns if c.name == "label"), ())
    label = {
        "select": "folder",
        "classes": list(declared) if set(names) <= set(declared) else names,
    }
    if len(labelled) < len(splits):
        label = {"from": bare_from({split: hints.paths[split] for split in labelled}), **label}
    return {"label": label}


def _joined(hints: Hints, work: Workspace) -> tuple[dict[str, Any], list[str]]:
    """A source for each column of the metadata, and the columns that are left out."""
    paths = {split: [file.name for file in files] for split, files in hints.metadata.items()}
    recipe, left_out = _table_recipe(hints.metadata, replace(hints, paths=paths), None, work)
    sources = dict(recipe["sources"])
    if sources.pop(_FILE_COLUMN, None) is None:
        raise DataprepError(f"its metadata has no column '{_FILE_COLUMN}' to name the files")
    shared = {"from": recipe["from"], "format": recipe["format"], "join": _FILE_COLUMN}
    return {name: shared | source for name, source in sources.items()}, left_out


@quietly()
def _table_recipe(
    splits: Mapping[str, list[Input]], hints: Hints, target: str | None, work: Workspace
) -> tuple[dict[str, Any], list[str]]:
    """The recipe's `from`, `format` and `sources`, and the columns that they leave out."""
    format, paths = hints.format or {}, hints.paths
    reader = make_format(format)
    known = {column.name: column for column in hints.columns}
    names = {split: _names(reader, files, known) for split, files in splits.items()}
    columns = {
        name: known.get(name, ColumnHint(name)) for of_split in names.values() for name in of_split
    }
    if target is not None:
        columns = _with_target(columns, target)
    wanted = [column for column in columns.values() if column.role != "ignored" and column.name]
    tables = {
        split: _read(reader, files, [c for c in wanted if c.name in names[split]], work)
        for split, files in splits.items()
    }
    sources = []
    for column in wanted:
        parts = {
            split: table[column.name] for split, table in tables.items() if column.name in table
        }
        is_readable = len(parts) == sum(column.name in of_split for of_split in names.values())
        with about(f"column '{column.name}'"):
            if is_readable and (source := _column_source(column, parts, hints.is_sample)):
                sources.append(source)
    if not sources:
        raise DataprepError("none of its columns can be stored")
    same_columns = len({tuple(of_split) for of_split in names.values()}) == 1
    layout = {
        "from": bare_from(paths),
        "format": dict(format) if len(format) > 1 else format["name"],
        "sources": _arranged(sources, paths, list(columns) if same_columns else []),
        **skipping_unreadable(max(source.unreadable for source in sources)),
    }
    kept = {source.column.name for source in sources}
    return layout, [f"column {name or 'without a name'}" for name in columns if name not in kept]


def _names(reader: Format, files: Sequence[Input], known: Mapping[str, ColumnHint]) -> list[str]:
    """The columns. An image or recording is one, although it is stored as a struct."""
    names = []
    for name in dict.fromkeys(name for file in files for name in _innermost(reader, file)):
        parent = known.get(name.rpartition(".")[0])
        names.append(parent.name if parent and parent.decode else name)
    return list(dict.fromkeys(names))


def _innermost(reader: Format, file: Input) -> list[str]:
    if isinstance(reader, Csv):
        return reader.column_names(file)
    if not isinstance(reader, TypedFormat):
        return ["text"]
    (table,) = reader.open_all([file], {})
    lists_of_structs = {name.rpartition(".")[0] for name in table.extras}
    return [name for name in (*table.names, *table.extras) if name not in lists_of_structs]


def _with_target(columns: Mapping[str, ColumnHint], target: str) -> dict[str, ColumnHint]:
    if target not in columns:
        raise DataprepError(f"--target: there is no column '{target}'. {choices(target, columns)}")
    others = {n: replace(c, role=None) if c.role == "target" else c for n, c in columns.items()}
    return others | {target: replace(columns[target], role="target")}


def _read(
    reader: Format, files: Sequence[Input], columns: Sequence[ColumnHint], work: Workspace
) -> Table:
    """As many of the columns as can be read."""
    wants = {c.name: Want(c.name, "str" if c.type == "text" else None) for c in columns}
    return readable(reader, files, wants, work) if wants else {}


def _arranged(
    sources: Sequence[_ColumnSource], paths: Mapping[str, list[str]], all_names: Sequence[str]
) -> dict[str, Any]:
    """A source for each column. With a target, `features` and `targets`, as in other drafts."""

    def spec(source: _ColumnSource, select: Any) -> dict[str, Any]:
        with_values = {"from": {split: bare_from({WHOLE: paths[split]}) for split in source.splits}}
        return {
            **(with_values if len(source.splits) < len(paths) else {}),
            "select": select,
            **source.keys,
        }

    targets = [source for source in sources if source.column.role == "target"]
    numbers = []
    if any(source.column.role for source in sources):
        complete = (s for s in sources if s.is_number and len(s.splits) == len(paths))
        numbers = [source for source in complete if source.column.role != "target"]
    if any((t.keys, t.splits) != (targets[0].keys, targets[0].splits) for t in targets):
        targets = []  # Unlike targets cannot share an array, so each gets its own.
    arranged: dict[str, Any] = {}
    taken = {source.column.name for source in (*numbers, *targets)}
    if numbers:
        select: Any = [source.column.name for source in numbers]
        others = sorted(set(all_names) - set(select), key=all_names.index)
        if len(select) > _MOST_NAMES and 0 < len(others) < len(select) and all(others):
            select = {"except": others}
        arranged["features"] = {"select": select}
    for source in (source for source in sources if source.column.name not in taken):
        name = source_name(source.column.name, {*arranged, *(["targets"] if targets else [])})
        arranged[name] = spec(source, source.column.name)
    if targets:
        select = [source.column.name for source in targets]
        arranged["targets"] = spec(targets[0], select if len(select) > 1 else select[0])
    return arranged


def _column_source(
    column: ColumnHint, parts: Mapping[str, Column], is_sample: bool
) -> _ColumnSource | None:
    """None if only some of the column's rows can be stored."""
    gaps = {split: gaps_in(part) for split, part in parts.items()}
    filled = {split: part for split, part in parts.items() if not gaps[split].everywhere}
    if column.classes:
        filled = {s: part for s, part in filled.items() if values_in([part]) != _UNLABELLED}
    parts = filled or parts
    bad = sum(gaps[split].bad for split in parts)
    fields = [part.field for part in parts.values()]
    keys: dict[str, Any] = {}
    is_bytes = all(field.dtype == "uint8" and field.shape for field in fields)
    if column.decode and is_bytes and filled:
        keys, bad = _decoding(column, list(parts.values()), bad, is_sample)
    elif bad or (column.decode and not filled):
        return None
    elif column.classes:
        complete = not any(gaps[split].missing for split in parts)
        if complete and _are_classes(values := values_in(parts.values()), column.classes):
            numbered = values <= set(range(len(column.classes)))
            keys = positions_among(column.classes) if numbered else {"classes": [*column.classes]}
        else:
            keys["classes"] = Guess(None, _why_no_classes(column))
    elif column.role == "target" and fields[0].text and not any(gaps[s].missing for s in parts):
        keys["classes"] = "auto"
    elif column.type == "text" or len({field.text for field in fields}) > 1:
        keys["dtype"] = "str"
    is_number = not keys and not any(field.text or field.shape for field in fields)
    return _ColumnSource(column, keys, tuple(parts), is_number, bad)


def _why_no_classes(column: ColumnHint) -> str:
    names = printable(listing(column.classes, most=100))
    return f"some rows have no class, so the values stay as they are. The classes are: {names}"


def _decoding(
    column: ColumnHint, parts: Sequence[Column], bad: int, is_sample: bool
) -> tuple[dict[str, Any], int]:
    """The keys of a source of images or recordings, and how many of them cannot be read."""
    if column.decode == "audio":
        resample = [{"resample": column.sample_rate}] if column.sample_rate else []
        return {"steps": [{"decode": "audio"}, *resample]}, bad
    images = images_of(headers_in(parts), sum(part.rows for part in parts), is_sample)
    decode = {"format": "image", **images.options} if images.options else "image"
    return {"steps": [{"decode": decode}], **images.keys}, images.unreadable


def _are_classes(values: set[Any], classes: Sequence[str]) -> bool:
    """Whether each value is the name of a class, or its number."""
    is_usable = len(set(classes)) == len(classes) and all(classes)
    return is_usable and (values <= set(classes) or values <= set(range(len(classes))))
