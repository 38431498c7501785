"""The bounded queue behind the enqueuers and PyfuncRunner, whose callers start and stop it."""

import atexit
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from dataprep.batching import whole_number
from dataprep.parallel.threads import start_thread, wait_for


class Ended(Exception):
    """The feed was stopped, or has given all that its producers made."""


class Feed:
    """Threads put, callers get. A producer's error follows the items that came before it."""

    def __init__(self, capacity: int) -> None:
        self._capacity = whole_number("the size of the queue", capacity, 1)
        self._items: deque[Any] = deque()
        self._changed = threading.Condition()
        self._threads: list[threading.Thread] = []
        self._error: BaseException | None = None
        self._ended = self.stopped = self.paused = False
        self.flushes = 0

    def __len__(self) -> int:
        return len(self._items)

    def start(self, produce: Callable[["Feed"], object], threads: int = 1) -> None:
        """The feed ends when the first of the threads does."""
        self._threads = [start_thread(self._produce, produce) for _ in range(threads)]
        atexit.register(self.stop)

    def _produce(self, produce: Callable[["Feed"], object]) -> None:
        error = None
        try:
            produce(self)
        except BaseException as caught:
            error = caught
        with self._changed:
            if not self._ended:
                self._ended, self._error = True, error
            self._changed.notify_all()

    def wait_for(self, ready: Callable[[], object]) -> None:
        """Block a producer until `ready()`. Raises `Ended` once the feed has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or ready())
            if self._ended:
                raise Ended

    def put(self, item: Any, flushes: int = 0) -> None:
        """Add an item, unless it is None or was begun before the latest flush."""
        with self._changed:
            self.wait_for(lambda: len(self) < self._capacity and not self.paused)
            if item is not None and flushes == self.flushes:
                self._items.append(item)
                self._changed.notify_all()

    def get(self) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._ended)
            if not self._items:
                raise self._error or Ended
            self._changed.notify_all()
            return self._items.popleft()

    def pause(self, paused: bool) -> None:
        with self._changed:
            self.paused = paused
            self._changed.notify_all()

    def flush(self) -> None:
        with self._changed:
            self._items.clear()
            self.flushes += 1
            self._changed.notify_all()

    def end(self) -> None:
        """Drop the items and wake everyone who waits."""
        with self._changed:
            self._ended = self.stopped = True
            self.flush()

    def stop(self, timeout: float | None = None) -> None:
        atexit.unregister(self.stop)
        self.end()
        wait_for(self._threads, timeout)
