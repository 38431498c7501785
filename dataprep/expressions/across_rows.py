"""The functions that look at other rows, such as `lag` and `count`.

Each call is worked out for the whole table first. The rest of its expression then reads the result
as it reads any column.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dataprep.expressions.column import computed
from dataprep.expressions.syntax import Call, Expression
from dataprep.expressions.timeline import PAST_STATISTICS, Timeline
from dataprep.expressions.values import FLOAT
from dataprep.table import TEXT, Array, Bad, Column, Field, Table
from dataprep.table.blocks import apart_from_bad, with_bad
from dataprep.table.combine import Placed
from dataprep.table.equality import first_equal, hashes
from dataprep.table.spiller import Spiller

_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True)
class AcrossRows:
    places: Column
    """Any column of the table. Messages name a row as it does."""
    timeline: Callable[[], Timeline]
    spiller: Spiller

    def results(self, expression: Expression, table: Table) -> dict[str, Column]:
        """A column for each of the expression's calls. `table` has one for each of its names."""
        return {
            call.key: Placed(self._result(call, table), self.places) for call in expression.calls
        }

    def _result(self, call: Call, table: Table) -> Column:
        if call.argument is None:
            return self.spiller.kept_array(self.timeline().positions(call.function == "remaining"))
        if call.steps:
            self.timeline()  # Sorting takes the most memory, so it goes before the values are read.
        values, texts, bad = self._values(call.argument, table)
        if call.function == "count":
            values, texts = _counts(values, texts), None
        elif call.function in PAST_STATISTICS:
            if texts is not None:
                problem = "it needs a number, but this is text. float(x) reads a number from text."
                call.argument.refuse(call.argument.tree, problem)
            values = self.timeline().over_past(values, call.steps, PAST_STATISTICS[call.function])
        else:
            values = self.timeline().shifted(values, call.shift, np.nan if texts is None else 0)
        return self._column(values, texts, bad)

    def _values(
        self, argument: Expression, table: Table
    ) -> tuple[Array, Array | None, dict[int, str]]:
        """Floats; or codes, with the texts that they stand for. And why any rows are bad.

        A bad row is missing to the rows that look at it.
        """
        table = {name: self.spiller.seekable(table[name]) for name in argument.names}
        table |= self.results(argument, table)
        column = computed(argument, table, self.places.rows, self.spiller.work.reject)
        is_text, codes, bad, start = column.field.text, {"": 0}, dict[int, str](), 0
        values = np.empty(column.rows, np.int32 if is_text else FLOAT)
        for block in column.blocks(self.spiller.threads):
            block, reasons = apart_from_bad(block, column.field)
            bad |= {start + row: reason for row, reason in reasons.items()}
            if is_text:
                block = np.array([codes.setdefault(text, len(codes)) for text in block.tolist()])
            elif block.dtype.kind in "iu" and max(-int(block.min()), int(block.max())) > 2**53:
                problem = (
                    "it is too large to stay exact among missing values. For an id, use str(x)."
                )
                argument.refuse(argument.tree, problem)
            values[start : (start := start + len(block))] = block
        values[list(bad)] = 0 if is_text else np.nan
        return values, np.array([*codes], TEXT) if is_text else None, bad

    def _column(self, values: Array, texts: Array | None, bad: dict[int, str]) -> Column:
        """A row whose own argument is bad stays a bad example, so that it is reported."""
        if texts is None and not bad:
            return self.spiller.kept_array(values)

        def block(start: int) -> Array:
            piece = values[start : start + _BLOCK_ROWS]
            faulty = bad_rows[(start <= bad_rows) & (bad_rows < start + len(piece))].tolist()
            reasons = {row - start: bad[row] for row in faulty}
            return with_bad(piece if texts is None else texts[piece], reasons, Bad)

        bad_rows, field = np.array([*bad], np.int64), Field(FLOAT if texts is None else TEXT)
        blocks = map(block, range(0, len(values), _BLOCK_ROWS))
        return self.spiller.work.spill_column(field, blocks, len(values))


def _counts(values: Array, texts: Array | None) -> Array:
    """How often each value occurs, or NaN if it is missing."""
    if texts is None:
        missing, numbers = np.isnan(values), first_equal(hashes(values))
    else:
        missing, numbers = values == 0, first_equal(hashes(texts))[values]
    return np.where(missing, np.nan, np.bincount(numbers)[numbers])


def rows_that_see(chosen: Array, expression: Expression, timeline: Timeline) -> Array:
    """For each row, whether the expression takes a value from another row that is `chosen`."""
    sees = np.zeros(len(chosen), bool)
    for call in expression.calls:
        if call.argument is not None and call.steps:
            carries = chosen | rows_that_see(chosen, call.argument, timeline)
            if call.function in PAST_STATISTICS:
                sees |= timeline.over_past(carries, call.steps, PAST_STATISTICS["past_max"]) > 0
            else:
                sees |= timeline.shifted(carries, call.shift, False)
    return sees


def steps_back(expression: Expression) -> int:
    """How far the expression looks back at most."""
    reaches = (steps_back(call.argument) - call.shift for call in expression.calls if call.argument)
    return max(reaches, default=0)
