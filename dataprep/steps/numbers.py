"""Steps that do arithmetic."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from dataprep.errors import DataprepError
from dataprep.options import Count, Many
from dataprep.steps.moments import mean_and_std
from dataprep.steps.step import Step, Training, require_axes, require_numbers
from dataprep.table import Array, Field, cast

_FLOAT, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)


class Scale(Step):
    """Multiply, then divide, then add."""

    shorthand = "multiply"
    keeps_axes = True
    multiply: float = 1
    divide: float = 1
    add: float = 0

    def output(self, field: Field) -> Field:
        require_numbers(field)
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


class Standardise(Step):
    """Subtract the training split's mean, and divide by its standard deviation."""

    keeps_axes = True
    axis: Count | None = None
    """The axis along which each position has figures of its own, such as an image's channels.
    Default: each column of a table row has its own, and anything else shares one pair."""
    mean: Many[float] | None = None
    std: Many[float] | None = None

    @property
    def must_learn(self) -> bool:
        return self.mean is None or self.std is None

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        axis = _own_axis(field) if self.axis is None else self.axis
        mean, std = mean_and_std(field, training(), axis)
        learnt = {"mean": self.mean or mean, "std": self.std or [each or 1.0 for each in std]}
        return self.model_copy(update={"axis": axis, **learnt})

    def output(self, field: Field) -> Field:
        require_numbers(field)
        assert self.mean is not None and self.std is not None
        axis = _own_axis(field) if self.axis is None else self.axis
        require_axes(field, 0 if axis is None else axis + 1)
        length = 1 if axis is None else field.shape[axis]
        if not {len(self.mean), len(self.std)} <= {1, length} or 0 in self.std:
            raise DataprepError(
                f"for {field}, `mean` and `std` need {length} values each, and no `std` of 0. "
                "Name the `axis` that they run along."
            )
        return field.replace(dtype=_FLOAT, classes=None)

    def apply(self, block: Array) -> Array:
        if block.dtype.kind == "f" and np.isinf(block).any():
            raise DataprepError(
                "an infinite value cannot be standardised. Replace it with a `map` step, or in a "
                "CSV list its spelling in the format's `missing` option."
            )
        after = 0 if self.axis is None else block.ndim - 2 - self.axis
        shape = (-1, *[1] * after)
        mean, std = (np.array(figures).reshape(shape) for figures in (self.mean, self.std))
        return np.asarray((block - mean) / std)


class FillMissing(Step):
    """Replace NaN."""

    shorthand = "value"
    keeps_axes = True
    value: Literal["mean"] | Many[float] = "mean"
    """A number, one for each column, or `mean` for each column's mean in the training split."""

    @property
    def must_learn(self) -> bool:
        return self.value == "mean"

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        columns = len(field.shape) - 1 if field.shape[-1:] not in ((), (None,)) else None
        return self.model_copy(update={"value": mean_and_std(field, training(), columns)[0]})

    def output(self, field: Field) -> Field:
        require_numbers(field)
        if len(self.value) not in (1, *field.shape[-1:]):
            raise DataprepError(f"{len(self.value)} values do not fit examples of {field}")
        return field

    def apply(self, block: Array) -> Array:
        if block.dtype.kind != "f":
            return block
        return np.where(np.isnan(block), cast(np.array(self.value), block.dtype), block)


def _own_axis(field: Field) -> int | None:
    return 0 if len(field.shape) == 1 and not field.ragged else None
