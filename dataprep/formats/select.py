"""Which columns a `select` means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from dataprep.errors import DataprepError, UnknownColumnError, about, choices, listing
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.ranges import parse_range, within

Select = str | tuple[str, ...] | None


class AllBut(str):
    """An item of a `select` that means every column but some."""

    left_out: tuple[str, ...]

    @classmethod
    def of(cls, left_out: Sequence[str]) -> "AllBut":
        item = cls(f"except: {list(left_out)}")
        item.left_out = tuple(left_out)
        return item


class Chosen(NamedTuple):
    """The columns that one source takes from a table."""

    shape: tuple[int, ...]
    """A row's shape, which is () for a single value."""
    names: tuple[str, ...]
    """A column without a name goes by its position."""


def positions(select: Select, names: Sequence[str], count: int) -> int | list[int]:
    """The selected positions among `count` columns. `names` is empty if they have no names.

    As in indexing an array, a bare number means one value a row, and a list means a vector.
    """
    if select is None:
        return 0 if count == 1 else list(range(count))
    by_name = _by_name(tuple(names))

    def find(item: str) -> int | list[int]:
        if isinstance(item, AllBut):
            left_out = {position for each in item.left_out for position in as_list(find(each))}
            if len(left_out) == count:
                raise DataprepError(f"`except` leaves none of the {count} columns")
            return [position for position in range(count) if position not in left_out]
        alike = by_name.get(fold(item), [])
        if matches := [position for position in alike if names[position] == item] or alike:
            return _only(item, matches)
        if all(fold(f"{item}.{part}") in by_name for part in ("bytes", "path")):
            return find(f"{item}.bytes")  # Hugging Face stores a file as a struct of these two.
        if (bounds := parse_range(item)) is not None:
            return list(within(bounds, count, "columns"))
        return _position(item, names, count)

    if isinstance(select, str):
        return find(select)
    if not select:
        raise DataprepError("`select` is an empty list; name at least one column")
    return [position for item in select for position in as_list(find(item))]


def choose(
    wants: Wants, files: Sequence[Input], names: Sequence[Sequence[str]]
) -> tuple[dict[str, Chosen], list[dict[str, list[int]]]]:
    """What each source selects, and the positions of those columns in each file.

    `names` holds the columns of each file, with "" for one that has no name.
    """
    selected: dict[str, Chosen] = {}
    chosen: list[dict[str, list[int]]] = [{} for _ in files]
    anywhere = {fold(name) for file_names in set(map(tuple, names)) for name in file_names}
    for file, file_names, taken in zip(files, names, chosen, strict=True):
        for key, want in wants.items():
            with about(file.name):
                selection = _same_columns(want.select, names[0], file_names, anywhere)
                taken[key] = as_list(selection)
                if key not in selected:
                    shape = () if isinstance(selection, int) else (len(selection),)
                    selected[key] = Chosen(
                        shape, tuple(file_names[at] or str(at) for at in taken[key])
                    )
                if len(taken[key]) != len(chosen[0][key]):
                    raise DataprepError(
                        f"it gives {len(taken[key])} columns, but {files[0].name} gives "
                        f"{len(chosen[0][key])}. Select the columns that they share."
                    )
        _refuse_other_layout(file, file_names, files[0], names[0])
    return selected, chosen


def _refuse_other_layout(
    file: Input, names: Sequence[str], first: Input, first_names: Sequence[str]
) -> None:
    """Without names, only their number shows that columns differ. A test file may lack a few."""
    fewer, more = sorted([len(names), len(first_names)])
    if not (any(names) or any(first_names)) and more >= 2 * fewer and fewer > 1:
        raise DataprepError(
            f"{file.name} has {len(names)} columns, but {first.name} has {len(first_names)}, so a "
            "position may mean another thing in each. If it does not, give the narrower file "
            "`names`, as in `{from: FILE, format: {name: csv, names: [...]}}`."
        )


def as_list(chosen: int | list[int]) -> list[int]:
    return [chosen] if isinstance(chosen, int) else chosen


def items(select: Select) -> tuple[str, ...]:
    return (select,) if isinstance(select, str) else select or ()


def named(select: Select) -> list[str]:
    """The items of a `select` that can only be names."""
    flat = (
        each
        for item in items(select)
        for each in (item.left_out if isinstance(item, AllBut) else [item])
    )
    return [item for item in flat if not _is_position(item) and parse_range(item) is None]


def takes_all(select: Select) -> bool:
    """Whether `select` takes all columns, or all but some, without naming them."""
    return select is None or any(isinstance(item, AllBut) for item in items(select))


def fold(name: str) -> str:
    """A name without its letter case and padding, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


@lru_cache(maxsize=2)  # The first file's and the current one's, for all of the sources.
def _by_name(names: tuple[str, ...]) -> Mapping[str, list[int]]:
    by_name = defaultdict(list)
    for position, name in enumerate(names):
        by_name[fold(name)].append(position)
    return by_name


def _is_position(item: str) -> bool:
    return re.fullmatch(r"\s*-?[0-9]{1,18}\s*", item) is not None


def _only(item: str, matches: list[int]) -> int:
    if len(matches) > 1:
        raise DataprepError(
            f"'{item}' could be any of the columns at positions {listing(matches)}. "
            "Select one by its position."
        )
    return matches[0]


def _position(item: str, names: Sequence[str], count: int) -> int:
    if not _is_position(item):
        advice = choices(item, names) if names else "The columns have no names: select by position."
        raise UnknownColumnError(f"there is no column '{item}'. {advice}", item, names)
    if not -count <= int(item) < count:
        raise DataprepError(f"there is no column {item}: positions run from 0 to {count - 1}")
    return int(item) % count


def _same_columns(
    select: Select, first: Sequence[str], names: Sequence[str], anywhere: Set[str]
) -> int | list[int]:
    """As `positions`, but following the columns chosen from the `first` file if they have moved.

    `anywhere` holds the folded names of every file's columns.
    """

    def among(columns: Sequence[str], select: Select) -> int | list[int]:
        if takes_all(select):
            select = not_excepting(select, anywhere - set(map(fold, columns)))
        return positions(select, columns if any(columns) else (), len(columns))

    if not any(first) or not any(names) or _by_name(tuple(first)) == _by_name(tuple(names)):
        return among(names, select)
    chosen = among(first, select)
    meant = tuple(first[position] for position in as_list(chosen))
    needed, present = set(map(fold, meant)), set(map(fold, names))
    if takes_all(select):
        added = present - {*map(fold, first), *map(fold, named(select))}
        if odd := added | (needed - present):
            raise DataprepError(
                f"its columns differ from the first file's in {listing(sorted(odd))}. "
                "Select the columns that they share."
            )
    if needed <= present:
        return among(names, meant[0] if isinstance(chosen, int) else meant)
    others = [names[position] for position in as_list(among(names, select))]
    raise DataprepError(
        f"the selected positions hold {listing(others)} here, but {listing(meant)} in the first "
        "file. Select by name. If these are the same columns under other names, give this file "
        f"its own `select` in `from`: {others[0] if isinstance(chosen, int) else others!r}"
    )


def not_excepting(select: Select, absent: Set[str]) -> Select:
    """Drop the `absent` folded names from each `except`, since a test file may lack the label."""
    if not isinstance(select, tuple):
        return select
    return tuple(
        AllBut.of([name for name in item.left_out if fold(name) not in absent])
        if isinstance(item, AllBut)
        else item
        for item in select
    )
