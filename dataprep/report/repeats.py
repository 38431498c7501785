"""Examples that occur more than once: across splits, within one, or with different labels."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from dataprep.report.model import Conflict, Duplicates, Leak, Overlap
from dataprep.report.searching import find, first_rows, ordered, pick, pieces
from dataprep.splits.overlaps import in_other_folds, is_declared
from dataprep.store.description import Splits
from dataprep.table import Array, Rows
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
        shared = _shared(splits[first], splits[second])
        return is_declared(sizes, shared)

    return [pair for pair in combinations(splits, 2) if not by_design(*pair)]


def find_overlaps(splits: Splits) -> Iterator[Overlap]:
    most: dict[tuple[str, str], int] = {}
    for source in dict.fromkeys(name for sources in splits.values() for name in sources):
        rows = {split: sources[source] for split, sources in splits.items() if source in sources}
        for pair in pairs_to_compare(rows):
            most[pair] = max(most.get(pair, 0), _shared(rows[pair[0]], rows[pair[1]]))
    return (Overlap(pair, count) for pair, count in most.items() if count)


def _shared(first: Rows, second: Rows) -> int:
    if isinstance(first, range):
        if isinstance(second, range):
            return len(range(max(first.start, second.start), min(first.stop, second.stop)))
        return int(second.searchsorted(first.stop) - second.searchsorted(first.start))
    if isinstance(second, range):
        return _shared(second, first)
    return int(np.isin(first, second, kind="table").sum())


def find_leaks(source: str, keys: Hashes, splits: RowsBySplit, first: str, second: str) -> Leak:
    known, _ = ordered(keys, splits[first])
    count = 0
    samples: list[tuple[int, int]] = []
    for start, piece in pieces(keys, splits[second]):
        found, _ = find(known, piece)
        count += len(found)
        for row in found[: SAMPLES - len(samples)].tolist():
            samples.append((first_rows(keys, splits[first], piece[row])[0], start + row))
    return Leak(source, (first, second), count, samples)


def is_beyond_chance(leak: Leak, keys: Hashes, splits: RowsBySplit) -> bool:
    """Whether rows match across the splits far more often than they do within the first."""
    first, second = (splits[name] for name in leak.splits)
    _, new = ordered(keys, first)
    with_twin = len(first) - np.count_nonzero(new & np.append(new[1:], True))
    expected = len(second) * with_twin / max(len(first), 1)
    return bool(leak.rows >= 2 * expected + np.clip(len(second) / 2, 3, 10))


def find_duplicates(source: str, keys: Hashes, split: str, rows: Rows) -> Duplicates:
    rising, new = ordered(keys, rows)
    twins = [first_rows(keys, rows, key, 2) for key in repeated(rising, new)[:SAMPLES]]
    return Duplicates(source, split, int((~new).sum()), sorted((a, b) for a, b in twins))


def repeated(rising: Hashes, new: Array) -> Hashes:
    """Each key that occurs more than once, given what `ordered` returns."""
    return np.asarray(rising[:-1][new[:-1] & ~new[1:]])


def find_conflicts(
    source: str, keys: Hashes, label: str, labels: Array, splits: Splits
) -> Conflict:
    """Hold each repeated example's label against the one that it had when first met."""
    suspects = repeated(*ordered(keys, range(len(keys))))
    expected, met = np.empty(len(suspects), labels.dtype), np.zeros(len(suspects), bool)
    counted = np.zeros(len(keys), bool)  # A row that is in several splits counts once.
    labelled = {name: rows for name, rows in splits.items() if source in rows and label in rows}
    samples: dict[int, tuple[str, int]] = {}
    for split, rows in labelled.items():
        for start, piece in pieces(keys, rows[source]):
            span = slice(start, start + len(piece))
            found, slots = find(suspects, piece)
            given = pick(labels, rows[label][span])[found]
            fresh = np.flatnonzero(~met[slots])
            fresh = fresh[np.unique(slots[fresh], return_index=True)[1]]
            expected[slots[fresh]], met[slots] = given[fresh], True
            wrong = found[given != expected[slots]]
            counted[narrow(rows[source][span], wrong)] = True
            for row in wrong[: SAMPLES - len(samples)].tolist():
                samples.setdefault(int(piece[row]), (split, start + row))

    def first_met(key: int) -> tuple[str, int]:
        return next(
            (split, row)
            for split, rows in labelled.items()
            for row in first_rows(keys, rows[source], key)
        )

    pairs = [(first_met(key), place) for key, place in samples.items()]
    return Conflict(source, label, int(counted.sum()), pairs)
