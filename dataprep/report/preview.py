"""An example as a short text."""

from typing import Any

import numpy as np

_VALUES = 10
_CHARACTERS = 120


def preview(example: Any) -> str:
    values = np.asarray(example).ravel()
    quote = values.dtype.kind in "SUT"
    text = ", ".join(map(repr, values[:_VALUES].tolist()) if quote else map(str, values[:_VALUES]))
    return text[:_CHARACTERS] + ("..." if len(text) > _CHARACTERS or len(values) > _VALUES else "")


def number(value: float | None) -> str:
    """A statistic, to as many digits as a reader wants."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
