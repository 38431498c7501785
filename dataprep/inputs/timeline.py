"""Puts a table's rows in the order of `series`, and finds how many steps lie between them."""

from collections.abc import Callable, Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions.timeline import APART, Timeline
from dataprep.recipe.series import ROW, Interval, Series
from dataprep.steps.sort import as_seconds, holds_dates, order_by
from dataprep.table import Array, Column, Table
from dataprep.table.column import Picked
from dataprep.table.equality import combined, key_hashes
from dataprep.table.keys import key_at, key_blocks
from dataprep.table.spiller import Spiller

_STRETCH_ROWS = 1 << 18


class Clock(NamedTuple):
    """The time of some rows. A `pairs` array says which of them are in one series with the next."""

    name: str
    column: Column
    of_dates: bool
    steps: Array
    """From each row to the next, in seconds if it holds dates."""

    def describe(self, pairs: Array) -> str:
        """The first of these pairs of rows."""
        row = int(pairs.argmax())
        before, after = (
            f"{key_at(self.column, n)} at {self.column.origin(n)}" for n in (row, row + 1)
        )
        return f"'{self.name}' goes from {before} to {after}"

    def require_unit(self, interval: Interval) -> None:
        if self.of_dates != bool(interval.unit):
            raise DataprepError(
                f"'{self.name}' holds dates, so `every` needs a unit, as in 1h or 1d."
                if self.of_dates
                else f"'{self.name}' holds numbers, so `every` is a number with no unit. If they "
                "are dates, list the column in the format's `dates`."
            )

    def require_a_step_apart(self, pairs: Array, interval: Interval) -> None:
        if (early := pairs & (self.steps < interval.length - interval.slack)).any():
            raise DataprepError(
                f"{self.describe(early)}, which is less than `every: {interval}`. "
                "If the rows are of several series, name what tells them apart in the `by` of "
                "`series`. Otherwise make `every` shorter, or `row`."
            )

    def require_one_row_a_time(self, pairs: Array, advice: Callable[[str], str]) -> None:
        """`advice` says how to set `every` to a value."""
        if (tied := pairs & (self.steps == 0)).any():
            raise DataprepError(
                f"{self.describe(tied)}, so a series would hold one time twice. If the "
                "rows are of several series, name what tells them apart, as in "
                f"`series: {{by: COLUMN, order: {self.name}}}`, in place of any `sort`. "
                f"If each row is a step, add {advice(ROW)}."
            )

    def even_interval(self, pairs: Array, advice: Callable[[str], str]) -> Interval | None:
        """The one time between the rows of a series. None if no series has two rows."""
        if not pairs.any():
            return None
        shortest = float(self.steps.min(where=pairs, initial=self.steps[pairs.argmax()]))
        interval = Interval.near(shortest) if self.of_dates else Interval(float(f"{shortest:.6g}"))
        if (late := pairs & (self.steps > interval.length + interval.slack)).any():
            raise DataprepError(
                f"{self.describe(late)}, but other rows are {interval} apart. If an absent step "
                f"is a gap, add {advice(str(interval))}. If each row is a step, "
                f"as with trading days or clicks, add {advice(ROW)}."
            )
        return interval


def add_to_series(every: str) -> str:
    return f"`every: {every}` to `series`"


class Timed(NamedTuple):
    timeline: Timeline
    series: Series
    """With the `every` that the rows show, if the recipe gave none."""


