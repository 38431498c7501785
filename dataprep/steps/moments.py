"""The means and standard deviations that steps learn."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from dataprep.errors import DataprepError
from dataprep.steps.step import require_numbers
from dataprep.table import BLOCK_BYTES, Array, Field
from dataprep.table.blocks import regroup, rows_within
from dataprep.table.moments import Moments


def mean_and_std(
    field: Field, blocks: Iterable[Array], axis: int | None
) -> tuple[list[float], list[float]]:
    """The figures of the finite values at each position along an example's `axis`.

    Without an axis, all values share one pair of figures.
    """
    require_numbers(field)
    if axis is not None and field.shape[axis : axis + 1] in ((), (None,), (0,)):
        raise DataprepError(f"examples of {field} have no axis {axis} of fixed length")
    total = None
    for moments in map(Moments.of, _pieces(field, blocks, axis)):
        total = moments if total is None else total.merge(moments)
    if total is None or not total.finite.all():
        column = 0 if total is None else total.finite.argmin()
        raise DataprepError(
            f"column {column} has no mean in the training split: none of its values is finite"
        )
    return total.mean.tolist(), total.std.tolist()


def _pieces(field: Field, blocks: Iterable[Array], axis: int | None) -> Iterator[Array]:
    """The values, in arrays of shape (channels, values).

    The last digit of a sum depends on the size, type and memory order of the pieces. These depend
    on the data alone, however it is read, and are those of release 1.
    """
    if field.ragged:
        blocks = (example[np.newaxis] for block in blocks for example in block)
    else:
        blocks = regroup(blocks, rows_within(BLOCK_BYTES, 8 * math.prod(field.fixed_shape)))
    channels = 1 if axis is None else field.fixed_shape[axis]
    for block in blocks:
        if block.size:
            channels_last = block if axis is None else np.moveaxis(block, axis + 1, -1)
            yield np.ascontiguousarray(channels_last, np.float64).reshape(-1, channels).T
