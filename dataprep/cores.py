"""How many cores to use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_limits: list[int] = []


def cores() -> int:
    """What `--jobs` allows, of the cores that we may use. SLURM gives fewer than there are."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([usable or 1, *_limits])


@contextmanager
def using_cores(count: int | None) -> Iterator[None]:
    """Hold every stage to so many, on whichever thread it runs."""
    limit = [count] if isinstance(count, int) and count > 0 else []
    _limits.extend(limit)
    try:
        yield
    finally:
        for each in limit:
            _limits.remove(each)
