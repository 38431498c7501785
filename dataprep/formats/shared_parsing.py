"""Parses tables on a sharded build's workers: each takes some files, or a span of a large one.

Each worker infers the types of its rows, and the results are merged. After any error the files are
parsed again in one pass, since only that can tell which error comes first. A cut in the middle of a
quoted cell is such an error, as it leaves a quote open.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from dataprep.cores import using_cores
from dataprep.errors import DataprepError
from dataprep.formats.inference import FileParser, Learners, learning, plans_of, spill_on_a_bet
from dataprep.formats.spans import ByteSpan, spans_of
from dataprep.progress import progress
from dataprep.table import Table, Workspace
from dataprep.table.spiller import InPieces, receipt_of, spill_from

LEAST_TASK_BYTES = 4 << 20
_MOST_TASKS = 1000


class _FilePart(NamedTuple):
    file_number: int
    parser: FileParser
    span: ByteSpan

    @property
    def size(self) -> int:
        return (self.span.stop or self.parser.file.size) - self.span.start


_Parsed = tuple[str | None, dict[str, Any], dict[str, Any], list[Any]]
"""For one part: (serialised plans, spill receipts, learners' states, parser's findings)."""


def parse_on_workers(
    parsers: Sequence[FileParser], learners: Learners, work: Workspace
) -> list[Table] | None:
    """A table for each file, or None if they must be parsed in order. It changes no learner."""
    total = sum(parser.file.size for parser in parsers)
    if total < 2 * LEAST_TASK_BYTES:
        return None
    size = max(LEAST_TASK_BYTES, total // _MOST_TASKS)
    spans = spans_of([parser.text for parser in parsers], size, work.sharing)
    parts = [_FilePart(at, parsers[at], span) for at, each in enumerate(spans) for span in each]
    tables = _parse(parts, learners, work, size)
    if tables is None and 1 < len(parsers) < len(parts):
        whole_files = [_FilePart(at, parser, ByteSpan()) for at, parser in enumerate(parsers)]
        return _parse(whole_files, learners, work, size)
    return tables


def _parse(parts: list[_FilePart], new: Learners, work: Workspace, size: int) -> list[Table] | None:
    learners, parsed = deepcopy(new), list[_Parsed]()
    for result in _run(parts, new, work, size, learns=True):
        if result is None or not all(learners[n].absorb(each) for n, each in result[2].items()):
            return None
        parsed.append(result)
    by_file: dict[int, list[int]] = {}
    for at, part in enumerate(parts):
        by_file.setdefault(part.file_number, []).append(at)
    for places in by_file.values():
        parts[places[0]].parser.conclude([each for at in places for each in parsed[at][3]])
    for learner in learners.values():
        learner.conclude()

    plans = _serialised(plans_of(learners))
    lost = [at for at, result in enumerate(parsed) if result[0] != plans]
    again = _run([parts[at] for at in lost], learners, work, size, learns=False)
    for at, result in zip(lost, again, strict=True):
        assert result is not None
        parsed[at] = result
    folder = _folder_of(work)
    return [
        {n: InPieces([spill_from(folder, *parsed[at][1][n]) for at in places]) for n in learners}
        for places in by_file.values()
    ]


def _run(
    parts: list[_FilePart], learners: Learners, work: Workspace, size: int, learns: bool
) -> Iterator[_Parsed | None]:
    place = replace(work, folder=_folder_of(work), bars=False)
    tasks = (partial(_parse_each, run, learners, place, learns) for run in _runs(parts, size))
    results = chain.from_iterable(work.sharing.run(tasks, len(parts), size, learns))
    with progress("reading", sum(part.size for part in parts), "B", work.bars) as advance:
        for part, result in zip(parts, results, strict=True):
            yield result
            advance(part.size)


def _folder_of(work: Workspace) -> Path:
    assert work.sharing.kept is not None
    return work.sharing.kept


def _runs(parts: list[_FilePart], size: int) -> Iterator[list[_FilePart]]:
    """Small files share a task."""
    start = total = 0
    for stop, part in enumerate(parts, 1):
        if 2 * (total := total + part.size) >= size or stop == len(parts):
            yield parts[start:stop]
            start, total = stop, 0


def _parse_each(
    parts: list[_FilePart], learners: Learners, work: Workspace, learns: bool, threads: int
) -> list[_Parsed | None]:
    # Copies, so that a task in this process sees no more of the others than one elsewhere does.
    with using_cores(threads):
        return [_parse_one(*deepcopy((part, learners)), work, learns) for part in parts]


def _parse_one(
    part: _FilePart, learners: Learners, work: Workspace, learns: bool
) -> _Parsed | None:
    try:
        blocks = part.parser.blocks(part.span)
        plans, table = spill_on_a_bet(
            learning(blocks, learners) if learns else blocks, learners, work
        )
    except DataprepError:
        if learns:
            return None
        raise
    receipts = {name: receipt_of(column) for name, column in table.items()}
    learnt = {name: learner.learnt() for name, learner in learners.items()} if learns else {}
    return None if plans is None else _serialised(plans), receipts, learnt, part.span.findings


def _serialised(plans: dict[str, Any]) -> str:
    return repr([(name, field.as_json(), more) for name, (field, more) in plans.items()])
