"""The values that `save` and `append` are given, as named arrays and columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.inputs.frames import from_pandas
from dataprep.recipe.sources import SourceSpec
from dataprep.table import Array, Column, InMemory, objects
from dataprep.table.lists import column_of_examples, exact_array

Spec = Mapping[str, SourceSpec]

_DEFAULT_NAME = "features"
_MAX_DEPTH = 32


def flatten(item: Any, name: str = "", depth: int = 0) -> tuple[Any, dict[str, Any]]:
    """The structure of docs/file-format.md, and each source's value."""
    if isinstance(item, Mapping):
        kind, pairs = "dict", item.items()
    elif isinstance(item, tuple) or (not depth and isinstance(item, list) and _has_arrays(item)):
        kind, pairs = "tuple", {str(place): each for place, each in enumerate(item)}.items()
    else:
        return name or _DEFAULT_NAME, {name or _DEFAULT_NAME: item}
    if depth > _MAX_DEPTH:
        raise DataprepError(f"an example may nest {_MAX_DEPTH} levels deep")
    inner = {}
    values: dict[str, Any] = {}
    for key, each in pairs:
        if not isinstance(key, str) or not key:
            raise DataprepError(f"a source's name must be text, not {key!r}")
        inner[key], nested = flatten(each, f"{name}.{key}" if name else key, depth + 1)
        if not values.keys().isdisjoint(nested):
            raise DataprepError(
                f"two values would both be stored as {listing(values.keys() & nested)}"
            )
        values |= nested
    return {kind: inner if kind == "dict" else list(inner.values())}, values


def _has_arrays(items: list[Any]) -> bool:
    """A torch `DataLoader` gives a list where its dataset gave a tuple."""
    return any(getattr(each, "ndim", 0) for each in items)


def is_arrays(data: Any) -> bool:
    """Whether `data` holds whole arrays, rather than yielding examples."""
    if isinstance(data, tuple):
        return not any(isinstance(each, Mapping | tuple) for each in data) and _has_arrays([*data])
    return isinstance(data, Mapping) or hasattr(data, "__array__")


def column_of(values: Any, declared: SourceSpec | None) -> Column:
    """An array, anything that slices like one, or a list of examples."""
    if hasattr(values, "toarray"):
        raise DataprepError("a sparse matrix cannot be stored as it is; pass its `toarray()`")
    if hasattr(values, "iloc"):
        values = from_pandas(values)
    elif not isinstance(getattr(values, "dtype", None), np.dtype):
        values = objects(values) if isinstance(values, list) else np.asarray(values)
    if not values.shape:
        raise DataprepError("expected an array with a row for each example, but found one value")
    _require_unmasked(values)
    if values.dtype.kind == "U" and not values.dtype.isnative:  # numpy's cast would misread it.
        values = exact_array(values)
    if values.dtype != object:
        return InMemory(values)
    rows = [as_array(value, declared, f"example {row}") for row, value in enumerate(values)]
    column = column_of_examples(rows)
    if isinstance(values[0], bytes) and rows[0].ndim:  # Ragged, even if all are equally long.
        column.field = column.field.replace(shape=(None,))
    return column


def _require_unmasked(values: Any) -> None:
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise DataprepError("its mask would be lost. Fill the masked values first.")


def as_array(value: Any, declared: SourceSpec | None, place: str) -> Array:
    """A copy, since a generator may fill the same buffer again."""
    if isinstance(value, bytes):
        if declared is None or not (declared.dtype == "str" or declared.classes):
            return np.frombuffer(value, np.uint8)
        value = np.bytes_(value)
    try:
        _require_unmasked(value)
        return exact_array(value)
    except (ValueError, TypeError, RuntimeError) as error:
        description = "None" if value is None else f"this {type(value).__name__}"
        raise DataprepError(
            f"{place}: {description} is not an array of numbers or text ({error})"
        ) from error


def check_spec(spec: Spec, names: Iterable[str]) -> None:
    known = list(names)
    if not known:
        raise DataprepError("there are no sources to save")
    for name in spec:
        if not isinstance(name, str):
            raise DataprepError(f"a source's name in `spec` must be text, not {name!r}")
        if name not in known:
            raise DataprepError(
                f"`spec` names '{name}', which is no source. {choices(name, known)}"
            )
