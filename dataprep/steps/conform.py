"""The last step of every source: its `shape`, `dtype` and `axes`."""

import math
from functools import partial
from itertools import accumulate
from operator import mul

from dataprep.errors import DataprepError
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject, cast
from dataprep.table.field import shape_text

Shape = tuple[int | None, ...]


def conform(column: Column, field: Field, reject: Reject) -> Column:
    if column.field == field:
        return column
    if not column.field.ragged:  # Then a misfit is the recipe's fault, not one example's.
        _fit(column.field.fixed_shape, field.shape)
    return Mapped(column, partial(_conform, field), field, reject)


def _conform(field: Field, block: Array) -> Array:
    return cast(block, field.dtype).reshape(len(block), *_fit(block.shape[1:], field.shape))


def _fit(found: tuple[int, ...], wanted: Shape) -> tuple[int, ...]:
    """`wanted` with its lengths filled in, if it only splits or only merges axes of `found`.

    Any other reshaping, such as [32, 32, 3] to [3, 32, 32], would scramble an image in silence.
    """
    if Field(TEXT, wanted).admits(found):
        return found
    size = math.prod(found)
    rest = size // math.prod(length or 1 for length in wanted)
    shape = tuple(length or rest for length in wanted)
    if wanted.count(None) > 1 or math.prod(shape) != size:
        raise DataprepError(
            f"expected the shape {shape_text(wanted)}, but found {shape_text(found)}. If sizes "
            "differ, add a `resize`, `crop` or `pad` step, or put null in `shape` where they vary."
        )
    old, new = ({1, *accumulate(lengths, mul)} for lengths in (found, shape))
    if not (old <= new or new <= old):
        raise DataprepError(
            f"the shape {shape_text(wanted)} would scramble examples of {shape_text(found)}. Add a "
            "`transpose` step to reorder their axes, or a `reshape` step if you mean it."
        )
    return shape
