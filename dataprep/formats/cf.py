"""Packed and missing values by the CF conventions of netCDF, decoded to the types xarray gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table import Array, Column, Mapped

SCALING = ("scale_factor", "add_offset")
_MISSING = ("_FillValue", "missing_value")
ATTRIBUTES = (*SCALING, *_MISSING, "_Unsigned", "valid_range", "valid_min", "valid_max")
FLOAT_FILL = 9.969209968386869e36
_NEVER_WRITTEN = {"f4": FLOAT_FILL, "f8": FLOAT_FILL, "i4": -2147483647}
"""netCDF's default fill values, for the types in which no measurement could be mistaken for one."""

_WAY_OUT = "To take the values as they are stored, set the format's `mask_and_scale: false`."


def decoded(column: Column, attributes: Mapping[str, Any]) -> Column:
    """`stored * scale_factor + add_offset`, with NaN for each missing value.

    A value is missing if it equals a fill value, or lies outside the valid range.
    """
    stored = column.field.dtype
    if stored.kind not in "iuf" or column.field.ragged:
        return column
    scale, offset = (_number(attributes, name) for name in SCALING)
    marks = [mark for name in _MISSING for mark in _numbers(attributes.get(name, ()))]
    meant = _signed_as_meant(stored, attributes.get("_Unsigned"))
    if scale is not None or offset is not None:
        result = _scaled_type(meant, scale, offset)
    else:
        result = np.promote_types(meant, np.float32) if marks and meant.kind != "f" else meant
    if "_FillValue" not in attributes and (default := _NEVER_WRITTEN.get(stored.str[1:])):
        marks.append(stored.type(default))
    bounds = _valid_range(attributes, stored, meant)
    if result == stored and scale is None and offset is None and not marks and not bounds:
        return column
    decode = _Decode(meant, result, marks, scale, offset, bounds)
    return Mapped(column, decode, column.field.replace(dtype=result))


@dataclass(frozen=True)
class _Decode:
    meant: np.dtype[Any]
    result: np.dtype[Any]
    marks: list[Any]
    """The values that stand for a missing one."""
    scale: Any
    offset: Any
    bounds: list[tuple[np.ufunc, Any]]
    """Each comparison that an invalid value meets, and the number that it is compared with."""

    def __call__(self, block: Array) -> Array:
        meant = block.view(self.meant)
        missing = np.zeros(block.shape, bool)
        for mark in self.marks:
            missing |= (block == mark) | (meant == mark)
        values = meant.astype(self.result)
        if self.scale is not None:
            values *= self.scale
        if self.offset is not None:
            values += self.offset
        for beyond, bound in self.bounds:
            # The conventions give it in packed units, but a fraction can only be an unpacked one.
            unpacked = bound.dtype.kind == "f" and self.meant.kind != "f"
            missing |= beyond(values if unpacked else meant, bound)
        if self.scale is None and self.offset is None and self.result != self.meant:
            _require_exact(meant, missing)
        if missing.any():
            if self.result.kind != "f":
                raise DataprepError(
                    f"{meant[missing][0]} is outside its valid range or was never written, and "
                    f"{self.result} has no NaN to mark it with. {_WAY_OUT}"
                )
            values[missing] = np.nan
        return values


def _valid_range(
    attributes: Mapping[str, Any], stored: np.dtype[Any], meant: np.dtype[Any]
) -> list[tuple[np.ufunc, Any]]:
    both = _numbers(attributes.get("valid_range", ()))
    if len(both) == 2:
        lows, highs = both[:1], both[1:]
    else:
        lows, highs = (
            _numbers(attributes.get(name, ()))[:1] for name in ("valid_min", "valid_max")
        )

    def as_meant(bound: Any) -> Any:
        if bound.dtype == stored:
            return bound.view(meant)
        return meant.type(bound) if meant.kind == "f" else bound

    return [(np.less, as_meant(low)) for low in lows] + [
        (np.greater, as_meant(high)) for high in highs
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


def _signed_as_meant(stored: np.dtype[Any], unsigned: Any) -> np.dtype[Any]:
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
