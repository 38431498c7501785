"""A column whose examples are each computed from the same row of several others."""

from collections.abc import Callable, Sequence
from typing import Any

from dataprep.errors import DataprepError
from dataprep.table.blocks import Array, Bad, Reject, Rows, stack
from dataprep.table.column import Column, MadeFrom
from dataprep.table.field import Field


class RowWise(Column):
    """`function` takes an example of each input, and raises `DataprepError` if they are bad.

    The inputs are seekable. A row is bad if it is in any of them, and is named as in the first.
    """

    def __init__(
        self,
        inputs: Sequence[Column],
        function: Callable[..., Any],
        field: Field,
        reject: Reject,
        row_bytes: int = 0,
    ) -> None:
        super().__init__(field, inputs[0].rows, max(row_bytes, *(c.row_bytes for c in inputs)))
        self.python_bound = any(column.python_bound for column in inputs)
        self._inputs, self._function, self._reject = inputs, function, reject

    def take(self, rows: Rows) -> Array:
        # The first input comes last, so that it does not fill memory while the others are read.
        blocks = [column.take(rows) for column in reversed(self._inputs)][::-1]
        results = [self._one(int(row), each) for row, *each in zip(rows, *blocks, strict=True)]
        return stack(results, self.field)

    def pick(self, rows: Rows) -> Column:
        inputs = [column.pick(rows) for column in self._inputs]
        return RowWise(inputs, self._function, self.field, self._reject, self.row_bytes)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(column, rows) for column in self._inputs]

    def _one(self, row: int, examples: list[Any]) -> Any:
        if bad := [example for example in examples if isinstance(example, Bad)]:
            return bad[0]
        try:
            return self._function(*examples)
        except DataprepError as error:
            return self._reject(f"{self.where(row)}: {error}")
