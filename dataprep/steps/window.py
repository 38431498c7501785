"""Sliding windows over rows."""

from collections.abc import Iterable

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.options import Count, Many, Positive
from dataprep.origins.lineage import Merging
from dataprep.progress import note
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Column, Rows, Table
from dataprep.table.blocks import as_range, indices, narrow, rows_of


class Window(TableStep):
    """Make an example of each run of consecutive rows, never across a dropped row.

    A source without a window gives the last row that any source's window reaches.
    """

    shorthand = "size"
    changes_values = in_recipe = False
    joint = needs_splits = needs_neighbours = typed_rows = True

    size: Positive
    stride: Positive = 1
    offset: Count = 0
    """Start this many rows later than the other sources, as a forecast's targets do."""
    group: Many[str] = []
    """Sources whose values never change within a window, beside the splits' `group` and the
    `by` of `series`."""
    look_back: bool = False
    """Let this window of a held-out example reach into the rows of earlier splits."""

    @property
    def groups(self) -> list[str]:
        return self.group

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def reach(self) -> tuple[int, int]:
        return self.end, self.stride

    @property
    def looks_back(self) -> bool:
        return self.look_back

    def run(self, table: Table, context: Context) -> Outcome:
        windows = {n: step for n, step in context.sources.items() if isinstance(step, Window)}
        if len(strides := {window.stride for window in windows.values()}) > 1:
            raise DataprepError(
                f"every window needs the same stride, but they are {listing(strides)}"
            )
        span, rows = max(window.end for window in windows.values()), rows_of(table)
        in_split = np.ones(rows, bool) if context.borrowed is None else ~context.borrowed
        # An example's last row is always of its own split, and so are its other windows.
        rows_back = min((w.offset for w in windows.values() if not w.look_back), default=span - 1)
        firsts, lengths, split_lengths = _runs(context.neighbours(), in_split, min(rows_back, rows))
        if (longest := int(lengths.max())) < span:
            raise DataprepError(
                f"split '{context.name}' has no run of {span} rows for a window. "
                f"The longest has {longest:,}."
            )
        stride = min(self.stride, rows)
        counts = np.maximum((lengths - span) // stride + 1, 0)
        if context.borrowed is not None:
            possible = np.maximum((split_lengths + min(rows_back, rows) - span) // stride + 1, 0)
            if lost := (possible - counts).sum():
                what = f"{lost:,} examples of '{context.name}'"
                note(f"left out {what}, which have too few rows to look back on")
        within = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
        starts = as_range(firsts.repeat(counts) + within * stride)
        _count_unused(
            starts, windows.values(), in_split, split_lengths[lengths < span], context.name
        )
        columns = {}
        for name in windows.keys() & table.keys():
            window = windows[name]
            with about(f"source '{name}'"):
                column = table[name]
                # A row that lies in several windows, such as a video's frame, is decoded only once.
                if stride < window.size or not (column.seekable and column.field.measured):
                    column = context.spiller.screen(column, f"reading {name}")[0]
                columns[name] = _Windows(column, _shifted(starts, window.offset), window.size)
        spans = sorted({(window.offset - span + 1, window.size) for window in windows.values()})
        merging = Merging(spans, breaks=np.cumsum(counts))
        return Outcome(_shifted(starts, span - 1), columns, merging=merging)


def _runs(neighbours: Array, in_split: Array, rows_back: int) -> tuple[Array, Array, Array]:
    """Where each run of the split's `in_split` rows starts, once it has up to `rows_back`
    neighbouring rows before it; its length with those; and its length without."""
    after_gap = np.append(True, ~neighbours)
    edges = np.flatnonzero(after_gap | np.append(True, in_split[1:] != in_split[:-1]))
    split_firsts, split_lengths = (
        edges[in_split[edges]],
        np.diff(edges, append=len(in_split))[in_split[edges]],
    )
    gaps = np.flatnonzero(after_gap)
    firsts = np.maximum(
        split_firsts - rows_back, gaps[gaps.searchsorted(split_firsts, "right") - 1]
    )
    return firsts, split_firsts + split_lengths - firsts, split_lengths


def _count_unused(
    starts: Rows, windows: Iterable[Window], in_split: Array, short_runs: Array, split: str
) -> None:
    rows = np.count_nonzero(in_split)
    edges = np.zeros(len(in_split) + 1, np.int32)  # +1 where a window opens, -1 where it closes.
    for offset, end in {(window.offset, window.end) for window in windows}:
        edges[offset:][indices(starts)] += 1
        edges[end:][indices(starts)] -= 1
    if unused := rows - np.count_nonzero(np.cumsum(edges, out=edges)[:-1][in_split]):
        short = min(int(short_runs.sum()), int(unused))
        causes = {
            f"{short:,} in runs that are too short for one": short,
            f"{unused - short:,} that `stride` or `offset` passes over": unused - short,
        }
        place = "" if split == "all" else f" of '{split}'"
        why = " and ".join(cause for cause, count in causes.items() if count)
        note(f"{unused:,} of the {rows:,} rows{place} are in no window: {why}")


def _shifted(rows: Rows, by: int) -> Rows:
    return range(rows.start + by, rows.stop + by) if isinstance(rows, range) else rows + by


class _Windows(Column):
    def __init__(self, inner: Column, starts: Rows, size: int) -> None:
        if inner.field.ragged:
            raise DataprepError(f"it needs examples of one shape, but they are {inner.field}")
        names = inner.field.columns if inner.field.shape else None
        field = inner.field.replace(shape=(size, *inner.field.shape), axes=None, columns=names)
        super().__init__(field, len(starts), inner.row_bytes * size)
        self._inner, self._starts, self._size = inner, starts, size

    def take(self, rows: Rows) -> Array:
        wanted = indices(narrow(self._starts, rows))[:, np.newaxis] + np.arange(self._size)
        once, places = np.unique(wanted, return_inverse=True)
        return self._inner.take(once)[places]

    def pick(self, rows: Rows) -> Column:
        """Holds on to no more of the inner column than it needs, since it is sent to a worker."""
        starts = indices(narrow(self._starts, rows))
        reach = range(starts.min(), starts.max() + self._size) if len(starts) else range(0)
        return _Windows(self._inner.pick(reach), as_range(starts - reach.start), self._size)

    def origin(self, row: int) -> str:
        return f"the window at {self._inner.origin(int(self._starts[row]))}"
