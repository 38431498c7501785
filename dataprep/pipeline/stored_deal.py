"""Finds each row's split in a dataset of release 2, which did not record its deal."""

from pathlib import Path
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.pipeline.row_contents import RowContents
from dataprep.recipe.loading import check
from dataprep.recipe.splits import Splits
from dataprep.report.kinds import recipe_part
from dataprep.splits.assign import UNDEALT
from dataprep.store.reader import Stored
from dataprep.table import Array
from dataprep.table.blocks import indices
from dataprep.table.equality import UNPAIRED, column_hashes, combined, pair_up


class _UnknownRowsError(DataprepError):
    pass


def shares_in(dataset: Path, rule: dict[str, Any], contents: RowContents) -> Array | None:
    """The share that each input row had, or `UNDEALT`, if the dataset was dealt by `rule`."""
    try:
        return _shares_in(dataset, rule, contents)
    except _UnknownRowsError:
        raise
    except DataprepError:  # A damaged dataset is being replaced.
        return None


def _shares_in(dataset: Path, rule: dict[str, Any], contents: RowContents) -> Array | None:
    with Stored(dataset) as stored:
        description = stored.description
        splits = check(Splits, recipe_part(description, "splits"), str(dataset))
        is_trial = recipe_part(description, "output", "limit") is not None
        if splits.rule == rule and splits.fold is None and not is_trial:
            names = [name for name in splits.names if splits.fractions or name.startswith("valid")]
            return _by_stored_values(stored.decoded(), names, contents)
    return None


def _by_stored_values(stored: Stored, names: list[str], contents: RowContents) -> Array | None:
    """Go by the sources whose values have stayed as they were, the quickest to read first."""
    part, description = contents.part, stored.description
    splits = [description.splits[name] for name in names]
    shares = np.arange(len(names)).repeat([len(next(iter(each.values()))) for each in splits])
    unchanged = [
        name
        for name in splits[0]
        if name in part.table and name not in contents.roles.positions
        if not description.fields[name].learned
    ]
    old, new = np.zeros(len(shares), np.uint64), np.zeros(len(contents.rows), np.uint64)
    for name in sorted(unchanged, key=lambda name: part.table[name].row_bytes):
        rows = np.concatenate([indices(each[name]) for each in splits])
        before = column_hashes(stored.column(name), contents.threads)[rows]
        now = column_hashes(part.table[name], contents.threads)[contents.rows]
        if np.isin(before, now).mean() > 0.5:
            old, new = combined([old, before]), combined([new, now])
        if len(np.unique(old)) > 0.8 * len(old):
            places = pair_up(new, old)
            kept = np.full(len(contents.dealt), UNDEALT)
            known = contents.rows[places != UNPAIRED]
            kept[indices(part.origins)[known]] = shares[places[places != UNPAIRED]]
            return np.asarray(kept[contents.dealt])
    if len(old) != len(new):
        raise _UnknownRowsError(
            f"the rows cannot keep their splits: {stored.path} is from an earlier release, and its "
            "values do not tell which rows they were. Build it once with --force from the data "
            "that it was made of. To deal the rows anew, delete it, or change `splits.seed`."
        )
    return None
