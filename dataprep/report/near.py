"""Examples that are nearly equal: across splits, within one, or with different labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dataprep.duplicates.index import WHAT_NEAR_COMPARES, Index, kind_of, read_index
from dataprep.duplicates.matches import NO_ROW, any_pair
from dataprep.errors import DataprepError, listing
from dataprep.parallel.sharing import Sharing
from dataprep.parallel.workers import Workers
from dataprep.report.labels import label_sources
from dataprep.report.model import (
    NearConflict,
    NearDuplicates,
    NearLeak,
    NearSearch,
    Report,
    SimilarPair,
)
from dataprep.report.repeats import pairs_to_compare
from dataprep.store.description import Description, Splits
from dataprep.table import Array, Column
from dataprep.table.blocks import indices

_SAMPLES, _EACH_SIDE = 5, 8
_NARROWEST_EMBEDDING = 32
_OTHER_THRESHOLDS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2)
"""Thresholds to show beside the chosen one, as multiples of its distance from 1."""


def thresholds(description: Description, near: bool | float, report: Report) -> dict[str, float]:
    """Each source to search, with its threshold, or True for the usual one."""
    chosen: dict[str, float] = {}
    labels, dedupe = label_sources(description), report.dedupe
    for name, source_field in description.fields.items():
        kind = kind_of(source_field)
        if kind and dedupe and dedupe.threshold and dedupe.by == [name]:
            chosen[name] = dedupe.threshold if near is True else near
        elif kind and name not in labels and not source_field.classes:
            # The cosine of a table's few columns is near 1 for almost any two rows.
            embedding = source_field.dtype.kind == "f" and source_field.fixed_shape >= (
                _NARROWEST_EMBEDDING,
            )
            if kind != "vectors" or embedding:
                chosen[name] = near
    if not chosen:
        held = listing(
            f"{name} is {source_field}" for name, source_field in description.fields.items()
        )
        raise DataprepError(
            f"--near has no source to compare: {held}. It compares {WHAT_NEAR_COMPARES}; here, "
            f"vectors of {_NARROWEST_EMBEDDING} floats or more. --stats finds equal examples."
        )
    return chosen


@dataclass(frozen=True)
class _Closest:
    """For the rows of the split `second` that have one, the closest unequal row of `first`."""

    first: str
    second: str
    first_rows: Array
    second_rows: Array
    similarity: Array

    def pair(self, at: int) -> SimilarPair:
        first, second = int(self.first_rows[at]), int(self.second_rows[at])
        return SimilarPair((self.first, first), (self.second, second), float(self.similarity[at]))

    def most_similar(self, among: Array) -> Array:
        return np.asarray(among[np.argsort(-self.similarity[among], kind="stable")[:_SAMPLES]])


@dataclass
class NearSurvey:
    splits: Splits
    wanted: set[str]
    """Only findings that involve one of these splits are looked for."""
    threads: int
    leaks: list[NearLeak] = field(default_factory=list)
    duplicates: list[NearDuplicates] = field(default_factory=list)
    conflicts: list[NearConflict] = field(default_factory=list)
    searches: list[NearSearch] = field(default_factory=list)

    def examine(
        self, source: str, column: Column, near: float, labels: Mapping[str, Array]
    ) -> None:
        """`labels` has a number for each stored row of each source of labels."""
        index = read_index([[column]], near, Sharing(Workers(self.threads)))
        names = {
            name: sources[source] for name, sources in self.splits.items() if source in sources
        }
        pairs = [*pairs_to_compare(names), *zip(names, names, strict=True)]
        neighbours = [
            self._closest(index, source, *pair) for pair in pairs if self.wanted & {*pair}
        ]
        shown: list[SimilarPair] = []
        for each in neighbours:
            if len(copies := np.flatnonzero(each.similarity >= index.threshold)):
                shown += (closest_pairs := [*map(each.pair, each.most_similar(copies))])
                samples = [(pair.first[1], pair.second[1]) for pair in closest_pairs]
                if each.first == each.second:
                    self.duplicates.append(NearDuplicates(source, each.first, len(copies), samples))
                else:
                    splits = each.first, each.second
                    self.leaks.append(NearLeak(source, splits, len(copies), samples))
        for label, values in labels.items():
            shown += self._find_conflicts(source, label, values, neighbours, index.threshold)
        above, below = (_around(neighbours, index.threshold, side) for side in (1, -1))
        counts = self._counts(source, column.rows, neighbours, index.threshold)
        assert index.kind is not None
        self.searches.append(
            NearSearch(source, index.kind, index.threshold, counts, above, below, shown)
        )

    def _closest(self, index: Index, source: str, first: str, second: str) -> _Closest:
        references, queries = (indices(self.splits[name][source]) for name in (first, second))
        matches = index.closest(queries, references, np.greater if first == second else any_pair)
        unequal = index.first_equal[queries] != index.first_equal[matches.rows]
        rows = np.flatnonzero((matches.rows != NO_ROW) & unequal)
        others = references.searchsorted(matches.rows[rows])
        return _Closest(first, second, others, rows, matches.similarity[rows])

    def _stored(self, source: str, split: str, rows: Array) -> Array:
        return np.asarray(indices(self.splits[split][source])[rows])

    def _find_conflicts(
        self, source: str, label: str, values: Array, neighbours: list[_Closest], threshold: float
    ) -> list[SimilarPair]:
        rows: set[int] = set()  # A row that is in several splits counts once.
        pairs: list[SimilarPair] = []
        for each in neighbours:
            if label in self.splits[each.first] and label in self.splits[each.second]:
                first = self._stored(label, each.first, each.first_rows)
                second = self._stored(label, each.second, each.second_rows)
                differ = (each.similarity >= threshold) & (values[first] != values[second])
                rows.update(second[differ].tolist())
                pairs += map(
                    each.pair, each.most_similar(np.flatnonzero(differ))[: _SAMPLES - len(pairs)]
                )
        if rows:
            samples = [(pair.first, pair.second) for pair in pairs]
            self.conflicts.append(NearConflict(source, label, len(rows), samples))
        return pairs

    def _counts(
        self, source: str, rows: int, neighbours: list[_Closest], threshold: float
    ) -> list[tuple[float, int]]:
        """How many of the stored `rows` would have a near copy at thresholds around this one."""
        best = np.zeros(rows)
        for each in neighbours:
            np.maximum.at(
                best, self._stored(source, each.second, each.second_rows), each.similarity
            )
        others = {round(1 - (1 - threshold) * times, 6) for times in _OTHER_THRESHOLDS}
        return [(t, int((best >= t).sum())) for t in sorted(others, reverse=True) if t > 0]


def _around(neighbours: list[_Closest], threshold: float, side: int) -> list[SimilarPair]:
    """The pairs nearest to the threshold: at or above it if `side` is 1, below it if -1."""
    pairs: list[SimilarPair] = []
    for each in neighbours:
        on_this_side = np.flatnonzero((each.similarity >= threshold) == (side > 0))
        nearest = on_this_side[
            np.argsort(side * each.similarity[on_this_side], kind="stable")[:_EACH_SIDE]
        ]
        pairs += map(each.pair, nearest)
    return sorted(pairs, key=lambda pair: side * pair.similarity)[:_EACH_SIDE]
