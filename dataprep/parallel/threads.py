"""Threads that, unlike the standard pool's, let the program go on or end while a call is stuck."""

import atexit
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from time import monotonic
from typing import Any, TypeVar

R = TypeVar("R")

_PATIENCE = 1.0


class Threads(Executor):
    """Shutting down always cancels the calls that have not begun."""

    def __init__(self, count: int) -> None:
        self._calls: SimpleQueue[tuple[Any, ...] | None] = SimpleQueue()
        self._lock, self._stopped = threading.Lock(), False
        self._threads = [start_thread(self._work, number) for number in range(count)]
        atexit.register(self.shutdown)  # A thread frozen inside h5py would keep its lock for ever.

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        future: Future[R] = Future()
        with self._lock:
            if self._stopped:
                raise RuntimeError("the workers have been shut down")
            self._calls.put((future, fn, args, kwargs))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            if self._stopped:
                return
            self._stopped = True
        atexit.unregister(self.shutdown)
        for _ in self._threads:
            self._calls.put(None)
        if wait:
            wait_for(self._threads)

    def _work(self, number: int) -> None:
        for future, *call in iter(self._calls.get, None):
            if self._stopped:
                future.cancel()
            _settle(future, self._run, number, *call)
            del future, call  # An idle thread must not keep its last result in memory.

    def _run(self, number: int, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        return function(*args, **kwargs)


def detached(function: Callable[..., R], *args: Any) -> Future[R]:
    """One call on a thread of its own, which nobody has to wait for, even at exit."""
    future: Future[R] = Future()
    start_thread(_settle, future, function, *args)
    return future


def _settle(future: Future[R], function: Callable[..., R], *args: Any) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)


def start_thread(function: Callable[..., object], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, name="dataprep worker", daemon=True)
    thread.start()
    return thread


def wait_for(threads: Iterable[threading.Thread], seconds: float | None = None) -> None:
    """Wait a while. Python cannot kill a thread, so one that is still busy is left to end alone."""
    deadline = monotonic() + (_PATIENCE if seconds is None else seconds)
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(deadline - monotonic(), 0))
