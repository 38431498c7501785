"""The `restore` step, which `init` writes for an export."""

from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.options import DType, Positive
from dataprep.steps.step import Step
from dataprep.table import Array, Column, Field, Reject
from dataprep.table.combine import Described
from dataprep.table.field import dtype_named


class Restore(Step):
    """Give a source back what Parquet has no place for."""

    changes_values = False
    dtype: DType | None = None
    """Join the last axis into one value of this type: two floats, or else the value's bytes."""
    classes: list[str] | None = None
    """Class names. Unlike a source's `classes`, this neither changes nor checks any value."""
    columns: list[str] | None = None
    """A name for each place on the last axis."""
    rate: Positive | None = None
    """The samples in a second."""

    def output(self, field: Field) -> Field:
        if self.dtype is not None:
            dtype = dtype_named(self.dtype)
            if field.text or dtype.kind == "T" or not field.shape:
                raise DataprepError(f"examples of {field} cannot be joined into {self.dtype}")
            field = field.replace(dtype=dtype, shape=field.shape[:-1], axes=None)
        given: dict[str, Any] = {"classes": self.classes, "columns": self.columns}
        names = {key: tuple(value) for key, value in given.items() if value}
        return field.replace(rate=self.rate or field.rate, **names)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if self.dtype is None:
            return Described(column, self.output(column.field))
        return super().on(column, reject)

    def apply(self, block: Array) -> Array:
        if self.dtype is None:
            return block
        dtype = dtype_named(self.dtype)
        if not block.size:  # An empty list does not show how long the last axis is.
            return np.empty(block.shape[:-1], dtype)
        if (size := block.shape[-1] * block.itemsize) != dtype.itemsize:
            raise DataprepError(f"the last axis has {size} bytes, and {dtype} {dtype.itemsize}")
        return np.ascontiguousarray(block).view(dtype)[..., 0]
