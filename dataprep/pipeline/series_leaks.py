"""Keeps functions such as `lead` from carrying held-out values into training."""

from collections.abc import Iterable

import numpy as np

from dataprep.errors import DataprepError
from dataprep.expressions import Expression
from dataprep.expressions.across_rows import rows_that_see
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
    calls = (call for each in _expressions_of(recipe) for call in each.all_calls)
    looks_ahead = any(call.function == "lead" for call in calls)
    for training in splits.training:
        part, segments = fitting.parts[name], [s for s in fitting.segments if s.part == name]
        if not any(training in segment.splits for segment in segments):
            continue
        held_out = _held_out(splits, training, part, segments)
        if not (looks_ahead or timed.timeline.goes_on_after(held_out)):
            continue
        rows = np.concatenate([indices(s.rows) for s in segments if training in s.splits])
        why = f"their {'lead' if looks_ahead else 'past'} lies in another split"
        leaks = seeing(held_out, recipe, part)
        fitting.leave_out(name, leaking_among(rows, part, leaks, f"rows of '{training}'", why), {})


def seeing(held_out: Array, recipe: Recipe, part: Part) -> Array:
    """For each row of the input, whether its expressions read one that is `held_out`."""
    assert part.input.timed is not None
    sees = np.zeros(part.input.rows, bool)
    for expression in _expressions_of(recipe):
        sees |= rows_that_see(held_out, expression, part.input.timed.timeline)
    return sees


def leaking_among(rows: Array, part: Part, leaks: Array, what: str, why: str) -> list[int]:
    """Those of a part's `rows` whose row of the input `leaks`, with a note that they go."""
    leaking: list[int] = rows[leaks[narrow(part.origins, rows)]].tolist()
    if leaking and len(leaking) == len(rows):
        raise DataprepError(f"all {len(rows):,} {what} would be left out, since {why}")
    if leaking:
        note(f"left out {len(leaking):,} of the {len(rows):,} {what}, since {why}")
    return leaking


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


def _expressions_of(recipe: Recipe) -> list[Expression]:
    return parsed([*recipe.selected_expressions, *filter(None, [recipe.where])])


def parsed(texts: Iterable[str]) -> list[Expression]:
    return [*map(Expression.parse, dict.fromkeys(texts))]
