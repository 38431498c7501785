"""The `cut` step. formats/sound/cuts.py does it for files, so as not to decode all of them."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.formats.sound.cuts import Cutting, span_of
from dataprep.options import Many
from dataprep.steps.sound import Rate, known_rate
from dataprep.steps.step import Step, require_axes
from dataprep.steps.values import as_number
from dataprep.table import Array, Column, Field, InMemory, Mapped, Reject
from dataprep.table.blocks import apart_from_bad
from dataprep.table.combine import Placed

_TIMES = Field(np.dtype(np.float64), (2,))


class Cut(Step):
    """Take a part of each recording."""

    shorthand = "times"
    changes_values = False
    keeps_axes = makes_array = reads_columns = True
    times: Annotated[Many[str], pydantic.Field(min_length=2, max_length=2)]
    """The start and the end, in seconds. Each is a source, a column or a number."""
    rate: Rate | None = None
    """The rate of sound that comes without one, as from an array."""

    @property
    def reads(self) -> Sequence[str]:
        return [time for time in self.times if as_number(time) is None]

    def output(self, field: Field) -> Field:
        require_axes(field, 1)
        if "mel" in (field.axes or ()):
            raise DataprepError("it cuts samples, so put it before `log_mel`")
        known_rate(field, self.rate, "rate")
        return field.replace(shape=(None, *field.shape[1:]))

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field, times = self.output(column.field), self._times(column, others, reject)
        cut = partial(_cut, known_rate(column.field, self.rate, "rate"))
        return column.absorbing(Cutting(times, _longest(times), reject)) or Mapped.by_example(
            [column, times], cut, field, reject
        )

    def _times(self, column: Column, others: Sequence[Column], reject: Reject) -> Column:
        by_name = dict(zip(self.reads, others, strict=True))
        for name, other in by_name.items():
            if other.field.shape not in ((), (1,)) or other.field.dtype.kind not in "iuf":
                raise DataprepError(f"'{name}' has to be a number of seconds, but is {other.field}")

        def constant(time: str) -> Column:
            values = InMemory(np.broadcast_to(float(time), column.rows))
            return Placed(values, others[0] if others else column)

        ends = [by_name.get(time) or constant(time) for time in self.times]
        return Mapped(ends, _side_by_side, _TIMES, reject)


def _side_by_side(starts: Array, ends: Array) -> Array:
    return np.column_stack([starts, ends]).astype(np.float64)


def _longest(times: Column) -> float:
    """The 99th percentile of the cuts' lengths. It sizes the blocks, so it ignores outliers."""
    spans = [np.diff(apart_from_bad(block, _TIMES)[0]).ravel() for block in times.blocks()]
    lengths = np.concatenate([np.zeros(1), *spans])
    return float(np.quantile(lengths[np.isfinite(lengths)].clip(0), 0.99, method="higher"))


def _cut(rate: int, samples: Array, times: Array) -> Array:
    return samples[slice(*span_of(times[0], times[1], rate, len(samples)))].copy()
