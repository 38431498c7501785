"""Opens every source of a recipe as columns. Sources that share files share one reading of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from dataprep import formats
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Format, Input, Want, Wants
from dataprep.formats.text import Text
from dataprep.inputs.join import join_on_names
from dataprep.inputs.pairing import FileSet, pair, require_equal_counts, warn_of_loose_pairs
from dataprep.inputs.parallel_text import FormatsByFile, align_lines
from dataprep.inputs.slots import JOIN_KEY, Slot
from dataprep.patterns import is_glob
from dataprep.recipe.model import WHOLE
from dataprep.table import Column, Table, Workspace, concatenate_columns

Parts = dict[str, dict[str, Column]]
"""A table for each split that the input comes in."""

FormatOf = dict[tuple[str, str], Format]
"""By source and part."""

T = TypeVar("T")


def read_parts(slots: list[Slot], work: Workspace) -> Parts:
    """A slot that is joined by key comes as its own table has it, with its keys beside it."""
    format_of = {(slot.source, slot.part): slot.format for slot in slots}
    file_sets = _file_sets(slots, format_of)
    for own in file_sets.values():
        pair(own)
    paired = {
        (s, part): each for part, own in file_sets.items() for each in own for s in each.sources
    }
    slots = [
        replace(slot, files=paired[slot.source, slot.part].files) if not slot.reading.join else slot
        for slot in slots
    ]
    aligned = align_lines([(s, format_of[s.source, s.part]) for s in slots if not s.reading.join])

    columns: Parts = {slot.part: {} for slot in slots}
    examples: dict[str, list[Input]] = {}
    counted: dict[tuple[str, int], list[tuple[Input, int]]] = {}
    for format, lead, wants in _passes(slots, format_of):
        if formats.one_example(format):
            tables = formats.read_together(format, [slot.files for slot in lead], wants, work)
            for slot, table in zip(lead, tables, strict=True):
                columns[slot.part] |= table
                examples.setdefault(slot.part, slot.files)
            continue
        for slot, tables in zip(lead, _by_file(format, lead, wants, aligned, work), strict=True):
            columns[slot.part] |= {
                name: concatenate_columns([t[name] for t in tables]) for name in wants
            }
            if not slot.reading.join:
                counts = [(f, t[slot.source].rows) for f, t in zip(slot.files, tables, strict=True)]
                require_equal_counts(counted.setdefault((slot.part, len(counts)), counts), counts)

    for joined in _grouped(slots, lambda s: (s.source, s.reading.from_, s.reading.join)):
        if (how := joined[0].reading.join) and how.source is None:
            name, table = joined[0].source, columns[joined[0].part]
            files = [examples.get(slot.part, []) for slot in joined]
            with about(f"source '{name}'"):
                found = join_on_names(files, table[JOIN_KEY.format(name)], table[name], how, work)
            for slot, column in zip(joined, found, strict=True):
                columns[slot.part][name] = column

    parts: Parts = {part: {} for part in columns}
    by_key: Parts = {part: {} for part in columns}
    for slot in slots:
        if slot.reading.join and slot.reading.join.source:
            by_key[slot.part] |= {name: columns[slot.part][name] for name in slot.wants}
        else:
            parts[slot.part][slot.source] = columns[slot.part][slot.source]
    for part, table in parts.items():
        require_equal_lengths(table, "" if part == WHOLE else f" in '{part}'")
    for own in file_sets.values():
        warn_of_loose_pairs(own)
    return {part: table | by_key[part] for part, table in parts.items()}


def _file_sets(slots: list[Slot], format_of: FormatOf) -> dict[str, list[FileSet]]:
    """For each part, the files that have to be paired. A joined table is looked up instead."""
    file_sets: dict[str, list[FileSet]] = defaultdict(list)
    unjoined = (slot for slot in slots if not slot.reading.join)
    for sharing in _grouped(unjoined, lambda slot: (slot.part, slot.reading.from_)):
        first = sharing[0]
        used = [format_of[slot.source, slot.part] for slot in sharing]
        file_sets[first.part].append(
            FileSet(
                [slot.source for slot in sharing],
                first.files,
                listed=not any(map(is_glob, first.reading.from_ or ())),
                one_example=any(map(formats.one_example, used)),
                images=any(getattr(format, "content", None) == "image" for format in used),
            )
        )
    return file_sets


def _by_file(
    format: Format, slots: list[Slot], wants: Wants, aligned: FormatsByFile, work: Workspace
) -> Iterator[list[Table]]:
    """For each slot, a table for each of its files."""
    if type(format) is Text:  # Its files need not agree, and each may drop other lines.
        for slot in slots:
            own = aligned.get((slot.source, slot.part)) or [format] * len(slot.files)
            pairs = zip(own, slot.files, strict=True)
            yield [formats.read_table(text, [file], wants, work) for text, file in pairs]
        return
    each_file = [[file] for slot in slots for file in slot.files]
    remaining = iter(formats.read_together(format, each_file, wants, work))
    for slot in slots:
        yield list(islice(remaining, len(slot.files)))


def _passes(
    slots: list[Slot], format_of: FormatOf
) -> Iterator[tuple[Format, list[Slot], dict[str, Want]]]:
    """Each reading to do: its format, a slot for each part that it covers, and all it must give.

    A source's parts are read together where they are read alike, so that a column or an image
    means the same in each; and sources over the same files are read together, to read them once.
    """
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
        raise DataprepError(f"the input is empty{place}: it has no rows")
