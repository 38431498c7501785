"""`--set KEY=VALUE`: changes to a recipe's keys, made before it is checked."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from dataprep import steps
from dataprep.errors import DataprepError, about
from dataprep.options import tidy_key
from dataprep.plain import Typed
from dataprep.recipe import document

# The key that a bare value is short for: `output: x` means `output: {path: x}`.
_SHORTHANDS = {
    "output": "path",
    "format": "name",
    "join": "column",
    "sources.*": "from",
    "files.*": "hash",
}


def _parse(key: str, typed: str) -> Any:
    """A value from the command line: YAML if it starts as a list, a map or a quote does."""
    if typed.strip() in ("", "null", "~"):
        return None
    is_expression = tidy_key(key.rpartition(".")[2]) in ("where", "expr")
    if typed.lstrip()[0] not in "[{'\"" or is_expression:
        return str(typed)
    return document.without_lines(document.parse(typed.encode()))


def override(data: Mapping[str, Any], changes: Mapping[str, Any]) -> Any:
    """A copy of a recipe's data with each dotted key set, or removed if its value is None."""
    for key, value in changes.items():
        with about(f"--set {key}"):
            parts = re.sub(r"\[(-?\d+)\]", r".\1", str(key)).split(".")
            if not all(parts):
                raise DataprepError("write the key with dots between its parts, as in splits.seed")
            data = _set(data, parts, _parse(key, value) if isinstance(value, Typed) else value, [])
    return data


def _set(node: Any, parts: list[str], value: Any, above: list[str]) -> Any:
    if not parts:
        return value
    if above[-1:] == ["steps"] and not isinstance(node, list | tuple):
        node = [] if node is None else [node]
    if isinstance(node, list | tuple) and re.fullmatch(r"-?\d+", parts[0]):
        return _set_item(node, parts, value, above)
    section = copy.copy(_as_map(node, above))  # An anchor may share it with other keys.
    key, rest = _find_key(section, parts)
    if value is None and not rest:
        section.pop(key, None)
    else:
        section[key] = _set(section.get(key), rest, value, [*above, tidy_key(key)])
    if isinstance(section, document.Section) and (not rest or key not in section.lines):
        section.lines = section.lines | {key: document.SET_BY_FLAG}
    return section


def _set_item(node: Any, parts: list[str], value: Any, above: list[str]) -> list[Any]:
    """The index one past the end appends an item."""
    items, place = list(node), int(parts[0])
    if not -len(items) <= place <= len(items):
        raise DataprepError(f"{'.'.join(above)} has {len(items)} items, counted from 0")
    items += [None] * (place == len(items))
    items[place] = _set(items[place], parts[1:], value, [*above, parts[0]])
    if items[place] is None:
        del items[place]
    return items


def _as_map(node: Any, above: list[str]) -> Any:
    if node is None or isinstance(node, Mapping):
        return node if isinstance(node, dict) else dict(node or {})
    if above[-2:-1] == ["steps"]:  # A step that is only its name.
        return {node: None}
    step = steps.lookup(above[-1]) if above[-3:-2] == ["steps"] else None
    known = _SHORTHANDS.get(".".join([*above[-2:-1], "*"]), _SHORTHANDS.get(above[-1]))
    if (shorthand := step.shorthand if step else known) is None:
        raise DataprepError(f"{'.'.join(above)} has no keys below it")
    return {shorthand: node}


def _find_key(section: Mapping[Any, Any], parts: list[str]) -> tuple[str, list[str]]:
    """The key as the recipe writes it, which may hold dots, and the remaining parts."""
    for length in range(len(parts), 0, -1):
        typed = ".".join(parts[:length])
        alike = [key for key in section if tidy_key(key) == tidy_key(typed)]
        if alike:
            return typed if typed in alike else alike[0], parts[length:]
    return parts[0], parts[1:]
