"""Drafts for a hub's tables. The hub says what the columns are, so each is kept as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.columns import readable
from dataprep.draft.hubs.column_source import ColumnSource, column_source
from dataprep.draft.hubs.contents import skipping
from dataprep.draft.hubs.contract import HubColumn
from dataprep.draft.hubs.features import columns_in_file
from dataprep.draft.survey import make_format, origin, source_name
from dataprep.draft.trial import quietly
from dataprep.errors import DataprepError, about, choices
from dataprep.formats import Format, Input, Want
from dataprep.formats.arrow import TypedFormat
from dataprep.formats.csv import Csv
from dataprep.recipe.model import WHOLE
from dataprep.table import Table, Workspace

_MOST_NAMES = 20


@dataclass(frozen=True)
class SplitFiles:
    paths: list[str]
    """For the recipe's `from`."""
    sample: list[Input]
    """The files to look at."""
    is_whole: bool = True
    """Whether the sample is all of them."""


@quietly()
def table_layout(
    format: Mapping[str, Any],
    splits: Mapping[str, SplitFiles],
    described: Sequence[HubColumn],
    target: str | None,
    work: Workspace,
) -> tuple[dict[str, Any], list[str]]:
    """The recipe's `from`, `format` and `sources`, and the columns that they leave out."""
    reader = make_format(format)
    known = _merged(
        columns_in_file(format["name"], next(iter(splits.values())).sample[0]), described
    )
    names = {split: _names(reader, own.sample, known) for split, own in splits.items()}
    columns = {name: known.get(name, HubColumn(name)) for own in names.values() for name in own}
    if target is not None:
        columns = _with_target(columns, target)
    wanted = [column for column in columns.values() if column.role != "ignored" and column.name]
    tables = {
        split: _read(reader, own.sample, [c for c in wanted if c.name in names[split]], work)
        for split, own in splits.items()
    }
    seen_all = all(own.is_whole for own in splits.values())
    sources = []
    for column in wanted:
        parts = {
            split: table[column.name] for split, table in tables.items() if column.name in table
        }
        is_readable = len(parts) == sum(column.name in own for own in names.values())
        with about(f"column '{column.name}'"):
            if is_readable and (source := column_source(column, parts, seen_all)):
                sources.append(source)
    if not sources:
        raise DataprepError("none of its columns can be stored")
    paths = {split: own.paths for split, own in splits.items()}
    same_columns = len({tuple(own) for own in names.values()}) == 1
    layout = {
        "from": origin(paths),
        "format": dict(format) if len(format) > 1 else format["name"],
        "sources": _arranged(sources, paths, list(columns) if same_columns else []),
        **skipping(max(source.unreadable for source in sources)),
    }
    kept = {source.column.name for source in sources}
    return layout, [f"column {name or 'without a name'}" for name in columns if name not in kept]


def _merged(in_file: Sequence[HubColumn], described: Sequence[HubColumn]) -> dict[str, HubColumn]:
    """The hub's word counts first. Where it gives only a role, the file's word stays."""
    known = {column.name: column for column in in_file}
    for column in described:
        only_role = column == HubColumn(column.name, column.role)
        known[column.name] = (
            replace(known.get(column.name, column), role=column.role) if only_role else column
        )
    return known


def _names(reader: Format, files: Sequence[Input], known: Mapping[str, HubColumn]) -> list[str]:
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


def _with_target(columns: Mapping[str, HubColumn], target: str) -> dict[str, HubColumn]:
    if target not in columns:
        raise DataprepError(f"--target: there is no column '{target}'. {choices(target, columns)}")
    others = {n: replace(c, role=None) if c.role == "target" else c for n, c in columns.items()}
    return others | {target: replace(columns[target], role="target")}


def _read(
    reader: Format, files: Sequence[Input], columns: Sequence[HubColumn], work: Workspace
) -> Table:
    """As many of the columns as can be read."""
    wants = {c.name: Want(c.name, "str" if c.type == "text" else None) for c in columns}
    return readable(reader, files, wants, work) if wants else {}


def _arranged(
    sources: Sequence[ColumnSource], paths: Mapping[str, list[str]], all_names: Sequence[str]
) -> dict[str, Any]:
    """A source for each column. With a target, `features` and `targets`, as in other drafts."""

    def spec(source: ColumnSource, select: Any) -> dict[str, Any]:
        own = {"from": {split: origin({WHOLE: paths[split]}) for split in source.splits}}
        return {**(own if len(source.splits) < len(paths) else {}), "select": select, **source.keys}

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
