"""Runs the user's own functions in the background, where they may hang, fail or die."""

import pickle
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from dataprep.errors import DataprepError
from dataprep.parallel import ordered_map, process_pool

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 1.0
"""Seconds to wait for a busy thread before leaving it to finish its call alone."""


def background_map(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int,
    processes: bool = False,
    ahead: int | None = None,
) -> Generator[R, None, None]:
    """`ordered_map` on workers that end when the generator is closed. No workers means here."""
    ahead = ahead or 2 * workers
    if not workers:
        for item in items:
            yield function(item)
    elif processes:
        with process_pool(workers, partial(_install, _pickled(function))) as pool:
            yield from ordered_map(_call_installed, items, pool, ahead)
    else:
        with Threads(workers) as threads:
            yield from ordered_map(function, items, threads, ahead)


class Threads(Executor):
    """Unlike the standard pool, it lets the program go on, or end, while a call is stuck."""

    def __init__(self, count: int) -> None:
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads = [
            threading.Thread(target=self._work, name="dataprep worker", daemon=True)
            for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        future: Future[R] = Future()
        self._calls.put((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in self._threads:
            self._calls.put(None)
        join(self._threads, PATIENCE)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
            del future, call  # An idle thread must not keep its last result in memory.


def join(threads: Iterable[threading.Thread], seconds: float) -> None:
    deadline = monotonic() + seconds
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(deadline - monotonic(), 0))


def _pickled(function: Callable[..., Any]) -> bytes:
    import cloudpickle  # Plain pickle refuses lambdas, closures and what a notebook defines.

    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, pickle.PicklingError) as error:
        raise DataprepError(
            f"{function!r} cannot be sent to worker processes ({error}). Use threads instead."
        ) from error


# A worker process gets its function once, since the function may carry a lot of data.
_installed: Any = None


def _install(pickled: bytes) -> None:
    global _installed
    _installed = pickled


def _call_installed(item: Any) -> Any:
    if isinstance(_installed, bytes):  # Unpickled in a call, so that the caller sees a failure.
        _install(pickle.loads(_installed))
    return _installed(item)
