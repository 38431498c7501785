"""Columns that an expression computes from other columns."""

from collections.abc import Mapping

import numpy as np

from dataprep.expressions.evaluation import evaluate
from dataprep.expressions.syntax import Expression
from dataprep.expressions.values import FLOAT, WHOLE, Value
from dataprep.table import Array, Bad, Column, Field, Reject, Rows, Table, stack
from dataprep.table.blocks import apart_from_bad, with_bad
from dataprep.table.column import MadeFrom


def computed(expression: Expression, table: Table, rows: int, reject: Reject) -> Column:
    """The expression's value in each row of `table`, which has a seekable column for each name.

    As in a table that is read, whole numbers become floats if any is missing, to be NaN there.
    """
    trial = _Computed(expression, table, rows, Bad)
    dtype = trial.field.dtype
    inputs = (table[name].field for name in expression.names)
    could_miss = any(field.dtype.kind not in "biu" or field.shape for field in inputs)
    if dtype.kind in "biu" and could_miss and trial.any_missing():
        dtype = FLOAT
    return _Computed(expression, table, rows, reject, dtype)


def verdicts(expression: Expression, table: Table, rows: int, reject: Reject) -> Column:
    """For each row, whether a condition is true. As in SQL, unknown is not."""
    return _Computed(expression, table, rows, reject, as_condition=True)


class _Computed(Column):
    def __init__(
        self,
        expression: Expression,
        table: Table,
        rows: int,
        reject: Reject,
        dtype: np.dtype[np.generic] | None = None,
        as_condition: bool = False,
    ) -> None:
        self._expression, self._reject, self._as_condition = expression, reject, as_condition
        self._inputs = {name: table[name] for name in expression.names}
        self._fields = {name: column.field for name, column in self._inputs.items()}
        # No rows are enough to show the result's type, and any mistake in the types.
        result, _ = self._evaluate({n: stack([], f) for n, f in self._fields.items()}, 0)
        if result.rank:
            expression.refuse(expression.tree, "it has to give one value for each row")
        if dtype is None:
            wider = result.data.dtype.kind in "iu" and np.can_cast(result.data.dtype, WHOLE)
            dtype = WHOLE if wider else result.data.dtype
        row_bytes = sum(column.row_bytes for column in self._inputs.values())
        super().__init__(Field(dtype, columns=(expression.text,)), rows, row_bytes)
        self.python_bound = any(column.python_bound for column in self._inputs.values())

    def take(self, rows: Rows) -> Array:
        blocks, inherited = self._blocks(rows)
        result, faults = self._evaluate(blocks, len(rows), inherited)
        block = result.data.astype(self.field.dtype)
        if self.field.dtype == FLOAT and result.whole:
            rounded = (block.astype(np.longdouble) != result.data) & ~result.missing
            problem = f"{self._expression.text}: it is too large to stay exact among missing values"
            faults = dict.fromkeys(np.flatnonzero(rounded).tolist(), problem) | faults
        if result.missing.any():
            block[result.missing] = {"f": np.nan, "T": ""}.get(block.dtype.kind, 0)
        own = {at: f"{self.where(int(rows[at]))}: {why}" for at, why in faults.items()}
        return with_bad(block, own | inherited, self._reject)

    def any_missing(self) -> bool:
        for start in range(0, self.rows, self.block_rows):
            rows = range(self.rows)[start : start + self.block_rows]
            blocks, inherited = self._blocks(rows)
            result, faults = self._evaluate(blocks, len(rows), inherited)
            if np.delete(result.missing, [*faults, *inherited]).any():
                return True
        return False

    def pick(self, rows: Rows) -> Column:
        inputs = {name: column.pick(rows) for name, column in self._inputs.items()}
        options = self._reject, self.field.dtype, self._as_condition
        return _Computed(self._expression, inputs, len(rows), *options)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(column, rows) for column in self._inputs.values()]

    def _blocks(self, rows: Rows) -> tuple[dict[str, Array], dict[int, str]]:
        """The inputs, with a filler in place of each bad example; and why those are bad."""
        blocks = {}
        bad: dict[int, str] = {}
        for name, column in self._inputs.items():
            blocks[name], reasons = apart_from_bad(column.take(rows), column.field)
            bad = reasons | bad
        return blocks, bad

    def _evaluate(
        self, blocks: Mapping[str, Array], rows: int, bad: Mapping[int, str] | None = None
    ) -> tuple[Value, dict[int, str]]:
        needed = np.ones(rows, bool)
        needed[list(bad or ())] = False
        return evaluate(self._expression, blocks, self._fields, needed, self._as_condition)
