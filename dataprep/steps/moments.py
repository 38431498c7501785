"""The means and standard deviations that steps learn."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.errors import DataprepError
from dataprep.steps.step import require_numbers
from dataprep.steps.training import Training
from dataprep.table import BLOCK_BYTES, Array
from dataprep.table.blocks import rows_within
from dataprep.table.moments import Moments


def mean_and_std(training: Training, axis: int | None) -> tuple[list[float], list[float]]:
    """The statistics of the finite values at each position along an example's `axis`.

    Without an axis, all values share one mean and std. The last digit of a sum depends on the
    size, type and memory order of its pieces, so those depend on the data alone.
    """
    field = training.field
    channels = _channels(training, axis)

    def summarise(block: Array) -> Moments | None:
        channels_last = _channels_last(block, axis, channels)
        values = np.ascontiguousarray(channels_last, np.float64).reshape(-1, channels).T
        return Moments.of(values) if block.size else None

    def merge(first: Moments | None, second: Moments | None) -> Moments | None:
        return first.merge(second) if first and second else first or second

    rows = rows_within(BLOCK_BYTES, 8 * math.prod(field.fixed_shape))
    total = training.summary(summarise, merge, rows)
    if total is None or not total.finite.all():
        column = 0 if total is None else total.finite.argmin()
        raise DataprepError(
            f"column {column} has no mean in the training split: none of its values is finite"
        )
    return total.mean.tolist(), _beyond_rounding(total.std, total.mean)


def mean_and_std_by_group(
    training: Training, axis: int | None, groups: Sequence[str]
) -> tuple[list[float], list[float]]:
    """The statistics of each group in turn. The second source has each row's group number.

    Values are added one by one, so the sums do not depend on how they are cut into blocks.
    """
    channels = _channels(training, axis)

    def finite_values() -> Iterator[tuple[Array, Array]]:
        """The finite values, with the index of each value's group and channel."""
        for block, numbers in training.blocks():
            channels_last = _channels_last(block, axis, channels)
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
    return mean.tolist(), _beyond_rounding(np.sqrt(squares / count), mean)


def _beyond_rounding(std: Array, mean: Array) -> list[float]:
    """A column of 0.3 and 0.1 + 0.2 is constant. Divided by its deviation, 0.4 would be 1e15."""
    return list(np.where(std > 2 * np.finfo(np.float64).eps * np.abs(mean), std, 0.0).tolist())


def _channels(training: Training, axis: int | None) -> int:
    """How many positions the axis has. Files that are read one by one show it only then."""
    field = training.field
    require_numbers(field)
    if axis is None:
        return 1
    if field.shape[axis : axis + 1] in ((), (0,)):
        raise DataprepError(f"examples of {field} have no axis {axis} of fixed length")
    return field.shape[axis] or int(next(training.blocks())[0].shape[axis + 1])


def _channels_last(block: Array, axis: int | None, channels: int) -> Array:
    if axis is None:
        return block
    require_length(block, axis, channels)
    return np.moveaxis(block, axis + 1, -1)


def require_length(block: Array, axis: int, length: int) -> None:
    if block.shape[axis + 1] != length or not length:
        raise DataprepError(
            f"examples have no axis {axis} of fixed length: it is {length} long in one, and "
            f"{block.shape[axis + 1]} in another"
        )