def timeline_of(
    series: Series,
    keys: Table,
    rows: int,
    spiller: Spiller,
    counts_steps: bool,
    reject: Callable[[int, str], None] = lambda row, reason: None,
) -> Timed:
    """`counts_steps` says that the steps matter, as for a lag, and not only the order of the rows.

    A row that lacks a key is passed to `reject`, and is in no series.
    """
    keys = {name: spiller.seekable(keys[name]) for name in series.keys}
    time = series.order if series.every != ROW else None
    comparable, ranks = dict(keys), dict[str, Column]()
    if time is not None and keys[time].field.text and not holds_dates(keys[time]):
        comparable[time] = _seconds_or_stop(keys[time], time)

    def keep_ranks(name: str, values: Array) -> None:
        if name in (*series.by, time):
            ranks[name] = spiller.kept_array(values)

    order = (
        order_by(comparable, comparable, spiller, reject, keep_ranks) if keys else np.arange(rows)
    )
    pairs = np.ones(max(len(order) - 1, 0), bool)
    for name in series.by:
        pairs &= _changes(ranks[name], order) == 0
    steps = np.full(len(order), APART, np.int32)
    steps[1:][pairs] = 1
    if time is not None:
        column = keys[time]
        clock = Clock(time, Picked(column, order), column.field.text, _changes(ranks[time], order))
        if (interval := series.interval) is not None:
            clock.require_unit(interval)
            clock.require_a_step_apart(pairs, interval)
            if counts_steps:
                _count_gaps(clock, pairs, interval, steps[1:])
        else:
            clock.require_one_row_a_time(pairs, add_to_series)
            if counts_steps and (interval := clock.even_interval(pairs, add_to_series)):
                series = series.model_copy(update={"every": str(interval)})
    kept = spiller.kept_array(order), spiller.kept_array(steps)
    return Timed(Timeline(rows, *kept, np.flatnonzero(steps == APART)), series)


def _seconds_or_stop(texts: Column, name: str) -> Column:
    """Sorting takes any text, so it would not report one that is no time."""
    seconds = as_seconds(texts, name)
    for block in key_blocks(seconds):
        for reason in block.bad.values():
            raise DataprepError(f"{reason}. If it is no time, give `series` `every: row`.")
    return seconds


def _changes(ranks: Column, order: Array) -> Array:
    """From each row of `order` to the next. Whole numbers stay so, to tell nanoseconds apart."""
    values = ranks.take(range(ranks.rows))
    changes = np.empty(max(len(order) - 1, 0), float if values.dtype.kind == "f" else np.int64)
    for start in range(0, len(changes), _STRETCH_ROWS):
        stretch = values[order[start : start + _STRETCH_ROWS + 1]].astype(changes.dtype)
        changes[start : start + _STRETCH_ROWS] = np.diff(stretch)
    return changes


def _count_gaps(clock: Clock, pairs: Array, interval: Interval, steps: Array) -> None:
    """Put into `steps` how many lie between the rows on either side of each gap."""
    gaps = pairs & (clock.steps > interval.length + interval.slack)
    lengths = clock.steps[gaps]
    counts = np.rint(lengths / interval.length)
    if (between_steps := np.abs(lengths - counts * interval.length) > interval.slack).any():
        gaps[gaps] = between_steps
        raise DataprepError(
            f"{clock.describe(gaps)}, which is no whole number of steps of `every: {interval}`. "
            "Make `every` shorter, or `row`."
        )
    steps[gaps] = np.minimum(counts, APART - 1)


def require_separate_series(series: Series, parts: Mapping[str, tuple[Timeline, Table]]) -> None:
    """Each split of `from` has its own timeline, which is wrong if one continues another."""
    if series.order is None:
        return
    spans = {part: _spans(series, *each) for part, each in parts.items()}
    for earlier, later in permutations(spans, 2):
        shared = spans[earlier].keys() & spans[later].keys()
        if shared and all(spans[earlier][key][1] < spans[later][key][0] for key in shared):
            raise DataprepError(
                f"the series of '{earlier}' go on in '{later}', but a function such as lag sees "
                "only one split of `from`. List the files in one `from`, and divide them by the "
                "`where` of `splits`. If they are other series, add to `by` the source "
                "`file: {select: {origin: file}, stored: false}`."
            )


def _spans(series: Series, timeline: Timeline, keys: Table) -> dict[int, tuple[Any, Any]]:
    """The first and last time of each series, by a hash of its keys."""
    assert series.order is not None
    time = keys[series.order]
    time = as_seconds(time, series.order) if holds_dates(time) else time

    def values(column: Column, places: Array) -> Array:
        blocks = key_blocks(column.pick(timeline.order.take(places)))
        return np.concatenate([block.values for block in blocks])

    if not len(firsts := timeline.starts):
        return {}
    lasts = np.append(firsts[1:], timeline.order.rows) - 1
    hashes = [key_hashes(values(keys[name], firsts)) for name in series.by]
    names = combined(hashes).tolist() if hashes else [0]
    ends = zip(values(time, firsts).tolist(), values(time, lasts).tolist(), strict=True)
    return dict(zip(names, ends, strict=True))
