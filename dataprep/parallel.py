"""The one parallel map: bounded, ordered, and on any executor."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from dataprep.errors import DataprepError

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """How many cores this process may use, which under SLURM is fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], executor: Executor, ahead: int
) -> Generator[R, None, None]:
    """Like `map`, with at most `ahead` calls started and not yet handed out."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise DataprepError(
            "a worker process died, perhaps for lack of memory. Try fewer workers."
        ) from error
    finally:
        for future in pending:
            future.cancel()


def thread_map(
    function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int | None = None
) -> Generator[R, None, None]:
    """`ordered_map` on threads of its own. One thread means this one."""
    if threads <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from ordered_map(function, items, pool, ahead or 2 * threads)


@contextmanager
def process_pool(workers: int, prepare: Callable[[], object] | None = None) -> Iterator[Executor]:
    """Processes that never outlive this one, even if it is killed. Each first calls `prepare`."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_parent, (prepare,))
    try:
        yield pool
    finally:
        for process in list(pool._processes.values()):  # `kill_workers` arrives in Python 3.14.
            process.kill()
        pool.shutdown(cancel_futures=True)


def _follow_parent(prepare: Callable[[], object] | None) -> None:
    import multiprocessing

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    if prepare:
        prepare()
