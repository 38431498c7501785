"""The rows that a step learns from."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import TypeVar

import numpy as np

from dataprep.parallel.sharing import Sharing
from dataprep.table import Array, Column, Field, Mapped
from dataprep.table.summaries import aligned_blocks, stretches, summaries

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Training:
    """The training split's rows, in the input's order. They can be read as often as need be."""

    pieces: Sequence[Sequence[Column]]
    """For each run of rows: the step's own source, and then those that it `reads`."""
    sharing: Sharing = dataclasses.field(default_factory=Sharing)

    @property
    def field(self) -> Field:
        return self.pieces[0][0].field

    def __call__(self) -> Iterator[Array]:
        """The blocks of the step's own source."""
        return chain.from_iterable(piece[0].blocks(self.sharing.threads) for piece in self.pieces)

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
        blocks = chain.from_iterable(
            aligned_blocks(runs, size, self.sharing.threads)
            for runs, size in stretches(self.pieces, 0 if self._ragged else rows)
        )
        return chain.from_iterable(map(_one_by_one, blocks)) if self._ragged else blocks

    def summaries(self, summarise: Callable[..., Summary], rows: int = 0) -> Iterator[Summary]:
        """A summary of each of `blocks`, in their order. The build's workers make them, so
        `summarise` must only return its result, and that should be small."""
        if not self._ragged:
            return summaries(self.pieces, summarise, self.sharing, rows)
        return chain.from_iterable(summaries(self.pieces, partial(_each, summarise), self.sharing))

    @property
    def _ragged(self) -> bool:
        return any(column.field.ragged for column in self.pieces[0])

    def summary(
        self,
        summarise: Callable[..., Summary],
        merge: Callable[[Summary, Summary], Summary],
        rows: int = 0,
    ) -> Summary:
        """The `summaries`, merged in their order, and so the same for any number of cores."""
        return reduce(merge, self.summaries(summarise, rows))


def _one_by_one(blocks: Sequence[Array]) -> Iterator[Sequence[Array]]:
    return ([np.asarray(each)[np.newaxis] for each in row] for row in zip(*blocks, strict=True))


def _each(summarise: Callable[..., Summary], *blocks: Array) -> list[Summary]:
    return [summarise(*examples) for examples in _one_by_one(blocks)]
