"""Turns a recipe's `splits` into segments."""

from collections.abc import Collection
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, listing, warn
from dataprep.progress import note
from dataprep.recipe.model import Splits
from dataprep.splits.assign import assign
from dataprep.splits.segments import Segment, by_rows, without
from dataprep.table import Array, Bad, Column, Table
from dataprep.table.blocks import indices


def divide(splits: Splits, part: str, table: Table, bad: Collection[int]) -> list[Segment]:
    count = next(iter(table.values())).rows
    if splits.rows is not None:
        return without(by_rows(part, count, splits.rows), {part: bad})
    (whole,) = without([Segment(part, range(count), ())], {part: bad})
    rows = indices(whole.rows)
    classes, groups = (
        None if name is None else _renumber(codes(table[name], name)[rows])
        for name in (splits.stratify, splits.group)
    )
    dealt = assign(len(rows), splits.shares, splits.seed, classes, groups)
    names = _names(splits)
    segments = [Segment(part, rows[dealt == number], own) for number, own in enumerate(names)]
    for segment in (segment for segment in segments if not len(segment.rows)):
        raise DataprepError(
            f"split '{segment.splits[0]}' is empty: {len(rows)} rows are too few for its share"
        )
    if classes is not None and splits.stratify is not None:
        _warn_of_small_classes(table[splits.stratify], rows, classes, dealt, len(names))
    if groups is not None:
        sizes = (f"{s.splits[0]} {len(s.rows):,} ({len(s.rows) / len(rows):.1%})" for s in segments)
        note(f"rows after grouping by {splits.group}: {listing(sizes)}")
    return segments


def _names(splits: Splits) -> list[tuple[str, ...]]:
    """For each share, the splits that hold it, with its own first."""
    folds = range(splits.folds or 0)
    return [(name,) for name in splits.fractions or ()] or [
        (f"valid_{fold}", *(f"train_{other}" for other in folds if other != fold)) for fold in folds
    ]


def codes(column: Column, name: str) -> Array:
    """A number for each row, the same for equal examples."""
    seen: dict[Any, int] = {}
    result, start = np.empty(column.rows, np.int64), 0
    with about(f"source '{name}'"):
        for block in column.blocks():
            keys = _keys(block)
            result[start : start + len(keys)] = [seen.setdefault(key, len(seen)) for key in keys]
            start += len(keys)
    return result


def _keys(block: Array) -> list[Any]:
    if block.dtype == object:
        return [None if isinstance(row, Bad) else _keys(np.array([row]))[0] for row in block]
    if block.dtype.kind in "fc":  # NaN must equal itself, and -0.0 equals 0.0.
        block = (block + 0).astype(str)
    if block.size == len(block):
        return list(block.ravel().tolist())
    return [tuple(row) for row in block.reshape(len(block), -1).tolist()]


def _renumber(numbers: Array) -> Array:
    """Close the gaps that dropped rows leave."""
    return np.asarray(np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def _warn_of_small_classes(
    labels: Column, rows: Array, classes: Array, dealt: Array, splits: int
) -> None:
    present = np.zeros((classes.max() + 1, splits), bool)
    present[classes, dealt] = True
    if small := np.flatnonzero(~present.all(axis=1)).tolist():
        _, firsts = np.unique(classes, return_index=True)
        shown = [_label(labels, int(rows[firsts[number]])) for number in small[:12]]
        warn(
            f"too small to divide among all {splits} splits: class "
            + listing([*shown, *small[12:]])
        )


def _label(labels: Column, row: int) -> str:
    value = np.asarray(next(labels.read(range(row, row + 1)))[0]).squeeze()
    if (names := labels.field.classes) is None:
        return str(value)
    return names[int(value.argmax() if value.ndim else value)]
