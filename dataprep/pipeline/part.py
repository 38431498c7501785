"""A table on its way through the pipeline, which remembers where each of its rows came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from dataprep.inputs.input_table import InputTable
from dataprep.origins.lineage import Lineage
from dataprep.steps import Outcome
from dataprep.table import Array, Column, Rows, Table
from dataprep.table.blocks import as_range, indices, narrow, rows_of
from dataprep.table.equality import codes
from dataprep.table.spiller import Spiller


@dataclass(frozen=True)
class Part:
    """One of the splits that the input comes in; or, after a step such as `window`, any split."""

    table: Table
    origins: Rows
    """For each row, its row in `input`."""
    input: InputTable
    filtered: Array | None = None
    """For each row of `input`, whether a step chose to drop it. None if none did."""
    sorted_order: Callable[[], Array] | None = None
    """After a sort, gives the rows of `input` in that order, with the dropped ones among them."""
    merged: Lineage | None = None
    """After a step such as `window`, the earlier rows that each row was made from."""
    groups: Table = field(default_factory=dict)
    """The sources that windows stay within, as they were when the splits were made."""
    borrowed: Array | None = None
    """For a step with `look_back`: whether each row belongs to an earlier split."""

    @classmethod
    def of(cls, input: InputTable) -> "Part":
        return cls(input.sources, range(input.rows), input)

    @property
    def rows(self) -> int:
        return len(self.origins)

    @property
    def lineage(self) -> Lineage:
        return self.merged or Lineage(self.origins)

    def as_read(self, name: str, spiller: Spiller) -> Column:
        """For each present row, the value of a named column, or of a source before its steps."""
        return _picked({**self.input.sources, **self.input.named}[name], self.origins, spiller)

    def with_columns(self, columns: Mapping[str, Column]) -> "Part":
        return replace(self, table={**self.table, **columns})

    def after(self, outcome: Outcome, spiller: Spiller) -> "Part":
        """The part after a table step. Sources that the step did not return follow its rows."""
        gone = {*outcome.columns, *outcome.removed}
        following = {name: column for name, column in self.table.items() if name not in gone}
        picked = replace(self, table={}).pick(outcome.origins, spiller)
        picked = picked.with_columns(_followed(following, outcome.origins, spiller))
        if outcome.merging is not None:
            earlier, origins = self.lineage, outcome.origins
            if (arranged := outcome.merging.order) is not None:
                earlier, origins = earlier.pick(arranged), np.argsort(arranged)[indices(origins)]
            lineage = Lineage(range(picked.rows), earlier, origins, outcome.merging)
            picked = replace(picked, merged=lineage)
        table = {**self.table, **picked.table, **outcome.columns}
        table = {name: column for name, column in table.items() if name not in outcome.removed}
        if outcome.input_order is not None:
            order = cache(partial(outcome.input_order, self.input.named))
            picked = replace(picked, sorted_order=order)
        filtered = self.filtered
        if not (isinstance(outcome.origins, range) and len(outcome.origins) == self.rows):
            dropped = np.zeros(self.input.rows, bool)
            dropped[indices(self.origins)] = True
            dropped[indices(picked.origins)] = False
            dropped[indices(narrow(self.origins, np.array([*outcome.bad], np.int64)))] = False
            filtered = dropped if filtered is None else dropped | filtered
        return replace(picked, table=table, filtered=filtered)

    def pick(self, rows: Rows, spiller: Spiller) -> "Part":
        table = {name: _picked(column, rows, spiller) for name, column in self.table.items()}
        merged = self.merged and self.merged.pick(rows)
        groups = {name: _picked(column, rows, spiller) for name, column in self.groups.items()}
        origins = narrow(self.origins, rows)
        return replace(
            self, table=table, origins=origins, merged=merged, groups=groups, borrowed=None
        )

    def neighbours(self, groups: Mapping[str, Column]) -> Array:
        """For each row but the first, whether it follows the row before it with no gap.

        A row that is bad, or in another split, is a gap. One that was filtered out is a gap only
        in its own group.
        """
        if self.merged is not None and self.merged.merging is not None:
            rows = indices(self.merged.rows)
            follows = _next_to(rows + self.merged.merging.breaks.searchsorted(rows, "right"))
        else:
            follows = self._neighbours_in_input(groups)
        for name, column in groups.items():
            follows &= np.diff(codes(column, name)) == 0
        return follows

    def _neighbours_in_input(self, groups: Mapping[str, Column]) -> Array:
        order: Array | slice = slice(None)
        places = indices(self.origins)
        if self.sorted_order is not None:
            order = self.sorted_order()
            place_of = np.empty(self.input.rows, np.int64)
            place_of[order] = np.arange(len(order))
            places = place_of[places]
        follows = _next_to(places)
        if self.filtered is not None and groups and groups.keys() <= self.input.sources.keys():
            values = [codes(self.input.sources[name], name)[order] for name in groups]
            follows |= _neighbours_in_group(places, self.filtered[order], values)
        return follows


def _followed(table: Table, rows: Rows, spiller: Spiller) -> Table:
    """The given rows. If some repeat, as an image does for its patches, each is made only once."""
    if table and not isinstance(rows, range):
        wanted = np.zeros(rows_of(table), bool)
        wanted[rows] = True
        if np.count_nonzero(wanted) < len(rows):
            once, rows = as_range(np.flatnonzero(wanted)), (np.cumsum(wanted) - 1)[rows]
            table = {
                name: spiller.screen(_picked(column, once, spiller), f"reading {name}")[0]
                for name, column in table.items()
            }
    return {name: _picked(column, rows, spiller) for name, column in table.items()}


def _picked(column: Column, rows: Rows, spiller: Spiller) -> Column:
    if isinstance(rows, range):
        return column if len(rows) == column.rows else column.pick(rows)
    return spiller.seekable(column).pick(rows)


def _neighbours_in_group(places: Array, filtered: Array, groups: Sequence[Array]) -> Array:
    """Whether only filtered rows of other groups lie between each place and the next."""
    each = np.column_stack(groups)
    group = np.unique(each, axis=0, return_inverse=True)[1].ravel()
    place_in_groups = np.argsort(np.argsort(group, kind="stable"))
    # A row whose group could not be read might be of any group.
    passed_over = filtered & (each >= 0).all(axis=1)
    only_filtered_between = _next_to(np.cumsum(~passed_over)[places])
    same_group = np.diff(group[places]) == 0
    return np.asarray(only_filtered_between & same_group & _next_to(place_in_groups[places]))


def _next_to(places: Array) -> Array:
    """Rows that were made of one input row are neighbours too."""
    steps = np.diff(places)
    return np.asarray((steps == 0) | (steps == 1))
