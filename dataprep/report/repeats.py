"""Examples and groups that recur: across splits, within one, or with different labels."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from dataprep.errors import DataprepError, choices
from dataprep.report.kinds import recipe_part
from dataprep.report.labels import is_single_value, label_sources, named_like_group
from dataprep.report.model import Conflict, Duplicates, GroupLeak, Leak, Overlap
from dataprep.report.preview import label_text
from dataprep.report.searching import find_in_sorted, first_rows, pick, pieces, sorted_hashes
from dataprep.splits.overlaps import in_other_folds, is_declared
from dataprep.store.description import Description, Splits
from dataprep.table import Array, Column, Rows
from dataprep.table.blocks import narrow
from dataprep.table.equality import Hashes

SAMPLES = 6

RowsBySplit = Mapping[str, Rows]


def pairs_to_compare(splits: RowsBySplit) -> list[tuple[str, str]]:
    """Every two splits but those that overlap by design: other folds, or a union and its part."""

    def by_design(first: str, second: str) -> bool:
        if in_other_folds(first, second, splits):
            return True
        sizes = {name: len(splits[name]) for name in (first, second)}
        shared = _count_shared(splits[first], splits[second])
        return is_declared(sizes, shared)

    return [pair for pair in combinations(splits, 2) if not by_design(*pair)]


def find_overlaps(splits: Splits) -> Iterator[Overlap]:
    most: dict[tuple[str, str], int] = {}
    for source in dict.fromkeys(name for sources in splits.values() for name in sources):
        rows = {split: sources[source] for split, sources in splits.items() if source in sources}
        for pair in pairs_to_compare(rows):
            most[pair] = max(most.get(pair, 0), _count_shared(rows[pair[0]], rows[pair[1]]))
    return (Overlap(pair, count) for pair, count in most.items() if count)


def _count_shared(first: Rows, second: Rows) -> int:
    if isinstance(first, range):
        if isinstance(second, range):
            return len(range(max(first.start, second.start), min(first.stop, second.stop)))
        return int(second.searchsorted(first.stop) - second.searchsorted(first.start))
    if isinstance(second, range):
        return _count_shared(second, first)
    return int(np.isin(first, second, kind="table").sum())


def find_leaks(
    source: str, row_hashes: Hashes, splits: RowsBySplit, first: str, second: str
) -> Leak:
    known, _ = sorted_hashes(row_hashes, splits[first])
    count = 0
    samples: list[tuple[int, int]] = []
    for start, piece in pieces(row_hashes, splits[second]):
        matches, _ = find_in_sorted(known, piece)
        count += len(matches)
        for row in matches[: SAMPLES - len(samples)].tolist():
            samples.append((first_rows(row_hashes, splits[first], piece[row])[0], start + row))
    return Leak(source, (first, second), count, samples)


def is_beyond_chance(leak: Leak, row_hashes: Hashes, splits: RowsBySplit) -> bool:
    """Whether rows match across the splits far more often than they do within the first."""
    first, second = (splits[name] for name in leak.splits)
    _, is_first = sorted_hashes(row_hashes, first)
    with_twin = len(first) - np.count_nonzero(is_first & np.append(is_first[1:], True))
    expected = len(second) * with_twin / max(len(first), 1)
    return bool(leak.rows >= 2 * expected + np.clip(len(second) / 2, 3, 10))


def find_duplicates(source: str, row_hashes: Hashes, split: str, rows: Rows) -> Duplicates:
    rising, is_first = sorted_hashes(row_hashes, rows)
    twins = [first_rows(row_hashes, rows, key, 2) for key in repeated(rising, is_first)[:SAMPLES]]
    return Duplicates(source, split, int((~is_first).sum()), sorted((a, b) for a, b in twins))


def repeated(rising: Hashes, is_first: Array) -> Hashes:
    """Each hash that occurs more than once, given what `sorted_hashes` returns."""
    return np.asarray(rising[:-1][is_first[:-1] & ~is_first[1:]])


def find_conflicts(
    source: str, row_hashes: Hashes, label: str, labels: Array, splits: Splits
) -> Conflict:
    """Compare each repeated example's label with that of its first occurrence."""
    repeated_hashes = repeated(*sorted_hashes(row_hashes, range(len(row_hashes))))
    expected, is_seen = (
        np.empty(len(repeated_hashes), labels.dtype),
        np.zeros(len(repeated_hashes), bool),
    )
    counted = np.zeros(len(row_hashes), bool)  # A row that is in several splits counts once.
    labelled = {name: rows for name, rows in splits.items() if source in rows and label in rows}
    samples: dict[int, tuple[str, int]] = {}
    for split, rows in labelled.items():
        for start, piece in pieces(row_hashes, rows[source]):
            span = slice(start, start + len(piece))
            matches, slots = find_in_sorted(repeated_hashes, piece)
            row_labels = pick(labels, rows[label][span])[matches]
            first_seen = np.flatnonzero(~is_seen[slots])
            first_seen = first_seen[np.unique(slots[first_seen], return_index=True)[1]]
            expected[slots[first_seen]], is_seen[slots] = row_labels[first_seen], True
            wrong = matches[row_labels != expected[slots]]
            counted[narrow(rows[source][span], wrong)] = True
            for row in wrong[: SAMPLES - len(samples)].tolist():
                samples.setdefault(int(piece[row]), (split, start + row))

    def first_occurrence(key: int) -> tuple[str, int]:
        return next(
            (split, row)
            for split, rows in labelled.items()
            for row in first_rows(row_hashes, rows[source], key)
        )

    pairs = [(first_occurrence(key), place) for key, place in samples.items()]
    return Conflict(source, label, int(counted.sum()), pairs)


def group_sources(description: Description, named: Sequence[str]) -> list[str]:
    """The `named` sources, or else those that most likely hold a patient, speaker or the like."""
    fields = description.fields
    if unknown := [name for name in named if name not in fields]:
        raise DataprepError(
            f"there is no source {unknown[0]!r} to take groups from. {choices(unknown[0], fields)}"
        )
    if named:
        return list(dict.fromkeys(named))
    # Labels, and what the splits are stratified by, are meant to be in every split.
    spread = {*label_sources(description), recipe_part(description, "splits", "stratify")}
    return [
        name
        for name, field in fields.items()
        if name == recipe_part(description, "splits", "group")
        or (named_like_group(name) and is_single_value(field) and name not in spread)
    ]


def find_group_leaks(
    source: str, column: Column, row_hashes: Hashes, splits: RowsBySplit
) -> Iterator[GroupLeak]:
    for first, second in pairs_to_compare(splits):
        known, _ = sorted_hashes(row_hashes, splits[first])
        is_shared, rows = np.zeros(len(known), bool), 0
        for _, piece in pieces(row_hashes, splits[second]):
            _, places = find_in_sorted(known, piece)
            is_shared[places] = True
            rows += len(places)
        if rows:
            shared, everything = known[is_shared], range(len(row_hashes))
            shown = [first_rows(row_hashes, everything, key)[0] for key in shared[:SAMPLES]]
            names = [label_text(column.take(range(r, r + 1))[0], column.field) for r in shown]
            yield GroupLeak(source, (first, second), len(shared), rows, sorted(names))
