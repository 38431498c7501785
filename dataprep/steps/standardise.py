"""The `standardise` step."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError
from dataprep.options import Count, Many
from dataprep.steps.cells import Cells, cells_of
from dataprep.steps.columns import ColumnStep, in_place_of, numbers_field
from dataprep.steps.groups import ByGroup, group_numbers, group_values, with_groups
from dataprep.steps.moments import mean_and_std, mean_and_std_by_group
from dataprep.steps.step import Training, require_axes, require_numbers
from dataprep.table import Array, Column, Field, Reject

_FLOAT = np.dtype(np.float64)


class Standardise(ColumnStep):
    """Subtract the training split's mean, and divide by its standard deviation."""

    keeps_axes = True
    axis: Count | None = None
    """The axis along which each position has figures of its own, such as an image's channels.
    Default: each column of a table row has its own, and anything else shares one pair."""
    mean: Many[float] | None = None
    std: Many[float] | None = None
    group: str | None = None
    """A source, as it is read. Each of its values has figures of its own."""
    group_values: Many[str] | None = None
    """The values of `group`. `mean` and `std` then hold the figures of one after another."""

    @property
    def must_learn(self) -> bool:
        lacks_groups = self.group is not None and self.group_values is None
        return self.mean is None or self.std is None or lacks_groups

    def by_column(self, field: Field) -> bool:
        return self.columns is not None or (field.text and self.must_learn and not field.ragged)

    def learn_whole(self, field: Field, training: Training) -> Self:
        axis = self._axis(field)
        return self._with_figures(axis, *mean_and_std(field, training(), axis))

    def learn_by_group(
        self, training: Sequence[Column], groups: Sequence[Column], threads: int
    ) -> Self:
        """`groups` has the value of `group` for each row of `training`."""
        if self.mean or self.std:
            raise DataprepError(
                "with `group`, give all of `mean`, `std` and `group_values` or none"
            )
        field, values = training[0].field, self.group_values or group_values(groups)
        step = self.with_number_columns(field, partial(cells_of, training, threads))
        chosen = step.chosen(field) if step.columns else None
        numbers = numbers_field(field, len(chosen)) if chosen else field

        def blocks() -> Iterator[tuple[Array, Array]]:
            for block, group in with_groups(training, groups, values, threads):
                yield Cells.of(block).numbers(chosen) if chosen else block, group

        axis = step._axis(numbers)
        figures = mean_and_std_by_group(numbers, blocks, axis, values)
        return step._with_figures(axis, *figures, group_values=values)

    def whole_output(self, field: Field) -> Field:
        require_numbers(field)
        assert self.mean is not None and self.std is not None
        axis = self._axis(field)
        require_axes(field, 0 if axis is None else axis + 1)
        length = 1 if axis is None else field.fixed_shape[axis]
        groups = len(self.group_values or [None])
        if not {len(self.mean), len(self.std)} <= {groups, groups * length} or 0 in self.std:
            raise DataprepError(
                f"for {field}, `mean` and `std` need {groups * length} values each, and no `std` "
                "of 0. Name the `axis` that they run along."
            )
        return field.replace(dtype=_FLOAT, classes=None)

    def on_groups(self, column: Column, group: Column, reject: Reject) -> Column:
        """As `on`, given each row's value of `group`."""
        field = self.output(column.field)
        function = self.apply
        if self.columns is not None:
            function = partial(self._apply_to_columns, self.chosen(column.field), field)
        numbers = group_numbers(group, self.group_values or [], reject)
        return ByGroup(column, numbers, function, field, reject)

    def apply(self, block: Array, groups: Array | None = None) -> Array:
        """`groups` has each row's position in `group_values`."""
        if block.dtype.kind == "f" and np.isinf(block).any():
            raise DataprepError(
                "an infinite value cannot be standardised. Replace it with a `map` or `clip` step, "
                "or in a CSV list its spelling in the format's `missing` option."
            )
        assert (groups is None) == (self.group is None)
        shape = [1] * (block.ndim - 1)
        if shape:
            shape[-1 if self.axis is None else self.axis] = -1
        mean, std = (each if groups is None else each[groups] for each in self._figures)
        mean, std = (each.reshape(len(each), *shape) for each in (mean, std))
        return np.asarray((block - mean) / std)

    def _apply_to_columns(
        self, chosen: Sequence[int], field: Field, block: Array, groups: Array | None = None
    ) -> Array:
        cells = Cells.of(block)
        result = self.apply(cells.numbers(chosen), groups)
        return cells.replacing(in_place_of(chosen, result)).block(field)

    def _axis(self, field: Field) -> int | None:
        if self.axis is not None:
            return self.axis
        is_row = self.columns is not None or (len(field.shape) == 1 and not field.ragged)
        return len(field.shape) - 1 if is_row else None

    def _with_figures(
        self, axis: int | None, mean: list[float], std: list[float], **more: Any
    ) -> Self:
        learnt = {"mean": self.mean or mean, "std": self.std or [each or 1.0 for each in std]}
        return self.model_copy(update={"axis": axis, **learnt, **more})

    @property
    def _figures(self) -> list[Array]:
        """The means and the deviations, each with a row for each group."""
        groups = len(self.group_values or [None])
        return [np.array(each).reshape(groups, -1) for each in (self.mean, self.std)]
