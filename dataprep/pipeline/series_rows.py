"""Knows an input row by its series and its time, whichever file it comes in."""

from collections.abc import Iterator, Mapping

import numpy as np

from dataprep.pipeline.fitted import Like
from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.recipe.series import Series
from dataprep.splits.overlaps import trains
from dataprep.steps.sort import as_seconds, holds_dates
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.equality import Hashes, combined, key_hashes
from dataprep.table.keys import key_blocks
from dataprep.table.spiller import Spiller


def identify(series: Series, fitting: Fitting) -> dict[str, Hashes]:
    """For each part, a hash of each row of its input."""
    return {name: _hashes(series, part, fitting.spiller) for name, part in fitting.parts.items()}


def by_split(
    identities: Mapping[str, Hashes], fitting: Fitting, like: Like | None
) -> dict[str, Hashes]:
    """Training also holds the earlier rows of its series that no split has, since a `lag` may have
    read them."""
    known = [] if like is None or like.others_rows is None else [like.others_rows]
    held: dict[str, list[Hashes]] = {}
    for segment in fitting.segments:
        rows = narrow(fitting.parts[segment.part].origins, segment.rows)
        for split in segment.splits:
            held.setdefault(split, []).append(identities[segment.part][indices(rows)])
    taken = np.concatenate([*known, *(hashes for each in held.values() for hashes in each)])
    for split, hashes in held.items():
        if like.trains if like is not None and like.split else trains(split):
            own = np.concatenate(hashes)
            hashes.extend(np.setdiff1d(each, taken) for each in _up_to(own, identities, fitting))
    return {split: np.concatenate(hashes) for split, hashes in held.items()}


def _up_to(own: Hashes, identities: Mapping[str, Hashes], fitting: Fitting) -> Iterator[Hashes]:
    for name, part in fitting.parts.items():
        if (timed := part.input.timed) is not None:
            yield identities[name][timed.timeline.up_to(np.isin(identities[name], own))]


def _hashes(series: Series, part: Part, spiller: Spiller) -> Hashes:
    columns, keys = {**part.input.sources, **part.input.named}, []
    for name in series.keys:
        column = spiller.seekable(columns[name])
        if name == series.order and holds_dates(column):
            column = as_seconds(column, name)
        keys.append(np.concatenate([key_hashes(block.values) for block in key_blocks(column)]))
    places = combined(keys)
    return combined([places, _equals_before(places)])


def _equals_before(hashes: Hashes) -> Array:
    """Under `every: row`, a series may have several rows of one time."""
    order = np.argsort(hashes, kind="stable")
    counts = np.empty_like(hashes)
    counts[order] = np.arange(len(order)) - hashes[order].searchsorted(hashes[order])
    return counts
