"""Sources made of columns that come with types, as those of Parquet and JSON do."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError, warn
from dataprep.formats.contract import Want
from dataprep.formats.inference import with_bad
from dataprep.formats.select import Chosen
from dataprep.table import TEXT, Array, Field, Reject, cast, objects

MAX_DEPTH = 30
MIXED = (
    "in one type with those above. To keep text and numbers together, or integers of any size, "
    "give the source `dtype: str`."
)
Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Values:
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


def take_apart(column: pa.Array, place: Callable[[int], str], allow_missing: bool) -> Values:
    rows = len(column)
    owners = np.arange(rows)
    shapes = np.empty((rows, 0), np.int64)
    bad: dict[int, str] = {}
    while (lists := _as_lists(column := _plain(column))) is not None:
        if shapes.shape[1] == MAX_DEPTH:
            raise DataprepError(
                f"{place(owners[0])}: lists nest past the limit of {MAX_DEPTH} levels"
            )
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        shape = np.full(rows, -1)
        shape[owners] = lengths
        bad |= dict.fromkeys(
            owners[shape[owners] != lengths].tolist(), "its lists differ in length"
        )
        bad |= dict.fromkeys(owners[_nulls(lists)].tolist(), "a list is missing")
        shapes = np.column_stack([shapes, shape])
        column, owners = lists.flatten(), owners.repeat(lengths)
    if not allow_missing:
        bad |= dict.fromkeys(owners[_nulls(column)].tolist(), "the value is missing")
    reasons = {row: f"{place(row)}: {reason}" for row, reason in bad.items()}
    return Values(column, shapes, owners.searchsorted(np.arange(rows), "right"), reasons, place)


def _nulls(column: pa.Array) -> Array:
    return np.asarray(column.is_null().to_numpy(zero_copy_only=False))


def _plain(column: pa.Array) -> pa.Array:
    if isinstance(column, pa.ExtensionArray):
        return column.storage
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _as_lists(column: pa.Array) -> pa.Array | None:
    """The column as lists, if it holds lists or bytes."""
    if isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return column
    if "binary" not in str(column.type).partition("<")[0]:
        return None
    column = column.cast(pa.large_binary())
    valid, offsets, data = column.buffers()
    octets = pa.array(np.frombuffer(data or b"", np.uint8))
    lists = pa.large_list(pa.uint8())
    return pa.Array.from_buffers(
        lists, len(column), [valid, offsets], offset=column.offset, children=[octets]
    )


def _dtype(values: Values) -> np.dtype[Any] | None:
    """None if there are only nulls. Dates, times and decimals are text, which loses nothing."""
    kind = values.flat.type
    if pa.types.is_null(kind):
        return None
    if pa.types.is_nested(kind):
        raise DataprepError(f"{values.place(0)}: values of type {kind} cannot be stored")
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.dtype(str(kind).replace("halffloat", "e").replace("float", "f"))
    return TEXT


class ArrowConverter:
    def __init__(self, columns: Chosen, want: Want, reject: Reject) -> None:
        shape, dtype = columns.shape, want.dtype
        self._names, self._quiet = columns.names, want.quiet
        self._width, self._reject = shape, reject
        self._as_text = dtype == "str"
        self._declared = None if dtype in (None, "str") else np.dtype(dtype)
        self._dtypes: dict[int, np.dtype[Any]] = {}
        self._depths: dict[int, int] = {}
        self._shape: Shape | None = None
        # By depth, since a run of nulls may turn out to stand for lists, which are bad examples.
        self._missing: Counter[int] = Counter()
        self._first_missing: dict[int, str] = {}

    def learn(self, columns: list[Values]) -> None:
        for at, values in enumerate(columns):
            if values.depth and self._width:
                raise DataprepError(f"{values.place(0)} holds lists, so select it on its own")
            valid = np.ones(len(values.ends), bool)
            valid[list(values.bad)] = False
            if (dtype := _dtype(values)) is not None:
                self._widen(at, TEXT if self._as_text else dtype, values)
            if valid.any() and (dtype is not None or values.depth):
                self._stretch(values.shapes[valid])
            if values.flat.null_count:
                nulls = np.flatnonzero(_nulls(values.flat))
                rows = values.ends.searchsorted(nulls, "right")
                if len(rows := rows[valid[rows]]):
                    self._missing[values.depth] += len(rows)
                    self._first_missing.setdefault(values.depth, values.place(rows[0]))

    def _widen(self, at: int, dtype: np.dtype[Any], values: Values) -> None:
        known = self._dtypes.setdefault(at, dtype)
        depth = self._depths.setdefault(at, values.depth)
        if (known == TEXT) != (dtype == TEXT) or depth != values.depth:
            raise DataprepError(f"{values.place(0)}: from here, the values do not fit {MIXED}")
        self._dtypes[at] = np.result_type(known, dtype)

    def _stretch(self, shapes: Array) -> None:
        longest = shapes.max(axis=0)
        even = ((shapes == longest) | (shapes < 0)).all(axis=0) & (longest >= 0)
        shape = tuple(int(n) if same else None for n, same in zip(longest, even, strict=True))
        pairs = zip_longest(shape if self._shape is None else self._shape, shape)
        self._shape = tuple(old if old == new else None for old, new in pairs)

    def plan(self) -> tuple[Field, object]:
        dtypes = set(self._dtypes.values()) or {np.dtype(np.float64)}
        dtype = TEXT if TEXT in dtypes or self._as_text else np.result_type(*dtypes)
        if self._missing[len(self._shape or ())] and dtype.kind in "biu":
            dtype = np.dtype(np.float64)
        shape = self._width or self._shape or ()
        return Field(dtype, shape, columns=self._names), tuple(self._dtypes.items())

    def convert(self, columns: list[Values]) -> Array:
        field, _ = self.plan()
        bad = {row: reason for values in columns for row, reason in values.bad.items()}
        flats = [self._flat(at, values, field.dtype) for at, values in enumerate(columns)]
        for values, flat in zip(columns, flats, strict=True):
            bad = self._misfits(values, flat) | bad
        values, flat = columns[0], flats[0]
        if not self._width and values.depth < len(field.shape):  # Nulls where lists belong.
            rows = np.flatnonzero(np.diff(values.ends, prepend=0)).tolist()
            bad = {row: f"{values.place(row)}: a list is missing" for row in rows} | bad
        if self._width:
            block = np.stack(flats, axis=1)
        elif field.ragged or bad:
            shapes = np.maximum(values.shapes, 0).tolist()
            parts = zip(np.split(flat, values.ends[:-1]), shapes, strict=False)
            block = objects(
                [None if i in bad else _row(*own, field) for i, own in enumerate(parts)]
            )
        else:
            block = flat.reshape(len(values.ends), *field.fixed_shape)
        return with_bad(block, bad, self._reject)

    def _flat(self, at: int, values: Values, dtype: np.dtype[Any]) -> Array:
        flat = values.flat
        if dtype == TEXT:
            numeric = self._dtypes.get(at, TEXT) != TEXT
            if numeric and pa.types.is_boolean(flat.type):
                flat = flat.cast(pa.int8())
            if pa.types.is_floating(flat.type) and numeric:
                flat = flat.cast(pa.float64())  # Spell out the value that a float32 really holds.
            text = flat.cast(pa.large_string()).fill_null("nan" if numeric else "")
            return np.array(text.to_pylist(), TEXT)
        present = flat.drop_null().to_numpy(zero_copy_only=False)
        try:
            present = cast(present, dtype) if len(present) else np.empty(0, dtype)
        except DataprepError as error:
            raise DataprepError(
                f"{values.place(0)} or below: an integer is too large to stay exact among "
                "fractions or missing values. Select it on its own, with `dtype: str` if need be."
            ) from error
        if not flat.null_count:
            return present
        result = np.full(len(flat), np.nan if dtype.kind == "f" else 0, dtype)
        result[~_nulls(flat)] = present
        return result

    def _misfits(self, values: Values, flat: Array) -> dict[int, str]:
        """The rows that the declared type cannot hold. Only here is their column still known."""
        if self._declared is None or (self._declared.kind == "f" and flat.dtype != TEXT):
            return {}
        try:
            cast(flat, self._declared)
        except DataprepError:
            reasons = {}
            for row, part in enumerate(np.split(flat, values.ends[:-1])):
                try:
                    cast(part, self._declared)
                except DataprepError as error:
                    reasons[row] = f"{values.place(row)}: {error}"
            return reasons
        return {}

    def conclude(self) -> None:
        if (count := self._missing[depth := len(self._shape or ())]) and not self._quiet:
            became = "empty text" if set(self._dtypes.values()) == {TEXT} else "NaN"
            warn(
                f"{self._first_missing[depth]}: the missing value became {became} "
                f"({count:,} missing in all)"
            )


def _row(flat: Array, shape: list[int], field: Field) -> Any:
    """Empty lists may have been nested less deeply than the lists that came after them."""
    return flat.reshape(shape + [0] * (len(field.shape) - len(shape)))[()]
