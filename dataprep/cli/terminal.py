"""A report as lines for a terminal."""

from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

import click

from dataprep.errors import printable
from dataprep.report import Report, tables

_MOST_CHANNELS = 16
_MOST_CLASSES = 20
_BAR_CELLS = 10
_EIGHTHS = " ▏▎▍▌▋▊▉"


def render(report: Report) -> str:
    title = click.style(printable(str(report.path)), bold=True)
    notes = [tables.chunks_note(report), tables.dedupe_note(report)]
    paragraphs = [
        [f"{title}: {printable(', '.join(tables.facts(report)))}"],
        _grid(tables.sources_grid(report)),
        [*_grid(tables.splits_grid(report)), *(printable(note) for note in notes if note)],
    ]
    if report.stats is not None:
        paragraphs.append(_grid(tables.stats_grid(report, _MOST_CHANNELS)))
        paragraphs += map(_balance, tables.balances(report))
        paragraphs.append(list(_findings(report)))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _grid(grid: tables.TextGrid) -> list[str]:
    return align([grid.header, *grid.rows], grid.numeric) if grid.rows else []


def align(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = zip(row, gaps, right, strict=True)
        lines.append("  ".join(g + c if flush else c + g for c, g, flush in padded).rstrip())
    return [click.style(lines[0], bold=True), *lines[1:]]


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _balance(balance: tables.Balance) -> list[str]:
    names, by_split = balance.names, balance.counts
    title = balance.source if balance.unit == "rows" else f"{balance.source} ({balance.unit})"
    largest = {split: max(counts.values(), default=0) or 1 for split, counts in by_split.items()}
    rows = [[title, *(cell for split in by_split for cell in (split, ""))]]
    for name in names[:_MOST_CLASSES]:
        rows.append([name])
        for split, counts in by_split.items():
            rows[-1] += [f"{counts[name]:,}", _bar(counts[name] / largest[split])]
    lines = align(rows, [False, *[True, False] * len(by_split)])
    if len(names) > _MOST_CLASSES:
        lines.append(f"and {len(names) - _MOST_CLASSES:,} more classes; --json lists them all")
    return lines + [printable(note) for note in balance.notes]


def _bar(share: float) -> str:
    whole, eighths = divmod(max(round(share * _BAR_CELLS * 8), share > 0), 8)
    return "█" * whole + _EIGHTHS[eighths].strip()


def _findings(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield f"{click.style('Warning:', fg='yellow', bold=True)} {printable(finding)}"
    if not report.findings:
        yield click.style("No findings.", fg="green", bold=True)
    yield printable(tables.search_note(report))
