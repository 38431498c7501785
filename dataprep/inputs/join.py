"""Looks up each example file in a table that names it."""

import posixpath
from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.formats import Input
from dataprep.formats.name_pattern import NamePattern
from dataprep.inputs.names import Mention, NameIndex
from dataprep.recipe.sources import Join
from dataprep.table import TEXT, Array, Bad, Column, cast, stack
from dataprep.table.column import Picked
from dataprep.table.combine import Placed
from dataprep.table.spiller import Spiller


class JoinOnNames:
    """Which row of a table names each file. The columns of one join share it."""

    def __init__(self, splits: Sequence[Sequence[Input]], keys: Column, join: Join) -> None:
        if not all(splits):
            raise DataprepError("`join` needs another source whose files each hold one example")
        self._join, self._keys = join, keys
        self._row_of = rows_of_files([file.name for files in splits for file in files], keys, join)
        used = set(self._row_of.values())
        if join.pattern is None and (unused := keys.rows - len(used)):
            first = keys.origin(next(row for row in range(keys.rows) if row not in used))
            warn(f"{unused:,} of {keys.rows:,} rows name none of the files, first {first}")

    def column(self, files: Sequence[Input], values: Column, spiller: Spiller) -> Column:
        """For each of these files, the value in its row."""
        values, row_of, work = spiller.seekable(values), self._row_of, spiller.work

        def blocks() -> Iterator[Array]:
            for start in range(0, len(files), values.block_rows):
                names = [file.name for file in files[start : start + values.block_rows]]
                rows = np.array([row_of[name] for name in names if name in row_of], np.int64)
                taken = iter(values.take(rows))
                yield stack(
                    [next(taken) if n in row_of else no_row(n) for n in names], values.field
                )

        def no_row(name: str) -> Bad:
            return work.reject(f"{name}: no row of the table has it in '{self._join.column}'")

        rows = np.array([row_of.get(file.name, 0) for file in files], np.int64)
        spilled = work.spill_column(values.field, blocks(), len(files))
        return Placed(spilled, Picked(self._keys, rows))


def rows_of_files(
    names: list[str], keys: Column, join: Join, only_exact: bool = False
) -> dict[str, int]:
    """The row of each file that has one."""
    index = NameIndex(_texts(keys))
    if join.pattern is None:
        mentions = {name: match for name in names if (match := index.find_file(name))}
        mentions = {n: m for n, m in mentions.items() if m.likeness == "exact" or not only_exact}
        for name in (name for name in names if name not in mentions):
            stem = posixpath.splitext(posixpath.basename(name))[0]
            # A spreadsheet drops the zeros of `0007`.
            if stem.isdecimal() and (match := index.find_text(stem.lstrip("0") or "0")):
                mentions[name] = match._replace(likeness="respelt")
        mentions = _one_file_per_row(mentions, keys)
    else:  # A pattern may well give many files one key.
        parts = zip(names, NamePattern(join.pattern).extract_all(names), strict=True)
        mentions = {n: match for n, part in parts if part and (match := _find_part(part, n, index))}
    for name, mention in mentions.items():
        if mention.rival is not None and join.of_files:
            raise DataprepError(
                f"{keys.origin(mention.row)} has '{_text_at(keys, mention.row)}' and "
                f"{keys.origin(mention.rival)} has '{_text_at(keys, mention.rival)}', and either "
                f"could mean {name}. Spell them as the files' paths are spelt."
            )
        if mention.rival is not None:
            raise DataprepError(
                f"'{_text_at(keys, mention.rival)}' is in both {keys.origin(mention.row)} and "
                f"{keys.origin(mention.rival)}"
            )
    moved = [name for name, mention in mentions.items() if mention.likeness == "moved"]
    if moved and not join.moved:
        key = f"source: {join.source}" if join.of_files else f"column: {join.column}"
        raise DataprepError(
            f"the table has '{_text_at(keys, mentions[moved[0]].row)}', which is in another folder "
            f"than {moved[0]}, so these may be the labels of other files. If the folder was only "
            f"renamed, write `join: {{{key}, moved: true}}`."
        )
    return {name: mention.row for name, mention in mentions.items()}


def _find_part(part: str, name: str, index: NameIndex) -> Mention | None:
    """The row that has this part of a file's name, with or without the file's extension."""
    return index.find_text(part) or index.find_text(part + posixpath.splitext(name)[1])


def _one_file_per_row(mentions: dict[str, Mention], keys: Column) -> dict[str, Mention]:
    """A row belongs to the file that it names most exactly. Two such files are an error."""
    owners: dict[int, str] = {}
    for likeness in ("exact", "respelt", "moved"):
        for name, mention in mentions.items():
            if mention.likeness == likeness:
                owner = owners.setdefault(mention.row, name)
                if owner != name and mentions[owner].likeness == likeness:
                    raise DataprepError(
                        f"{keys.origin(mention.row)} could mean {owner} or {name}. "
                        "Put the folders in the table's names, or give `join` a `pattern`."
                    )
    return {name: mention for name, mention in mentions.items() if owners[mention.row] == name}


def _texts(keys: Column) -> Iterator[tuple[int, str]]:
    for row, key in enumerate(key for block in keys.blocks() for key in block):
        if isinstance(key, str):
            yield row, key
        elif not isinstance(key, Bad):
            yield row, cast(np.asarray(key).reshape(1), TEXT)[0]


def _text_at(keys: Column, row: int) -> str:
    return next(text for at, text in _texts(keys) if at == row)
