"""A column that compares each row, or its block, with a stored checksum before giving it out."""

import mmap
import os
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.store.description import checksum, row_checksums
from dataprep.store.handle import COPY_OR_BUILD
from dataprep.table import BLOCK_BYTES, Array, Column, Rows
from dataprep.table.aligned import aligned_copy
from dataprep.table.blocks import indices, map_blocks


class Checksums:
    """The checksums of one source, and which of its blocks and rows have been found to match them.

    Those results lie in memory that forked processes share. PyTorch forks new workers for
    every epoch, and each of them would otherwise read the whole file again.
    """

    def __init__(self, source: str, table: Array, key: bytes | None = None) -> None:
        self.source, self._table, self._key = source, table, key or os.urandom(16)
        self.edges = np.concatenate([[0], table[:, 0].astype(np.int64)])
        """Block `n` has the rows from `edges[n]` up to `edges[n + 1]`."""
        self.expected = table[:, 1]
        self.matched_in = _kept_versions(key, len(table)) if key else _shared(len(table), np.int64)
        """For each block, the `Handle.version` of the file in which it matched, or 0."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy checks again, since it may be on another machine and read another disk."""
        return Checksums, (self.source, self._table, self._key)


def _shared(count: int, dtype: type) -> Array:
    return np.frombuffer(mmap.mmap(-1, np.dtype(dtype).itemsize * max(count, 1)), dtype)


@lru_cache(maxsize=256)
def _kept_versions(key: bytes, blocks: int) -> Array:
    """A worker is sent the same column with every task, and need check each block only once."""
    return _shared(blocks, np.int64)


class RowChecksums:
    """The checksums of single rows, which spare a shuffled batch the reading of whole blocks.

    A row that matches is sound. One that does not is judged by its block's checksum.
    """

    def __init__(self, stored: Column) -> None:
        self.stored = stored
        self.matched_in = _shared(stored.rows, np.uint32)
        """As `Checksums.matched_in`, with the low half of each version."""

    def __reduce__(self) -> tuple[Any, ...]:
        return RowChecksums, (self.stored,)


class Files(Protocol):
    """The file or files that a column is read from."""

    @property
    def version(self) -> int: ...

    def path_of(self, row: int) -> str: ...


class Checked(Column):
    """`inner` is a source, or the part of one that starts at the row `first_row`.

    `by_row` has a checksum for each of its rows, or 0.
    """

    def __init__(
        self,
        inner: Column,
        files: Files,
        checksums: Checksums,
        first_row: int = 0,
        by_row: Column | None = None,
    ) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self._inner, self._files = inner, files
        self._checksums, self._first_row = checksums, first_row
        self._by_row = by_row and RowChecksums(by_row)
        self._wanted: Rows = range(inner.rows)
        self._rows_to_next_look = 0
        self._blocks = self._blocks_of(self._wanted)
        """The blocks that can be asked for. Once all have matched, checking costs nothing."""
        self._unchecked: tuple[int, set[int]] = (0, set())
        """A version of the file, and those of `_blocks` that are yet to be checked in it."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_unchecked": (0, set())}

    @property
    def block_rows(self) -> int:
        return self._inner.block_rows

    def origin(self, row: int) -> str:
        return self._inner.origin(row)

    def pick(self, rows: Rows) -> Column:
        narrowed = copy(self)
        narrowed._wanted, narrowed._blocks = rows, self._blocks_of(rows)
        narrowed._unchecked = (0, set())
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
            if version == self._files.version:
                if not unchecked:
                    examples = self._inner.take(rows)
                elif self._by_row and not isinstance(rows, range):
                    examples = self._take_and_check_rows(self._by_row, rows, version, unchecked)
                else:
                    examples = self._check_and_take(rows, version, unchecked)
                if version == self._files.version:
                    return examples
            # This is the first read; or the file has been written to, and no earlier check counts.
            self._unchecked = (self._files.version, set(self._blocks))

    def take_batches(self, rows: Rows, edges: list[int], opened: set[object]) -> Iterator[Array]:
        version, unchecked = self._unchecked
        if not unchecked and version == self._files.version:
            batches = self._inner.take_batches(rows, edges, opened)
            if version == self._files.version:
                return batches
        return super().take_batches(rows, edges, opened)

    def expect(self, rows: Rows) -> None:
        self._inner.expect(rows)
        if self._by_row and self._unchecked[1]:
            self._by_row.stored.expect(rows)

    def _take_and_check_rows(
        self, by_row: RowChecksums, rows: Array, version: int, unchecked: set[int]
    ) -> Array:
        mark, checksums = version & 0xFFFFFFFF, self._checksums
        due = (by_row.matched_in[rows] != mark).nonzero()[0]
        if not len(due):
            self._rows_to_next_look -= len(rows)
            if self._rows_to_next_look < 0:  # Once an epoch, see whether all checking can end.
                self._rows_to_next_look = len(self._wanted)
                if (by_row.matched_in[indices(self._wanted)] == mark).all():
                    unchecked.clear()
            return self._inner.take(rows)
        due_rows = rows[due]
        blocks = checksums.edges[1:].searchsorted(due_rows + self._first_row, "right")
        expected = by_row.stored.take(due_rows)
        if np.count_nonzero(expected) < len(due):  # A shard or a block has none.
            self._check_blocks(np.unique(blocks[expected == 0]).tolist(), version)
        if np.count_nonzero(is_checked := checksums.matched_in[blocks] == version):
            due, blocks, expected = (each[~is_checked] for each in (due, blocks, expected))
        try:
            examples = self._inner.take(rows)
            chosen = examples if len(due) == len(rows) else examples[due]
            actual = row_checksums(chosen, self.field, checksums.expected[blocks])
            failed = blocks[actual != expected]
        except DataprepError:  # Reading the blocks says which of them is at fault.
            self._check_blocks(np.unique(blocks).tolist(), version)
            raise
        if len(failed):
            self._check_blocks(np.unique(failed).tolist(), version)
            examples = self._inner.take(rows)
        by_row.matched_in[rows] = mark
        return examples

    def _check_and_take(self, rows: Rows, version: int, unchecked: set[int]) -> Array:
        touched = unchecked.intersection(self._blocks_of(rows))
        due = sorted(block for block in touched if self._checksums.matched_in[block] != version)
        if due and isinstance(rows, range):
            # One read serves both to check the blocks and to give the rows.
            start = min(rows.start, self._span(due[0]).start)
            stop = max(rows.stop, self._span(due[-1]).stop)
            examples = self._read_and_check(range(start, stop), due, version)
            if len(examples) > len(rows):
                examples = aligned_copy(examples[rows.start - start : rows.stop - start])
        else:
            self._check_blocks(due, version)
            examples = self._inner.take(rows)
        unchecked -= touched
        return examples

    def _check_blocks(self, blocks: list[int], version: int) -> None:
        for block in blocks:
            if self._checksums.matched_in[block] != version:
                self._read_and_check(self._span(block), [block], version)

    def _read_and_check(self, rows: range, blocks: list[int], version: int) -> Array:
        with about(self._place(rows)):
            examples = self._inner.take(rows)
        for block in blocks:
            span = self._span(block)
            actual = checksum(
                examples[span.start - rows.start : span.stop - rows.start], self.field
            )
            if actual != int(self._checksums.expected[block]):
                path = self._files.path_of(span.start)
                raise DataprepError(
                    f"{path} is damaged: {self._place(span)}: the values do not match "
                    f"their checksum. {COPY_OR_BUILD}"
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
