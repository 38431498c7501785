"""Rows that are to be counted in a note, gathered from all threads and worker processes."""

from collections import Counter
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
    subjects: tuple[str, ...]
    """Such as the source. Its splits are columns of their own, but share a note."""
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
    counts, totals = Counter[Any](), Counter[Any]()
    for topic in {topic for topic, _, _ in entries}:
        counted, looked_at = zip(
            *(entry[1:] for entry in entries if entry[0] == topic), strict=True
        )
        counts[topic.message, topic.subjects] += _distinct(counted)
        totals[topic.message, topic.subjects] += _distinct(looked_at)
    for key, count in sorted((+counts).items()):
        message = key[0].replace("{of}", f"{totals[key]:,}", 1)
        note(message.replace("{}", f"{count:,}", 1))


def _distinct(selections: "Sequence[Rows]") -> int:
    import numpy as np  # Not above, where every worker would wait for it.

    arrays = [np.arange(r.start, r.stop, r.step) if isinstance(r, range) else r for r in selections]
    return int(np.count_nonzero(np.bincount(np.concatenate(arrays).astype(np.intp))))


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
