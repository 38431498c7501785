"""Which item of a source's `from` a batch of new examples is like, where items select different
columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dataprep.errors import DataprepError, listing
from dataprep.formats.select import fold
from dataprep.pipeline.fitted import Pipeline

Choices = tuple[tuple[str, int], ...]
"""Sources, each with a place among its `other_items`. The rest are read as their first item is."""


def items_like(batch: Mapping[str, Any], pipeline: Pipeline) -> Choices:
    choices = []
    for name, source in pipeline.sources.items():
        if source.other_items:
            needed = [{*map(fold, item.input_columns)} for item in (source, *source.other_items)]
            if place := _item_like({fold(key): cells for key, cells in batch.items()}, needed):
                choices.append((name, place - 1))
    return tuple(choices)


def reading_as(choices: Choices, pipeline: Pipeline) -> Pipeline:
    """The pipeline with the chosen items in place of the first ones."""
    sources = dict(pipeline.sources)
    for name, place in choices:
        sources[name] = sources[name].reading_as(sources[name].other_items[place])
    return replace(pipeline, sources=sources)


def _item_like(batch: Mapping[str, Any], needed: Sequence[set[str]]) -> int:
    """The first item that has its columns in the batch, unless another has those and more."""
    given = [at for at, columns in enumerate(needed) if columns and columns <= batch.keys()]
    given = [at for at in given if not any(needed[at] < needed[other] for other in given)]
    if not given:  # Reading will say which of its columns are lacking.
        return max(range(len(needed)), key=lambda at: len(needed[at] & batch.keys()))
    shared = set.intersection(*(needed[at] for at in given))
    item_of_row: dict[int, int] = {}
    for at in given:
        for column in needed[at] - shared:
            item_of_row = dict.fromkeys(_filled_rows(batch[column]), at) | item_of_row
    first, *others = sorted({*item_of_row.values()}) or given[:1]
    if others:
        ours, theirs = (listing(sorted(needed[at])) for at in (first, others[0]))
        raise DataprepError(
            f"some rows have {ours} and others {theirs}. Give each kind in a batch of its own."
        )
    return first


def _filled_rows(cells: Any) -> list[int]:
    if hasattr(cells, "isna"):  # pandas
        cells = [None if gone else cell for cell, gone in zip(cells, cells.isna(), strict=True)]
    return [
        row
        for row, cell in enumerate(cells)
        if cell is not None and not (isinstance(cell, str | float) and (cell == "" or cell != cell))
    ]
