"""The one pass over a source: a hash for each row, and statistics for each split."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from dataprep.duplicates.chance import blank_among, of_one_value
from dataprep.progress import Advance
from dataprep.report.kinds import SourceKind
from dataprep.report.labels import MOST_CLASSES, SAMPLE_ROWS, SAMPLED_CLASSES
from dataprep.report.model import Numbers, Stats
from dataprep.report.preview import class_name
from dataprep.report.searching import pieces, within_span
from dataprep.table import Array, Column, Field, Rows
from dataprep.table.blocks import BLOCK_BYTES, map_blocks
from dataprep.table.equality import Hashes, hashes
from dataprep.table.memory import reuse_freed_memory
from dataprep.table.moments import Moments

_MOST_CHANNELS = 256
_PIECE_VALUES = 1 << 19
"""Copies of this size stay in the processor's cache, and their memory is reused."""


@dataclass(frozen=True)
class Scan:
    row_hashes: Hashes
    blank: Array
    stats: dict[str, Stats]


def channel_axis(field: Field, kind: SourceKind) -> int | None:
    """The axis of an example that has statistics of its own: colours, or a table's columns."""
    shape = field.shape
    if kind.name in ("mask", "labels", "tokens") or (kind.name == "sound" and len(shape) == 1):
        axes = []
    elif kind.columns and len(kind.columns) > 1:
        axes = [len(shape) - 1]
    elif field.axes and "channel" in field.axes[1 : len(shape) + 1]:
        axes = [field.axes[1:].index("channel")]
    elif len(shape) == 3 and not any(field.axes or ()):
        axes = [axis for axis in (0, 2) if shape[axis] in (1, 3, 4)]
    else:
        axes = [0] if len(shape) == 1 and shape != (1,) else []
    return next((axis for axis in axes if 0 < (shape[axis] or 0) <= _MOST_CHANNELS), None)


def by_channel(block: Array, field: Field, kind: SourceKind) -> Array:
    """A block's values, in the shape (channels, values), and contiguous, for speed."""
    axis = channel_axis(field, kind)
    channels = 1 if axis is None else field.fixed_shape[axis]
    if field.ragged:
        parts = [np.moveaxis(example, axis or 0, 0).reshape(channels, -1) for example in block]
        return np.ascontiguousarray(np.concatenate(parts, axis=1))
    block = block if axis is None else np.moveaxis(block, axis + 1, 0)
    return np.ascontiguousarray(block).reshape(channels, -1)


@dataclass
class _Measured:
    """The statistics of some rows of one split."""

    moments: dict[str, Moments]
    """Of the `values`, and of the `lengths`."""
    tally: "LabelTally"

    def add(self, later: "_Measured") -> None:
        for quantity, moments in later.moments.items():
            earlier = self.moments.get(quantity)
            self.moments[quantity] = moments if earlier is None else moments.merge(earlier)
        self.tally.add(later.tally)


