"""The `where` step, which is also behind a recipe's key of that name."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import PrivateAttr, field_validator

from dataprep.errors import DataprepError
from dataprep.progress import note, progress
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Rows, Table
from dataprep.table.blocks import apart_from_bad, as_range, indices, narrow, rows_of
from dataprep.table.combine import Rejecting


class Where(TableStep):
    """Keep the rows for which an expression is true."""

    shorthand = "expr"
    typed_rows = True
    recorded = in_source = changes_values = False

    expr: str
    _as_read: bool = PrivateAttr(False)
    _spared: Mapping[str, Array] = PrivateAttr(default_factory=dict)

    @field_validator("expr")
    @classmethod
    def _parses(cls, text: str) -> str:
        from dataprep.expressions import Expression, check_constants

        check_constants(Expression.parse(text))
        return text

    @classmethod
    def before_steps(cls, expr: str, spared: Mapping[str, Array]) -> Self:
        """For the recipe's key, which sees sources and columns as they were read.

        `spared` says, for some inputs, which rows stay even if it is false.
        """
        step = cls(expr=expr)
        step._as_read, step._spared = True, spared
        return step

    def run(self, table: Table, context: Context) -> Outcome:
        from dataprep.expressions import Expression, verdicts

        expression, spiller = Expression.parse(self.expr), context.spiller
        if expression.calls and not self._as_read:
            problem = f"{expression.calls[0].function}() looks at the rows as they were read"
            raise DataprepError(f"{problem}, so it goes in the recipe's `where` key")
        for name in () if self._as_read else expression.names:
            if name not in table:
                problem = f"'{name}' is no source, and only the recipe's own `where` sees columns"
                expression.refuse_name(name, problem, table)
        column_of = context.as_read if self._as_read else table.__getitem__
        inputs = {name: spiller.seekable(column_of(name)) for name in expression.inputs}
        count = rows_of(table)
        kept: Rows = range(count)
        bad: dict[int, str] = {}
        # Conditions on labels go first, so that no file is decoded only to be dropped by them.
        for condition in sorted(
            expression.conditions(), key=lambda c: any(inputs[n].field.shape for n in c.inputs)
        ):
            columns = {name: inputs[name].pick(kept) for name in condition.inputs}
            column = verdicts(condition, columns, len(kept), spiller.work.reject)
            true, start = np.zeros(len(kept), bool), 0
            with progress("filtering", len(kept)) as advance:
                for block in column.blocks(spiller.threads):
                    block, reasons = apart_from_bad(block, column.field)
                    for at, why in reasons.items():  # Reading has left its bad examples to us.
                        bad[int(kept[start + at])] = spiller.work.reject(why).reason
                    true[start : (start := start + len(block))] = block
                    advance(len(block))
            kept = narrow(kept, as_range(np.flatnonzero(true)))
        place = "" if context.name == "all" else f" of '{context.name}'"
        if not len(kept):
            first = f" The first bad one: {next(iter(bad.values()))}" if bad else ""
            raise DataprepError(f"it is true for none of the {count:,} rows{place}.{first}")
        if context.name in self._spared:
            spared = np.setdiff1d(np.flatnonzero(self._spared[context.name]), [*bad])
            kept = as_range(np.union1d(indices(kept), spared))
        if dropped := count - len(kept) - len(bad):
            note(f"where dropped {dropped:,} of the {count:,} rows{place}, and kept {len(kept):,}")
        return Outcome(kept, bad=bad)


class RejectBad(TableStep):
    """Rejects the bad examples that reading let through, in case `where` would drop them."""

    typed_rows = True
    recorded = False

    def run(self, table: Table, context: Context) -> Outcome:
        reject = context.spiller.work.reject
        columns = {name: Rejecting(column, reject) for name, column in table.items()}
        return Outcome(range(rows_of(table)), columns, unchanged=columns)


class RequireFiles(TableStep):
    """Leaves out, as bad examples, the rows that name no file. The steps then see only files."""

    typed_rows = True
    recorded = False
    sources: list[str]

    def run(self, table: Table, context: Context) -> Outcome:
        reject, bad = context.spiller.work.reject, dict[int, str]()
        for name in self.sources:
            gaps = getattr(table.get(name), "gaps", {})
            bad = {row: reject(why).reason for row, why in gaps.items()} | bad
        if len(bad) == rows_of(table):
            raise DataprepError(f"every example is bad. The first: {bad[0]}")
        return Outcome(as_range(np.delete(np.arange(rows_of(table)), list(bad))), bad=bad)
