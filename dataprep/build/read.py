"""Opens every source of a recipe as columns. Sources that share files share one reading of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from dataprep import formats
from dataprep.build.join import join_on_names
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Format, Input, Want
from dataprep.recipe import Recipe
from dataprep.recipe.model import WHOLE
from dataprep.recipe.sources import Derived, Reading, Source
from dataprep.table import Column, Table, Workspace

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
    slots = [
        _Slot(
            name,
            part,
            reading,
            [file for pattern in reading.from_ or () for file in inputs[pattern]],
            _wants(name, source, reading),
        )
        for name, source in recipe.sources.items()
        for part, reading in recipe.readings(name).items()
    ]
    columns: Parts = {part: {} for part in recipe.parts}
    examples: dict[str, list[Input]] = {}
    for format, lead, wants in _passes(slots):
        tables = formats.read_together(format, [slot.files for slot in lead], wants, work)
        for slot, table in zip(lead, tables, strict=True):
            columns[slot.part] |= table
            if formats.one_example(format):
                examples.setdefault(slot.part, slot.files)

    parts: Parts = {part: {} for part in recipe.parts}
    for slot in slots:
        column = columns[slot.part][slot.source]
        with about(f"source '{slot.source}'"):
            if join := slot.reading.join:
                keys = columns[slot.part][_KEY.format(slot.source)]
                column = join_on_names(examples.get(slot.part), keys, column, join, work)
            for step in slot.reading.steps:
                column = step.on(column, work.reject)
        parts[slot.part][slot.source] = column
    for part, table in parts.items():
        require_equal_lengths(table, "" if part == WHOLE else f" in '{part}'")
    return parts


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
        as_read = not (source.steps or reading.steps or source.classes)
        chosen = tuple(select) if isinstance(select, list) else select
        want = Want(chosen, source.dtype if as_read else None)
    key = {_KEY.format(name): Want(reading.join.column, "str")} if reading.join else {}
    return {name: want} | key
