"""The `standardise` step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from dataprep.errors import DataprepError
from dataprep.options import Count, Many
from dataprep.steps.columns import FLOAT, ColumnStep, as_numbers, text_columns, width_of
from dataprep.steps.moments import mean_and_std, mean_and_std_by_group, require_length
from dataprep.steps.step import require_axes, require_numbers
from dataprep.steps.training import Training
from dataprep.steps.values import Names, distinct, is_missing, sorted_names, translate, union
from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.rows import as_array
from dataprep.table.typed_rows import Values

_NUMBER = Field(np.dtype(np.int64))


@dataclass(eq=False)
class _Statistics:
    """Both arrays have a row for each group."""

    mean: Array
    std: Array


class Standardise(ColumnStep):
    """Subtract the training split's mean, and divide by its standard deviation."""

    keeps_axes = computes = True
    axis: Count | None = None
    """The axis along which each position is standardised separately, such as the channels.
    Default: each column of a table row has its own, and anything else shares one pair."""
    mean: Many[float] | None = None
    std: Many[float] | None = None
    group: str | None = None
    """A source, as it is read. The rows of each of its values are standardised separately."""
    group_values: Many[str] | None = None
    """The values of `group`. `mean` and `std` then list the statistics of each group in turn."""
    per: Literal["example"] | None = None
    """`example` goes by each example's own mean and deviation, and so learns nothing."""

    @model_validator(mode="after")
    def _per_example_has_no_other_options(self) -> Self:
        if self.per and any((self.mean, self.std, self.group, self.group_values, self.columns)):
            raise ValueError("with `per: example`, its only other option is `axis`")
        return self

    @property
    def must_learn(self) -> bool:
        if self.per:
            return False
        lacks_groups = self.group is not None and self.group_values is None
        return self.mean is None or self.std is None or lacks_groups

    @property
    def reads(self) -> Sequence[str]:
        return [self.group] if self.group else []

    def by_column(self, field: Field) -> bool:
        has_words = field.text and (self.must_learn or field.types) and not field.ragged
        return self.columns is not None or bool(has_words)

    def chosen(self, field: Field) -> list[int]:
        if self.columns is None and field.types:
            return sorted(set(range(width_of(field))) - text_columns(field))
        return super().chosen(field)

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        step, training = self.numbers_in(training)
        axis = step._axis(training.field)
        if axis is None and "variable" in (field.axes or ()):  # They are listed as columns are.
            axis = (field.axes or ()).index("variable") - 1
        if self.group is None:
            return step._with_statistics(axis, *mean_and_std(training, axis))
        if self.mean or self.std:
            raise DataprepError(
                "with `group`, give all of `mean`, `std` and `group_values` or none"
            )
        groups = training.source(1)
        _require_one_value(groups.field)
        values = self.group_values or groups.summary(lambda block: distinct([block]), union)
        if not values:
            raise DataprepError("its `group` is missing in every row of the training split")
        ordered = sorted_names(values) if isinstance(values, set) else values
        step = step.model_copy(update={"group_values": ordered})
        training = training.mapped(step._group_numbers, _NUMBER, place=1)
        return step._with_statistics(axis, *mean_and_std_by_group(training, axis, ordered))

    def whole_output(self, field: Field) -> Field:
        require_numbers(field)
        assert self.mean is not None and self.std is not None
        axis = self._axis(field)
        require_axes(field, 0 if axis is None else axis + 1)
        groups = len(self.group_values or [None])
        length = 1 if axis is None else field.shape[axis]
        if length is None:
            length = max(len(self.mean), len(self.std)) // groups
        if not {len(self.mean), len(self.std)} <= {groups, groups * length} or self._divides_by_0:
            raise DataprepError(
                f"for {field}, `mean` and `std` need {groups * length} values each, and no `std` "
                "of 0. Name the `axis` that they run along."
            )
        return field.replace(dtype=FLOAT, classes=None)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if self.per:
            column = as_array(column, reject)
            require_numbers(column.field)
            require_axes(column.field, 1 if self.axis is None else max(2, self.axis + 1))
            dtype = np.result_type(column.field.dtype, np.float32)
            field = column.field.replace(dtype=dtype, classes=None)
            return Mapped(
                column, partial(_standardise_each_example, self.axis, dtype), field, reject
            )
        for group in others:
            _require_one_value(group.field)
        numbers = (Mapped(group, self._group_numbers, _NUMBER, reject) for group in others)
        return super().on(column, reject, *numbers)

    def edit(
        self, values: Values, places: slice, field: Field, groups: Array | None = None
    ) -> Values:
        along_columns = self.axis in (None, len(values.shape) - 2)
        return self.apply(as_numbers(values), groups, places if along_columns else slice(None))

    def apply(
        self, block: Array, groups: Array | None = None, places: slice = slice(None)
    ) -> Array:
        """`groups` has each row's position in `group_values`. `places` picks the columns."""
        _require_finite(block)
        shape = [1] * (block.ndim - 1)
        if shape:
            shape[-1 if self.axis is None else self.axis] = -1
        statistics = self._statistics.mean, self._statistics.std
        mean, std = (each if each.shape[1] == 1 else each[:, places] for each in statistics)
        if self.axis is not None and (length := max(mean.shape[1], std.shape[1])) > 1:
            require_length(block, self.axis, length)
        mean, std = (each if groups is None else each[groups] for each in (mean, std))
        result: Array = block - mean.reshape(len(mean), *shape)
        result /= std.reshape(len(std), *shape)
        return result

    def _axis(self, field: Field) -> int | None:
        if self.axis is not None:
            return self.axis
        is_row = self.columns is not None or (len(field.shape) == 1 and not field.ragged)
        return len(field.shape) - 1 if is_row else None

    def _with_statistics(self, axis: int | None, mean: list[float], std: list[float]) -> Self:
        learnt = {"mean": self.mean or mean, "std": self.std or [each or 1.0 for each in std]}
        return self.model_copy(update={"axis": axis, **learnt})

    def _group_numbers(self, block: Array) -> Array:
        def number(value: Any) -> int:
            if is_missing(value):
                raise DataprepError("the group is missing")
            if (place := self._groups.find(value)) is None:
                raise DataprepError(
                    f"the group {value!r} is not in the training split, so there are no "
                    f"statistics to standardise it by. {self._groups.advice(value)}"
                )
            return place

        return translate(block.ravel(), lambda values: np.array([*map(number, values)], np.int64))

    @cached_property
    def _groups(self) -> Names:
        return Names(self.group_values or [])

    @cached_property
    def _divides_by_0(self) -> bool:
        return 0 in (self.std or ())

    @cached_property
    def _statistics(self) -> _Statistics:
        groups = len(self.group_values or [None])
        return _Statistics(*(np.array(e, FLOAT).reshape(groups, -1) for e in (self.mean, self.std)))


