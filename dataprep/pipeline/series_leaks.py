"""Keeps functions such as `lead` from carrying held-out values into training, and `append` from
storing what they give for only a part of a series."""

from collections.abc import Iterable

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions import Expression
from dataprep.expressions.across_rows import rows_that_see, steps_back
from dataprep.pipeline.agreement import ALLOW_DIFFERENCES
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.progress import note
from dataprep.ranges import within
from dataprep.recipe import Recipe
from dataprep.recipe.splits import Splits
from dataprep.splits.segments import Segment, bounds_of
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.keys import key_blocks


def leave_out_rows_that_see_held_out(recipe: Recipe, fitting: Fitting) -> None:
    splits, name = recipe.splits, recipe.divided
    if splits is None or name is None or (timed := fitting.parts[name].input.timed) is None:
        return
    expressions = _parsed([*recipe.selected_expressions, *filter(None, [recipe.where])])
    looks_ahead = any(call.function == "lead" for each in expressions for call in each.all_calls)
    for training in splits.training:
        part, segments = fitting.parts[name], [s for s in fitting.segments if s.part == name]
        held_out = _held_out(splits, training, part, segments)
        if not (looks_ahead or timed.timeline.goes_on_after(held_out)):
            continue
        rows = np.concatenate([indices(s.rows) for s in segments if training in s.splits])
        why = f"their {'lead' if looks_ahead else 'past'} lies in another split"
        _leave_out(fitting, name, rows, held_out, expressions, f"rows of '{training}'", why)


def leave_out_rows_that_see_old_rows(recipe: Recipe, fitting: Fitting) -> None:
    """For `append` to training. The dataset may hold out an input row that is not appended."""
    expressions = _parsed([*recipe.selected_expressions, *filter(None, [recipe.where])])
    for name, part in list(fitting.parts.items()):
        if part.input.timed is not None:
            old = np.ones(part.input.rows, bool)
            old[indices(part.origins)] = False
            why = "their past lies in earlier rows, which may be held out"
            _leave_out(fitting, name, np.arange(part.rows), old, expressions, "new rows", why)


def _leave_out(
    fitting: Fitting,
    name: str,
    rows: Array,
    held_out: Array,
    expressions: Iterable[Expression],
    what: str,
    why: str,
) -> None:
    """Leave out those of a part's `rows` whose expressions read an input row that is `held_out`."""
    part = fitting.parts[name]
    assert part.input.timed is not None
    sees = np.zeros(part.input.rows, bool)
    for expression in expressions:
        sees |= rows_that_see(held_out, expression, part.input.timed.timeline)
    leaking = rows[sees[narrow(part.origins, rows)]]
    if len(leaking) == len(rows):
        raise DataprepError(f"all {len(rows):,} {what} would be left out, since {why}")
    if len(leaking):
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


def require_history(recipe: Recipe, fitting: Fitting, split: str) -> None:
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
            place = next(iter(part.input.sources.values())).where(int(early[0]))
            raise DataprepError(
                f"the recipe looks {needed:,} steps back, but {len(early):,} new rows have fewer "
                f"before them in its input, first {place}. Put the earlier rows in `from` too, and "
                "choose the new ones with `where`. If these series start here, "
                f"{ALLOW_DIFFERENCES}."
            )


def _parsed(texts: Iterable[str]) -> list[Expression]:
    return [*map(Expression.parse, dict.fromkeys(texts))]
