"""Counts of classes where a row may have several: in masks, labels of boxes and multi-hot rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dataprep.report.kinds import SourceKind
from dataprep.report.labels import MOST_CLASSES, SAMPLE_ROWS, SAMPLED_CLASSES
from dataprep.report.model import Stats
from dataprep.report.preview import class_name
from dataprep.table import Array

TALLIED = ("mask", "labels", "multi_hot")
_PIECE_VALUES = 1 << 19


@dataclass
class LabelTally:
    """Each count is by label."""

    values: Counter[int] = field(default_factory=Counter)
    """How many pixels or objects have it."""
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
            for label, own in zip(map(int, distinct), np.split(order, edges[1:]), strict=True):
                new = rows[own][np.diff(rows[own], prepend=last_row.get(label, -1)) > 0]
                last_row[label] = int(rows[own[-1]])
                tally.values[label] += int(lengths[own].sum())
                tally.rows[label] += len(new)
                tally._remember(label, (new[:SAMPLE_ROWS] + first_row).tolist())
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
    found = {label for tally in tallies.values() for label in tally.values}
    labels = sorted({*found, *range(len(classes or ()))} - {kind.ignore})
    names = {label: class_name(label, classes) for label in labels}

    def by_name(counts: Counter[int]) -> dict[str, int]:
        named = dict.fromkeys(names.values(), 0)
        for label, name in names.items():
            named[name] += counts[label]
        return named

    sampled = [label for label in labels if label in found][:SAMPLED_CLASSES]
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
