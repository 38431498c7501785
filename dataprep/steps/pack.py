"""The `pack` step: a split's sequences, joined end to end and cut into rows of one size."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.options import Positive
from dataprep.origins.lineage import Merging
from dataprep.progress import note
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Column, Field, Rows, Table, Workspace, concatenate_columns
from dataprep.table.blocks import regroup, rows_of
from dataprep.table.spiller import Piece
from dataprep.table.widening import widened

_LENGTH = Field(np.dtype(np.int64))
_LENGTHS_AT_ONCE = 1 << 16


class Pack(TableStep):
    """Join a split's sequences and cut them into rows of one size, dropping the short remainder."""

    shorthand = "size"
    in_recipe = False
    joint = needs_splits = for_every_source = True

    size: Positive
    separator: int | None = None
    """The id that follows each sequence, such as 50256 for GPT-2."""

    def mismatch(self, other: TableStep) -> str | None:
        assert isinstance(other, Pack)
        if self.size != other.size:
            return f"the sizes {self.size} and {other.size}"
        if (self.separator is None) != (other.separator is None):
            return "a separator in one but not in the other"
        return None

    def run(self, table: Table, context: Context) -> Outcome:
        packs = {n: step for n, step in context.sources.items() if isinstance(step, Pack)}
        given = {name: table[name] for name in packs if name in table}
        if not given:  # This split has only sources that are not stored.
            return Outcome(range(rows_of(table)))
        work = partial(_join_piece, {name: packs[name].separator for name in given})
        pieces = list(context.spiller.in_pieces(given, work, "packing"))
        tokens = {n: concatenate_columns([p.tables[0][n] for p in pieces]) for n in given}
        lengths = {n: concatenate_columns([p.tables[1][n] for p in pieces]) for n in given}
        _require_equal_lengths(lengths, given)

        count = rows_of(tokens)
        rows, remainder = divmod(count, self.size)
        if not rows:
            raise DataprepError(
                f"split '{context.name}' has {count:,} tokens, too few for a row of {self.size:,}"
            )
        if remainder:
            note(f"pack dropped the last {remainder:,} of {count:,} tokens of '{context.name}'")
        sizes = next(iter(lengths.values()))
        firsts, lasts = (_sequences_at(at, self.size, sizes)[:rows] for at in (0, self.size - 1))
        packed = {name: _Packed(each, self.size) for name, each in tokens.items()}
        return Outcome(firsts, packed, merging=Merging([(0, lasts - firsts + 1)]))


def _join_piece(
    separators: Mapping[str, int | None], table: Table, work: Workspace, threads: int
) -> Piece:
    """Two tables: one with a row for each token, and one with the length of each sequence."""
    tokens, lengths = {}, {}
    for name, column in table.items():
        with about(f"source '{name}'"):
            field = _token_field(column.field, separators[name])
        blocks = (_joined(block, field, separators[name]) for block in column.blocks(threads))
        spilled = work.spill({"tokens": field, "lengths": _LENGTH}, blocks)
        tokens[name], lengths[name] = spilled["tokens"], spilled["lengths"]
    return Piece([tokens, lengths])


def _token_field(field: Field, separator: int | None) -> Field:
    if field.dtype.kind not in "biuf" or len(field.shape) != 1:
        advice = " Put a `tokenise` step before it." if field.text else ""
        raise DataprepError(f"it needs sequences of numbers, but the examples are {field}.{advice}")
    return Field(field.dtype if separator is None else widened(field.dtype, separator))


def _joined(block: Array, field: Field, separator: int | None) -> dict[str, Array]:
    end = np.array([] if separator is None else [separator], field.dtype)
    parts = chain.from_iterable((sequence, end) for sequence in block)
    tokens = np.concatenate([end[:0], *parts], dtype=field.dtype)
    lengths = np.fromiter(map(len, block), _LENGTH.dtype, len(block)) + len(end)
    return {"tokens": tokens, "lengths": lengths}


def _require_equal_lengths(lengths: Table, given: Table) -> None:
    """Otherwise a token's label would end up beside another token."""
    first, *others = lengths
    for other in others:
        start = 0
        for ours, theirs in zip(_evenly(lengths[first]), _evenly(lengths[other]), strict=True):
            if (differing := np.flatnonzero(ours != theirs)).size:
                raise DataprepError(
                    f"{given[first].where(start + int(differing[0]))}: '{first}' and '{other}' "
                    "differ in length, so they cannot be packed alike"
                )
            start += len(ours)


def _evenly(lengths: Column) -> Iterator[Array]:
    return regroup(lengths.blocks(), _LENGTHS_AT_ONCE)


def _sequences_at(position: int, size: int, lengths: Column) -> Array:
    """For each row of `size` tokens, the sequence that its token at `position` is from."""
    found, first_sequence, first_token = [], 0, 0
    for block in lengths.blocks():
        ends = first_token + np.cumsum(block)
        tokens = np.arange(first_token + (position - first_token) % size, ends[-1], size)
        found.append(first_sequence + ends.searchsorted(tokens, "right"))
        first_sequence, first_token = first_sequence + len(block), int(ends[-1])
    return np.concatenate(found)


class _Packed(Column):
    def __init__(self, tokens: Column, size: int) -> None:
        super().__init__(Field(tokens.field.dtype, (size,)), tokens.rows // size)
        self._tokens, self._size = tokens, size

    def take(self, rows: Rows) -> Array:
        runs = [rows] if isinstance(rows, range) else [range(r, r + 1) for r in rows.tolist()]
        spans = (range(run.start * self._size, run.stop * self._size) for run in runs or [range(0)])
        return np.concatenate([*map(self._tokens.take, spans)]).reshape(len(rows), self._size)

    def where(self, row: int) -> str:
        return f"packed row {row}"
