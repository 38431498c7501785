"""Python's lists as arrays and columns, with no value changed on the way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.table.blocks import Array, objects
from dataprep.table.cast import cast
from dataprep.table.column import Column, InMemory
from dataprep.table.field import TEXT, Field, stored_dtype

_FIRST_ROUNDED_INTEGER = np.float64(2**53)


def exact_array(value: Any) -> Array:
    """A new array of a number, a text, an array, or nested lists of these.

    `np.array` alone would turn numbers into text, and round large integers, without a word.
    """
    try:
        array = np.asarray(value).copy()
        if array.dtype == object:
            value = array.tolist()
            array = np.array(value)
    except ValueError as error:
        raise DataprepError("its nested lists differ in length") from error
    if array.dtype == object:
        types = {type(cell).__name__ for cell in array.flat}
        raise DataprepError(f"no one type holds all its values ({listing(sorted(types))}) exactly")
    if array.dtype.kind == "U":
        cells = np.array(value, object)
        if not all(isinstance(cell, str) for cell in cells.flat):
            raise DataprepError("it mixes numbers and text")
        return cells.astype(TEXT)
    if isinstance(value, list | tuple):
        if array.dtype.kind == "S" and array.tolist() != np.array(value, object).tolist():
            raise DataprepError("it mixes numbers and bytes, or has bytes that end in a zero")
        if array.dtype.kind in "fc":
            require_unrounded(value, array)
    return array.astype(stored_dtype(array.dtype), copy=False)


def require_unrounded(values: Any, floats: Array) -> None:
    """Refuse `floats` if a large integer among `values` was rounded to make them."""
    large = np.abs(floats) >= _FIRST_ROUNDED_INTEGER
    if not large.any():
        return
    for given, stored in zip(np.array(values, object)[large], floats[large].tolist(), strict=True):
        if isinstance(given, int | np.integer) and int(given) != stored:
            raise DataprepError(f"an integer in it would be rounded: {given}")


def column_of_examples(examples: Sequence[Array]) -> Column:
    """A column in a type that holds every example. It is ragged along axes whose lengths differ."""
    if not examples:
        raise DataprepError("it has no examples")
    # An empty list says nothing of its type, nor of the axes after its first.
    filled = [example for example in examples if example.size] or examples
    if inner_shape := filled[0].shape[1:]:
        examples = [e.reshape(0, *inner_shape) if e.shape == (0,) else e for e in examples]
    dtypes, shapes = {example.dtype for example in filled}, {example.shape for example in examples}

    if len(ranks := {len(shape) for shape in shapes}) > 1:
        raise DataprepError(
            f"its examples differ in their number of axes: {listing(sorted(ranks))}"
        )
    if len({dtype.kind if dtype.kind in "ST" else "number" for dtype in dtypes}) > 1:
        type_names = listing(sorted(Field(dtype).type_name for dtype in dtypes))
        raise DataprepError(f"its examples must be of one kind, but they are: {type_names}")

    dtype = np.result_type(*dtypes)
    lengths = [set(along_axis) for along_axis in zip(*shapes, strict=True)]
    shape = tuple(each.pop() if len(each) == 1 else None for each in lengths)
    return InMemory(objects([cast(example, dtype) for example in examples]), Field(dtype, shape))
