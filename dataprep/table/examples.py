"""Runs a function over a table's examples, and learns the types of what it gives."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Flag, auto
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.opened_files import Opened, recording
from dataprep.table.blocks import BLOCK_BYTES, Array, Bad, Rows, as_range, objects
from dataprep.table.cast import cast
from dataprep.table.column import Column, Picked, Table
from dataprep.table.combine import Placed, concatenate_columns
from dataprep.table.field import TEXT, Field
from dataprep.table.lists import exact_array
from dataprep.table.mapped import Mapped
from dataprep.table.spill import Spilled, Workspace
from dataprep.table.spiller import SpilledPiece, Spiller

Example = Mapping[str, Any]
Function = Callable[[Example], list[Example]]
"""Raises `DataprepError` if the example is bad, and `TypeError` if the function itself is."""

_OVERHEAD_BYTES = 200
_NO_VALUES = np.dtype(bool)
"""Stands for the type of a source whose examples have all been empty so far."""


class Change(Flag):
    """What a function did to a source, in any of its examples."""

    VALUES = auto()
    SHAPE = auto()
    NEW_LABELS = auto()
    """It gave a class number that the example did not have, and so may number them anew."""


class Made(NamedTuple):
    table: dict[str, Column]
    origins: Rows
    bad: dict[int, str]
    changes: Mapping[str, Change]
    opened: Opened


def map_examples(table: Table, function: Function, spiller: Spiller) -> Made:
    """The results are spilled, so the function sees each example once and may be slow."""
    tables, counts, start = [], [], 0
    bad: dict[int, str] = {}
    changes = defaultdict[str, Change](lambda: Change(0))
    opened: Opened = {}
    work = partial(_make_piece, function)
    for piece in spiller.in_pieces(table, work, "running python"):
        tables += piece.tables
        for path, stamp in (piece.opened or {}).items():
            opened.setdefault(path, stamp)
        counts.append(np.array(piece.notes["counts"], np.int64))
        bad |= {start + row: reason for row, reason in piece.notes["bad"]}
        start += len(counts[-1])
        for name, value in piece.notes["changes"].items():
            changes[name] |= Change(value)
    if not tables:
        first = f" The first bad one: {next(iter(bad.values()))}" if bad else ""
        raise DataprepError(f"it leaves none of the {start:,} examples.{first}")
    origins = as_range(np.arange(start).repeat(np.concatenate(counts)))
    places = Picked(next(iter(table.values())), origins)
    for other in tables:
        _require_same_sources(other, tables[0], "some examples")
    columns = {name: _merged(name, [each[name] for each in tables]) for name in tables[0]}
    placed: dict[str, Column] = {name: Placed(column, places) for name, column in columns.items()}
    return Made(placed, origins, bad, changes, opened)


def _make_piece(function: Function, table: Table, work: Workspace, threads: int) -> SpilledPiece:
    counts: list[int] = []
    bad: list[tuple[int, str]] = []
    changes = defaultdict[str, int](int)
    opened: Opened = {}
    origin = next(iter(table.values())).origin

    def results() -> Iterator[tuple[int, dict[str, Array]]]:
        values = (chain.from_iterable(column.blocks(threads)) for column in table.values())
        for row, example in enumerate(zip(*values, strict=True)):
            unread = next((each for each in example if isinstance(each, Bad)), None)
            given = dict(zip(table, example, strict=True))
            with recording(opened):
                made = unread or _call(function, given, origin, row)
            if isinstance(made, Bad):
                bad.append((row, work.reject(made.reason).reason))
                made = []
            counts.append(len(made))
            for name, value in (pair for each in made for pair in each.items()):
                changes[name] |= _change(given.get(name), value, table.get(name), changes[name])
            yield from ((row, each) for each in made)

    runs = groupby(_blocks(results(), origin), itemgetter(0))
    tables = [work.spill(fields, map(itemgetter(1), blocks)) for fields, blocks in runs]
    return SpilledPiece(tables, {"counts": counts, "bad": bad, "changes": dict(changes)}, opened)


def _change(before: Any, after: Array, column: Column | None, known: int) -> int:
    """`known` has what earlier examples showed, which need not be looked for again."""
    if column is None:
        return (Change.VALUES | Change.SHAPE).value
    before, change = np.asarray(before, column.field.dtype), Change(known)
    if before.shape != after.shape:
        change |= Change.VALUES | Change.SHAPE
    elif not change and after.size and not _same(before, after):
        change |= Change.VALUES
    if change and column.field.classes and Change.NEW_LABELS not in change:
        is_subset = after.dtype.kind in "iu" and np.isin(after, before).all()
        change |= Change(0) if is_subset or not after.size else Change.NEW_LABELS
    return change.value


def _same(first: Array, second: Array) -> bool:
    if first.dtype != second.dtype:
        return False
    return np.array_equal(first, second, equal_nan=first.dtype.kind in "fc")


def _call(
    function: Function, example: dict[str, Any], origin: Callable[[int], str], row: int
) -> list[dict[str, Array]] | Bad:
    # Copies, which the function is free to change.
    given = {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in example.items()}
    try:
        return [{name: _array(name, e[name]) for name in e} for e in function(given)]
    except DataprepError as error:
        return Bad(f"{origin(row)}: {error}")
    except TypeError as error:
        raise DataprepError(f"{origin(row)}: {error}") from error


def _array(name: str, value: Any) -> Array:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    with about(f"its result for '{name}'"):
        if np.ma.is_masked(value):
            raise DataprepError("its mask would be lost. Fill the masked values first.")
        return exact_array(value)


def _blocks(
    results: Iterator[tuple[int, dict[str, Array]]], origin: Callable[[int], str]
) -> Iterator[tuple[dict[str, Field], dict[str, Array]]]:
    """Blocks of results, each with fields that hold it and all the blocks before it."""
    fields: dict[str, Field] = {}
    held: list[dict[str, Array]] = []
    size = 0

    def block() -> tuple[dict[str, Field], dict[str, Array]]:
        columns = {n: objects([cast(each[n], f.dtype) for each in held]) for n, f in fields.items()}
        return dict(fields), columns

    for row, example in results:
        if example.keys() != fields.keys() or not example:
            _require_same_sources(example, fields or example, origin(row))
        for name, value in example.items():
            known = fields.get(name)
            if known is None or (value.dtype, value.ndim) != (known.dtype, len(known.shape)):
                dtype = value.dtype if value.size else _NO_VALUES
                of_example = Field(dtype, (None,) * value.ndim, measured=not value.ndim)
                fields[name] = _widened(
                    known or of_example, of_example, f"{origin(row)}: source '{name}'"
                )
            size += _OVERHEAD_BYTES + (len(value.item()) if _is_text(value) else value.nbytes)
        held.append(example)
        if size >= BLOCK_BYTES:
            yield block()
            held, size = [], 0
    if held:
        yield block()


def _is_text(value: Array) -> bool:
    return value.dtype == TEXT and not value.ndim


def _require_same_sources(sources: Mapping[Any, Any], first: Mapping[str, Any], place: str) -> None:
    if not sources or not all(isinstance(name, str) and "/" not in name for name in sources):
        raise DataprepError(f"{place}: the function has to return sources, named by text without /")
    if sources.keys() != first.keys():
        raise DataprepError(
            f"{place}: the function returned {listing(sources)}, but before that {listing(first)}. "
            "Every example needs the same sources."
        )


def _widened(known: Field, new: Field, subject: str) -> Field:
    """A field that holds the values of both."""
    dtypes = {known.dtype, new.dtype}
    if known.shape and TEXT in dtypes:  # An empty list may be one of text.
        dtypes.discard(_NO_VALUES)
    if len(known.shape) != len(new.shape) or len({d.kind in "ST" for d in dtypes}) > 1:
        kinds = (f"{each.type_name} with {len(each.shape)} axes" for each in (new, known))
        raise DataprepError(
            "{}: the function returned {}, but before that {}".format(subject, *kinds)
        )
    shape = tuple(a if a == b else None for a, b in zip(known.shape, new.shape, strict=True))
    return known.replace(dtype=np.result_type(*dtypes), shape=shape)


def _merged(name: str, runs: Sequence[Spilled]) -> Column:
    """The same column however the rows were cut into pieces. Sizes that differ make it ragged."""
    field = runs[0].field
    for run in runs:
        field = _widened(field, run.field, f"source '{name}'")
    field = field.replace(measured=True)
    widen = partial(cast, dtype=field.dtype)
    return concatenate_columns([r if r.field == field else Mapped(r, widen, field) for r in runs])
