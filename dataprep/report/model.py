"""What `inspect` finds. docs/inspecting.md explains each part.

Row numbers count from the start of their split, as they do in `dataprep.load`.
"""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataprep.duplicates.record import Deduplication
from dataprep.errors import listing

SplitRow = tuple[str, int]
"""A split, and a row of it."""


@dataclass(frozen=True)
class SourceSummary:
    """What the metadata says of one source. `rows` counts those of all splits."""

    shape: tuple[int | None, ...]
    dtype: str
    rows: int
    axes: tuple[str, ...] | None
    classes: tuple[str, ...] | None
    compression: str | None
    storage_chunks: int
    encoding: str | None = None
    """The format of the file that each example is stored as. The rest describes it decoded."""


@dataclass(frozen=True)
class Split:
    """The counts of chunks are each rank's, and None without a batch size."""

    rows: int
    sources: list[str]
    chunks: int | None = None
    full_chunks: int | None = None
    last_chunk: int | None = None
    padded: int | None = None
    dropped: int | None = None


@dataclass(frozen=True)
class Numbers:
    """The first four describe the finite values, and are None if there are none."""

    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    nan: int = 0
    inf: int = 0


@dataclass(frozen=True)
class Stats(Numbers):
    """One source in one split."""

    channels: dict[str, Numbers] | None = None
    lengths: Numbers | None = None
    classes: dict[str, int] | None = None
    class_rows: dict[str, list[int]] | None = None
    objects: dict[str, int] | None = None
    pixels: dict[str, int] | None = None
    ignored: int | None = None


@dataclass(frozen=True)
class Leak:
    """`rows` rows of the second split also occur in the first."""

    source: str
    splits: tuple[str, str]
    rows: int
    samples: list[tuple[int, int]]

    @property
    def pairs(self) -> list[tuple[SplitRow, SplitRow]]:
        return [((self.splits[0], a), (self.splits[1], b)) for a, b in self.samples]

    def __str__(self) -> str:
        first, second = self.splits
        pairs = listing(f"{second}[{b}] = {first}[{a}]" for a, b in self.samples[:3])
        return f"leak: {_rows(self.rows)} of {second} also in {first} ({self.source}): {pairs}"


@dataclass(frozen=True)
class Duplicates:
    """`rows` rows repeat an earlier row of their split."""

    source: str
    split: str
    rows: int
    samples: list[tuple[int, int]]

    @property
    def pairs(self) -> list[tuple[SplitRow, SplitRow]]:
        return [((self.split, a), (self.split, b)) for a, b in self.samples]

    def __str__(self) -> str:
        pairs = listing(f"{self.split}[{b}] = {self.split}[{a}]" for a, b in self.samples[:3])
        return f"duplicates: {_rows(self.rows)} repeated in {self.split} ({self.source}): {pairs}"


@dataclass(frozen=True)
class Conflict:
    """`rows` rows have the same `source` as an earlier row, and another value in `label`."""

    source: str
    label: str
    rows: int
    samples: list[tuple[SplitRow, SplitRow]]

    @property
    def pairs(self) -> list[tuple[SplitRow, SplitRow]]:
        return self.samples

    def __str__(self) -> str:
        pairs = listing(f"{b}[{j}] vs {a}[{i}]" for (a, i), (b, j) in self.samples[:3])
        return (
            f"conflicting labels: {_rows(self.rows)} with the same {self.source} as another "
            f"but different {self.label}: {pairs}"
        )


class NearLeak(Leak):
    """`rows` rows of the second split are similar to a row of the first, and equal to none."""

    def __str__(self) -> str:
        first, second = self.splits
        pairs = listing(f"{second}[{b}] ~ {first}[{a}]" for a, b in self.samples[:3])
        return (
            f"near leak: {_rows(self.rows)} of {second} with a near copy in {first} "
            f"({self.source}): {pairs}"
        )


class NearDuplicates(Duplicates):
    """`rows` rows are similar to an earlier row of their split, and equal to none."""

    def __str__(self) -> str:
        pairs = listing(f"{self.split}[{b}] ~ {self.split}[{a}]" for a, b in self.samples[:3])
        return (
            f"near duplicates: {_rows(self.rows)} nearly repeated in {self.split} "
            f"({self.source}): {pairs}"
        )


class NearConflict(Conflict):
    """`rows` rows have another value in `label` than their closest near copy."""

    def __str__(self) -> str:
        pairs = listing(f"{b}[{j}] vs {a}[{i}]" for (a, i), (b, j) in self.samples[:3])
        return (
            f"conflicting labels: {_rows(self.rows)} with nearly the same {self.source} as another "
            f"but different {self.label}: {pairs}"
        )


@dataclass(frozen=True)
class SimilarPair:
    first: SplitRow
    second: SplitRow
    similarity: float

    @property
    def places(self) -> tuple[SplitRow, SplitRow]:
        return self.first, self.second


