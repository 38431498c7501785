"""Spills values that were loaded whole, so that only one file is in memory at a time."""

from contextlib import suppress
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.arrays import as_stored
from dataprep.table import Array, Column, InMemory, Workspace
from dataprep.table.lists import column_of_examples, exact_array


def spilled(values: Any, work: Workspace) -> Column:
    """A column of an array's rows, or of a list's items."""
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if isinstance(values, np.ndarray) and values.ndim:
        column: Column = InMemory(as_stored(values) if values.dtype.kind == "U" else values)
    elif not (isinstance(values, list | tuple) and values):
        raise DataprepError(f"it is {values!r:.40}, not an array or list of examples")
    elif isinstance(values[0], list | tuple | np.ndarray):
        column = column_of_examples([_example(item) for item in values])
    else:
        column = InMemory(exact_array(values))
    return work.spill_column(column.field, column.blocks(), column.rows)


def _example(item: Any) -> Array:
    if isinstance(item, np.ndarray) and item.dtype != object:
        return as_stored(item)  # Not copied, since the whole file is in memory already.
    # Arrays inside a list take the types of Python's numbers. Stored datasets depend on that.
    with suppress(ValueError):  # They differ in shape, which `exact_array` reports.
        item = np.array(item, object)
    return exact_array(item)
