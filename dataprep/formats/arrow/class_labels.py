"""Files of the datasets library that number the same classes differently."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from dataprep.formats.arrow.reading import Batch, TableFile
from dataprep.progress import note
from dataprep.table import Array


def with_shared_classes(
    tables: Sequence[TableFile], classes: Sequence[Mapping[str, list[str]]]
) -> list[TableFile]:
    """Each class gets one number, in the order in which the files name them.

    `classes` has, for each file, the names that it gives the numbers in some of its columns.
    """
    numbers: dict[str, dict[str, int]] = {}
    shared = []
    for table, by_column in zip(tables, classes, strict=True):
        changes = {}
        for column, names in by_column.items():
            known = numbers.setdefault(column, {})
            new = [known.setdefault(name, len(known)) for name in names]
            if new != [*range(len(new))] and len({*names}) == len(names):
                changes[column] = np.array(new)
                note(f"{table.file.name}: renumbered the classes of '{column}' as in earlier files")
        renumbered = replace(table, batches=partial(_batches, table, changes))
        shared.append(renumbered if changes else table)
    return shared


def _batches(
    table: TableFile, changes: Mapping[str, Array], needed: Collection[str]
) -> Iterator[Batch]:
    for batch in table.batches(needed):
        yield replace(batch, column=partial(_column, batch, changes))


def _column(batch: Batch, changes: Mapping[str, Array], name: str, as_text: bool) -> pa.Array:
    column = batch.column(name, as_text)
    if name not in changes or not pa.types.is_integer(column.type):
        return column
    new, labels = changes[name], column.fill_null(-1).to_numpy()
    is_class = (labels >= 0) & (labels < len(new))  # -1 stands for no label.
    labels = np.where(is_class, new.take(labels, mode="clip"), labels)
    return pa.array(labels, mask=column.is_null().to_numpy(zero_copy_only=False))
