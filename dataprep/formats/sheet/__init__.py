"""Sheets of Excel and OpenDocument workbooks. See docs/other-tables.md."""

from dataprep.formats.sheet.reader import Sheet

__all__ = ["Sheet"]
