"""Spill columns whose types are known only when their last row has been read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice, takewhile
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from dataprep.formats.contract import Format, Wants
from dataprep.formats.dates import DateOptions
from dataprep.formats.input import Input
from dataprep.table import Array, Field, Table, Workspace

Blocks = Iterator[Mapping[str, Any]]
"""Runs of parsed rows, for each source."""


class Inferred(Format, DateOptions):
    """A format whose files have to agree on their types, and so are read together."""

    value_options: ClassVar[tuple[str, ...]] = ("dates", "day_first")

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        return self.read_all([file], wants, work)[0]


class Learner(Protocol):
    """Finds the type of one source, and converts parsed rows to it."""

    def learn(self, parsed: Any) -> None: ...

    def plan(self) -> tuple[Field, object]:
        """The field that fits the rows so far, and whatever else `convert` depends on."""

    def convert(self, parsed: Any) -> Array: ...

    def conclude(self) -> None:
        """Raise or warn about what all the rows showed."""


def spill_inferred(
    parsers: Sequence[Callable[[], Blocks]],
    learners: Mapping[str, Learner],
    work: Workspace,
) -> list[Table]:
    """A table for each file's parser.

    This bets on the types of the first rows. A file that loses the bet is parsed once more.
    """

    def plans() -> dict[str, tuple[Field, object]]:
        return {name: learner.plan() for name, learner in learners.items()}

    def learning(blocks: Blocks) -> Blocks:
        for block in blocks:
            for name, learner in learners.items():
                learner.learn(block[name])
            yield block

    def spill(blocks: Blocks) -> tuple[object, Table]:
        blocks = chain(list(islice(blocks, 1)), blocks)
        bet = plans()
        converted = (
            {name: learner.convert(block[name]) for name, learner in learners.items()}
            for block in takewhile(lambda _: plans() == bet, blocks)
        )
        fields = {name: field for name, (field, _) in bet.items()}
        table = work.spill(fields, _first_rows(converted, work.rows_needed))
        lost = plans() != bet
        for _ in blocks if lost else ():  # There is still the rest to learn from.
            pass
        return None if lost else bet, table

    attempts = [spill(learning(parse())) for parse in parsers]
    for learner in learners.values():
        learner.conclude()
    tables = [
        table if bet == plans() else spill(parse())[1]
        for parse, (bet, table) in zip(parsers, attempts, strict=True)
    ]
    pa.default_memory_pool().release_unused()  # The steps that follow have no use for Arrow's.
    return tables


def _first_rows(blocks: Iterator[dict[str, Array]], rows: int | None) -> Iterator[dict[str, Array]]:
    if rows is None:
        yield from blocks
    while rows and (block := next(blocks, None)):
        yield {name: values[:rows] for name, values in block.items()}
        rows = max(rows - max(map(len, block.values())), 0)
