"""A source's last stage: one shape, type and set of axes in all of its parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, warn_about
from dataprep.recipe.sources import SourceSpec
from dataprep.steps.conform import conform
from dataprep.steps.values import all_numbers
from dataprep.table import Bad, Column, Field, Reject, fail
from dataprep.table.blocks import without_bad
from dataprep.table.combine import alike
from dataprep.table.field import dtype_named


def final_form(
    parts: Mapping[str, Column],
    spec: SourceSpec,
    learned: tuple[Mapping[str, Any], ...],
    fits_float32: bool,
    reject: Reject,
) -> dict[str, Column]:
    before = next(iter(parts.values())).field
    declared: dict[str, Any] = {"learned": learned or before.learned}
    if spec.shape is not None:
        declared |= {"shape": tuple(spec.shape), "measured": True}
    if spec.axes is not None or declared.get("shape", before.shape) != before.shape:
        declared["axes"] = spec.axes and tuple(spec.axes)

    def wanted(field: Field) -> Field:
        return field.replace(dtype=_dtype(field, spec, fits_float32), **declared)

    columns = alike([conform(each, wanted(each.field), reject) for each in parts.values()])
    field = columns[0].field
    if not field.measured and spec.stored:
        # Nothing says that the first example has the right size, so a misfit is not skipped.
        shape = _first_shape(columns[0]) if field.ragged else field.shape
        columns = [conform(c, field.replace(shape=shape, measured=True), fail) for c in columns]
    if field.text and field.shape and not field.ragged and spec.dtype is None and spec.stored:
        _warn_of_numbers_as_text(columns[0])
    return dict(zip(parts, columns, strict=True))


def _dtype(field: Field, spec: SourceSpec, fits_float32: bool) -> np.dtype[Any]:
    if spec.dtype is not None:
        return dtype_named(spec.dtype)
    # Steps compute in float64, which is more than pixels or float32 values had to give.
    return np.dtype(np.float32) if fits_float32 and field.dtype == np.float64 else field.dtype


def _warn_of_numbers_as_text(column: Column) -> None:
    block = without_bad(next(column.blocks()), column.field)[:1000]
    columns = block.reshape(len(block), -1).T if block.size else ()
    numeric = [all_numbers(values) for values in columns]
    if any(numeric) and not all(numeric):
        at, names = numeric.index(False), column.field.columns or ()
        label = f"'{names[at]}'" if len(names) == len(numeric) else f"{at} (from 0)"
        warn_about(
            f"it is stored as text, numbers too, since its column {label} "
            "holds words. A `one_hot` or `map` step turns words into numbers; `dtype: str` keeps "
            "the text without this warning."
        )


def _first_shape(column: Column) -> tuple[int, ...]:
    for row in range(column.rows):
        (example,) = next(column.read(range(row, row + 1)))
        if not isinstance(example, Bad):
            return tuple(example.shape)
    raise DataprepError(f"every example is bad. The last: {example.reason}")
