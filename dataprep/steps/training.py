"""The rows that a step learns from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from dataprep.table import BLOCK_BYTES, Array, Column, Field, Mapped
from dataprep.table.blocks import map_blocks, regroup

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Training:
    """The training split's rows, in the input's order. They can be read as often as need be."""

    pieces: Sequence[Sequence[Column]]
    """For each run of rows: the step's own source, and then those that it `reads`."""
    threads: int = 1

    @property
    def field(self) -> Field:
        return self.pieces[0][0].field

    def __call__(self) -> Iterator[Array]:
        """The blocks of the step's own source."""
        return chain.from_iterable(piece[0].blocks(self.threads) for piece in self.pieces)

    def source(self, place: int) -> "Training":
        """Only one of the sources: 0 is the step's own, and 1 the first that it reads."""
        return replace(self, pieces=[[piece[place]] for piece in self.pieces])

    def mapped(
        self, function: Callable[[Array], Array], field: Field, place: int = 0
    ) -> "Training":
        """With one of the sources changed. An error in `function` then names its row."""
        pieces = [[*piece] for piece in self.pieces]
        for piece in pieces:
            piece[place] = Mapped(piece[place], function, field)
        return replace(self, pieces=pieces)

    def blocks(self, rows: int = 0) -> Iterator[Sequence[Array]]:
        """The same rows of every source. Examples of different shapes come one at a time.

        With `rows`, each block but the last has so many, however the data lies on disk. That keeps
        the last digit of a sum the same.
        """
        sources = [self.source(place)() for place in range(len(self.pieces[0]))]
        if any(column.field.ragged for column in self.pieces[0]):
            examples = zip(*map(chain.from_iterable, sources), strict=True)
            return ([np.asarray(each)[np.newaxis] for each in row] for row in examples)
        if rows or len(sources) > 1:
            size = rows or min(column.block_rows for column in self.pieces[0])
            sources = [regroup(blocks, size) for blocks in sources]
        return zip(*sources, strict=True)

    def summaries(self, summarise: Callable[..., Summary], rows: int = 0) -> Iterator[Summary]:
        """A summary of each of `blocks`, in their order. Several are made at a time."""
        threads = 1 if self.field.ragged else self.threads
        return map_blocks(partial(_of, summarise), self.blocks(rows), threads, 2 * BLOCK_BYTES)

    def summary(
        self,
        summarise: Callable[..., Summary],
        merge: Callable[[Summary, Summary], Summary],
        rows: int = 0,
    ) -> Summary:
        """The `summaries`, merged in their order, and so the same for any number of cores."""
        return reduce(merge, self.summaries(summarise, rows))


def _of(summarise: Callable[..., Summary], blocks: Sequence[Any]) -> Summary:
    return summarise(*blocks)
