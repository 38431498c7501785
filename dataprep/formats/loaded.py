"""Values that had to be loaded whole go to disk, so that only one file is in memory at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.formats.arrays import as_stored
from dataprep.table import TEXT, Array, Column, Field, InMemory, Workspace, cast, objects


def spilled(values: Any, work: Workspace) -> Column:
    """A column of an array's rows, or of a list's items."""
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if isinstance(values, np.ndarray) and values.ndim:
        column: Column = InMemory(as_stored(values) if values.dtype.kind == "U" else values)
    elif isinstance(values, list | tuple) and values:
        column = _listed(values)
    else:
        raise DataprepError(f"it is {values!r:.40}, not an array or list of examples")
    return work.spill_column(column.field, column.blocks(), column.rows)


def _listed(items: Sequence[Any]) -> Column:
    if not isinstance(items[0], list | tuple | np.ndarray):
        return InMemory(_array(items))
    examples = [_array(item) for item in items]
    shapes = {example.shape for example in examples}
    filled = [example for example in examples if example.size] or examples
    if len({len(shape) for shape in shapes}) > 1 or len({e.dtype == TEXT for e in filled}) > 1:
        raise DataprepError("its items differ in their number of axes, or mix text and numbers")
    dtype = np.result_type(*{example.dtype for example in filled})
    shape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
    return InMemory(objects([cast(example, dtype) for example in examples]), Field(dtype, shape))


def _array(items: Any) -> Array:
    """As `np.array`, which would quietly turn numbers into text, or round large integers."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        return as_stored(items)
    try:
        cells = np.array(items, object)
        values = np.array(cells.tolist())
    except ValueError as error:
        raise DataprepError("its nested lists differ in length") from error
    kinds = {type(cell) for cell in cells.flat}
    if kinds and all(issubclass(kind, str) for kind in kinds):
        return cells.astype(TEXT)
    if values.dtype.kind in "OU" or not ((values == cells) | (values != values)).all():
        names = listing(sorted(kind.__name__ for kind in kinds))
        raise DataprepError(f"no one type holds all its values ({names}) exactly")
    return as_stored(values)
