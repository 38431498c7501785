"""Two examples side by side, and the sections that help to choose a threshold of similarity."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from dataprep.report import tables
from dataprep.report.model import NearSearch, Place, Report, SimilarPair
from dataprep.report.page.examples import Examples
from dataprep.report.page.markup import section, table, tag

_MOST_DROPPED = 20
_MOST_CHARACTERS = 400


def pair(
    examples: Examples,
    source: str,
    places: tuple[Place, Place],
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


def near_sections(report: Report, examples: Examples) -> Iterator[Element]:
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
    shown = [pair(examples, search.source, p.places, similarity=p.similarity) for p in pairs]
    return [tag("h3", title), tag("div.pairs", *shown or [tag("p.note", "None was found.")])]


def dropped_section(report: Report) -> Iterator[Element]:
    if report.dedupe is not None and (dropped := report.dedupe.dropped):
        more = " inspect --json lists them all." if len(dropped) > _MOST_DROPPED else ""
        note = tag("p.note", f"{tables.dedupe_note(report)}{more}")
        yield section("Dropped copies", note, table(tables.dropped_grid(dropped[:_MOST_DROPPED])))
