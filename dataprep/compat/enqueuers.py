"""Keras 2's `Sequence` and enqueuers."""

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np

from dataprep.batching import whole_number
from dataprep.compat.feed import Ended, Feed
from dataprep.errors import DataprepError
from dataprep.parallel import ordered_map, process_pool
from dataprep.parallel.threads import Threads


class Sequence(ABC):
    """The batches of an epoch, by number."""

    @abstractmethod
    def __getitem__(self, index: int) -> Any: ...

    @abstractmethod
    def __len__(self) -> int: ...

    def on_epoch_end(self) -> None:  # noqa: B027
        """Called between epochs, when no batch is being made."""

    def __iter__(self) -> Iterator[Any]:
        for index in range(len(self)):
            yield self[index]


def iter_sequence_infinite(seq: Any) -> Iterator[Any]:
    while True:
        _require_batches(seq)
        yield from seq


def _require_batches(sequence: Any) -> None:
    if not len(sequence):
        raise DataprepError("the sequence has no batches, so a loop over it would never yield one")


class _Enqueuer(ABC):
    _running: tuple[Feed, Threads] | None = None

    def start(self, workers: int = 1, max_queue_size: int = 10) -> None:
        if self.is_running():
            raise DataprepError("the enqueuer is already running; call stop() first")
        workers, feed = whole_number("workers", workers, 1), Feed(max_queue_size)
        pool = self._pool(workers)
        self._running = feed, pool
        feed.start(lambda feed: self._produce(feed, pool, workers))

    def is_running(self) -> bool:
        return self._running is not None

    def stop(self, timeout: float | None = None) -> None:
        if running := self._running:
            self._running = None
            feed, pool = running
            feed.end()  # Before the shutdown, which would otherwise look like a failure.
            pool.shutdown()
            feed.stop(timeout)

    def get(self) -> Iterator[Any]:
        """The batches. A worker's error stops the enqueuer and is raised here."""
        while running := self._running:
            try:
                item = running[0].get()
            except Ended:
                if self._running is running:
                    self.stop()
                return
            except BaseException:
                self.stop()
                raise
            yield item

    @abstractmethod
    def _pool(self, workers: int) -> Threads: ...

    @abstractmethod
    def _produce(self, feed: Feed, pool: Threads, workers: int) -> None: ...


class OrderedEnqueuer(_Enqueuer):
    """Makes a sequence's batches in the background, in order, epoch after epoch."""

    def __init__(
        self, sequence: Any, use_multiprocessing: bool = False, shuffle: bool = False
    ) -> None:
        self.sequence = sequence
        self.use_multiprocessing, self.shuffle = use_multiprocessing, shuffle

    def _pool(self, workers: int) -> Threads:
        return process_pool(workers) if self.use_multiprocessing else Threads(workers)

    def _produce(self, feed: Feed, pool: Threads, workers: int) -> None:
        while True:
            _require_batches(self.sequence)
            order = list(range(len(self.sequence)))
            if self.shuffle:
                random.shuffle(order)  # As in Keras, `random.seed` decides the order.
            # Each epoch has a new bound method, so processes get the sequence as it now is.
            for batch in ordered_map(self.sequence.__getitem__, order, pool, 2 * workers):
                feed.put(batch)
            feed.wait_for(lambda: not len(feed))
            if hasattr(self.sequence, "on_epoch_end"):
                self.sequence.on_epoch_end()


class GeneratorEnqueuer(_Enqueuer):
    """Runs an iterator in the background until it ends.

    It always runs on threads: a copy in each of several processes would give every item many times.
    """

    def __init__(
        self, generator: Any, use_multiprocessing: bool = False, random_seed: int | None = None
    ) -> None:
        self._iterator = generator if hasattr(generator, "__next__") else iter(generator)
        self.use_multiprocessing, self.random_seed = use_multiprocessing, random_seed

    def _pool(self, workers: int) -> Threads:
        # Keras lets threads share an iterator, but not a generator or one meant for processes.
        shared = not (inspect.isgenerator(self._iterator) or self.use_multiprocessing)
        return Threads(workers if shared else 1)

    def _produce(self, feed: Feed, pool: Threads, workers: int) -> None:
        if self.use_multiprocessing and self.random_seed is not None:
            np.random.seed(self.random_seed)
        ended = False
        calls = takewhile(lambda _: not ended, count())
        # Calls that are under way when one of them meets the end may still hold items.
        for item in ordered_map(lambda _: next(self._iterator, Ended), calls, pool, workers):
            ended = ended or item is Ended
            feed.put(None if item is Ended else item)
