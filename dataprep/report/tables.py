"""A report as tables of text, the same for the terminal and the web page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from dataprep.duplicates.record import Dropped
from dataprep.files import human_size
from dataprep.report.model import NearSearch, Numbers, Report
from dataprep.report.preview import number
from dataprep.table.field import shape_text

_NUMERIC = {
    *("rows", "chunks", "full", "last chunk", "padded", "dropped", "files", "size"),
    *("min", "max", "mean", "std", "NaN", "inf", "similarity", "rows with a near copy"),
}


@dataclass(frozen=True)
class TextGrid:
    header: list[str]
    rows: list[list[str]]

    @property
    def numeric(self) -> list[bool]:
        """Which columns to align on the right."""
        return [title in _NUMERIC for title in self.header]


def grid(*rows: dict[str, str]) -> TextGrid:
    """Leaves out the columns that are empty throughout."""
    titles = dict.fromkeys(title for row in rows for title in row)
    header = [title for title in titles if any(row.get(title) for row in rows)]
    return TextGrid(header, [[row.get(title, "") for title in header] for row in rows])


def facts(report: Report) -> list[str]:
    writer = f"written by dataprep {report.record['writer']}" if report.record else "a Fuel file"
    shards = [f"{report.shards:,} shard{'s' * (report.shards > 1)}"] if report.shards else []
    return [human_size(report.bytes), *shards, writer]


def sources_grid(report: Report) -> TextGrid:
    rows = []
    for name, source in report.sources.items():
        storage = f"{source.encoding} files" if source.encoding else "contiguous"
        if source.storage_chunks:
            storage = f"{source.storage_chunks:,} storage chunk{'s' * (source.storage_chunks > 1)}"
        rows.append(
            {
                "source": name,
                "rows": f"{source.rows:,}",
                "shape": shape_text(source.shape),
                "dtype": source.dtype,
                "axes": ", ".join(axis or "-" for axis in source.axes or ()),
                "classes": f"{len(source.classes):,}" if source.classes else "",
                "storage": f"{source.compression}, {storage}" if source.compression else storage,
            }
        )
    return grid(*rows)


def splits_grid(report: Report) -> TextGrid:
    return grid(
        *(
            {
                "split": name,
                "rows": f"{split.rows:,}",
                "chunks": _count(split.chunks),
                "full": _count(split.full_chunks),
                "last chunk": _count(split.last_chunk),
                "padded": _count(split.padded or None),
                "dropped": _count(split.dropped or None),
                "sources": ", ".join(split.sources),
            }
            for name, split in report.splits.items()
        )
    )


def chunks_note(report: Report) -> str | None:
    if report.batch_size is None:
        return None
    ranks = f", for each of {report.world_size:,} ranks" if report.world_size > 1 else ""
    short = "; a short last one is dropped" if report.drop_last else ""
    return f"A chunk is a minibatch of {report.batch_size:,}{ranks}{short}."


def stats_grid(report: Report, most_channels: int) -> TextGrid:
    rows = []
    for source in report.sources:
        for part, by_split in statistics_by_part(report, source, most_channels).items():
            title = f"{source} {part}".strip()
            for split, numbers in by_split.items():
                spread = {
                    key: number(getattr(numbers, key)) for key in ("min", "max", "mean", "std")
                }
                not_finite = {
                    "NaN": _count(numbers.nan or None),
                    "inf": _count(numbers.inf or None),
                }
                rows.append({"values of": title, "split": split, **spread, **not_finite})
                title = ""
    return grid(*rows)


def statistics_by_part(
    report: Report, source: str, most_channels: int
) -> dict[str, dict[str, Numbers]]:
    """The statistics of a source's values, channels and lengths, by split."""
    by_part: dict[str, dict[str, Numbers]] = {}
    for split, sources in (report.stats or {}).items():
        if (stats := sources.get(source)) is None or stats.classes:
            continue  # The mean of labels says nothing.
        each: dict[str, Numbers] = (
            {"": stats} if stats.min is not None or stats.nan or stats.inf else {}
        )
        if stats.channels and 1 < len(stats.channels) <= most_channels:
            each |= {f"[{name}]": numbers for name, numbers in stats.channels.items()}
        if stats.lengths:
            each["length"] = stats.lengths
        for part, numbers in each.items():
            by_part.setdefault(part, {})[split] = numbers
    return by_part


