"""What `series` adds to a plan, above all for `append`.

The rows that the dataset has are history for the new ones: lags and windows may read them, but they
make no new example.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions.across_rows import steps_back
from dataprep.inputs.input_table import Inputs
from dataprep.pipeline.agreement import ALLOW_DIFFERENCES
from dataprep.pipeline.fitted import Like
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.pipeline.series_leaks import (
    leaking_among,
    leave_out_rows_that_see_held_out,
    parsed,
    seeing,
)
from dataprep.pipeline.series_rows import SeriesInput, to_record
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.splits.holdings import Holdings
from dataprep.splits.segments import Segment, growing_among, without
from dataprep.steps import TableStep
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.spiller import Spiller


class SeriesPlan:
    def __init__(self, recipe: Recipe, inputs: Inputs, spiller: Spiller, like: Like | None) -> None:
        series = recipe.series
        assert series is not None
        self._recipe, self._appending = recipe, like if like and like.split else None
        timed = inputs if series.order is not None else {}
        self._inputs = {n: SeriesInput(series, each, spiller, like) for n, each in timed.items()}
        self._recorded = self._inputs if like and like.series_rows and not like.forced else {}
        """The inputs that can be compared with the dataset's record of its rows."""
        steps = [s for each in recipe.sources.values() for s in each.steps]
        table_steps = [step for step in steps if isinstance(step, TableStep)]
        self._window_rows = max((step.reach[0] for step in table_steps if step.reach), default=1)
        lags = max(map(steps_back, parsed(recipe.selected_expressions)), default=0)
        self._steps_back = lags + self._window_rows - 1
        packs = any(step.for_every_source for step in table_steps)
        self._knows_examples = bool(self._recorded and self._steps_back and not packs)
        self._makes_new_example: dict[str, Array] = {}

    def history(self) -> dict[str, Array]:
        """For each input, the rows that a window may need, so that `where` has to keep them."""
        needed = self._knows_examples and self._window_rows > 1
        return {name: each.in_dataset() for name, each in self._recorded.items() if needed}

    def keep_splits_apart(self, fitting: Fitting) -> Holdings | None:
        """Between the splits and the windows. Returns what a dataset that can grow records."""
        output, like = self._recipe.output, self._appending
        leave_out_rows_that_see_held_out(self._recipe, fitting)
        if like is not None:
            self._choose_new_rows(fitting, like)
        else:
            self._count_series_left_untested(fitting)
        if not self._inputs or not (like or (output.shard_rows and output.limit is None)):
            return None
        split = like.split if like else None
        return to_record(self._inputs, fitting.parts, growing_among(fitting.segments, split), split)

    def repeated(self, parts: Mapping[str, Part], segments: Sequence[Segment]) -> Array | None:
        """For each example of the split that grows, whether that split has it. None if unknown."""
        if not (self._appending and self._knows_examples):
            return None
        is_new = []
        for segment in growing_among(segments, self._appending.split):
            part = parts[segment.part]
            name = next(n for n, each in self._recorded.items() if each.table is part.input)
            is_new.append(self._makes_new_example[name][narrow(part.origins, segment.rows)])
        return ~np.concatenate(is_new)

    def _count_series_left_untested(self, fitting: Fitting) -> None:
        """`remaining() == 0` is a series' last row as read, which `where` may have dropped."""
        splits, name = self._recipe.splits, self._recipe.divided or ""
        if splits is None or self._recipe.where is None or name not in self._inputs:
            return
        part = fitting.parts[name]
        for split, condition in splits.conditions.items():
            if any(call.function == "remaining" for call in parsed([condition])[0].all_calls):
                series = self._inputs[name].series_hashes[indices(part.origins)]
                rows = [indices(each.rows) for each in fitting.segments if split in each.splits]
                count, tested = (len(np.unique(x)) for x in (series, series[np.concatenate(rows)]))
                if tested < count:
                    note(
                        f"{count - tested:,} of the {count:,} series have no row in '{split}'. "
                        "`remaining` counts the rows as they were read, before `where`."
                    )

    def _choose_new_rows(self, fitting: Fitting, like: Like) -> None:
        if like.exact:
            self._require_no_whole_series()
        for name, part in fitting.parts.items():
            if like.kept_apart:
                self._leave_out_rows_of_other_splits(name, fitting, like)
            rows = _appended(name, fitting, like)
            if self._knows_examples:
                rows = rows[~self._recorded[name].in_growing_split()[narrow(part.origins, rows)]]
                self._makes_new_example[name] = _reaching(rows, part, self._window_rows)
            if like.exact:
                self._require_history(name, part, indices(narrow(part.origins, rows)))

    def _leave_out_rows_of_other_splits(self, name: str, fitting: Fitting, like: Like) -> None:
        """They stay in the table, for `look_back`. New training rows may not read them either."""
        part = fitting.parts[name]

        def leave_out(leaks: Array, why: str) -> None:
            rows = leaking_among(_appended(name, fitting, like), part, leaks, "new rows", why)
            fitting.segments = without(fitting.segments, {name: rows})

        if self._recorded:
            held_out = self._recorded[name].in_other_splits()
            leave_out(held_out, "another split has their series and time (--force adds them)")
            why = "their past lies in another split"
        else:
            held_out = np.ones(part.input.rows, bool)
            held_out[indices(part.origins)] = False
            why = "their past lies in earlier rows, which may be held out"
        if like.trains and part.input.timed is not None:
            leave_out(seeing(held_out, self._recipe, part), why)

    def _require_no_whole_series(self) -> None:
        expressions = parsed(self._recipe.selected_expressions)
        for call in (call for expression in expressions for call in expression.all_calls):
            if call.function in ("lead", "position", "remaining"):
                raise DataprepError(
                    f"`{call.function}` in a `select` needs each series whole, so appending would "
                    "not give what a build does. Build the dataset again from all the rows. If the "
                    f"new rows are whole series, {ALLOW_DIFFERENCES}."
                )

    def _require_history(self, name: str, part: Part, new_rows: Array) -> None:
        """Lags and windows see the recipe's rows, and not the dataset's."""
        if self._recorded and self._steps_back:
            input, needed = self._recorded[name], self._steps_back
            if len(tied := input.unclear_ties(part)):
                raise DataprepError(
                    f"{_place_of(tied[0], part)} starts its series at a time that the dataset has "
                    "several rows of, so new rows of that time cannot be told from old ones. Put "
                    "a row of an earlier time in `from` too, and all that follow it."
                )
            positions = np.where(input.in_whole_series(), needed, input.positions(part))
            positions = np.minimum(positions, input.rows_since_hole(part))
        elif part.input.timed is not None:
            needed = self._steps_back - (self._window_rows - 1)
            positions = part.input.timed.timeline.positions()
        else:
            return
        early = new_rows[positions[new_rows] < needed]
        if len(early) and self._recorded:
            early = early[~self._recorded[name].only_gaps_before(early, needed)]
        if len(early):
            choose = "" if self._recorded else ", and choose the new ones with `where`"
            raise DataprepError(
                f"the recipe looks {needed:,} steps back, but {len(early):,} new rows have fewer "
                f"before them in its input, first {_place_of(early[0], part)}. Put the earlier "
                f"rows in `from` too{choose}. If these series start here, {ALLOW_DIFFERENCES}."
            )


def _place_of(row: int, part: Part) -> str:
    return next(iter(part.input.sources.values())).origin(int(row))


def _appended(name: str, fitting: Fitting, like: Like) -> Array:
    """A part's rows of the split that grows."""
    segments = (each for each in growing_among(fitting.segments, like.split) if each.part == name)
    return np.concatenate([indices(range(0)), *(indices(each.rows) for each in segments)])


def _reaching(rows: Array, part: Part, span: int) -> Array:
    """For each row of the input, whether the `span` rows that end with it hold one of `rows`."""
    latest = np.full(part.rows, -span)
    latest[rows] = rows
    near = np.arange(part.rows) - np.maximum.accumulate(latest) < span
    reaches = np.zeros(part.input.rows, bool)
    reaches[indices(part.origins)[near]] = True
    return reaches
