"""Which splits may share rows. Their names say what they are for."""

import re
from collections.abc import Collection

_HELD_OUT = re.compile(r"test|val|dev|hold.?out|held.?out", re.IGNORECASE)
_PURPOSES = {"validation": re.compile("(?<!e)val|dev"), "test": re.compile("test")}
_NUMBER = re.compile(r"\d+")


def trains(split: str) -> bool:
    return "train" in split.lower()


def is_held_out(split: str) -> bool:
    return bool(_HELD_OUT.search(split)) and not trains(split)


def in_other_folds(first: str, second: str, splits: Collection[str]) -> bool:
    """As `train_0` and `valid_1` are if there are a `train_1` and a `valid_0` too."""
    numbers = [_NUMBER.findall(name) for name in (first, second)]
    if not all(len(each) == 1 for each in numbers) or numbers[0] == numbers[1]:
        return False
    swapped = _NUMBER.sub(numbers[1][0], first), _NUMBER.sub(numbers[0][0], second)
    return all(name in splits for name in swapped)


def is_union(whole: str, part: str) -> bool:
    """Whether a split that holds all of another is meant to, as `trainval` and `all` are."""
    if not is_held_out(part):
        return not (is_held_out(whole) and trains(part))
    purpose = _HELD_OUT.search(part)
    assert purpose is not None
    return not trains(whole) or any(word in whole.lower() for word in (purpose[0].lower(), "full"))


def is_declared(sizes: dict[str, int], shared: int) -> bool:
    """Whether one of two splits with these numbers of rows is a union that holds the other."""
    first, second = sizes
    if sizes[first] != sizes[second] and {*map(_purpose, sizes)} == {"validation", "test"}:
        return False  # As when two conditions on a date both lack an end.
    return any(
        sizes[part] == shared and is_union(whole, part)
        for whole, part in ((first, second), (second, first))
    )


def _purpose(split: str) -> str | None:
    """None unless the name says just one."""
    purposes = [purpose for purpose, word in _PURPOSES.items() if word.search(split.lower())]
    return purposes[0] if len(purposes) == 1 and not trains(split) else None


def is_leak(sizes: dict[str, int], shared: int, splits: Collection[str]) -> bool:
    """Whether it puts held-out rows in training that two of the `splits` share so many rows."""
    first, second = sizes
    if not shared or in_other_folds(first, second, splits) or is_declared(sizes, shared):
        return False
    if trains(first) or trains(second):
        return trains(first) != trains(second)
    return is_held_out(first) != is_held_out(second) and not any(map(trains, splits))
