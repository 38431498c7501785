"""The `pack` step: a split's sequences, joined end to end in rows of one size."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field as Option
from pydantic.json_schema import SkipJsonSchema

from dataprep.errors import DataprepError, about
from dataprep.options import Positive
from dataprep.origins.lineage import Merging
from dataprep.progress import note
from dataprep.steps.follow_tokens import IGNORED, Aligned
from dataprep.steps.step import Context, Outcome, Stage, Step, TableStep
from dataprep.table import (
    Array,
    Column,
    Field,
    Rows,
    Table,
    Workspace,
    concatenate_columns,
    objects,
)
from dataprep.table.blocks import indices, regroup, rows_of
from dataprep.table.spiller import SpilledPiece
from dataprep.table.widening import widened

if TYPE_CHECKING:
    from dataprep.steps.tokenizer import Tokenizer

_LENGTH = Field(np.dtype(np.int64))
_LENGTHS_AT_ONCE = 1 << 16

Token = Annotated[int | str, Option(union_mode="left_to_right")]


class Pack(TableStep):
    """Join a split's sequences into rows of one size."""

    shorthand = "size"
    in_recipe = False
    joint = needs_splits = for_every_source = True

    size: Positive
    separator: Token | None = None
    """The id that follows each sequence, such as 50256 for GPT-2, or that token's text."""
    whole: bool = False
    """Fill each row with whole sequences, and pad the rest. Default: cut wherever a row ends."""
    pad: Token | None = None
    """What `whole` pads with. Default: the separator, or else 0."""
    follower: SkipJsonSchema[Aligned | None] = None
    """What the source holds, if it has this step from the tokenised source that it follows."""

    @property
    def takes_labels(self) -> bool:  # type: ignore[override]
        return self.follower == "tags"

    def mismatch(self, other: TableStep) -> str | None:
        assert isinstance(other, Pack)
        if self.size != other.size:
            return f"the sizes {self.size} and {other.size}"
        if (self.separator is None) != (other.separator is None):
            return "a separator in one but not in the other"
        if self.whole != other.whole:
            return "`whole` in one but not in the other"
        return None

    def in_vocabulary(self, tokenizer: "Tokenizer | None") -> Self:
        """With ids for texts. `tokenizer` made the sequences, if one did."""
        if self.pad is not None and not self.whole:
            raise DataprepError("`pad` is for `whole: true`, without which every row is full")
        ids = {}
        for key, token in (("separator", self.separator), ("pad", self.pad)):
            if isinstance(token, str):
                if tokenizer is None:
                    raise DataprepError(f"`{key}` can be text only just after a `tokenise` step")
                ids[key] = tokenizer.id_of(token)
                if ids[key] is None:
                    raise DataprepError(f"`{key}: {token!r}` is no token of the tokenizer")
            elif tokenizer and token not in (None, IGNORED) and not tokenizer.has_id(token or 0):
                raise DataprepError(
                    f"`{key}: {token}` is no id of the tokenizer, whose highest is "
                    f"{tokenizer.highest_id}. Give the token's text instead."
                )
        return self.model_copy(update=ids)

    def for_follower_of(self, kind: Aligned) -> Self:
        filler = 0 if kind == "positions" else IGNORED
        separator = self.separator if kind == "tokens" or self.separator is None else filler
        options = {"follower": kind, "separator": separator, "pad": filler if self.whole else None}
        return self.model_copy(update=options)

    def ending(self, sequence: Array) -> list[Any]:
        """What follows a sequence. The separator is learnt if the token before it is."""
        if self.separator is None:
            return []
        if self.follower == "positions":
            return [len(sequence)]
        unlearnt = self.follower == "tokens" and (not len(sequence) or sequence[-1] == IGNORED)
        return [IGNORED if unlearnt else self.separator]

    def run(self, table: Table, context: Context) -> Outcome:
        packs = {n: step for n, step in context.sources.items() if isinstance(step, Pack)}
        given = {name: table[name] for name in packs if name in table}
        if not given:  # This split has only sources that are not stored.
            return Outcome(range(rows_of(table)))
        pieces = list(context.spiller.in_pieces(given, partial(_join_piece, packs), "packing"))
        tokens = {n: concatenate_columns([p.tables[0][n] for p in pieces]) for n in given}
        lengths = {n: concatenate_columns([p.tables[1][n] for p in pieces]) for n in given}
        _require_equal_lengths(lengths, given)
        sizes = next(iter(lengths.values()))
        if self.whole:
            return self._fill(packs, tokens, np.concatenate([*sizes.blocks()]), context.name)
        return self._cut(tokens, sizes, context.name)

    def _cut(self, tokens: Table, sizes: Column, split: str) -> Outcome:
        count = rows_of(tokens)
        rows, remainder = divmod(count, self.size)
        if not rows:
            raise DataprepError(
                f"split '{split}' has {count:,} tokens, too few for a row of {self.size:,}"
            )
        if remainder:
            note(f"pack dropped the last {remainder:,} of {count:,} tokens of '{split}'")
        firsts, lasts = (_sequences_at(at, self.size, sizes)[:rows] for at in (0, self.size - 1))
        packed = {name: _Packed(each, self.size) for name, each in tokens.items()}
        return Outcome(firsts, packed, merging=Merging([(0, lasts - firsts + 1)]))

    def _fill(
        self, packs: Mapping[str, "Pack"], sequences: Table, lengths: Array, split: str
    ) -> Outcome:
        rows = _best_fit(lengths, self.size)
        order, counts = np.argsort(rows, kind="stable"), np.bincount(rows)
        edges = np.concatenate([[0], np.cumsum(counts)])
        padding = 1 - lengths.sum() / (len(counts) * self.size)
        note(
            f"pack put the {len(lengths):,} examples of '{split}' in {len(counts):,} rows, "
            f"with {padding:.1%} padding"
        )
        packed = {n: _Filled(each, order, edges, packs[n]) for n, each in sequences.items()}
        return Outcome(order[edges[:-1]], packed, merging=Merging([(0, counts)], order=order))


