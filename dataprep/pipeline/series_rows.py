"""Knows an input row by its series and its time, whichever file it comes in.

A dataset that can grow records these hashes. So `append` can tell a series' new rows from those
that are given again, and from those of another split.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from dataprep.inputs.input_table import InputTable
from dataprep.pipeline.fitted import Like
from dataprep.pipeline.part import Part
from dataprep.recipe.series import Series
from dataprep.splits.holdings import Holdings
from dataprep.splits.overlaps import trains
from dataprep.splits.segments import Segment
from dataprep.steps.sort import as_seconds, holds_dates
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.equality import Hashes, combined, key_hashes
from dataprep.table.keys import key_blocks
from dataprep.table.spiller import Spiller

# What the record lists beside the rows of each split.
_READ = "/read"
"""The rows that no split has, but that a training row's `lag` may have read."""
_SERIES = "/series"
"""The `by` of each series."""
_STARTS = "/starts"
"""The first row of each series."""
_UNUSED = "/unused"
"""The other rows of the inputs."""
_LINKS = "/links"
"""A hash of each row together with the next of its series."""
_ENDS, _CONTINUED = "/ends", "/continued"
"""The rows that a series has ended with, and those of them that an append has gone on from."""
_MOST_LOOKUPS = 10**7
_NONE = np.empty(0, np.uint64)


class SeriesInput:
    """One input table, beside the record of the dataset that it is appended to, if there is one.

    Each array has an item for each row of the table.
    """

    def __init__(self, series: Series, table: InputTable, spiller: Spiller, like: Like | None):
        self._series, self.table, self._spiller = series, table, spiller
        self._recorded = (like and like.series_rows) or {}
        self._split = (like and like.split) or ""

    @cached_property
    def hashes(self) -> Hashes:
        return combined([self._times, _equals_before(self._times)])

    @cached_property
    def _times(self) -> Hashes:
        """Of each row's series and time."""
        assert self._series.order is not None
        return combined([*self._by, self._hashes_of(self._series.order)])

    @cached_property
    def _seen(self) -> Hashes:
        """Every row of the inputs that the dataset was made from."""
        keys = [key for key in self._recorded if key in (_READ, _UNUSED) or key[0] != "/"]
        return self._listed(keys)

    @cached_property
    def _by(self) -> list[Hashes]:
        return [*map(self._hashes_of, self._series.by)]

    @cached_property
    def series_hashes(self) -> Hashes:
        return combined(self._by) if self._by else np.zeros(self.table.rows, np.uint64)

    def _hashes_of(self, name: str) -> Hashes:
        return np.concatenate([*map(key_hashes, self._values_of(name))])

    def _values_of(self, name: str) -> Iterator[Array]:
        column = self._spiller.seekable({**self.table.sources, **self.table.named}[name])
        if name == self._series.order and holds_dates(column):
            column = as_seconds(column, name)
        return (block.values for block in key_blocks(column))

    def only_gaps_before(self, rows: Array, steps: int) -> Array:
        """For each of `rows`, whether what the table lacks of its past `steps` is only gaps: the
        table reaches back that far, and the dataset has none of those rows either."""
        interval = self._series.interval
        if interval is None or interval.unit in ("mo", "y") or steps * len(rows) > _MOST_LOOKUPS:
            return np.zeros(len(rows), bool)
        times = np.concatenate([*self._values_of(self._series.order or "")])
        complete = times[rows] - steps * interval.length >= np.nanmin(times)
        lacking = np.setdiff1d(self._seen, self.hashes)
        earlier = times[rows, None] - np.arange(1, steps + 1) * interval.length
        by = (each[rows].repeat(steps) for each in self._by)
        places = combined([*by, key_hashes(earlier.ravel())])
        is_lacking = np.isin(combined([places, np.zeros_like(places)]), lacking)
        return np.asarray(complete & ~is_lacking.reshape(len(rows), steps).any(axis=1))

    def in_dataset(self) -> Array:
        return self._listed_under([key for key in self._recorded if not key.startswith("/")])

    def in_growing_split(self) -> Array:
        return self._listed_under([self._split])

    def in_other_splits(self) -> Array:
        taken = self.in_dataset() | self._listed_under([] if trains(self._split) else [_READ])
        return np.asarray(taken & ~self.in_growing_split())

    def in_whole_series(self) -> Array:
        """Whether the table has the row's series from its start. One that is new starts here."""
        is_new = ~np.isin(self.series_hashes, self._recorded.get(_SERIES, _NONE))
        started = self.series_hashes[self._listed_under([_STARTS])]
        return np.asarray(is_new | np.isin(self.series_hashes, started))

    def positions(self, part: Part) -> Array:
        """How many rows of its series come before each row, with those that `where` dropped."""
        if self.table.timed is not None:
            return self.table.timed.timeline.positions()
        assert part.sorted_order is not None
        order, positions = part.sorted_order(), np.full(self.table.rows, -1)
        series = self.series_hashes[order]
        starts = np.flatnonzero(np.append(True, series[1:] != series[:-1]))
        positions[order] = np.arange(len(order)) - starts.repeat(np.diff(starts, append=len(order)))
        return positions

    def rows_since_hole(self, part: Part) -> Array:
        """How many rows lie between each row and the last place where the table lacks rows that
        the dataset has seen. A huge number, if its series has no such place before it."""
        order, _ = self._in_order(part)
        seen = np.flatnonzero(np.isin(self.hashes[order], self._seen))
        hashes = self.hashes[order[seen]]
        is_linked = np.isin(combined([hashes, np.roll(hashes, -1)]), self._listed([_LINKS]))
        holes = seen[~is_linked & ~self._is_end()[order[seen]]] + 1
        last_hole = np.full(len(order) + 1, -1)
        last_hole[holes] = holes
        last_hole = np.maximum.accumulate(last_hole)[:-1]
        series = self.series_hashes[order]
        applies = (last_hole > 0) & (series[last_hole - 1] == series)
        counts = np.full(self.table.rows, np.iinfo(np.int64).max)
        counts[order[applies]] = (np.arange(len(order)) - last_hole)[applies]
        return counts

    def unclear_ties(self, part: Part) -> Array:
        """The first row of each series that starts at a time which the dataset has several rows of,
        and ends with. The table may have any of those, so a new row could pass for an old one."""
        order, is_last = self._in_order(part)
        firsts = order[np.roll(is_last, 1)]
        firsts = firsts[~self.in_whole_series()[firsts]]
        times = self._times[firsts]
        is_tied = np.isin(combined([times, np.ones_like(times)]), self._seen)
        is_later = np.isin(self.hashes, self._seen) & ~np.isin(self._times, times)
        goes_on = np.isin(self.series_hashes[firsts], self.series_hashes[is_later])
        return np.asarray(firsts[is_tied & ~goes_on])

    def course(self, part: Part, recorded: Array) -> Holdings:
        """What the record needs to show holes in a later table. It has the `recorded` rows."""
        order, is_last = self._in_order(part)
        hashes = self.hashes[order]
        is_new = ~np.isin(hashes, self._seen)
        next_is_new = np.roll(is_new, -1) & ~is_last
        return {
            _UNUSED: hashes[is_new & ~recorded[order]],
            _LINKS: combined([hashes, np.roll(hashes, -1)])[(is_new & ~is_last) | next_is_new],
            _ENDS: hashes[is_new & is_last],
            _CONTINUED: hashes[self._is_end()[order] & next_is_new],
        }

    def _in_order(self, part: Part) -> tuple[Array, Array]:
        """The rows series by series, and whether each of those is its series' last."""
        positions = self.positions(part)
        rows = np.flatnonzero(positions >= 0)
        order = rows[np.lexsort((positions[rows], self.series_hashes[rows]))]
        series = self.series_hashes[order]
        return order, np.append(series[1:] != series[:-1], True)

    def _is_end(self) -> Array:
        return np.asarray(self._listed_under([_ENDS]) & ~self._listed_under([_CONTINUED]))

    def _listed(self, keys: Sequence[str]) -> Hashes:
        return np.concatenate([_NONE, *(self._recorded.get(key, _NONE) for key in keys)])

    def _listed_under(self, keys: Sequence[str]) -> Array:
        return np.isin(self.hashes, self._listed(keys))


