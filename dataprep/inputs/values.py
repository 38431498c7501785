"""Python values as arrays and columns, with nothing changed on the way."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.recipe.sources import SourceSpec
from dataprep.table import TEXT, Array, Column, Field, InMemory, cast, objects
from dataprep.table.field import stored_dtype

Spec = Mapping[str, SourceSpec]

_BARE = "features"
_MOST_DEPTH = 32


def flatten(item: Any, name: str = "", depth: int = 0) -> tuple[Any, dict[str, Any]]:
    """The structure of docs/file-format.md, and each source's value."""
    if isinstance(item, Mapping):
        kind, pairs = "dict", item.items()
    elif isinstance(item, tuple) or (not depth and isinstance(item, list) and _has_arrays(item)):
        kind, pairs = "tuple", {str(place): each for place, each in enumerate(item)}.items()
    else:
        return name or _BARE, {name or _BARE: item}
    if depth > _MOST_DEPTH:
        raise DataprepError(f"an example may nest {_MOST_DEPTH} levels deep")
    inner = {}
    values: dict[str, Any] = {}
    for key, each in pairs:
        if not isinstance(key, str) or not key:
            raise DataprepError(f"a source's name must be text, not {key!r}")
        inner[key], found = flatten(each, f"{name}.{key}" if name else key, depth + 1)
        if not values.keys().isdisjoint(found):
            raise DataprepError(
                f"two values would both be stored as {listing(values.keys() & found)}"
            )
        values |= found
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
        values = _from_pandas(values)
    elif not isinstance(getattr(values, "dtype", None), np.dtype):
        values = objects(values) if isinstance(values, list) else np.asarray(values)
    if not values.shape:
        raise DataprepError("expected an array with a row for each example, but found one value")
    _require_unmasked(values)
    if values.dtype != object:
        return InMemory(values)
    rows = [as_array(value, declared, f"example {row}") for row, value in enumerate(values)]
    kinds = {(row.dtype, row.ndim) for row in rows if row.size} or {(r.dtype, r.ndim) for r in rows}
    if len({(dtype == TEXT, rank) for dtype, rank in kinds}) != 1:
        found = listing(
            sorted(f"{Field(dtype).type_name} with {rank} axes" for dtype, rank in kinds)
        )
        raise DataprepError(f"its examples must be of one kind, but they are: {found or 'none'}")
    dtype = np.result_type(*(dtype for dtype, _ in kinds))
    lengths = zip(*(row.shape for row in rows), strict=True)
    field = Field(dtype, tuple(each[0] if len(set(each)) == 1 else None for each in lengths))
    if isinstance(values[0], bytes):
        field = field.replace(shape=(None,))
    return InMemory(objects([cast(row, dtype) for row in rows]), field)


def _from_pandas(values: Any) -> Array:
    """pandas gives columns of several types one type, even if that rounds them."""
    array: Array = values.to_numpy()
    if array.dtype == object and (missing := values.isna().to_numpy()).any():
        raise DataprepError(f"row {np.argwhere(missing)[0, 0]} is missing. Fill or drop it first.")
    if array.dtype.kind == "f" and (np.abs(array) >= 2**53).any():
        _require_exact(values.astype(object).to_numpy(), array)
    return array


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
        array = np.asarray(value).copy()
        if array.dtype == object:
            array = np.array(value := array.tolist())
        if array.dtype.kind == "U" and not hasattr(value, "dtype"):
            if not all(isinstance(each, str) for each in np.array(value, object).ravel()):
                raise DataprepError("it mixes numbers and text")
            return np.array(value, TEXT)
        if isinstance(value, list) and array.dtype.kind == "f" and array.size:
            _require_exact(value, array)
        return array.astype(stored_dtype(array.dtype), copy=False)
    except (ValueError, TypeError, RuntimeError) as error:
        found = "None" if value is None else f"this {type(value).__name__}"
        raise DataprepError(
            f"{place}: {found} is not an array of numbers or text ({error})"
        ) from error


def _require_exact(values: Any, array: Array) -> None:
    """numpy rounds a large integer that shares a list with a float."""
    large = np.abs(array) >= 2**53
    if large.any() and np.array(values, object)[large].tolist() != array[large].tolist():
        raise DataprepError("an integer in it would be rounded")


def check_spec(spec: Spec, names: Iterable[str]) -> None:
    known = list(names)
    if not known:
        raise DataprepError("there are no sources to save")
    for name in (name for name in spec if name not in known):
        raise DataprepError(f"`spec` names '{name}', which is no source. {choices(name, known)}")
