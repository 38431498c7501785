"""Lets a step treat each row by the value that another source, its `group`, has there."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, choices
from dataprep.steps.values import composed, distinct, index_of, is_missing, sorted_names, translate
from dataprep.table import Array, Bad, Column, Field, Mapped, Reject, Rows, fail, stack

_NUMBER = Field(np.dtype(np.int64))


def group_values(groups: Sequence[Column]) -> list[str]:
    _require_one_value(groups[0].field)
    if not (found := distinct(block for column in groups for block in column.blocks())):
        raise DataprepError("its `group` is missing in every row of the training split")
    return sorted_names(found)


def group_numbers(group: Column, values: Sequence[str], reject: Reject) -> Column:
    """For each row, the position of its group among `values`."""
    _require_one_value(group.field)
    return Mapped(group, partial(_numbers, values, index_of(values)), _NUMBER, reject)


def with_groups(
    columns: Sequence[Column], groups: Sequence[Column], values: Sequence[str], threads: int
) -> Iterator[tuple[Array, Array]]:
    """Blocks of examples of one shape, each with the numbers of its rows' groups."""
    for column, group in zip(columns, groups, strict=True):
        numbers, rows = group_numbers(group, values, fail), range(column.rows)
        for block in column.blocks(threads):
            own, rows = numbers.take(rows[: len(block)]), rows[len(block) :]
            if column.field.ragged:
                yield from zip((each[np.newaxis] for each in block), own[:, None], strict=True)
            else:
                yield block, own


class ByGroup(Column):
    """Like `Mapped`, for a function that also takes the numbers of the rows' groups."""

    def __init__(
        self,
        inner: Column,
        numbers: Column,
        function: Callable[[Array, Array], Array],
        field: Field,
        reject: Reject,
    ) -> None:
        super().__init__(field, inner.rows, inner.row_bytes + numbers.row_bytes)
        self.python_bound = inner.python_bound
        self._inner, self._numbers, self._function, self._reject = inner, numbers, function, reject

    def take(self, rows: Rows) -> Array:
        block, numbers = self._inner.take(rows), self._numbers.take(rows)
        if len(rows) and object not in (block.dtype, numbers.dtype):
            try:
                return self._function(block, numbers)
            except DataprepError:
                pass  # One row at a time shows which are bad.
        return stack([*map(self._one, block, numbers, rows)], self.field)

    def pick(self, rows: Rows) -> Column:
        inner, numbers = self._inner.pick(rows), self._numbers.pick(rows)
        return ByGroup(inner, numbers, self._function, self.field, self._reject)

    def where(self, row: int) -> str:
        return self._inner.where(row)

    def _one(self, example: Any, number: Any, row: Any) -> Any:
        if bad := [each for each in (example, number) if isinstance(each, Bad)]:
            return bad[0]
        block = np.asarray(example, self._inner.field.dtype)[np.newaxis]
        try:
            return self._function(block, np.array([number]))[0]
        except DataprepError as error:
            return self._reject(f"{self.where(int(row))}: {error}")


def _require_one_value(field: Field) -> None:
    if field.shape not in ((), (1,)):
        raise DataprepError(f"its `group` needs one value for each row, but has {field}")


def _numbers(values: Sequence[str], index: dict[Any, int], block: Array) -> Array:
    def number(value: Any) -> int:
        if is_missing(value):
            raise DataprepError("the group is missing")
        if (found := index.get(value, index.get(composed(value)))) is None:
            advice = choices(str(value), values) if len(block) == 1 else ""
            raise DataprepError(
                f"the group {value!r} is not in the training split, so there are no figures to "
                f"standardise it by. {advice}"
            )
        return found

    return translate(block.ravel(), lambda found: np.array([*map(number, found)], np.int64))
