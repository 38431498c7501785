"""A table's rows in order of series and time, and what each row finds some steps away."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.table import Array, Column

APART = 2**31 - 1
"""Stands for the steps from one series to the next. No function reaches that far."""
_STRETCH_ROWS = 1 << 16

Merge = Callable[[Array, Array, int, int], Array]
"""From the summaries of two runs of values, and their lengths, to the summary of both."""


@dataclass(frozen=True)
class Timeline:
    """Its methods take and give an array with an entry for each row, in the table's own order."""

    rows: int
    order: Column
    """The rows, series by series and from the earliest. One that lacks a key is not among them."""
    steps: Column
    """For each of those, the steps since the one before it, or `APART` if it starts a series."""
    starts: Array
    """Where in `order` each series starts."""

    def shifted(self, values: Array, steps: int, fill: Any) -> Array:
        """The value so many steps later, or earlier if `steps` is negative."""
        result = np.full(self.rows, fill, values.dtype)
        for rows, clock, inner in self._stretches(abs(steps)):
            wanted = clock[inner] + steps
            places = np.clip(np.arange(inner.start, inner.stop) + steps, 0, len(rows) - 1)
            near_gaps = np.flatnonzero(clock[places] != wanted)
            places[near_gaps] = np.minimum(clock.searchsorted(wanted[near_gaps]), len(rows) - 1)
            shifted = values[rows[places]]
            shifted[near_gaps[clock[places[near_gaps]] != wanted[near_gaps]]] = fill
            result[rows[inner]] = shifted
        return result

    def over_past(
        self, values: Array, steps: int, statistic: Callable[[Array, int], Array]
    ) -> Array:
        """A statistic of the steps before each row, or NaN unless they are all there.

        `statistic` takes values and a length, and gives a result for each run of that length.
        """
        result = np.full(self.rows, np.nan)
        for rows, clock, inner in self._stretches(steps):
            first, stop = max(inner.start, steps), inner.stop
            if first < stop:
                with np.errstate(all="ignore"):
                    statistics = statistic(
                        values[rows[first - steps : stop - 1]].astype(float), steps
                    )
                complete = clock[first:stop] - clock[first - steps : stop - steps] == steps
                result[rows[first:stop]] = np.where(complete, statistics, np.nan)
        return result

    def positions(self, from_end: bool = False) -> Array:
        """How many rows of its series come before each row, or after it."""
        result = np.zeros(self.rows, np.int64)
        lasts = np.append(self.starts[1:], self.order.rows) - 1
        start, series = 0, -1
        for rows, clock, _ in self._stretches(0):
            places = np.arange(start, start := start + len(rows))
            numbers = series + np.cumsum(np.diff(clock, prepend=0) == APART)
            result[rows] = lasts[numbers] - places if from_end else places - self.starts[numbers]
            series = numbers[-1]
        return result

    def places(self) -> Array:
        """Where each row is in `order`."""
        result, start = np.zeros(self.rows, np.min_scalar_type(self.rows)), 0
        for rows in self.order.blocks():
            result[rows] = np.arange(start, start := start + len(rows))
        return result

    def up_to(self, chosen: Array) -> Array:
        """Whether each row is chosen, or comes before one of its series that is."""
        result, order = chosen.copy(), self.order.take(range(self.order.rows))
        if len(order):
            places = np.arange(len(order))
            lasts = np.maximum.reduceat(np.where(chosen[order], places, -1), self.starts)
            result[order] = places <= lasts.repeat(np.diff(self.starts, append=len(order)))
        return result

    def goes_on_after(self, chosen: Array) -> bool:
        """Whether any series has another row after one of the chosen."""
        for rows, clock, _ in self._stretches(1):
            is_chosen = chosen[rows]
            if (is_chosen[:-1] & ~is_chosen[1:] & (np.diff(clock) != APART)).any():
                return True
        return False

    def _stretches(self, margin: int) -> Iterator[tuple[Array, Array, slice]]:
        """A stretch of `order` with a margin on both sides; the step that each of those rows is at;
        and where the stretch itself lies among them."""
        count, size = self.order.rows, max(_STRETCH_ROWS, 4 * margin)
        for start in range(0, count, size):
            span = range(max(start - margin, 0), min(start + size + margin, count))
            inner = slice(start - span.start, min(start + size, count) - span.start)
            yield self.order.take(span), np.cumsum(self.steps.take(span), dtype=np.int64), inner


def _of_runs(summaries: Array, length: int, merge: Merge) -> Array:
    """The summary of each run of `length` along the last axis, from runs of 1, 2, 4 and so on.

    A running total would be quicker, but its last digits depend on all the earlier rows. These
    depend on the run alone, so `preprocessor` gets the same from a few recent rows.
    """
    count = summaries.shape[-1] - length + 1
    total, covered = None, 0
    for size in (1 << bit for bit in range(length.bit_length())):
        if half := size // 2:
            summaries = merge(summaries[..., :-half], summaries[..., half:], half, half)
        if length & size:
            further = summaries[..., covered : covered + count]
            total = further if total is None else merge(total, further, covered, size)
            covered += size
    assert total is not None
    return total


def _by(operation: Callable[[Array, Array], Array]) -> Callable[[Array, int], Array]:
    return lambda values, length: _of_runs(values, length, lambda a, b, *_: operation(a, b))


def _merge_moments(first: Array, second: Array, first_count: int, second_count: int) -> Array:
    """Of means and sums of squared deviations, by the formula of Chan, Golub and LeVeque."""
    apart, share = second[0] - first[0], second_count / (first_count + second_count)
    squares = first[1] + second[1] + apart * apart * (first_count * share)
    return np.stack([first[0] + apart * share, squares])


def _deviations(values: Array, length: int) -> Array:
    moments = _of_runs(np.stack([values, np.zeros_like(values)]), length, _merge_moments)
    return np.asarray(np.sqrt(moments[1] / (length - 1)))


PAST_STATISTICS: dict[str, Callable[[Array, int], Array]] = {
    "past_mean": lambda values, length: _by(np.add)(values, length) / length,
    "past_sum": _by(np.add),
    "past_min": _by(np.minimum),
    "past_max": _by(np.maximum),
    "past_std": _deviations,
}
