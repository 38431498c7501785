"""The last step of every source: its `shape`, `dtype` and `axes`."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from operator import mul
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.errors import DataprepError, warn_about
from dataprep.formats.whole import require_small
from dataprep.steps.step import Setting, Stage, Step
from dataprep.table import TEXT, Array, Bad, Column, Field, Mapped, Reject, cast, fail
from dataprep.table.combine import Described
from dataprep.table.field import dtype_named, shape_text
from dataprep.table.reconcile import alike
from dataprep.table.rows import as_array

Shape = tuple[int | None, ...]
Fit = Callable[[tuple[int, ...], Shape], tuple[int, ...]]
"""Gives the shape that an example takes, from its own and the wanted one, or raises."""

_FUEL_IMAGE_AXES = ("batch", "channel", "height", "width")
"""Fuel's image transformers refuse a source that does not have these labels."""


class FinalForm(Step):
    """One shape, type and set of axes in all the splits. A typed row becomes an array here."""

    implied = keeps_axes = typed_rows = True
    recorded = False
    shape: list[int | None] | None = None
    dtype: str | None = None
    axes: list[str] | None = None
    stored: bool = True
    """These four are the source's keys."""
    learned: Sequence[Mapping[str, Any]] = ()
    fits_float32: bool = False
    may_vary: bool = False
    """Whether examples may differ in shape without `shape` saying so, as encoded ones may."""
    _field: Field | None = PrivateAttr(None)
    _may_reshape: bool = PrivateAttr(True)
    _unmeasured: Field | None = PrivateAttr(None)
    """What all the examples fit, if only the first of them gave `_field` its shape."""

    @classmethod
    def giving(cls, field: Field, may_reshape: bool) -> Self:
        step = cls()
        step._field, step._may_reshape = field, may_reshape
        return step

    @property
    def stage(self) -> Stage:
        return Stage.ASSEMBLED

    def in_setting(self, field: Field, setting: Setting) -> Self:
        learned = tuple(setting.learned) or field.learned
        may_vary = self.may_vary or any(step.stage == Stage.STORED for step in setting.later)
        update = {"learned": learned, "fits_float32": setting.fits_float32, "may_vary": may_vary}
        return self.model_copy(update=update)

    def suited_to(self, columns: Sequence[Column]) -> Self:
        first, *_ = alike([conform(each, self._wanted(each.field), Bad) for each in columns])
        step, field = self.model_copy(), first.field
        if not field.measured and self.stored:
            shape = _first_shape(first) if field.ragged else field.shape
            field, step._unmeasured = field.replace(shape=shape, measured=True), field
        step._field = field
        if field.text and self.dtype is None and self.stored:
            _warn_of_numbers_as_text(columns[0].field)
        return step

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        assert self._field is not None
        if self._unmeasured is None:
            return conform(column, self._field, reject, _fit if self._may_reshape else _fit_as_is)
        column = conform(column, self._unmeasured, reject)
        # Nothing says that the first example has the right size, so a misfit is neither skipped nor
        # reshaped.
        return conform(column, self._field, fail, _fit_as_is)

    def _wanted(self, field: Field) -> Field:
        changes: dict[str, Any] = {"learned": self.learned, "dtype": field.dtype}
        changes["measured"] = field.measured or self.may_vary
        if self.dtype is not None:
            changes["dtype"] = dtype_named(self.dtype)
        elif self.fits_float32 and field.dtype == np.float64:
            # Steps compute in float64, which is more than pixels or float32 values had to give.
            changes["dtype"] = np.dtype(np.float32)
        if self.shape is not None:
            changes |= {"shape": tuple(self.shape), "measured": True}
        if self.axes is not None or changes.get("shape", field.shape) != field.shape:
            changes["axes"] = self.axes and tuple(self.axes)
        field = field.replace(**changes)
        if not field.axes and field.implied_axes == _FUEL_IMAGE_AXES and not self.may_vary:
            return field.replace(axes=_FUEL_IMAGE_AXES)
        return field


def _warn_of_numbers_as_text(field: Field) -> None:
    marks = field.column_marks if field.shape else ()
    if any(marks) and not all(marks):
        at = marks.index("")
        label = f"'{field.columns[at]}'" if field.columns else f"{at} (from 0)"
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


def conform(column: Column, field: Field, reject: Reject, fit: Fit | None = None) -> Column:
    fit = fit or _fit
    column = as_array(column, reject, field.dtype)
    # Comparing the classes too would make a served request as slow as they are many.
    if column.field.replace(classes=field.classes) == field:
        return column if column.field.classes is field.classes else Described(column, field)
    if not column.field.ragged:  # Then a misfit is the recipe's fault, not one example's.
        fit(column.field.fixed_shape, field.shape)
    return Mapped(column, partial(_conform, field, fit), field, reject)


def _conform(field: Field, fit: Fit, block: Array) -> Array:
    require_small(math.prod(block.shape[1:]) * field.dtype.itemsize)
    return cast(block, field.dtype).reshape(len(block), *fit(block.shape[1:], field.shape))


def _fit_as_is(actual: tuple[int, ...], wanted: Shape) -> tuple[int, ...]:
    """`wanted` with its lengths filled in, if it at most adds or drops axes of length 1."""
    if len(actual) != len(wanted):
        shape = _fit(actual, wanted)
        if [n for n in shape if n != 1] == [n for n in actual if n != 1]:
            return shape
    elif Field(TEXT, wanted).admits(actual):
        return actual
    raise _misfit(actual, wanted)


def _misfit(actual: tuple[int, ...], wanted: Shape) -> DataprepError:
    return DataprepError(
        f"expected the shape {shape_text(wanted)}, but found {shape_text(actual)}. If sizes "
        "differ, add a `resize`, `crop` or `pad` step, or put null in `shape` where they vary."
    )


def _fit(actual: tuple[int, ...], wanted: Shape) -> tuple[int, ...]:
    """`wanted` with its lengths filled in, if it only splits or only merges axes of `actual`.

    Any other reshaping, such as [32, 32, 3] to [3, 32, 32], would scramble an image in silence.
    """
    if Field(TEXT, wanted).admits(actual):
        return actual
    size = math.prod(actual)
    rest = size // math.prod(length or 1 for length in wanted)
    shape = tuple(length or rest for length in wanted)
    if wanted.count(None) > 1 or math.prod(shape) != size:
        raise _misfit(actual, wanted)
    old, new = ({1, *accumulate(lengths, mul)} for lengths in (actual, shape))
    if not (old <= new or new <= old):
        raise DataprepError(
            f"the shape {shape_text(wanted)} would scramble examples of {shape_text(actual)}. Add "
            "a `transpose` step to reorder their axes, or a `reshape` step if you mean it."
        )
    return shape
