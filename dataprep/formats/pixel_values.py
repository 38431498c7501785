"""Pixels that hold no data, grey that counts down from white, and values that need a scale.

Images, TIFF stacks and DICOM share the options for these.
"""

from typing import Any, Literal

import numpy as np
from pydantic import FiniteFloat

from dataprep.errors import NeverSkippedError
from dataprep.formats.each_file import MismatchError
from dataprep.table import Array

NoData = Literal["keep", "nan"] | FiniteFloat
WhiteAtZero = Literal["invert", "keep"]
Scaling = tuple[tuple[float, float], ...]
"""A scale and an offset for each band, which have not been applied."""
PIXEL_OPTIONS = ("nodata", "white_at_zero", "unscale")


def format_scaling(scaling: Scaling) -> str:
    return str(list(scaling) or "none")


def require_same_scaling(scaling: Scaling, first: Scaling) -> None:
    if scaling != first:
        raise MismatchError(
            f"its bands have the scale and offset {format_scaling(scaling)}, but the first file's "
            f"have {format_scaling(first)}. To apply them, set the format's `unscale: true`."
        )


def filled_type(dtype: np.dtype[Any], nodata: NoData | None) -> np.dtype[Any]:
    """A type that holds both the values and what `nodata` puts in the gaps."""
    if nodata is None or nodata == "keep" or dtype.kind in "fc":
        return dtype
    if nodata != "nan" and dtype.kind in "iu" and nodata == int(nodata):
        limits = np.iinfo(dtype)
        if limits.min <= nodata <= limits.max:
            return dtype
    return np.promote_types(dtype, np.float32)


def filled(values: Array, missing: Array | None, nodata: NoData | None, *, floats: bool) -> Array:
    """`floats` is whether the file stores floats, in which NaN is the usual mark for a gap."""
    dtype = filled_type(values.dtype, nodata)
    if missing is None or nodata == "keep" or not missing.any():
        return values.astype(dtype, copy=False)
    if nodata is None and not floats:
        raise NeverSkippedError(
            f"it marks {np.count_nonzero(missing):,} values as no data, and stores "
            f"{values[missing][0]:g} in the first. Set the format's `nodata: nan` to make them "
            "missing, a number such as `nodata: 0` to put that there, or `nodata: keep`."
        )
    values = values.astype(dtype)
    values[missing] = np.nan if nodata in (None, "nan") else nodata
    return values


def inverted(values: Array, bits: int) -> Array:
    """The negative of integers that have this many bits."""
    if values.dtype.kind == "u":
        return np.asarray(values.dtype.type(2**bits - 1) - values)
    return ~values
