"""A pickle stores a list once however often it occurs, so 8 kB of it can nest 10**12 values."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dataprep.errors import DataprepError

_MOST_REPEATS = 100_000_000


def require_few_repeats(examples: Any) -> None:
    """Refuse a list of examples that would grow past the limit if its repeats were written out."""
    counts: dict[int, int] = {}
    repeats = 0

    def count(value: Any) -> int:
        nonlocal repeats
        if id(value) in counts:
            repeats += counts[id(value)]
        elif _is_nested(value):
            counts[id(value)] = sum(map(count, _items(value)))
        else:
            counts[id(value)] = len(value) if isinstance(value, list | tuple) else np.size(value)
        return counts[id(value)]

    try:
        for example in _items(examples) if _is_nested(examples) else ():
            if not isinstance(example, np.ndarray) or example.dtype == object:  # Else not copied.
                count(example)
    except RecursionError as error:
        raise DataprepError("its lists contain themselves, or are nested too deeply") from error
    if repeats > _MOST_REPEATS:
        raise DataprepError(
            f"it refers to the same lists again and again, which repeats {repeats:,} values. "
            f"The limit is {_MOST_REPEATS:,}."
        )


def _is_nested(value: Any) -> bool:
    """Whether it is a list of lists, going by its first item: a mixture is refused later."""
    return isinstance(next(iter(_items(value)), None), list | tuple | np.ndarray)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.flat
    return value if isinstance(value, list | tuple) else ()
