"""One pass over some columns that leaves a small summary of each block: sums, hashes, sketches.

The blocks depend on the data alone, so the summaries are the same on any number of workers.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from dataprep.parallel.sharing import Sharing
from dataprep.table.blocks import BLOCK_BYTES, Array, map_blocks, regroup
from dataprep.table.column import Column

Summary = TypeVar("Summary")
Runs = Sequence[Sequence[Column]]
"""Runs of rows, one after another. Each has a column for every source."""


def aligned_blocks(runs: Runs, rows: int, threads: int) -> Iterator[Sequence[Array]]:
    """The same rows of every source, in blocks of `rows` but for the last."""
    sources = (
        chain.from_iterable(column.blocks(threads) for column in columns)
        for columns in zip(*runs, strict=True)
    )
    return zip(*(regroup(blocks, rows) for blocks in sources), strict=True)


def stretches(runs: Runs, rows: int) -> list[tuple[Runs, int]]:
    """The runs that a block may span, and its rows. Without `rows`, it stays within one run."""
    if rows:
        return [(runs, rows)]
    return [([run], min(column.block_rows for column in run)) for run in runs]


def summaries(
    runs: Runs, summarise: Callable[..., Summary], sharing: Sharing, rows: int = 0
) -> Iterator[Summary]:
    """`summarise` is given a block of each source, perhaps on another machine."""
    for stretch, block_rows in stretches(runs, rows):
        if not (sharing.in_pieces and all(column.seekable for run in stretch for column in run)):
            yield from _summaries(stretch, summarise, block_rows, sharing.threads)
            continue
        count = sum(run[0].rows for run in stretch)
        size = -(-sharing.rows_of_piece(count) // block_rows) * block_rows
        tasks = (
            partial(_listed, _cut(stretch, start, start + size), summarise, block_rows)
            for start in range(0, count, size)
        )
        for piece in sharing.run(tasks, [count, size, block_rows]):
            yield from piece


def _summaries(
    runs: Runs, summarise: Callable[..., Summary], rows: int, threads: int
) -> Iterator[Summary]:
    blocks = aligned_blocks(runs, rows, threads)
    # Ragged examples are looked at one by one, which holds the interpreter's lock.
    threads = 1 if runs[0][0].field.ragged else threads
    return map_blocks(lambda each: summarise(*each), blocks, threads, 2 * BLOCK_BYTES)


def _listed(runs: Runs, summarise: Callable[..., Any], rows: int, threads: int) -> list[Any]:
    return list(_summaries(runs, summarise, rows, threads))


def _cut(runs: Runs, start: int, stop: int) -> Runs:
    """The given rows, counted through all the runs."""
    pieces = []
    for run in runs:
        if rows := range(max(start, 0), min(stop, run[0].rows)):
            pieces.append([column.pick(rows) for column in run])
        start, stop = start - run[0].rows, stop - run[0].rows
    return pieces