def scan(
    column: Column,
    kind: SourceKind,
    splits: Mapping[str, Rows],
    verbatim: bool,
    threads: int,
    advance: Advance,
) -> Scan:
    field, everything = column.field, range(column.rows)
    row_hashes, one_value = np.empty(column.rows, np.uint64), np.zeros(column.rows, bool)
    step = max(_piece_values(field.dtype) * field.dtype.itemsize // max(column.row_bytes, 1), 1)

    def measure(block: Array, rows: Rows, first_row: int) -> _Measured:
        parts: dict[str, list[Moments]] = defaultdict(list)
        tally = LabelTally()
        for start, piece in pieces(block, rows, step):
            for quantity, values in quantities(piece, field, kind):
                parts[quantity] += _measure(values)
            if kind.name in TALLIED:
                tally.add(LabelTally.of(piece, kind, first_row + start))
        return _Measured(
            {q: reduce(Moments.merge, each) for q, each in parts.items() if each}, tally
        )

    def examine(start: int) -> tuple[int, dict[str, _Measured]]:
        span = everything[start : start + column.block_rows]
        block = column.take(span)
        row_hashes[span.start : span.stop] = hashes(block, verbatim)
        one_value[span.start : span.stop] = of_one_value(block)
        return len(span), {
            split: measure(block, within_span(rows, span), bisect_left(rows, start))
            for split, rows in splits.items()
        }

    reuse_freed_memory()
    totals = {split: _Measured({}, LabelTally()) for split in splits}
    starts, block_bytes = everything[:: column.block_rows], column.block_rows * column.row_bytes
    for count, measured in map_blocks(examine, starts, threads, block_bytes):
        for split, of_split in measured.items():
            totals[split].add(of_split)
        advance(count)
    stats = {split: _stats(total.moments, field, kind) for split, total in totals.items()}
    if kind.name in TALLIED:
        tallies = {split: total.tally for split, total in totals.items()}
        stats = with_tallies(stats, tallies, kind, field.classes)
    return Scan(row_hashes, blank_among(one_value), stats)


def quantities(block: Array, field: Field, kind: SourceKind) -> Iterator[tuple[str, Array]]:
    """What there is to measure in a block, each in the shape (channels, values)."""
    if field.dtype.kind in "biuf":
        yield "values", by_channel(block, field, kind)
    if field.ragged:
        yield "lengths", np.array([[len(x) if kind.name == "boxes" else x.size for x in block]])
    elif field.dtype.kind in "ST":
        yield "lengths", np.strings.str_len(block).reshape(1, -1)


def _piece_values(dtype: np.dtype[Any]) -> int:
    """uint8 is measured in place, a block at a time. Other types are copied as float64."""
    return BLOCK_BYTES if dtype == np.uint8 else _PIECE_VALUES


def _measure(values: Array) -> list[Moments]:
    """The moments of each piece of an array of shape (channels, values)."""
    step = max(_piece_values(values.dtype) // len(values), 1)
    starts = range(0, values.shape[1], step)
    return [Moments.of(values[:, start : start + step]) for start in starts]


def _numbers(moments: Moments) -> list[Numbers]:
    """Each channel's moments as plain Python values."""
    kind = float if moments.low.dtype.kind == "f" else int
    columns = (moments.low, moments.high, moments.mean, moments.std, moments.nan, moments.inf)
    return [
        Numbers(kind(low), kind(high), float(mean), float(std), int(nan), int(inf))
        if finite
        else Numbers(nan=int(nan), inf=int(inf))
        for finite, low, high, mean, std, nan, inf in zip(moments.finite, *columns, strict=True)
    ]


def _stats(totals: Mapping[str, Moments], field: Field, kind: SourceKind) -> Stats:
    lengths = _numbers(totals["lengths"])[0] if "lengths" in totals else None
    if (values := totals.get("values")) is None:
        return Stats(lengths=lengths)
    channels = None
    if channel_axis(field, kind) is not None:
        numbers, names = _numbers(values), kind.columns
        if names is None or len(set(names)) != len(numbers):
            names = tuple(map(str, range(len(numbers))))
        channels = dict(zip(names, numbers, strict=True))
    (overall,) = _numbers(values.across_channels())
    return Stats(**vars(overall), channels=channels, lengths=lengths)


TALLIED = ("mask", "labels", "multi_hot")


@dataclass
class LabelTally:
    """Counts for each label, in some rows of one split."""

    values: Counter[int] = field(default_factory=Counter)
    """How many pixels or objects have each label."""
    rows: Counter[int] = field(default_factory=Counter)
    first_rows: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    valid: bool = True
    """False once a value turns out to be no label, or there are too many labels to count."""

    @classmethod
    def of(cls, block: Array, kind: SourceKind, first_row: int) -> "LabelTally":
        """Count a block that starts at `first_row` of its split."""
        tally = cls()
        if kind.name == "multi_hot":
            if not np.isin(block, (0, 1)).all():
                return cls(valid=False)
            flat, sizes = np.nonzero(block)[1], np.count_nonzero(block, axis=1)
        elif block.dtype == object and len(block) > 1:
            flat = np.concatenate([example.ravel() for example in block])
            sizes = np.array([example.size for example in block])
        else:
            flat = (block[0] if block.dtype == object else block).ravel()
            sizes = np.full(len(block), len(flat) // len(block))
        ends = sizes.cumsum()
        last_row: dict[int, int] = {}  # A large row is in several pieces, and counts once.
        for start in range(0, len(flat), _PIECE_VALUES):
            labels, rows, lengths = _runs(flat[start : start + _PIECE_VALUES], ends - start)
            if not _whole(labels):
                return cls(valid=False)
            order = np.argsort(labels, kind="stable")
            distinct, edges = np.unique(labels[order], return_index=True)
            if len(tally.values.keys() | distinct.tolist()) > MOST_CLASSES:
                return cls(valid=False)
            for label, label_runs in zip(
                map(int, distinct), np.split(order, edges[1:]), strict=True
            ):
                new_rows = rows[label_runs][
                    np.diff(rows[label_runs], prepend=last_row.get(label, -1)) > 0
                ]
                last_row[label] = int(rows[label_runs[-1]])
                tally.values[label] += int(lengths[label_runs].sum())
                tally.rows[label] += len(new_rows)
                tally._remember(label, (new_rows[:SAMPLE_ROWS] + first_row).tolist())
        return tally

    def add(self, later: "LabelTally") -> None:
        self.valid &= later.valid and len(self.values) <= MOST_CLASSES
        if self.valid:
            self.values.update(later.values)
            self.rows.update(later.rows)
            for label, rows in later.first_rows.items():
                self._remember(label, rows)

    def _remember(self, label: int, rows: list[int]) -> None:
        self.first_rows[label] = (self.first_rows[label] + rows)[:SAMPLE_ROWS]


def _whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool(
        (np.isfinite(values) & (values == values.round())).all()
    )


def _runs(values: Array, row_ends: Array) -> tuple[Array, Array, Array]:
    """The value, row and length of each run of equal values in a row. A mask has few runs."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    is_start[row_ends[(row_ends > 0) & (row_ends < len(values))]] = True
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=len(values))
    return values[starts], row_ends.searchsorted(starts, "right"), lengths


def with_tallies(
    stats: Mapping[str, Stats],
    tallies: Mapping[str, LabelTally],
    kind: SourceKind,
    classes: tuple[str, ...] | None,
) -> dict[str, Stats]:
    """Each split's statistics with its counts. All list the same classes, in order of label."""
    if not all(tally.valid for tally in tallies.values()):
        return dict(stats)
    present = {label for tally in tallies.values() for label in tally.values}
    labels = sorted({*present, *range(len(classes or ()))} - {kind.ignore})
    names = {label: class_name(label, classes) for label in labels}

    def by_name(counts: Counter[int]) -> dict[str, int]:
        named = dict.fromkeys(names.values(), 0)
        for label, name in names.items():
            named[name] += counts[label]
        return named

    sampled = [label for label in labels if label in present][:SAMPLED_CLASSES]
    return {
        split: replace(
            stats[split],
            classes=by_name(tally.rows),
            class_rows={names[label]: tally.first_rows[label] for label in sampled},
            objects=by_name(tally.values) if kind.name == "labels" else None,
            pixels=by_name(tally.values) if kind.name == "mask" else None,
            ignored=None if kind.ignore is None else tally.values[kind.ignore],
        )
        for split, tally in tallies.items()
    }
