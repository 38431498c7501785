"""The one way to compute a column from others, row by row and only when its rows are read."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError, WholeBlockError, cause_of
from dataprep.table.blocks import (
    Array,
    Bad,
    Reject,
    Rows,
    concatenate,
    fail,
    indices,
    objects,
    stack,
    without_bad,
)
from dataprep.table.column import Column, MadeFrom
from dataprep.table.field import Field


class Mapped(Column):
    """A function applied to the same rows of one column, or of several seekable ones.

    The function takes a block of each input, and returns a block. It reports a bad example by
    raising `DataprepError`, or by returning a `Bad` in its place. It is never given one: a row that
    is bad in an input stays so. Messages name a row as the first input does.

    Examples of different shapes come to it one at a time, unless it `takes_ragged` blocks.
    """

    def __init__(
        self,
        inputs: Column | Sequence[Column],
        function: Callable[..., Array],
        field: Field,
        reject: Reject = fail,
        row_bytes: int = 0,
        takes_ragged: bool = False,
    ) -> None:
        self._inputs = [inputs] if isinstance(inputs, Column) else list(inputs)
        first = self._inputs[0]
        super().__init__(field, first.rows, max(row_bytes, sum(c.row_bytes for c in self._inputs)))
        self.seekable = first.seekable
        self.python_bound |= any(column.python_bound for column in self._inputs)
        self._function, self._reject, self._takes_ragged = function, reject, takes_ragged

    @classmethod
    def by_example(
        cls,
        inputs: Sequence[Column],
        function: Callable[..., Any],
        field: Field,
        reject: Reject,
        row_bytes: int = 0,
    ) -> Self:
        """For a function that takes one example of each input."""
        return cls(inputs, partial(each_example, function, field), field, reject, row_bytes, True)

    def take(self, rows: Rows) -> Array:
        # The first input comes last, so that it does not fill memory while the others are read.
        return self._map([column.take(rows) for column in reversed(self._inputs)][::-1], rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        if self.seekable:
            yield from super().read(rows, threads)
            return
        first, *others = self._inputs
        for block in first.read(rows, threads):
            for start in range(0, len(block), self.block_rows):
                piece = block[start : start + self.block_rows]
                span, rows = rows[: len(piece)], rows[len(piece) :]
                yield self._map([piece, *(column.take(span) for column in others)], span)

    def pick(self, rows: Rows) -> Column:
        picked = copy.copy(self)
        picked._inputs, picked.rows = [column.pick(rows) for column in self._inputs], len(rows)
        return picked

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(column, rows) for column in self._inputs]

    def _map(self, blocks: Sequence[Array], rows: Rows) -> Array:
        bad = {
            at: example
            for block in reversed(blocks)
            if block.dtype == object
            for at, example in enumerate(block)
            if isinstance(example, Bad)
        }
        if bad:
            valid = np.delete(np.arange(len(rows)), list(bad))
            blocks = [block[valid] for block in blocks]
            results = iter(self._map(blocks, indices(rows)[valid]))
            return objects([bad.get(at) or next(results) for at in range(len(rows))])
        pairs = zip(blocks, self._inputs, strict=True)
        return self._map_valid([without_bad(block, c.field) for block, c in pairs], rows)

    def _map_valid(self, blocks: Sequence[Array], rows: Rows) -> Array:
        if not len(rows):
            return stack([], self.field)
        if not self._takes_ragged and any(block.dtype == object for block in blocks):
            if len(rows) > 1 and (self.field.ragged or not all(map(_of_one_shape, blocks))):
                return self._in_pieces(blocks, rows, 1)
            blocks = [_as_array(b, c.field) for b, c in zip(blocks, self._inputs, strict=True)]
        try:
            result = self._function(*blocks)
        except WholeBlockError:
            raise
        except DataprepError as error:
            if len(rows) > 1:  # Halving finds the culprit without slowing a valid block.
                return self._in_pieces(blocks, rows, (len(rows) + 1) // 2)
            if cause_of(error, NeverSkippedError):
                raise NeverSkippedError(f"{self.origin(int(rows[0]))}: {error}") from error
            result = objects([Bad(str(error))])
        if result.dtype != object:
            return objects(list(result)) if self.field.ragged else result
        for at, example in enumerate(result):
            if isinstance(example, Bad):
                result[at] = self._reject(f"{self.origin(int(rows[at]))}: {example.reason}")
        return result

    def _in_pieces(self, blocks: Sequence[Array], rows: Rows, size: int) -> Array:
        spans = (slice(start, start + size) for start in range(0, len(rows), size))
        return concatenate([self._map_valid([b[s] for b in blocks], rows[s]) for s in spans])


def _of_one_shape(block: Array) -> bool:
    return block.dtype != object or len({np.shape(example) for example in block}) == 1


def _as_array(block: Array, field: Field) -> Array:
    """A block whose examples have one shape, as an ordinary array."""
    if block.dtype != object:
        return block
    if len(block) == 1:  # No copy, since it may be a whole scan.
        return np.asarray(block[0], field.dtype)[np.newaxis]
    return np.array(block.tolist(), field.dtype)


def each_example(function: Callable[..., Any], field: Field, *blocks: Array) -> Array:
    """A function of one example of each input, applied to blocks."""

    def result(*examples: Any) -> Any:
        try:
            return function(*examples)
        except NeverSkippedError:
            raise
        except DataprepError as error:
            return Bad(str(error))

    return stack([*map(result, *blocks)], field)
