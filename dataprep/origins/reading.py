"""Looks up the origins of a dataset's rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dataprep.origins.names import recall_names
from dataprep.origins.numbers import Unpacker
from dataprep.origins.writing import NO_PATTERN, ORIGINS
from dataprep.randomness import permutation
from dataprep.store.description import Record
from dataprep.table import Array
from dataprep.table.file_rows import NO_ROW

_MOST_FILES = 3
_MOST_RUNS = 3


class _InputRow(NamedTuple):
    file: str
    row: int
    whole_file: bool


class Origins:
    """A dataset that `save` or an earlier release wrote has none, and gives empty answers."""

    def __init__(self, record: Record | None) -> None:
        attachments = record.attachments if record else {}
        self._builds = [
            _Build(data) for name, data in attachments.items() if name.partition(".")[0] == ORIGINS
        ]

    def of(self, split: str, row: int) -> list[tuple[str, int]]:
        """The file and the row of each input row that an example was made from."""
        return [(each.file, each.row) for each in self._input_rows(split, row)]

    def text(self, split: str, row: int) -> str:
        """The same in a few words, as in `sales.csv, rows 3-9; shops.csv, row 2`."""
        by_file: dict[str, list[_InputRow]] = {}
        for each in self._input_rows(split, row):
            by_file.setdefault(each.file, []).append(each)
        texts = [
            file if rows[0].whole_file else f"{file}, {_rows_text([each.row for each in rows])}"
            for file, rows in by_file.items()
        ]
        if (more := len(texts) - _MOST_FILES) > 1:
            texts[_MOST_FILES:] = [f"and {more:,} more files"]
        return "; ".join(texts)

    def _input_rows(self, split: str, row: int) -> list[_InputRow]:
        return list(dict.fromkeys(each for b in self._builds for each in b.input_rows(split, row)))


class _Build:
    """The rows that one build, or one append, stored."""

    def __init__(self, data: bytes) -> None:
        header, _, numbers = data.partition(b"\n")
        self._header, self._take = json.loads(header), Unpacker(numbers).take
        self._names = cache(recall_names)
        self._file_list = cache(self._unpack_file_list)
        self._permutation = lru_cache(8)(permutation)

    def input_rows(self, split: str, row: int) -> Iterator[_InputRow]:
        for stretch in self._header["stretches"]:
            first = stretch["splits"].get(split)
            if first is not None and first <= row < first + stretch["rows"]:
                rows = np.array([row - first])
                if stretch["shuffle"] is not None:
                    rows = self._permutation(stretch["rows"], *stretch["shuffle"])[rows]
                for merge in stretch["merges"]:
                    rows = self._before_merging(merge, rows)
                for input in stretch["inputs"]:
                    yield from self._named(input["files"], self._take(input["positions"], rows))

    def _before_merging(self, merge: Mapping[str, Any], rows: Array) -> Array:
        origins = self._take(merge["origins"], rows)
        runs: list[Array] = []
        for start, length in merge["spans"]:
            lengths = length if isinstance(length, int) else self._take(length, rows)
            runs += map(np.arange, origins + start, origins + start + lengths)
        return np.unique(np.concatenate(runs))

    def _named(self, file_list: int, positions: Array) -> Iterator[_InputRow]:
        files, positions = self._file_list(file_list), positions[positions != NO_ROW]
        places = files["ends"].searchsorted(positions, "right")
        for at, position in zip(places.tolist(), positions.tolist(), strict=True):
            pattern, number, levels, rows, end = (int(column[at]) for column in files.values())
            if pattern != NO_PATTERN:
                name = self._name(pattern, number, levels)
                yield _InputRow(name, position - end + rows, rows == 1)

    def _unpack_file_list(self, number: int) -> dict[str, Array]:
        packed = self._header["files"][number]
        every = np.arange(packed["count"])
        files = {n: self._take(packed[n], every) for n in ("pattern", "number", "levels", "rows")}
        return files | {"ends": np.cumsum(files["rows"])}

    def _name(self, pattern_number: int, number: int, levels: int) -> str:
        pattern = self._header["patterns"][pattern_number]
        if names := self._names(pattern["key"]):
            return "/".join(names[number].split("/")[: -levels or None]) or "."
        if pattern["plain"]:
            return str(pattern["name"])
        return f"{'the folder with ' * bool(levels)}file {number} of {pattern['name']}"


def _rows_text(rows: Sequence[int]) -> str:
    if len(rows) == 1:
        return f"row {rows[0]}"
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda p: p[1] - p[0])]
    texts = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_MOST_RUNS]]
    more = sum(map(len, runs[_MOST_RUNS:]))
    return f"rows {', '.join(texts)}" + f" and {more:,} more" * bool(more)
