"""Reads a recipe's sources, and the further columns that its expressions name."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, UnknownColumnError, about, cause_of
from dataprep.expressions import Expression, computed
from dataprep.formats import Input, Want
from dataprep.inputs.followers import as_masks, read_with_followers
from dataprep.inputs.slots import Slot, parsed_as, slot_of
from dataprep.recipe import Recipe
from dataprep.recipe.sources import Computed, Derived, FormatChoice, Reading
from dataprep.steps import Step
from dataprep.steps.where import WHERE_INPUT
from dataprep.table import Bad, Column, Field, Table, Workspace
from dataprep.table.rows import row_of
from dataprep.table.spiller import Spiller

Assemble = Callable[[Table, Spiller], Column]
"""Makes a column of the slots that were read."""


@dataclass(frozen=True)
class Origin:
    """How a source was read, for `preprocessor` to read new examples alike."""

    column: Column
    """Before any step."""
    file_reading: Reading | None
    """The format and the selection, if each example is the content of a file."""
    columns: Mapping[str, Field]
    """The columns that its expressions read."""

    @property
    def field(self) -> Field:
        return self.column.field


@dataclass(frozen=True)
class Inputs:
    parts: Mapping[str, Table]
    """For each split that the input comes in: its sources, and the names of the `where`."""
    origins: Mapping[str, Mapping[str, Origin]]
    """By part, and then by source."""


def read_sources(recipe: Recipe, files: Mapping[str, list[Input]], spiller: Spiller) -> Inputs:
    if recipe.where is not None:  # A bad example may yet be dropped, so it has to wait.
        spiller = replace(spiller, work=replace(spiller.work, reject=Bad))
    request = _Request(recipe, files)
    read = _read(recipe, request, spiller.work)
    parts: dict[str, dict[str, Column]] = {part: {} for part in recipe.parts}
    origins: dict[str, dict[str, Origin]] = {part: {} for part in recipe.parts}
    for (part, key), (source, assemble) in request.columns.items():
        with about(f"source '{source}'") if source else nullcontext():
            column = assemble(read[part], spiller)
            if key == source:
                origins[part][key] = request.origin(part, key, column, read[part])
            for step in recipe.readings(source)[part].steps if source else ():
                assert isinstance(step, Step)
                column = step.on(column, spiller.work.reject)
        parts[part][key] = column
    return Inputs(parts, origins)


def _read(recipe: Recipe, request: "_Request", work: Workspace) -> Mapping[str, Table]:
    try:
        return read_with_followers(recipe, list(request.slots.values()), work)
    except DataprepError as error:
        unknown = cause_of(error, UnknownColumnError)
        if unknown is None or unknown.name not in request.users:
            raise
        expression, others = request.users[unknown.name]
        problem = f"there is no {'source or ' * bool(others)}column '{unknown.name}'"
        expression.refuse_name(unknown.name, problem, [*unknown.columns, *others])


class _Request:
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
            self._add_where(Expression.parse(recipe.where))
        self._detect_formats()
        self.slots = {key: as_masks(recipe, slot) for key, slot in self.slots.items()}

    def origin(self, part: str, source: str, column: Column, read: Table) -> Origin:
        slots = self._read_by.get((part, source), {})
        columns = {name: read[slot].field for name, slot in slots.items()}
        return Origin(column, _file_reading(self.slots.get((part, source))), columns)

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

    def _add_where(self, expression: Expression) -> None:
        recipe = self._recipe
        for name in expression.names:
            for part in recipe.parts:
                key = WHERE_INPUT.format(name)
                if name not in recipe.sources:
                    self.users.setdefault(name, (expression, list(recipe.sources)))
                    slot = self._column(name, part, recipe.top_reading(part))
                    self.columns[part, key] = None, partial(_slot, slot)
                    continue
                source, reading = recipe.sources[name], recipe.readings(name)[part]
                dtype = parsed_as(source, [*reading.steps, *source.steps, *recipe.steps])
                if dtype in (None, "str"):
                    self.columns[part, key] = self.columns[part, name]
                else:  # As it is before its `dtype`, which a dropped row need not fit.
                    self.columns[part, key] = name, self._source(key, name, part, reading, None)

    def _source(
        self, key: str, name: str, part: str, reading: Reading, dtype: str | None
    ) -> Assemble:
        select = reading.select
        items = select if isinstance(select, list) else [select]
        if not any(isinstance(item, Computed) for item in items):
            chosen = tuple(map(str, select)) if isinstance(select, list) else select
            if isinstance(chosen, Derived):
                want = Want(origin=chosen.origin, pattern=chosen.pattern)
            else:
                assert not isinstance(chosen, Computed)
                want = Want(chosen, dtype, quiet=key != name)
            return partial(_slot, self._add(key, part, reading, want))
        pieces: list[Assemble] = []
        for is_computed, run in groupby(items, lambda item: isinstance(item, Computed)):
            if is_computed:
                texts = (item.expr for item in run if isinstance(item, Computed))
                pieces += [self._computed(name, part, reading, text) for text in texts]
            else:
                want = Want(tuple(map(str, run)), dtype, quiet=key != name)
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
