"""Traces the rows that are to be stored back to the input's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dataprep.origins.lineage import Stretch
from dataprep.pipeline.part import Part
from dataprep.randomness import permutation
from dataprep.recipe.model import Output
from dataprep.splits.segments import Segment, limited, shuffle_seeds, shuffled
from dataprep.table import Array, Rows
from dataprep.table.blocks import indices, narrow
from dataprep.table.file_rows import FileRows, distinct


def traced(parts: Mapping[str, Part], segments: Sequence[Segment], output: Output) -> list[Stretch]:
    """`segments` are not shuffled or limited yet. A shuffle is kept as its seeds, to save room."""
    seed = output.shuffle
    if output.limit is not None:
        segments = limited(segments if seed is None else shuffled(segments, seed), output.limit)
        seed = None
    inputs: dict[int, list[FileRows]] = {}  # Several parts may be made of one input.
    stretches, lengths = [], Counter[str]()
    for segment in (segment for segment in segments if segment.splits):
        part = parts[segment.part]
        if id(part.input) not in inputs:
            sources = [*part.input.file_names.values(), *part.input.sources.values()]
            inputs[id(part.input)] = distinct(each for c in sources for each in c.file_rows())
        starts = {split: lengths[split] for split in segment.splits}
        lengths.update(dict.fromkeys(segment.splits, len(segment.rows)))
        seeds = None if seed is None else shuffle_seeds(segment, seed)
        stretches.append(Stretch(starts, inputs[id(part.input)], part.lineage, segment.rows, seeds))
    return stretches


def moved(
    stretches: Sequence[Stretch], taken: Sequence[str], kept: Array | None, split: str, start: int
) -> list[Stretch]:
    """The rows of the `taken` splits, or those `kept`, as rows of `split` from `start` on."""
    appended, first = [], 0
    for stretch in _of_splits(stretches, taken):
        rows, seeds = stretch.rows, stretch.shuffle
        if kept is not None:
            chosen = kept[(first <= kept) & (kept < first + len(rows))] - first
            rows, seeds = narrow(_as_stored(stretch), chosen), None
        appended.append(replace(stretch, splits={split: start}, rows=rows, shuffle=seeds))
        start, first = start + len(rows), first + len(stretch.rows)
    return appended


def input_order(stretches: Sequence[Stretch], taken: Sequence[str]) -> Array:
    """The numbers that put the rows of the `taken` splits back in the order of their input."""
    places = [indices(narrow(s.lineage.rows, _as_stored(s))) for s in _of_splits(stretches, taken)]
    return np.argsort(np.concatenate(places), kind="stable")


def _of_splits(stretches: Sequence[Stretch], splits: Sequence[str]) -> list[Stretch]:
    return [stretch for split in splits for stretch in stretches if split in stretch.splits]


def _as_stored(stretch: Stretch) -> Rows:
    rows, seeds = stretch.rows, stretch.shuffle
    return rows if seeds is None else narrow(rows, permutation(len(rows), *seeds))
