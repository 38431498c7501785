"""Spill columns whose types are known only when their last row has been read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from dataprep.formats.contract import Format, Wants
from dataprep.formats.dates import DateOptions
from dataprep.formats.input import Input
from dataprep.formats.spans import ByteSpan, SplittableText
from dataprep.table import Array, Field, Table, Workspace
from dataprep.table.spill import Spilled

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

    def learnt(self) -> Any:
        """The state that `learn` has built up, as plain data."""

    def absorb(self, learnt: Any) -> bool:
        """Merge what a copy of this learner learnt from the next rows.

        False if the two cannot be merged, so that the rows have to be parsed in order.
        """

    def plan(self) -> tuple[Field, object]:
        """The field that fits the rows so far, and whatever else `convert` depends on."""

    def convert(self, parsed: Any) -> Array: ...

    def conclude(self) -> None:
        """Raise or warn about what all the rows showed."""


Learners = Mapping[str, Learner]
Plans = dict[str, tuple[Field, object]]


@dataclass(frozen=True)
class FileParser:
    file: Input
    blocks: Callable[[ByteSpan | None], Blocks]
    """Parses a span. Given None, it parses the whole file, and `conclude` is not needed."""
    portable: bool = True
    """Whether it can run on a worker: it can be pickled, and gives no notes or warnings."""
    text: SplittableText | None = None
    """Set if the file can be cut into spans of lines that are parsed separately."""
    conclude: Callable[[list[Any]], object] = lambda findings: None
    """Takes the findings of all spans in order, and raises or notes what they show."""
    rows: int = 0
    """The file's rows, if its header gives them, so that free space can be checked first."""


def no_blocks(span: ByteSpan | None) -> Blocks:
    return iter(())


def spill_inferred(
    parsers: Sequence[FileParser], learners: Learners, work: Workspace
) -> list[Table]:
    """A table for each file's parser.

    Rows are spilled with the types of the first block. If later rows need other types, the file
    is parsed again.
    """
    tables = None
    if work.sharing.in_pieces and work.rows_needed is None and all(p.portable for p in parsers):
        from dataprep.formats.shared_parsing import parse_on_workers

        tables = parse_on_workers(parsers, learners, work)
    tables = tables or _parse_in_order(parsers, learners, work)
    pa.default_memory_pool().release_unused()  # The steps that follow have no use for Arrow's.
    return tables


def _parse_in_order(
    parsers: Sequence[FileParser], learners: Learners, work: Workspace
) -> list[Table]:
    attempts = [
        spill_on_a_bet(learning(parser.blocks(None), learners), learners, work, parser.rows)
        for parser in parsers
    ]
    for learner in learners.values():
        learner.conclude()
    plans = plans_of(learners)
    return [
        table if bet == plans else spill_on_a_bet(parser.blocks(None), learners, work)[1]
        for parser, (bet, table) in zip(parsers, attempts, strict=True)
    ]


def plans_of(learners: Learners) -> Plans:
    return {name: learner.plan() for name, learner in learners.items()}


def learning(blocks: Blocks, learners: Learners) -> Blocks:
    for block in blocks:
        for name, learner in learners.items():
            learner.learn(block[name])
        yield block


def spill_on_a_bet(
    blocks: Blocks, learners: Learners, work: Workspace, rows: int = 0
) -> tuple[Plans | None, dict[str, Spilled]]:
    """Spill rows with the plans of the first block. The plans returned are None if they changed."""
    blocks = chain(list(islice(blocks, 1)), blocks)
    bet = plans_of(learners)
    converted = (
        {name: learner.convert(block[name]) for name, learner in learners.items()}
        for block in takewhile(lambda _: plans_of(learners) == bet, blocks)
    )
    fields = {name: field for name, (field, _) in bet.items()}
    rows = min(rows, work.rows_needed or rows)
    table = work.spill(fields, _first_rows(converted, work.rows_needed), rows)
    lost = plans_of(learners) != bet
    for _ in blocks if lost else ():  # There is still the rest to learn from.
        pass
    return None if lost else bet, table


def _first_rows(blocks: Iterator[dict[str, Array]], rows: int | None) -> Iterator[dict[str, Array]]:
    if rows is None:
        yield from blocks
    while rows and (block := next(blocks, None)):
        yield {name: values[:rows] for name, values in block.items()}
        rows = max(rows - max(map(len, block.values())), 0)
