"""Keeps a column's type in a file whose own cells would pass for another.

A file may have only postcodes without a leading zero, or only gaps. Another file of the same
source, or the dataset that the rows are added to, then shows what the column is.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from dataprep.formats.select import fold
from dataprep.inputs.plan import InputPlan, Read
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject
from dataprep.table.blocks import without_bad
from dataprep.table.rows import as_block
from dataprep.table.typed_rows import Categorical, TypedRows, common_type

TextColumns = Mapping[str | None, frozenset[str]]
"""Folded names by source. None stands for the columns that expressions read."""
_TRUTHS = {"true": 1.0, "false": 0.0, "": np.nan}


def text_in(fields: Iterable[Field]) -> frozenset[str]:
    return frozenset(
        fold(name)
        for field in fields
        if field.marks or len(field.columns or ()) == 1  # Release 2 kept no marks for a row.
        for name, mark in zip(field.columns or (), field.column_marks or [""], strict=False)
        if field.text and not mark
    )


def numbers_in(field: Field) -> frozenset[str]:
    """The columns of numbers or booleans."""
    return frozenset(map(fold, field.columns or ())) - text_in([field])


def with_truths_as_numbers(column: Column, numbers: frozenset[str], reject: Reject) -> Column:
    """In a CSV, `True` and `false` are words, unless their column is known to hold `numbers`."""
    field, types = column.field, list(column.field.column_types)
    if not field.text or (field.shape and not field.types):
        return column
    names = enumerate(field.columns or ())
    words = {at: set[str]() for at, name in names if fold(name) in numbers and types[at] == TEXT}
    for block in column.blocks() if words else ():
        rows = TypedRows.of(without_bad(block, field))
        for at, seen in words.items():
            if seen <= _TRUTHS.keys():
                seen.update(np.strings.lower(Categorical.of(rows.column(at)).occurring()).tolist())
    truths = {
        at: np.dtype(np.float64 if "" in seen else bool)
        for at, seen in words.items()
        if seen <= _TRUTHS.keys() and seen - {""}
    }
    if not truths:
        return column
    types = [truths.get(at, dtype) for at, dtype in enumerate(types)]
    marks = tuple("." if at in truths else mark for at, mark in enumerate(field.column_marks))
    field = field.replace(dtype=common_type(types), marks=marks).with_types(types)
    return Mapped(column, partial(_parse_truths, [*truths], field), field, reject)


def _parse_truths(places: list[int], field: Field, block: Array) -> Array:
    rows = TypedRows.of(block)
    parsed = {
        range(at, at + 1): Categorical.of(rows.span(at, at + 1)).translated(
            partial(_truth_values, field.column_types[at])
        )
        for at in places
    }
    return as_block(rows.replacing(parsed), field)


def _truth_values(dtype: "np.dtype[np.generic]", words: Array) -> Array:
    return np.array([_TRUTHS[word.lower()] for word in words.tolist()], dtype)


def ask_for_text(plan: InputPlan, text: TextColumns) -> None:
    for read in plan.reads:
        if names := text.get(read.source):
            read.want = replace(read.want, text=read.want.text | names)


def disputed_text_columns(columns: Mapping[Read, Column]) -> TextColumns:
    """The columns that were read as numbers in one input of a source, and as text in another."""
    fields = defaultdict(list)
    for read, column in columns.items():
        if column.field.columns:
            # A column that no source selects has to agree only among the items of one `from`.
            scope = None if read.source else (read.input.part, read.input.listed, read.name)
            fields[read.source, scope].append(column.field)
    disputed: dict[str | None, frozenset[str]] = {}
    for (source, _), source_fields in fields.items():
        numbers = {name for field in source_fields for name in numbers_in(field)}
        if both := text_in(source_fields) & numbers:
            disputed[source] = disputed.get(source, frozenset()) | both
    return disputed
