"""Joins by key: looks up each example in a table that has a row for each key."""

from collections.abc import Iterator

import numpy as np

from dataprep.errors import DataprepError
from dataprep.table import Array, Column, Reject, Rows
from dataprep.table.blocks import indices, narrow, with_bad
from dataprep.table.column import MadeFrom
from dataprep.table.equality import canonical, hash_texts, key_texts, whole_numbers
from dataprep.table.keys import KeyBlock, key_at, key_blocks, why_absent
from dataprep.table.reorder import Reordering
from dataprep.table.spiller import Spiller

_MOST_DIRECT_KEYS = 1 << 22


class Lookup:
    """Which row of a table each example's key leads to. The columns of one join share it."""

    def __init__(self, wanted: Column, name: str, keys: Column, spiller: Spiller) -> None:
        """`wanted` has the examples' keys, and is called `name`. `keys` has the table's keys."""
        self._wanted, self._name, self._spiller = spiller.seekable(wanted), name, spiller
        keys = spiller.seekable(keys)
        kinds = {wanted.field.dtype.kind, keys.field.dtype.kind}
        self._as_numbers = not kinds <= set("ST")
        self._whole = kinds <= set("iuf") and all(
            (whole_numbers(block.values)[1] | block.absent).all() for block in key_blocks(keys)
        )
        index = self._index(keys)
        self._rows = np.empty(wanted.rows, np.int64)
        self._has_row = np.empty(wanted.rows, bool)
        for block in key_blocks(self._wanted, spiller.threads):
            codes, usable = self._codes(block)
            self._rows[block.rows], has_row = index.find(codes)
            self._has_row[block.rows] = has_row & usable

    def column(self, values: Column) -> Column:
        """For each example, the value in its row."""
        joined = Reordering(self._rows, self._spiller).apply(values)
        has_row = None if self._has_row.all() else self._has_row
        return _Joined(joined, self._wanted, self._name, has_row, self._spiller.work.reject)

    def _codes(self, block: KeyBlock) -> tuple[Array, Array]:
        """Values of one size that are equal where the keys are, and which of them are usable."""
        if self._whole:
            codes, exact = whole_numbers(block.values)
            return codes, exact & ~block.absent
        distinct, places = np.unique(block.values, return_inverse=True)
        texts = map(canonical, key_texts(distinct, self._as_numbers))
        return hash_texts(texts)[places], ~block.absent

    def _index(self, keys: Column) -> "_Index":
        blocks = [self._codes(block) for block in key_blocks(keys)]
        if not any(usable.any() for _, usable in blocks):
            raise DataprepError("no row of the table has a key")
        rows = np.flatnonzero(np.concatenate([usable for _, usable in blocks]))
        codes = np.concatenate([codes[usable] for codes, usable in blocks])
        del blocks
        order = np.argsort(codes, kind="stable")
        codes, rows = codes[order], rows[order]
        if len(repeats := np.flatnonzero(codes[1:] == codes[:-1])):
            at = repeats[rows[repeats + 1].argmin()]
            first, second = rows[at : at + 2].tolist()
            raise DataprepError(
                f"the key '{key_at(keys, second)}' is in both {keys.origin(first)} and "
                f"{keys.origin(second)}, but a join needs one row for each key"
            )
        return _Index(codes, rows)


class _Index:
    def __init__(self, codes: Array, rows: Array) -> None:
        """`codes` rise, and `rows` has the row of each."""
        self._codes, self._rows = codes, rows
        self._direct: Array | None = None
        """Where the codes are numbers in a narrow range: the row of each number, or -1."""
        if int(codes[-1]) - int(codes[0]) < _MOST_DIRECT_KEYS:
            self._direct = np.full(codes[-1] - codes[0] + 1, -1)
            self._direct[codes - codes[0]] = rows

    def find(self, codes: Array) -> tuple[Array, Array]:
        """The row of each code, and whether it has one. A code without one gets an arbitrary
        row."""
        if self._direct is not None:
            inside = codes.clip(self._codes[0], self._codes[-1])
            rows = self._direct[inside - self._codes[0]]
            return np.maximum(rows, 0), (inside == codes) & (rows >= 0)
        order = np.argsort(codes)  # Searching in rising order stays in the processor's cache.
        places = np.empty_like(order)
        places[order] = self._codes.searchsorted(codes[order]).clip(max=len(self._codes) - 1)
        return self._rows[places], self._codes[places] == codes


class _Joined(Column):
    """An example whose key is in no row of the table is bad. Messages name the example's own
    row."""

    def __init__(
        self, values: Column, wanted: Column, name: str, has_row: Array | None, reject: Reject
    ) -> None:
        super().__init__(values.field, values.rows, values.row_bytes)
        self._values, self._wanted, self._name = values, wanted, name
        self._has_row, self._reject = has_row, reject

    def take(self, rows: Rows) -> Array:
        block = self._values.take(rows)
        if self._has_row is None:
            return block
        numbers = indices(rows)
        lacking = np.flatnonzero(~self._has_row[numbers])
        reasons = dict(zip(lacking.tolist(), self._reasons(numbers[lacking]), strict=True))
        return with_bad(block, reasons, self._reject)

    def pick(self, rows: Rows) -> Column:
        has_row = None if self._has_row is None else np.asarray(narrow(self._has_row, rows))
        values, wanted = self._values.pick(rows), self._wanted.pick(rows)
        return _Joined(values, wanted, self._name, has_row, self._reject)

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._wanted, rows), (self._values, rows)]

    def _reasons(self, rows: Array) -> Iterator[str]:
        wanted = self._wanted.pick(rows)
        for block in key_blocks(wanted):
            absent = dict(why_absent(block, wanted, self._name))
            for row, key in enumerate(key_texts(block.values, as_numbers=False), block.rows.start):
                problem = f"'{self._name}' is '{key}', which no row of the joined table has"
                yield absent.get(row) or f"{wanted.origin(row)}: {problem}"
