"""Files that store one meaning differently: classes by other numbers, times in other units."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from dataprep.formats.arrow.reading import Batch, TableFile
from dataprep.formats.arrow.schema import class_names
from dataprep.formats.contract import Wants
from dataprep.formats.select import fold, named
from dataprep.progress import note
from dataprep.table import Array

Changes = dict[str, Callable[[pa.Array], pa.Array]]
"""The conversion for each column, by name."""
_UNITS = ("s", "ms", "us", "ns")


def agreeing(
    tables: Sequence[TableFile], schemas: Sequence[pa.Schema], wants: Wants
) -> list[TableFile]:
    """The tables, changed so that their columns agree.

    - Classes are numbered in the order in which the files name them.
    - A timestamp column gets the finest of its units, since the unit shows in its text.
    - Labels become text even where a program such as Impala saved them as binary.
    """
    labels = {fold(name) for want in wants.values() if want.labels for name in named(want.select)}
    numbers: dict[str, dict[str, int]] = {}
    units: dict[str, str] = {}
    times = [[field for field in schema if pa.types.is_timestamp(field.type)] for schema in schemas]
    for field in (field for fields in times for field in fields):
        units[field.name] = max(units.get(field.name, "s"), field.type.unit, key=_UNITS.index)
    agreed = []
    for table, schema, fields in zip(tables, schemas, times, strict=True):
        changes: Changes = {
            field.name: partial(_in_unit, units[field.name])
            for field in fields
            if field.type.unit != units[field.name]
        }
        binary = (field.name for field in schema if field.type in (pa.binary(), pa.large_binary()))
        changes |= {name: _as_text for name in binary if fold(name) in labels}
        for column, names in class_names(schema).items():
            known = numbers.setdefault(column, {})
            new = [known.setdefault(name, len(known)) for name in names]
            if new != [*range(len(new))] and len({*names}) == len(names):
                changes[column] = partial(_renumbered, np.array(new))
                note(f"{table.file.name}: renumbered the classes of '{column}' as in earlier files")
        agreed.append(replace(table, batches=partial(_batches, table, changes)))
    return agreed


def _batches(table: TableFile, changes: Changes, needed: Collection[str]) -> Iterator[Batch]:
    for batch in table.batches(needed):
        yield replace(batch, column=partial(_column, batch, changes))


def _column(batch: Batch, changes: Changes, name: str, as_text: bool) -> pa.Array:
    column = batch.column(name, as_text)
    return changes[name](column) if name in changes else column


def _as_text(column: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):  # Bytes that are no UTF-8 are a list of numbers.
        return column.cast(pa.large_string())
    return column


def _in_unit(unit: str, column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        with suppress(pa.ArrowInvalid):  # Nanoseconds do not reach the year 9999.
            return column.cast(pa.timestamp(unit, column.type.tz))
    return column


def _renumbered(new: Array, column: pa.Array) -> pa.Array:
    if not pa.types.is_integer(column.type):
        return column
    labels = column.fill_null(-1).to_numpy()
    is_class = (labels >= 0) & (labels < len(new))  # -1 stands for no label.
    labels = np.where(is_class, new.take(labels, mode="clip"), labels)
    return pa.array(labels, mask=column.is_null().to_numpy(zero_copy_only=False))
