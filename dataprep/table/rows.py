"""Columns set side by side as one row, and a typed row as one array."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table.blocks import Array, Reject, as_array_type, fail
from dataprep.table.column import Column
from dataprep.table.field import Field
from dataprep.table.mapped import Mapped
from dataprep.table.typed_rows import TypedRows, common_type, converted


def row_of(parts: Sequence[Column], reject: Reject, dtype: str | None, typed: bool) -> Column:
    """Single values and rows, as one longer row. With `dtype`, one of numbers has that type."""
    for part in parts:
        if part.field.ragged or len(part.field.shape) > 1:
            raise DataprepError(f"examples of {part.field} cannot be a part of a row")
    field = _row_field([part.field for part in parts])
    if dtype not in (None, "str") and not field.text:
        field = field.replace(dtype=np.dtype(dtype))
    elif not typed or dtype == "str":
        field = field.replace(types=None)
    return Mapped(parts, partial(_side_by_side, field), field, reject)


def _row_field(parts: Sequence[Field]) -> Field:
    types = [dtype for part in parts for dtype in part.column_types]
    names = tuple(name for part in parts for name in part.columns or ())
    marks = tuple(mark for part in parts for mark in part.column_marks)
    columns = names if len(names) == len(types) else None
    trimmed = any(part.trimmed for part in parts)
    row = Field(common_type(types), (len(types),), columns=columns, marks=marks, trimmed=trimmed)
    return row.with_types(types)


def _side_by_side(field: Field, *blocks: Array) -> Array:
    return as_block(TypedRows.of(*blocks), field)


def as_block(rows: TypedRows, field: Field) -> Array:
    """Typed rows as a block of `field`: one array, unless the field has `types`."""
    if field.types:
        return as_array_type(rows)
    try:
        return rows.joined(field.dtype).reshape(len(rows), *rows.shape[1:] * bool(field.shape))
    except DataprepError as error:
        for at, name in enumerate(field.columns or ()):
            try:
                converted(rows.column(at), field.dtype)
            except DataprepError:
                raise DataprepError(f"column '{name}': {error}") from error
        raise


def as_array(column: Column, reject: Reject = fail, dtype: np.dtype[Any] | None = None) -> Column:
    """The column with ordinary arrays for blocks. A typed row that holds any text becomes text."""
    if not column.field.types:
        return column
    field = column.field.replace(dtype=column.field.dtype if dtype is None else dtype, types=None)
    return Mapped(column, partial(as_block, field=field), field, reject)


def retyped(field: Field, block: Any) -> Any:
    """A block of rows in the `types` of a wider field."""
    rows, types = TypedRows.of(block), field.column_types
    if math.prod(rows.shape) == 0:
        return TypedRows.blank(len(rows), field.fixed_shape, types)
    columns = ((rows.span(at, at + 1), dtype) for at, dtype in enumerate(types))
    return TypedRows.of(*(run if run.dtype == t else converted(run, t) for run, t in columns))
