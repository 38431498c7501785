"""How two datasets differ, whatever their layout, compression or sharding."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dataprep.errors import listing
from dataprep.progress import Advance, progress
from dataprep.report.kinds import kinds_of
from dataprep.report.preview import preview
from dataprep.report.searching import pick
from dataprep.report.summary import chosen_splits
from dataprep.store.libraries import versions_in
from dataprep.store.reader import Stored
from dataprep.table import Array, Field, objects
from dataprep.table.blocks import indices
from dataprep.table.equality import UNPAIRED, Hashes, combined, hashes, pair_the_rest, pair_up
from dataprep.table.field import shape_text

_SAMPLES = 5


class RowCounts(NamedTuple):
    """A row may both have changed and have moved to another split."""

    added: int = 0
    removed: int = 0
    changed: int = 0
    moved: int = 0

    def __str__(self) -> str:
        return "rows: {:,} added, {:,} removed, {:,} changed, {:,} moved to another split".format(
            *self
        )


class Differences(NamedTuple):
    sentences: list[str]
    """In `A vs B`, A is the first dataset's."""
    rows: RowCounts


def differences(first: Path, second: Path, split: str | None = None) -> Differences:
    """What would have to happen to the first dataset to make it the second."""
    with Stored(first) as a, Stored(second) as b:
        a, b = a.decoded(), b.decoded()
        splits = chosen_splits({**a.description.splits, **b.description.splits}, split, a.path)
        sentences, counts = _rows_differ(a, b, splits)
        summary = [str(counts)] * any(counts)
        sentences = [*_schemas_differ(a, b, splits), *sentences, *summary]
        # Library versions may explain a difference, but are not one by themselves.
        return Differences([*sentences, *_libraries_differ(a, b)] if sentences else [], counts)


def _libraries_differ(a: Stored, b: Stored) -> Iterator[str]:
    records = a.description.record, b.description.record
    one, other = (versions_in(record.attachments if record else {}) for record in records)
    for library in sorted(one.keys() & other.keys()):
        if one[library] != other[library]:
            yield f"made with {library} {one[library]} vs {other[library]}"


def _schemas_differ(a: Stored, b: Stored, splits: list[str]) -> Iterator[str]:
    one, other = a.description, b.description
    kinds = kinds_of(one), kinds_of(other)

    def unmatched(kind: str, name: str, in_first: bool) -> str:
        return f"{kind} {name} is only in {(a if in_first else b).path}"

    for source in {**one.fields, **other.fields}:
        if source in one.fields and source in other.fields:
            changes = _fields_differ(one.fields[source], other.fields[source])
            for change in (*changes, *_columns_differ(*(each[source].columns for each in kinds))):
                yield f"source {source}: {change}"
            if _common(one.fields[source], other.fields[source]) is None:
                yield f"source {source}: values not compared, since shapes or types do not match"
        else:
            yield unmatched("source", source, source in one.fields)
    for split in splits:
        if split not in one.splits or split not in other.splits:
            yield unmatched("split", split, split in one.splits)
            continue
        here, there = one.splits[split], other.splits[split]
        for source in sorted((here.keys() ^ there.keys()) & {*one.fields} & {*other.fields}):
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
    """Many files name no columns, and a single column is named after its source."""
    if a and b and a != b and max(len(a), len(b)) > 1:
        at, (one, other) = next(
            each for each in enumerate(zip_longest(a, b)) if len({*each[1]}) > 1
        )
        yield f"columns differ, first at {at}: {one!r} vs {other!r}"


def _shape(field: Field) -> tuple[int | None, ...]:
    """Fuel does not record which axes of a ragged source are fixed, so that is no difference."""
    return (None,) * len(field.shape) if field.ragged else field.shape


def _common(a: Field, b: Field) -> Field | None:
    """The field in which the values of both can be compared."""
    kinds = {a.dtype.kind, b.dtype.kind}
    if _shape(a) != _shape(b) or (len(kinds) > 1 and kinds & {"S", "T"}):
        return None
    return a.replace(dtype=np.result_type(a.dtype, b.dtype))


