"""An Arrow column as flat values and the shape of each row."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError
from dataprep.formats.arrow.nesting import LIST_TYPES, map_as_lists
from dataprep.table import Array

MAX_DEPTH = 30
# Arrow can write years up to 32,767, and gives a wrong date or a remark for those beyond.
_MAX_DAYS = 30_000 * 365
_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


@dataclass(frozen=True)
class ArrowValues:
    """A run of one column's rows, with its lists taken apart."""

    flat: pa.Array
    shapes: Array
    """A row of lengths for each row, with -1 below an empty list."""
    ends: Array
    """Where each row ends in `flat`."""
    bad: Mapping[int, str]
    place: Callable[[int], str]
    """Names a row, for messages."""

    @property
    def depth(self) -> int:
        return int(self.shapes.shape[1])


def take_apart(
    column: pa.Array, place: Callable[[int], str], allow_missing: bool, as_text: bool = False
) -> ArrowValues:
    """Bytes are lists of uint8; with `as_text`, they are taken for UTF-8, and structs are JSON."""
    rows = len(column)
    owners = np.arange(rows)
    shapes = np.empty((rows, 0), np.int64)
    bad: dict[int, str] = {}

    def mark(faulty: Array, reason: str) -> None:
        bad.update(dict.fromkeys(owners[faulty].tolist(), reason))

    while (lists := _as_lists(column := _plain(column, as_text))) is not None:
        if shapes.shape[1] == MAX_DEPTH:
            raise DataprepError(f"{place(0)}: lists nest past the limit of {MAX_DEPTH} levels")
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        shape = np.full(rows, -1)
        shape[owners] = lengths
        mark(shape[owners] != lengths, "its lists differ in length")
        mark(nulls(lists), "a list is missing")
        shapes = np.column_stack([shapes, shape])
        column, owners = lists.flatten(), owners.repeat(lengths)
    if not allow_missing:
        mark(nulls(column), "the value is missing")
    if pa.types.is_temporal(column.type):
        mark(out_of_range(column), "the date or time is out of range")
    reasons = {row: f"{place(row)}: {reason}" for row, reason in bad.items()}
    ends = owners.searchsorted(np.arange(rows), "right") if shapes.shape[1] else owners + 1
    return ArrowValues(column, shapes, ends, reasons, place)


def holds_objects(kind: pa.DataType) -> bool:
    return (
        holds_objects(kind.value_type) if isinstance(kind, LIST_TYPES) else pa.types.is_struct(kind)
    )


def nulls(column: pa.Array) -> Array:
    return np.asarray(column.is_null().to_numpy(zero_copy_only=False))


def _plain(column: pa.Array, as_text: bool) -> pa.Array:
    if isinstance(column.type, pa.FixedShapeTensorType):
        return _tensors_as_lists(column)
    if isinstance(column, pa.ExtensionArray):
        return _plain(column.storage, as_text)
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary_decode(), as_text)
    if as_text and _is_binary(column.type):
        return column.cast(pa.large_binary()).view(pa.large_string())
    if as_text and pa.types.is_struct(column.type):  # As objects in JSON Lines are read.
        objects = column.to_pylist()
        texts = [None if each is None else json.dumps(each, default=str) for each in objects]
        return pa.array(texts, pa.large_string())
    return map_as_lists(column)


def _tensors_as_lists(column: pa.Array) -> pa.Array:
    """Tensors are stored flat, perhaps with their axes in another order than they are meant in."""
    kind, storage = column.type, column.storage
    present = ~nulls(storage)
    places = np.arange(present.sum() * storage.type.list_size).reshape(present.sum(), *kind.shape)
    lists = storage.flatten()
    if kind.permutation:
        places = places.transpose(0, *(axis + 1 for axis in kind.permutation))
        lists = lists.take(places.ravel())
    for axis in reversed(range(1, places.ndim)):
        offsets = np.arange(np.prod(places.shape[:axis]) + 1) * places.shape[axis]
        lists = pa.LargeListArray.from_arrays(offsets, lists)
    return lists if present.all() else lists.take(pa.array(present.cumsum() - 1, mask=~present))


def _is_binary(kind: pa.DataType) -> bool:
    return "binary" in str(kind).partition("<")[0]


def _as_lists(column: pa.Array) -> pa.Array | None:
    """The column as lists, if it holds lists or bytes."""
    if isinstance(column.type, LIST_TYPES):
        return column
    if not _is_binary(column.type):
        return None
    column = column.cast(pa.large_binary())
    valid, offsets, data = column.buffers()
    octets = pa.array(np.frombuffer(data or b"", np.uint8))
    lists = pa.large_list(pa.uint8())
    return pa.Array.from_buffers(
        lists, len(column), [valid, offsets], offset=column.offset, children=[octets]
    )


def out_of_range(column: pa.Array) -> Array:
    """Such as the largest integer, which databases write for a date of `infinity`."""
    kind = column.type
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):
        return np.zeros(len(column), bool)
    counts = column.view(pa.int32() if kind.bit_width == 32 else pa.int64()).fill_null(0).to_numpy()
    per_day = 1 if pa.types.is_date32(kind) else _PER_DAY[getattr(kind, "unit", "ms")]
    if pa.types.is_time(kind):
        return np.asarray((counts < 0) | (counts >= per_day))
    return np.asarray(np.abs(counts / per_day) > _MAX_DAYS)
