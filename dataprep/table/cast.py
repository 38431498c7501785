"""Changes of type that lose no value."""

from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table.field import TEXT, Array

KEEP_OR_ROUND = (
    "To keep it exact, give this column a source of its own, with `dtype: int64` or `dtype: str`. "
    "To round it, select `{expr: float(COLUMN)}`."
)
"""Advice on a table's column of whole numbers that the declared float would round."""


def cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """`values` as `dtype`. A float may round to a narrower float; any other loss is an error."""
    if values.dtype == dtype:
        return values
    if values.dtype.kind in "STU" or dtype.kind in "ST":
        return _cast_text(values, dtype)
    if values.dtype.kind == "c" and dtype.kind != "c":
        _require(values.imag == 0, values, dtype)
        values = values.real
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
        if values.dtype.kind in "fc":
            if dtype.kind not in "fc":
                _require(_same(values, result), values, dtype)
            elif dtype.itemsize < values.dtype.itemsize and np.isinf(result).any():
                _require(np.isinf(result) == np.isinf(values), values, dtype)
        elif dtype.kind in "fc":
            if values.dtype.itemsize >= result.real.dtype.itemsize:
                _require(_same(result.real, values), values, dtype)
        elif not np.can_cast(values.dtype, dtype):
            _require(result == values, values, dtype)
    return result


def _same(floats: Array, whole: Array) -> Array:
    """Compare exactly: `==` would first round 64-bit integers to floats."""
    if whole.dtype.kind == "b":
        return np.asarray(floats == whole)
    limits = np.iinfo(whole.dtype)
    inside = (floats >= np.float64(limits.min)) & (floats < np.float64(limits.max + 1))
    return np.asarray(inside & (floats == whole) & (floats.astype(whole.dtype) == whole))


def _cast_text(values: Array, dtype: np.dtype[Any]) -> Array:
    try:
        text = (np.strings.decode(values) if values.dtype.kind == "S" else values).astype(TEXT)
    except UnicodeDecodeError as error:
        raise DataprepError(f"the bytes are not UTF-8 text ({error})") from error
    if dtype.kind == "T":
        return text
    if dtype.kind == "S":
        encoded = np.strings.encode(text)
        _require(np.strings.str_len(encoded) <= dtype.itemsize, text, dtype)
        return encoded.astype(dtype)
    for parsed in (np.float64,) if dtype.kind in "fc" else (np.int64, np.uint64, np.float64):
        try:
            numbers: Array = text.astype(parsed)
        except (ValueError, OverflowError):
            continue
        if parsed is np.float64 and dtype.kind not in "fc":
            _require(np.logical_not(np.abs(numbers) >= 2**53), text, dtype)
        return cast(numbers, dtype)
    word = next(word for word in text.ravel().tolist() if not _is_number(word))
    raise DataprepError(
        f"{word!r} is not a number, so it cannot be stored as {dtype}. "
        "`classes`, or a `map` or `one_hot` step, turns words into numbers."
    )


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _require(kept: Array, values: Array, dtype: np.dtype[Any]) -> None:
    if not kept.all():
        lost = values[~kept].tolist()[0]
        raise DataprepError(
            f"{lost!r} cannot be stored as {dtype} without loss. Choose a dtype that holds it."
        )
