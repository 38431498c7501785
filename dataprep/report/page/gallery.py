"""The first examples of each split: as pictures, or else as a table."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from dataprep.report import tables
from dataprep.report.head import head
from dataprep.report.model import Report
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import as_text, section, table, tag

_MOST_SPLITS = 4
_THUMBNAILS = 36
_FIGURES = {"annotated": 8, "sound": 4, "volume": 4}
_TABLE_ROWS = 5
_NOTES = {
    "annotated": "With their masks and boxes, as they are stored.",
    "sound": "Spectrograms: time runs to the right, and frequency upwards.",
    "volume": "The middle slice across each of the three axes. Voxels are drawn as cubes.",
}


def galleries(report: Report, examples: Examples) -> Iterator[Element]:
    splits = [name for name, split in report.splits.items() if split.rows][:_MOST_SPLITS]
    drawable = {split: examples.drawable(split) for split in splits}
    if splits and not any(drawable.values()):
        yield _first_rows(report, splits[0])
    has_classes = any(tables.balances(report))
    for source in report.sources:
        if not (own := [split for split in splits if source in drawable[split]]):
            continue
        subject = examples.subject(source, own[0])
        if subject == "image" and has_classes and source == drawable[own[0]][0]:
            continue  # Its pictures are beside the classes.
        parts = []
        for split in own:
            rows = range(min(report.splits[split].rows, _FIGURES.get(subject, _THUMBNAILS)))
            if subject == "image":
                parts += [tag("h3", split), tag("div.gallery", *examples.show(source, split, rows))]
            else:
                figures = (examples.figure(source, split, row) for row in rows)
                parts += [tag("h3", split), tag(f"div.figures.{subject}", *figures)]
        yield section(f"Examples of {source}", tag("p.note", _NOTES.get(subject)), *parts)


def _first_rows(report: Report, split: str) -> Element:
    first = head(report.path, split, _TABLE_ROWS)
    header, *rows = map(list, zip(*first.grid(split), strict=True))
    texts = (tag("p", tag("b", f"{row} "), as_text(pieces)) for row, pieces in first.texts(split))
    grid = tag("div.first", table(tables.TextGrid(header, rows)))
    return section(f"First rows of {split}", grid, *texts)
