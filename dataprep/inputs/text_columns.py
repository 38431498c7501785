"""Keeps a column of text as text in a file whose own cells would pass for numbers.

A file may have only postcodes without a leading zero, or only gaps. Another file of the same
source, or the dataset that the rows are added to, then shows what the column is.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from dataprep.formats.select import fold
from dataprep.inputs.plan import InputPlan, Read
from dataprep.table import Column, Field

TextColumns = Mapping[str | None, frozenset[str]]
"""Folded names by source. None stands for the columns that expressions read."""


def text_in(fields: Iterable[Field]) -> frozenset[str]:
    return frozenset(
        fold(name)
        for field in fields
        if field.marks or len(field.columns or ()) == 1  # Release 2 kept no marks for a row.
        for name, mark in zip(field.columns or (), field.column_marks or [""], strict=False)
        if field.text and not mark
    )


def ask_for_text(plan: InputPlan, text: TextColumns) -> None:
    for read in plan.reads:
        if names := text.get(read.source):
            read.want = replace(read.want, text=read.want.text | names)


def disputed_text_columns(columns: Mapping[Read, Column]) -> TextColumns:
    """The columns that were read as numbers in one input of a source, and as text in another."""
    fields = defaultdict(list)
    for read, column in columns.items():
        if read.source and column.field.columns:
            fields[read.source].append(column.field)
    disputed: dict[str | None, frozenset[str]] = {}
    for source, source_fields in fields.items():
        numbers = {
            n
            for field in source_fields
            for n in {*map(fold, field.columns or ())} - text_in([field])
        }
        if both := text_in(source_fields) & numbers:
            disputed[source] = both
    return disputed
