"""Tells a format what type to parse a source's text as."""

from collections.abc import Iterable

from dataprep.formats.placeholders import PLACEHOLDERS
from dataprep.recipe.sources import SourceSpec
from dataprep.steps import AnyStep
from dataprep.steps.columns import ColumnStep
from dataprep.steps.fill_missing import FillMissing
from dataprep.steps.map_values import MapValues
from dataprep.steps.numbers import Scale
from dataprep.steps.standardise import Standardise
from dataprep.steps.tokenise import Tokenise
from dataprep.steps.values import clashing


def parsed_as(source: SourceSpec, steps: list[AnyStep]) -> str | None:
    """The type to parse text as, where the recipe shows it. `steps` are all that follow."""
    if steps and isinstance(steps[0], Tokenise) and steps[0].template is not None:
        return "str"  # Each message of a chat then comes whole, as JSON text.
    if isinstance(source.classes, list) and not steps:
        return "str" if clashing(source.classes) or _has_placeholder(source.classes) else None
    first = steps[0] if steps else None
    if isinstance(first, MapValues) and not first.columns and _has_placeholder(first.values):
        return "str"
    if source.classes is None and (source.dtype == "str" or not steps):
        return source.dtype
    floats = source.dtype is not None and source.dtype.startswith("float")
    arithmetic = isinstance(first, Scale | Standardise | FillMissing)
    words = any(isinstance(step, ColumnStep) and step.takes_words for step in steps)
    return "float64" if floats and arithmetic and not words else None


def _has_placeholder(names: Iterable[str]) -> bool:
    """Whether the recipe gives `NA` or the like a meaning, so that it must not become NaN."""
    return any(name in PLACEHOLDERS for name in names)
