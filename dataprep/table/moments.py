"""Counts, extremes, mean and standard deviation of values that come a piece at a time.

Steps learn their statistics from these, so the order of the sums is part of the promise that a
recipe keeps giving the same rows: another order would change the last digit.
"""

from dataclasses import dataclass

import numpy as np

from dataprep.table.blocks import Array

_SMALLEST_FLOAT = np.finfo(np.float64).tiny
_RUNS_AT_ONCE = 1024
"""Few enough to stay in the processor's cache, and enough for numpy to release the GIL."""


@dataclass
class Moments:
    """Each array has an entry for each channel. NaN and infinities are counted, and left out."""

    finite: Array
    nan: Array
    inf: Array
    low: Array
    high: Array
    scale: Array
    """A power of two near the largest value. Dividing by it loses no digit, and keeps squares from
    overflowing."""
    scaled_mean: Array
    scaled_squares: Array
    """The sum of the squared deviations from the mean, of the values divided by `scale`."""

    @classmethod
    def of(cls, values: Array) -> "Moments":
        """Measure an array of shape (channels, values) that is not empty."""
        low, high = values.min(axis=1), values.max(axis=1)
        finite = np.full(len(values), values.shape[1])
        nan = inf = np.zeros(len(values), np.int64)
        if values.dtype == np.uint8:
            return cls(finite, nan, inf, low, high, np.ones(len(values)), *_sum_bytes(values))

        left_out = None
        if not (np.isfinite(low) & np.isfinite(high)).all():
            left_out = ~np.isfinite(values)
            nan = np.isnan(values).sum(axis=1)
            inf = left_out.sum(axis=1) - nan
            finite -= nan + inf
            low = np.where(left_out, np.inf, values).min(axis=1)
            high = np.where(left_out, -np.inf, values).max(axis=1)
        largest = np.maximum(high, -low.astype(np.float64), dtype=np.float64)
        scale = np.ldexp(0.5, np.frexp(np.maximum(largest, _SMALLEST_FLOAT))[1])

        work = values.astype(np.float64)
        if left_out is not None:
            work[left_out] = 0
        work /= scale[:, np.newaxis]
        mean = work.sum(axis=1) / np.maximum(finite, 1)
        work -= mean[:, np.newaxis]
        if left_out is not None:
            work[left_out] = 0
        work *= work
        return cls(finite, nan, inf, low, high, scale, mean, work.sum(axis=1))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of values, by the pairwise update of Chan, Golub and LeVeque."""
        finite = self.finite + other.finite
        scale = np.maximum(self.scale, other.scale)
        mean, squares = self._rescaled(scale)
        other_mean, other_squares = other._rescaled(scale)
        gap, share = other_mean - mean, other.finite / np.maximum(finite, 1)
        return Moments(
            finite,
            self.nan + other.nan,
            self.inf + other.inf,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            scale,
            mean + gap * share,
            squares + other_squares + gap**2 * self.finite * share,
        )

    def across_channels(self) -> "Moments":
        """The moments of all the values, as one channel."""
        half, odd = divmod(len(self.finite), 2)
        if not half:
            return self
        merged = self._channels(0, half).merge(self._channels(half, 2 * half)).across_channels()
        return merged.merge(self._channels(2 * half, None)) if odd else merged

    # Rounding would give a constant channel a tiny deviation, which someone would divide by.
    @property
    def mean(self) -> Array:
        return np.where(self.low == self.high, self.low, self.scaled_mean * self.scale)

    @property
    def std(self) -> Array:
        scaled = np.sqrt(self.scaled_squares / np.maximum(self.finite, 1))
        return np.where(self.low == self.high, 0, scaled * self.scale)

    def _rescaled(self, scale: Array) -> tuple[Array, Array]:
        if scale.tobytes() == self.scale.tobytes():  # Usual, and worth it for many small pieces.
            return self.scaled_mean, self.scaled_squares
        ratio = self.scale / scale
        return self.scaled_mean * ratio, self.scaled_squares * (ratio * ratio)

    def _channels(self, start: int, stop: int | None) -> "Moments":
        return Moments(*(array[start:stop] for array in vars(self).values()))


def _sum_bytes(values: Array) -> tuple[Array, Array]:
    """Mean and squared deviations from exact integer sums: several times faster for images."""
    channels, count = values.shape
    # float32 is what the processor multiplies and adds fastest. It holds every whole number below
    # 2**24, and the squares of 256 bytes add up to less, so these sums are exact in any order.
    length = min(count, 256)
    padded = np.pad(values, ((0, 0), (0, -count % length))) if count % length else values
    runs = padded.reshape(-1, length)
    sums, ones = np.empty((2, len(runs)), np.float32), np.ones(length, np.float32)
    floats = np.empty((min(len(runs), _RUNS_AT_ONCE), length), np.float32)
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        span = slice(start, start + _RUNS_AT_ONCE)
        part = floats[: len(runs) - start]
        part[:] = runs[span]
        np.vecdot(part, ones, out=sums[0, span])
        np.vecdot(part, part, out=sums[1, span])
    total, squares = sums.reshape(2, channels, -1).sum(axis=2, dtype=np.int64)
    # As Python's integers, since the products can overflow 64 bits.
    deviations = count * squares.astype(object) - total.astype(object) ** 2
    return total / count, deviations.astype(np.float64) / count
