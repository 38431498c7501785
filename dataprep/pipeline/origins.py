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
from dataprep.table import Array
from dataprep.table.blocks import narrow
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
    stretches: Sequence[Stretch], old_split: str, kept: Array | None, split: str, start: int
) -> list[Stretch]:
    """The rows of `old_split`, or those that are `kept`, as the rows of `split` from `start` on."""
    appended = []
    for stretch in (each for each in stretches if old_split in each.splits):
        rows, seeds = stretch.rows, stretch.shuffle
        if kept is not None:
            first = stretch.splits[old_split]
            chosen = kept[(first <= kept) & (kept < first + len(rows))] - first
            order = np.arange(len(rows)) if seeds is None else permutation(len(rows), *seeds)
            rows, seeds = narrow(rows, order[chosen]), None
        appended.append(replace(stretch, splits={split: start}, rows=rows, shuffle=seeds))
        start += len(rows)
    return appended
