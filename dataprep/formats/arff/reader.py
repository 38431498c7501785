"""The `arff` format: from lines of data to batches of columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError, listing
from dataprep.formats.arff.header import ArffHeader, Attribute, arrow_type, parse_date, read_header
from dataprep.formats.arff.syntax import Cell, dense_values, split, without_comment
from dataprep.formats.arrow import Batch, TableFile, TypedFormat
from dataprep.formats.arrow.values import nulls
from dataprep.formats.contract import Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding, pieces

# Each column of a batch costs some calls, so a wide table needs many cells at a time.
_BATCH_CELLS = 1 << 21
_BATCH_ROWS = 1 << 15
_BATCH_CHARACTERS = 8 << 20
_NEEDS_PARSING = re.compile(r"""['"{}\s]""")

Line = tuple[int, str]
"""A line's number and its text."""
_LARGEST_EXACT_FLOAT = 2**53


class Arff(TypedFormat):
    """A table in Weka's ARFF, dense or sparse, with a row for each example."""

    suffixes = (".arff",)
    first_bytes = rb"(?i)(\s*%[^\n]*\n)*\s*@relation\s"

    encoding: Encoding = "utf-8"

    def open_all(self, files: Sequence[Input], wants: Wants) -> list[TableFile]:
        return [self._table(file) for file in files]

    def parse_cells(
        self, columns: list[list[Any]], types: Sequence[np.dtype[Any]], marks: Sequence[str]
    ) -> list[list[Any]]:
        present = [[None if cell == "?" else cell for cell in cells] for cells in columns]
        return super().parse_cells(present, types, marks)

    def _table(self, file: Input) -> TableFile:
        header = read_header(file, self.encoding)
        names = [attribute.name for attribute in header.attributes]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise DataprepError(f"{file.name} has several attributes named '{repeated}'")
        return TableFile(file, names, partial(self._batches, file, header))

    def _batches(self, file: Input, header: ArffHeader, needed: Collection[str]) -> Iterator[Batch]:
        most = min(_BATCH_ROWS, _BATCH_CELLS // len(header.attributes))
        lines: list[Line] = []
        characters = 0
        for piece in pieces(file, self.encoding, skip=header.lines):
            for number, line in enumerate(piece.data.decode().split("\n"), piece.line):
                if text := without_comment(line):
                    lines.append((number, text))
                    characters += len(text)
                if len(lines) == most or characters > _BATCH_CHARACTERS:
                    yield _batch(file.name, header.attributes, lines, needed)
                    lines, characters = [], 0
        if lines:
            yield _batch(file.name, header.attributes, lines, needed)


def _batch(
    file: str, attributes: list[Attribute], lines: list[Line], needed: Collection[str]
) -> Batch:
    def place(column: str, row: int) -> str:
        return f"{file}, line {lines[row][0]}, column '{column}'"

    width = len(attributes)
    cells, reasons = _cells([text for _, text in lines], attributes)
    faults = {row: f"{file}, line {lines[row][0]}: {reason}" for row, reason in reasons.items()}
    texts, values = {}, {}
    for position, attribute in enumerate(attributes):
        if (name := attribute.name) in needed:
            texts[name] = cells.take(np.arange(position, len(cells), width))
            values[name], reasons = typed(texts[name], attribute)
            for row, reason in reasons.items():
                faults.setdefault(row, f"{place(name, row)}: {reason}")
    return Batch(
        len(lines), lambda name, as_text: (texts if as_text else values)[name], place, faults
    )


def _cells(rows: list[str], attributes: list[Attribute]) -> tuple[pa.Array, dict[int, str]]:
    """Every cell, row after row, and why some rows could not be split."""
    width = len(attributes)
    if all(row.count(",") == width - 1 and not _NEEDS_PARSING.search(row) for row in rows):
        plain = pc.split_pattern(pa.array(rows, pa.string()), ",").flatten()
        return pc.if_else(pc.is_in(plain, pa.array(["?", ""])), None, plain), {}
    omitted = [attribute.omitted for attribute in attributes]
    cells: list[Cell] = []
    reasons = {}
    for at, row in enumerate(rows):
        try:
            cells += _sparse_row(row, omitted) if row.startswith("{") else _dense_row(row, width)
        except DataprepError as error:
            cells += [None] * width
            reasons[at] = str(error)
    return pa.array(cells, pa.string()), reasons


def _dense_row(text: str, width: int) -> list[Cell]:
    values = dense_values(text)
    if len(values) == width + 1 and text.endswith(","):
        values.pop()
    if len(values) != width:
        raise DataprepError(f"expected {width} values, but found {len(values)}")
    return values


def _sparse_row(text: str, omitted: list[Cell]) -> list[Cell]:
    given = split(text)
    assert isinstance(given, dict)
    if (last := max(given, default=0)) >= len(omitted):
        raise DataprepError(f"there is no attribute {last}: they run from 0 to {len(omitted) - 1}")
    values = omitted.copy()
    for position, value in given.items():
        values[position] = value
    return values


def typed(cells: pa.Array, attribute: Attribute) -> tuple[pa.Array, dict[int, str]]:
    """The values, and what is wrong with the rows whose cell is not of the attribute's type."""
    if attribute.type == "string":
        return cells, {}
    if attribute.type == "nominal":
        declared = pa.array(attribute.values, cells.type)
        values = declared.take(pc.index_in(cells, declared))
        expected = f"one of the declared values, {listing(attribute.values)}"
    elif attribute.type == "date":
        distinct = cells.dictionary_encode()
        dates = [
            parse_date(cell, attribute.date_format) for cell in distinct.dictionary.to_pylist()
        ]
        values = pa.array(dates, arrow_type(attribute.date_format)).take(distinct.indices)
        expected = "a date of the declared format"
    else:
        values, expected = _numbers(cells, attribute.type == "integer"), "a number"
    if values.null_count == cells.null_count:
        return values, {}
    rows = np.flatnonzero(nulls(values) & ~nulls(cells)).tolist()
    return values, {row: f"{cells[row].as_py()[:40]!r} is not {expected}" for row in rows}


def _numbers(cells: pa.Array, integer: bool) -> pa.Array:
    """Weka takes fractions for an `integer` too, and a `numeric` may hold ids of 19 digits."""
    try:
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        floats = pa.array(map(_number, cells.to_pylist()), pa.float64())
        cells = pc.if_else(floats.is_valid(), cells, None)
    if integer or (pc.max(pc.abs(floats)).as_py() or 0) >= _LARGEST_EXACT_FLOAT:
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    return floats


def _number(cell: str | None) -> float | None:
    try:
        return None if cell is None or "_" in cell else float(cell)
    except ValueError:
        return None
