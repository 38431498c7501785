"""The cells of one sheet of a workbook, which python-calamine reads."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import islice
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError, iterparse

from dataprep.errors import DataprepError, choices, listing, needs_extra
from dataprep.formats.contract import AmbiguousError
from dataprep.formats.input import Input
from dataprep.formats.select import fold

MAX_UNPACKED_BYTES = 4 << 30
_TOP_ROWS = 50
_PAPERWORK = re.compile(
    r"read ?_?-?me.*|notes?|about|info(rmation)?|instructions?|cover|(table of )?contents"
    r"|meta ?data|description|(data )?dictionary|code ?book|legend|licen[sc]e"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Corner = tuple[int, int]
"""A row and a column, from 0."""


@dataclass(frozen=True)
class SheetRows:
    """A sheet's rows, starting at its first row and at its first column that is not empty.

    An empty cell is "", and so is an error such as #DIV/0!. A cell that is merged downwards gives
    its value to each of its rows, as a person reads it.
    """

    sheet: Any
    merged: list[tuple[Corner, Corner]]

    def __iter__(self) -> Iterator[list[Any]]:
        if self.sheet.start is None:
            return
        spans: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in self.merged:
            if bottom > top and 0 <= (column := left - self.sheet.start[1]) < self.sheet.width:
                spans.setdefault(top, []).append((column, bottom))
        carried: dict[int, tuple[Any, int]] = {}
        for number, row in enumerate(self.sheet.iter_rows()):
            carried = {column: span for column, span in carried.items() if span[1] >= number}
            if carried and any(cell != "" for cell in row):
                for column, (value, _) in carried.items():
                    row[column] = value
            for column, bottom in spans.get(number, ()):
                carried[column] = row[column], bottom
            yield row


def load_sheet(file: Input, wanted: str | int | None, selected: Set[str]) -> SheetRows:
    """`selected` holds the folded names of the columns that the recipe takes."""
    with needs_extra("excel", "reading a spreadsheet"):
        import python_calamine as calamine
    try:
        _require_small(file)
        with file.open_raw() as stream, calamine.CalamineWorkbook.from_filelike(stream) as book:
            if wanted is None:
                sheet = _data_sheet(book, file, selected)
            else:
                sheet = _named_sheet(book, file, wanted)
        if (merged := sheet.merged_cell_ranges) is None:
            merged = merged_ranges(file, sheet.name)
    except calamine.PasswordError as error:
        raise DataprepError(f"{file.name} is encrypted. Save a copy without a password.") from error
    except (calamine.CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise DataprepError(f"{file.name}: {_problem(error, file)}") from error
    return SheetRows(sheet, merged)


def _require_small(file: Input) -> None:
    with file.open_raw() as stream:
        if not zipfile.is_zipfile(stream):
            return
        with zipfile.ZipFile(stream) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise DataprepError(
            f"{file.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB. "
            "Save it as CSV."
        )


def _data_sheet(book: Any, file: Input, selected: Set[str]) -> Any:
    """Hidden sheets, charts, empty sheets and a read-me do not count."""
    import python_calamine as calamine

    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        tops = {name: _survey(book.get_sheet_by_name(name), selected) for name in names}
        names = [name for name in names if tops[name].width]
        names = [name for name in names if tops[name].has_selected] or names
        names = [name for name in names if not _PAPERWORK.fullmatch(fold(name))] or names
    if len(names) > 1:
        raise AmbiguousError(
            f"{file.name} has the sheets {listing(names)}. Set the format's `sheet` to one.",
            likely={"sheet": next((name for name in names if tops[name].width > 1), names[0])},
            parts={name: {"sheet": name} for name in names},
        )
    return book.get_sheet_by_name(names[0]) if names else book.get_sheet_by_index(0)


class _Top(NamedTuple):
    width: int
    has_selected: bool
    """Whether one of the first rows holds all the selected names."""


def _survey(sheet: Any, selected: Set[str]) -> _Top:
    if sheet.start is None:
        return _Top(0, False)
    rows = islice(sheet.iter_rows(), _TOP_ROWS)
    return _Top(sheet.width, any(selected <= {fold(str(cell)) for cell in row} for row in rows))


def _named_sheet(book: Any, file: Input, wanted: str | int) -> Any:
    names: list[str] = book.sheet_names
    if matches := [name for name in names if fold(name) == fold(str(wanted))]:
        return book.get_sheet_by_name(wanted if wanted in matches else matches[0])
    if str(wanted).isdecimal() and int(wanted) < len(names):  # A recipe gives numbers as text.
        return book.get_sheet_by_index(int(wanted))
    raise DataprepError(f"{file.name} has no sheet '{wanted}'. {choices(str(wanted), names)}")


def _problem(error: Exception, file: Input) -> str:
    if file.name.lower().endswith(".ods"):
        error = _error_as_ods(file) or error
    if "limit exceeded" in str(error):
        return f"the sheet is too large ({error}). Delete any stray cell far from the table."
    return (
        f"it cannot be read as a workbook ({error}). It may be truncated or damaged. "
        "If it is text under another suffix, set `format: csv`."
    )


def merged_ranges(file: Input, sheet: str) -> list[tuple[Corner, Corner]]:
    """The top and bottom left cells of each merged range that spans several rows.

    This is for OpenDocument, whose merged cells python-calamine does not report.
    """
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


def _error_as_ods(file: Input) -> Exception | None:
    """calamine tries each format on a stream, and then only says that none fits."""
    import python_calamine as calamine

    with NamedTemporaryFile(suffix=".ods") as copy, file.open_raw() as stream:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        try:
            calamine.CalamineWorkbook.from_path(copy.name).close()
        except calamine.CalamineError as error:
            return Exception(error)
    return None
