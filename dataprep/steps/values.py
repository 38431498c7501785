"""Looking values up, whether they are words or numbers."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from unicodedata import category

import numpy as np

from dataprep import patterns
from dataprep.errors import DataprepError, choices
from dataprep.table import Array
from dataprep.table.placeholders import AMOUNT
from dataprep.table.typed_rows import Categorical, Values

MOST_VALUES = 1_000_000
NO_VALUE = {"?", "-", "--", "na", "n/a", "nan", "null", "none", "unknown", "missing", "tbd"}
"""In lower case, what people type where they have no value."""
RESERVED = ("<pad>", "<unk>")
"""The first two classes of a vocabulary."""
_TRUE, _FALSE = (1, "true", "True", "TRUE"), (0, "false", "False", "FALSE")
_TRUTHS = {"true": (*_TRUE, "1"), "1": _TRUE, "false": (*_FALSE, "0"), "0": _FALSE}
_MOST_NAMES_TO_COMPARE = 100
_MOST_NUMBERS_AS_CATEGORIES = 10
_WHOLE_AS_FLOAT = re.compile(r"(-?\d+)\.0+")


class Names:
    """Finds values among names, such as those of classes."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self.places = names, index_of(names)

    def find(self, value: Any) -> int | None:
        return place_of(self.places, value)

    def advice(self, value: Any) -> str:
        """Many rows may need it, so a long list is not searched for the nearest name."""
        if len(self._names) <= _MOST_NAMES_TO_COMPARE:
            return choices(str(value), self._names)
        return f"There are {len(self._names):,}, such as '{self._names[0]}'."


def distinct(blocks: Iterable[Values]) -> set[Any]:
    """The values in some blocks, without the missing ones."""
    values: set[Any] = set()
    for block in blocks:
        for part in list(block) if block.dtype == object else [block]:  # type: ignore[arg-type]
            occurring = (
                part.occurring().tolist() if isinstance(part, Categorical) else _unique(part)[0]
            )
            union(values, {value for value in occurring if not is_missing(value)})
    return values


def union(values: set[Any], more: set[Any]) -> set[Any]:
    values |= more
    if len(values) > MOST_VALUES:
        raise DataprepError(f"there are more than {MOST_VALUES:,} different values")
    return values


def _unique(values: Values) -> tuple[list[Any], Array]:
    """The values that occur, and where in that list each value is."""
    if isinstance(values, Categorical) or values.dtype.kind in "ST":
        texts = Categorical.of(values).compact()
        return texts.texts.tolist(), texts.codes
    occurring, places = np.unique(values, return_inverse=True)
    return (occurring.astype(int) if occurring.dtype == bool else occurring).tolist(), places


def counted(values: Values) -> Counter[Any]:
    """How often each value occurs, without the missing ones."""
    occurring, places = _unique(values)
    counts: Counter[Any] = Counter()
    for value, count in zip(occurring, np.bincount(places.ravel()).tolist(), strict=True):
        if not is_missing(value):
            counts[value] += count
    return counts


def translate(values: Values, function: Callable[[list[Any]], Array]) -> Array:
    """Translate each different value once."""
    if isinstance(values, Categorical):
        return np.asarray(values.translated(lambda texts: function(texts.tolist())))
    occurring, places = _unique(values)
    return function(occurring)[places]


def why_no_categories(texts: set[str]) -> str | None:
    """Why a text column should not be one-hot encoded as it is, or None: its values may be numbers,
    or two spellings of one category."""
    # Padding is only left where the format was told to keep it.
    truths = first_spellings(texts)
    if pair := two_spellings(sorted(truths.get(t, t) for t in texts if t == t.strip())):
        return (
            f"holds both {pair[0]} and {pair[1]}. To make them one, put the step "
            f"`map: {{values: {{{pair[0]}: {pair[1]}}}, columns: COLUMN}}` first."
        )
    amounts = [match for text in sorted(texts) if (match := AMOUNT.fullmatch(text))]
    if 2 * len(amounts) > len(texts):
        return (
            f"holds amounts such as {amounts[0][0]!r}. To read them as numbers, give the format "
            f"`unit: '{amounts[0][1] or amounts[0][2]}'`."
        )
    numbers = {text for text in texts if as_number(text) is not None and not is_code(text)}
    if 2 * len(numbers) <= len(texts):
        return None
    words = sorted(texts - numbers)
    fractions = any("." in number for number in numbers)
    if not words:
        advice = "To make them numbers, name it in the `columns` of a `scale` step."
        return f"holds numbers as text, such as {max(numbers)!r}. {advice}" if fractions else None
    stand_ins = all(word.lower() in NO_VALUE for word in words)
    if fractions or stand_ins or len(numbers) > _MOST_NUMBERS_AS_CATEGORIES:
        return (
            f"holds numbers, and also {words[0]!r}. If that means a missing value, list it in the "
            "format's `missing`."
        )
    return None


