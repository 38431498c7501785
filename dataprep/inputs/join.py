"""Looks up each example file in a table that names it."""

import posixpath
import re
from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.formats import Input
from dataprep.recipe.sources import Join
from dataprep.table import TEXT, Array, Bad, Column, Workspace, cast, stack


def join_on_names(
    splits: Sequence[Sequence[Input]], keys: Column, values: Column, join: Join, work: Workspace
) -> list[Column]:
    """For each file of each split, the value in the row whose key names it."""
    if not all(splits):
        raise DataprepError("`join` needs another source whose files each hold one example")
    if not values.seekable:
        values = work.spill_column(values.field, values.blocks(), values.rows)
    rows_of = _index(keys)
    owners: dict[int, str] = {}

    def look_up(file: Input) -> int | Bad:
        row = next((rows_of[key] for key in _keys_of(file, join) if key in rows_of), None)
        if row is None:
            return work.reject(f"{file.name}: no row of the table has it in '{join.column}'")
        if isinstance(row, str):
            raise DataprepError(row)
        # Files of one name in two folders are two examples; a pattern may well give both one key.
        if join.pattern is None and (owner := owners.setdefault(row, file.name)) != file.name:
            raise DataprepError(
                f"{keys.where(row)} could mean {owner} or {file.name}. "
                "Put the folders in the table's names, or give `join` a `pattern`."
            )
        return row

    def blocks(files: Sequence[Input]) -> Iterator[Array]:
        for start in range(0, len(files), values.block_rows):
            found = [look_up(file) for file in files[start : start + values.block_rows]]
            rows = np.array([row for row in found if isinstance(row, int)], np.int64)
            taken = iter(values.take(rows))
            yield stack([r if isinstance(r, Bad) else next(taken) for r in found], values.field)

    columns: list[Column] = [work.spill_column(values.field, blocks(f), len(f)) for f in splits]
    if join.pattern is None and (unused := values.rows - len(owners)):
        first = next(row for row in range(values.rows) if row not in owners)
        warn(
            f"{unused:,} of {values.rows:,} rows name none of the files, first {keys.where(first)}"
        )
    return columns


def _index(keys: Column) -> dict[str, int | str]:
    """Each key's row, or what to say if that key is asked for."""
    rows_of: dict[str, int | str] = {}
    for row, key in enumerate(key for block in keys.blocks() for key in block):
        if not isinstance(key, Bad):
            text = cast(np.asarray(key).reshape(1), TEXT)[0]
            name = posixpath.normpath(text.strip().replace("\\", "/")).lstrip("/")
            if isinstance(first := rows_of.setdefault(name, row), int) and first != row:
                rows_of[name] = f"'{text}' is in both {keys.where(first)} and {keys.where(row)}"
    return rows_of


def _keys_of(file: Input, join: Join) -> Iterator[str]:
    """The ways that a table may name a file, the most exact first."""
    parts = file.name.split("/")
    if join.pattern is not None:
        if found := re.search(join.pattern, file.name if "/" in join.pattern else parts[-1]):
            yield found[1 if found.re.groups else 0]
        return
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        yield from (tail, posixpath.splitext(tail)[0])
