"""Files that are one example each, in a format that has no layout of its own."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from dataprep.draft.examples import example_sources
from dataprep.draft.survey import Sketch, Survey
from dataprep.draft.text import Guess
from dataprep.formats import ExampleFormat, Input, Want, lookup, read_table
from dataprep.table import Workspace


def sketch(found: Survey, work: Workspace) -> Sketch | None:
    if not issubclass(lookup(found.format), ExampleFormat):
        return None
    return example_sources(found, work, partial(_reading, found.format, work))


def _reading(format: str, work: Workspace, files: Sequence[Input]) -> dict[str, Any]:
    features: dict[str, Any] = {"select": getattr(lookup(format), "content", None)}
    column = read_table(lookup(format)(), files, {"": Want()}, work)[""]
    if column.field.shape:
        shapes = {example.shape for block in column.blocks() for example in block}
        lengths = [set(axis) for axis in zip(*shapes, strict=True)]
        features["shape"] = [axis.pop() if len(axis) == 1 else None for axis in lengths]
    return {"format": Guess(format, "each file is one example"), "sources": {"features": features}}
