"""Which columns a `select` means."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dataprep.errors import DataprepError, choices, listing
from dataprep.ranges import parse_range, within

Select = str | tuple[str, ...] | None


def positions(select: Select, names: Sequence[str], count: int) -> int | list[int]:
    """The chosen among `count` columns, whose `names` are empty if they have none.

    As in indexing an array, a bare number means one value a row, and a list means a vector.
    """
    if select is None:
        return 0 if count == 1 else list(range(count))
    by_name = defaultdict(list)
    for position, name in enumerate(names):
        by_name[fold(name)].append(position)

    def find(item: str) -> int | list[int]:
        alike = by_name.get(fold(item), [])
        if found := [position for position in alike if names[position] == item] or alike:
            return _only(item, found)
        if (bounds := parse_range(item)) is not None:
            return list(within(bounds, count, "columns"))
        return _position(item, names, count)

    if isinstance(select, str):
        return find(select)
    if not select:
        raise DataprepError("`select` is an empty list; name at least one column")
    return [position for item in select for position in as_list(find(item))]


def as_list(chosen: int | list[int]) -> list[int]:
    return [chosen] if isinstance(chosen, int) else chosen


def named(select: Select) -> list[str]:
    """The items of a `select` that can only be names."""
    items = (select,) if isinstance(select, str) else select or ()
    return [item for item in items if not _is_position(item) and parse_range(item) is None]


def fold(name: str) -> str:
    """A name without its letter case and padding."""
    return " ".join(name.split()).casefold()


def _is_position(item: str) -> bool:
    return re.fullmatch(r"\s*-?[0-9]{1,18}\s*", item) is not None


def _only(item: str, found: list[int]) -> int:
    if len(found) > 1:
        raise DataprepError(
            f"'{item}' could be any of the columns at positions {listing(found)}. "
            "Select one by its position."
        )
    return found[0]


def _position(item: str, names: Sequence[str], count: int) -> int:
    if not _is_position(item):
        advice = choices(item, names) if names else "The columns have no names: select by position."
        raise DataprepError(f"there is no column '{item}'. {advice}")
    if not -count <= int(item) < count:
        raise DataprepError(f"there is no column {item}: positions run from 0 to {count - 1}")
    return int(item) % count
