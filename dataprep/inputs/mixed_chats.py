"""Lets a source's items hold their chats in different ways, as Alpaca and ShareGPT do."""

from functools import partial

import numpy as np

from dataprep.inputs.plan import InputPlan
from dataprep.steps.chat.messages import with_heading
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject


def mixes_chats(plan: InputPlan, source: str | None) -> bool:
    """Whether the source's first step is a chat template, and its items select different
    columns."""
    steps = plan.recipe.sources[source].steps if source else []
    if not steps or steps[0].parse_as != "json":
        return False
    columns = (table.sources[source] for table in plan.tables.values() if source in table.sources)
    selects = (item.reading.select for column in columns for item in column.items)
    return len({frozenset(map(str, s if isinstance(s, list) else [s])) for s in selects}) > 1


def as_chats(column: Column, reject: Reject) -> Column:
    """Each example as a list of texts. A row takes the names of its columns with it."""
    field = column.field
    if not field.text or field.ragged or len(field.shape) > 1:
        return column
    return Mapped.by_example([column], partial(_listed, field), Field(TEXT, (None,)), reject)


def _listed(field: Field, example: Array) -> Array:
    if not field.shape:
        return np.array(with_heading(None, [str(example)]), TEXT)
    is_row = len(field.columns or ()) > 1
    return np.array(with_heading(field.columns, example.tolist()), TEXT) if is_row else example
