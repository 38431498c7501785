"""What `inspect` finds. docs/inspecting.md explains each part.

Row numbers count from the start of their split, as they do in `dataprep.load`.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataprep.errors import listing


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


@dataclass(frozen=True)
class Leak:
    """`rows` rows of the second split also occur in the first."""

    source: str
    splits: tuple[str, str]
    rows: int
    samples: list[tuple[int, int]]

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

    def __str__(self) -> str:
        pairs = listing(f"{self.split}[{b}] = {self.split}[{a}]" for a, b in self.samples[:3])
        return f"duplicates: {_rows(self.rows)} repeated in {self.split} ({self.source}): {pairs}"


@dataclass(frozen=True)
class Conflict:
    """`rows` rows have the same `source` as an earlier row, and another value in `label`."""

    source: str
    label: str
    rows: int
    samples: list[tuple[tuple[str, int], tuple[str, int]]]

    def __str__(self) -> str:
        pairs = listing(f"{b}[{j}] vs {a}[{i}]" for (a, i), (b, j) in self.samples[:3])
        return (
            f"conflicting labels: {_rows(self.rows)} with the same {self.source} as another "
            f"but different {self.label}: {pairs}"
        )


@dataclass(frozen=True)
class Overlap:
    """The two splits are defined to include `rows` of the same stored rows."""

    splits: tuple[str, str]
    rows: int

    def __str__(self) -> str:
        return f"overlap: {' and '.join(self.splits)} share {_rows(self.rows)} of the file"


@dataclass(frozen=True)
class MissingClasses:
    source: str
    split: str
    classes: list[str]

    def __str__(self) -> str:
        return f"class missing from {self.split} ({self.source}): {listing(self.classes)}"


@dataclass(frozen=True)
class Report:
    """Everything from `stats` on is None unless statistics were asked for."""

    path: Path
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

    @property
    def findings(self) -> list[str]:
        """A sentence for each thing that deserves a look before training."""
        kinds = (self.leaks, self.overlaps, self.duplicates, self.conflicts, self.missing_classes)
        return [str(finding) for kind in kinds for finding in kind or ()] + [
            f"not finite: {stats.nan:,} NaN and {stats.inf:,} infinite in {split} ({source})"
            for split, sources in (self.stats or {}).items()
            for source, stats in sources.items()
            if stats.nan or stats.inf
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `inspect --json` prints."""
        parts = dataclasses.asdict(self) | {"path": str(self.path)}
        if self.stats is None:
            return {name: parts[name] for name in list(parts)[: list(parts).index("stats")]}
        return parts | {"findings": self.findings}


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