def to_record(
    inputs: Mapping[str, SeriesInput],
    parts: Mapping[str, Part],
    segments: Sequence[Segment],
    growing: str | None,
) -> Holdings:
    """What a dataset of these segments records, or adds to its record if they are all `growing`."""
    lists: dict[str, list[Hashes]] = {}
    for name, input in inputs.items():
        part = parts[name]
        in_training, in_a_split = np.zeros((2, part.input.rows), bool)
        for segment in (segment for segment in segments if segment.part == name):
            rows = indices(narrow(part.origins, segment.rows))
            for split in [growing] if growing else segment.splits:
                lists.setdefault(split, []).append(input.hashes[rows])
                in_training[rows] |= trains(split)
                in_a_split[rows] = True
        if part.input.timed is not None:
            read = part.input.timed.timeline.up_to(in_training) & ~in_a_split & ~input.in_dataset()
            lists.setdefault(_READ, []).append(input.hashes[read])
        for key, hashes in input.course(part, in_a_split).items():
            lists.setdefault(key, []).append(hashes)
        firsts = (input.positions(part) == 0) & input.in_whole_series()
        lists.setdefault(_SERIES, []).append(input.series_hashes[firsts])
        lists.setdefault(_STARTS, []).append(input.hashes[firsts])
    return {key: np.concatenate(hashes) for key, hashes in lists.items()}


def _equals_before(hashes: Hashes) -> Array:
    """Under `every: row`, a series may have several rows of one time."""
    order = np.argsort(hashes, kind="stable")
    counts = np.empty_like(hashes)
    counts[order] = np.arange(len(order)) - hashes[order].searchsorted(hashes[order])
    return counts