def _rows_differ(a: Stored, b: Stored, wanted: list[str]) -> tuple[list[str], RowCounts]:
    one, other = a.description, b.description
    fields = {
        source: common
        for source, field in one.fields.items()
        if source in other.fields and (common := _common(field, other.fields[source]))
    }
    if not fields:
        return [], RowCounts()
    splits = {
        name: {*one.splits.get(name, fields)} & {*other.splits.get(name, fields)}
        for name in {**one.splits, **other.splits}
    }
    with progress("comparing", sum(one.rows[s] + other.rows[s] for s in fields)) as advance:
        old, new = (HashedRows.read(each, splits, fields, advance) for each in (a, b))
    partners, names = match(old, new), list(splits)
    old_wanted, new_wanted = (
        np.isin(each.split, [names.index(name) for name in wanted]) for each in (old, new)
    )
    before = np.flatnonzero(partners != UNPAIRED)
    before = before[old_wanted[before] | new_wanted[partners[before]]]
    after = partners[before]
    added = new_wanted & ~np.isin(np.arange(len(new.row)), after)
    removed = old_wanted & (partners == UNPAIRED)
    moved = old.split[before] != new.split[after]
    changed = np.zeros(len(before), bool)
    sentences = []
    for number, name in enumerate(names):
        inside = old.split[before] == number
        for rows, chosen, what in ((new, added, "added"), (old, removed, "removed")):
            if len(listed := rows.row[chosen & (rows.split == number)]):
                sentences.append(f"split {name}: {_some_rows(listed, what)}")
        for target in np.unique(new.split[after[inside & moved]]):
            listed = old.row[before[inside & (new.split[after] == target)]]
            sentences.append(f"split {name}: {_some_rows(listed, f'moved to {names[target]}')}")
        # If rows were added or removed, equal rows may be matched out of order.
        if (np.diff(after[inside]) < 0).any() and not (moved.any() or added.any() or removed.any()):
            sentences.append(f"split {name}: its rows are in another order")
        for source in (s for s in fields if s in splits[name] and s in one.splits.get(name, ())):
            having = [n for n, each in enumerate(names) if source in splits[each]]
            unequal = old.hashes[source][before] != new.hashes[source][after]
            unequal &= inside & np.isin(new.split[after], having)
            if len(pairs := np.flatnonzero(unequal)):
                changed |= unequal
                listed, partner = old.row[before[pairs]], after[pairs[0]]
                first = _example(a, name, source, listed[0])
                second = _example(b, names[new.split[partner]], source, new.row[partner])
                sentences.append(
                    f"split {name}, {source}: different values in {len(pairs):,} of "
                    f"{inside.sum():,} rows, first at {listing(listed[:_SAMPLES])}; "
                    f"row {listed[0]}{_first_change(first, second, fields[source])}"
                )
    counts = new.count(added), *map(old.count, (removed, before[changed], before[moved]))
    return sentences, RowCounts(*counts)


def _some_rows(rows: Array, what: str) -> str:
    return f"{len(rows):,} row{'s' * (len(rows) > 1)} {what}, first at {listing(rows[:_SAMPLES])}"


def _example(stored: Stored, split: str, source: str, row: int) -> Any:
    column = stored.column(source).pick(stored.description.splits[split][source])
    return column.take(range(row, row + 1))[0]


def _first_change(one: Any, other: Any, field: Field) -> str:
    one, other = np.asarray(one), np.asarray(other)
    if one.shape != other.shape:
        return f" has shape {shape_text(one.shape)} vs {shape_text(other.shape)}"
    value = Field(field.dtype)
    position = (
        verbatim_hashes(one.ravel(), value) != verbatim_hashes(other.ravel(), value)
    ).argmax()
    place = tuple(map(int, np.unravel_index(position, one.shape)))
    at_index = f" at {list(place)}" if one.size > 1 else ""
    return f"{at_index} is {preview(one[place])} vs {preview(other[place])}"


