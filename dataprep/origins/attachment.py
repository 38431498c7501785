"""Writes the origins of a build's rows, or of appended ones, as an attachment, and reads them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dataprep.origins.lineage import Stretch
from dataprep.origins.names import PatternFiles, recall_names
from dataprep.origins.numbers import Packer, Unpacker
from dataprep.patterns import is_glob
from dataprep.randomness import permutation
from dataprep.store.description import Record
from dataprep.table import Array, Rows
from dataprep.table.file_rows import NO_ROW, FileRows

ORIGINS = "origins"
"""The attachment's name. Those of appended rows are `origins.1`, `origins.2` and so on."""
NO_PATTERN = -1


def pack_origins(stretches: Sequence[Stretch], patterns: Sequence[PatternFiles]) -> bytes:
    """A line of JSON, and then the packed numbers that it refers to."""
    writer = _OriginsWriter(patterns)
    header = {
        "patterns": [
            {"name": name, "key": key, "plain": len(names) == 1 and not is_glob(name)}
            for name, key, names in patterns
        ],
        "stretches": [writer.stretch(each) for each in stretches if len(each.rows)],
        "files": writer.file_lists,
    }
    return json.dumps(header).encode() + b"\n" + writer.packer.data


class _OriginsWriter:
    def __init__(self, patterns: Sequence[PatternFiles]) -> None:
        self._patterns = patterns
        self.packer = Packer()
        self.file_lists: list[dict[str, Any]] = []
        self._listed: dict[FileRows, int] = {}

    def stretch(self, stretch: Stretch) -> dict[str, Any]:
        pack, lineage, merges = self.packer.pack, stretch.lineage, []
        picks: list[Rows] = [lineage.rows, stretch.rows]
        while lineage.earlier is not None and lineage.merging is not None:
            spans = [
                [start, length if isinstance(length, int) else pack(length, *picks)]
                for start, length in lineage.merging.spans
            ]
            merges.append({"origins": pack(lineage.origins, *picks), "spans": spans})
            lineage = lineage.earlier
            picks = [lineage.rows]
        return {
            "splits": stretch.splits,
            "rows": len(stretch.rows),
            "shuffle": stretch.shuffle,
            "merges": merges,
            "inputs": [
                {"files": self._file_list(each), "positions": pack(each.positions, *picks)}
                for each in stretch.inputs
            ],
        }

    def _file_list(self, files: FileRows) -> int:
        if files not in self._listed:
            self._listed[files] = len(self.file_lists)
            places = (self._files.get(name) or self._folder(name) for name in files.names)
            table = np.fromiter(places, np.dtype((np.int64, 3)), len(files.names))
            columns = dict(zip(("pattern", "number", "levels"), table.T, strict=True))
            columns["rows"] = np.array(files.sizes, np.int64)
            packed = {name: self.packer.pack(column) for name, column in columns.items()}
            self.file_lists.append({"count": len(files.names), **packed})
        return self._listed[files]

    def _folder(self, name: str) -> tuple[int, int, int]:
        """A plug-in format may make up a name, which is then no origin."""
        return self._folders.get(name, (NO_PATTERN, 0, 0))

    @cached_property
    def _files(self) -> dict[str, tuple[int, int, int]]:
        """For each name: its pattern, its number there, and 0."""
        return {
            name: (pattern, number, 0)
            for pattern, files in reversed(list(enumerate(self._patterns)))
            for number, name in enumerate(files.names)
        }

    @cached_property
    def _folders(self) -> dict[str, tuple[int, int, int]]:
        """A folder read as one input, such as a DICOM series, is `levels` above a listed file."""
        folders: dict[str, tuple[int, int, int]] = {}
        for name, (pattern, number, _) in self._files.items():
            parts = name.split("/")
            for levels in range(1, len(parts) + 1):
                folders.setdefault("/".join(parts[:-levels]) or ".", (pattern, number, levels))
        return folders


_MOST_FILES = 3
_MOST_RUNS = 3


class _InputRow(NamedTuple):
    file: str
    row: int
    whole_file: bool


class Origins:
    """Looks up rows' origins. If none were recorded, as after `save`, the answers are empty."""

    def __init__(self, record: Record | None) -> None:
        attachments = record.attachments if record else {}
        self._builds = [
            _Build(data) for name, data in attachments.items() if name.partition(".")[0] == ORIGINS
        ]

    def of(self, split: str, row: int) -> list[tuple[str, int]]:
        """The file and the row of each input row that an example was made from."""
        return [(each.file, each.row) for each in self._input_rows(split, row)]

    def text(self, split: str, row: int) -> str:
        """The origins in a few words, as in `sales.csv, rows 3-9; shops.csv, row 2`."""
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
