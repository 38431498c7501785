"""Opens every source of a recipe as columns. Sources that share files share one reading of them."""

from collections import defaultdict
from collections.abc import Mapping

from dataprep import formats
from dataprep.build.join import join_on_names
from dataprep.errors import DataprepError, about, listing
from dataprep.formats import Input, Want
from dataprep.recipe import Recipe
from dataprep.recipe.model import WHOLE
from dataprep.recipe.sources import Derived, Reading, Source
from dataprep.table import Column, Table, Workspace

Parts = dict[str, dict[str, Column]]
"""A table for each split that the input comes in."""

_KEY = "{}/key"  # No source has a slash in its name.


def read_parts(recipe: Recipe, inputs: Mapping[str, list[Input]], work: Workspace) -> Parts:
    parts = {part: _read_part(recipe, part, inputs, work) for part in recipe.parts}
    for part, table in parts.items():
        require_equal_lengths(table, "" if part == WHOLE else f" in '{part}'")
    return parts


def require_equal_lengths(table: Table, place: str = "") -> None:
    if len({column.rows for column in table.values()}) > 1:
        lengths = listing(f"{name} has {column.rows} rows" for name, column in table.items())
        raise DataprepError(f"the sources differ in length{place}: {lengths}")
    if not any(column.rows for column in table.values()):
        raise DataprepError(f"the input is empty{place}: {listing(table)} has no rows")


def _read_part(
    recipe: Recipe, part: str, inputs: Mapping[str, list[Input]], work: Workspace
) -> dict[str, Column]:
    readings = {n: each[part] for n in recipe.sources if part in (each := recipe.readings(n))}
    groups: dict[object, list[str]] = defaultdict(list)
    for name, reading in readings.items():
        groups[repr((reading.from_, reading.format))].append(name)

    columns: dict[str, Column] = {}
    examples: list[Input] | None = None
    for names in groups.values():
        shared = readings[names[0]]
        files = [file for pattern in shared.from_ or () for file in inputs[pattern]]
        wants = {name: _want(recipe.sources[name], readings[name]) for name in names}
        for name in names:
            if join := readings[name].join:
                wants[_KEY.format(name)] = Want(join.column, "str")
        format = (
            shared.format.make()
            if shared.format
            else formats.lookup(formats.detect(files, wants))()
        )
        columns |= formats.read_table(format, files, wants, work)
        if examples is None and formats.one_example(format):
            examples = files

    for name, reading in readings.items():
        with about(f"source '{name}'"):
            if reading.join:
                keys = columns[_KEY.format(name)]
                columns[name] = join_on_names(examples, keys, columns[name], reading.join, work)
            for step in reading.steps:
                columns[name] = step.on(columns[name], work.reject)
    return {name: columns[name] for name in readings}


def _want(source: Source, reading: Reading) -> Want:
    select = reading.select
    if isinstance(select, Derived):
        return Want(origin=select.origin, pattern=select.pattern)
    as_read = not (source.steps or reading.steps or source.classes)
    return Want(
        tuple(select) if isinstance(select, list) else select, source.dtype if as_read else None
    )
