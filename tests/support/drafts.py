"""Lays out files under `data`, drafts a recipe for them and builds it."""

from tests.support.commands import error_of, run
from tests.support.media import write
from tests.support.recipes import build


def drafted(files=None, place="data"):
    """The draft, and `{split: {source: rows}}` of its dataset."""
    for name, data in (files or {}).items():
        write(f"data/{name}", data)
    text = run(f"init {place}").stdout
    print(text)
    return text, build(text)


def refusal(place="data"):
    """The error that building the draft gives."""
    write("draft.yaml", run(f"init {place}").stdout)
    return error_of("to-h5 draft.yaml")


def rows_of(found, *sources):
    """Each row of every split, as a tuple of these sources."""
    return [
        row for own in found.values() for row in zip(*(own[name] for name in sources), strict=True)
    ]
