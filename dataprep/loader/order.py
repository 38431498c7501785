"""Which rows each rank gets in each batch: a pure function of the options, seed and epoch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import xxhash

from dataprep.batching import Schedule
from dataprep.errors import DataprepError
from dataprep.loader.selection import Selection
from dataprep.randomness import permutation, uniform
from dataprep.table import BLOCK_BYTES, Array, Rows
from dataprep.table.blocks import indices, narrow

_FEW_SHARDS = 32
_LEAST_READ_BYTES = 512 << 10
_LENGTH_JITTER = 0.02
"""Lengths within this share of each other may change places, so that batches differ by epoch."""


class Order:
    """How an epoch's rows are drawn, and how many of them are read at a time."""

    def __init__(
        self,
        selection: Selection,
        shuffle: bool | str,
        buffer_bytes: int,
        weights: Array | None,
        shapes: Array | None,
    ) -> None:
        """`shapes` has each row's lengths, if batches are to hold similar ones."""
        if shuffle not in (False, True, "exact"):
            raise DataprepError(f"shuffle must be True, False or 'exact', not {shuffle!r}")
        self._rows, self._weights, self.shapes = selection.rows, weights, shapes
        sampled = weights is not None or shapes is not None
        self.shuffled = bool(shuffle) or sampled
        self.repeats = bool(shuffle) and shapes is None
        """Whether a few rows are given twice, so that all ranks get equally many."""
        self.runs: Array | None = None
        """The edges of the runs of rows that are drawn into the buffer, if it shuffles."""
        self._storage_order = selection.storage_order
        self._most_read = 0
        columns = selection.columns.values()
        room = buffer_bytes // selection.row_bytes
        if selection.run_bounds is not None:
            self._most_read = room
            if shuffle and shuffle != "exact" and not sampled and room < selection.rows:
                self.runs = selection.run_bounds
        elif self.shuffled and len(selection.shards) > 1:
            # A visit to a shard costs more than its few rows of one batch do.
            # Yet a smaller read stays in the processor's cache, which pays while shards are few.
            read_bytes = BLOCK_BYTES // 2 if len(selection.shards) <= _FEW_SHARDS else BLOCK_BYTES
            self._most_read = min(room, read_bytes // selection.row_bytes)
        elif self.shuffled and not any(c.field.ragged or c.field.text for c in columns):
            # A read costs about as much as gathering a small batch does.
            self._most_read = min(room, _LEAST_READ_BYTES // selection.row_bytes)
        self._digests = {"weights": _digest(weights), "bucket": _digest(shapes)}

    def describe(self, schedule: Schedule) -> dict[str, str | None]:
        """What has to be the same for a position in the epoch to mean the same."""
        shuffle = "exact" if self.shuffled else "none"
        if self.runs is not None:
            size = self.batches_per_read(schedule) * schedule.batch_size
            shuffle = f"buffer of {size} rows from {len(self.runs) - 1} runs"
        return {**self._digests, "shuffle": shuffle}

    def batches_per_read(self, schedule: Schedule) -> int:
        """About as many in every read.

        A small last filling of the buffer would come from few storage chunks, and be poorly mixed.
        """
        reads = max(-(-schedule.chunks // max(self._most_read // schedule.batch_size, 1)), 1)
        return max(-(-schedule.chunks // reads), 1)

    def rows(self, seed: int, epoch: int) -> Rows:
        if self._weights is not None:
            totals = np.cumsum(self._weights)
            draws = uniform(np.arange(self._rows), "weights", seed, epoch) * totals[-1:]
            return np.asarray(totals.searchsorted(draws, "right"))
        if self.runs is not None:
            return narrow(self._storage_order, _by_runs(self.runs, seed, epoch))
        return permutation(self._rows, "epoch", seed, epoch) if self.shuffled else range(self._rows)


class BatchRead(NamedTuple):
    """The rows of one or more batches, which are read together."""

    rows: Rows
    edges: list[int]
    """Batch `n` has the rows from `edges[n]` up to `edges[n + 1]`."""

    def batches(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise(self.edges))


@dataclass(frozen=True)
class EpochShares:
    """An epoch, or what is left of one, shared among the ranks. Each gets a run of its order."""

    order: Order
    schedule: Schedule
    seed: int
    epoch: int
    repeats: bool
    left: Array | None = None
    """The rows that were left when the number of ranks changed."""

    def reads(self, rank: int, first_batch: int) -> Iterator[BatchRead]:
        rows = self._rows()
        for places, edges in self._reads(rank, first_batch):
            yield BatchRead(narrow(rows, places), edges)

    def rest(self, batches: int, world_size: int) -> Self:
        """What is left once every rank has had so many batches, dealt to other ranks."""
        left = np.ones(self.schedule.rows, bool)
        for rank in range(self.schedule.world_size):
            wanted = batches
            for places, edges in self._reads(rank, 0):
                count = min(wanted, len(edges) - 1)
                left[indices(places[: edges[count]])] = False
                if not (wanted := wanted - count):
                    break
        rows = indices(self._rows())[left]
        schedule = replace(self.schedule, rows=len(rows), world_size=world_size)
        return replace(self, schedule=schedule, repeats=False, left=rows)

    def _rows(self) -> Rows:
        rows = self.order.rows(self.seed, self.epoch) if self.left is None else self.left
        shapes = self.order.shapes
        return rows if shapes is None else self._bucketed(indices(rows), shapes)

    def _reads(self, rank: int, first_batch: int) -> Iterator[BatchRead]:
        """As `reads`, with places in the order rather than rows."""
        share, edges = self._share(rank)
        size, count = self.order.batches_per_read(self.schedule), self.schedule.chunks
        for batch in range(first_batch - first_batch % size, count * (first_batch < count), size):
            ends = edges[batch : batch + size + 1].tolist()
            start, places = ends[0], share[ends[0] : ends[-1]]
            if self.order.runs is not None:
                mixed = permutation(len(places), "buffer", self.seed, self.epoch, rank, start)
                places = narrow(places, mixed)
            if batch < first_batch:
                ends = ends[first_batch - batch :]
                places = places[ends[0] - start :]
            yield BatchRead(places, [end - ends[0] for end in ends])

    def _share(self, rank: int) -> tuple[Rows, Array]:
        """A rank's places in the order, and the edges of its batches among those."""
        rows, share, count = self.schedule.rows, self.schedule.share, self.schedule.chunks
        start, stop = rank * share, (rank + 1) * share
        if not self.repeats:
            # The last ranks get fewer rows, but one for each batch if there are enough.
            least = min(count, rows // self.schedule.world_size)
            kept = (self.schedule.world_size - rank) * least
            start, stop = min(start, rows - kept), min(stop, rows - kept + least)
        places = range(start, stop) if stop <= rows else np.arange(start, stop) % rows
        batch = np.arange(count + 1)
        latest = np.maximum(len(places) - (count - batch), np.minimum(batch, len(places)))
        return places, np.minimum(batch * self.schedule.batch_size, latest)

    def _bucketed(self, rows: Array, shapes: Array) -> Array:
        """Each step gets a run of the rows sorted by length, so that no rank waits for another."""
        # The longest rows differ most in length, so a short last batch pads least if it has those.
        shuffled = permutation(self.schedule.full_chunks, "buckets", self.seed, self.epoch)
        turns = np.append(shuffled, np.arange(len(shuffled), self.schedule.chunks))
        sizes = (np.diff(self._share(rank)[1]) for rank in range(self.schedule.world_size))
        turn_of_place = np.concatenate([turns.repeat(each) for each in sizes])
        dealt = rows[: len(turn_of_place)]  # `drop_last` leaves out any rows, not the longest.
        lengths = shapes[dealt].T
        if len(lengths) == 1:
            jitter = uniform(np.arange(len(dealt)), "lengths", self.seed, self.epoch)
            lengths = lengths * (1 + _LENGTH_JITTER * jitter)
        bucketed = rows.copy()
        bucketed[np.argsort(turn_of_place, kind="stable")] = dealt[np.lexsort(lengths[::-1])]
        return bucketed


def _by_runs(bounds: Array, seed: int, epoch: int) -> Array:
    """All rows, with the runs between `bounds` in a random order and each run kept together."""
    chosen = permutation(len(bounds) - 1, "runs", seed, epoch)
    starts, sizes = bounds[chosen], np.diff(bounds)[chosen]
    order = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    order += np.arange(len(order))
    return order


def _digest(values: Array | None) -> str | None:
    return None if values is None else xxhash.xxh3_64_hexdigest(values.astype("<f8").tobytes())
