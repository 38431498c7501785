"""Epochs of minibatches, which can stop and resume anywhere."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, repeat
from typing import Any, NamedTuple, Self
from weakref import WeakSet

from dataprep.batching import GivesBatches, Schedule, whole_number
from dataprep.errors import DataprepError
from dataprep.loader.finishing import Batch, Finishing
from dataprep.loader.order import BatchRead, EpochShares, Order
from dataprep.loader.selection import Selection
from dataprep.parallel import background_map
from dataprep.table import Array
from dataprep.table.blocks import indices

BUFFER_BYTES = 64 << 20
_NO_ROWS = indices(range(0))


class _Leg(NamedTuple):
    """A part of an epoch that ran under one number of ranks."""

    world_size: int
    batches: int


class Batches(GivesBatches):
    """What `Dataset.batches` gives. Each loop over it is an epoch."""

    def __init__(
        self,
        selection: Selection,
        order: Order,
        finishing: Finishing,
        *,
        batch_size: int,
        seed: int,
        epoch: int | None,
        drop_last: bool,
        rank: int,
        world_size: int,
        workers: int,
        processes: bool,
    ) -> None:
        self._selection, self._order, self._finishing = selection, order, finishing
        if drop_last not in (False, True):
            raise DataprepError(f"drop_last must be True or False, not {drop_last!r}")
        self._schedule = Schedule(
            selection.rows,
            whole_number("batch_size", batch_size, 1),
            bool(drop_last),
            whole_number("world_size", world_size, 1),
        )
        self._rank = whole_number("rank", rank, 0)
        self._workers = whole_number("workers", workers, 1 if processes else 0)
        self._processes = processes
        if rank >= world_size:
            raise DataprepError(f"rank must be less than world_size ({world_size}), not {rank}")
        self._loops: WeakSet[Generator[Any, None, None]] = WeakSet()
        self.seed = whole_number("seed", seed, 0)
        self._counts_epochs = epoch is None
        self._start(whole_number("epoch", 0 if epoch is None else epoch, 0))

    def _start(self, epoch: int) -> None:
        self._epoch, self._begun = epoch, False
        self._repeats = self._order.repeats
        self._earlier: list[_Leg] = []
        self._handed_out = 0
        self._resumed: tuple[EpochShares, int] | None = None
        """What a loaded state leaves for the next loop, and its first batch."""

    @property
    def epoch(self) -> int:
        """That of the latest loop; or of the next, if none has begun or a state has been loaded."""
        return self._epoch

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        if epoch != self._epoch or self._begun:
            self._start(whole_number("epoch", epoch, 0))

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the same epoch and state, but none of the loops that are under way."""
        return {name: value for name, value in vars(self).items() if name != "_loops"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loops=WeakSet())

    def __len__(self) -> int:
        """The batches that a loop yields: `per_epoch`, or those that a loaded state leaves."""
        if self._resumed is None:
            return self.per_epoch
        shares, first = self._resumed
        return shares.schedule.chunks - first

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
        return self._schedule.padded if self._order.repeats else 0

    @property
    def dropped(self) -> int:
        """How many rows `drop_last` leaves out, over all ranks."""
        return self._schedule.dropped

    def state_dict(self) -> dict[str, Any]:
        """Plain JSON. It names no rank, so one rank's state resumes them all."""
        return {
            "seed": self.seed,
            "epoch": self.epoch,
            "batch": self._handed_out,
            **self._plan(self._schedule),
            "dataset": self._selection.identity(),
            "repeats": self._repeats,
            "earlier": [list(leg) for leg in self._earlier],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from the first batch that had not been handed out."""
        keys = ("seed", "epoch", "batch", "world_size")
        if not isinstance(state, Mapping) or state.keys().isdisjoint(keys):
            raise DataprepError(f"a state is the dict that `state_dict` gave, not {state!r:.60}")
        seed, epoch, batch, world_size = (whole_number(key, state.get(key), 0) for key in keys)
        self._require_same(state, replace(self._schedule, world_size=world_size))
        legs = [*(_Leg(*leg) for leg in state.get("earlier", ())), _Leg(world_size, batch)]
        repeats = state.get("repeats", True)  # Release 2 repeated rows without a shuffle too.
        if world_size != self._schedule.world_size:
            legs = [leg for leg in legs if leg.batches] + [_Leg(self._schedule.world_size, 0)]
        if len(legs) == 1 and not legs[0].batches:
            repeats = self._order.repeats
        schedule = replace(self._schedule, world_size=legs[0].world_size)
        shares = EpochShares(self._order, schedule, seed, epoch, repeats)
        for leg, following in pairwise([*legs, None]):
            if leg and leg.batches > (count := shares.schedule.chunks):
                raise DataprepError(f"cannot resume at batch {leg.batches}: the epoch has {count}")
            if leg and following:
                shares = shares.rest(leg.batches, following.world_size)
        self.close()
        self._start(epoch)
        self.seed, self._repeats, self._earlier = seed, repeats, legs[:-1]
        self._handed_out = legs[-1].batches
        self._resumed = shares, self._handed_out

    def _plan(self, schedule: Schedule) -> dict[str, Any]:
        """What must be the same for a position to mean the same."""
        splits = self._selection.splits[:]
        return {"splits": splits, **vars(schedule), **self._order.describe(schedule)}

    def _require_same(self, state: Mapping[str, Any], schedule: Schedule) -> None:
        advice = "Use the same data and options, or start a new epoch."
        for key, value in self._plan(schedule).items():
            if state.get(key) != value:
                raise DataprepError(
                    f"cannot resume: the state was saved with {key} {state.get(key)!r}, and these "
                    f"batches have {value!r}. {advice}"
                )
        # Release 2 did not record the dataset.
        if "dataset" in state and not self._selection.is_same(state["dataset"]):
            raise DataprepError(f"cannot resume: the state is of another dataset. {advice}")

    def close(self) -> None:
        """Stop the workers of every unfinished loop. Leaving a `for` loop does that too."""
        for loop in list(self._loops):
            loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __iter__(self) -> Generator[Any, None, None]:
        self._loops.add(loop := self._hand_out())
        return loop

    def _hand_out(self) -> Generator[Any, None, None]:
        # Only a loop that has begun uses up an epoch or a state: frameworks call `iter` to look.
        if self._begun:
            self._start(self._epoch + self._counts_epochs)
        self._begun = True
        whole = EpochShares(self._order, self._schedule, self.seed, self._epoch, self._repeats)
        shares, first = self._resumed or (whole, 0)
        workers, buffered = self._workers, self._order.batches_per_read(shares.schedule) > 1
        with ExitStack() as stack:
            stack.callback(self._forget, shares)
            ahead = workers + 1 if buffered else 2 * workers
            reads = shares.reads(self._rank, first)
            if self._selection.run_bounds is None:
                reads = _first_batch_alone(reads)
            reads = chain(islice(reads, 1), self._announced(reads))
            blocks = background_map(self._read, reads, workers, ahead)
            batches = background_map(
                partial(self._finishing, shares.seed, shares.epoch),
                chain.from_iterable(stack.enter_context(closing(blocks))),
                workers if self._finishing.is_slow else 0,
                2 * workers,
                self._processes,
            )
            for number, batch in enumerate(stack.enter_context(closing(batches)), first + 1):
                if buffered or workers:  # Otherwise the read has checked the file just now.
                    self._selection.handle.open()
                self._handed_out = number
                yield batch

    def _forget(self, shares: EpochShares) -> None:
        if self._resumed is not None and self._resumed[0] is shares:
            self._resumed = None

    def _announced(self, reads: Iterator[BatchRead]) -> Iterator[BatchRead]:
        """The disk works on the rows of the next read while those of this one are used."""
        for read, following in pairwise(chain(reads, [None])):
            if following is not None:
                self._selection.expect(following.rows)
            if read is not None:
                yield read

    def _read(self, read: BatchRead) -> Iterator[tuple[Array, Batch]]:
        """Each of its batches, after the numbers of that batch's rows if they are needed."""
        batches = self._selection.take_batches(read.rows, read.edges)
        if not self._finishing.needs_rows:
            return zip(repeat(_NO_ROWS), batches)
        rows = self._selection.places(read.rows)
        return zip((rows[span] for span in read.batches()), batches, strict=True)


def _first_batch_alone(reads: Iterator[BatchRead]) -> Iterator[BatchRead]:
    """So that it does not wait for the disk or the network to bring the rows of others."""
    for rows, edges in islice(reads, 1):
        yield BatchRead(rows[: edges[1]], edges[:2])
        if edges[2:]:
            yield BatchRead(rows[edges[1] :], [edge - edges[1] for edge in edges[1:]])
    yield from reads
