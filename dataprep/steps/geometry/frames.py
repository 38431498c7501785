"""What headers tell of each example: its size, its turn, and where a scan lies."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from dataprep.formats.volumes.orientation import POSITION
from dataprep.table import Array, Column, Field, InMemory, Mapped, concatenate_columns
from dataprep.table.combine import parts_of


@runtime_checkable
class Framed(Protocol):
    """A column of images, whose headers tell what `frames` would otherwise decode them for."""

    def frames(self) -> Column: ...


@runtime_checkable
class Positioned(Protocol):
    """A column of scans."""

    def positions(self) -> Column:
        """For each scan, its `Position` as a row."""


def image_frames(column: Column) -> Column | None:
    """`frames`, if the column has images."""
    return _from_headers(
        column, lambda each: each.frames() if isinstance(each, Framed) else None, _measured
    )


def scan_positions(column: Column) -> Column | None:
    return _from_headers(
        column, lambda each: each.positions() if isinstance(each, Positioned) else None, _nowhere
    )


def frames(column: Column) -> Column:
    """For each example: its EXIF orientation, or 1, and then its shape once upright."""
    return image_frames(column) or _measured(column)


def _from_headers(
    column: Column,
    read: Callable[[Column], Column | None],
    without_headers: Callable[[Column], Column],
) -> Column | None:
    """Find the headers behind a column, through concatenation, picking, and steps such as `scale`
    that keep the shape."""
    if headers := read(column):
        return headers
    if parts := parts_of(column):
        by_part = [_from_headers(part, read, without_headers) for part in parts]
        if not any(by_part):
            return None
        pairs = zip(by_part, parts, strict=True)
        return concatenate_columns([each or without_headers(part) for each, part in pairs])
    match column.made_from(range(column.rows)):
        case [(inner, rows)] if inner.field.shape == column.field.shape:
            headers = _from_headers(inner, read, without_headers)
            return headers and headers.pick(rows)
    return None


def _nowhere(column: Column) -> Column:
    return InMemory(np.broadcast_to(0.0, (column.rows, *POSITION.fixed_shape)))


def _measured(column: Column) -> Column:
    field = Field(np.dtype(np.int64), (1 + len(column.field.shape),))
    if column.field.ragged:
        return Mapped(column, _frames_of, field)
    frame = np.array([1, *column.field.shape], np.int64)
    return InMemory(np.broadcast_to(frame, (column.rows, len(frame))))


def _frames_of(block: Array) -> Array:
    return np.tile(np.array([1, *block.shape[1:]], np.int64), (len(block), 1))
