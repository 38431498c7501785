"""A column that compares each block with its stored checksum before giving out any of its rows."""

import mmap
import os
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.store.description import checksum
from dataprep.store.handle import Handle
from dataprep.table import BLOCK_BYTES, Array, Column, Rows
from dataprep.table.blocks import map_blocks


class Checksums:
    """The checksums of one source, and which of its blocks have been found to match them.

    What has been found lies in memory that forked processes share. PyTorch forks new workers for
    every epoch, and each of them would otherwise read the whole file again.
    """

    def __init__(self, source: str, table: Array, key: bytes | None = None) -> None:
        self.source, self._table, self._key = source, table, key or os.urandom(16)
        self.edges = np.concatenate([[0], table[:, 0].astype(np.int64)])
        """Block `n` has the rows from `edges[n]` up to `edges[n + 1]`."""
        self.expected = table[:, 1]
        self.matched_in = _kept_versions(key, len(table)) if key else _versions(len(table))
        """For each block, the `Handle.version` of the file in which it matched, or 0."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy checks again, since it may be on another machine and read another disk."""
        return Checksums, (self.source, self._table, self._key)


def _versions(blocks: int) -> Array:
    return np.frombuffer(mmap.mmap(-1, 8 * max(blocks, 1)), np.int64)


@lru_cache(maxsize=256)
def _kept_versions(key: bytes, blocks: int) -> Array:
    """A worker is sent the same column with every task, and need check each block only once."""
    return _versions(blocks)


class Checked(Column):
    """`inner` is the part of a source that lies in one file, and starts at the row `first_row`."""

    def __init__(
        self, inner: Column, handle: Handle, checksums: Checksums, first_row: int = 0
    ) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self._inner, self._handle = inner, handle
        self._checksums, self._first_row = checksums, first_row
        self._blocks = self._blocks_of(range(inner.rows))
        """The blocks that can be asked for. Once all have matched, checking costs nothing."""
        self._unchecked: tuple[int, set[int]] = (0, set())
        """A version of the file, and those of `_blocks` that are yet to be checked in it."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_unchecked": (0, set())}

    @property
    def block_rows(self) -> int:
        return self._inner.block_rows

    def where(self, row: int) -> str:
        return self._inner.where(row)

    def pick(self, rows: Rows) -> Column:
        narrowed = copy(self)
        narrowed._blocks = self._blocks_of(rows)
        return Column.pick(narrowed, rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        """Block by block, so that none is read a second time to be checked."""
        starts = [max(self._span(block).start, rows.start) for block in self._blocks_of(rows)]
        spans = (range(*ends) for ends in pairwise([*starts, rows.stop]))
        block_bytes = max(BLOCK_BYTES, self.row_bytes)
        return map_blocks(self.take, spans, min(threads, len(starts)), block_bytes)

    def take(self, rows: Rows) -> Array:
        while True:
            version, unchecked = self._unchecked
            if version == self._handle.version:
                if unchecked:
                    examples = self._check_and_take(rows, version, unchecked)
                else:
                    examples = self._inner.take(rows)
                if version == self._handle.version:
                    return examples
            # This is the first read; or the file has been written to, and no earlier check counts.
            self._unchecked = (self._handle.version, set(self._blocks))

    def _check_and_take(self, rows: Rows, version: int, unchecked: set[int]) -> Array:
        touched = unchecked.intersection(self._blocks_of(rows))
        due = sorted(block for block in touched if self._checksums.matched_in[block] != version)
        if due and isinstance(rows, range):
            # One read serves both to check the blocks and to give the rows.
            start = min(rows.start, self._span(due[0]).start)
            stop = max(rows.stop, self._span(due[-1]).stop)
            examples = self._read_and_check(range(start, stop), due, version)
            if len(examples) > len(rows):
                examples = examples[rows.start - start : rows.stop - start].copy()
        else:
            for block in due:
                self._read_and_check(self._span(block), [block], version)
            examples = self._inner.take(rows)
        unchecked -= touched
        return examples

    def _read_and_check(self, rows: range, blocks: list[int], version: int) -> Array:
        with about(self._place(rows)):
            examples = self._inner.take(rows)
        for block in blocks:
            span = self._span(block)
            found = checksum(examples[span.start - rows.start : span.stop - rows.start], self.field)
            if found != int(self._checksums.expected[block]):
                raise DataprepError(
                    f"{self._handle.path} is damaged: {self._place(span)}: the values do not match "
                    "their checksum. Copy it again, or build it again with --force."
                )
            self._checksums.matched_in[block] = version
        return examples

    def _blocks_of(self, rows: Rows) -> range | list[int]:
        edges = self._checksums.edges
        if not len(rows):
            return []
        if isinstance(rows, range):
            first = int(edges.searchsorted(rows.start + self._first_row, "right")) - 1
            return range(first, int(edges.searchsorted(rows.stop + self._first_row)))
        blocks: list[int] = np.unique(
            edges[1:].searchsorted(rows + self._first_row, "right")
        ).tolist()
        return blocks

    def _span(self, block: int) -> range:
        start, stop = self._checksums.edges[block : block + 2].tolist()
        return range(start - self._first_row, stop - self._first_row)

    def _place(self, rows: range) -> str:
        start, stop = rows.start + self._first_row, rows.stop + self._first_row
        return f"source '{self._checksums.source}', rows {start}:{stop}"
