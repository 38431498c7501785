"""The size and the turn of each example, learnt without decoding it where that can be done."""

from typing import Protocol, runtime_checkable

import numpy as np

from dataprep.table import Array, Column, Field, InMemory, Mapped


@runtime_checkable
class Framed(Protocol):
    """A column of images, whose headers tell what `frames` would otherwise decode them for."""

    def frames(self) -> Column: ...


def frames(column: Column) -> Column:
    """For each example: its EXIF orientation, or 1, and then its shape once upright."""
    if isinstance(column, Framed):
        return column.frames()
    field = Field(np.dtype(np.int64), (1 + len(column.field.shape),))
    if column.field.ragged:
        return Mapped(column, _frames_of, field)
    frame = np.array([1, *column.field.shape], np.int64)
    return InMemory(np.broadcast_to(frame, (column.rows, len(frame))))


def _frames_of(block: Array) -> Array:
    return np.tile(np.array([1, *block.shape[1:]], np.int64), (len(block), 1))
