"""How a source becomes an Arrow column: one value for each example, in a list for each axis."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from dataprep.errors import DataprepError
from dataprep.exporting.manifest import ExportedSource
from dataprep.table import TEXT, Array, Column, Field
from dataprep.table.arrow_buffers import strings
from dataprep.table.encoded_texts import EncodedTexts
from dataprep.table.field import dtype_named, stored_dtype

Shape = Sequence[int | None]

_MOST_VALUES = 2**31 - 1


def describe(column: Column, column_names: Sequence[str] | None, has_nulls: bool) -> ExportedSource:
    """This reads a source of classes or of bytes, since its values decide how it is written."""
    field, encoding = column.field.decoded, column.field.encoding
    return ExportedSource(
        dtype=field.type_name,
        shape=list(field.shape),
        written_as=_written_as(column),
        has_nulls=has_nulls,
        axes=list(field.axes) if field.axes else None,
        classes=list(field.classes) if field.classes else None,
        columns=list(column_names) if column_names else None,
        rate=field.rate,
        encoded=encoding.format if encoding else None,
    )


def _written_as(column: Column) -> Literal["values", "labels", "text", "parts"]:
    dtype = stored_dtype(column.field.dtype)
    if dtype.kind == "S":
        return "text" if all(map(_is_text, _values_in(column))) else "parts"
    if dtype.kind == "c" or (dtype.kind == "f" and dtype.itemsize > 8):
        return "parts"
    return "labels" if _holds_labels(column) else "values"


def _holds_labels(column: Column) -> bool:
    """Whether all values index the classes, unlike one-hot vectors or a mask's ignored label."""
    field, greatest = column.field, 0
    if not field.classes or field.dtype.kind not in "biu":
        return False
    for values in _values_in(column):
        greatest = max(greatest, int(values.max(initial=0)))
        if values.min(initial=0) < 0 or greatest >= len(field.classes):
            return False
    return not (field.shape[-1:] == (len(field.classes),) and greatest == 1)


def _is_text(values: Array) -> bool:
    try:
        return not any("\0" in value.decode() for value in values.tolist())
    except UnicodeDecodeError:
        return False


def _values_in(column: Column) -> Iterator[Array]:
    return (_flat(block, column.field) for block in column.blocks())


def _flat(block: Array, field: Field) -> Array:
    if field.ragged:
        return np.concatenate([example.ravel() for example in block])
    return block if len(block.shape) == 1 else block.ravel()


