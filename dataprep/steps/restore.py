"""The `restore` step, which `init` writes for an export."""

from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from dataprep.errors import DataprepError
from dataprep.options import DType, Length, Positive
from dataprep.steps.encode import Encode
from dataprep.steps.geometry.follow import Kind
from dataprep.steps.step import Step
from dataprep.store.encoded import decode
from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.combine import Described
from dataprep.table.field import EncodedFormat, Encoding, dtype_named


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
    encoded: EncodedFormat | None = None
    """The examples are the files of an encoded source. The other options describe their content."""
    shape: list[Length] | None = None
    axes: list[str] | None = None
    """These two go with `encoded` only."""
    kind: Kind | None = None
    follows: str | None = None
    ignore: int | None = None
    """What `batches` needs to move and pad the source. The build takes its values as they are."""

    @property
    def role(self) -> dict[str, Any]:
        return self.model_dump(include={"kind", "follows", "ignore"}, exclude_none=True)

    @model_validator(mode="after")
    def _describes_content(self) -> Self:
        if not (self.dtype and self.shape) if self.encoded else self.shape or self.axes:
            raise ValueError("`encoded` needs `dtype` and `shape`; `shape` and `axes` need it")
        return self

    def _encoding(self, field: Field) -> Encoding:
        if field.dtype != np.uint8 or len(field.shape) != 1:
            raise DataprepError(f"it needs the bytes of files, but the examples are {field}")
        content = Field.from_json(
            self.model_dump(include={"dtype", "shape", "axes", "classes", "rate"})
        )
        encoding = Encode.model_validate(self.encoded).output(content).encoding
        assert encoding is not None
        return encoding

    def output(self, field: Field) -> Field:
        if self.encoded:
            return self._encoding(field).files
        if self.dtype is not None:
            dtype = dtype_named(self.dtype)
            if field.text or dtype.kind == "T" or not field.shape:
                raise DataprepError(f"examples of {field} cannot be joined into {self.dtype}")
            field = field.replace(dtype=dtype, shape=field.shape[:-1], axes=None)
        given: dict[str, Any] = {"classes": self.classes, "columns": self.columns}
        names = {key: tuple(value) for key, value in given.items() if value}
        return field.replace(rate=self.rate or field.rate, **names)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if self.encoded:
            encoding = self._encoding(column.field)
            return Mapped.by_example([column], partial(_checked, encoding), encoding.files, reject)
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


def _checked(encoding: Encoding, data: Array) -> Array:
    decode(encoding, data)
    return data
