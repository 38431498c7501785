"""One epoch of minibatches, which can stop and resume anywhere."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any, Self
from weakref import WeakSet

from dataprep.batching import Schedule, whole_number
from dataprep.errors import DataprepError
from dataprep.loader.order import by_runs, even_buffer, share_of
from dataprep.loader.padding import Padding
from dataprep.loader.selection import Selection
from dataprep.loader.structure import nest
from dataprep.parallel import background_map
from dataprep.randomness import permutation
from dataprep.table import BLOCK_BYTES, Array, Rows
from dataprep.table.blocks import narrow

BUFFER_BYTES = 64 << 20
_FEW_SHARDS = 32


class Batches:
    """What `Dataset.batches` gives. Each loop over it is the same epoch."""

    def __init__(
        self,
        selection: Selection,
        structure: Any,
        *,
        batch_size: int,
        shuffle: bool | str,
        seed: int,
        epoch: int,
        drop_last: bool,
        rank: int,
        world_size: int,
        padding: Padding | None,
        transform: Callable[[Any], Any] | None,
        workers: int,
        processes: bool,
        buffer_bytes: int,
    ) -> None:
        self._selection, self._padding = selection, padding
        self._structure = padding.structure if padding else structure
        self._schedule = Schedule(
            selection.rows,
            whole_number("batch_size", batch_size, 1),
            bool(drop_last),
            whole_number("world_size", world_size, 1),
        )
        self.seed, self.epoch = whole_number("seed", seed, 0), whole_number("epoch", epoch, 0)
        self._rank = whole_number("rank", rank, 0)
        self._workers = whole_number("workers", workers, 1 if processes else 0)
        self._transform, self._processes = transform, processes
        if rank >= world_size:
            raise DataprepError(f"rank must be less than world_size ({world_size}), not {rank}")
        if shuffle not in (False, True, "exact"):
            raise DataprepError(f"shuffle must be True, False or 'exact', not {shuffle!r}")
        self._shuffle = bool(shuffle)
        self._runs: Array | None = None
        """The edges of the runs of rows that are drawn into the buffer, if it shuffles."""
        self._rows_per_read = self._schedule.batch_size
        self._watched = [selection.handle]
        """The files that are checked when a batch that was read earlier is handed out."""
        room = whole_number("buffer_bytes", buffer_bytes, 1) // selection.row_bytes
        if selection.run_bounds is not None:
            self._rows_per_read = even_buffer(self._schedule, room)
            if shuffle and shuffle != "exact" and room < selection.rows:
                self._runs = selection.run_bounds
        elif shuffle and len(selection.shards) > 1:
            # A visit to a shard costs more than its few rows of one batch do.
            # Yet a smaller read stays in the processor's cache, which pays while shards are few.
            shards = selection.shards
            read_bytes = BLOCK_BYTES // 2 if len(shards) <= _FEW_SHARDS else BLOCK_BYTES
            room = min(room, read_bytes // selection.row_bytes)
            self._rows_per_read = even_buffer(self._schedule, room)
            if len(shards) <= _FEW_SHARDS:  # To look at more would take longer than a batch does.
                self._watched += [shard for shard in shards if shard.held]
        self._handed_out = self._resume_at = 0
        self._loops: WeakSet[Generator[Any, None, None]] = WeakSet()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the same epoch and state, but none of the loops that are under way."""
        return {name: value for name, value in vars(self).items() if name != "_loops"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loops=WeakSet())

    def __len__(self) -> int:
        """The batches that a loop yields: `per_epoch`, less those that a loaded state skips."""
        return self.per_epoch - self._resume_at

    @property
    def per_epoch(self) -> int:
        """The batches of the whole epoch, on this and every other rank."""
        return self._schedule.chunks

    @property
    def full_batches(self) -> int:
        """`per_epoch`, without a short last batch."""
        return self._schedule.full_chunks

    @property
    def padded(self) -> int:
        """How many rows are repeated, over all ranks, to give each rank as many as the others."""
        return self._schedule.padded

    @property
    def dropped(self) -> int:
        """How many rows `drop_last` leaves out, over all ranks."""
        return self._schedule.dropped

    def state_dict(self) -> dict[str, Any]:
        """Plain JSON. It names no rank, so one rank's state resumes them all."""
        return {"seed": self.seed, "epoch": self.epoch, "batch": self._handed_out, **self._plan()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from the first batch that had not been handed out."""
        for key, value in self._plan().items():
            if state.get(key) != value:
                raise DataprepError(
                    f"cannot resume: the state was saved with {key} {state.get(key)!r}, and these "
                    f"batches have {value!r}. Use the same data and options, or start a new epoch."
                )
        seed, epoch, batch = (whole_number(k, state.get(k), 0) for k in ("seed", "epoch", "batch"))
        if batch > self.per_epoch:
            raise DataprepError(f"cannot resume at batch {batch}: the epoch has {self.per_epoch}")
        self.close()
        self.seed, self.epoch = seed, epoch
        self._handed_out = self._resume_at = batch

    def _plan(self) -> dict[str, Any]:
        """What must be the same for a position to mean the same."""
        shuffle = "exact" if self._shuffle else "none"
        if self._runs is not None:
            shuffle = f"buffer of {self._rows_per_read} rows from {len(self._runs) - 1} runs"
        return {"splits": self._selection.splits[:], "shuffle": shuffle, **vars(self._schedule)}

    def close(self) -> None:
        """Stop the workers of every unfinished loop. Leaving a `for` loop does that too."""
        for loop in list(self._loops):
            loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __iter__(self) -> Generator[Any, None, None]:
        self._handed_out = self._resume_at
        self._loops.add(loop := self._hand_out())
        return loop

    def _hand_out(self) -> Generator[Any, None, None]:
        first = self._resume_at
        reads = self._reads(first * self._schedule.batch_size, self.seed, self.epoch)
        workers, buffered = self._workers, self._rows_per_read > self._schedule.batch_size
        with ExitStack() as stack:
            # Only a loop that has begun uses up a loaded state: frameworks call `iter` to look.
            stack.callback(setattr, self, "_resume_at", 0)
            ahead = workers + 1 if buffered else 2 * workers
            blocks = background_map(self._selection.take, reads, workers, ahead)
            batches: Iterator[Any] = stack.enter_context(closing(blocks))
            if buffered:
                batches = self._cut(batches)
            if self._padding is not None:
                batches = map(self._padding, batches)
            if self._structure is not None:
                batches = (nest(self._structure, batch) for batch in batches)
            if self._transform is not None:
                results = background_map(
                    self._transform, batches, workers, 2 * workers, self._processes
                )
                batches = stack.enter_context(closing(results))
            for number, batch in enumerate(batches, first + 1):
                if buffered or workers:  # Otherwise the read has checked the file just now.
                    for handle in self._watched:
                        handle.open()
                self._handed_out = number
                yield batch

    def _reads(self, skipped: int, seed: int, epoch: int) -> Iterator[Rows]:
        """The rows of each read, in the order in which they are handed out."""
        count, size = self._selection.rows, self._rows_per_read
        order: Rows = range(count)
        if self._runs is not None:
            order = by_runs(self._runs, seed, epoch)
        elif self._shuffle:
            order = permutation(count, "epoch", seed, epoch)
        order = share_of(order, self._schedule, self._rank)
        for start in range(skipped - skipped % size, len(order), size):
            rows = order[start : start + size]
            if self._runs is not None:
                mixed = permutation(len(rows), "buffer", seed, epoch, self._rank, start)
                rows = narrow(rows, mixed)
            if start < skipped:
                rows = rows[skipped - start :]
            if len(rows):
                yield rows

    def _cut(self, blocks: Iterator[dict[str, Array]]) -> Iterator[dict[str, Array]]:
        size = self._schedule.batch_size
        for block in blocks:
            for start in range(0, len(next(iter(block.values()))), size):
                # Copies, or a batch that the caller keeps would keep the whole buffer.
                yield {name: values[start : start + size].copy() for name, values in block.items()}
            del block