def _require_finite(block: Array) -> None:
    if block.dtype.kind == "f" and np.isinf(block).any():
        raise DataprepError(
            "an infinite value cannot be standardised. Replace it with a `map` or `clip` step, "
            "or in a CSV list its spelling in the format's `missing` option."
        )


def _standardise_each_example(axis: int | None, dtype: np.dtype[Any], block: Array) -> Array:
    """Sums are in float64, but no array is: an example may be a whole scan."""
    _require_finite(block)
    every = list(range(block.ndim))
    kept = [0] if axis is None else [0, axis + 1]
    summed = tuple(each for each in every if each not in kept)
    missing = np.isnan(block) if block.dtype.kind == "f" else np.False_
    present = ~missing if missing.any() else np.True_
    count = np.broadcast_to(present, block.shape).sum(summed, keepdims=True).clip(1)
    mean = block.sum(summed, np.float64, keepdims=True, where=present) / count
    result = np.subtract(block, mean, out=np.zeros_like(block, dtype), where=present)
    squares = np.einsum(result, every, result, every, kept, dtype=np.float64)
    std = np.sqrt(squares.reshape(count.shape) / count)
    # Equal values may still differ from their mean, by its rounding.
    result /= np.where(std > 1e-14 * abs(mean), std, np.inf).astype(dtype)
    np.copyto(result, np.nan, where=missing)
    return np.asarray(result)


def _require_one_value(field: Field) -> None:
    if field.shape not in ((), (1,)):
        raise DataprepError(f"its `group` needs one value for each row, but has {field}")
