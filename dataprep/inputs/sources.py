"""Reads a recipe's sources, and the further columns that its expressions name."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace

from dataprep.errors import DataprepError, UnknownColumnError, about, cause_of
from dataprep.expressions import Expression, verdicts
from dataprep.formats import Input
from dataprep.formats.volumes.format import warn_of_unlike_scans
from dataprep.inputs.followers import read_with_followers
from dataprep.inputs.input_table import Inputs, InputTable, SourceReading
from dataprep.inputs.lookup import Lookup
from dataprep.inputs.request import AS_READ, NAMED, Assemble, Request
from dataprep.inputs.slots import JOIN_KEY, gathered
from dataprep.inputs.split_lists import listed_rows
from dataprep.recipe import Recipe
from dataprep.recipe.sources import Reading
from dataprep.recipe.splits import Splits
from dataprep.steps import Step
from dataprep.table import Bad, Column, InMemory, Table, Workspace
from dataprep.table.blocks import rows_of
from dataprep.table.spiller import Spiller


def read_sources(recipe: Recipe, files: Mapping[str, list[Input]], spiller: Spiller) -> Inputs:
    if recipe.where is not None and not spiller.work.skips:
        # A bad example may yet be dropped, so it has to wait.
        spiller = replace(spiller, work=replace(spiller.work, reject=Bad, defers=True))
    request = Request(recipe, files)
    read = _read(recipe, request, spiller.work)
    inputs = {}
    for part in recipe.parts:
        assembly = _Assembly(recipe, request, part, read[part], spiller)
        keys = [key for each, key in request.columns if each == part]
        sources = {key: assembly.column(key) for key in keys if key in recipe.sources}
        prefix = NAMED.format("")
        named = {k.removeprefix(prefix): assembly.column(k) for k in keys if k.startswith(prefix)}
        table = InputTable(sources, named, readings=assembly.readings)
        if (splits := recipe.splits) is not None and part == recipe.divided:
            key = None if splits.key is None else assembly.as_read(splits.key)
            table = replace(table, split_key=key, claims=_claims(splits, assembly, files, spiller))
        inputs[part] = table
    return inputs


class _Assembly:
    """Makes one part's columns of the slots that were read, each once and when it is needed."""

    def __init__(
        self, recipe: Recipe, request: Request, part: str, read: Table, spiller: Spiller
    ) -> None:
        self._recipe, self._request, self._part, self._spiller = recipe, request, part, spiller
        self._read = dict(read)
        self.rows = rows_of(read)
        self._made: dict[Assemble, Column] = {}
        self.readings: dict[str, SourceReading] = {}

    def column(self, key: str) -> Column:
        source, assemble = self._request.columns[self._part, key]
        if assemble in self._made:
            return self._made[assemble]
        reading = self._recipe.readings(source)[self._part] if source else Reading()
        with about(f"source '{source}'") if source else nullcontext():
            if reading.join and reading.join.source:
                self._join(reading, reading.join.source)
            column = assemble(self._read, self._spiller)
            if source and assemble is self._request.columns[self._part, source][1]:
                self.readings[source] = self._request.reading(
                    self._part, source, column, self._read
                )
            for step in reading.steps:
                assert isinstance(step, Step)
                column = step.on(column, self._spiller.work.reject)
        self._made[assemble] = column
        return column

    def as_read(self, name: str) -> Column:
        return self._spiller.seekable(self.column(AS_READ.format(name)))

    def _join(self, reading: Reading, by: str) -> None:
        """Give a row for each example to all the slots that are joined as `reading` is."""
        wanted, lookup = self.as_read(by), None
        for (part, name), slot in self._request.slots.items():
            own, key = slot.reading, JOIN_KEY.format(name)
            alike = (part, own.from_, own.join) == (self._part, reading.from_, reading.join)
            if alike and key in self._read and reading.format in (None, own.format):
                keys = self._read.pop(key)
                lookup = lookup or Lookup(wanted, by, keys, self._spiller)
                self._read[name] = lookup.column(self._read[name])


def _claims(
    splits: Splits, assembly: _Assembly, files: Mapping[str, list[Input]], spiller: Spiller
) -> dict[str, Column]:
    """Whether each split claims each row."""
    claims: dict[str, Column] = {}
    for split, text in splits.conditions.items():
        expression = Expression.parse(text)
        inputs = {n: spiller.seekable(assembly.column(NAMED.format(n))) for n in expression.names}
        claims[split] = verdicts(expression, inputs, assembly.rows, Bad)
    if splits.by is not None:
        lists = {
            split: [file for pattern in patterns for file in files[pattern]]
            for split, patterns in splits.list_files.items()
        }
        with about("splits"):
            listed = listed_rows(lists, assembly.as_read(splits.by), splits.by, spiller.work)
        claims = {split: InMemory(rows) for split, rows in listed.items()}
    return claims


def _read(recipe: Recipe, request: Request, work: Workspace) -> Mapping[str, Table]:
    slots = gathered(list(request.slots.values()))
    for part in recipe.parts:
        warn_of_unlike_scans([(slot.format, slot.files) for slot in slots if slot.part == part])
    try:
        return read_with_followers(recipe, slots, work)
    except DataprepError as error:
        unknown = cause_of(error, UnknownColumnError)
        if unknown is None or unknown.name not in request.users:
            raise
        expression, others = request.users[unknown.name]
        problem = f"there is no {'source or ' * bool(others)}column '{unknown.name}'"
        expression.refuse_name(unknown.name, problem, [*unknown.columns, *others])
