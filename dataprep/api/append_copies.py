"""`append` to a dataset that was deduplicated: the new rows are checked against the old."""

import numpy as np

from dataprep.duplicates.index import require_comparable
from dataprep.duplicates.record import Deduplication, announce
from dataprep.errors import DataprepError, about
from dataprep.pipeline.dedupe import Comparison, labels_among
from dataprep.pipeline.recall import pipeline_of
from dataprep.steps import TableStep, name_of
from dataprep.store.description import Description
from dataprep.store.reader import Stored
from dataprep.table import Array, Column, Table
from dataprep.table.blocks import rows_of
from dataprep.table.combine import Placed
from dataprep.table.spiller import Spiller


def deduplication_of(old: Description) -> Deduplication | None:
    """How the dataset was deduplicated, if it was. Refuses one that lacks what was compared."""
    if dedupe := Deduplication.among(old.record.attachments if old.record else {}):
        _require_stored(dedupe.by, old)
    return dedupe


def deduplication_to_apply(
    of_dataset: Deduplication | None, of_recipe: Deduplication | None, old: Description
) -> Deduplication | None:
    """The `dedupe` to apply: the dataset's or, if it has none, that of the new rows' recipe."""
    if of_recipe is None:
        return of_dataset
    if of_dataset is None:
        _require_stored(of_recipe.by, old)
        return of_recipe
    return of_dataset.with_more(of_recipe.dropped)


def _require_stored(by: list[str], old: Description) -> None:
    problem = "`dedupe` cannot check new rows against the dataset's, since"
    sources = pipeline_of(old).sources
    for name in by:
        if name not in old.fields:
            raise DataprepError(f"{problem} '{name}' is not stored. Build it again from all rows.")
        for step in sources[name].steps:
            if isinstance(step, TableStep) and step.needs_splits:
                raise DataprepError(
                    f"{problem} the {name_of(step)} step made other rows of '{name}'. "
                    "Build it again from all rows."
                )


def without_copies(
    new: Table, split: str, dedupe: Deduplication, stored: Stored, spiller: Spiller
) -> tuple[Array, Deduplication]:
    """Old rows never change, so it is the new copy that goes, whichever split it is for.

    Gives the numbers of the rows that stay.
    """
    rows = np.arange(rows_of(new))
    if not new.keys() >= {*dedupe.by}:
        return rows, dedupe
    splits = {
        name: {source: _split_column(stored, name, source) for source in sources}
        for name, sources in stored.description.splits.items()
        if sources.keys() >= {*dedupe.by} and not (dedupe.keep == "together" and name == split)
    }
    with about("dedupe"):
        if dedupe.threshold is not None:
            require_comparable(dedupe.by[0], new[dedupe.by[0]].field)
        comparison = Comparison.of(
            [*splits.values(), new], dedupe.by, dedupe.threshold or False, spiller
        )
        if dedupe.keep == "together":
            _require_no_leak(comparison, split)
            return rows, dedupe
    going, dropped = comparison.copies_in_last(labels_among(new, dedupe.by))
    announce(dropped, f"the {rows_of(new):,} new rows")
    return np.delete(rows, going), dedupe.with_more(dropped)


def _require_no_leak(comparison: Comparison, split: str) -> None:
    index = comparison.index
    old, new = np.split(np.arange(len(index.first_equal)), [-rows_of(comparison.tables[-1])])
    matches = index.closest(new, old)
    if len(leaks := np.flatnonzero(index.are_copies(matches))):
        row, other = comparison.places(np.array([new[leaks[0]], matches.rows[leaks[0]]]))
        raise DataprepError(
            f"the dataset keeps copies together, but {len(leaks):,} of the new rows for '{split}' "
            f"have a copy in another split. The first: {row} is a copy of {other}."
        )


def _split_column(stored: Stored, split: str, source: str) -> Column:
    column = stored.column(source).pick(stored.description.splits[split][source])
    return Placed(column, _SplitRows(split, column))


class _SplitRows(Column):
    """Names a stored row by its split and the number that `dataprep.load` gives it."""

    def __init__(self, split: str, column: Column) -> None:
        super().__init__(column.field, column.rows)
        self._split = split

    def origin(self, row: int) -> str:
        return f"{self._split}[{row}]"
