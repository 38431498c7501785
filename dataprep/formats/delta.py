"""A Delta Lake table keeps the Parquet files of its earlier versions. Its log says which count."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from dataprep.errors import DataprepError
from dataprep.formats.input import Input
from dataprep.progress import note

_LOG = "_delta_log"
_WAY_OUT = "Save the table as plain Parquet, as with the deltalake library."


def without_replaced_files(files: Sequence[Input]) -> Sequence[Input]:
    """Leave out replaced files. If all are replaced, keep them: the recipe means an old version."""

    @cache
    def current_beside(folder: Path) -> set[Path] | None:
        if (folder / _LOG).is_dir():
            return _current_files(folder)
        if kind := _other_table_format(folder):
            raise DataprepError(
                f"{os.path.relpath(folder)} belongs to an Apache {kind} table, whose Parquet files "
                "may hold rows that were since changed or deleted. Read the table with its own "
                "library, and save it as plain Parquet in another folder."
            )
        # A table's subfolders are partitions (`a=1`), internal (`_x`) or two-letter prefixes.
        is_within = "=" in folder.name or folder.name.startswith("_") or len(folder.name) == 2
        return current_beside(folder.parent) if is_within else None

    def is_current(file: Input) -> bool:
        path = Path(file.path).absolute()
        return (current := current_beside(path.parent)) is None or path in current

    if len(kept := [*filter(is_current, files)]) in (0, len(files)):
        return files
    note(f"left out {len(files) - len(kept):,} files that their Delta table has replaced")
    return kept


def _other_table_format(folder: Path) -> str | None:
    if (folder / ".hoodie").is_dir() or any(folder.glob(".hoodie_partition_metadata*")):
        return "Hudi"
    is_iceberg = folder.name == "data" and any(folder.parent.glob("metadata/*.metadata.json"))
    return "Iceberg" if is_iceberg else None


def _current_files(table: Path) -> set[Path]:
    added: dict[str, Any] = {}
    try:
        for action in _actions(table / _LOG):
            if removal := action.get("remove"):
                added.pop(removal["path"], None)
            if addition := action.get("add"):
                added[addition["path"]] = addition
    except (ValueError, KeyError, AttributeError, pa.ArrowException) as error:
        raise DataprepError(f"{table / _LOG} cannot be read ({error}). {_WAY_OUT}") from error
    if any(addition.get("deletionVector") for addition in added.values()):
        raise DataprepError(
            f"the Delta table {table} has deleted rows that are still in its files. {_WAY_OUT}"
        )
    return {table / unquote(path) for path in added}


def _actions(log: Path) -> Iterator[dict[str, Any]]:
    """From the last checkpoint on. A commit's removals come first, since it may add a file anew."""
    checkpoints = sorted(log.glob("[0-9]*.checkpoint*.parquet"))
    start = _version(checkpoints[-1]) if checkpoints else -1
    for checkpoint in (each for each in checkpoints if _version(each) == start):
        yield from pq.ParquetFile(checkpoint).read(["add"]).to_pylist()
    for commit in sorted(log.glob("[0-9]*.json")):
        if commit.stem.isdecimal() and _version(commit) > start:
            actions = map(json.loads, filter(bytes.strip, commit.read_bytes().splitlines()))
            yield from sorted(actions, key=lambda action: "add" in action)


def _version(file: Path) -> int:
    return int(file.name.partition(".")[0])