def written_form(source: ExportedSource) -> tuple[np.dtype[Any], Shape]:
    """The type and the shape of an example in the Parquet files."""
    if source.encoded:
        return np.dtype("S"), ()
    dtype = dtype_named(source.dtype)
    if source.written_as == "parts":
        is_pair = dtype.kind == "c" and dtype.itemsize <= 16
        part = np.dtype(f"f{dtype.itemsize // 2}" if is_pair else "u1")
        return part, [*source.shape, dtype.itemsize // part.itemsize]
    written = {"labels": np.dtype(np.int64), "text": TEXT}
    return written.get(source.written_as, dtype), source.shape


def list_lengths(source: ExportedSource) -> list[int | None]:
    """The length that each level of lists declares. Arrow mishandles a fixed length of 0, and a
    null of a fixed length takes as much memory as a value."""
    return [None if source.has_nulls else length or None for length in written_form(source)[1]]


def arrow_type(source: ExportedSource) -> pa.DataType:
    if source.encoded:  # As the datasets library stores an `Image` or an `Audio`.
        return pa.struct({"bytes": pa.binary(), "path": pa.string()})
    dtype, _ = written_form(source)
    kind = pa.string() if dtype == TEXT else pa.from_numpy_dtype(dtype)
    for length in reversed(list_lengths(source)):
        kind = pa.list_(kind, length or -1)
    return kind


def to_arrow(block: Array, field: Field, source: ExportedSource) -> pa.Array:
    if source.encoded:
        return _files(block, arrow_type(source))
    dtype, shape = written_form(source)
    values = _flat(block, field)
    if source.written_as == "parts":
        values = values.view(dtype)
    elif source.written_as == "text":
        values = np.strings.decode(values)
    if len(values) > _MOST_VALUES:
        raise DataprepError(f"an example in Parquet may have at most {_MOST_VALUES:,} values")
    array = _texts(values) if dtype == TEXT else _numbers(values.astype(dtype, copy=False))
    # For each axis, its length in each example.
    lengths = [np.full(len(block), length or 0) for length in shape]
    if field.ragged:
        lengths[: len(field.shape)] = np.array([example.shape for example in block]).T
    for axis, fixed in reversed(list(enumerate(list_lengths(source)))):
        lists_each = math.prod(lengths[:axis], start=np.ones(len(block), np.int64))
        array = _lists(array, fixed, lengths[axis], lists_each)
    return array


def hides_lengths(block: Array, field: Field) -> bool:
    """Whether an example is like (0, 5) where both axes vary. `[]` does not show the 5."""
    if None not in field.shape[1:]:
        return False
    shapes = np.array([example.shape for example in block])
    below_empty = np.logical_or.accumulate(shapes == 0, axis=1)
    return bool((shapes * below_empty)[:, [length is None for length in field.shape]].any())


# From buffers, since Arrow's own conversions import pandas wherever it is installed.
def _numbers(values: Array) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _texts(values: Any) -> pa.Array:
    if not isinstance(values, EncodedTexts):
        return strings(values.tolist())
    texts = values.to_arrow()
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid as error:
        raise DataprepError("it holds text that is not UTF-8") from error
    return texts.cast(pa.string())


def _files(block: Array, kind: pa.DataType) -> pa.Array:
    offsets = np.cumsum([0, *map(len, block)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.concatenate(list(block)))]
    contents = pa.Array.from_buffers(pa.binary(), len(block), buffers)
    return pa.StructArray.from_arrays([contents, pa.nulls(len(block), pa.string())], fields=[*kind])


def _lists(values: pa.Array, fixed: int | None, lengths: Array, lists_each: Array) -> pa.Array:
    """Example i has `lists_each[i]` lists, each `lengths[i]` long."""
    buffers = [None]
    if not fixed:
        offsets = np.concatenate([[0], lengths.repeat(lists_each).cumsum()]).astype(np.int32)
        buffers.append(pa.py_buffer(offsets))
    kind = pa.list_(values.type, fixed or -1)
    return pa.Array.from_buffers(kind, int(lists_each.sum()), buffers, children=[values])


def feature_in_parquet(source: ExportedSource) -> dict[str, Any]:
    """For the datasets library. Its version 4 has `List`, but every version reads `Sequence`."""
    if source.encoded == "flac":
        return {"sampling_rate": source.rate, "_type": "Audio"}
    if source.encoded:
        return {"_type": "Image"}
    feature: dict[str, Any] = {"dtype": value_type(source), "_type": "Value"}
    if source.written_as == "labels":
        feature = {"names": source.classes, "_type": "ClassLabel"}
    for length in reversed(list_lengths(source)):
        feature = {"feature": feature, "length": length or -1, "_type": "Sequence"}
    return feature


def feature_in_card(source: ExportedSource) -> dict[str, Any]:
    """The same type, in the form that the datasets library has for a card."""
    if source.encoded:
        is_sound = source.encoded == "flac"
        return {"dtype": {"audio": {"sampling_rate": source.rate}} if is_sound else "image"}
    feature: dict[str, Any] = {"dtype": value_type(source)}
    if source.written_as == "labels":
        names = {str(label): name for label, name in enumerate(source.classes or ())}
        feature = {"dtype": {"class_label": {"names": names}}}
    for length in reversed(list_lengths(source)):
        feature = {"sequence": feature} | ({"length": length} if length else {})
    return feature


def value_type(source: ExportedSource) -> str:
    dtype, _ = written_form(source)
    return "string" if dtype == TEXT else dtype.name
