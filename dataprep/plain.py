"""The values that a caller gives for a recipe's keys."""

from collections.abc import Mapping
from typing import Any


class Typed(str):
    """A value as it was typed on the command line, which may yet be YAML for a list or a map."""


def plain(value: Any) -> Any:
    """NumPy's values as Python's, within dicts and lists too. It does not import NumPy."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if type(value).__module__ != "numpy" or not hasattr(value, "tolist"):
        return value
    if value.dtype.kind == "f" and not value.shape:
        return float(str(value))  # The 0.1 that a float32 was meant as, not 0.10000000149.
    return value.tolist()