class RequireFit(Step):
    """Finds the sequences that are too long to be packed whole, before the splits count them."""

    implied = keeps_axes = True
    recorded = changes_values = False

    size: int
    separated: bool

    @property
    def stage(self) -> Stage:
        """The recipe's own `where` step may drop them first."""
        return Stage.ASSEMBLED

    def output(self, field: Field) -> Field:
        return field

    def apply(self, block: Array) -> Array:
        if block.ndim == 2 and block.shape[1] > (most := self.size - self.separated):
            raise DataprepError(
                f"its {block.shape[1]:,} tokens{' and the separator' * self.separated} do not fit "
                f"in a row of {self.size:,}. To cut such examples, give `tokenise` the option "
                f"`truncate: {most}`."
            )
        return block


def _best_fit(lengths: Array, size: int) -> Array:
    """A row for each sequence. The longest goes first, each to the fullest row that has room."""
    rows, count = np.empty(len(lengths), np.int64), 0
    rooms: list[int] = []
    rows_with_room: dict[int, list[int]] = defaultdict(list)
    order = np.argsort(-lengths, kind="stable")
    for sequence, length in zip(order, map(int, lengths[order]), strict=True):
        if (at := bisect_left(rooms, length)) == len(rooms):
            row, room, count = count, size, count + 1
        else:
            row = rows_with_room[room := rooms[at]].pop()
            if not rows_with_room[room]:
                del rooms[at]
        if not rows_with_room[room - length]:
            insort(rooms, room - length)
        rows_with_room[room - length].append(row)
        rows[sequence] = row
    # In the order of their first sequences, so that an epoch does not run from long to short.
    _, firsts = np.unique(rows, return_index=True)
    return np.argsort(np.argsort(firsts))[rows]


def _join_piece(
    packs: Mapping[str, Pack], table: Table, work: Workspace, threads: int
) -> SpilledPiece:
    """Two tables: one with a row for each token, or for each sequence if those stay whole, and one
    with the length of each sequence."""
    tokens, lengths = {}, {}
    for name, column in table.items():
        with about(f"source '{name}'"):
            field = _token_field(column.field, packs[name])
        blocks = (_joined(block, field, packs[name]) for block in column.blocks(threads))
        spilled = work.spill({"tokens": field, "lengths": _LENGTH}, blocks)
        tokens[name], lengths[name] = spilled["tokens"], spilled["lengths"]
    return SpilledPiece([tokens, lengths])


