"""The one parallel map: bounded, ordered, and on any executor."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from dataprep.cores import cores as cores
from dataprep.errors import DataprepError
from dataprep.parallel.threads import Threads

T = TypeVar("T")
R = TypeVar("R")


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


def background_map(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int,
    ahead: int,
    processes: bool = False,
) -> Generator[R, None, None]:
    """`ordered_map` for calls that may hang: closing it does not wait for them.

    No workers means this thread.
    """
    if not workers:
        for item in items:
            yield function(item)  # `map` would take the function's StopIteration for the end.
        return
    with process_pool(workers) if processes else Threads(workers) as pool:
        yield from ordered_map(function, items, pool, ahead)


def process_pool(workers: int) -> Threads:
    """Worker processes that never outlive this one, even if it is killed."""
    from dataprep.parallel.processes import Processes

    return Processes(workers)
