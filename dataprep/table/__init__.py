"""The one abstraction: a table is named columns of equal length, read lazily in blocks."""

from dataprep.table.blocks import BLOCK_BYTES, Array, Bad, Reject, Rows, fail, objects, stack
from dataprep.table.cast import cast
from dataprep.table.column import Column, InMemory, Table
from dataprep.table.combine import Named, concatenate_columns
from dataprep.table.field import TEXT, Field
from dataprep.table.mapped import Mapped
from dataprep.table.memory import spare_address_space
from dataprep.table.records import Records
from dataprep.table.spill import Workspace

spare_address_space()

# What the manual shows. The other names above are for dataprep's own modules, and may change.
__all__ = ["Field"]
