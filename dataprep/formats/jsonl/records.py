"""Rows of JSON, and their columns as Arrow arrays."""

import json
import re
import reprlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dataprep.errors import DataprepError, HoldsObjectsError, listing
from dataprep.formats.arrow import MIXED
from dataprep.formats.arrow.values import MAX_DEPTH

MAX_NAME_LENGTH = 1000
"""An object below a longer name is not taken apart, since each of its keys would repeat it."""

_NUMBERS_AS_TEXT = {
    "NA": None,
    "": None,
    **{word: float(word) for word in ("NaN", "Inf", "-Inf", "Infinity", "-Infinity")},
}
"""JSON has no such numbers, so R's jsonlite and Spark write them as text."""


@dataclass(slots=True)
class JsonRecord:
    place: str
    values: dict[str, Any]
    """By key, with the keys of nested objects joined as `a.b`."""
    fault: str = ""


def record_of(place: str, value: Any, prefix: str = "") -> JsonRecord:
    return JsonRecord(
        place, flattened(value, prefix) if isinstance(value, dict) else {"value": value}
    )


def flattened(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if not prefix and dict not in map(type, nested.values()):
        return nested
    flat = {}
    for key, value in nested.items():
        if isinstance(value, dict) and len(prefix) + len(key) < MAX_NAME_LENGTH:
            flat.update(flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def keys_within_lists(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Such as `messages.role`, where `messages` is a list of objects."""
    for key, value in values.items():
        if isinstance(value, list) and len(name := f"{prefix}{key}.") < MAX_NAME_LENGTH:
            for item in _objects_in(value):
                inner = flattened(item)
                yield from (name + each for each in inner)
                if name.count(".") < MAX_DEPTH:
                    yield from keys_within_lists(inner, name)


def _objects_in(items: list[Any], depth: int = 1) -> Iterator[dict[str, Any]]:
    for item in items:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list) and depth < MAX_DEPTH:
            yield from _objects_in(item, depth + 1)
        elif item is not None:
            return  # Spare a long list of numbers the search.


def value_within_lists(value: Any, name: str, depth: int = 0) -> Any:
    """What a name from `keys_within_lists` stands for, in the same lists."""
    if isinstance(value, list) and depth <= 2 * MAX_DEPTH:
        return [value_within_lists(item, name, depth + 1) for item in value]
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    for at in (at for at, character in enumerate(name) if character == "."):
        if name[:at] in value:
            return value_within_lists(value[name[:at]], name[at + 1 :], depth + 1)
    keys = (key for key in value if key.startswith(f"{name}."))  # Of an object that was flattened.
    return {key[len(name) + 1 :]: value[key] for key in keys} or None


def as_array(
    cells: list[Any], place: Callable[[int], str], as_text: bool, among_numbers: bool
) -> pa.Array:
    """The cells in one type, or an error that names the first cell that does not fit.

    `among_numbers` says that earlier rows held numbers, so that a run of "NaN" is no text.
    """
    column = _converted(_map_values(_text, cells) if as_text else cells)
    if not as_text and (column is None or (among_numbers and not holds_numbers(column))):
        as_numbers = _converted(numbers := _map_values(_number, cells))
        if as_numbers is not None and (column is None or not _holds_text(as_numbers)):
            column = as_numbers
        elif column is None and not _holds_text(_converted(cells[:1])):
            cells = numbers
    if column is not None:
        return column
    cells = _map_values(_text, cells) if as_text else cells
    row = bisect_left(range(len(cells)), True, key=lambda n: _converted(cells[: n + 1]) is None)
    row = min(row, len(cells) - 1)
    if keys := [key for item in _objects_in([cells[row]]) for key in item]:
        raise HoldsObjectsError(
            f"{place(row)} holds objects. Select one of their keys, by adding "
            f"{listing(f'.{key}' for key in dict.fromkeys(keys))} to its name, or keep them as "
            "JSON text with `dtype: str`."
        )
    raise DataprepError(f"{place(row)}: {reprlib.repr(cells[row])} does not fit {MIXED}")


def lone_surrogate(cell: Any, depth: int = 0) -> str | None:
    """JSON can encode half of a UTF-16 pair, which UTF-8 cannot hold."""
    if isinstance(cell, list) and depth <= MAX_DEPTH:
        return next(filter(None, (lone_surrogate(item, depth + 1) for item in cell)), None)
    match = re.search("[\ud800-\udfff]", cell) if isinstance(cell, str) else None
    return match[0] if match else None


def holds_numbers(column: pa.Array) -> bool:
    kind = _innermost(column.type)
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _holds_text(column: pa.Array | None) -> bool:
    return column is not None and pa.types.is_string(_innermost(column.type))


def _innermost(kind: pa.DataType) -> pa.DataType:
    while pa.types.is_list(kind):
        kind = kind.value_type
    return kind


def _map_values(function: Callable[[Any], Any], items: Iterable[Any], depth: int = 0) -> list[Any]:
    """Lists past the limit of depth are emptied here, and refused when they are taken apart."""
    if depth > MAX_DEPTH:
        return []
    return [
        _map_values(function, item, depth + 1) if isinstance(item, list) else function(item)
        for item in items
    ]


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _number(value: Any) -> Any:
    return _NUMBERS_AS_TEXT.get(value, value) if isinstance(value, str) else value


def _converted(cells: list[Any]) -> pa.Array | None:
    try:
        # Objects are ruled out first: Arrow would make an array for every key of any of them.
        kind = pa.infer_type(cells)
        if pa.types.is_struct(_innermost(kind)):
            return None
        try:
            return pa.array(cells, kind)
        except OverflowError:
            return pa.array(cells, _unsigned(kind))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None


def _unsigned(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_unsigned(kind.value_type))
    return pa.uint64() if pa.types.is_integer(kind) else kind
