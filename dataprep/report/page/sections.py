"""The parts of the page that are more than a table."""

import json
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from dataprep.errors import listing
from dataprep.files import human_size
from dataprep.report import tables
from dataprep.report.model import Conflict, Place, Report
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import section, table, tag
from dataprep.report.page.pairs import pair

_MOST_CLASSES = 200
_CLASS_PICTURES = {"image": 12, "sound": 12, "annotated": 5, "volume": 2}


def findings(report: Report, examples: Examples) -> Element:
    pairs: dict[str, list[Element]] = {}
    similarities = {
        (search.source, each.places): each.similarity
        for search in report.near or ()
        for each in search.samples
    }

    def shown(source: str, places: tuple[Place, Place], label: str | None = None) -> Element:
        return pair(examples, source, places, label, similarities.get((source, places)))

    for finding in report.paired:
        label = finding.label if isinstance(finding, Conflict) else None
        pairs[report.sentence(finding)] = [shown(finding.source, p, label) for p in finding.pairs]

    scope = tag("p.note", tables.scope(report))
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
        largest = {split: max(own.values(), default=0) or 1 for split, own in counts.items()}
        digits = len(f"{max(largest.values()):,}")
        titles = ["class", *counts, *([f"examples from {shown}"] if images else [])]
        rows = [tag("tr", *(tag("th", title) for title in titles))]
        for name in names[:_MOST_CLASSES]:
            bars = [_bar(n[name], largest[split], colours[split]) for split, n in counts.items()]
            rows.append(tag("tr", tag("td", examples.key(name) if is_drawn else name), *bars))
            if images:
                own = samples.get(name, [])[: _CLASS_PICTURES[subject]]
                pictures = examples.show(images, shown, own, name if is_drawn else None)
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
