"""The `weight` of the items of a `from`: training gets their rows more often, or only some."""

import numpy as np

from dataprep.errors import DataprepError
from dataprep.inputs.input_table import InputTable
from dataprep.pipeline.fitting import Fitting
from dataprep.progress import note
from dataprep.randomness import permutation
from dataprep.recipe import Recipe
from dataprep.steps import Outcome
from dataprep.table import Array
from dataprep.table.blocks import as_range, indices


def weigh(recipe: Recipe, fitting: Fitting) -> None:
    """Runs after the splits are made, so that a repeated row cannot also be held out."""
    seed = recipe.splits.seed if recipe.splits else 0
    for name in fitting.training_parts():
        part = fitting.parts[name]
        weights, sizes = _items_of(part.input)
        items = np.cumsum(sizes).searchsorted(indices(part.origins), "right")
        times = np.ones(part.rows, np.int64)
        for item, weight in enumerate(weights):
            rows = np.flatnonzero(items == item)
            times[rows] = _times(len(rows), weight, seed, item)
        if not times.any():
            raise DataprepError(f"`weight` leaves none of the {part.rows:,} rows of '{name}'")
        if (times != 1).any():
            # Repeats come after all the rows, so that `pack` does not put a text beside itself.
            rows = np.concatenate([np.flatnonzero(times > done) for done in range(times.max())])
            fitting.take(name, Outcome(as_range(np.sort(rows) if recipe.sort_keys else rows)))
            note(f"weight made {len(rows):,} rows of the {part.rows:,} of '{name}'")


def _items_of(table: InputTable) -> tuple[list[float], list[int]]:
    """The weight and the number of rows of each item."""
    weighted = {
        name: ([e.reading.weighs for e in source.items], [e.column.rows for e in source.items])
        for name, source in table.readings.items()
        if any(each.reading.weighs != 1 for each in source.items)
    }
    first, *others = weighted or [""]
    for other in others:
        if weighted[other] != weighted[first]:
            raise DataprepError(
                f"'{first}' and '{other}' give the same rows different weights. "
                "Leave `weight` in one of them: it applies to whole examples."
            )
    return weighted.get(first, ([], []))


def _times(count: int, weight: float, *seeds: int) -> Array:
    """How often each row is taken. The fraction of a weight is met by a random choice of rows."""
    whole, chosen = divmod(round(count * weight), count or 1)
    return np.asarray(whole + (permutation(count, "weight", *seeds) < chosen))
