"""The step behind `follows`, where the followed source is tokenised."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field as Option

from dataprep.errors import DataprepError, about, choices
from dataprep.options import Options
from dataprep.progress import note
from dataprep.steps.chat.messages import ROLES, role_named
from dataprep.steps.step import Context, Outcome, TableStep
from dataprep.table import Array, Bad, Column, Field, Mapped, Rows, Table
from dataprep.table.blocks import as_range, rows_of
from dataprep.table.widening import widened

IGNORED = -100
"""The label that PyTorch's losses leave out."""

ANSWER_BIT = 1 << 30
"""Marks the answer of a chat that is made of columns. The followers' parts have the lower bits."""

Aligned = Literal["tokens", "positions", "tags"]


class Follower(Options):
    kind: Aligned
    part: str | None = None
    """For `tokens`: the role or column, and its bit in the marks."""
    bit: int = 0


class FollowTokens(TableStep):
    """Splits the result of `TokeniseParts` into ids and followers. Each follower has this step too,
    with no options."""

    in_recipe = False
    joint = keeps_rows = True

    followers: list[tuple[str, Follower]] = []
    dtype: str = "int32"
    """Of the ids."""
    builds: bool = Option(default=False, exclude=True)
    """Whether to drop and count examples. It is not stored, since serving does neither."""

    def run(self, table: Table, context: Context) -> Outcome:
        steps = {n: s for n, s in context.sources.items() if isinstance(s, FollowTokens)}
        leaders = {name: step for name, step in steps.items() if step.followers and name in table}
        columns, emptied = dict[str, Column](), np.zeros(rows_of(table), bool)
        for name, step in leaders.items():
            marked = table[name]
            if step.builds:  # Every follower reads it, so it is tokenised once.
                marked, _ = context.spiller.screen(marked, f"tokenising {name}")
                emptied |= step._emptied(marked, table, context.name)
            columns |= step._taken_apart(name, marked, table, context)
        if lone := [name for name in steps if name in table and name not in columns]:
            raise DataprepError(f"source '{lone[0]}' also needs the source that it follows")
        if not emptied.any():
            return Outcome(range(len(emptied)), columns)
        counts = f"{emptied.sum():,} of the {len(emptied):,} examples{_of(context.name)}"
        if emptied.all():
            raise DataprepError(f"nothing to learn from is left in {counts}. Raise `truncate`.")
        note(f"dropped {counts}, which `truncate` left with nothing to learn from")
        kept: Rows = as_range(np.flatnonzero(~emptied))
        seekable = context.spiller.seekable
        return Outcome(kept, {name: seekable(each).pick(kept) for name, each in columns.items()})

    def _taken_apart(self, leader: str, marked: Column, table: Table, context: Context) -> Table:
        def made(function: Any, field: Field, *others: Column) -> Column:
            reject = context.spiller.work.reject
            return Mapped.by_example([marked, *others], function, field, reject)

        dtype = np.dtype(self.dtype)
        columns = {leader: made(partial(_ids, dtype), Field(dtype, (None,)))}
        for name, follower in self.followers:
            if self.builds and name not in table:  # This split goes without it.
                continue
            if follower.kind == "positions":
                columns[name] = made(_positions, Field(np.dtype(np.int32), (None,)))
            elif follower.kind == "tokens":
                field = Field(widened(dtype, IGNORED), (None,))
                columns[name] = made(partial(_labels, follower.bit, field.dtype), field)
            elif name in table:
                with about(f"source '{name}'"):
                    field = _tags_field(table[name].field, leader)
                tags = context.spiller.seekable(table[name])
                columns[name] = made(partial(_tags, name, field.dtype), field, tags)
        return columns

    def _emptied(self, marked: Column, table: Table, split: str) -> Array:
        """Which examples lost all of a part to truncation. Those that never had it are counted."""
        parts = {f.part: f.bit for name, f in self.followers if f.part and name in table}
        emptied, lacking, valid = np.zeros(marked.rows, bool), Counter[str](), 0
        for row, example in enumerate(_examples(marked) if parts else ()):
            if not isinstance(example, Bad):
                before, after = int(example[0, 0]), int(np.bitwise_or.reduce(example[1:, 1]))
                emptied[row] = any(before & ~after & bit for bit in (*parts.values(), ANSWER_BIT))
                lacking.update(part for part, bit in parts.items() if not before & bit)
                valid += 1
        for part, count in lacking.items():
            if count == valid and role_named(part) not in ROLES:
                problem = f"no example{_of(split)} has any tokens of '{part}'"
                raise DataprepError(f"{problem}. If it is a role: {choices(part, ROLES)}")
            note(f"{count:,} of the {valid:,} examples{_of(split)} have no tokens of '{part}'")
        return emptied


def _examples(marked: Column) -> Iterator[Array | Bad]:
    return (example for block in marked.blocks() for example in block)


def _of(split: str) -> str:
    return "" if split == "all" else f" of '{split}'"


def _ids(dtype: np.dtype[Any], marked: Array) -> Array:
    return marked[1:, 0].astype(dtype)


def _positions(marked: Array) -> Array:
    return np.arange(len(marked) - 1, dtype=np.int32)


def _labels(bit: int, dtype: np.dtype[Any], marked: Array) -> Array:
    return np.where(marked[1:, 1] & bit, marked[1:, 0], IGNORED).astype(dtype)


def _tags_field(field: Field, leader: str) -> Field:
    if len(field.shape) != 1:
        raise DataprepError(
            f"to follow '{leader}' it needs a list with a tag for each word, but its examples are "
            f"{field}. To store it as it is, remove `follows`."
        )
    dtype = field.dtype if field.text else widened(field.dtype, IGNORED)
    return Field(dtype, (None,), classes=field.classes)


def _tags(name: str, dtype: np.dtype[Any], marked: Array, tags: Array) -> Array:
    if len(tags) != (words := marked[0, 0]):
        raise DataprepError(f"it has {words:,} words, but '{name}' has {len(tags):,} tags")
    by_mark = np.concatenate([np.array([IGNORED]).astype(dtype), np.asarray(tags).astype(dtype)])
    return np.asarray(by_mark[marked[1:, 1]])
