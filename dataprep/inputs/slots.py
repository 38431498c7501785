"""What a recipe asks of its files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from dataprep.formats import Format, Input, Want
from dataprep.formats.placeholders import PLACEHOLDERS
from dataprep.recipe.sources import Reading, SourceSpec
from dataprep.steps import AnyStep
from dataprep.steps.columns import ColumnStep
from dataprep.steps.map_values import MapValues
from dataprep.steps.numbers import FillMissing, Scale, Standardise
from dataprep.steps.tokenise import Tokenise
from dataprep.steps.values import clashing

JOIN_KEY = "{}/key"  # No source has a slash in its name.


@dataclass(frozen=True)
class Slot:
    """One source in one part of the input; or, with a slash in its name, a piece of a source."""

    source: str
    part: str
    reading: Reading
    files: list[Input]
    wants: dict[str, Want]

    @property
    def format(self) -> Format:
        assert self.reading.format is not None, "it is detected before anything is read"
        return self.reading.format.make()


def slot_of(name: str, part: str, reading: Reading, files: list[Input], want: Want) -> Slot:
    wants = {name: want}
    if (join := reading.join) is not None:
        key = Want(join.column, quiet=True) if join.source else Want(join.column, "str")
        wants[JOIN_KEY.format(name)] = key
    return Slot(name, part, reading, files, wants)


def gathered(slots: list[Slot]) -> list[Slot]:
    """Where one slot's format takes folders, so do the others that read the same files."""
    folders = {}
    for slot in slots:
        if (files := slot.format.gather(slot.files)) is not slot.files:
            folders[slot.part, *(slot.reading.from_ or ())] = list(files)
    return [
        replace(slot, files=folders.get((slot.part, *(slot.reading.from_ or ())), slot.files))
        for slot in slots
    ]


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
