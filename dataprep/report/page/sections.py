"""The sections of the page: findings, classes, near copies, examples and provenance."""

import json
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from dataprep.errors import listing
from dataprep.files import human_size
from dataprep.report import tables
from dataprep.report.head import head
from dataprep.report.model import Conflict, NearSearch, Report, SimilarPair, SplitRow
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import as_text, section, table, tag

_MOST_CLASSES = 200
_CLASS_PICTURES = {"image": 12, "sound": 12, "annotated": 5, "volume": 2}


def findings(report: Report, examples: Examples) -> Element:
    pairs: dict[str, list[Element]] = {}
    similarities = {
        (search.source, each.places): each.similarity
        for search in report.near or ()
        for each in search.samples
    }

    def shown(source: str, places: tuple[SplitRow, SplitRow], label: str | None = None) -> Element:
        return _pair(examples, source, places, label, similarities.get((source, places)))

    for finding in report.paired:
        label = finding.label if isinstance(finding, Conflict) else None
        pairs[report.sentence(finding)] = [shown(finding.source, p, label) for p in finding.pairs]

    scope = tag("p.note", tables.search_note(report))
    if not report.findings:
        return tag("section.clean", tag("strong", "No findings."), scope)
    items = [
        tag("div.finding", tag("p", text), tag("div.pairs", *pairs.get(text, ())))
        for text in report.findings
    ]
    return section("Findings", *items, scope)


def classes(report: Report, examples: Examples, colours: Mapping[str, str]) -> Iterator[Element]:
    """Class balance, beside pictures of each class."""
    assert report.stats is not None
    for balance in tables.balances(report):
        source, counts, names = balance.source, balance.counts, balance.names
        shown = max(counts, key=lambda split: report.splits[split].rows)
        samples = report.stats[shown][source].class_rows or {}
        images = examples.pictured_by(source, shown) if any(samples.values()) else None
        subject = examples.subject(images, shown) if images else "image"
        is_drawn = balance.unit != "rows"
        largest = {split: max(n.values(), default=0) or 1 for split, n in counts.items()}
        digits = len(f"{max(largest.values()):,}")
        titles = ["class", *counts, *([f"examples from {shown}"] if images else [])]
        rows = [tag("tr", *(tag("th", title) for title in titles))]
        for name in names[:_MOST_CLASSES]:
            bars = [_bar(n[name], largest[split], colours[split]) for split, n in counts.items()]
            rows.append(tag("tr", tag("td", examples.key(name) if is_drawn else name), *bars))
            if images:
                sample_rows = samples.get(name, [])[: _CLASS_PICTURES[subject]]
                pictures = examples.show(images, shown, sample_rows, name if is_drawn else None)
                rows[-1].append(tag(f"td.strip.{subject}", tag("div", *pictures)))
        more = [f"The first {_MOST_CLASSES} of {len(names):,} classes."] * (
            len(names) > _MOST_CLASSES
        )
        note = tag("p.note", " ".join([*more, *balance.notes]))
        title = f"Classes of {source}" + f", in {balance.unit}" * is_drawn
        yield section(title, tag("table.classes", *rows, style=f"--digits:{digits}"), note)


def _bar(count: int, largest: int, colour: str) -> Element:
    fill = tag("i", style=f"width:{100 * count / largest:.1f}%;{colour}")
    return tag("td.bar", tag("div", tag("span", f"{count:,}"), tag("b", fill)))


def provenance(report: Report) -> Element:
    title = "Where it came from"
    if (record := report.record) is None:
        return section(
            title, tag("p.note", "dataprep did not write this file, so it does not say.")
        )
    recipe = record["recipe"] or {}
    known = {key: recipe.get(key) for key in ("homepage", "license", "citation")}
    known["written by"] = f"dataprep {record['writer']}" + ("" if recipe else ", from Python")
    known["skipped"] = listing(record["skipped"])
    known["appended"] = listing(f"{a['rows']} rows to {a['split']}" for a in record["appended"])
    terms = [(tag("dt", key), tag("dd", str(value))) for key, value in known.items() if value]
    parts = [tag("dl", *(element for term in terms for element in term))]
    inputs = [
        {
            "input": str(entry["name"]),
            "files": f"{entry['files']:,}",
            "size": human_size(entry["bytes"]),
            "hash": str(entry["hash"]),
        }
        for step in (record, *record["appended"])
        for entry in step["inputs"]
    ]
    if inputs:
        parts.append(table(tables.grid(*inputs)))
    if recipe:
        text = json.dumps(recipe, indent=2, ensure_ascii=False)
        parts.append(tag("details", tag("summary", "The recipe"), tag("pre", text)))
    return section(title, *parts)


_MOST_DROPPED = 20
_MOST_CHARACTERS = 400


def _pair(
    examples: Examples,
    source: str,
    places: tuple[SplitRow, SplitRow],
    label: str | None = None,
    similarity: float | None = None,
) -> Element:
    figures = []
    for split, row in places:
        caption = tag("figcaption", f"{split}[{row}]")
        if label:
            caption.append(tag("div", examples.label(label, split, row)))
        if origin := examples.origins.text(split, row):
            caption.append(tag("div.origin", origin))
        figures.append(tag("figure", *_example(examples, source, split, row), caption))
    score = None if similarity is None else tag("b.similarity", tables.similarity(similarity))
    return tag("div.pair", figures[0], score, figures[1])


def _example(examples: Examples, source: str, split: str, row: int) -> list[Element]:
    """Texts are shown at greater length than elsewhere, since near copies begin alike."""
    column = examples.column(source, split)
    if not column.field.text or column.field.shape:
        return examples.show(source, split, [row])
    text = str(column.take(range(row, row + 1))[0])
    return [tag("code", text[:_MOST_CHARACTERS] + "..." * (len(text) > _MOST_CHARACTERS))]


def near_copies(report: Report, examples: Examples) -> Iterator[Element]:
    for search in report.near or ():
        advice = (
            f"Compared as {search.kind}. Pairs with a similarity of {search.threshold:g} or more "
            "count as copies. To choose another threshold, pass --similarity, or give it to "
            "the recipe's dedupe, as near."
        )
        sides = tag(
            "div",
            *_side("Just above the threshold: copies", search.above, search, examples),
            *_side("Just below the threshold: distinct", search.below, search, examples),
        )
        body = tag("div.threshold", sides, table(tables.thresholds_grid(search)))
        yield section(f"Similar examples in {search.source}", tag("p.note", advice), body)


def _side(
    title: str, pairs: list[SimilarPair], search: NearSearch, examples: Examples
) -> list[Element]:
    shown = [_pair(examples, search.source, p.places, similarity=p.similarity) for p in pairs]
    return [tag("h3", title), tag("div.pairs", *shown or [tag("p.note", "None was found.")])]


def dropped_copies(report: Report) -> Iterator[Element]:
    if report.dedupe is not None and (dropped := report.dedupe.dropped):
        more = " inspect --json lists them all." if len(dropped) > _MOST_DROPPED else ""
        note = tag("p.note", f"{tables.dedupe_note(report)}{more}")
        yield section("Dropped copies", note, table(tables.dropped_grid(dropped[:_MOST_DROPPED])))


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
        if not (its_splits := [split for split in splits if source in drawable[split]]):
            continue
        subject = examples.subject(source, its_splits[0])
        if subject == "image" and has_classes and source == drawable[its_splits[0]][0]:
            continue  # Its pictures are beside the classes.
        parts = []
        for split in its_splits:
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
