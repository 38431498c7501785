"""Sends a column through the spill stage, on the build's workers and so that it can resume."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dataprep.files import drafting, sync
from dataprep.inputs.stamps import digest_of
from dataprep.parallel.workers import Workers
from dataprep.progress import progress
from dataprep.table import Column, Workspace, concatenate_columns
from dataprep.table.spill import Spilled


@dataclass(frozen=True)
class Spiller:
    work: Workspace
    workers: Workers
    piece_rows: int = 0
    kept: Path | None = None
    """A folder that outlives a failed run, and whose name stands for the inputs and options."""

    @property
    def threads(self) -> int:
        return self.workers.threads

    def spill(self, column: Column) -> Spilled:
        """The same rows, in any order that is asked for."""
        return _spill(column, self.work, self.threads)

    def screen(self, column: Column, name: str) -> tuple[Column, dict[int, str]]:
        """The same rows, and why each bad one is bad.

        This is where images are decoded under `on_error: skip`, so a sharded build does it in
        pieces that are shared out and kept just as shards are.
        """
        if self.kept is None or not column.seekable or not column.field.measured:
            whole = self.spill(column)
            return whole, dict(whole.bad)
        self.kept.mkdir(parents=True, exist_ok=True)
        starts = range(0, column.rows, self.piece_rows)
        tasks = (
            partial(
                _spill_once,
                column.pick(range(column.rows)[start : start + self.piece_rows]),
                replace(self.work, folder=self.kept, bars=False),
                self.kept / f"{digest_of(name)}-{start}.json",
            )
            for start in starts
        )
        pieces = []
        bad: dict[int, str] = {}
        with progress(f"reading {name}", column.rows) as advance:
            for start, piece in zip(starts, self.workers.run(tasks), strict=True):
                pieces.append(piece)
                bad |= {start + row: reason for row, reason in piece.bad.items()}
                advance(piece.rows)
        return concatenate_columns(pieces), bad


def _spill(column: Column, work: Workspace, threads: int) -> Spilled:
    return work.spill_column(column.field, column.blocks(threads), column.rows)


def _spill_once(column: Column, work: Workspace, receipt: Path, threads: int) -> Spilled:
    if not receipt.exists():
        piece = _spill(column, work, threads)
        for path in piece.paths:
            sync(path)
        with drafting(receipt) as draft:
            draft.write_text(
                json.dumps([piece.paths[0].name, piece.row_bytes, [*piece.bad.items()]])
            )
    name, row_bytes, bad = json.loads(receipt.read_bytes())
    return Spilled(str(work.folder / name), column.field, column.rows, row_bytes, dict(bad))
