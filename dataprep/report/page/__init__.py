"""A report as one web page that has no scripts and loads nothing."""

from importlib.resources import files
from itertools import cycle
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from dataprep.files import drafting
from dataprep.report import tables
from dataprep.report.model import Report
from dataprep.report.page import sections
from dataprep.report.page.examples import Examples
from dataprep.report.page.histograms import MOST_CHANNELS, histograms
from dataprep.report.page.markup import section, table, tag
from dataprep.store.reader import Stored

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_COLOURS = ("#3b6fe0", "#ee8434", "#1fa187", "#c653a5", "#8a6be0", "#b79b12")


def write_page(report: Report, path: Path) -> None:
    """`report` must have statistics."""
    recipe = (report.record or {}).get("recipe") or {}
    name = str(recipe.get("name") or Path(report.path).stem)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", name),
        tag("style", (files(__name__) / "style.css").read_text()),
    )
    header = tag(
        "header",
        tag("h1", name),
        tag("p", str(recipe.get("description") or "")),
        tag("p.note", " · ".join([Path(report.path).name, *tables.facts(report)])),
    )
    with Stored(report.path) as stored:
        body = tag("body", header, *_sections(report, Examples(report, stored.decoded())))
    text = "<!DOCTYPE html>" + tostring(
        tag("html", head, body, lang="en"), "unicode", method="html"
    )
    with drafting(path) as draft:
        draft.write_text(text, "utf-8", errors="replace")


def _sections(report: Report, examples: Examples) -> list[Element]:
    colours = {split: f"color:{c}" for split, c in zip(report.splits, cycle(_COLOURS))}
    chunks = tag("p.note", tables.chunks_note(report))
    parts = [
        sections.findings(report, examples),
        *sections.near_copies(report, examples),
        tag(
            "div.beside",
            section("Sources", table(tables.sources_grid(report))),
            section("Splits", table(tables.splits_grid(report)), chunks),
        ),
        *sections.galleries(report, examples),
        *sections.classes(report, examples, colours),
    ]
    if charts := list(histograms(report, examples, colours)):
        legend = [tag("span.key", split, style=colour) for split, colour in colours.items()]
        note = tag("p.note", *legend, "Histograms of a sample of rows, on a square-root scale.")
        stats = table(tables.stats_grid(report, MOST_CHANNELS))
        parts.append(section("Values", note, tag("div.values", tag("div.charts", *charts), stats)))
    return [*parts, *sections.dropped_copies(report), sections.provenance(report)]
