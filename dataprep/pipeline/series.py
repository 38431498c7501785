"""Decides which rows a window may join: those of one series that follow each other in time.

Where the recipe leaves that open and the data could mean two things, it stops.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.expressions import Expression
from dataprep.inputs.timeline import Clock, add_to_series
from dataprep.pipeline.part import Part
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.recipe.series import ROW, Interval, Series
from dataprep.steps import TableStep
from dataprep.steps.sort import as_seconds, comparable, holds_dates
from dataprep.table import Array, Column
from dataprep.table.blocks import indices
from dataprep.table.equality import codes, combined, first_equal
from dataprep.table.keys import key_blocks, why_absent
from dataprep.table.spiller import Spiller

_EACH_FILE = (
    "If each file is a series, add the source `file: {select: {origin: file}, stored: false}` and "
    "give the window `group: file`."
)
_AS_THEY_LIE = "`series: {every: row}`"
_NEARLY_ALWAYS = 0.9
"""A logger's clock may be set back, and a table of several series starts again with each."""


@dataclass(frozen=True)
class SeriesRows:
    """Tells a step such as `window` which of a part's rows are neighbours.

    Each array here has an item for each row but the last, about that row and the next.
    """

    recipe: Recipe
    part: Part
    groups: Mapping[str, Column]
    steps: Mapping[str, TableStep]
    """By source."""
    spiller: Spiller

    def neighbours(self) -> Array:
        series, part = self.recipe.series or Series(), self.part
        same_series = self._unchanging([*map(self._as_read, series.by)])
        if part.merged is not None:  # The step that merged the rows has checked them.
            return np.asarray(part.neighbours(self.groups) & same_series)
        if series.interval is not None:
            same_series &= self._unchanging([*self.groups.values()])
            follows = self._on_time(same_series, series, series.interval)
        else:
            follows = part.neighbours(self.groups) & same_series
            if series.every != ROW:
                self._require_plain_series(follows, series)
        self._require_targets_outside(follows)
        return np.asarray(follows)

    def _as_read(self, name: str) -> Column:
        return self.part.as_read(name, self.spiller)

    def _unchanging(self, columns: list[Column]) -> Array:
        same = np.ones(self.part.rows - 1, bool)
        for column in columns:
            same &= np.diff(codes(column, listing(column.field.columns or ()))) == 0
        return same

    def _moving_on(self, pairs: Array) -> Array:
        """The pairs of different input rows. Rows that were made from one input row share its
        time."""
        return np.asarray(pairs & (np.diff(indices(self.part.origins)) != 0))

    def _on_time(self, same_series: Array, series: Series, interval: Interval) -> Array:
        pairs = self._moving_on(same_series)
        if not pairs.any():
            return same_series
        clock = self._clock(pairs, series)
        if clock is None or np.isnan(clock.steps[pairs]).any():
            raise DataprepError(
                f"`every: {interval}` needs the time of each row. Give `series` an `order`."
            )
        clock.require_unit(interval)
        self._require_rising(clock, pairs)
        clock.require_a_step_apart(pairs, interval)
        return np.asarray(same_series & ~(clock.steps > interval.length + interval.slack))

    def _require_plain_series(self, follows: Array, series: Series) -> None:
        pairs = self._moving_on(follows)
        if (clock := self._clock(pairs, series)) is not None:
            pairs = pairs & ~np.isnan(clock.steps)  # A row without a date shows no gap.
            self._require_rising(clock, pairs)
            clock.require_one_row_a_time(pairs, self._setting)
            clock.even_interval(pairs, self._setting)
        else:
            last_key = [(name, self._as_read(name)) for name in self.recipe.sort[-1:]]
            for name, column in (last_key or self._unnamed_times()) if pairs.any() else ():
                self._require_no_skipped_number(name, column, pairs)
            if not self.groups and not series.by:
                self._require_one_file(follows)
        if self.groups and self.recipe.series is None:
            self._check_returning_groups()

    def _require_no_skipped_number(self, name: str, column: Column, pairs: Array) -> None:
        """A column may count the steps without holding dates, as a month beside its year does."""
        if (numbers := comparable(column, column, name)).field.dtype.kind not in "iuf":
            return
        values = np.concatenate([block.values for block in key_blocks(numbers)]).astype(float)
        steps = np.diff(values)
        if (values.min(), values.max()) in ((1, 12), (0, 11)):
            steps[steps < 0] += 12  # From December to January.
        if (steps[pairs] == 1).mean() >= _NEARLY_ALWAYS and (skips := pairs & (steps > 1)).any():
            raise DataprepError(
                f"{Clock(name, column, False, steps).describe(skips)}, but other rows are 1 apart. "
                "If that is a gap, add `series: {order: STEP, every: 1}` in place of any `sort`. "
                "STEP is a column or source that counts the steps. If each row is a step, add "
                f"{self._setting(ROW)}."
            )

    def _clock(self, pairs: Array, series: Series) -> Clock | None:
        """The series' `order`; the last key of `sort`, if it holds dates; or else the first column
        of dates, if those nearly always rise, or fall, from row to row."""
        if series.order is not None:
            return self._read_clock(series.order, self._as_read(series.order), required=True)
        for name, column in self._date_columns() if pairs.any() else ():
            clock = self._read_clock(name, column, required=False)
            steps = clock.steps[pairs]
            is_sort_key = [name] == self.recipe.sort[-1:] and steps.any()
            if is_sort_key or max((steps > 0).mean(), (steps < 0).mean()) >= _NEARLY_ALWAYS:
                return clock
        return None

    def _date_columns(self) -> Iterator[tuple[str, Column]]:
        input = self.part.input
        for name in dict.fromkeys([*self.recipe.sort[-1:], *input.named, *input.sources]):
            if holds_dates({**input.sources, **input.named}[name]):
                yield name, self._as_read(name)
        yield from ((name, each) for name, each in self._unnamed_times() if holds_dates(each))

    def _unnamed_times(self) -> Iterator[tuple[str, Column]]:
        input = self.part.input
        for reading in [input.readings[name] for name in self.steps if name in input.readings][:1]:
            source_rows = reading.column.file_rows()[:1]
            for name, column in ({} if reading.joined else reading.unnamed_dates()).items():
                if all(rows.equals(column.file_rows()[0]) for rows in source_rows):
                    yield name, self.spiller.seekable(column).pick(self.part.origins)

    def _read_clock(self, name: str, column: Column, required: bool) -> Clock:
        numbers = as_seconds(column, name) if column.field.text else column
        # Whole numbers stay whole, since floats cannot tell nanoseconds apart.
        times = np.empty(column.rows, np.int64 if numbers.field.dtype.kind in "biu" else float)
        with about(f"'{name}'"):
            for block in key_blocks(numbers, self.spiller.threads):
                for _, reason in why_absent(block, numbers, name) if required else ():
                    raise DataprepError(f"{reason}. If it is no time, give `series` `every: row`.")
                times[block.rows] = block.values
                if block.absent.any():
                    times[block.rows][block.absent] = np.nan
        return Clock(name, column, column.field.text, np.diff(times))

    def _require_rising(self, clock: Clock, pairs: Array) -> None:
        if (backwards := pairs & (clock.steps < 0)).any():
            keys = [*dict.fromkeys([*self.recipe.sort, *self.groups, clock.name])]
            by_series = self.recipe.series and self.recipe.series.keys
            sort = (
                f"`order: {clock.name}` to `series`" if by_series else f"`sort: {_as_list(keys)}`"
            )
            files = self._files()
            between_files = files is not None and np.diff(files[1])[backwards].all()
            advice = f"{_EACH_FILE} Otherwise add" if between_files else "Add"
            raise DataprepError(
                f"{clock.describe(backwards)}, so windows would run back in time. "
                f"{advice} {sort}; or, to take the rows as they lie, {self._setting(ROW)}."
            )

    def _setting(self, every: str) -> str:
        if self.recipe.series is None:
            return f"`series: {{every: {every}}}`"
        return add_to_series(every)

    def _files(self) -> tuple[list[str], Array] | None:
        """The file names, and each row's file number. None for one file, or one row in each."""
        sources = self.part.input.sources
        column = next((sources[name] for name in self.steps if name in sources), None)
        for files in column.file_rows()[:1] if column else ():
            if len(files.names) > 1 and max(files.sizes) > 1:  # A frame a file is one series.
                positions = indices(files.pick(self.part.origins).positions)
                return [*files.names], np.cumsum(files.sizes).searchsorted(positions, "right")
        return None

    def _require_one_file(self, follows: Array) -> None:
        """Files may be the months of one series, or a sensor each. Sorting them together says that
        they are one, unless its keys leave the order open."""
        if (files := self._files()) is None:
            return
        names, numbers = files
        crossing = follows & (np.diff(numbers) != 0)
        crossing &= self._unchanging([*map(self._as_read, self.recipe.sort_keys)])
        if crossing.any():
            first, second = (names[n] for n in numbers[crossing.argmax() :][:2])
            raise DataprepError(
                f"windows would run from {first} on into {second}. {_EACH_FILE} "
                f"If they continue one series, add {self._setting(ROW)}."
            )

    def _check_returning_groups(self) -> None:
        """A shop may be listed again next month, and an activity may simply be taken up again."""
        group = combined(codes(c, name).astype(np.uint64) for name, c in self.groups.items())
        starts = np.flatnonzero(np.append(True, group[1:] != group[:-1]))
        firsts = starts[first_equal(group[starts])]
        if not (returning := firsts != starts).any():
            return
        subject = f"rows with the same {listing(self.groups)}"
        sort = f"`sort: {_as_list([*dict.fromkeys([*self.groups, *self.recipe.sort])])}`"
        if not self.recipe.sort and (files := self._files()) is not None:
            names, numbers = files
            if (elsewhere := numbers[firsts] != numbers[starts]).any():
                first, second = (names[numbers[r[elsewhere.argmax()]]] for r in (firsts, starts))
                raise DataprepError(
                    f"{subject} lie apart, in {first} and in {second}. If they continue one "
                    f"series, add {sort}. If each run of them stands alone, add {_AS_THEY_LIE}."
                )
        note(
            f"{subject} lie apart in {returning.sum():,} places, which no window spans. "
            f"To bring them together, write {sort}."
        )

    def _require_targets_outside(self, follows: Array) -> None:
        """A source without a window gives the last row that the windows reach."""
        windows = {name: step.reach for name, step in self.steps.items() if step.reach}
        span, stride = max(windows.values(), default=(0, 1))
        readings = self.part.input.readings
        lasts = [name for name in readings if name in windows and windows[name][0] == span]
        others = [name for name in readings if name in self.part.table and name not in windows]
        for name in (name for name in others if self.recipe.sources[name].stored):
            holder = next((last for last in lasts if self._can_be_read_off(name, last)), None)
            # What never changes within a series, such as its name, is no target.
            if holder and (follows & ~self._unchanging([self._as_read(name)])).any():
                options = f"size: 1, offset: {span}" + f", stride: {stride}" * (stride > 1)
                raise DataprepError(
                    f"'{name}' has no window, so it would give a row that '{holder}' holds too, "
                    "and a model could read it off. For the row after the window, give it the step "
                    f"`{{window: {{{options}}}}}`. For the window's own last "
                    f"row, make that `offset: {span - 1}`."
                )

    def _can_be_read_off(self, name: str, holder: str) -> bool:
        """Whether a source is made of values that the other has too. Times do not count."""
        target, window = (self.part.input.readings[each] for each in (name, holder))
        if name in self.recipe.sort_keys or holds_dates(target.column):
            return False
        texts = (text for r in self.recipe.readings(name).values() for text in r.expressions)
        if any(Expression.parse(text).calls for text in texts):  # It says which row it means.
            return False
        window_rows = window.column.file_rows()
        if not any(a.equals(b) for a in target.column.file_rows() for b in window_rows):
            return False
        if target.field.columns is None and window.field.columns is None:
            return self.recipe.sources[name].select == self.recipe.sources[holder].select
        held = {*(window.field.columns or ()), *window.columns} - {*self.recipe.sort_keys}
        if target.columns:  # It has expressions. Text in those is a date as a rule.
            return all(column in held and not f.text for column, f in target.columns.items())
        return not held.isdisjoint(target.field.columns or ())


def _as_list(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"[{', '.join(names)}]"
