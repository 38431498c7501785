"""Packs the origins of a build's rows, or of appended ones, into an attachment."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dataprep.origins.lineage import Stretch
from dataprep.origins.names import PatternFiles
from dataprep.origins.numbers import Packer
from dataprep.patterns import is_glob
from dataprep.table import Rows
from dataprep.table.file_rows import FileRows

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
        """A folder that is read as one, such as a DICOM series, is so many levels above a file."""
        folders: dict[str, tuple[int, int, int]] = {}
        for name, (pattern, number, _) in self._files.items():
            parts = name.split("/")
            for levels in range(1, len(parts) + 1):
                folders.setdefault("/".join(parts[:-levels]) or ".", (pattern, number, levels))
        return folders
