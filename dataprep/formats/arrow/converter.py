"""Finds the one type and shape that fit a source's Arrow columns, and converts them to it."""

from collections import Counter
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats.arrow.values import ArrowValues, nulls
from dataprep.formats.contract import Want
from dataprep.formats.select import Chosen, fold
from dataprep.table import TEXT, Array, Field, Reject, cast, objects
from dataprep.table.blocks import as_array_type, with_bad
from dataprep.table.cast import KEEP_OR_ROUND
from dataprep.table.encoded_texts import EncodedTexts
from dataprep.table.typed_rows import TypedRows

MIXED = (
    "in one type with those above. To keep text and numbers together, or integers of any size, "
    "give the source `dtype: str`."
)
_FLOAT = np.dtype(np.float64)
Shape = tuple[int | None, ...]


def _dtype(values: ArrowValues) -> np.dtype[Any] | None:
    """None if there are only nulls. Dates, times and decimals are text, which loses nothing."""
    kind = values.flat.type
    if pa.types.is_null(kind):
        return None
    if pa.types.is_struct(kind):
        raise DataprepError(
            f"{values.place(0)} holds objects. Select one of their fields, by adding "
            f"{listing(f'.{field.name}' for field in kind)} to its name."
        )
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        raise DataprepError(f"{values.place(0)}: values of type {kind} cannot be stored")
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.dtype(str(kind).replace("halffloat", "e").replace("float", "f"))
    return TEXT


