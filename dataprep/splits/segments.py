"""Segments: the runs of rows in which a dataset is stored, and the splits that each belongs to."""

import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, listing, warn
from dataprep.randomness import permutation
from dataprep.ranges import parse_range, within
from dataprep.splits.overlaps import in_other_folds, is_declared, is_leak
from dataprep.table import Array, Rows
from dataprep.table.blocks import as_range, indices, narrow


@dataclass(frozen=True)
class Segment:
    part: str
    """The input that it draws on: a key of the recipe's `from` map."""
    rows: Rows
    splits: tuple[str, ...]


def bounds_of(given: Any) -> slice:
    """A split's rows, from `"0:800"`, `(0, 800)`, a slice or a range."""
    if isinstance(given, slice | range) and given.step in (None, 1):
        given = (given.start, given.stop)
    if isinstance(given, tuple | list) and len(given) == 2:
        given = ":".join("" if end in (None, "null") else str(end) for end in given)
    if not isinstance(given, str) or (bounds := parse_range(given)) is None:
        raise DataprepError(
            f"{reprlib.repr(given)} is not a range of rows. Write START:STOP, such as 0:800. "
            "For a random split, give `fractions`, such as 0.8."
        )
    return bounds


def are_fractions(splits: Mapping[str, Any]) -> bool:
    """Whether splits are given as in 0.8, "80%" or "4/5", rather than as ranges of rows."""
    fractions = [
        isinstance(given, float | Fraction)
        or (isinstance(given, str) and bool(set(given) & set(".%/")) and ":" not in given)
        for given in splits.values()
    ]
    if any(fractions) and not all(fractions):
        raise DataprepError("give every split as a fraction, or every split as a range of rows")
    return any(fractions)


def by_rows(part: str, count: int, splits: Mapping[str, Any]) -> list[Segment]:
    """The input as it lies, cut wherever a split starts or stops."""
    spans = {}
    for name, given in splits.items():
        with about(f"split '{name}'"):
            spans[name] = within(bounds_of(given), count, "rows")
    _check_overlaps(spans)
    edges = {0, count, *(edge for span in spans.values() for edge in (span.start, span.stop))}
    segments = [
        Segment(part, range(start, stop), tuple(name for name in spans if start in spans[name]))
        for start, stop in pairwise(sorted(edges))
    ]
    if unused := [segment.rows for segment in segments if not segment.splits]:
        ranges = listing(f"{rows[0]}:{rows[-1] + 1}" for rows in unused)
        warn(f"{sum(map(len, unused))} of {count} rows fall in no split: {ranges}")
    return segments


def _check_overlaps(spans: Mapping[str, range]) -> None:
    for (first, ours), (second, theirs) in combinations(spans.items(), 2):
        shared = range(max(ours.start, theirs.start), min(ours.stop, theirs.stop))
        sizes = {first: len(ours), second: len(theirs)}
        problem = (
            f"the splits {first}, {second} overlap: they share rows {shared.start}:{shared.stop}"
        )
        if is_leak(sizes, len(shared), spans):
            raise DataprepError(
                f"{problem}, so a model would be tested on rows that it has learnt from. Make one "
                "range stop where the other starts, as in 0:800 and 800:."
            )
        if shared and not (is_declared(sizes, len(shared)) or in_other_folds(first, second, spans)):
            warn(problem)


def without(segments: Sequence[Segment], bad: Mapping[str, Collection[int]]) -> list[Segment]:
    return [
        replace(segment, rows=np.setdiff1d(indices(segment.rows), list(rows), assume_unique=True))
        if (rows := bad.get(segment.part))
        else segment
        for segment in segments
    ]


