"""Knows an input row by its series and its time, whichever file it comes in."""

from collections.abc import Iterable

import numpy as np

from dataprep.pipeline.fitting import Fitting
from dataprep.pipeline.part import Part
from dataprep.recipe.series import Series
from dataprep.splits.segments import Segment
from dataprep.steps.sort import as_seconds, holds_dates
from dataprep.table import Array
from dataprep.table.blocks import indices, narrow
from dataprep.table.equality import Hashes, combined, key_hashes
from dataprep.table.keys import key_blocks
from dataprep.table.spiller import Spiller


def identify(series: Series, fitting: Fitting) -> dict[str, Hashes]:
    """For each part, a hash of each row of its input."""
    return {name: _hashes(series, part, fitting.spiller) for name, part in fitting.parts.items()}


def by_split(identities: dict[str, Hashes], fitting: Fitting) -> dict[str, Hashes]:
    def hashes(segments: Iterable[Segment]) -> Hashes:
        rows = ((s.part, narrow(fitting.parts[s.part].origins, s.rows)) for s in segments)
        return np.concatenate([identities[part][indices(each)] for part, each in rows])

    splits = dict.fromkeys(split for segment in fitting.segments for split in segment.splits)
    return {split: hashes(s for s in fitting.segments if split in s.splits) for split in splits}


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
