"""Packed and missing values by the CF conventions of netCDF, decoded to the types xarray gives."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table import Array, Column, Mapped
from dataprep.table.combine import Described

SCALING = ("scale_factor", "add_offset")
_MISSING = ("_FillValue", "missing_value")
ATTRIBUTES = (*SCALING, *_MISSING, "_Unsigned", "valid_range", "valid_min", "valid_max")
FLOAT_FILL = 9.969209968386869e36
_NEVER_WRITTEN = {"f4": FLOAT_FILL, "f8": FLOAT_FILL, "i4": -2147483647}
"""netCDF's default fill values, for the types in which no measurement could be mistaken for one."""

_SPELLINGS = {
    "K": "kelvins?|deg(rees?)?_?k",
    "degC": "(deg(rees?)?_?|°)c|(deg(rees?)?_?)?celsius",
    "m": "met(er|re)s?",
    "%": "percent",
}

_WAY_OUT = "To take the values as they are stored, set the format's `mask_and_scale: false`."


def marks_missing(fill: Any) -> bool:
    """Whether the value of an array's unwritten parts is one such as -9999. 0 may be real data."""
    kind = np.asarray(fill).dtype.kind
    return bool((kind == "f" and 999 <= abs(fill) < np.inf) or (kind == "i" and fill <= -999))


def with_units(column: Column, attributes: Mapping[str, Any]) -> Column:
    units = units_of(attributes)
    return Described(column, column.field.replace(units=units)) if units else column


def units_of(attributes: Mapping[str, Any]) -> str | None:
    """The `units` in one spelling, so that files can be compared by them."""
    units = attributes.get("units")
    units = units.decode(errors="replace") if isinstance(units, bytes) else units
    if not isinstance(units, str) or not units.strip() or " since " in units:
        return None
    units = re.sub(r"\*\*|\^", "", " ".join(units.split()))
    units = re.sub(r" ?/ ?([A-Za-z]+)(\d?)", lambda by: f" {by[1]}-{by[2] or 1}", units)
    word = units.lower().replace(" ", "_")
    return next((u for u, others in _SPELLINGS.items() if re.fullmatch(others, word)), units)


def decoded(column: Column, attributes: Mapping[str, Any]) -> Column:
    """`stored * scale_factor + add_offset`, with NaN for each missing value.

    A value is missing if it equals a fill value, or lies outside the valid range.
    """
    stored = column.field.dtype
    if stored.kind not in "iuf" or column.field.ragged:
        return column
    scale, offset = (_number(attributes, name) for name in SCALING)
    marks = [mark for name in _MISSING for mark in _numbers(attributes.get(name, ()))]
    packed = _with_declared_sign(stored, attributes.get("_Unsigned"))
    if scale is not None or offset is not None:
        result = _scaled_type(packed, scale, offset)
    else:
        result = np.promote_types(packed, np.float32) if marks and packed.kind != "f" else packed
    if "_FillValue" not in attributes and (default := _NEVER_WRITTEN.get(stored.str[1:])):
        marks.append(stored.type(default))
    bounds = _valid_range(attributes, stored, packed)
    if result == stored and scale is None and offset is None and not marks and not bounds:
        return column
    decode = _Decode(packed, result, marks, scale, offset, bounds)
    return Mapped(column, decode, column.field.replace(dtype=result))


def same_coordinates(one: Array, other: Array) -> bool:
    """Whether two axes agree, to within a hundredth of a step or the rounding of float32."""
    if one.shape != other.shape or "f" not in (one.dtype.kind, other.dtype.kind):
        return np.array_equal(one, other)
    if not {one.dtype.kind, other.dtype.kind} <= set("iuf"):
        return False
    step = np.abs(np.diff(one.astype(float))).min() if len(one) > 1 else 0
    return np.allclose(one, other, rtol=2e-7, atol=np.nan_to_num(step) / 100, equal_nan=True)


@dataclass(frozen=True)
class _Decode:
    packed: np.dtype[Any]
    """The stored type, made unsigned if `_Unsigned` says so."""
    result: np.dtype[Any]
    marks: list[Any]
    """The values that stand for a missing one."""
    scale: Any
    offset: Any
    bounds: list[tuple[np.ufunc, Any]]
    """Pairs such as (np.less, 0). A value is invalid if any of the comparisons is true."""

    def __call__(self, block: Array) -> Array:
        packed = block.view(self.packed)
        missing = np.zeros(block.shape, bool)
        for mark in self.marks:
            missing |= (block == mark) | (packed == mark)
        values = packed.astype(self.result)
        if self.scale is not None:
            values *= self.scale
        if self.offset is not None:
            values += self.offset
        for beyond, bound in self.bounds:
            # CF gives bounds in packed units, but a float bound on integers must be unpacked.
            unpacked = bound.dtype.kind == "f" and self.packed.kind != "f"
            missing |= beyond(values if unpacked else packed, bound)
        if self.scale is None and self.offset is None and self.result != self.packed:
            _require_exact(packed, missing)
        if missing.any():
            if self.result.kind != "f":
                raise DataprepError(
                    f"{packed[missing][0]} is outside its valid range or was never written, and "
                    f"{self.result} has no NaN to mark it with. {_WAY_OUT}"
                )
            values[missing] = np.nan
        return values


def _valid_range(
    attributes: Mapping[str, Any], stored: np.dtype[Any], packed: np.dtype[Any]
) -> list[tuple[np.ufunc, Any]]:
    both = _numbers(attributes.get("valid_range", ()))
    if len(both) == 2:
        lows, highs = both[:1], both[1:]
    else:
        lows, highs = (
            _numbers(attributes.get(name, ()))[:1] for name in ("valid_min", "valid_max")
        )

    def as_packed(bound: Any) -> Any:
        if bound.dtype == stored:
            return bound.view(packed)
        return packed.type(bound) if packed.kind == "f" else bound

    return [(np.less, as_packed(low)) for low in lows] + [
        (np.greater, as_packed(high)) for high in highs
    ]


def _require_exact(integers: Array, missing: Array) -> None:
    if integers.itemsize == 8 and (((integers > 2**53) | (integers < -(2**53))) & ~missing).any():
        raise DataprepError(
            f"marking missing values as NaN would round its integers beyond 2**53. {_WAY_OUT}"
        )


def _numbers(attribute: Any) -> list[Any]:
    """Without NaN, which is already what a missing value becomes."""
    values = np.ravel(attribute)
    return list(values[values == values]) if values.dtype.kind in "iuf" else []


def _number(attributes: Mapping[str, Any], name: str) -> Any:
    if name not in attributes:
        return None
    if len(numbers := _numbers(attributes[name])) != 1:
        raise DataprepError(f"its `{name}` is not one number. {_WAY_OUT}")
    return numbers[0]


def _with_declared_sign(stored: np.dtype[Any], unsigned: Any) -> np.dtype[Any]:
    """Classic netCDF has signed integers only, so an attribute says which are really unsigned."""
    word = unsigned.decode(errors="replace") if isinstance(unsigned, bytes) else str(unsigned)
    kind = {"true": "u", "false": "i"}.get(word)
    return np.dtype(f"{kind}{stored.itemsize}") if kind and stored.kind != "f" else stored


def _scaled_type(packed: np.dtype[Any], scale: Any, offset: Any) -> np.dtype[Any]:
    """float32 where the attributes are, unless it would lose the digits of the packed values."""
    single = scale is not None and all(
        number.dtype == np.float32 for number in (scale, offset) if number is not None
    )
    wide_integers = packed.kind != "f" and packed.itemsize == 4 and offset is not None
    return np.dtype(np.float32 if single and not wide_integers else np.float64)