@dataclass(frozen=True)
class Balance:
    """How much of each class a source has."""

    source: str
    unit: str
    """Rows, objects or pixels."""
    counts: dict[str, dict[str, int]]
    """By split, and then by class."""
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return list(next(iter(self.counts.values())))


def balances(report: Report) -> Iterator[Balance]:
    for source in report.sources:
        by_split = {s: each[source] for s, each in (report.stats or {}).items() if source in each}
        counts = {
            split: by_class
            for split, stats in by_split.items()
            if (by_class := stats.pixels or stats.objects or stats.classes)
        }
        if not counts:
            continue
        first, notes = by_split[next(iter(counts))], []
        unit = "pixels" if first.pixels else "objects" if first.objects else "rows"
        # A few images have few of COCO's 80 classes, and the rest would crowd them out.
        unused = {name for name in first.classes or () if not any(n[name] for n in counts.values())}
        if unit != "rows" and unused:
            counts = {
                s: {k: n for k, n in by_class.items() if k not in unused}
                for s, by_class in counts.items()
            }
            notes.append(f"Classes with no {unit} are left out: {len(unused):,}.")
        if ignored := [f"{s.ignored:,} in {split}" for split, s in by_split.items() if s.ignored]:
            notes.append(f"Ignored pixels: {', '.join(ignored)}.")
        yield Balance(source, unit, counts, notes)


def search_note(report: Report) -> str:
    """What was searched, so that nobody takes a skipped source for a clean one."""
    sentences = [f"Searched for leaks and duplicates in: {', '.join(report.compared or ())}."]
    if not report.compared:
        sentences = [
            "No source was searched for leaks or duplicates: all are labels or few-valued."
        ]
    elif report.near is not None:
        near = (f"{s.source} ({s.kind}, similarity {s.threshold:g})" for s in report.near)
        sentences.append(f"Searched for near copies in: {', '.join(near) or 'none of them'}.")
    if report.groups:
        sentences.append(f"Searched for groups in two splits in: {', '.join(report.groups)}.")
    return " ".join(sentences)


def similarity(value: float) -> str:
    """Rounded down, so that a pair just below a threshold does not seem to reach it."""
    return f"{math.floor(round(value * 1000, 9)) / 1000:.3f}"


def thresholds_grid(search: NearSearch) -> TextGrid:
    return grid(
        *(
            {
                "threshold": f"{threshold:g}"
                + " (used)" * math.isclose(threshold, search.threshold),
                "rows with a near copy": f"{rows:,}",
            }
            for threshold, rows in search.rows_by_threshold
        )
    )


def dedupe_note(report: Report) -> str | None:
    if (dedupe := report.dedupe) is None:
        return None
    near = f", at a similarity of {dedupe.threshold:g} or more" if dedupe.threshold else ""
    by = f"by {' and '.join(dedupe.by)}{near}"
    if dedupe.keep == "together":
        return f"Copies ({by}) were kept together in one split."
    count, conflicts = len(dedupe.dropped), sum(each.different_labels for each in dedupe.dropped)
    labels = f", {conflicts:,} with a different label" if conflicts else ""
    return f"Dropped {count:,} {'copy' if count == 1 else 'copies'} ({by}){labels}."


def dropped_grid(dropped: list[Dropped]) -> TextGrid:
    return grid(
        *(
            {
                "dropped": each.row,
                "copy of": each.copy_of,
                "labels": "differ" if each.different_labels else "",
                "similarity": similarity(each.similarity),
            }
            for each in dropped
        )
    )


def _count(value: int | None) -> str:
    return "" if value is None else f"{value:,}"
