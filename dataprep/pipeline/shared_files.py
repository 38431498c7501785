"""Keeps out of training the files that `from` also names for a held-out split."""

from itertools import permutations

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.inputs.input_table import InputTable
from dataprep.pipeline.fitting import Fitting
from dataprep.progress import note
from dataprep.recipe import Recipe
from dataprep.splits.overlaps import in_other_folds, is_held_out, is_union, trains
from dataprep.table import Array
from dataprep.table.blocks import indices


def leave_out_shared_files(recipe: Recipe, fitting: Fitting) -> None:
    """The pattern for training is often the wider one: `data_*.csv` beside `data_test.csv`."""
    names = list(fitting.parts)
    for training, other in permutations(names, 2):
        if not (trains(training) and is_held_out(other)) or in_other_folds(training, other, names):
            continue
        if is_union(training, other):
            continue
        inputs = {name: fitting.parts[name].input for name in (training, other)}
        shared, files = _shared_rows(recipe, inputs)
        if shared.all():
            raise DataprepError(
                f"`from` gives every file of '{training}' to '{other}' too: {listing(files, 3)}. "
                "Give each its own files; or name them once, and divide them with `splits`."
            )
        if shared.any():
            fitting.leave_out_bad_examples()
            rows = np.flatnonzero(shared[indices(fitting.parts[training].origins)])
            fitting.leave_out(training, rows.tolist(), {})
            note(
                f"left {len(rows):,} rows out of '{training}', since their files are in "
                f"'{other}': {listing(files, 3)}"
            )


def _shared_rows(recipe: Recipe, inputs: dict[str, InputTable]) -> tuple[Array, list[str]]:
    """Which rows of the first input the second has too, and their files.

    A row is shared only if every source says so: splits may share a file of labels, or read two
    arrays of one file.
    """
    (training, training_input), (other, other_input) = inputs.items()
    shared, files = np.ones(training_input.rows, bool), list[str]()
    for source in (name for name in training_input.readings if name in other_input.readings):
        first, second = training_input.readings[source], other_input.readings[source]
        if first.joined:
            continue
        readings = recipe.readings(source)
        alike = (
            readings[training].select == readings[other].select and first.format == second.format
        )
        held_out = {name for each in second.column.file_rows() for name in each.names if alike}
        in_both = np.zeros(training_input.rows, bool)
        for each in first.column.file_rows():
            is_shared = np.array([name in held_out for name in each.names], bool)
            if is_shared.any():
                file = np.cumsum(each.sizes).searchsorted(indices(each.positions), "right")
                in_both |= is_shared[file]
                files = files or [name for name in dict.fromkeys(each.names) if name in held_out]
        if not (shared := shared & in_both).any():
            break
    return shared & bool(files), files
