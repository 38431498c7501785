"""Minimum, maximum, mean and standard deviation, from pieces that can be pooled in any order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dataprep.report.model import Numbers
from dataprep.table import Array

Moments = Array
"""A record for each channel, of the type that `_record` gives."""

PIECE_VALUES = 1 << 19
"""Copies of this size stay in the cache, and are reused instead of asked of the system."""


def measure(values: Array) -> list[Moments]:
    """The moments of each piece of an array of shape (channels, values), ready to pool."""
    step = max(PIECE_VALUES // len(values), 1)
    starts = range(0, values.shape[1], step)
    return [_measure_piece(values[:, start : start + step]) for start in starts]


def pool(parts: Sequence[Moments] | Moments) -> Moments:
    """Combine along the first axis. Deviations are taken from means, so nothing cancels."""
    parts = np.asarray(parts, parts[0].dtype)
    pooled = np.empty(parts.shape[1:], parts.dtype)
    for name in ("finite", "nan", "inf"):
        pooled[name] = parts[name].sum(axis=0)
    pooled["min"], pooled["max"] = parts["min"].min(axis=0), parts["max"].max(axis=0)
    weights = parts["finite"] / np.maximum(pooled["finite"], 1)
    pooled["mean"] = (weights * parts["mean"]).sum(axis=0)
    root = np.sqrt(weights)
    spreads = np.hypot(root * parts["std"], root * parts["mean"] - root * pooled["mean"])
    pooled["std"] = np.hypot.reduce(spreads, axis=0)
    return pooled


def numbers(moments: Moments) -> Numbers:
    """One channel's moments as plain Python values."""
    nan, inf = int(moments["nan"]), int(moments["inf"])
    if not moments["finite"]:
        return Numbers(nan=nan, inf=inf)
    kind = float if moments["min"].dtype.kind == "f" else int
    low, high = kind(moments["min"]), kind(moments["max"])
    if low == high:  # Rounding would give a constant a tiny spread, which someone will divide by.
        return Numbers(low, high, float(low), 0.0, nan, inf)
    return Numbers(low, high, float(moments["mean"]), float(moments["std"]), nan, inf)


@cache
def _record(dtype: np.dtype[Any]) -> np.dtype[Any]:
    names = ["finite", "nan", "inf", "min", "max", "mean", "std"]
    return np.dtype({"names": names, "formats": ["i8", "i8", "i8", dtype, dtype, "f8", "f8"]})


def _measure_piece(values: Array) -> Moments:
    moments = np.zeros(len(values), _record(values.dtype))
    moments["finite"] = values.shape[1]
    moments["min"], moments["max"] = values.min(axis=1), values.max(axis=1)
    if values.dtype == np.uint8:
        moments["mean"], moments["std"] = _spread_of_bytes(values)
        return moments
    wide = values.astype(np.float64)
    absent = None
    if not np.isfinite([moments["min"], moments["max"]]).all():
        absent = ~np.isfinite(values)
        moments["nan"] = np.isnan(values).sum(axis=1)
        moments["inf"] = absent.sum(axis=1) - moments["nan"]
        moments["finite"] -= moments["nan"] + moments["inf"]
        moments["min"] = np.where(absent, np.inf, values).min(axis=1)
        moments["max"] = np.where(absent, -np.inf, values).max(axis=1)
        wide[absent] = 0
    # Squares of float64 values can overflow. Scaling by a power of two loses nothing.
    scale = np.ldexp(1.0, np.frexp(np.maximum(wide.max(axis=1), -wide.min(axis=1)))[1] - 1)
    wide /= scale[:, np.newaxis]
    count = np.maximum(moments["finite"], 1)
    mean = wide.sum(axis=1) / count
    wide -= mean[:, np.newaxis]
    if absent is not None:
        wide[absent] = 0
    moments["mean"] = scale * mean
    moments["std"] = scale * np.sqrt(np.einsum("ij,ij->i", wide, wide) / count)
    return moments


def _spread_of_bytes(values: Array) -> tuple[Array, Array]:
    """Mean and deviation from exact integer sums, which for images is several times faster."""
    channels, count = values.shape
    # Narrow types add fastest, and 256 bytes cannot overflow 16 bits, nor their squares 32.
    runs = np.zeros((channels, 256, -(-count // 256)), np.uint16)
    runs.reshape(channels, -1)[:, :count] = values
    total = runs.sum(axis=1, dtype=np.uint16).sum(axis=1, dtype=np.int64)
    runs *= runs
    squares = runs.sum(axis=1, dtype=np.uint32).sum(axis=1, dtype=np.int64)
    return total / count, np.sqrt(count * squares - total * total) / count
