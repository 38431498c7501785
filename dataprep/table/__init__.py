"""The one abstraction: a table is named columns of equal length, read lazily in blocks."""

from dataprep.table.blocks import BLOCK_BYTES, Array, Bad, Reject, Rows, fail, objects, stack
from dataprep.table.cast import cast
from dataprep.table.column import Column, InMemory, Table
from dataprep.table.combine import Mapped, Named, concatenate_columns
from dataprep.table.field import TEXT, Field
from dataprep.table.records import Records
from dataprep.table.spill import Workspace

join = concatenate_columns
"""Its name in release 1, which formats of other packages may use."""

__all__ = [
    "BLOCK_BYTES",
    "TEXT",
    "Array",
    "Bad",
    "Column",
    "Field",
    "InMemory",
    "Mapped",
    "Named",
    "Records",
    "Reject",
    "Rows",
    "Table",
    "Workspace",
    "cast",
    "concatenate_columns",
    "fail",
    "join",
    "objects",
    "stack",
]
