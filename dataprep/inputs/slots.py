"""What a recipe asks of its files."""

from collections.abc import Mapping
from dataclasses import dataclass

from dataprep.formats import Input, Want
from dataprep.recipe import Recipe
from dataprep.recipe.sources import Derived, Reading, SourceSpec
from dataprep.steps import Step
from dataprep.steps.numbers import FillMissing, Scale, Standardise
from dataprep.steps.values import clashing

JOIN_KEY = "{}/key"  # No source has a slash in its name.


@dataclass(frozen=True)
class Slot:
    """One source in one part of the input."""

    source: str
    part: str
    reading: Reading
    files: list[Input]
    wants: dict[str, Want]


def slots_of(recipe: Recipe, inputs: Mapping[str, list[Input]]) -> list[Slot]:
    slots = []
    for name, source in recipe.sources.items():
        for part, reading in recipe.readings(name).items():
            files = [file for pattern in reading.from_ or () for file in inputs[pattern]]
            slots.append(Slot(name, part, reading, files, _wants(name, source, reading)))
    return slots


def _wants(name: str, source: SourceSpec, reading: Reading) -> dict[str, Want]:
    select = reading.select
    if isinstance(select, Derived):
        want = Want(origin=select.origin, pattern=select.pattern)
    else:
        chosen = tuple(select) if isinstance(select, list) else select
        want = Want(chosen, _read_as(source, [*reading.steps, *source.steps]))
    key = {JOIN_KEY.format(name): Want(reading.join.column, "str")} if reading.join else {}
    return {name: want} | key


def _read_as(source: SourceSpec, steps: list[Step]) -> str | None:
    """The type to parse text as, where the recipe shows it."""
    if isinstance(source.classes, list) and not steps:
        return "str" if clashing(source.classes) else None
    if source.classes is None and (source.dtype == "str" or not steps):
        return source.dtype
    floats = source.dtype is not None and source.dtype.startswith("float")
    arithmetic = bool(steps) and isinstance(steps[0], Scale | Standardise | FillMissing)
    return "float64" if floats and arithmetic else None