@dataclass(frozen=True)
class HashedRows:
    """The rows of a dataset's splits, one split after another."""

    split: Array
    """The number of each row's split."""
    row: Array
    """Counted from the start of its split."""
    stored_row: Array
    """Its number in the file, which identifies a row that is in several splits, as with folds."""
    hashes: Mapping[str, Hashes]
    """By source. They are 0 in a split that is not compared by that source."""

    @classmethod
    def read(
        cls,
        stored: Stored,
        splits: Mapping[str, Collection[str]],
        fields: Mapping[str, Field],
        advance: Advance,
    ) -> "HashedRows":
        """`splits` has the sources to compare each by, and `fields` their common types."""
        places = [stored.description.splits.get(name, {}) for name in splits]
        rows = [indices(next(iter(sources.values()), range(0))) for sources in places]
        lengths = [len(each) for each in rows]
        by_source = {}
        for source, field in fields.items():
            of_all = [np.empty(0, np.uint64)]
            for block in stored.column(source).blocks():
                of_all.append(verbatim_hashes(block, field))
                advance(len(block))
            stored_hashes = np.concatenate(of_all)
            by_source[source] = np.concatenate(
                [
                    pick(stored_hashes, place[source])
                    if source in compared and source in place
                    else np.zeros(length, np.uint64)
                    for compared, place, length in zip(
                        splits.values(), places, lengths, strict=True
                    )
                ]
            )
        split = np.arange(len(splits), dtype=np.uint64).repeat(lengths)
        counted = np.concatenate([np.arange(length) for length in lengths])
        return cls(split, counted, np.concatenate(rows), by_source)

    def count(self, chosen: Array) -> int:
        return len(np.unique(self.stored_row[chosen]))


def verbatim_hashes(block: Array, field: Field) -> Hashes:
    if field.ragged:
        block = objects([example.astype(field.dtype, copy=False) for example in block])
    return hashes(block if field.ragged else block.astype(field.dtype, copy=False), verbatim=True)


def match(old: HashedRows, new: HashedRows) -> Array:
    """For each old row, the new row that it became, or `UNPAIRED`.

    That is an equal row; or else one that is equal in a source that tells rows apart, such as an id
    or a picture; or else the row in its place.
    """
    whole = combined(old.hashes.values()), combined(new.hashes.values())
    partners = pair_up(combined([whole[0], old.split]), combined([whole[1], new.split]))
    pair_the_rest(partners, *whole)
    if (partners != UNPAIRED).all():
        return partners
    identifying = [name for name in old.hashes if _identifies_rows(name, old, new)]
    for name in identifying:
        first, second = old.hashes[name], new.hashes[name]
        pair_the_rest(partners, combined([first, old.split]), combined([second, new.split]))
        pair_the_rest(partners, first, second)
    if len(identifying) < 2:  # A row with both another id and another picture is another row.
        _pair_by_position(partners, old, new)
    return partners


def _identifies_rows(source: str, *both: HashedRows) -> bool:
    """Whether nearly every row has a unique value, and some values are in both datasets."""
    distinct = [np.unique(rows.hashes[source]) for rows in both]
    return bool(np.isin(distinct[0], distinct[1]).any()) and all(
        10 * len(values) >= 9 * len(np.unique(rows.stored_row))
        for values, rows in zip(distinct, both, strict=True)
    )


def _pair_by_position(partners: Array, old: HashedRows, new: HashedRows) -> None:
    """Pair unmatched rows at equal offsets from the last pair, or from the split's start."""
    rows = np.arange(len(partners))
    anchored = (partners != UNPAIRED) & (new.split[partners] == old.split)
    places = np.where(anchored, partners, new.split.searchsorted(old.split))
    anchors = np.maximum.accumulate(np.where(anchored | (old.row == 0), rows, 0))
    places = places[anchors] + rows - anchors
    free = np.ones(len(new.row) + len(rows), bool)
    free[partners[partners != UNPAIRED]] = free[len(new.row) :] = False
    rows = np.flatnonzero((partners == UNPAIRED) & free[places])
    rows = rows[new.split[places[rows]] == old.split[rows]]
    rows = rows[np.unique(places[rows], return_index=True)[1]]
    partners[rows] = places[rows]
