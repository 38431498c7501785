"""A column: the examples of one source, which stay on disk until a block of them is asked for."""

import copy
import warnings
from collections.abc import Iterator, Mapping

import numpy as np

from dataprep.errors import warn
from dataprep.parallel import background_map
from dataprep.table.aligned import aligned_batches
from dataprep.table.blocks import BLOCK_BYTES, Array, Rows, map_blocks, narrow, rows_within, stack
from dataprep.table.field import Field, stored_dtype
from dataprep.table.file_rows import FileRows, distinct

_WORTH_PROCESSES = 4000
_MOST_PROCESSES = 32


class Column:
    """A subclass gives `take`; or, if it can only run forward, `read` and `seekable = False`.

    Columns hold no open files: they are pickled to workers, and read from several threads.
    """

    seekable = True
    python_bound = False
    """Whether reading holds the interpreter's lock so much that threads would only queue for it."""

    def __init__(self, field: Field, rows: int, row_bytes: int = 0) -> None:
        self.field = field
        self.rows = rows
        self.row_bytes = max(row_bytes, field.nbytes)
        """About the most memory that reading one example takes."""

    def take(self, rows: Rows) -> Array:
        """One block of the given rows. The caller keeps it to a sensible size."""
        raise NotImplementedError

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        """The given rows, in blocks of a few megabytes."""
        size = self.block_rows
        spans = (rows[start : start + size] for start in range(0, len(rows), size))
        if self.python_bound and threads > 1 and len(rows) >= _WORTH_PROCESSES:
            return _on_processes(map(self.pick, spans), min(threads, _MOST_PROCESSES))
        block_bytes = size * (self.field.nbytes or self.row_bytes)
        return map_blocks(self.take, spans, threads if len(rows) > size else 1, block_bytes)

    def take_batches(self, rows: Rows, edges: list[int], opened: set[object]) -> Iterator[Array]:
        """One read, cut at `edges` as by `aligned_batches`.

        `opened` has the files that were already checked for changes during this read.
        """
        return aligned_batches(self.take(rows), edges)

    def expect(self, rows: Rows) -> None:
        """A hint that these rows will be taken soon, so that the disk can start on them."""

    def pick(self, rows: Rows) -> "Column":
        """A column of the given rows. One that is not seekable takes ranges only."""
        return Picked(self, rows)

    def with_axes(self, axes: tuple[str, ...]) -> "Column":
        """The same column with names for its axes. It keeps its Python type, which steps may
        test."""
        named = copy.copy(self)
        named.field = self.field.replace(axes=axes)
        return named

    def absorbing(self, operation: object) -> "Column | None":
        """The column after a step's `operation`, if its decoder can do that as it goes."""
        return None

    def made_from(self, rows: Rows) -> "MadeFrom":
        """The columns that these rows are made from, each with its own row for each of them.

        `origin` and `file_rows` follow from it. A column that reads a file is made from none.
        """
        return []

    def origin(self, row: int) -> str:
        """Where a row came from, for messages: as the first column that it is made from says."""
        for column, rows in self.made_from(range(row, row + 1)):
            return column.origin(int(rows[0]))
        return f"row {row}"

    def file_rows(self) -> list[FileRows]:
        """The rows of input files behind the column's rows."""
        inputs = self.made_from(range(self.rows))
        return distinct(each.pick(rows) for column, rows in inputs for each in column.file_rows())

    @property
    def block_rows(self) -> int:
        return rows_within(BLOCK_BYTES, self.row_bytes)

    def blocks(self, threads: int = 1) -> Iterator[Array]:
        return self.read(range(self.rows), threads)


Table = Mapping[str, Column]
MadeFrom = list[tuple[Column, Rows]]


def _on_processes(pieces: Iterator[Column], workers: int) -> Iterator[Array]:
    warned: set[str] = set()
    for block, messages in background_map(_take_all, pieces, workers, 2 * workers, processes=True):
        for message in messages:
            if message not in warned:  # Every piece may repeat it.
                warned.add(message)
                warn(message)
        yield block


def _take_all(column: Column) -> tuple[Array, list[str]]:
    """The rows, and the warnings that reading them gave."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        block = column.take(range(column.rows))
    messages = (each.message for each in caught)
    return block, [str(warning) for warning in messages]


class Picked(Column):
    def __init__(self, inner: Column, rows: Rows) -> None:
        super().__init__(inner.field, len(rows), inner.row_bytes)
        self.seekable, self.python_bound = inner.seekable, inner.python_bound
        self._inner, self._rows = inner, rows

    def take(self, rows: Rows) -> Array:
        return self._inner.take(narrow(self._rows, rows))

    def take_batches(self, rows: Rows, edges: list[int], opened: set[object]) -> Iterator[Array]:
        return self._inner.take_batches(narrow(self._rows, rows), edges, opened)

    def expect(self, rows: Rows) -> None:
        self._inner.expect(narrow(self._rows, rows))

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        if isinstance(self._rows, range):
            return self._inner.read(self._rows[rows.start : rows.stop], threads)
        return super().read(rows, threads)

    def pick(self, rows: Rows) -> Column:
        return self._inner.pick(narrow(self._rows, rows))

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._inner, narrow(self._rows, rows))]


class InMemory(Column):
    """An array, or anything that slices like one. A block of objects needs its `field`."""

    def __init__(self, values: Array, field: Field | None = None) -> None:
        field = field or Field(stored_dtype(values.dtype), values.shape[1:])
        sizes = (getattr(example, "nbytes", 0) for example in values) if field.ragged else ()
        super().__init__(field, len(values), max(sizes, default=0))
        self._values = values

    def take(self, rows: Rows) -> Array:
        if isinstance(rows, range):
            block = self._values[rows.start : rows.stop]
        else:
            block = self._values[rows]
        if block.dtype == object:
            return stack(list(block), self.field)
        return block if self.field.types else np.asarray(block, self.field.dtype)
