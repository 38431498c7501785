"""Tells a format what a source's cells are for, so that it can parse them to suit."""

from dataprep.formats import Want
from dataprep.recipe.sources import SourceSpec
from dataprep.steps import AnyStep
from dataprep.steps.values import as_number, clashing
from dataprep.table.placeholders import PLACEHOLDERS


def parse_hint(source: SourceSpec, steps: list[AnyStep]) -> Want:
    """A `Want` with no `select` yet. `steps` are all the steps that the cells will go through."""
    return Want(
        dtype=_parsed_as(source, steps),
        quiet=bool(source.classes or not source.stored or any(s.handles_missing for s in steps)),
        typed=bool(steps),
        words=bool(source.classes or not source.stored or any(s.takes_words for s in steps)),
        labels=source.classes == "auto" and not any(step.changes_values for step in source.steps),
        objects=bool(steps) and steps[0].parse_as in ("objects", "json"),
    )


def _parsed_as(source: SourceSpec, steps: list[AnyStep]) -> str | None:
    if steps and steps[0].parse_as in ("text", "json"):
        return "str"
    if isinstance(source.classes, list) and not steps:
        # Among numbers, a class such as `NA` would become NaN.
        among_numbers = any(as_number(name) is not None for name in source.classes)
        has_placeholder = among_numbers and {*PLACEHOLDERS} & {*source.classes}
        return "str" if clashing(source.classes) or has_placeholder else None
    if source.classes is None and (source.dtype == "str" or not steps):
        return source.dtype
    floats = source.dtype is not None and source.dtype.startswith("float")
    arithmetic = bool(steps) and steps[0].computes and not any(s.takes_words for s in steps)
    return "float64" if floats and arithmetic else None
