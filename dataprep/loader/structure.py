"""Puts sources back into the dicts and tuples that `save` took them from."""

from collections.abc import Mapping
from typing import Any


def nest(structure: Any, values: Mapping[str, Any]) -> Any:
    """`structure` is that of docs/file-format.md."""
    if structure is None:
        return values
    if isinstance(structure, str):
        return values[structure]
    if "dict" in structure:
        return {key: nest(inner, values) for key, inner in structure["dict"].items()}
    return tuple(nest(inner, values) for inner in structure["tuple"])


def flatten(structure: Any, nested: Any) -> dict[str, Any]:
    """The reverse of `nest`."""
    if structure is None:
        return dict(nested)
    if isinstance(structure, str):
        return {structure: nested}
    members = structure["dict"].items() if "dict" in structure else enumerate(structure["tuple"])
    return {n: v for key, inner in members for n, v in flatten(inner, nested[key]).items()}