class ArrowConverter:
    def __init__(self, columns: Chosen, want: Want, reject: Reject) -> None:
        shape, dtype = columns.shape, want.dtype
        self._names, self._typed = columns.names, want.typed
        self._quiet = want.quiet or {*map(fold, columns.names)} <= want.filtered
        self._width, self._reject = shape, reject
        self._as_text = dtype == "str"
        self._declared = None if dtype in (None, "str") else np.dtype(dtype)
        self._known_text = {at for at, name in enumerate(columns.names) if fold(name) in want.text}
        self._dtypes: dict[int, np.dtype[Any]] = dict.fromkeys(self._known_text, TEXT)
        self._depths: dict[int, int] = {}
        self._duration_units: dict[int, str] = {}
        self._least = self._greatest = 0
        """The range of the integers so far, which decides whether uint64 can hold them all."""
        self._shape: Shape | None = None
        # By depth, since a run of nulls may turn out to stand for lists, which are bad examples.
        self._missing: Counter[int] = Counter()
        self._first_missing: dict[int, str] = {}
        self._with_gaps: set[int] = set()

    def learn(self, columns: list[ArrowValues]) -> None:
        for at, values in enumerate(columns):
            if values.depth and self._width:
                raise DataprepError(f"{values.place(0)} holds lists, so select it on its own")
            valid = np.ones(len(values.ends), bool)
            valid[list(values.bad)] = False
            if (dtype := _dtype(values)) is not None:
                if self._typed and self._width and pa.types.is_decimal(values.flat.type):
                    dtype = _FLOAT  # Steps have to know it from a column of words.
                self._widen(at, TEXT if self._as_text or at in self._known_text else dtype, values)
            if valid.any() and (dtype is not None or values.depth):
                self._stretch(values.shapes[valid])
            if values.flat.null_count:
                rows = values.ends.searchsorted(np.flatnonzero(nulls(values.flat)), "right")
                if len(rows := rows[valid[rows]]):
                    self._with_gaps.add(at)
                    self._missing[values.depth] += len(rows)
                    self._first_missing.setdefault(values.depth, values.place(rows[0]))

    def _widen(self, at: int, dtype: np.dtype[Any], values: ArrowValues) -> None:
        known = self._dtypes.setdefault(at, dtype)
        depth = self._depths.setdefault(at, values.depth)
        if (known == TEXT) != (dtype == TEXT) or depth != values.depth:
            raise DataprepError(f"{values.place(0)}: from here, the values do not fit {MIXED}")
        kind = values.flat.type
        if (
            pa.types.is_duration(kind)
            and self._duration_units.setdefault(at, kind.unit) != kind.unit
        ):
            raise DataprepError(
                f"{values.place(0)}: its durations count {kind.unit}, but those of an earlier "
                f"file count {self._duration_units[at]}. Save the files with one unit."
            )
        if dtype.kind in "iu":
            bounds = pc.min_max(values.flat).as_py()
            self._least = min(self._least, bounds["min"] or 0)
            self._greatest = max(self._greatest, bounds["max"] or 0)
        self._dtypes[at] = known if known == dtype else self._common({known, dtype})

    def _common(self, dtypes: set[np.dtype[Any]]) -> np.dtype[Any]:
        """numpy joins signed integers and uint64 as float64, which would round large ones."""
        common = np.result_type(*dtypes)
        whole = all(dtype.kind in "biu" for dtype in dtypes)
        if not (whole and common.kind == "f" and self._greatest > 2**53):
            return common
        return np.dtype(np.int64 if self._least < 0 else np.uint64)

    def _stretch(self, shapes: Array) -> None:
        longest = shapes.max(axis=0)
        even = ((shapes == longest) | (shapes < 0)).all(axis=0) & (longest >= 0)
        self._admit(tuple(int(n) if same else None for n, same in zip(longest, even, strict=True)))

    def _admit(self, shape: Shape) -> None:
        pairs = zip_longest(shape if self._shape is None else self._shape, shape)
        self._shape = tuple(old if old == new else None for old, new in pairs)

    def learnt(self) -> Any:
        by_column = self._dtypes, self._depths, self._duration_units
        missing = self._missing, self._first_missing, self._with_gaps
        return *by_column, self._least, self._greatest, self._shape, *missing

    def absorb(self, learnt: Any) -> bool:
        dtypes, depths, units, least, greatest, shape, missing, first_missing, with_gaps = learnt
        self._least, self._greatest = min(self._least, least), max(self._greatest, greatest)
        for at, dtype in dtypes.items():
            if (known := self._dtypes.setdefault(at, dtype)) != dtype:
                # What uint64 makes with another type depends on the values before it.
                if {known, dtype} & {TEXT, np.dtype(np.uint64)}:
                    return False
                self._dtypes[at] = self._common({known, dtype})
        if shape is not None:
            self._admit(shape)
        self._missing += missing
        self._first_missing = first_missing | self._first_missing
        self._with_gaps |= with_gaps
        return all(self._depths.setdefault(at, n) == n for at, n in depths.items()) and all(
            self._duration_units.setdefault(at, unit) == unit for at, unit in units.items()
        )

    def plan(self) -> tuple[Field, object]:
        dtypes = set(self._dtypes.values()) or {np.dtype(np.float64)}
        dtype = TEXT if TEXT in dtypes or self._as_text else self._common(dtypes)
        if self._missing[len(self._shape or ())] and dtype.kind in "biu":
            dtype = np.dtype(np.float64)
        shape = self._width or self._shape or ()
        field = Field(dtype, shape, columns=self._names)
        if self._width:
            types = [self._column_dtype(at) for at in range(self._width[0])]
            field = field.replace(marks=tuple("" if each == TEXT else "." for each in types))
            field = field.with_types(types) if self._typed and not self._as_text else field
        return field, tuple(self._dtypes.items())

    def _column_dtype(self, at: int) -> np.dtype[Any]:
        dtype = self._dtypes.get(at, _FLOAT)
        return _FLOAT if at in self._with_gaps and dtype.kind in "biu" else dtype

    def convert(self, columns: list[ArrowValues]) -> Array:
        field, _ = self.plan()
        bad = {row: reason for values in columns for row, reason in values.bad.items()}
        if not (field.shape or bad) and self._declared is None and _is_text(columns[0].flat):
            return as_array_type(_encoded(columns[0]))
        types = field.types or [field.dtype] * len(columns)
        flats = [self._flat(at, values, types[at]) for at, values in enumerate(columns)]
        for values, flat in zip(columns, flats, strict=True):
            bad = self._misfits(values, flat) | bad
        values, flat = columns[0], flats[0]
        if not self._width and values.depth < len(field.shape):  # Nulls where lists belong.
            rows = np.flatnonzero(np.diff(values.ends, prepend=0)).tolist()
            bad = {row: f"{values.place(row)}: a list is missing" for row in rows} | bad
        if field.types:
            block = as_array_type(TypedRows.of(*flats))
        elif self._width:
            block = np.stack(flats, axis=1)
        elif field.ragged or bad:
            shapes = values.shapes.tolist()
            parts = zip(np.split(flat, values.ends[:-1]), shapes, strict=False)
            block = objects(
                [None if i in bad else _row(*part, field) for i, part in enumerate(parts)]
            )
        else:
            block = flat.reshape(len(values.ends), *field.fixed_shape)
        return with_bad(block, bad, self._reject)

    def _flat(self, at: int, values: ArrowValues, dtype: np.dtype[Any]) -> Array:
        flat = values.flat
        if flat.type == pa.float32() and self._dtypes.get(at) == _FLOAT and not values.depth:
            flat = flat.cast(pa.string()).cast(pa.float64())  # So 0.7 equals another file's 0.7.
        if dtype == TEXT:
            numeric = self._dtypes.get(at, TEXT) != TEXT
            if numeric and pa.types.is_boolean(flat.type):
                flat = flat.cast(pa.int8())
            if pa.types.is_floating(flat.type) and numeric:
                flat = flat.cast(pa.float64())  # Show the value that a float32 really holds.
            text = flat.cast(pa.large_string()).fill_null("nan" if numeric else "")
            try:
                return np.array(text.to_pylist(), TEXT)
            except UnicodeDecodeError as error:
                raise DataprepError(f"{values.place(0)} or below: it is not UTF-8 text") from error
        if pa.types.is_decimal(flat.type):
            flat = flat.cast(pa.string()).cast(pa.float64())  # Arrow's own cast may be a digit off.
        present = flat.drop_null().to_numpy(zero_copy_only=False)
        if dtype.kind == "f" and self._dtypes.get(at, _FLOAT).kind in "iu":
            self._require_unrounded(values, present)
        try:
            present = cast(present, dtype) if len(present) else np.empty(0, dtype)
        except DataprepError as error:
            raise DataprepError(
                f"{values.place(0)} or below: an integer is too large to stay exact among "
                "fractions, negative numbers or missing values. Select it on its own, with "
                "`dtype: str` if need be."
            ) from error
        if not flat.null_count:
            return present
        result = np.full(len(flat), np.nan if dtype.kind == "f" else 0, dtype)
        result[~nulls(flat)] = present
        return result

    def _require_unrounded(self, values: ArrowValues, whole: Array) -> None:
        """Among fractions or gaps they become floats, which the last cast would freely round."""
        if self._declared is None or self._declared.kind != "f" or self._declared == _FLOAT:
            return
        try:
            cast(whole, self._declared)
        except DataprepError as error:
            raise DataprepError(
                f"{values.place(0)} or below: a whole number would be rounded in "
                f"{self._declared}. {KEEP_OR_ROUND}"
            ) from error

    def _misfits(self, values: ArrowValues, flat: Array) -> dict[int, str]:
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


def _is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string()) and not cells.null_count


def _encoded(values: ArrowValues) -> Any:
    """The spill takes Arrow's bytes as they are, so no Python string is made of them."""
    cells = values.flat.cast(pa.large_string())
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid as error:
        raise DataprepError(f"{values.place(0)} or below: it is not UTF-8 text") from error
    return EncodedTexts.from_arrow(cells)


def _row(flat: Array, shape: list[int], field: Field) -> Any:
    """An empty list does not show the axes below it, so they take the field's lengths."""
    shown = tuple(length for length in shape if length >= 0)
    return flat.reshape(shown + field.fixed_shape[len(shown) :])[()]
