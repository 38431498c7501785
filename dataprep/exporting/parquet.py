"""Writes each split's rows as Parquet files, several files at a time."""

import hashlib
import json
import math
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dataprep.errors import about, warn
from dataprep.exporting.columns import (
    arrow_type,
    feature_in_parquet,
    hides_lengths,
    to_arrow,
    written_form,
)
from dataprep.exporting.manifest import ExportedFile, ExportedSource
from dataprep.files import syncing
from dataprep.parallel import cores, ordered_map
from dataprep.progress import Advance, progress
from dataprep.table import Column, Table
from dataprep.table.blocks import rows_of, rows_within

_ROW_GROUP_BYTES = 8 << 20
_ROW_GROUP_BATCHES = 1024  # One huge example makes every batch short.
_BYTES_FOR_A_VALUE = 10
"""About what Arrow needs for each value of the batch that it is encoding."""
_BATCH_VALUES = 1 << 18
_MOST_THREADS = 4
_SAMPLE_ROWS = 200


def write_splits(
    folder: Path, splits: Mapping[str, Table], sources: Mapping[str, ExportedSource], file_size: int
) -> dict[str, dict[str, ExportedFile]]:
    """Each split's files, by their paths within `folder`. `file_size` is before compression."""
    (folder / "data").mkdir()
    files_by_split = {
        name: _divide_into_files(name, table, sources, file_size) for name, table in splits.items()
    }
    with (
        progress("exporting", sum(map(rows_of, splits.values()))) as advance,
        ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as threads,
    ):
        spare_cores = sum(map(len, files_by_split.values())) < cores()
        writer = _ParquetWriter(sources, advance, spare_cores)
        try:
            tasks = {
                name: threads.submit(writer.write, folder / name, table)
                for tables in files_by_split.values()
                for name, table in tables.items()
            }
            files = {
                split: {n: tasks[n].result() for n in tables}
                for split, tables in files_by_split.items()
            }
        finally:
            writer.stop.set()
            threads.shutdown(cancel_futures=True)
    for source in sorted(writer.with_hidden_lengths):
        warn(
            f"source '{source}' has an empty example of a shape such as [0, 5], and an empty list "
            "in Parquet does not show the 5. A dataset built from the export will have [0, 0] "
            "there, and so another digest."
        )
    return files


def _divide_into_files(
    split: str, table: Table, sources: Mapping[str, ExportedSource], file_size: int
) -> dict[str, Table]:
    """The rows for each of a split's files, divided evenly."""
    rows = rows_of(table)
    size = rows * sum(_mean_bytes(column, sources[name]) for name, column in table.items())
    count = min(max(math.ceil(size / file_size), 1), rows)
    edges = pairwise(rows * number // count for number in range(count + 1))
    return {
        f"data/{split}-{number:05d}-of-{count:05d}.parquet": {
            name: column.pick(range(*span)) for name, column in table.items()
        }
        for number, span in enumerate(edges)
    }


def _mean_bytes(column: Column, source: ExportedSource) -> float:
    if not (column.field.ragged or column.field.text):
        return column.field.nbytes
    rows = np.linspace(0, column.rows - 1, min(column.rows, _SAMPLE_ROWS), dtype=np.int64)
    blocks = column.pick(rows).blocks()
    return float(sum(to_arrow(block, column.field, source).nbytes for block in blocks) / len(rows))


def _most_values(column: Column) -> int:
    """The most Arrow values in one example. Text counts by its size, which is all that it costs."""
    dtype = column.field.dtype
    return column.row_bytes // {"S": 1, "T": _BYTES_FOR_A_VALUE}.get(dtype.kind, dtype.itemsize)


class _ParquetWriter:
    def __init__(
        self, sources: Mapping[str, ExportedSource], advance: Advance, has_spare_cores: bool
    ) -> None:
        self._sources, self._advance = sources, advance
        self._groups_held = 2 if has_spare_cores else 1
        self.stop = threading.Event()
        """Set it to end the writes that are under way."""
        self.with_hidden_lengths: set[str] = set()
        features = {name: feature_in_parquet(source) for name, source in sources.items()}
        self._schema = pa.schema(
            {name: arrow_type(source) for name, source in sources.items()},
            {"huggingface": json.dumps({"info": {"features": features}})},
        )
        forms = {
            name: written_form(source) for name, source in sources.items() if not source.encoded
        }
        leaves = {name: name + ".list.element" * len(shape) for name, (_, shape) in forms.items()}
        self._options = {
            "compression": "snappy",
            # Floats seldom repeat, and nobody filters by the values within a list.
            "use_dictionary": [leaves[n] for n, (dtype, _) in forms.items() if dtype.kind != "f"],
            "write_statistics": [leaves[n] for n, (_, shape) in forms.items() if not shape],
            "write_page_index": True,
            "write_page_checksum": True,
        }

    def write(self, path: Path, table: Table) -> ExportedFile:
        # Arrow would take a path for a URL if it could.
        with open(path, "w+b") as file, syncing(path):
            with pq.ParquetWriter(file, self._schema, **self._options) as out:
                self._write_groups(out, table)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return ExportedFile(sha256=digest, size=path.stat().st_size)

    def _write_groups(self, out: pq.ParquetWriter, table: Table) -> None:
        """Arrow encodes a group on another thread, while this one reads the next."""

        def write(group: pa.Table) -> int:
            out.write_table(group, row_group_size=len(group))
            return len(group)

        with ThreadPoolExecutor(1) as thread:
            for rows in ordered_map(write, self._row_groups(table), thread, self._groups_held):
                self._advance(rows)

    def _row_groups(self, table: Table) -> Iterator[pa.Table]:
        batches, size = [], 0
        for batch in self._batches(table):
            batches.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES or len(batches) == _ROW_GROUP_BATCHES:
                yield pa.Table.from_batches(batches)
                batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches)

    def _batches(self, table: Table) -> Iterator[pa.RecordBatch]:
        values = sum(map(_most_values, table.values()))
        rows, step = range(rows_of(table)), rows_within(_BATCH_VALUES, values)
        for start in rows[::step]:
            if self.stop.is_set():
                raise KeyboardInterrupt
            span = rows[start : start + step]
            arrays = [
                self._array(field.name, table[field.name], span)
                if field.name in table
                else pa.nulls(len(span), field.type)
                for field in self._schema
            ]
            yield pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def _array(self, source: str, column: Column, rows: range) -> pa.Array:
        with about(f"source '{source}'"):
            block = column.take(rows)
            if hides_lengths(block, column.field):
                self.with_hidden_lengths.add(source)
            return to_arrow(block, column.field, self._sources[source])
