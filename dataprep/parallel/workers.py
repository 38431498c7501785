"""Where a build's tasks run: in this process, in local ones, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from dataprep.errors import DataprepError, needs_extra
from dataprep.parallel import cores, ordered_map, process_pool
from dataprep.parallel.tally import Entries, keep_tallies, with_tallies
from dataprep.parallel.threads import start_thread
from dataprep.progress import note

R = TypeVar("R")
Task = Callable[[int], R]
"""Picklable work that is given a number of threads, and does no harm if it runs twice."""

_CLUSTER_AHEAD = 2000
_CLUSTER_CHECK_SECONDS = 2


@dataclass(frozen=True)
class Workers:
    threads: int
    """For work in this process."""
    executor: Executor | None = None
    ahead: int = 1

    def run(self, tasks: Iterable[Task[R]]) -> Iterator[R]:
        if self.executor is None:
            return (task(self.threads) for task in tasks)
        replies = ordered_map(_on_one_thread, tasks, self.executor, self.ahead)
        return (keep_tallies(reply) for reply in replies)


def this_thread() -> Workers:
    return Workers(1)


def _on_one_thread(task: Task[R]) -> tuple[R, Entries]:
    return with_tallies(task, 1)


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None, sharded: bool) -> Iterator[Workers]:
    if jobs is not None and jobs < 1:
        raise DataprepError(f"jobs must be 1 or more, not {jobs}")
    threads = jobs or cores()
    if scheduler is not None:
        if not sharded:
            raise DataprepError("a cluster builds shards: add --shard-rows N")
        with needs_extra("dask", "--scheduler"):
            from distributed import Client
        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DataprepError(f"no Dask scheduler answers at {scheduler}: {error}") from error
        with client, _noting_when_empty(client, scheduler):
            yield Workers(threads, client.get_executor(pure=False), _CLUSTER_AHEAD)
    elif sharded and jobs is not None and jobs > 1:
        with process_pool(jobs) as pool:
            yield Workers(threads, pool, 2 * jobs)
    else:
        yield Workers(threads)


@contextmanager
def _noting_when_empty(client: Any, scheduler: str) -> Iterator[None]:
    """Say so whenever the cluster has no workers, at the start or later.

    That is no error: an adaptive cluster starts workers only once it has tasks, and a batch queue
    may take hours to run them.
    """

    def watch() -> None:
        had_workers = True
        with suppress(Exception):  # The build itself reports a scheduler that has gone.
            while not done.is_set():
                has_workers = bool(client.nthreads())
                if had_workers and not has_workers:
                    note(
                        f"the Dask cluster at {scheduler} has no workers; waiting for one. "
                        f"Start one with `dask worker {scheduler}`."
                    )
                had_workers = has_workers
                done.wait(_CLUSTER_CHECK_SECONDS)

    done = threading.Event()
    start_thread(watch)
    try:
        yield
    finally:
        done.set()
