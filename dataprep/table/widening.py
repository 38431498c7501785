"""The type of an array to which one more number is added, such as a separator or padding."""

from typing import Any

import numpy as np

from dataprep.errors import DataprepError


def widened(dtype: np.dtype[Any], value: float) -> np.dtype[Any]:
    """`dtype` if it holds `value`, or else the smallest type of whole numbers that holds both."""
    if dtype.kind in "fc":
        return dtype
    if float(value).is_integer():
        lowest, highest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        if lowest <= value <= highest:
            return dtype
        wider = np.result_type(dtype, np.min_scalar_type(int(value)))
        if wider.kind in "iu":
            return wider
    raise DataprepError(f"{value} cannot be put among values of type {dtype}")
