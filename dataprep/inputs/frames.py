"""pandas' columns, with the values that the Parquet reader gives for the same frame."""

from collections.abc import Container
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.table import TEXT, Array
from dataprep.table.lists import require_unrounded

_TEXT_KINDS = ("string", "empty", "date", "time", "datetime", "datetime64")
_NUMBER_KINDS = ("boolean", "integer", "floating", "mixed-integer-float")


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "items")


def from_pandas(values: Any) -> Array:
    """A series, or a frame whose columns make one source."""
    if values.ndim == 1 and values.dtype.kind in "OM" and _kind(values) in _TEXT_KINDS:
        return _as_text(values)
    array: Array = values.to_numpy()
    if array.dtype == object and (missing := values.isna().to_numpy()).any():
        if values.ndim == 2 and all(_kind(column) in _TEXT_KINDS for _, column in values.items()):
            return np.column_stack([_as_text(column) for _, column in values.items()])
        if values.ndim == 2 or _kind(values) not in _NUMBER_KINDS:
            row = np.argwhere(missing)[0, 0]
            raise DataprepError(f"row {row} is missing. Fill or drop it first.")
        array = np.where(missing, np.nan, array).astype(np.float64)
    # pandas gives columns of several types one type, even if that rounds them.
    if array.dtype.kind == "f" and (np.abs(array) >= 2**53).any():
        require_unrounded(values.astype(object).where(values.notna(), np.nan).to_numpy(), array)
    return array


def categories_of(frame: Any, declared: Container[str]) -> dict[str, list[str]]:
    """The names of the classes, for each categorical column of text that is never missing.

    Columns that the caller has `declared` are stored as they say.
    """
    categories = {}
    for name, column in frame.items():
        if name in declared or column.dtype.name != "category" or _kind(column) != "string":
            continue
        if column.isna().any():
            warn(f"'{name}' has missing values, so it is stored as text and not as classes")
        else:
            categories[name] = list(column.cat.categories)
    return categories


def _kind(column: Any) -> str:
    from pandas.api.types import infer_dtype

    values = column.cat.categories if column.dtype.name == "category" else column.dropna()
    return infer_dtype(values)


def _as_text(column: Any) -> Array:
    import pyarrow as pa

    try:
        text = pa.array(column, from_pandas=True).cast(pa.large_string())
    except (pa.ArrowException, UnicodeError) as error:
        raise DataprepError(f"its values cannot be stored as text ({error})") from error
    return np.array(text.fill_null("").to_pylist(), TEXT)
