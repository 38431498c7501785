"""Keeps functions such as `lead` from carrying held-out values into training. Keeps `append` from
taking another split's rows of a series, and from storing what a part of a series gives."""

from collections.abc import Iterable, Mapping

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions import Expression
from dataprep.expressions.across_rows import rows_that_see, steps_back
from dataprep.pipeline.agreement import ALLOW_DIFFERENCES
from dataprep.pipeline.fitted import Like
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.pipeline.series_rows import by_split, identify
from dataprep.progress import note
from dataprep.ranges import within
from dataprep.recipe import Recipe
from dataprep.recipe.series import Series
from dataprep.recipe.splits import Splits
from dataprep.splits.holdings import Holdings
from dataprep.splits.segments import Segment, bounds_of
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.keys import key_blocks


def keep_splits_apart(
    recipe: Recipe, series: Series, fitting: Fitting, like: Like | None
) -> Holdings | None:
    """Returns the rows that each split then holds, if `append` may need them later."""
    can_grow = recipe.output.shard_rows is not None or (like is not None and like.split is not None)
    identities = identify(series, fitting) if series.order is not None and can_grow else {}
    _leave_out_rows_that_see_held_out(recipe, fitting)
    if like is not None and like.split is not None and like.exact:
        _require_history(recipe, fitting, like.split)
    if like is not None and like.kept_apart:
        _leave_out_rows_of_other_splits(recipe, fitting, like, identities)
    return by_split(identities, fitting, like) if identities else None


def _leave_out_rows_that_see_held_out(recipe: Recipe, fitting: Fitting) -> None:
    splits, name = recipe.splits, recipe.divided
    if splits is None or name is None or (timed := fitting.parts[name].input.timed) is None:
        return
    expressions = _parsed([*recipe.selected_expressions, *filter(None, [recipe.where])])
    looks_ahead = any(call.function == "lead" for each in expressions for call in each.all_calls)
    for training in splits.training:
        part, segments = fitting.parts[name], [s for s in fitting.segments if s.part == name]
        if not any(training in segment.splits for segment in segments):
            continue
        held_out = _held_out(splits, training, part, segments)
        if not (looks_ahead or timed.timeline.goes_on_after(held_out)):
            continue
        rows = np.concatenate([indices(s.rows) for s in segments if training in s.splits])
        why = f"their {'lead' if looks_ahead else 'past'} lies in another split"
        seeing = _seeing(held_out, expressions, part)
        _leave_out(fitting, name, rows, seeing, f"rows of '{training}'", why)


def _leave_out_rows_of_other_splits(
    recipe: Recipe, fitting: Fitting, like: Like, identities: Mapping[str, Array]
) -> None:
    """For `append`. New training rows may not read such a row either."""
    expressions = _parsed([*recipe.selected_expressions, *filter(None, [recipe.where])])
    for name in list(fitting.parts):
        if like.others_rows is not None and identities:
            theirs = np.isin(identities[name], like.others_rows)
            why = "another split has their series and time (--force adds them)"
            _leave_out(fitting, name, _appended(fitting, name, like), theirs, "new rows", why)
            why = "their past lies in another split"
        else:
            theirs = np.ones(fitting.parts[name].input.rows, bool)
            theirs[indices(fitting.parts[name].origins)] = False
            why = "their past lies in earlier rows, which may be held out"
        if like.trains and fitting.parts[name].input.timed is not None:
            seeing = _seeing(theirs, expressions, fitting.parts[name])
            _leave_out(fitting, name, _appended(fitting, name, like), seeing, "new rows", why)


def _appended(fitting: Fitting, name: str, like: Like) -> Array:
    """A part's rows of the split that grows, or all of them if the recipe has no such split."""
    taken = [s for s in fitting.segments if like.split in s.splits] or fitting.segments
    return np.concatenate([indices(range(0)), *(indices(s.rows) for s in taken if s.part == name)])


def _seeing(held_out: Array, expressions: Iterable[Expression], part: Part) -> Array:
    """For each row of the input, whether its expressions read one that is `held_out`."""
    assert part.input.timed is not None
    sees = np.zeros(part.input.rows, bool)
    for expression in expressions:
        sees |= rows_that_see(held_out, expression, part.input.timed.timeline)
    return sees


def _leave_out(fitting: Fitting, name: str, rows: Array, leaks: Array, what: str, why: str) -> None:
    """Leave out those of a part's `rows` whose row of the input `leaks`."""
    leaking = rows[leaks[narrow(fitting.parts[name].origins, rows)]]
    if not len(leaking):
        return
    if len(leaking) == len(rows):
        raise DataprepError(f"all {len(rows):,} {what} would be left out, since {why}")
    note(f"left out {len(leaking):,} of the {len(rows):,} {what}, since {why}")
    fitting.leave_out(name, leaking.tolist(), {})


def _held_out(splits: Splits, training: str, part: Part, segments: Iterable[Segment]) -> Array:
    """For each row of the input, whether it is in another split and not in the training split.

    A row that `where` dropped still counts, since the series functions see it.
    """
    count = part.input.rows
    trains, others = np.zeros((2, count), bool)
    for segment in (segment for segment in segments if segment.splits):
        rows = narrow(part.origins, segment.rows)
        (trains if training in segment.splits else others)[indices(rows)] = True
    if part.filtered is not None or part.rows < count:
        for split, given in (splits.rows or {}).items():
            span = within(bounds_of(given), count, "rows")
            (trains if split == training else others)[span.start : span.stop] = True
        for split, claims in part.input.claims.items():
            for block in key_blocks(claims):
                (trains if split == training else others)[block.rows] |= (
                    block.values & ~block.absent
                )
    return np.asarray(others & ~trains)


def _require_history(recipe: Recipe, fitting: Fitting, split: str) -> None:
    """For `append` to a split: the functions see the recipe's rows, and not the dataset's."""
    expressions = _parsed(recipe.selected_expressions)
    for call in (call for expression in expressions for call in expression.all_calls):
        if call.function in ("lead", "position", "remaining"):
            raise DataprepError(
                f"`{call.function}` in a `select` needs each series whole, so appending would not "
                "give what a build does. Build the dataset again from all the rows. If the new "
                f"rows are whole series, {ALLOW_DIFFERENCES}."
            )
    if not (needed := max(map(steps_back, expressions), default=0)):
        return
    of_split = [segment for segment in fitting.segments if split in segment.splits]
    for segment in of_split or fitting.segments:
        part = fitting.parts[segment.part]
        if (timed := part.input.timed) is None:
            continue
        rows = indices(narrow(part.origins, segment.rows))
        if len(early := rows[timed.timeline.positions()[rows] < needed]):
            place = next(iter(part.input.sources.values())).origin(int(early[0]))
            raise DataprepError(
                f"the recipe looks {needed:,} steps back, but {len(early):,} new rows have fewer "
                f"before them in its input, first {place}. Put the earlier rows in `from` too, and "
                "choose the new ones with `where`. If these series start here, "
                f"{ALLOW_DIFFERENCES}."
            )


def _parsed(texts: Iterable[str]) -> list[Expression]:
    return [*map(Expression.parse, dict.fromkeys(texts))]
