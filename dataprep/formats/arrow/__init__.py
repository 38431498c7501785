"""Tables whose columns come with types, as those of Parquet and JSON do, by way of Arrow.

A format subclasses `TypedFormat` and hands over Arrow arrays. Selecting, partitions, lists,
missing values and types are then the same as in every other such format.
"""

from dataprep.formats.arrow.converter import MIXED
from dataprep.formats.arrow.nesting import ColumnPath, column_at, column_paths
from dataprep.formats.arrow.reading import Batch, TableFile, TypedFormat

__all__ = ["MIXED", "Batch", "ColumnPath", "TableFile", "TypedFormat", "column_at", "column_paths"]
