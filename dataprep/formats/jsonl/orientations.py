"""The rows of a table that is one JSON value, in each of the ways that pandas writes one."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.progress import note

Orient = Literal["lines", "records", "columns", "index", "split", "table", "values"]
INDEX = "index"
"""The name that selects the labels of the rows."""

# pandas.read_json takes numbers for dates if their column has such a name, and if they are all
# later than 1970.
_DATE_NAME = re.compile(r"(?i).*_(at|time)|timestamp.*|modified|date|datetime")
_SECONDS_IN_A_YEAR = 31_536_000
_NANOSECONDS: dict[Any, int] = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class JsonRows(NamedTuple):
    items: list[Any]
    labels: dict[str, list[Any]]
    """The labels of the rows, under each of their names. They are not among the columns."""


def rows_of(value: Any, orient: Orient, convert_dates: bool) -> JsonRows:
    if not fits(value, orient):
        raise DataprepError(f"it is not laid out as `orient: {orient}` says")
    if orient == "lines":
        return JsonRows([value], {})
    if orient == "records":
        return JsonRows(value, {})
    if orient == "values":
        return JsonRows([_by_position(row) for row in value] if is_matrix(value) else value, {})
    if orient == "table":
        return _table(value)
    items, labels = {"columns": _columns, "index": _index, "split": _split}[orient](value)
    if convert_dates:
        _convert_dates(items)
        labels = labels and (_as_dates(labels) or labels)
    return JsonRows(items, {INDEX: labels} if labels else {})


def fits(value: Any, orient: Orient) -> bool:
    if orient == "lines":
        return True
    if orient in ("records", "values"):
        return isinstance(value, list)
    if not isinstance(value, dict):
        return False
    if orient == "columns":
        return all_are(dict, value.values()) or (
            all_are(list, value.values()) and len(set(map(len, value.values()))) == 1
        )
    if orient == "split":
        keys = set(value) - {INDEX}
        if keys == {"name", "data"}:  # A Series.
            return all_are(list, [value["data"], value.get(INDEX)])
        return keys == {"columns", "data"} and all_are(list, value.values())
    if orient == "table":
        schema = value.get("schema")
        described = isinstance(schema, dict) and "fields" in schema
        return described and isinstance(value.get("data"), list) and all_are(dict, value["data"])
    return True


def all_are(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


def is_matrix(rows: list[Any]) -> bool:
    if not all_are(list, rows) or len(set(map(len, rows))) != 1:
        return False
    return bool(rows[0]) and not any(isinstance(cell, list) for cell in rows[0])


def under_key(value: Any, path: str) -> Any:
    """What a path such as `data.questions` leads to. Lists on the way are joined end to end."""
    if isinstance(value, list):
        parts = [under_key(item, path) for item in value]
        return [row for each in parts for row in (each if isinstance(each, list) else [each])]
    keys = list(value) if isinstance(value, dict) else []
    if path in keys:
        return value[path]
    key, _, rest = path.partition(".")
    if key not in keys:
        raise DataprepError(f"there is no key '{key}' for `rows`. {choices(key, keys)}")
    return under_key(value[key], rest)


def _by_position(row: list[Any]) -> dict[str, Any]:
    return {str(at): cell for at, cell in enumerate(row)}


def _columns(value: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    if all_are(list, value.values()):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)], []
    rows: dict[str, dict[str, Any]] = {}
    for name, column in value.items():
        for label, cell in column.items():
            rows.setdefault(label, {})[name] = cell
    return _index(rows)


def _index(value: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", label) for label in value)
    return list(value.values()), [int(label) if whole else label for label in value]


def _split(value: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    data, labels = value["data"], value.get(INDEX, [])
    if labels and len(labels) != len(data):
        raise DataprepError(f"its index has {len(labels):,} labels for {len(data):,} rows")
    if "columns" not in value:
        name = "value" if value["name"] is None else str(value["name"])
        return [{name: cell} for cell in data], labels
    names = [".".join(map(str, n)) if isinstance(n, list) else str(n) for n in value["columns"]]
    if len(set(names)) < len(names):
        raise DataprepError(f"some of its columns have one name: {listing(names)}")
    for at, row in enumerate(data):
        if not isinstance(row, list) or len(row) != len(names):
            raise DataprepError(f"item {at} of its data is not a list of {len(names)} values")
    return [dict(zip(names, row, strict=True)) for row in data], labels


def _table(value: dict[str, Any]) -> JsonRows:
    items, schema = value["data"], value["schema"]
    keys = schema.get("primaryKey", []) if "pandas_version" in schema else []
    return JsonRows(items, {str(key): [item.pop(str(key), None) for item in items] for key in keys})


def _convert_dates(items: list[Any]) -> None:
    if not all_are(dict, items):
        return
    for name in filter(_DATE_NAME.fullmatch, dict.fromkeys(key for item in items for key in item)):
        if dates := _as_dates([item.get(name) for item in items]):
            note(f"reading '{name}' as dates, as pandas does. For numbers: `convert_dates: false`.")
            for item, date in zip(items, dates, strict=True):
                item[name] = date


def _as_dates(cells: list[Any]) -> list[str | None] | None:
    """Counts since 1970 as text, in the coarsest unit that keeps them before the year 2262."""
    counts = [cell for cell in cells if cell is not None]
    if not counts or not all_are(int, counts) or min(counts) <= _SECONDS_IN_A_YEAR:
        return None
    latest = max(counts)
    for unit, nanoseconds in _NANOSECONDS.items():
        if latest * nanoseconds < 2**63:
            texts = iter(np.array(counts, f"datetime64[{unit}]").astype(str).tolist())
            return [None if cell is None else next(texts).replace("T", " ") for cell in cells]
    return None
