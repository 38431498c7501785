"""Names that other programs accept."""

import re
from collections.abc import Callable, Iterable

_MOST_CHARACTERS = 50  # At four bytes each, they still fit in a file's name.


def split_names(splits: Iterable[str]) -> dict[str, str]:
    """For each split, a name that the datasets library accepts. Most are unchanged."""
    return _distinct(splits, _split_name)


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """For each name, one that can be part of an `@id` in Croissant."""
    return _distinct(names, lambda name: re.sub(r"[^A-Za-z0-9_]+", "_", name)[:_MOST_CHARACTERS])


def _split_name(name: str) -> str:
    if name.lower() == "all":  # To the datasets library, it means every split.
        return f"{name}_rows"
    if re.fullmatch(r"\w+(\.\w+)*", name) and len(name) <= _MOST_CHARACTERS:
        return name
    return re.sub(r"\W+", "_", name)[:_MOST_CHARACTERS]


def _distinct(names: Iterable[str], rename: Callable[[str], str]) -> dict[str, str]:
    """No two may differ only in letter case, which some disks ignore."""
    renamed = {name: rename(name) for name in names}
    taken: set[str] = set()
    # Names that need no change are taken first.
    for name in sorted(renamed, key=lambda name: renamed[name] != name):
        stem, number = renamed[name], 1
        while renamed[name].casefold() in taken:
            number += 1
            renamed[name] = f"{stem}_{number}"
        taken.add(renamed[name].casefold())
    return renamed
