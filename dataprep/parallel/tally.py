"""Rows that are to be counted in a note, gathered from all threads and worker processes."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from dataprep.progress import note

if TYPE_CHECKING:
    from dataprep.table import Array, Rows

R = TypeVar("R")


class Topic(NamedTuple):
    message: str
    """With `{}` for the count, and perhaps `{of}` for the rows that were looked at."""
    column: Hashable
    """What the row numbers refer to."""


Entries = list[tuple[Topic, "Array", "Rows"]]
"""Each has the rows that count, and those that were looked at."""

_gathering: dict[object, Entries] = {}


def tally(topic: Topic, rows: "Array", among: "Rows" = range(0)) -> None:
    """Count these rows under a topic. Outside `noting_counts` it does nothing."""
    if len(rows) or len(among):
        for entries in list(_gathering.values()):
            entries.append((topic, rows, among))


@contextmanager
def noting_counts() -> Iterator[None]:
    """Ends with a note for each topic that was tallied within."""
    with _gathered() as entries:
        yield
    for topic in sorted({topic for topic, rows, _ in entries if len(rows)}):
        counted, looked_at = zip(
            *(entry[1:] for entry in entries if entry[0] == topic), strict=True
        )
        message = topic.message.replace("{of}", f"{_distinct(looked_at):,}", 1)
        note(f"{_distinct(counted):,}".join(message.split("{}", 1)))


def _distinct(selections: "Sequence[Rows]") -> int:
    import numpy as np  # Not above, where every worker would wait for it.

    arrays = [np.arange(r.start, r.stop, r.step) if isinstance(r, range) else r for r in selections]
    return int(np.count_nonzero(np.bincount(np.concatenate(arrays))))


def with_tallies(function: Callable[..., R], /, *args: Any, **kwargs: Any) -> tuple[R, Entries]:
    """For a worker process: the result, and what the call tallied."""
    with _gathered() as entries:
        return function(*args, **kwargs), entries


def keep_tallies(reply: tuple[R, Entries]) -> R:
    """The result in a worker's reply. Its tallies are added to those of this process."""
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
