"""Opens every source of a recipe as columns. Sources that share files share one reading of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from dataprep import formats
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Format, Input, Want
from dataprep.inputs.join import join_on_names
from dataprep.inputs.pairing import paired, require_equal_counts
from dataprep.inputs.slots import JOIN_KEY, Slot
from dataprep.patterns import is_glob
from dataprep.recipe.model import WHOLE
from dataprep.table import Column, Table, Workspace, concatenate_columns

Parts = dict[str, dict[str, Column]]
"""A table for each split that the input comes in."""

T = TypeVar("T")


def read_parts(slots: list[Slot], work: Workspace) -> Parts:
    slots = list(_paired(slots))
    columns: Parts = {slot.part: {} for slot in slots}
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
            columns[slot.part] |= {
                name: concatenate_columns([t[name] for t in tables]) for name in wants
            }
            if not slot.reading.join:
                counts = [(f, t[slot.source].rows) for f, t in zip(slot.files, tables, strict=True)]
                require_equal_counts(counted.setdefault(slot.part, counts), counts)

    for joined in _grouped(slots, lambda s: (s.source, s.reading.from_, s.reading.join)):
        if how := joined[0].reading.join:
            name, table = joined[0].source, columns[joined[0].part]
            files = [examples.get(slot.part, []) for slot in joined]
            with about(f"source '{name}'"):
                found = join_on_names(files, table[JOIN_KEY.format(name)], table[name], how, work)
            for slot, column in zip(joined, found, strict=True):
                columns[slot.part][name] = column

    parts: Parts = {part: {} for part in columns}
    for slot in slots:
        parts[slot.part][slot.source] = columns[slot.part][slot.source]
    for part, table in parts.items():
        require_equal_lengths(table, "" if part == WHOLE else f" in '{part}'")
    return parts


def _paired(slots: list[Slot]) -> Iterator[Slot]:
    leading: dict[str, list[Input]] = {}
    for slot in slots:
        files = slot.files
        if not slot.reading.join:
            first = leading.setdefault(slot.part, files)
            if any(map(is_glob, slot.reading.from_ or ())) and files != first:
                files = paired(first, files)
        yield replace(slot, files=files)


def _passes(slots: list[Slot]) -> Iterator[tuple[Format, list[Slot], dict[str, Want]]]:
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
