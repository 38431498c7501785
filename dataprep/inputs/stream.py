"""The examples of any iterable, as blocks."""

from collections.abc import Iterable, Iterator, Sized
from functools import partial
from itertools import chain
from operator import getitem
from os import PathLike
from typing import Any

import numpy as np

from dataprep.batching import GivesBatches
from dataprep.errors import DataprepError, about, listing
from dataprep.inputs.values import Spec, as_array, check_spec, column_of, flatten
from dataprep.recipe.sources import SourceSpec
from dataprep.table import BLOCK_BYTES, Array, Field, cast, objects
from dataprep.table.blocks import concatenate
from dataprep.table.field import dtype_named, shape_text

Block = dict[str, Array]

_OVERHEAD_BYTES = 200


class ExampleStream:
    """The examples of any iterable, checked against the first and gathered into blocks."""

    def __init__(self, data: Any, spec: Spec, batched: bool | None) -> None:
        items, self._batched = _iterate(data, batched)
        self._spec, self._count = spec, 0
        try:
            first = next(items)
        except StopIteration:
            raise DataprepError("there is nothing to save: the iterable is empty") from None
        self._items = chain([first], items)
        self.structure, values = flatten(first)
        check_spec(spec, values)
        self.fields = {name: self._infer(name, value) for name, value in values.items()}

    def blocks(self) -> Iterator[Block]:
        held: dict[str, list[Array]] = {name: [] for name in self.fields}
        size = 0
        for item in self._items:
            for name, piece in self._check(item).items():
                held[name].append(piece)
                size += _OVERHEAD_BYTES + _bytes_in(piece)
            if size >= BLOCK_BYTES:
                yield {name: concatenate(pieces) for name, pieces in held.items()}
                held, size = {name: [] for name in self.fields}, 0
        if size:
            yield {name: concatenate(pieces) for name, pieces in held.items()}

    def _infer(self, name: str, value: Any) -> Field:
        declared = self._spec.get(name, SourceSpec())
        with about(f"source '{name}'"):
            if self._batched:
                field = column_of(value, declared).field
            else:
                array = as_array(value, declared, "example 0")
                if not (array.size or hasattr(value, "dtype") or value == b"" or declared.dtype):
                    raise DataprepError("its first example is empty, so `spec` must give its dtype")
                varies = isinstance(value, bytes) and array.ndim
                field = Field(array.dtype, (None,) if varies else array.shape)
        if declared.shape is not None and len(declared.shape) == len(field.shape):
            field = field.replace(shape=tuple(declared.shape))
        if declared.dtype is not None and declared.classes is None:
            field = field.replace(dtype=dtype_named(declared.dtype))
        return field

    def _check(self, item: Any) -> Block:
        structure, values = flatten(item)
        if structure != self.structure:
            raise DataprepError(
                f"example {self._count} has {listing(values)}, "
                f"but the first has {listing(self.fields)}"
            )
        check = self._batch if self._batched else self._example
        block = {name: check(name, value, self._count) for name, value in values.items()}
        if len(lengths := {len(piece) for piece in block.values()}) > 1:
            sizes = listing(f"{name} has {len(piece)}" for name, piece in block.items())
            raise DataprepError(f"the batch at example {self._count} is uneven: {sizes} rows")
        self._count += lengths.pop()
        return block

    def _batch(self, name: str, values: Any, first: int) -> Array:
        field = self.fields[name]
        if hasattr(values, "iloc"):
            values = column_of(values, None).take(range(len(values)))
        if hasattr(values, "__array__") and not hasattr(values, "mask"):
            values = np.asarray(values)
            if (values.dtype, values.shape[1:]) == (field.dtype, field.shape) and values.ndim:
                return np.array(values)
        if not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
            raise DataprepError(
                f"source '{name}', example {first}: expected a batch, not one value"
            )
        rows = [self._example(name, value, first + row) for row, value in enumerate(values)]
        return concatenate(rows) if rows else objects([])

    def _example(self, name: str, value: Any, number: int) -> Array:
        """One example, as a block."""
        field, declared = self.fields[name], self._spec.get(name)
        place = f"source '{name}', example {number}"
        array = as_array(value, declared, place)
        if array.shape != field.shape and not field.admits(array.shape):
            raise DataprepError(
                f"{place}: expected the shape {shape_text(field.shape)}, but found "
                f"{shape_text(array.shape)}. Put None in the source's `spec` shape where lengths "
                "vary, or pass batched=True if these are batches."
            )
        if array.dtype != field.dtype:
            # Python's own numbers have no width, so they take the field's if they fit it.
            loose = not hasattr(value, "dtype") and (array.dtype.kind in "ST") == (
                field.dtype.kind in "ST"
            )
            exact = field.dtype.kind != "f" or field.dtype.itemsize >= 8 or array.dtype.kind != "f"
            if not ((declared and declared.dtype) or (loose and exact) or not array.size):
                raise DataprepError(
                    f"{place}: expected {field.type_name}, as in the first example, but found "
                    f"{Field(array.dtype).type_name}. Give the source a dtype in `spec`."
                )
            with about(place):
                array = cast(array, field.dtype)
        return objects([array]) if field.ragged else array[np.newaxis]


def _bytes_in(block: Array) -> int:
    if block.dtype.kind in "OT":
        return sum(getattr(each, "nbytes", None) or len(each) for each in block.ravel())
    return block.nbytes


def _iterate(data: Any, batched: bool | None) -> tuple[Iterator[Any], bool]:
    """Fuel's streams and torch's loaders say whether they give batches."""
    if hasattr(data, "get_epoch_iterator"):
        gives_batches = not data.produces_examples
        return data.get_epoch_iterator(as_dict=True), gives_batches if batched is None else batched
    if batched is None:
        batched = isinstance(data, GivesBatches) or getattr(data, "batch_sampler", None) is not None
    if isinstance(data, str | bytes | PathLike) or not isinstance(data, Iterable | Sized):
        raise DataprepError(
            f"expected arrays or an iterable of examples, but found a {type(data).__name__}"
        )
    if not isinstance(data, Iterable):  # A torch dataset need not raise IndexError at its end.
        data = map(partial(getitem, data), range(len(data)))
    return iter(data), batched
