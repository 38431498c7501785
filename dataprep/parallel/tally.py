"""Rows that are to be counted in a note, gathered from all threads and worker processes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from dataprep.progress import note

if TYPE_CHECKING:
    from dataprep.table import Array

R = TypeVar("R")


class Topic(NamedTuple):
    message: str
    """With `{}` for the count."""
    column: Hashable
    """What the row numbers refer to."""


Entries = list[tuple[Topic, "Array"]]

_gathering: dict[object, Entries] = {}


def tally(topic: Topic, rows: "Array") -> None:
    """Does nothing unless someone is counting."""
    if len(rows):
        for entries in list(_gathering.values()):
            entries.append((topic, rows))


@contextmanager
def noting_counts() -> Iterator[None]:
    """Ends with a note for each topic that was tallied within."""
    import numpy as np  # Not above, where every worker would wait for it.

    with _gathered() as entries:
        yield
    for topic in sorted({topic for topic, _ in entries}):
        rows = np.unique(np.concatenate([rows for each, rows in entries if each == topic]))
        note(f"{len(rows):,}".join(topic.message.rsplit("{}", 1)))


def with_tallies(function: Callable[..., R], /, *args: Any, **kwargs: Any) -> tuple[R, Entries]:
    """For a worker process: the result, and what the call tallied."""
    with _gathered() as entries:
        return function(*args, **kwargs), entries


def keep_tallies(reply: tuple[R, Entries]) -> R:
    """For the process that a worker replies to."""
    result, entries = reply
    for entry in entries:
        tally(*entry)
    return result


@contextmanager
def _gathered() -> Iterator[Entries]:
    _gathering[key := object()] = []
    try:
        yield _gathering[key]
    finally:
        del _gathering[key]
