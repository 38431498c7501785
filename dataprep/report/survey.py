"""Statistics and findings for a whole dataset, reading each source once."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from dataprep.duplicates.chance import Content, content_of, named_like_label
from dataprep.parallel import cores
from dataprep.progress import Advance, progress
from dataprep.randomness import scramble
from dataprep.report import repeats
from dataprep.report.kinds import kinds_of, recipe_part
from dataprep.report.labels import (
    ClassCodes,
    example_sources,
    find_classes,
    is_single_value,
    label_sources,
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
from dataprep.report.scan import Scan, scan
from dataprep.report.searching import pieces, sorted_hashes
from dataprep.splits.history import equal_by_chance
from dataprep.splits.overlaps import trains
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Rows
from dataprep.table.equality import Hashes

_MOST_THREADS = 4  # Each holds a few blocks, and memory must not grow with the cores.
_MOST_UNNAMED_CLASSES = 100
"""With more classes, a source that is not named like a label holds ids, which training may lack."""


def with_statistics(
    report: Report, stored: Stored, near: bool | float = False, groups: Sequence[str] = ()
) -> Report:
    """`report` with the statistics of its splits, and the findings that involve any of them."""
    description = stored.description
    survey = _Survey(stored, repeats.group_sources(description, groups))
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
        duplicates=[each for each in survey.duplicates if each.rows and each.split in wanted],
        conflicts=[conflict for conflict in survey.conflicts if conflict.rows],
        missing_classes=[m for m in survey.missing if m.classes and m.split in wanted],
        groups=survey.groups,
        group_leaks=[leak for leak in survey.group_leaks if wanted & {*leak.splits}],
    )


def _is_category(
    content: Content, row_hashes: Hashes, splits: Mapping[str, Rows], alone: bool
) -> bool:
    """Checked within the largest split too, since splits that copy each other also repeat."""
    largest = max(splits.values(), key=len, default=range(0))
    return all(
        content.is_category(int(sorted_hashes(row_hashes, rows)[1].sum()), len(rows), alone)
        for rows in (largest, range(len(row_hashes)))
    )


def _give_blanks_unique_hashes(row_hashes: Hashes, blank: Array) -> None:
    """Blank examples are equal by chance, so they must not count as copies."""
    for start, piece in pieces(blank, range(len(blank))):
        rows = np.flatnonzero(piece) + start
        row_hashes[rows] = scramble(rows.astype(np.uint64), "blank")


class _Survey:
    """Sources are examined one at a time, labels first, so only their hashes need to be kept."""

    def __init__(self, stored: Stored, groups: list[str]) -> None:
        self._stored, self._kinds, self.groups = stored, kinds_of(stored.description), groups
        record = stored.description.record
        self._by_chance = equal_by_chance(record.attachments if record else {})
        self._examples = example_sources(stored.description)
        self.group_leaks: list[GroupLeak] = []
        self.labels: dict[str, Array] = {}
        splits = stored.description.splits
        # A leak is counted in the later split of a pair, which should be the held-out one.
        self.splits = {name: splits[name] for name in sorted(splits, key=lambda s: not trains(s))}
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
        scanned = scan(column, kind, rows, is_label, min(cores(), _MOST_THREADS), advance)
        for split, stats in scanned.stats.items():
            self.stats[split][source] = stats

        if source in self.groups:
            self.group_leaks += repeats.find_group_leaks(source, column, scanned.row_hashes, rows)
        has_several_labels = kind.annotation or kind.name == "multi_hot"
        classes = (
            find_classes(column, scanned.row_hashes)
            if is_label and not has_several_labels
            else None
        )
        if classes:
            self._count(source, classes, rows)
            self.labels[source] = classes.codes
        elif named_like_label(source) or (is_label and has_several_labels):
            self.labels[source] = scanned.row_hashes
        else:
            self._compare(source, column, scanned, rows)
        for split in filter(trains, rows if is_label else ()):
            counts = self.stats[split][source].classes or {}
            absent = [name for name, count in counts.items() if not count]
            if named_like_label(source) or kind.annotation or len(counts) <= _MOST_UNNAMED_CLASSES:
                self.missing.append(MissingClasses(source, split, absent))

    def _content(self, source: str, column: Column) -> Content:
        if source not in self._examples or (
            source in self.groups and is_single_value(column.field)
        ):
            return Content.CELL
        joined = recipe_part(self._stored.description, "sources", source, "join") is not None
        joined &= not self._is_of_named_files(source)
        content = content_of(column, len(self._examples) == 1, joined)
        by_chance = self._kinds[source].short_row or source in self._by_chance
        return Content.SHORT_ROW if by_chance and content.can_be_copied else content

    def _is_of_named_files(self, source: str) -> bool:
        join = recipe_part(self._stored.description, "sources", source, "join")
        return isinstance(join, Mapping) and "column" not in join

    def _count(self, source: str, classes: ClassCodes, splits: Mapping[str, Rows]) -> None:
        for split, rows in splits.items():
            self.stats[split][source] = dataclasses.replace(
                self.stats[split][source],
                classes=classes.counts(rows),
                class_rows=classes.samples(rows),
            )

    def _compare(
        self, source: str, column: Column, scanned: Scan, splits: Mapping[str, Rows]
    ) -> None:
        content, row_hashes = self._content(source, column), scanned.row_hashes
        if content is Content.CELL:
            return
        # Files that rows name are examples however few they are, as they are to a random split.
        are_files = content.can_be_copied and self._is_of_named_files(source)
        if not are_files and _is_category(content, row_hashes, splits, len(self._examples) == 1):
            return
        self.compared.append(source)
        if content.can_be_copied:
            _give_blanks_unique_hashes(row_hashes, scanned.blank)
        for first, second in repeats.pairs_to_compare(splits):
            leak = repeats.find_leaks(source, row_hashes, splits, first, second)
            if content.can_be_copied or repeats.is_beyond_chance(leak, row_hashes, splits):
                self.leaks.append(leak)
        if content.can_be_copied:
            for split, rows in splits.items():
                self.duplicates.append(repeats.find_duplicates(source, row_hashes, split, rows))
            for label, values in self.labels.items():
                self.conflicts.append(
                    repeats.find_conflicts(source, row_hashes, label, values, self.splits)
                )
