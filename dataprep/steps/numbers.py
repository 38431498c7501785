"""Steps that do arithmetic."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from dataprep.errors import DataprepError
from dataprep.options import as_null
from dataprep.steps.columns import ColumnStep, column_names
from dataprep.steps.step import require_numbers
from dataprep.table import Array, Field, cast

_FLOAT, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)

Bound = Annotated[float | None, BeforeValidator(as_null)]


class Scale(ColumnStep):
    """Multiply, then divide, then add."""

    shorthand = "multiply"
    keeps_axes = computes = True
    multiply: float = 1
    divide: float = 1
    add: float = 0

    def whole_output(self, field: Field) -> Field:
        _require_number_columns(field)
        if self.divide == 0:
            raise DataprepError("it cannot divide by 0")
        return field.replace(dtype=self._dtype(field.dtype), classes=None)

    def apply(self, block: Array) -> Array:
        result = cast(block, _FLOAT) * self.multiply / self.divide + self.add
        if self._dtype(block.dtype) == _WHOLE and (np.abs(result) >= 2**53).any():
            raise DataprepError("a scaled value is too large to stay exact")
        return result.astype(self._dtype(block.dtype), copy=False)

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        whole = self.divide == 1 and self.multiply % 1 == self.add % 1 == 0
        return _WHOLE if whole and dtype.kind != "f" else _FLOAT


class Clip(ColumnStep):
    """Raise the values below a range to its start, and lower those above it to its end."""

    shorthand = "range"
    keeps_axes = True
    range: tuple[Bound, Bound]
    """[LOW, HIGH]. null leaves that side open."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low, high = self._bounds
        if not low <= high:
            raise ValueError(f"write [LOW, HIGH], but {low:g} is not below {high:g}")
        return self

    def whole_output(self, field: Field) -> Field:
        _require_number_columns(field)
        return field.replace(dtype=self._dtype(field.dtype), classes=None)

    def apply(self, block: Array) -> Array:
        dtype = self._dtype(block.dtype)
        # Python's integers, since a float would round those of 64 bits.
        number = float if dtype.kind == "f" else int
        low, high = (number(bound) if np.isfinite(bound) else None for bound in self._bounds)
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(cast(block, dtype), low, high))

    @property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.range
        return -np.inf if low is None else low, np.inf if high is None else high

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """Integers keep their type if it holds every result."""
        if dtype.kind not in "iu":
            return dtype if dtype.kind == "f" else _FLOAT
        (low, high), limits = self._bounds, np.iinfo(dtype)
        whole = all(np.isinf(bound) or bound % 1 == 0 for bound in (low, high))
        return dtype if whole and low <= limits.max and high >= limits.min else _FLOAT


def _require_number_columns(field: Field) -> None:
    if field.text and not field.ragged and len(column_names(field)) > 1:
        raise DataprepError(
            "it needs numbers, but some of the row's columns hold words. Name the others in its "
            "`columns`, or put it after a step such as `one_hot`."
        )
    require_numbers(field)
