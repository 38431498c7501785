"""The `sheet` format. A sheet is written out as CSV and read as such.

Its titles, header, totals, missing values and types are therefore those of the same table as CSV.
"""

import csv
import re
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from dataprep.errors import DataprepError, rewording
from dataprep.formats.contract import AmbiguousError, Wants
from dataprep.formats.csv import Csv
from dataprep.formats.inference import Inferred
from dataprep.formats.input import Input
from dataprep.formats.select import fold, named
from dataprep.formats.sheet.workbook import load_sheet
from dataprep.options import Count, Many
from dataprep.parallel.processes import Processes
from dataprep.table import Table, Workspace
from dataprep.table.memory import address_space


class Sheet(Inferred):
    """One sheet of an Excel or OpenDocument workbook, with a row for each example."""

    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    value_options = ("missing", "trim", "dates", "day_first")
    libraries = ("python-calamine",)

    sheet: int | str | None = None
    """Its name, or its position from 0. Default: the only one that holds the selected columns."""
    header: bool | None = None
    """Whether a row names the columns. Default: told from the sheet and the selected names."""
    names: Many[str] | None = None
    """Names for the columns, in place of the header's if there is one."""
    skip_rows: Count = 0
    """How many of the sheet's rows to skip at the top."""
    skip_footer: Annotated[int, Field(ge=0, le=1000)] | None = None
    """How many rows to skip at the bottom."""
    subtotals: Literal["skip", "keep"] | None = None
    trim: bool = True
    unit: Annotated[str, Field(min_length=1)] | None = None
    """These three are as for `csv`."""
    missing: Many[str] | None = None
    """Cells that mean a missing value, as an empty one does."""
    allow_missing: bool = True
    """If false, a row with a missing value in a selected column is a bad example."""

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        selected = {fold(name) for want in wants.values() for name in named(want.select)}
        copies = [self._copy(f.unpacked(work), work.new_file(f.size), selected) for f in files]
        with _counting_rows(dict(copies)):
            return self._csv.read_all([copy for copy, _ in copies], wants, work)

    def parse_cells(
        self, columns: list[list[Any]], types: Sequence[np.dtype[Any]], marks: Sequence[str]
    ) -> list[list[Any]]:
        dated = [
            [format_cell(c, None) if hasattr(c, "isoformat") else c for c in each]
            for each in columns
        ]
        return self._csv.parse_cells(dated, types, marks)

    def column_names(self, file: Input) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            copy, breaks = self._copy(file, Path(folder, "sheet.csv"), set())
            with _counting_rows({copy: breaks}):
                return self._csv.column_names(copy)

    @property
    def _csv(self) -> Csv:
        shared = {key: getattr(self, key) for key in self.model_fields_set - {"sheet"}}
        return Csv(**shared, delimiter=",", quote='"', escape="none", decimal=".")

    def _copy(self, file: Input, path: Path, selected: set[str]) -> tuple[Input, list[int]]:
        """The sheet as CSV, and the numbers of the lines that end inside a cell."""
        if address_space() == sys.maxsize:
            return self._write_copy(file, path, selected)
        with Processes(1) as worker:  # calamine aborts its process if it is refused memory.
            try:
                return worker.submit(self._write_copy, file, path, selected).result()
            except BrokenExecutor as error:
                raise DataprepError(
                    f"{file.name}: the sheet does not fit this process's cap on memory. Delete any "
                    "stray cell far from the table, or save it as CSV."
                ) from error

    def _write_copy(self, file: Input, path: Path, selected: set[str]) -> tuple[Input, list[int]]:
        rows = load_sheet(file, self.sheet, selected)
        precisions = time_precisions(rows)
        breaks: list[int] = []
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            for number, row in enumerate(rows, 1):
                cells = [
                    format_cell(cell, precisions.get(column)) for column, cell in enumerate(row)
                ]
                if number <= self.skip_rows or not any(cells):
                    cells = []
                writer.writerow(cells)
                line = number + len(breaks)
                breaks += range(line, line + ",".join(cells).count("\n"))
        return Input(file.name, str(path), path.stat().st_size), breaks


@contextmanager
def _counting_rows(breaks: Mapping[Input, list[int]]) -> Iterator[None]:
    """Rewrite the messages' line numbers in the CSV copy as row numbers in the sheet."""

    def row(message: str, line: str | int) -> int:
        # Take the longest name, since `a.xlsx` also occurs in a message about `data.xlsx`.
        mentioned = [file for file in breaks if file.name in message]
        file_breaks = breaks[max(mentioned, key=lambda file: len(file.name))] if mentioned else []
        return int(line) - bisect_left(file_breaks, int(line))

    def with_rows(message: str) -> str:
        text = re.sub(r"\bline (\d+)", lambda match: f"row {row(message, match[1])}", message)
        return re.sub(r"(?<=`skip_rows: )\d+", lambda match: str(row(message, match[0])), text)

    try:
        with rewording(with_rows):
            yield
    except AmbiguousError as error:
        if "skip_rows" in error.likely:
            error.likely["skip_rows"] = row(str(error), error.likely["skip_rows"])
        raise


def time_precisions(rows: Iterable[list[Any]]) -> dict[int, str]:
    """For each column whose dates have times of day, the `timespec` that shows them all."""
    precisions: dict[int, str] = {}
    for row in rows:
        for column, cell in enumerate(row):
            if type(cell) is datetime and precisions.get(column) != "milliseconds":
                precisions[column] = "milliseconds" if cell.microsecond else "seconds"
    return precisions


def format_cell(cell: Any, precision: str | None) -> str:
    """The cell's full value as text, however few digits the sheet displays."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):  # A sheet has no integers.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, date) and precision:  # Midnight comes as a date without a time.
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment.isoformat(" ", precision)
    if isinstance(cell, timedelta):
        minutes, rest = divmod(abs(cell), timedelta(minutes=1))
        seconds = f"{rest.total_seconds():06.3f}".removesuffix(".000")
        return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return str(cell)
