"""HTML as a tree, never as pasted strings, so that text from a dataset can only be text."""

from xml.etree.ElementTree import Element

from dataprep.report.tables import TextGrid
from dataprep.report.tokens import TokenPiece

Child = Element | str | None


def tag(name: str, /, *children: Child, **attributes: object) -> Element:
    """`tag("p.note", ...)` is a `p` of class `note`."""
    name, *classes = name.split(".")
    element = Element(name, {key.replace("_", "-"): str(v) for key, v in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def section(title: str, *children: Child) -> Element:
    return tag("section", tag("h2", title), *children)


def as_text(pieces: list[TokenPiece], **attributes: object) -> Element:
    """Tokens, with those that are learnt from highlighted."""
    parts = (
        tag("mark", text, tag("sub", label) if label else None) if learnt else text
        for text, learnt, label in pieces
    )
    return tag("code", *parts, **attributes)


def table(grid: TextGrid) -> Element:
    def row(kind: str, cells: list[str]) -> Element:
        pairs = zip(cells, grid.numeric, strict=True)
        return tag("tr", *(tag(kind + ".number" * numeric, cell) for cell, numeric in pairs))

    return tag("table", row("th", grid.header), *(row("td", cells) for cells in grid.rows))