def _token_field(field: Field, pack: Pack) -> Field:
    if field.dtype.kind not in "biuf" or len(field.shape) != 1:
        advice = "Give it `classes`." if pack.follower else "Put a `tokenise` step before it."
        problem = f"it needs sequences of numbers, but the examples are {field}."
        raise DataprepError(f"{problem} {advice}" if field.text else problem)
    dtype = field.dtype
    for added in (pack.separator, pack.pad):
        dtype = dtype if added is None else widened(dtype, int(added))
    return Field(dtype, (None,) * pack.whole, classes=field.classes if pack.follower else None)


def _joined(block: Array, field: Field, pack: Pack) -> dict[str, Array]:
    if pack.follower:
        pairs = [(sequence, np.array(pack.ending(sequence), field.dtype)) for sequence in block]
    else:  # Every sequence has the same ending.
        pairs = [*zip(block, repeat(np.array(pack.ending(np.empty(0)), field.dtype)))]
    tokens = np.concatenate([np.empty(0, field.dtype), *chain(*pairs)], dtype=field.dtype)
    lengths = np.fromiter(map(len, block), _LENGTH.dtype, len(block)) + (pack.separator is not None)
    if pack.whole:
        tokens = objects(np.split(tokens, np.cumsum(lengths))[:-1])
    return {"tokens": tokens, "lengths": lengths}


def _require_equal_lengths(lengths: Table, given: Table) -> None:
    """Otherwise a token's label would end up beside another token."""
    first, *others = lengths
    for other in others:
        start = 0
        for ours, theirs in zip(_evenly(lengths[first]), _evenly(lengths[other]), strict=True):
            if (differing := np.flatnonzero(ours != theirs)).size:
                raise DataprepError(
                    f"{given[first].origin(start + int(differing[0]))}: '{first}' and '{other}' "
                    "differ in length, so they cannot be packed alike"
                )
            start += len(ours)


def _evenly(lengths: Column) -> Iterator[Array]:
    return regroup(lengths.blocks(), _LENGTHS_AT_ONCE)


def _sequences_at(position: int, size: int, lengths: Column) -> Array:
    """For each row of `size` tokens, the sequence that its token at `position` is from."""
    sequences, first_sequence, first_token = [], 0, 0
    for block in lengths.blocks():
        ends = first_token + np.cumsum(block)
        tokens = np.arange(first_token + (position - first_token) % size, ends[-1], size)
        sequences.append(first_sequence + ends.searchsorted(tokens, "right"))
        first_sequence, first_token = first_sequence + len(block), int(ends[-1])
    return np.concatenate(sequences)


class _Packed(Column):
    def __init__(self, tokens: Column, size: int) -> None:
        super().__init__(tokens.field.replace(shape=(size,)), tokens.rows // size)
        self._tokens, self._size = tokens, size

    def take(self, rows: Rows) -> Array:
        runs = [rows] if isinstance(rows, range) else [range(r, r + 1) for r in rows.tolist()]
        spans = (range(run.start * self._size, run.stop * self._size) for run in runs or [range(0)])
        return np.concatenate([*map(self._tokens.take, spans)]).reshape(len(rows), self._size)

    def origin(self, row: int) -> str:
        return f"packed row {row}"


class _Filled(Column):
    """Row `n` has the sequences `order[edges[n] : edges[n + 1]]`, and then padding."""

    def __init__(self, sequences: Column, order: Array, edges: Array, pack: Pack) -> None:
        super().__init__(sequences.field.replace(shape=(pack.size,)), len(edges) - 1)
        self._sequences, self._order, self._edges = sequences, order, edges
        self._pad = (pack.separator or 0) if pack.pad is None else pack.pad

    def take(self, rows: Rows) -> Array:
        block = np.full((len(rows), *self.field.fixed_shape), self._pad, self.field.dtype)
        members = [self._order[self._edges[row] : self._edges[row + 1]] for row in indices(rows)]
        sequences = iter(self._sequences.take(np.concatenate([self._order[:0], *members])))
        for row, numbers in zip(block, members, strict=True):
            tokens = np.concatenate([next(sequences) for _ in numbers])
            row[: len(tokens)] = tokens
        return block

    def origin(self, row: int) -> str:
        return f"packed row {row}"
