"""Groups, such as patients or speakers, that have rows in two splits."""

from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.errors import DataprepError, choices
from dataprep.report.kinds import recipe_part
from dataprep.report.labels import label_sources, named_like_group, single
from dataprep.report.model import GroupLeak
from dataprep.report.preview import label_text
from dataprep.report.repeats import SAMPLES, RowsBySplit, pairs_to_compare
from dataprep.report.searching import find, first_rows, ordered, pieces
from dataprep.store.description import Description
from dataprep.table import Column
from dataprep.table.equality import Hashes


def group_sources(description: Description, named: Sequence[str]) -> list[str]:
    """The `named` sources, or else those that most likely say whom a row belongs to."""
    fields = description.fields
    if unknown := [name for name in named if name not in fields]:
        raise DataprepError(
            f"there is no source {unknown[0]!r} to take groups from. {choices(unknown[0], fields)}"
        )
    if named:
        return list(dict.fromkeys(named))
    # Labels, and what the splits are stratified by, are meant to be in every split.
    spread = {*label_sources(description), recipe_part(description, "splits", "stratify")}
    return [
        name
        for name, field in fields.items()
        if name == recipe_part(description, "splits", "group")
        or (named_like_group(name) and single(field) and name not in spread)
    ]


def find_group_leaks(
    source: str, column: Column, keys: Hashes, splits: RowsBySplit
) -> Iterator[GroupLeak]:
    for first, second in pairs_to_compare(splits):
        known, _ = ordered(keys, splits[first])
        is_shared, rows = np.zeros(len(known), bool), 0
        for _, piece in pieces(keys, splits[second]):
            _, places = find(known, piece)
            is_shared[places] = True
            rows += len(places)
        if rows:
            shared, everything = known[is_shared], range(len(keys))
            shown = [first_rows(keys, everything, key)[0] for key in shared[:SAMPLES]]
            names = [label_text(column.take(range(r, r + 1))[0], column.field) for r in shown]
            yield GroupLeak(source, (first, second), len(shared), rows, sorted(names))
