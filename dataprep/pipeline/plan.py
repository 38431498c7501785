"""Decides what the output holds: which examples, transformed how, in which order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dataprep.errors import DataprepError, about, choices, listing, warn
from dataprep.inputs.read import Parts
from dataprep.pipeline.divide import codes, divide
from dataprep.pipeline.spiller import Spiller
from dataprep.pipeline.transform import Transform
from dataprep.recipe import Recipe
from dataprep.splits import segments as arrange
from dataprep.splits.segments import Segment
from dataprep.store.description import Splits
from dataprep.table import Column, Field, Rows, concatenate_columns
from dataprep.table.blocks import narrow

_SHOWN = 20


@dataclass(frozen=True)
class Plan:
    columns: Mapping[str, Column]
    splits: Splits
    skipped: list[str]


def plan(
    recipe: Recipe, parts: Parts, spiller: Spiller, known: Mapping[str, Field] | None = None
) -> Plan:
    sources = []
    for name, declared in recipe.sources.items():
        columns = {part: table[name] for part, table in parts.items() if name in table}
        sources.append(Transform(name, declared, columns, spiller.threads, (known or {}).get(name)))
        sources[-1].start(spiller.work.reject)
    bad = _screen(sources, spiller) if recipe.on_error == "skip" else {}
    segments = examples = _segments(recipe, sources, bad)
    if windowed := any(source.window for source in sources):
        examples = _windows(recipe, sources, segments)
    if recipe.output.shuffle is not None:
        examples = arrange.shuffled(examples, recipe.output.shuffle)
    stored = (
        examples if recipe.output.limit is None else arrange.limited(examples, recipe.output.limit)
    )

    scattered = {s.part for s in (*segments, *stored) if windowed or not isinstance(s.rows, range)}
    for source in sources:
        for part, column in source.columns.items():
            if not column.seekable and (part in scattered or recipe.output.shard_rows):
                source.columns[part] = spiller.spill(column)
        if source.pending:
            source.finish(
                partial(_runs, segments, examples),
                lambda windows: _runs(segments, examples, windows, _training(recipe, segments)),
            )

    splits = arrange.split_table(stored, {source.name: source.columns for source in sources})
    lag = _span(sources) - 1
    columns = {
        source.name: _gather(source, stored, 0 if source.window else lag) for source in sources
    }
    return Plan(columns, splits, [why for rows in bad.values() for why in rows.values()])


def _screen(sources: list[Transform], spiller: Spiller) -> dict[str, dict[int, str]]:
    """Read every example once, to learn which are bad before any is counted or split."""
    bad: dict[str, dict[int, str]] = {}
    for source in sources:
        for part, column in source.columns.items():
            source.columns[part], reasons = spiller.screen(column, f"{source.name}/{part}")
            bad[part] = dict(sorted((reasons | bad.get(part, {})).items()))
            if len(bad[part]) == column.rows:
                raise DataprepError(f"every example is bad. The first: {bad[part][0]}")
    if reasons_given := [why for rows in bad.values() for why in rows.values()]:
        count = len(reasons_given)
        more = [f"and {count - _SHOWN:,} more, all listed in the output"] if count > _SHOWN else []
        heading = f"skipped {count:,} bad example{'s' * (count > 1)}:"
        warn("\n  ".join([heading, *reasons_given[:_SHOWN], *more]))
    return bad


def _segments(
    recipe: Recipe, sources: list[Transform], bad: Mapping[str, Mapping[int, str]]
) -> list[Segment]:
    segments = []
    for part in recipe.parts:
        table = {source.name: source.columns[part] for source in sources if part in source.columns}
        if recipe.splits is not None and part == recipe.divided:
            segments += divide(recipe.splits, part, table, bad.get(part, {}))
        else:
            whole = Segment(part, range(next(iter(table.values())).rows), (part,))
            segments += arrange.without([whole], bad)
    return segments


def _span(sources: list[Transform]) -> int:
    """How many rows one example reaches over."""
    return max((s.window.offset + s.window.size for s in sources if s.window), default=1)


def _windows(recipe: Recipe, sources: list[Transform], segments: list[Segment]) -> list[Segment]:
    """The segments, with the rows at which their windows start."""
    strides = {source.window.stride for source in sources if source.window}
    if len(strides) > 1:
        raise DataprepError(f"every window needs the same stride, but they are {listing(strides)}")
    splits = recipe.splits
    if splits is not None and splits.rows is None and splits.group is None:
        raise DataprepError(
            "windows need neighbouring rows, which a random split scatters. "
            "Split by `rows`, or name a `group` whose rows stay together."
        )
    columns = {source.name: source.columns for source in sources}
    named = [
        splits and splits.group,
        *(source.window and source.window.group for source in sources),
    ]
    groups = [name for name in dict.fromkeys(named) if isinstance(name, str)]
    for name in (name for name in groups if name not in columns):
        raise DataprepError(f"a window's group '{name}' is no source. {choices(name, columns)}")
    windows = []
    for segment in arrange.one_a_split(segments):
        own = [codes(columns[g][segment.part], g) for g in groups if segment.part in columns[g]]
        starts = arrange.window_starts(segment.rows, _span(sources), min(strides), own)
        if not len(starts):
            raise DataprepError(
                f"split '{segment.splits[0]}' has no run of {_span(sources)} rows for a window"
            )
        windows.append(replace(segment, rows=starts))
    return windows


def _training(recipe: Recipe, segments: list[Segment]) -> str:
    names = list(dict.fromkeys(name for segment in segments for name in segment.splits))
    found = names if len(names) == 1 else [n for n in names if n.lower() in ("train", "training")]
    if not found:
        folds = recipe.splits is not None and recipe.splits.folds
        raise DataprepError(
            "it learns from the split called 'train', "
            + (
                "and folds have no rows that never validate"
                if folds
                else f"but there are only {listing(names)}"
            )
            + ". Give the step its figures, or name a split 'train'."
        )
    return found[0]


def _runs(
    segments: list[Segment], examples: list[Segment], windows: bool, split: str | None = None
) -> Iterator[tuple[str, Rows]]:
    """In the input's order, so that shuffling does not change a sum's last digit."""
    for segment in examples if windows else segments:
        if split is None or split in segment.splits:
            rows = segment.rows
            yield segment.part, rows if isinstance(rows, range) else np.sort(rows)


def _gather(source: Transform, segments: list[Segment], lag: int) -> Column:
    """The source's rows in their stored order. Beside windows, it is `lag` rows behind a start."""
    pieces = []
    for part, rows in arrange.runs_of(segments):
        if (column := source.columns.get(part)) is not None:
            rows = narrow(range(lag, column.rows), rows)
            whole = isinstance(rows, range) and len(rows) == column.rows
            pieces.append(column if whole else column.pick(rows))
    with about(f"source '{source.name}'"):
        return concatenate_columns(pieces)
