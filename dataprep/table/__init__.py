"""The one abstraction: a table is named columns of equal length, read lazily in blocks."""

from dataprep.table.blocks import BLOCK_BYTES, Array, Bad, Reject, Rows, fail, objects, stack
from dataprep.table.cast import cast
from dataprep.table.column import Column, InMemory, Table
from dataprep.table.combine import Mapped, Named, join
from dataprep.table.field import TEXT, Field
from dataprep.table.records import Records
from dataprep.table.spill import Workspace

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
    "fail",
    "join",
    "objects",
    "stack",
]
