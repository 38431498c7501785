"""How two datasets differ, whatever their layout, compression or sharding."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.errors import listing
from dataprep.progress import progress
from dataprep.report.keys import keys_of
from dataprep.report.kinds import kinds_of
from dataprep.report.preview import preview
from dataprep.report.summary import chosen_splits
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Field, objects
from dataprep.table.blocks import regroup
from dataprep.table.field import shape_text

_SAMPLES = 5


def differences(first: Path, second: Path, split: str | None = None) -> list[str]:
    """A sentence for each difference. In `A vs B`, A is the first dataset's."""
    with Stored(first) as a, Stored(second) as b:
        return list(_differences(a, b, split))


def _differences(a: Stored, b: Stored, only: str | None) -> Iterator[str]:
    one, other = a.description, b.description
    kinds = kinds_of(one), kinds_of(other)

    def unmatched(kind: str, name: str, in_first: bool) -> str:
        return f"{kind} {name} is only in {(a if in_first else b).path}"

    for source in {**one.fields, **other.fields}:
        if source in one.fields and source in other.fields:
            changes = _fields_differ(one.fields[source], other.fields[source])
            for change in (*changes, *_columns_differ(*(each[source].columns for each in kinds))):
                yield f"source {source}: {change}"
        else:
            yield unmatched("source", source, source in one.fields)
    for split in chosen_splits({**one.splits, **other.splits}, only, a.path):
        if split not in one.splits or split not in other.splits:
            yield unmatched("split", split, split in one.splits)
            continue
        here, there = one.splits[split], other.splits[split]
        for source in {**here, **there}:
            if source in here and source in there:
                columns = a.column(source).pick(here[source]), b.column(source).pick(there[source])
                for change in _rows_differ(*columns):
                    yield f"split {split}, {source}: {change}"
            elif source in one.fields and source in other.fields:
                yield unmatched(f"split {split}: source", source, source in here)


def _fields_differ(a: Field, b: Field) -> Iterator[str]:
    if a.dtype != b.dtype:
        yield f"dtype {a.type_name} vs {b.type_name}"
    if _shape(a) != _shape(b):
        yield f"shape {shape_text(a.shape)} vs {shape_text(b.shape)}"
    if a.axes != b.axes:
        yield f"axes [{listing(a.axes or ())}] vs [{listing(b.axes or ())}]"
    if a.rate and b.rate and a.rate != b.rate:
        yield f"sample rate {a.rate} vs {b.rate}"
    for label, (one, other) in enumerate(zip_longest(a.classes or (), b.classes or ())):
        if one != other:
            yield f"classes differ, first at label {label}: {one!r} vs {other!r}"
            break


def _columns_differ(a: tuple[str, ...] | None, b: tuple[str, ...] | None) -> Iterator[str]:
    """Many files name no columns, and a lone column goes by the name of its source."""
    if a and b and a != b and max(len(a), len(b)) > 1:
        at, (one, other) = next(
            each for each in enumerate(zip_longest(a, b)) if len({*each[1]}) > 1
        )
        yield f"columns differ, first at {at}: {one!r} vs {other!r}"


def _shape(field: Field) -> tuple[int | None, ...]:
    """Fuel does not record which axes of a ragged source are fixed, so that is no difference."""
    return (None,) * len(field.shape) if field.ragged else field.shape


def _rows_differ(a: Column, b: Column) -> Iterator[str]:
    if a.rows != b.rows:
        yield f"{a.rows:,} vs {b.rows:,} rows"
    kinds = {a.field.dtype.kind, b.field.dtype.kind}
    if _shape(a.field) != _shape(b.field) or (len(kinds) > 1 and kinds & {"S", "T"}):
        yield "values not compared, since their shapes or types do not match"
        return
    common = a.field.replace(dtype=np.result_type(a.field.dtype, b.field.dtype))
    shared, size = range(min(a.rows, b.rows)), min(a.block_rows, b.block_rows)
    count = 0
    samples: list[int] = []
    blocks = (regroup(column.read(shared), size) for column in (a, b))
    with progress("comparing", len(shared)) as advance:
        for start, one, other in zip(shared[::size], *blocks, strict=True):
            unequal = np.flatnonzero(_keys(one, common) != _keys(other, common)) + start
            count += len(unequal)
            samples += unequal[: _SAMPLES - len(samples)].tolist()
            advance(len(one))
    if count:
        first = range(samples[0], samples[0] + 1)
        yield (
            f"different values in {count:,} of {len(shared):,} rows, first at {listing(samples)}; "
            f"row {first.start}{_first_change(a.take(first)[0], b.take(first)[0], common)}"
        )


def _keys(block: Array, field: Field) -> Array:
    if field.ragged:
        return keys_of(objects([_comparable(row, field) for row in block]), field)
    return keys_of(_comparable(block, field), field)


def _comparable(values: Array, field: Field) -> Array:
    """NaN has many bit patterns: the result of 0/0 is not `np.nan`'s."""
    values = values.astype(field.dtype, copy=False)
    return np.where(np.isnan(values), np.nan, values) if field.dtype.kind == "f" else values


def _first_change(one: Any, other: Any, field: Field) -> str:
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return f" has shape {shape_text(one.shape)} vs {shape_text(other.shape)}"
    value = Field(field.dtype)
    position = (_keys(one.ravel(), value) != _keys(other.ravel(), value)).argmax()
    place = tuple(map(int, np.unravel_index(position, one.shape)))
    where = f" at {list(place)}" if one.size > 1 else ""
    return f"{where} is {preview(one[place])} vs {preview(other[place])}"
