"""What to read for a recipe: its sources, and the further columns that its keys name."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from dataprep import formats
from dataprep.expressions import Expression, computed
from dataprep.formats import Input, Want
from dataprep.formats.select import AllBut
from dataprep.inputs.followers import as_masks
from dataprep.inputs.input_table import SourceReading
from dataprep.inputs.parse_hint import parsed_as
from dataprep.inputs.slots import UNCAST, Slot, slot_of
from dataprep.recipe import Recipe
from dataprep.recipe.sources import Computed, Derived, Except, FormatChoice, Reading
from dataprep.recipe.splits import Splits
from dataprep.table import Column, Table
from dataprep.table.rows import row_of
from dataprep.table.spiller import Spiller

Assemble = Callable[[Table, Spiller], Column]
"""Makes a column of the slots that were read."""

AS_READ = "read/{}"
"""A name that a join, or the splits' key or lists, go by."""
NAMED = "named/{}"
"""A name that an expression or `sort` uses."""


class Request:
    """The slots to read, and how each column of the pipeline's first table is made of them."""

    def __init__(self, recipe: Recipe, files: Mapping[str, list[Input]]) -> None:
        self._recipe, self._files = recipe, files
        self.slots: dict[tuple[str, str], Slot] = {}
        self.columns: dict[tuple[str, str], tuple[str | None, Assemble]] = {}
        """By part and name: the source that each column is of, if any, and how to make it."""
        self.users: dict[str, tuple[Expression, list[str]]] = {}
        """For each column that an expression names: that, and what else the name could mean."""
        self._read_by: dict[tuple[str, str], dict[str, str]] = {}
        for name, source in recipe.sources.items():
            for part, reading in recipe.readings(name).items():
                dtype = parsed_as(source, [*reading.steps, *source.steps, *recipe.steps])
                self.columns[part, name] = name, self._source(name, name, part, reading, dtype)
        if recipe.where is not None:
            self._add_names(Expression.parse(recipe.where), NAMED, recipe.parts)
        for part in recipe.parts:
            for name in recipe.sort:
                self._add_name(NAMED.format(name), name, part)
        for slot in list(self.slots.values()):
            if slot.reading.join and (name := slot.reading.join.source or ""):
                self._add_name(AS_READ.format(name), name, slot.part)
        if recipe.splits is not None and recipe.divided is not None:
            self._add_splits(recipe.splits, recipe.divided)
        self._detect_formats()
        self.slots = {key: as_masks(recipe, slot) for key, slot in self.slots.items()}

    def reading(self, part: str, source: str, column: Column, read: Table) -> SourceReading:
        slots = self._read_by.get((part, source), {})
        columns = {name: read[slot].field for name, slot in slots.items()}
        keys = [
            source,
            *(key for _, key in self.slots if key.startswith(f"{source}/")),
            *slots.values(),
        ]
        first = next(self.slots[part, key] for key in keys if (part, key) in self.slots).reading
        assert first.format is not None
        file_reading = _file_reading(self.slots.get((part, source)))
        return SourceReading(column, first.format, bool(first.join), file_reading, columns)

    def _detect_formats(self) -> None:
        """Where the recipe names none. All that is wanted of some files has a say in it."""
        sharing = defaultdict(list)
        for slot in self.slots.values():
            if slot.reading.format is None:
                sharing[tuple(slot.reading.from_ or ())].append(slot)
        for slots in sharing.values():
            wants = {f"{s.part}/{name}": want for s in slots for name, want in s.wants.items()}
            found = FormatChoice(name=formats.detect(slots[0].files, wants))
            for slot in slots:
                reading = slot.reading.model_copy(update={"format": found})
                self.slots[slot.part, slot.source] = replace(slot, reading=reading)

    def _add_splits(self, splits: Splits, part: str) -> None:
        for text in splits.conditions.values():
            self._add_names(Expression.parse(text), NAMED, [part])
        if (name := splits.key or splits.by) is None:
            return
        key, reading = AS_READ.format(name), self._recipe.readings(name)[part]
        if splits.by and reading.select == "filename" and not reading.steps:
            # With its folders, by which a list may tell cat/1.jpg from dog/1.jpg.
            path = self._add(f"{name}/path", part, reading, Want(origin="file"))
            self.columns[part, key] = None, partial(_slot, path)
        else:
            self._add_name(key, name, part)

    def _add_names(self, expression: Expression, keys: str, parts: list[str]) -> None:
        for name in expression.names:
            if name not in self._recipe.sources:
                self.users.setdefault(name, (expression, list(self._recipe.sources)))
            for part in parts:
                self._add_name(keys.format(name), name, part)

    def _add_name(self, key: str, name: str, part: str) -> None:
        """Add a source as it is read, or else a column of the top-level `from`."""
        recipe = self._recipe
        if name not in recipe.sources:
            slot = self._column(name, part, recipe.top_reading(part))
            self.columns[part, key] = None, partial(_slot, slot)
            return
        source, reading = recipe.sources[name], recipe.readings(name)[part]
        dtype = parsed_as(source, [*reading.steps, *source.steps, *recipe.steps])
        if dtype in (None, "str"):
            self.columns[part, key] = self.columns[part, name]
        else:  # As it is before its `dtype`, which a dropped row need not fit.
            uncast = self._source(UNCAST.format(name), name, part, reading, None)
            self.columns[part, key] = name, uncast

    def _source(
        self, key: str, name: str, part: str, reading: Reading, dtype: str | None
    ) -> Assemble:
        select = [reading.select] if isinstance(reading.select, Except) else reading.select
        items = select if isinstance(select, list) else [select]
        named = [item for item in items if isinstance(item, str)]

        def spell(item: object) -> str:
            """A column that the list names is not among the others too."""
            return AllBut.of([*item.except_, *named]) if isinstance(item, Except) else str(item)

        if not any(isinstance(item, Computed) for item in items):
            chosen = tuple(map(spell, select)) if isinstance(select, list) else select
            if isinstance(chosen, Derived):
                want = Want(origin=chosen.origin, pattern=chosen.pattern)
            else:
                assert not isinstance(chosen, Computed | Except)
                want = Want(chosen, dtype, quiet=key != name)
            return partial(_slot, self._add(key, part, reading, want))
        pieces: list[Assemble] = []
        for is_computed, run in groupby(items, lambda item: isinstance(item, Computed)):
            if is_computed:
                texts = (item.expr for item in run if isinstance(item, Computed))
                pieces += [self._computed(name, part, reading, text) for text in texts]
            else:
                want = Want(tuple(map(spell, run)), dtype, quiet=key != name)
                pieces.append(
                    partial(_slot, self._add(f"{key}/{len(pieces)}", part, reading, want))
                )
        return partial(_row, pieces, dtype) if isinstance(select, list) else pieces[0]

    def _computed(self, source: str, part: str, reading: Reading, text: str) -> Assemble:
        expression = Expression.parse(text)
        slots = {name: self._column(name, part, reading) for name in expression.names}
        self.users |= dict.fromkeys(slots.keys() - self.users.keys(), (expression, []))
        self._read_by.setdefault((part, source), {}).update(slots)
        if not slots:  # Something has to count the rows.
            self._add(f"{source}/rows", part, reading, Want(origin="row"))
        return partial(_compute, expression, slots)

    def _column(self, name: str, part: str, reading: Reading) -> str:
        """A slot for one column, shared by all the expressions that read it from the same table."""
        reading, key = reading.model_copy(update={"select": name, "steps": []}), f"column/{name}"
        while (part, key) in self.slots and self.slots[part, key].reading != reading:
            key += "/"
        return self._add(key, part, reading, Want(name, quiet=True))

    def _add(self, key: str, part: str, reading: Reading, want: Want) -> str:
        files = [file for pattern in reading.from_ or () for file in self._files[pattern]]
        self.slots[part, key] = slot_of(key, part, reading, files, want)
        return key


def _slot(key: str, read: Table, spiller: Spiller) -> Column:
    return read[key]


def _compute(
    expression: Expression, slots: Mapping[str, str], read: Table, spiller: Spiller
) -> Column:
    inputs = {name: spiller.seekable(read[slot]) for name, slot in slots.items()}
    return computed(expression, inputs, next(iter(read.values())).rows, spiller.work.reject)


def _row(pieces: list[Assemble], dtype: str | None, read: Table, spiller: Spiller) -> Column:
    columns = [spiller.seekable(piece(read, spiller)) for piece in pieces]
    return row_of(columns, spiller.work.reject, None if dtype in (None, "str") else np.dtype(dtype))


def _file_reading(slot: Slot | None) -> Reading | None:
    if slot is None or slot.reading.join or slot.reading.format is None:
        return None
    want = slot.wants[slot.source]
    from_name = want.origin or want.pattern or want.select in ("folder", "filename")
    if from_name or not formats.one_example(slot.reading.format.make()):
        return None
    return Reading(format=slot.reading.format, select=slot.reading.select)
