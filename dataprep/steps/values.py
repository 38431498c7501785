"""Looking values up, whether they are words or numbers."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dataprep import patterns
from dataprep.errors import DataprepError
from dataprep.table import TEXT, Array, cast

MOST_VALUES = 1_000_000


def distinct(blocks: Iterable[Array]) -> set[Any]:
    """The values in some blocks, without the missing ones."""
    found: set[Any] = set()
    for block in blocks:
        for part in block if block.dtype == object else [block]:
            found.update(value for value in _unique(part)[0] if not is_missing(value))
        if len(found) > MOST_VALUES:
            raise DataprepError(f"there are more than {MOST_VALUES:,} different values")
    return found


def _unique(values: Array) -> tuple[list[Any], Array]:
    """The different values, and where in that list each value is."""
    if values.dtype.kind not in "ST":
        found, places = np.unique(values, return_inverse=True)
        return (found.astype(int) if found.dtype == bool else found).tolist(), places
    seen: dict[str, int] = {}  # Several times as fast as sorting strings.
    order = [seen.setdefault(text, len(seen)) for text in cast(values, TEXT).ravel().tolist()]
    return list(seen), np.array(order, np.int64).reshape(values.shape)


def counted(values: Array) -> Iterable[tuple[Any, int]]:
    """Each different value, and how often it occurs."""
    found, places = _unique(values)
    return zip(found, np.bincount(places.ravel()).tolist(), strict=True)


def translate(values: Array, function: Callable[[list[Any]], Array]) -> Array:
    """Translate each different value once."""
    found, places = _unique(values)
    return function(found)[places]


def sorted_names(values: set[Any]) -> list[str]:
    """Sorted: as numbers if they all are, and otherwise by code point."""
    if not values:
        raise DataprepError("every label is missing")
    spelt = {v if isinstance(v, str) else str(int(v) if v % 1 == 0 else v) for v in values}
    spellings = Counter(map(composed, spelt))  # One name in two Unicode forms is one name.
    names = sorted({composed(name) if spellings[composed(name)] > 1 else name for name in spelt})
    numbers = {name: number for name in names if (number := as_number(name)) is not None}
    return sorted(names, key=numbers.__getitem__) if len(numbers) == len(names) else names


def index_of(names: Sequence[str]) -> dict[Any, int]:
    """Each name's position, under the name, its composed form and the number that it spells."""
    numbers: dict[Any, int] = {as_number(name): index for index, name in enumerate(names)}
    numbers |= {composed(name): index for index, name in enumerate(names)}
    return numbers | {name: index for index, name in enumerate(names)}


def composed(value: Any) -> Any:
    """Text with one spelling for each accent; any other value as it is."""
    return patterns.composed(value) if isinstance(value, str) else value


def clashing(names: Iterable[str]) -> list[str]:
    """Two names that spell one number, such as the codes 250.1 and 250.10; or none."""
    seen: dict[float, str] = {}
    for name in names:
        if (number := as_number(name)) is not None and seen.setdefault(number, name) != name:
            return [seen[number], name]
    return []


def as_number(text: str) -> int | float | None:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return None


def all_numbers(values: Array) -> bool:
    try:
        cast(values, np.dtype(np.float64))
    except DataprepError:
        return False
    return True


def is_missing(value: Any) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))
