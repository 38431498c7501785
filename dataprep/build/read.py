"""Opens every source of a recipe as columns. Sources that share files share one reading of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from dataprep import formats
from dataprep.build.join import join_on_names
from dataprep.build.pairing import paired, require_equal_counts
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Format, Input, Want
from dataprep.patterns import is_glob
from dataprep.recipe import Recipe
from dataprep.recipe.model import WHOLE
from dataprep.recipe.sources import Derived, Reading, Source
from dataprep.steps import Step
from dataprep.steps.numbers import FillMissing, Scale, Standardise
from dataprep.steps.values import clashing
from dataprep.table import Column, Table, Workspace, join

Parts = dict[str, dict[str, Column]]
"""A table for each split that the input comes in."""

T = TypeVar("T")

_KEY = "{}/key"  # No source has a slash in its name.


@dataclass(frozen=True)
class _Slot:
    """One source in one part."""

    source: str
    part: str
    reading: Reading
    files: list[Input]
    wants: dict[str, Want]


def read_parts(recipe: Recipe, inputs: Mapping[str, list[Input]], work: Workspace) -> Parts:
    slots = _slots(recipe, inputs)
    columns: Parts = {part: {} for part in recipe.parts}
    examples: dict[str, list[Input]] = {}
    counted: dict[str, list[tuple[Input, int]]] = {}
    for format, lead, wants in _passes(slots):
        if formats.one_example(format):
            tables = formats.read_together(format, [slot.files for slot in lead], wants, work)
            for slot, table in zip(lead, tables, strict=True):
                columns[slot.part] |= table
                examples.setdefault(slot.part, slot.files)
            continue
        each_file = [[file] for slot in lead for file in slot.files]
        remaining = iter(formats.read_together(format, each_file, wants, work))
        for slot in lead:
            tables = list(islice(remaining, len(slot.files)))
            columns[slot.part] |= {name: join([t[name] for t in tables]) for name in wants}
            if not slot.reading.join:
                counts = [(f, t[slot.source].rows) for f, t in zip(slot.files, tables, strict=True)]
                require_equal_counts(counted.setdefault(slot.part, counts), counts)

    for joined in _grouped(slots, lambda s: (s.source, s.reading.from_, s.reading.join)):
        if how := joined[0].reading.join:
            name, table = joined[0].source, columns[joined[0].part]
            files = [examples.get(slot.part, []) for slot in joined]
            with about(f"source '{name}'"):
                found = join_on_names(files, table[_KEY.format(name)], table[name], how, work)
            for slot, column in zip(joined, found, strict=True):
                columns[slot.part][name] = column

    parts: Parts = {part: {} for part in columns}
    for slot in slots:
        column = columns[slot.part][slot.source]
        with about(f"source '{slot.source}'"):
            for step in slot.reading.steps:
                column = step.on(column, work.reject)
        parts[slot.part][slot.source] = column
    for part, table in parts.items():
        require_equal_lengths(table, "" if part == WHOLE else f" in '{part}'")
    return parts


def _slots(recipe: Recipe, inputs: Mapping[str, list[Input]]) -> list[_Slot]:
    slots = []
    leading: dict[str, list[Input]] = {}
    for name, source in recipe.sources.items():
        for part, reading in recipe.readings(name).items():
            patterns = reading.from_ or []
            files = [file for pattern in patterns for file in inputs[pattern]]
            if not reading.join:
                first = leading.setdefault(part, files)
                if any(map(is_glob, patterns)) and files != first:
                    files = paired(first, files)
            slots.append(_Slot(name, part, reading, files, _wants(name, source, reading)))
    return slots


def _passes(slots: list[_Slot]) -> Iterator[tuple[Format, list[_Slot], dict[str, Want]]]:
    """Each reading to do: its format, a slot for each part that it covers, and all it must give.

    A source's parts are read together where they are read alike, so that a column or an image
    means the same in each; and sources over the same files are read together, to read them once.
    """
    format_of: dict[tuple[str, str], Format] = {}
    for sharing in _grouped(slots, lambda slot: (slot.reading.from_, slot.reading.format)):
        first = sharing[0]
        if first.reading.format:
            format = first.reading.format.make()
        else:
            wants = {f"{s.part}/{name}": want for s in sharing for name, want in s.wants.items()}
            format = formats.lookup(formats.detect(first.files, wants))()
        format_of |= {(slot.source, slot.part): format for slot in sharing}
    runs = _grouped(slots, lambda slot: (slot.wants, format_of[slot.source, slot.part]))
    for together in _grouped(
        runs, lambda run: [(s.part, s.reading.from_, format_of[s.source, s.part]) for s in run]
    ):
        lead = together[0]
        wants = {name: want for run in together for name, want in run[0].wants.items()}
        yield format_of[lead[0].source, lead[0].part], lead, wants


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[repr(key(item))].append(item)
    return list(groups.values())


def require_equal_lengths(table: Table, place: str = "") -> None:
    if len({column.rows for column in table.values()}) > 1:
        lengths = listing(f"{name} has {column.rows} rows" for name, column in table.items())
        raise DataprepError(f"the sources differ in length{place}: {lengths}")
    if not any(column.rows for column in table.values()):
        raise DataprepError(f"the input is empty{place}: {listing(table)} has no rows")


def _wants(name: str, source: Source, reading: Reading) -> dict[str, Want]:
    select = reading.select
    if isinstance(select, Derived):
        want = Want(origin=select.origin, pattern=select.pattern)
    else:
        chosen = tuple(select) if isinstance(select, list) else select
        want = Want(chosen, _read_as(source, [*reading.steps, *source.steps]))
    key = {_KEY.format(name): Want(reading.join.column, "str")} if reading.join else {}
    return {name: want} | key


def _read_as(source: Source, steps: list[Step]) -> str | None:
    """The type to parse text as, where the recipe shows it."""
    if isinstance(source.classes, list) and not steps:
        return "str" if clashing(source.classes) else None
    if source.classes is None and (source.dtype == "str" or not steps):
        return source.dtype
    floats = source.dtype is not None and source.dtype.startswith("float")
    arithmetic = bool(steps) and isinstance(steps[0], Scale | Standardise | FillMissing)
    return "float64" if floats and arithmetic else None
