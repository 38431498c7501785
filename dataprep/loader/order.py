"""The order of an epoch: a pure function of sizes, seed and epoch."""

import numpy as np

from dataprep.batching import Schedule
from dataprep.randomness import permutation
from dataprep.table import Array, Rows


def share_of(order: Rows, schedule: Schedule, rank: int) -> Rows:
    """A rank's run of `order`. Where the rows run out, it goes on from the start."""
    start, stop = rank * schedule.share, (rank + 1) * schedule.share
    if stop <= len(order):
        return order[start:stop]
    places = np.arange(start, stop) % len(order)
    return places if isinstance(order, range) else order[places]


def by_runs(bounds: Array, seed: int, epoch: int) -> Array:
    """All rows, with the runs between `bounds` in a random order and each run kept together."""
    chosen = permutation(len(bounds) - 1, "runs", seed, epoch)
    starts, sizes = bounds[chosen], np.diff(bounds)[chosen]
    order = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    order += np.arange(len(order))
    return order


def even_buffer(schedule: Schedule, most_rows: int) -> int:
    """The rows of one filling of the buffer: whole batches, and about as many each time.

    A small last filling would come from few storage chunks, and so be poorly mixed.
    """
    fillings = max(-(-schedule.chunks // max(most_rows // schedule.batch_size, 1)), 1)
    return max(-(-schedule.chunks // fillings), 1) * schedule.batch_size
