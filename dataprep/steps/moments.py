"""The means and standard deviations that steps learn."""

import math
from collections.abc import Iterable

import numpy as np

from dataprep.errors import DataprepError
from dataprep.steps.step import require_numbers
from dataprep.table import BLOCK_BYTES, Array, Field
from dataprep.table.blocks import regroup, rows_within


def mean_and_std(
    field: Field, blocks: Iterable[Array], axis: int | None
) -> tuple[list[float], list[float]]:
    """BuildOptions and standard deviations without NaN, merged block by block as Chan et al. do."""
    require_numbers(field)
    if axis is not None and field.shape[axis : axis + 1] in ((), (None,), (0,)):
        raise DataprepError(f"examples of {field} have no axis {axis} of fixed length")
    width = 1 if axis is None else field.fixed_shape[axis]
    count, mean, squares = np.zeros((3, width))
    low, high = np.full((2, width), np.nan)
    if not field.ragged:  # Blocks that depend on the data alone give the same last digit.
        blocks = regroup(blocks, rows_within(BLOCK_BYTES, 8 * math.prod(field.fixed_shape)))
    for block in blocks:
        for part in (row[np.newaxis] for row in block) if field.ragged else [block]:
            values = (part if axis is None else np.moveaxis(part, axis + 1, -1)).astype(
                np.float64, order="C"
            )
            values = values.reshape(-1, width)
            low = np.fmin(low, np.fmin.reduce(values, initial=np.nan))
            high = np.fmax(high, np.fmax.reduce(values, initial=np.nan))
            more = (~np.isnan(values)).sum(axis=0)
            centre = np.nansum(values, axis=0) / np.maximum(more, 1)
            share = more / np.maximum(count + more, 1)
            squares += np.nansum((values - centre) ** 2, axis=0)
            squares += (centre - mean) ** 2 * count * share
            mean += (centre - mean) * share
            count += more
    if not (fine := (count > 0) & np.isfinite(mean) & np.isfinite(squares)).all():
        raise DataprepError(
            f"column {fine.argmin()} has no mean in the training split: it is empty or infinite"
        )
    varies = low < high  # Rounding would give a constant column a tiny deviation to divide by.
    return np.where(varies, mean, low).tolist(), (np.sqrt(squares / count) * varies).tolist()
