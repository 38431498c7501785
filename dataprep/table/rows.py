"""Single values and rows, set side by side as one longer row."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table.blocks import Array, Bad, Reject, Rows, apart_from_bad, with_bad
from dataprep.table.cast import cast
from dataprep.table.column import Column, MadeFrom
from dataprep.table.combine import Mapped
from dataprep.table.field import TEXT, Field


def row_of(parts: Sequence[Column], reject: Reject, dtype: np.dtype[Any] | None = None) -> Column:
    """As a table's reader gives them: all text if any is, with numbers spelt out."""
    for part in parts:
        if part.field.ragged or len(part.field.shape) > 1:
            raise DataprepError(f"examples of {part.field} cannot be a part of a row")
    dtypes = [part.field.dtype for part in parts]
    if any(each.kind in "ST" for each in dtypes):
        dtype = TEXT
    common = np.result_type(*dtypes) if dtype is None else dtype
    convert = partial(_convert, common)
    alike = [
        part if own == common else Mapped(part, convert, part.field.replace(dtype=common), reject)
        for part, own in zip(parts, dtypes, strict=True)
    ]
    return _Row(alike)


def _convert(dtype: np.dtype[Any], block: Array) -> Array:
    return cast(block.astype(np.int8) if block.dtype == bool else block, dtype)


class _Row(Column):
    def __init__(self, parts: Sequence[Column]) -> None:
        width = sum(int(np.prod(part.field.fixed_shape)) for part in parts)
        names = tuple(name for part in parts for name in part.field.columns or ())
        field = Field(
            parts[0].field.dtype, (width,), columns=names if len(names) == width else None
        )
        super().__init__(field, parts[0].rows, sum(part.row_bytes for part in parts))
        self._parts = parts

    def take(self, rows: Rows) -> Array:
        pieces = []
        bad: dict[int, str] = {}
        for part in self._parts:
            block, reasons = apart_from_bad(part.take(rows), part.field)
            pieces.append(block.reshape(len(rows), int(np.prod(part.field.fixed_shape))))
            bad = reasons | bad
        return with_bad(np.concatenate(pieces, axis=1), bad, Bad)

    def pick(self, rows: Rows) -> Column:
        return _Row([part.pick(rows) for part in self._parts])

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(part, rows) for part in self._parts]
