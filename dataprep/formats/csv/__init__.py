"""CSV, TSV and other delimited text. See docs/tables.md."""

from dataprep.formats.csv.reader import Csv

__all__ = ["Csv"]
