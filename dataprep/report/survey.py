"""Statistics and findings for a whole dataset, reading each source once."""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from dataprep.parallel import cores
from dataprep.progress import Advance, progress
from dataprep.report import repeats
from dataprep.report.groups import find_group_leaks, group_sources
from dataprep.report.keys import Keys, ordered
from dataprep.report.kinds import kinds_of, recipe_part
from dataprep.report.labels import (
    Classes,
    find_classes,
    label_sources,
    named_like_label,
    single,
)
from dataprep.report.model import (
    Conflict,
    Duplicates,
    GroupLeak,
    Leak,
    MissingClasses,
    Report,
    Stats,
)
from dataprep.report.scan import scan
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Rows

_MOST_THREADS = 4  # Each holds a few blocks, and memory is not to follow the number of cores.
_FEW_SMALL, _FEW_LARGE = 1000, 20
_LARGE_VALUES = 64
_DATE = re.compile(r"(\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?)?")
_DATE_SAMPLE = 100


def surveyed(
    report: Report, stored: Stored, near: bool | float = False, groups: Sequence[str] = ()
) -> Report:
    """`report` with the statistics of its splits, and the findings that involve any of them."""
    description = stored.description
    survey = _Survey(stored, group_sources(description, groups))
    labels = [name for name in label_sources(description) if name not in survey.groups]
    if near:
        from dataprep.report.near import NearSurvey, thresholds  # It is slow to import.

        near_sources = thresholds(description, near, report)
    for source in dict.fromkeys([*labels, *description.fields]):
        with progress(f"measuring {source}", description.rows[source]) as advance:
            survey.examine(source, source in labels, advance)
    wanted = set(report.splits)
    if near:
        similar = NearSurvey(survey.splits, wanted, min(cores(), _MOST_THREADS))
        for source in survey.compared:
            if source in near_sources:
                similar.examine(source, stored.column(source), near_sources[source], survey.labels)
        report = dataclasses.replace(
            report,
            near=similar.searches,
            near_leaks=similar.leaks,
            near_duplicates=similar.duplicates,
            near_conflicts=similar.conflicts,
        )
    return dataclasses.replace(
        report,
        stats={
            name: {source: survey.stats[name][source] for source in split.sources}
            for name, split in report.splits.items()
        },
        compared=survey.compared,
        leaks=[leak for leak in survey.leaks if leak.rows and wanted & {*leak.splits}],
        overlaps=[o for o in repeats.find_overlaps(survey.splits) if wanted & {*o.splits}],
        duplicates=[found for found in survey.duplicates if found.rows and found.split in wanted],
        conflicts=[conflict for conflict in survey.conflicts if conflict.rows],
        missing_classes=[m for m in survey.missing if m.classes and m.split in wanted],
        groups=survey.groups,
        group_leaks=[leak for leak in survey.group_leaks if wanted & {*leak.splits}],
    )


def _trains(split: str) -> bool:
    return split.lower().startswith("train")


def _holds_dates(column: Column) -> bool:
    """Whether its first rows are dates or times as readers store them, or else missing."""
    if not (column.field.text and single(column.field)):
        return False
    texts = column.take(range(min(column.rows, _DATE_SAMPLE))).ravel().tolist()
    return any(texts) and all(map(_DATE.fullmatch, texts))


def _few_valued(column: Column, keys: Keys, splits: Mapping[str, Rows]) -> bool:
    """Repeats are counted within one split, or splits that copy each other would pass for this."""

    def distinct(rows: Rows) -> int:
        return int(np.count_nonzero(ordered(keys, rows)[1]))

    if distinct(range(min(len(keys), 2 * _FEW_SMALL))) > _FEW_SMALL:
        return False  # The usual answer, without sorting every row.
    largest = max(splits.values(), key=len, default=range(0))
    if distinct(largest) > len(largest) // 3:
        return False
    # Pictures do not repeat by chance. Copied to balance the classes, they are the classic leak.
    lengths = column.field.fixed_shape
    large = sum(length != 1 for length in lengths) > 1 or math.prod(lengths) >= _LARGE_VALUES
    few = _FEW_LARGE if large and not find_classes(column, keys) else _FEW_SMALL
    return distinct(range(len(keys))) <= few


class _Survey:
    """Sources are examined one at a time, labels first, so only their keys need to be kept."""

    def __init__(self, stored: Stored, groups: list[str]) -> None:
        self._stored, self._kinds, self.groups = stored, kinds_of(stored.description), groups
        self.group_leaks: list[GroupLeak] = []
        self.labels: dict[str, Array] = {}
        splits = stored.description.splits
        # A leak is counted in the later split of a pair, which should be the held-out one.
        self.splits = {name: splits[name] for name in sorted(splits, key=lambda s: not _trains(s))}
        self.stats: dict[str, dict[str, Stats]] = {name: {} for name in splits}
        self.compared: list[str] = []
        self.leaks: list[Leak] = []
        self.duplicates: list[Duplicates] = []
        self.conflicts: list[Conflict] = []
        self.missing: list[MissingClasses] = []

    def examine(self, source: str, is_label: bool, advance: Advance) -> None:
        column = self._stored.column(source)
        rows = {split: each[source] for split, each in self.splits.items() if source in each}
        kind = self._kinds[source]
        found = scan(column, kind, rows, min(cores(), _MOST_THREADS), advance)
        for split, stats in found.stats.items():
            self.stats[split][source] = stats

        if source in self.groups:
            self.group_leaks += find_group_leaks(source, column, found.keys, rows)
        several = kind.annotation or kind.name == "multi_hot"
        classes = find_classes(column, found.keys) if is_label and not several else None
        if classes:
            self._count(source, classes, rows)
            self.labels[source] = classes.codes
        elif named_like_label(source) or (is_label and several):
            self.labels[source] = found.keys
        elif not self._repeats_by_nature(source, column, found.keys, rows):
            self._compare(source, found.keys, rows)
        for split in filter(_trains, rows if is_label else ()):
            counts = self.stats[split][source].classes or {}
            absent = [name for name, count in counts.items() if not count]
            self.missing.append(MissingClasses(source, split, absent))

    def _repeats_by_nature(
        self, source: str, column: Column, keys: Keys, splits: Mapping[str, Rows]
    ) -> bool:
        select = recipe_part(self._stored.description, "sources", source, "select")
        about_files = select in ("folder", "filename") or (
            isinstance(select, Mapping) and not select.keys() & {"except", "expr"}
        )
        one_value = single(column.field)
        return (
            about_files
            or (one_value and (column.field.dtype.kind not in "ST" or source in self.groups))
            or _holds_dates(column)
            or _few_valued(column, keys, splits)
        )

    def _count(self, source: str, classes: Classes, splits: Mapping[str, Rows]) -> None:
        for split, rows in splits.items():
            self.stats[split][source] = dataclasses.replace(
                self.stats[split][source],
                classes=classes.counts(rows),
                class_rows=classes.samples(rows),
            )

    def _compare(self, source: str, keys: Keys, splits: Mapping[str, Rows]) -> None:
        self.compared.append(source)
        for first, second in repeats.pairs_to_compare(splits):
            self.leaks.append(repeats.find_leaks(source, keys, splits, first, second))
        for split, rows in splits.items():
            self.duplicates.append(repeats.find_duplicates(source, keys, split, rows))
        for label, values in self.labels.items():
            self.conflicts.append(repeats.find_conflicts(source, keys, label, values, self.splits))
