"""An example as a short text."""

from typing import Any

import numpy as np

from dataprep.table import Field

_VALUES = 10
_CHARACTERS = 120


def preview(example: Any) -> str:
    values = np.asarray(example).ravel()
    quote = values.dtype.kind in "SUT"
    text = ", ".join(map(repr, values[:_VALUES].tolist()) if quote else map(str, values[:_VALUES]))
    return text[:_CHARACTERS] + ("..." if len(text) > _CHARACTERS or len(values) > _VALUES else "")


def class_name(label: float, classes: tuple[str, ...] | None) -> str:
    """A label without a class name is shown as its number."""
    if not float(label).is_integer():
        return str(label)
    return classes[int(label)] if classes and 0 <= label < len(classes) else str(int(label))


def label_text(example: Any, field: Field) -> str:
    """As `preview`, but a single label is shown as its class name."""
    values = np.asarray(example).ravel()
    if field.classes and len(values) == 1 and values.dtype.kind in "biuf":
        return class_name(values[0], field.classes)
    return preview(example)


def number(value: float | None) -> str:
    """A statistic to four digits, or whole from 1,000 up."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