def two_spellings(names: Iterable[str]) -> list[str]:
    """Two names that may be one, quoted as a recipe would have them; or none."""
    spellings: dict[str, str] = {}
    for name in names:
        plain = _plainly(name)
        if (other := spellings.setdefault(plain, name)) != name and len(plain) > 1:  # Not `a`, `A`.
            return [f"'{n}'" if n.isprintable() else json.dumps(n) for n in (other, name)]
    return []


def _plainly(name: str) -> str:
    """Without what may differ by accident: case, spacing, a last full stop, invisible signs."""
    visible = name if name.isascii() else "".join(c for c in name if category(c) != "Cf")
    return " ".join(visible.split()).casefold().removesuffix(".") or name


def is_code(text: str) -> bool:
    """Digits that a number would not give back, as in the postcode 02134."""
    return text[:1] == "0" and text[1:2].isdigit()


def sorted_names(values: set[Any]) -> list[str]:
    """Sorted: as numbers if they all are, and otherwise by code point."""
    if not values:
        raise DataprepError("every label is missing")
    distinct_names = set(map(name_for, values))
    distinct_names = {*map(first_spellings(distinct_names).get, distinct_names, distinct_names)}
    spellings = Counter(map(composed, distinct_names))  # One name in two Unicode forms is one name.
    names = sorted(
        {composed(name) if spellings[composed(name)] > 1 else name for name in distinct_names}
    )
    numbers = {name: number for name in names if (number := as_number(name)) is not None}
    return sorted(names, key=numbers.__getitem__) if len(numbers) == len(names) else names


def first_spellings(names: Iterable[Any]) -> dict[str, str]:
    """One name for each truth value, since one format writes `True` and another `true`.

    So do 0 and 1, beside nothing but truth values.
    """
    names = set(names)
    truths = sorted(n for n in names if isinstance(n, str) and n in (*_TRUE, *_FALSE))
    first = {name.lower(): name for name in reversed(truths)}
    spellings = {name: first[name.lower()] for name in truths}
    if names - {*truths} <= {"0", "1"}:
        digits = {"0": "false", "1": "true"}
        spellings |= {digit: first[word] for digit, word in digits.items() if word in first}
    return spellings


def with_other_truths(replacements: Mapping[str, str]) -> dict[str, str]:
    """The key `True` then also stands for `true` and `TRUE`, as other formats write it."""
    words = (key for key in replacements if key.lower() in ("true", "false"))
    others = {str(each): replacements[key] for key in words for each in _TRUTHS[key.lower()][1:]}
    return others | {**replacements}


def place_of(places: Mapping[Any, int], value: Any) -> int | None:
    """Look a value up in an `index_of`. pandas writes the code 10001 as `10001.0` beside a gap."""
    if value not in places and isinstance(value, str):
        value = composed(value)
        if value not in places and (whole := _WHOLE_AS_FLOAT.fullmatch(value)):
            value = whole[1]
    return places.get(value)


def name_for(value: Any) -> str:
    """A whole number has no decimal point, whatever its type."""
    return value if isinstance(value, str) else str(int(value) if value % 1 == 0 else value)


def index_of(names: Sequence[str]) -> dict[Any, int]:
    """Each name's position, under the name, its composed form and the number that it stands for.

    A truth value is found however another format would write it.
    """
    numbers: dict[Any, int] = {as_number(name): index for index, name in enumerate(names)}
    numbers = {
        spelling: index
        for index, name in enumerate(names)
        for spelling in _TRUTHS.get(name.lower(), ())
    } | numbers
    numbers |= {composed(name): index for index, name in enumerate(names)}
    return numbers | {name: index for index, name in enumerate(names)}


def composed(value: Any) -> Any:
    """Text with one spelling for each accent; any other value as it is."""
    return patterns.composed(value) if isinstance(value, str) else value


def clashing(names: Iterable[str]) -> list[str]:
    """Two names that stand for one number, such as the codes 250.1 and 250.10; or none."""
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


def is_missing(value: Any) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))
