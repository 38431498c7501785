"""Columns made of other columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.parallel import thread_map
from dataprep.table.blocks import Array, Bad, Reject, Rows, concatenate
from dataprep.table.column import Column, MadeFrom, Picked
from dataprep.table.field import Field
from dataprep.table.file_rows import FileRows
from dataprep.table.reconcile import alike


class _Wrapper(Column):
    """Another column's rows. A subclass changes one thing about them."""

    def __init__(self, inner: Column, field: Field | None = None) -> None:
        super().__init__(field or inner.field, inner.rows, inner.row_bytes)
        self.seekable, self.python_bound = inner.seekable, inner.python_bound
        self._inner = inner

    def take(self, rows: Rows) -> Array:
        return self._inner.take(rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        return self._inner.read(rows, threads)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._inner, rows)]


class Named(_Wrapper):
    """A column whose rows say which file they came from."""

    def __init__(self, inner: Column, name: str) -> None:
        super().__init__(inner)
        self._name = name

    def origin(self, row: int) -> str:
        return f"{self._name}, {self._inner.origin(row)}"

    def file_rows(self) -> list[FileRows]:
        return [FileRows.whole([self._name], [self.rows])]


class Placed(_Wrapper):
    """A column that takes its rows' origins from another column."""

    def __init__(self, inner: Column, places: Column) -> None:
        super().__init__(inner)
        self._places = places

    def pick(self, rows: Rows) -> Column:
        places = self._places.pick(rows) if self._places.seekable else Picked(self._places, rows)
        return Placed(self._inner.pick(rows), places)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._places, rows)]


class Described(_Wrapper):
    """The same values under a field with other names for their axes, columns or classes."""

    def pick(self, rows: Rows) -> Column:
        return Described(self._inner.pick(rows), self.field)


class Rejecting(_Wrapper):
    """Rejects, as they are read, the bad examples that were let through before."""

    def __init__(self, inner: Column, reject: Reject) -> None:
        super().__init__(inner)
        self._reject = reject

    def take(self, rows: Rows) -> Array:
        return self._checked(self._inner.take(rows))

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        return map(self._checked, self._inner.read(rows, threads))

    def pick(self, rows: Rows) -> Column:
        return Rejecting(self._inner.pick(rows), self._reject)

    def absorbing(self, operation: object) -> Column | None:
        inner = self._inner.absorbing(operation)
        return inner and Rejecting(inner, self._reject)

    def _checked(self, block: Array) -> Array:
        for example in block if block.dtype == object else ():
            if isinstance(example, Bad):
                self._reject(example.reason)
        return block


class _Concatenated(Column):
    def __init__(self, parts: Sequence[Column], threads: int = 1) -> None:
        self._parts, self._threads = parts, threads
        self._starts = np.cumsum([0, *(part.rows for part in parts)])
        super().__init__(parts[0].field, int(self._starts[-1]), max(p.row_bytes for p in parts))
        self.seekable = all(part.seekable for part in parts)
        self.python_bound = 10 * sum(p.rows for p in parts if p.python_bound) > self.rows

    def take(self, rows: Rows) -> Array:
        shares, places = self._share(rows)
        threads = min(self._threads, len(shares))
        blocks = list(thread_map(lambda share: share[0].take(share[1]), shares, threads))
        if places is None:
            return concatenate(blocks)
        if self.field.types:
            return concatenate(blocks)[np.argsort(places)]
        if len({block.dtype for block in blocks}) > 1:  # Some hold bad examples.
            blocks = [concatenate(blocks)]
        # Straight into place: joining and then reordering takes three times as long.
        result = np.empty((len(rows), *blocks[0].shape[1:]), blocks[0].dtype)
        for block in blocks:
            result[places[: len(block)]] = block
            places = places[len(block) :]
        return result

    def expect(self, rows: Rows) -> None:
        for part, local in self._share(rows)[0]:
            part.expect(local)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        for part, local in self._spans(rows):
            yield from part.read(local, threads)

    def pick(self, rows: Rows) -> Column:
        shares, places = self._share(rows)
        picked = concatenate_columns([part.pick(local) for part, local in shares])
        return picked if places is None else Picked(picked, np.argsort(places))

    def origin(self, row: int) -> str:
        ((part, local),) = self._spans(range(row, row + 1))
        return part.origin(local.start)

    def file_rows(self) -> list[FileRows]:
        by_part = [(part.file_rows(), part.rows) for part in self._parts]
        return [
            FileRows.end_to_end(
                [files[at] if files[at:] else FileRows.none(n) for files, n in by_part]
            )
            for at in range(max(len(files) for files, _ in by_part))
        ]

    def _spans(self, rows: range) -> Iterator[tuple[Column, range]]:
        first = int(self._starts.searchsorted(rows.start, "right")) - 1
        for number in range(first, int(self._starts.searchsorted(rows.stop))):
            part, start = self._parts[number], int(self._starts[number])
            if local := range(max(rows.start - start, 0), min(rows.stop - start, part.rows)):
                yield part, local

    def _share(self, rows: Rows) -> tuple[Sequence[tuple[Column, Rows]], Array | None]:
        """The rows to take from each part; and where each goes in the result, or None if the parts'
        rows simply follow one another."""
        if not len(rows):
            return [(self._parts[0], range(0))], None
        if isinstance(rows, range):
            return list(self._spans(rows)), None
        owners = self._starts.searchsorted(rows, "right") - 1
        by_owner = np.argsort(owners, kind="stable")
        numbers, firsts = np.unique(owners[by_owner], return_index=True)
        groups = np.split(rows[by_owner], firsts[1:])
        shares = [
            (self._parts[number], group - self._starts[number])
            for number, group in zip(numbers, groups, strict=True)
        ]
        return shares, by_owner if len(shares) > 1 else None


def concatenate_columns(parts: Sequence[Column], threads: int = 1) -> Column:
    """One column after another, in a type that holds them all. `threads` take from them at once."""
    parts = alike([part for part in parts if part.rows] or parts[:1])
    return parts[0] if len(parts) == 1 else _Concatenated(parts, threads)


def parts_of(column: Column) -> Sequence[Column]:
    """The columns that were concatenated to make this one, if any were."""
    return column._parts if isinstance(column, _Concatenated) else []


def overlay(column: Column, other: Column, places: Array) -> Column:
    """`column`, but with the row `places[n]` of `other` for each row `n` where that is not -1."""
    kept = np.flatnonzero(places < 0)
    taken = Described(other, column.field).pick(places[places >= 0])
    if not len(kept):
        return taken
    both = _Concatenated([taken, column.pick(kept)])
    return Picked(both, np.argsort(np.argsort(places < 0, kind="stable")))
