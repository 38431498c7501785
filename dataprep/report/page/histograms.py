"""Histograms, with the splits drawn over one another."""

import math
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

import numpy as np

from dataprep.report import tables
from dataprep.report.model import Numbers, Report
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import tag
from dataprep.report.preview import number
from dataprep.report.scan import quantities
from dataprep.table import Array
from dataprep.table.blocks import BLOCK_BYTES

MOST_CHANNELS = 48
_SAMPLE_ROWS = 10_000
_BINS = 32
_HEIGHT = 100


def histograms(report: Report, examples: Examples, colours: Mapping[str, str]) -> Iterator[Element]:
    for source in report.sources:
        parts = tables.statistics_by_part(report, source, MOST_CHANNELS)
        if len(parts.keys() - {"length"}) > 1:
            del parts[""]  # One histogram over all channels or columns says little.
        edges = {part: _edges(by_split) for part, by_split in parts.items()}
        counts: dict[str, dict[str, Array]] = {part: {} for part in parts}
        for split in dict.fromkeys(split for by_split in parts.values() for split in by_split):
            for part, values in _sample(report, examples, source, split):
                if part in parts:
                    counts[part][split] = np.histogram(values, edges[part])[0]
        for part, by_split in parts.items():
            yield _chart(f"{source} {part}", counts[part], _bounds(by_split), colours)


def _sample(
    report: Report, examples: Examples, source: str, split: str
) -> Iterator[tuple[str, Array]]:
    """The values of evenly spaced rows, under the names that `tables.statistics_by_part` gives."""
    column = examples.column(source, split)
    count = min(column.rows, _SAMPLE_ROWS, max(4 * BLOCK_BYTES // max(column.row_bytes, 1), 1))
    block = column.take(np.arange(count) * column.rows // count)
    measured = dict(quantities(block, column.field, examples.kinds[source]))
    if "lengths" in measured:
        yield "length", measured["lengths"]
    if "values" in measured:
        values = measured["values"].view(np.uint8) if block.dtype == bool else measured["values"]
        yield "", values
        assert report.stats is not None
        channels = report.stats[split][source].channels or ()
        yield from zip((f"[{name}]" for name in channels), values, strict=False)


def _bounds(by_split: Mapping[str, Numbers]) -> tuple[float, float]:
    ends = [
        end
        for numbers in by_split.values()
        for end in (numbers.min, numbers.max)
        if end is not None
    ]
    return min(ends, default=0), max(ends, default=0)


def _edges(by_split: Mapping[str, Numbers]) -> Array:
    low, high = _bounds(by_split)
    # Bins of unequal numbers of integers would look like a comb, also if they are stored as floats.
    if isinstance(low, int) or (low % 1 == high % 1 == 0 and _BINS / 2 < high - low < _BINS**2):
        width = math.ceil((high - low + 1) / _BINS)
        return low - 0.5 + float(width) * np.arange(math.ceil((high - low + 1) / width) + 1)
    shares = np.linspace(0, 1, _BINS + 1)
    return np.sort(low * (1 - shares) + high * shares)  # `high - low` can overflow.


def _chart(
    title: str, counts: Mapping[str, Array], bounds: tuple[float, float], colours: Mapping[str, str]
) -> Element:
    # Square roots, or the black background of images would flatten everything else.
    shares = {split: np.sqrt(each / max(each.sum(), 1)) for split, each in counts.items()}
    top = max((each.max() for each in shares.values()), default=0) or 1
    shapes = []
    for split, each in shares.items():
        heights = (_HEIGHT * (1 - 0.97 * each / top)).round(1)
        steps = "".join(f"V{y}H{(x + 1) * 100 / len(each):.1f}" for x, y in enumerate(heights))
        outline = f"M0 {_HEIGHT}{steps}V{_HEIGHT}"
        shapes.append(tag("path", tag("title", split), d=outline, style=colours[split]))
    return tag(
        "figure.chart",
        tag("figcaption", title),
        tag("svg", *shapes, viewBox=f"0 0 100 {_HEIGHT}", preserveAspectRatio="none", role="img"),
        tag("div.ends", *(tag("span", number(end)) for end in bounds)),
    )
