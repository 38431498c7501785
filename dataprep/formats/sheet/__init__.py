"""Sheets of Excel and OpenDocument workbooks. See docs/other-tables.md."""

from dataprep.formats.sheet.reader import Sheet
from dataprep.formats.sheet.workbook import SeveralSheetsError

__all__ = ["SeveralSheetsError", "Sheet"]
