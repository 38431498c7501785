"""The means and standard deviations that steps learn."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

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
    _require_channels(field, axis)
    total = None
    for moments in map(Moments.of, _pieces(field, blocks, axis)):
        total = moments if total is None else total.merge(moments)
    if total is None or not total.finite.all():
        column = 0 if total is None else total.finite.argmin()
        raise DataprepError(
            f"column {column} has no mean in the training split: none of its values is finite"
        )
    return total.mean.tolist(), total.std.tolist()


def mean_and_std_by_group(
    field: Field,
    blocks: Callable[[], Iterable[tuple[Array, Array]]],
    axis: int | None,
    groups: Sequence[str],
) -> tuple[list[float], list[float]]:
    """The figures of one group after another. Each block comes with its rows' groups, by number.

    Values are added one by one, so the sums do not depend on how they are cut into blocks.
    """
    _require_channels(field, axis)
    channels = 1 if axis is None else field.fixed_shape[axis]

    def finite_values() -> Iterator[tuple[Array, Array]]:
        """With the place of each one's figures."""
        for block, numbers in blocks():
            channels_last = block if axis is None else np.moveaxis(block, axis + 1, -1)
            values = channels_last.reshape(len(block), -1, channels).astype(np.float64)
            places = numbers.reshape(-1, 1, 1) * channels + np.arange(channels)
            finite = np.isfinite(values)
            yield np.broadcast_to(places, values.shape)[finite], values[finite]

    count, total, squares = np.zeros((3, len(groups) * channels))
    low, high = np.full_like(total, np.inf), np.full_like(total, -np.inf)
    for places, values in finite_values():
        np.add.at(count, places, 1.0)
        np.add.at(total, places, values)
        np.minimum.at(low, places, values)
        np.maximum.at(high, places, values)
    if not count.all():
        group, column = divmod(int(count.argmin()), channels)
        raise DataprepError(
            f"column {column} has no mean in the group '{groups[group]}' of the training split: "
            "none of its values is finite"
        )
    # Rounding would give a constant column a tiny deviation, which would then be divided by.
    mean = np.where(low == high, low, total / count)
    for places, values in finite_values():
        np.add.at(squares, places, (values - mean[places]) ** 2)
    return mean.tolist(), np.sqrt(squares / count).tolist()


def _require_channels(field: Field, axis: int | None) -> None:
    require_numbers(field)
    if axis is not None and field.shape[axis : axis + 1] in ((), (None,), (0,)):
        raise DataprepError(f"examples of {field} have no axis {axis} of fixed length")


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
