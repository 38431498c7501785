"""Values from a hub's JSON or YAML, which may be absent or of any type."""

from collections.abc import Mapping
from typing import Any


def as_text(value: Any) -> str:
    """A text or number as text, and anything else as ""."""
    return str(value) if isinstance(value, str | int | float) else ""


def as_list(value: Any) -> list[Any]:
    """Hubs write a list of one item as that item, and leave an empty list out."""
    return value if isinstance(value, list) else [] if value is None else [value]


def as_map(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def as_size(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None
