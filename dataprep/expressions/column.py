"""Columns that an expression computes from other columns."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dataprep.expressions.evaluation import evaluate
from dataprep.expressions.syntax import Expression
from dataprep.expressions.values import FLOAT, WHOLE, Value
from dataprep.table import Array, Bad, Column, Field, InMemory, Mapped, Reject, Table, stack
from dataprep.table.blocks import with_bad, without_bad
from dataprep.table.rows import as_array


def computed(expression: Expression, table: Table, rows: int, reject: Reject) -> Column:
    """The expression's value in each row of `table`, which has its `inputs`, all seekable.

    As in a table that is read, whole numbers become floats if any is missing, to be NaN there.
    """
    trial = _Evaluator(expression, table)
    dtype = trial.dtype
    inputs = (table[name].field for name in expression.inputs)
    could_miss = any(field.dtype.kind not in "biu" or field.shape for field in inputs)
    if dtype.kind in "biu" and could_miss:
        missing = _mapped(trial.is_missing, trial, table, rows, np.dtype(bool), Bad)
        if any(without_bad(block, missing.field).any() for block in missing.blocks()):
            dtype = FLOAT
    return _mapped(partial(trial.values, dtype), trial, table, rows, dtype, reject)


def verdicts(expression: Expression, table: Table, rows: int, reject: Reject) -> Column:
    """For each row, whether a condition is true. As in SQL, unknown is not."""
    evaluator = _Evaluator(expression, table, as_condition=True)
    values = partial(evaluator.values, evaluator.dtype)
    return _mapped(values, evaluator, table, rows, evaluator.dtype, reject)


class _Evaluator:
    """Its functions take a block for each of the expression's `inputs`."""

    def __init__(self, expression: Expression, table: Table, as_condition: bool = False) -> None:
        self.expression, self._as_condition = expression, as_condition
        self._fields = {name: table[name].field.replace(types=None) for name in expression.inputs}
        # No rows are enough to show the result's type, and any mistake in the types.
        result, _ = self._evaluate([stack([], field) for field in self._fields.values()] or [()])
        if result.rank:
            expression.refuse(expression.tree, "it has to give one value for each row")
        wider = result.data.dtype.kind in "iu" and np.can_cast(result.data.dtype, WHOLE)
        self.dtype = WHOLE if wider else result.data.dtype

    def values(self, dtype: np.dtype[Any], *blocks: Array) -> Array:
        result, faults = self._evaluate(blocks)
        block = result.data.astype(dtype)
        if dtype == FLOAT and result.whole:
            rounded = (block.astype(np.longdouble) != result.data) & ~result.missing
            problem = f"{self.expression.text}: it is too large to stay exact among missing values"
            faults = dict.fromkeys(np.flatnonzero(rounded).tolist(), problem) | faults
        if result.missing.any():
            block[result.missing] = {"f": np.nan, "T": ""}.get(block.dtype.kind, 0)
        return with_bad(block, faults, Bad)

    def is_missing(self, *blocks: Array) -> Array:
        result, faults = self._evaluate(blocks)
        return with_bad(result.missing, faults, Bad)

    def _evaluate(self, blocks: Sequence[Any]) -> tuple[Value, dict[int, str]]:
        named, needed = dict(zip(self._fields, blocks, strict=False)), np.ones(len(blocks[0]), bool)
        return evaluate(self.expression, named, self._fields, needed, self._as_condition)


def _mapped(
    function: Callable[..., Array],
    evaluator: _Evaluator,
    table: Table,
    rows: int,
    dtype: np.dtype[Any],
    reject: Reject,
) -> Column:
    inputs = [as_array(table[name], reject) for name in evaluator.expression.inputs]
    counter = InMemory(np.broadcast_to(False, rows))  # For an expression that names no column.
    field = Field(dtype, columns=(evaluator.expression.text,))
    return Mapped(inputs or [counter], function, field, reject, takes_ragged=True)
