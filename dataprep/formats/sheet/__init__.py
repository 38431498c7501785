"""Sheets of Excel and OpenDocument workbooks. See docs/tables.md."""

from dataprep.formats.sheet.reader import Sheet

__all__ = ["Sheet"]
