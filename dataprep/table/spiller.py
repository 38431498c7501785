"""Sends columns through the spill stage, on the build's workers and so that it can resume."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from dataprep.files import drafting, require_space, sync
from dataprep.opened_files import Opened, are_unchanged
from dataprep.parallel.sharing import Sharing
from dataprep.progress import progress
from dataprep.table.blocks import BLOCK_BYTES, Array, Rows, rows_of
from dataprep.table.column import Column, InMemory, Table
from dataprep.table.combine import Placed, concatenate_columns
from dataprep.table.field import Field
from dataprep.table.spill import Spilled, Workspace, measured_together

_OPENED = ".opened"


class SpilledPiece(NamedTuple):
    """What was made of some rows of a table."""

    tables: list[dict[str, Spilled]]
    notes: Any = None
    """Any other results of the work. They must be serialisable as JSON."""
    opened: Opened | None = None
    """The files that the work read beside the table."""


Work = Callable[[Table, Workspace, int], SpilledPiece]
"""Is given rows, a place to spill to, and a number of threads. It can be pickled."""


@dataclass(frozen=True)
class Spiller:
    work: Workspace

    @property
    def sharing(self) -> Sharing:
        return self.work.sharing

    @property
    def threads(self) -> int:
        return self.sharing.threads

    def about(self, *facts: object) -> "Spiller":
        """As `Sharing.about`."""
        return Spiller(replace(self.work, sharing=self.sharing.about(*facts)))

    def seekable(self, column: Column) -> Column:
        """The same rows, in any order that is asked for."""
        if column.seekable:
            return column
        return Placed(_spill(column, self.work, self.threads), column)

    def kept_array(self, values: Array) -> Column:
        """Numbers as a column. Many go to disk, so that their memory is free again."""
        column = InMemory(values)
        if values.nbytes <= BLOCK_BYTES:
            return column
        return _spill(column, replace(self.work, bars=False), 1)

    def screen(self, column: Column, label: str) -> tuple[Column, dict[int, str]]:
        """The same rows, and why each bad one is bad. Under `on_error: skip`, this decodes them."""
        pieces = list(self.in_pieces({"": column}, _spill_unmeasured, label, column.field.nbytes))
        spills = [piece.tables[0][""] for piece in pieces]
        if column.field.ragged and not column.field.measured:
            spills = measured_together(column.field, spills, [piece.notes for piece in pieces])
        bad: dict[int, str] = {}
        start = 0
        for spill in spills:
            bad |= {start + row: reason for row, reason in spill.bad.items()}
            start += spill.rows
        return Placed(concatenate_columns(spills), column), bad

    def in_pieces(
        self, table: Table, work: Work, label: str, row_bytes: int = 0
    ) -> Iterator[SpilledPiece]:
        """Do slow work on a table. A sharded build shares it out and keeps it, like shards.

        `row_bytes` is what the work spills for each row, if that is known.
        """
        rows, sharing = range(rows_of(table)), self.sharing
        if not (rows and sharing.in_pieces and all(column.seekable for column in table.values())):
            require_space(self.work.folder, len(rows) * row_bytes, "temporary files")
            yield work(table, self.work, self.threads)
            return
        size = sharing.rows_of_piece(len(rows))
        folder = sharing.next_pass(label, len(rows), size)
        spans = [rows[start : start + size] for start in rows[::size]]
        receipts = {span: folder / f"{span.start}.json" for span in spans}
        left = sum(len(span) for span in spans if not receipts[span].exists())
        require_space(folder, left * row_bytes, "temporary files")
        tasks = (
            partial(
                _once,
                work,
                {name: column.pick(span) for name, column in table.items()},
                replace(self.work, folder=folder, bars=False, sharing=Sharing()),
                receipts[span],
            )
            for span in spans
        )
        with progress(label, len(rows)) as advance:
            for span, piece in zip(spans, sharing.workers.run(tasks), strict=True):
                yield piece
                advance(len(span))


class InPieces(Column):
    """Spills of one field, end to end, with their rows numbered through.

    Every task that reads a few of its rows is sent all of it, so it pickles small.
    """

    def __init__(self, pieces: Sequence[Spilled]) -> None:
        rows, row_bytes = sum(p.rows for p in pieces), max(p.row_bytes for p in pieces)
        super().__init__(pieces[0].field, rows, row_bytes)
        self._pieces = [(str(p.paths[0]), p.rows, p.row_bytes, p.bad) for p in pieces]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_joined"}

    @cached_property
    def _joined(self) -> Column:
        return concatenate_columns([Spilled(p[0], self.field, *p[1:]) for p in self._pieces])

    def take(self, rows: Rows) -> Array:
        return self._joined.take(rows)


def _spill(column: Column, work: Workspace, threads: int) -> Spilled:
    return work.spill_column(column.field, column.blocks(threads), column.rows)


def _spill_unmeasured(table: Table, work: Workspace, threads: int) -> SpilledPiece:
    """Ragged examples stay ragged, since only all the pieces together show their shape."""
    column = table[""]
    field = column.field.replace(measured=True) if column.field.ragged else column.field
    spilled = work.spill_column(field, column.blocks(threads), column.rows)
    return SpilledPiece([{"": spilled}], spilled.common_shape)


def _once(work: Work, table: Table, place: Workspace, receipt: Path, threads: int) -> SpilledPiece:
    """The receipt is written last, so a piece that has one is whole."""
    files_read = receipt.with_suffix(_OPENED)
    if not receipt.exists():
        piece = work(table, place, threads)
        tables = [{name: receipt_of(each) for name, each in t.items()} for t in piece.tables]
        if piece.opened:
            with drafting(files_read) as draft:
                draft.write_text(json.dumps(piece.opened))
        with drafting(receipt) as draft:
            draft.write_text(json.dumps([tables, piece.notes]))
    tables, notes = json.loads(receipt.read_bytes())
    opened = json.loads(files_read.read_bytes()) if files_read.exists() else None
    spills = [{name: spill_from(place.folder, *each) for name, each in t.items()} for t in tables]
    return SpilledPiece(spills, notes, opened)


def pieces_are_current(kept: Path) -> bool:
    """Whether the files that kept pieces read are unchanged. One piece may read for later ones."""
    return all(are_unchanged(json.loads(path.read_bytes())) for path in kept.rglob(f"*{_OPENED}"))


def receipt_of(column: Spilled) -> list[Any]:
    """What `spill_from` takes, once the spill is safe on the disk."""
    for path in column.paths:
        sync(path)
    sizes = column.rows, column.row_bytes
    return [column.paths[0].name, column.field.as_json(), *sizes, [*column.bad.items()]]


def spill_from(folder: Path, name: str, field: Any, rows: int, row_bytes: int, bad: Any) -> Spilled:
    return Spilled(str(folder / name), Field.from_json(field), rows, row_bytes, dict(bad))
