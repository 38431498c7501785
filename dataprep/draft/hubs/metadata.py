"""Values from a hub's JSON or YAML, which may be absent or of any type."""

import base64
import hashlib
import html
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def as_text(value: Any) -> str:
    """A text or number as text, and anything else as ""."""
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="replace").decode()  # JSON can hold half a character; YAML cannot.


def as_list(value: Any) -> list[Any]:
    """Hubs write a list of one item as that item, and leave an empty list out."""
    return value if isinstance(value, list) else [] if value is None else [value]


def as_map(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def as_size(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def as_hash(algorithm: str, value: Any) -> str | None:
    """`algorithm:hex`. None for the placeholders that stand where a hub knows no hash."""
    digits = as_text(value).removeprefix(f"{algorithm}:")
    size = hashlib.new(algorithm, usedforsecurity=False).digest_size
    for decode in (bytes.fromhex, base64.b64decode):  # Kaggle writes base64.
        with suppress(ValueError):
            if len(digest := decode(digits)) == size:
                return f"{algorithm}:{digest.hex()}"
    return None


def without_markup(value: Any) -> str:
    """The text of a description in HTML."""
    spaced = re.sub(r"(?i)</p>|<br */?>|</li>", " ", as_text(value))
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", "", spaced)).split())
