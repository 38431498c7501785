"""Whether a file of one JSON value is one example or a whole table, and of which orientation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from dataprep.errors import listing
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.jsonl.orientations import Orient, all_are, fits
from dataprep.formats.jsonl.records import flattened
from dataprep.formats.select import fold

_MANY_FILES = 20
_FEWEST_VALUES = 10
_ROW_LABEL = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


class JsonLayout(NamedTuple):
    orient: Orient
    rows: str | None = None
    """The key under which the rows lie."""
    prefix: str = ""
    """Goes before each column's name, where the recipe selects `data.text` rather than `text`."""


@dataclass(frozen=True)
class JsonHints:
    """What the recipe's `select`s suggest about the files' layout."""

    names: frozenset[str]
    """The columns that it selects by name, folded."""
    by_position: bool
    files: int

    @property
    def only_file(self) -> bool:
        return self.files == 1

    def found_in(self, keys: Iterable[str]) -> frozenset[str]:
        return self.names.intersection(map(fold, keys))


def layout_of(value: Any, hints: JsonHints) -> JsonLayout:
    if isinstance(value, list):
        if not value or isinstance(value[0], dict):
            return JsonLayout("records")
        return _table_or_example("values", hints)
    if not isinstance(value, dict) or not value:
        return JsonLayout("lines")
    if fits(value, "table") and not hints.found_in(flattened(value)):
        return JsonLayout("table")
    if fits(value, "split") and not hints.found_in(value.keys() - {"index", "name"}):
        return JsonLayout("split")
    if all_are(dict, value.values()) and (orient := _columns_or_index(value, hints)):
        return JsonLayout(orient)
    if layout := _rows_under_a_key(flattened(value), hints):
        return layout
    if all_are(list, value.values()) and fits(value, "columns"):
        return _table_or_example("columns", hints)
    if len(value) > 1 and _are_row_labels(value) and not hints.found_in(flattened(value)):
        return _table_or_example("index", hints)  # A Series.
    return JsonLayout("lines")


def _table_or_example(orient: Orient, hints: JsonHints) -> JsonLayout:
    """One example alone is no dataset, but a folder may well have an example in each file."""
    if hints.only_file:
        return JsonLayout(orient)
    raise AmbiguousError(
        f"each JSON file could be a table, or one example. Set the format's `orient: {orient}` "
        "for tables, or `orient: lines` for an example a file.",
        likely={"orient": "lines" if orient == "columns" and hints.files > _MANY_FILES else orient},
    )


def _columns_or_index(value: dict[str, Any], hints: JsonHints) -> Orient | None:
    """In an object of objects, either the outer keys or the inner ones may label the rows."""
    inner = next(iter(value.values())).keys()
    outer_labels, inner_labels = _are_row_labels(value), _are_row_labels(inner)
    if hints.found_in(flattened(value)):
        return None
    if not inner and not any(value.values()):
        return "columns"
    if outer_labels != inner_labels:
        return "index" if outer_labels else "columns"
    outer_named, inner_named = bool(hints.found_in(value)), bool(hints.found_in(inner))
    if outer_named != inner_named:
        return "columns" if outer_named else "index"
    if any(each.keys() != inner for each in value.values()):
        return None
    if not hints.only_file and not outer_labels:
        return _table_or_example("columns", hints).orient
    raise AmbiguousError(
        "it is an object of objects, which could mean several things. Set the format's `orient` "
        f"to `columns` if its columns are {listing(value, most=3)}, as pandas writes by default; "
        f"to `index` if they are {listing(inner, most=3)}; or to `lines` if it is one example.",
        likely={"orient": "index" if len(value) > len(inner) else "columns"},
    )


def _are_row_labels(keys: Iterable[str]) -> bool:
    return all(map(_ROW_LABEL.fullmatch, keys))


def _rows_under_a_key(top: dict[str, Any], hints: JsonHints) -> JsonLayout | None:
    lists = {
        key: items
        for key, items in top.items()
        if isinstance(items, list) and items and all_are(dict, items)
    }
    if not lists or hints.by_position or (hints.names and hints.names == hints.found_in(top)):
        return None
    candidates = []
    for key, items in lists.items():
        names = {name for item in items for name in flattened(item)}
        if not hints.names or hints.found_in(names) - hints.found_in(top):
            candidates.append(JsonLayout("records", key))
        elif hints.only_file and hints.found_in(f"{key}.{name}" for name in names):
            candidates.append(JsonLayout("records", key, f"{key}."))
    if len(candidates) > 1:
        keys = [str(layout.rows) for layout in candidates]
        raise AmbiguousError(
            f"its rows could lie under any of {listing(keys)}. "
            "Name one with the format's `rows`, or set `orient: lines` if it is one example.",
            parts={key: {"rows": key} for key in keys} | {"whole": {"orient": "lines"}},
        )
    if candidates and not hints.names:
        _refuse_longer_lists(top, str(candidates[0].rows))
    return candidates[0] if candidates else None


def _refuse_longer_lists(top: dict[str, Any], rows: str) -> None:
    """Objects beside a list that is as long may only describe it, as sensors do their readings."""
    shortest = max(len(top[rows]), _FEWEST_VALUES)
    others = [k for k, v in top.items() if k != rows and isinstance(v, list) and len(v) >= shortest]
    if others:
        raise AmbiguousError(
            f"its rows could lie under {rows}, but that leaves out {listing(others)}. Name them "
            "with the format's `rows`, or set `orient: lines` if the file is one example.",
            likely={"rows": rows},
            parts={rows: {"rows": rows}, "whole": {"orient": "lines"}},
        )
