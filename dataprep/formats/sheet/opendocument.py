"""The merged cells of an OpenDocument sheet, which python-calamine does not report."""

import zipfile
from xml.etree.ElementTree import iterparse

from dataprep.formats.input import Input

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Corner = tuple[int, int]
"""A row and a column, from 0."""


def merged_ranges(file: Input, sheet: str) -> list[tuple[Corner, Corner]]:
    """The first and last cell in the left column of each range that spans several rows."""
    ranges = []
    with file.open_raw() as stream, zipfile.ZipFile(stream) as archive:
        if "content.xml" not in archive.namelist():
            return []
        current, row, column = None, 0, 0
        for event, element in iterparse(archive.open("content.xml"), ["start", "end"]):
            tag = element.tag.removeprefix(_TABLE)
            if event == "start" and tag == "table":
                current, row = element.get(f"{_TABLE}name"), 0
            elif event == "end" and tag == "table-row":
                row, column = row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
                element.clear()
            elif event == "end" and tag in ("table-cell", "covered-table-cell"):
                height = int(element.get(f"{_TABLE}number-rows-spanned", 1))
                if height > 1 and current == sheet:
                    ranges.append(((row, column), (row + height - 1, column)))
                column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
    return ranges