def following(segment: Segment, origins: Rows, count: int) -> Segment:
    """The segment among new rows, each of which came from one of the `count` old ones."""
    rows = segment.rows
    if isinstance(rows, range) and isinstance(origins, range):
        start, stop = (
            min(max(end - origins.start, 0), len(origins)) for end in (rows.start, rows.stop)
        )
        return replace(segment, rows=range(start, stop))
    inside = np.zeros(count, bool)
    inside[indices(rows)] = True
    new_rows = np.flatnonzero(inside[indices(origins)])
    return replace(segment, rows=as_range(new_rows) if len(new_rows) else range(0))


def with_rows_before(rows: Rows, count: int) -> tuple[Rows, Array]:
    """Rising rows with the `count` before each of them, and whether each is such an added row."""
    given = indices(rows)
    added = np.minimum(np.diff(given, prepend=-1) - 1, count)
    places = np.cumsum(added + 1) - 1
    distances = places.repeat(added + 1) - np.arange(len(given) + added.sum())
    return as_range(given.repeat(added + 1) - distances), distances > 0


def training_among(names: Iterable[str]) -> str | None:
    return next((name for name in names if name.lower() in ("train", "training")), None)


def growing_among(segments: Sequence[Segment], split: str | None) -> Sequence[Segment]:
    """What `append` adds to a split: its own segments, or all if the recipe has no such split."""
    return [segment for segment in segments if split in segment.splits] or segments


def one_a_split(segments: Sequence[Segment]) -> list[Segment]:
    """A segment for each split: shared rows are repeated, and rows in no split are left out."""
    merged = []
    for name in dict.fromkeys(name for segment in segments for name in segment.splits):
        of_split = [segment for segment in segments if name in segment.splits]
        merged.append(
            Segment(of_split[0].part, _merge([segment.rows for segment in of_split]), (name,))
        )
    return merged


def shuffled(segments: Sequence[Segment], seed: int) -> list[Segment]:
    return [
        replace(s, rows=narrow(s.rows, permutation(len(s.rows), *shuffle_seeds(s, seed))))
        for s in segments
    ]


def shuffle_seeds(segment: Segment, seed: int) -> list[int | str]:
    return ["shuffle", seed, *segment.splits]


def limited(segments: Sequence[Segment], limit: int) -> list[Segment]:
    return [replace(segment, rows=segment.rows[:limit]) for segment in one_a_split(segments)]


def split_table(
    segments: Sequence[Segment], sources: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Rows]]:
    """Where each split lies in each source, given the parts that each source has."""
    places: dict[str, dict[str, list[Rows]]] = {n: {} for s in segments for n in s.splits}
    for source, parts in sources.items():
        start = 0
        for segment in (segment for segment in segments if segment.part in parts):
            stored = range(start, start := start + len(segment.rows))
            for name in segment.splits:
                places[name].setdefault(source, []).append(stored)
    table = {
        name: {s: _merge(runs) for s, runs in by_source.items()}
        for name, by_source in places.items()
    }
    for name, by_source in table.items():
        if not any(map(len, by_source.values())):
            raise DataprepError(f"split '{name}' is empty, and Fuel cannot open an empty split")
    return table


def _merge(runs: Sequence[Rows]) -> Rows:
    """One run after another, as a range if they make one."""
    runs = [run for run in runs if len(run)] or runs[:1]
    ranges = [run for run in runs if isinstance(run, range)]
    if len(ranges) == len(runs) and all(a.stop == b.start for a, b in pairwise(ranges)):
        return range(ranges[0].start, ranges[-1].stop)
    return np.concatenate([indices(run) for run in runs])


def runs_of(segments: Sequence[Segment]) -> list[tuple[str, Rows]]:
    """The rows to read from each part in turn. Neighbouring ranges merge, to be read in one go."""
    runs: list[tuple[str, Rows]] = []
    for segment in segments:
        match runs[-1:], segment.rows:
            case [(segment.part, range() as last)], range() as rows if last.stop == rows.start:
                runs[-1] = (segment.part, range(last.start, rows.stop))
            case _:
                runs.append((segment.part, segment.rows))
    return runs
