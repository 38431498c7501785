"""Counts the examples that a step cut or emptied, although it runs lazily and on any worker."""

from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4

import numpy as np

from dataprep.errors import subjects
from dataprep.parallel.tally import Topic, tally
from dataprep.table.blocks import Array, Rows, apart_from_bad, indices, narrow
from dataprep.table.column import Column, MadeFrom


class Changed(np.ndarray[Any, Any]):
    """A step returns `example.view(Changed)` for a ragged example that is to be counted."""


class Counted(Column):
    """`message` has `{}` for the number of `Changed` examples, and may have `{of}` for the number
    that were read. It is shown after the build.

    If `counts` is given, it decides instead which examples of a block are counted.
    """

    def __init__(
        self,
        inner: Column,
        message: str | Topic,
        numbers: Rows | None = None,
        counts: Callable[[Array], Array] | None = None,
    ) -> None:
        super().__init__(inner.field, inner.rows, inner.row_bytes)
        self.seekable, self.python_bound = inner.seekable, inner.python_bound
        self._inner, self._counts = inner, counts
        self._topic = Topic(message, subjects(), uuid4()) if isinstance(message, str) else message
        # Rows keep their first numbers when picked, so one that is read twice is counted once.
        self._numbers = range(inner.rows) if numbers is None else numbers

    def take(self, rows: Rows) -> Array:
        return self._counted(self._inner.take(rows), rows)

    def read(self, rows: range, threads: int = 1) -> Iterator[Array]:
        for block in self._inner.read(rows, threads):
            yield self._counted(block, rows[: len(block)])
            rows = rows[len(block) :]

    def pick(self, rows: Rows) -> Column:
        return Counted(
            self._inner.pick(rows), self._topic, narrow(self._numbers, rows), self._counts
        )

    def made_from(self, rows: Rows) -> MadeFrom:
        return [(self._inner, rows)]

    def _counted(self, block: Array, rows: Rows) -> Array:
        changed: Any
        if self._counts is not None:
            changed = self._counts(apart_from_bad(block, self.field)[0])
        else:
            changed = [at for at, example in enumerate(block) if isinstance(example, Changed)]
            for at in changed:
                block[at] = np.asarray(block[at])
        numbers = narrow(self._numbers, rows)
        tally(self._topic, indices(numbers)[changed], numbers)
        return block
