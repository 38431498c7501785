"""One gather for the rows of many shards, since a visit to a shard costs more than its few rows.

The shards' memory maps all lie in one address space. An array that starts in the lowest of them
and has an item at every byte reaches any row of any shard, by its distance from that start.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from dataprep.store.handle import Handle
from dataprep.store.paging import disk
from dataprep.table import Array, Column, Rows, concatenate_columns
from dataprep.table.aligned import aligned_batches

_BINS_PER_PART = 64
_DOWNLOADS_AT_ONCE = 8


class MappablePart(Protocol):
    rows: int

    @property
    def shard(self) -> Handle: ...

    def mapped_rows(self) -> Array | None: ...


class _Span(NamedTuple):
    """The parts that have been read from so far."""

    parts: dict[int, Array]
    """Their rows by their numbers. This keeps them mapped."""
    items: Array
    """Most of it lies between the maps, where a read would end the process."""
    shifts: Array
    """Row `r`, of the part `n`, is the item `shifts[n] + r * size`."""


class SideBySide(Column):
    """The parts, one after another. Those that are not mapped are visited in turn."""

    def __init__(self, parts: Sequence[MappablePart]) -> None:
        self._parts = parts
        threads = _DOWNLOADS_AT_ONCE if any(part.shard.remote for part in parts) else 1
        self._in_turn = concatenate_columns(cast(Sequence[Column], parts), threads)
        super().__init__(self._in_turn.field, self._in_turn.rows, self._in_turn.row_bytes)
        self._stops = np.cumsum([part.rows for part in parts])
        self._bin_bits = (self.rows // (_BINS_PER_PART * len(parts))).bit_length()
        bin_starts = np.arange(0, self.rows, 1 << self._bin_bits)
        self._first_owners = self._stops.searchsorted(bin_starts, "right")
        self._span: _Span | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_span": None}

    def take(self, rows: Rows) -> Array:
        return self._take(rows, set())

    def take_batches(self, rows: Rows, edges: list[int], opened: set[object]) -> Iterator[Array]:
        return aligned_batches(self._take(rows, opened), edges)

    def _take(self, rows: Rows, opened: set[object]) -> Array:
        if (located := self._locate(rows, opened)) is None:
            return self._in_turn.take(rows)
        span, places = located
        shape = (len(rows), *self.field.fixed_shape)
        return np.ndarray(shape, self.field.dtype, span.items[places])

    def _locate(self, rows: Rows, opened: set[object]) -> tuple[_Span, Array] | None:
        """The rows' places among the span's items, unless the parts are to be visited in turn."""
        if isinstance(rows, range) or len(rows) < 2 or self.field.ragged or self.field.text:
            return None
        owners = self._owners(rows)
        used = np.flatnonzero(np.bincount(owners)).tolist()
        if (span := self._span_over(used)) is None:
            return None
        for shard in {self._parts[number].shard for number in used} - opened:
            shard.open()  # To touch the map of a file that was cut short would end the process.
            opened.add(shard)
        if disk.is_busy_for(len(rows), self.field.nbytes):
            self.expect(rows)
        return span, span.shifts.take(owners) + rows * self.field.nbytes

    def expect(self, rows: Rows) -> None:
        self._in_turn.expect(rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        return self._in_turn.read(rows, threads)

    def origin(self, row: int) -> str:
        return self._in_turn.origin(row)

    def _owners(self, rows: Array) -> Array:
        """The part that has each row. `searchsorted` would take half as long as the gather."""
        if rows.min() < 0:  # A row past the end fails below.
            raise IndexError(f"there is no row {rows.min()}")
        owners = self._first_owners.take(rows >> self._bin_bits)
        while (is_later := rows >= self._stops.take(owners)).any():
            owners += is_later
        return owners

    def _span_over(self, numbers: list[int]) -> _Span | None:
        """None unless all of these parts are mapped."""
        span = self._span
        parts = span.parts if span else {}
        if not (new := [number for number in numbers if number not in parts]):
            return span
        parts = dict(parts)
        for number in new:
            if (mapped := self._parts[number].mapped_rows()) is None:
                return None
            parts[number] = mapped
        size, addresses = self.field.nbytes, {n: each.ctypes.data for n, each in parts.items()}
        lowest, highest = (end(addresses, key=addresses.__getitem__) for end in (min, max))
        count = addresses[highest] - addresses[lowest] + parts[highest].nbytes - size + 1
        items = as_strided(parts[lowest][0].view(f"V{size}"), (count,), (1,), writeable=False)
        shifts = np.zeros(len(self._parts), np.int64)
        for number, mapped in parts.items():
            first_row = int(self._stops[number]) - len(mapped)
            shifts[number] = addresses[number] - addresses[lowest] - first_row * size
        self._span = span = _Span(parts, items, shifts)
        return span
