"""The parts of the page that are more than a table."""

import json
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from dataprep.errors import listing
from dataprep.files import human_size
from dataprep.report import tables
from dataprep.report.model import Place, Report
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import section, table, tag
from dataprep.report.page.pairs import pair

_MOST_CLASSES = 200
_UNLABELLED_SAMPLES = 36


def findings(report: Report, examples: Examples) -> Element:
    pairs: dict[str, list[Element]] = {}
    similarities = {
        (search.source, each.places): each.similarity
        for search in report.near or ()
        for each in search.samples
    }

    def shown(source: str, places: tuple[Place, Place], label: str | None = None) -> Element:
        return pair(examples, source, places, label, similarities.get((source, places)))

    for leak in [*(report.leaks or ()), *(report.near_leaks or ())]:
        first, second = leak.splits
        pairs[str(leak)] = [shown(leak.source, ((first, a), (second, b))) for a, b in leak.samples]
    for twins in [*(report.duplicates or ()), *(report.near_duplicates or ())]:
        split = twins.split
        pairs[str(twins)] = [
            shown(twins.source, ((split, a), (split, b))) for a, b in twins.samples
        ]
    for clash in [*(report.conflicts or ()), *(report.near_conflicts or ())]:
        pairs[str(clash)] = [shown(clash.source, both, clash.label) for both in clash.samples]

    scope = tag("p.note", tables.scope(report))
    if not report.findings:
        return tag("section.clean", tag("strong", "No findings."), scope)
    items = [
        tag("div.finding", tag("p", text), tag("div.pairs", *pairs.get(text, ())))
        for text in report.findings
    ]
    return section("Findings", *items, scope)


def classes(report: Report, examples: Examples, colours: Mapping[str, str]) -> Iterator[Element]:
    """Class balance beside pictures of each class; or, with no classes, just pictures."""
    assert report.stats is not None
    balances = dict(tables.class_counts(report))
    for source, by_split in balances.items():
        shown = max(by_split, key=lambda split: report.splits[split].rows)
        images, samples = examples.images(shown), report.stats[shown][source].class_rows or {}
        names = list(by_split[shown])
        largest = {split: max(counts.values()) or 1 for split, counts in by_split.items()}
        titles = ["class", *by_split, *([f"examples from {shown}"] if images else [])]
        rows = [tag("tr", *(tag("th", title) for title in titles))]
        for name in names[:_MOST_CLASSES]:
            bars = [_bar(n[name], largest[split], colours[split]) for split, n in by_split.items()]
            rows.append(tag("tr", tag("td", name), *bars))
            if images:
                pictures = examples.show(images, shown, samples.get(name, ()))
                rows[-1].append(tag("td.strip", tag("div", *pictures)))
        more = f"The first {_MOST_CLASSES} of {len(names):,} classes."
        note = tag("p.note", more) if len(names) > _MOST_CLASSES else None
        yield section(f"Classes of {source}", tag("table.classes", *rows), note)
    if balances:
        return
    for split, found in report.splits.items():
        if images := examples.images(split):
            pictures = examples.show(images, split, range(min(found.rows, _UNLABELLED_SAMPLES)))
            yield section(f"Examples from {split}", tag("div.gallery", *pictures))


def _bar(count: int, largest: int, colour: str) -> Element:
    fill = tag("i", style=f"width:{100 * count / largest:.1f}%;{colour}")
    return tag("td.bar", tag("div", tag("span", f"{count:,}"), tag("b", fill)))


def origin(report: Report) -> Element:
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
