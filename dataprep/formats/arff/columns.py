"""An attribute's cells, in the type that it declares."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import listing
from dataprep.formats.arff.dates import arrow_type, parse_date
from dataprep.formats.arff.header import Attribute
from dataprep.formats.arrow.values import nulls

_LARGEST_EXACT_FLOAT = 2**53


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