@dataclass(frozen=True)
class NearSearch:
    """How one source was searched for near copies, with what helps to choose a threshold."""

    source: str
    kind: str
    threshold: float
    rows_by_threshold: list[tuple[float, int]]
    """How many rows would have a near copy, at this threshold and at some around it."""
    above: list[SimilarPair]
    below: list[SimilarPair]
    """The pairs that are nearest to the threshold, on each side."""
    samples: list[SimilarPair]
    """The pairs that the findings give as samples."""


@dataclass(frozen=True)
class Overlap:
    """The two splits are defined to include `rows` of the same stored rows."""

    splits: tuple[str, str]
    rows: int

    def __str__(self) -> str:
        return f"overlap: {' and '.join(self.splits)} share {_rows(self.rows)} of the file"


@dataclass(frozen=True)
class GroupLeak:
    """`groups` values of `source` are in both splits, and `rows` rows of the second have one."""

    source: str
    splits: tuple[str, str]
    groups: int
    rows: int
    samples: list[str]

    def __str__(self) -> str:
        first, second = self.splits
        names = ", ".join(self.samples) + ", ..." * (self.groups > len(self.samples))
        return (
            f"group leak: {_rows(self.rows)} of {second} from {self.groups:,} "
            f"group{'s' * (self.groups > 1)} also in {first} ({self.source}): {names}"
        )


@dataclass(frozen=True)
class MissingClasses:
    source: str
    split: str
    classes: list[str]

    def __str__(self) -> str:
        return f"class missing from {self.split} ({self.source}): {listing(self.classes)}"


@dataclass(frozen=True)
class Report:
    """`stats` and the findings are None unless they were asked for.

    `dedupe` says what the recipe's `dedupe` dropped, if it had one.
    """

    path: Path | str
    bytes: int
    shards: int
    sources: dict[str, SourceSummary]
    splits: dict[str, Split]
    batch_size: int | None
    drop_last: bool
    world_size: int
    record: dict[str, Any] | None
    stats: dict[str, dict[str, Stats]] | None = None
    compared: list[str] | None = None
    leaks: list[Leak] | None = None
    overlaps: list[Overlap] | None = None
    duplicates: list[Duplicates] | None = None
    conflicts: list[Conflict] | None = None
    missing_classes: list[MissingClasses] | None = None
    origins: dict[str, str] | None = None
    """Where each row among the findings' samples came from, by its name, such as `test[5]`."""
    groups: list[str] | None = None
    group_leaks: list[GroupLeak] | None = None
    near: list[NearSearch] | None = None
    near_leaks: list[NearLeak] | None = None
    near_duplicates: list[NearDuplicates] | None = None
    near_conflicts: list[NearConflict] | None = None
    dedupe: Deduplication | None = None

    @property
    def findings(self) -> list[str]:
        """A sentence for each thing that deserves a look before training."""
        kinds = (
            *(self.leaks, self.near_leaks, self.group_leaks, self.overlaps, self.duplicates),
            *(self.near_duplicates, self.conflicts, self.near_conflicts, self.missing_classes),
        )
        return [self.sentence(finding) for kind in kinds for finding in kind or ()] + [
            f"not finite: {stats.nan:,} NaN and {stats.inf:,} infinite in {split} ({source})"
            for split, sources in (self.stats or {}).items()
            for source, stats in sources.items()
            if stats.nan or stats.inf
        ]

    @property
    def paired(self) -> list[Leak | Duplicates | Conflict]:
        """The findings whose samples are pairs of rows."""
        exact = self.leaks, self.duplicates, self.conflicts
        near = self.near_leaks, self.near_duplicates, self.near_conflicts
        return [finding for kind in (*exact, *near) for finding in kind or ()]

    def sentence(self, finding: object) -> str:
        """A finding in words, with each row's origin after its name."""
        if not (origins := self.origins):
            return str(finding)
        row_name = f"(?<= )({'|'.join(map(re.escape, origins))})"
        return re.sub(row_name, lambda name: f"{name[0]} ({origins[name[0]]})", str(finding))

    def to_dict(self) -> dict[str, Any]:
        """What `inspect --json` prints."""
        parts = dataclasses.asdict(dataclasses.replace(self, dedupe=None))
        names = list(parts)
        first_unasked = "stats" if self.stats is None else "near" if self.near is None else "dedupe"
        parts = {name: parts[name] for name in names[: names.index(first_unasked)]}
        parts["path"] = str(self.path)
        if self.dedupe is not None:
            dropped = [each._asdict() for each in self.dedupe.dropped]
            parts["dedupe"] = vars(self.dedupe) | {"dropped": dropped}
        return parts if self.stats is None else parts | {"findings": self.findings}


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
