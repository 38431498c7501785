"""A batch of new examples, as the columns that reading a dataset's inputs would have given."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, about, choices, listing
from dataprep.expressions.across_rows import AcrossRows
from dataprep.formats import Input, Want
from dataprep.formats.input import Folder
from dataprep.formats.select import fold
from dataprep.inputs.pairing import require_equal_rows
from dataprep.inputs.timeline import timeline_of
from dataprep.patterns import glob
from dataprep.pipeline.fitted import FittedSource, Pipeline
from dataprep.pipeline.new_cells import CellReader
from dataprep.recipe.sources import Derived, Reading
from dataprep.table import Column, Field, InMemory, Table, Workspace, fail
from dataprep.table.spiller import Spiller


class BatchReader:
    """Reads served batches. The columns that each source needs are worked out once, for speed."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._sources = pipeline.sources
        self._cells = {name: CellReader(source) for name, source in self._sources.items()}
        self._series = pipeline.series
        # A source with a function such as `lag` comes after the keys of its series.
        names = sorted(self._sources, key=lambda name: bool(self._cells[name].calls))
        self._keys = {name: _keys_of(name, self._sources[name]) for name in names}
        looked_at = (call.argument for cells in self._cells.values() for call in cells.calls)
        self._looked_at = {name for each in looked_at if each for name in each.names}
        self._folded = {key: fold(key) for keys in self._keys.values() for key in keys.values()}

    def read(
        self, given: Mapping[str, Any], workspace: Callable[[], Workspace]
    ) -> dict[str, Column]:
        """Each source that the batch gives, as itself or as the columns that it is made of."""
        by_fold = {} if given.keys() <= self._folded.keys() else {fold(key): key for key in given}
        in_batch = {
            key: key if key in given else by_fold[folded]
            for key, folded in self._folded.items()
            if key in given or folded in by_fold
        }
        table, used = dict[str, Column](), set()
        across_rows = cache(lambda: self._across_rows(table, given, workspace))
        for name, keys in self._keys.items():
            with about(f"source '{name}'"):
                # A name that is a column means the column, since it is raw rows that are served.
                of_columns = self._sources[name].mixed_into or (keys and name in in_batch.values())
                if name in given and not of_columns:
                    table[name] = self._as_read(name, given[name], workspace)
                    used.add(name)
                elif self._is_given(name, in_batch, table):
                    columns = {column: given[in_batch[key]] for column, key in keys.items()}
                    across = across_rows() if self._cells[name].calls else None
                    table[name] = self._cells[name].from_columns(columns, across)
                    used.update(in_batch[key] for key in keys.values())
        for name, keys in self._keys.items():
            begun = name not in table and any(in_batch.get(k) in given.keys() - used for k in keys)
            if begun and self._sources[name].written:
                lacking = (key for key in keys.values() if key not in in_batch)
                raise DataprepError(f"source '{name}' also needs the column {listing(lacking)}")
        if not table:
            first = next(iter(given), "")
            advice = choices(first, [*self._sources, *self._folded])
            raise DataprepError(f"'{first}' is no source or column of the dataset. {advice}")
        return {name: c for name, c in table.items() if not self._is_future_target(name, c)}

    def _is_given(self, name: str, in_batch: Mapping[str, str], table: Table) -> bool:
        if keys := self._keys[name].values():
            return all(key in in_batch for key in keys)
        series = self._series if self._cells[name].calls else None  # As for `position()` alone.
        return series is not None and all(key in table for key in series.keys)

    def _across_rows(
        self, table: Table, given: Mapping[str, Any], workspace: Callable[[], Workspace]
    ) -> AcrossRows:
        """The batch's rows as series."""
        assert self._series is not None
        if lacking := [key for key in self._series.keys if key not in table]:
            columns = (key for name in lacking for key in self._keys[name].values() or [name])
            raise DataprepError(f"it goes along a series, so it also needs {listing(columns)}")
        keys = {name: table[name] for name in self._series.keys}
        require_equal_rows({name: len(values) for name, values in given.items()})
        rows, spiller = len(next(iter(given.values()))), Spiller(workspace())
        counts_steps = any(call.steps for cells in self._cells.values() for call in cells.calls)
        timed = timeline_of(
            self._series, keys, rows, spiller, counts_steps, lambda _, why: fail(why)
        )
        return AcrossRows(InMemory(np.zeros(rows, bool)), lambda: timed.timeline, spiller)

    def _is_future_target(self, name: str, column: Column) -> bool:
        """Whether the source is an integer target whose value is missing because it is yet to be
        forecast. The batch has that column only for its lags, so the source is not returned."""
        source = self._sources[name]
        is_lagged = bool(source.columns) and self._looked_at.issuperset(source.columns)
        if not (is_lagged or any(call.function == "lead" for call in self._cells[name].calls)):
            return False
        if source.stored.dtype.kind not in "biu" or any(s.handles_missing for s in source.steps):
            return False
        values = np.asarray(column.take(range(column.rows)))
        return bool((values == "" if column.field.text else values != values).any())

    def _as_read(self, name: str, values: Any, workspace: Callable[[], Workspace]) -> Column:
        reading, read = self._sources[name].file_reading, self._sources[name].read
        if reading is not None and read is not None and len(values):
            first = next(iter(values))
            if isinstance(first, bytes | os.PathLike) or (isinstance(first, str) and not read.text):
                return _from_files(name, values, reading, read, workspace)
        return self._cells[name].from_values(values)


def _keys_of(name: str, source: FittedSource) -> dict[str, str]:
    """What a batch calls each column that a source needs."""
    return {c: f"{name}.{c}" if c in source.shadowed else c for c in source.input_columns}


def by_name(batch: Any) -> dict[str, Any]:
    """A batch in any of its forms, as the values of each source or column."""
    if hasattr(batch, "to_pydict"):  # Arrow
        batch = batch.to_pydict()
    elif hasattr(batch, "columns"):  # pandas or polars
        batch = {name: batch[name] for name in batch.columns}
    elif isinstance(batch, list | tuple) and all(isinstance(row, Mapping) for row in batch):
        if not batch:
            raise DataprepError("the batch has no rows")
        keys = dict.fromkeys(key for row in batch for key in row)  # Any row may leave one out.
        batch = {key: [row.get(key) for row in batch] for key in keys}
    if not isinstance(batch, Mapping):
        raise DataprepError(
            f"a batch is a dict of sources or columns, or a frame, not a {type(batch).__name__}"
        )
    for key, values in batch.items():
        if isinstance(values, str | bytes | os.PathLike) or np.isscalar(values) or values is None:
            raise DataprepError(f"'{key}' has to be a batch. For one example, put it in a list.")
    named = {str(key): values for key, values in batch.items()}
    for key, values in list(named.items()):
        first = next(iter(values), None)
        if isinstance(first, Mapping) and "bytes" in first:  # Files, as Hugging Face stores them.
            named[key] = named[f"{key}.bytes"] = [cell["bytes"] for cell in values]
    return named


def _from_files(
    name: str, items: Any, reading: Reading, read: Field, workspace: Callable[[], Workspace]
) -> Column:
    files = []
    for row, item in enumerate(items):
        if isinstance(item, bytes):
            (path := workspace().new_file()).write_bytes(item)
            files.append(Input(f"row {row}", str(path), len(item)))
        elif os.path.isdir(item):  # As a DICOM series is.
            paths = [each.path for each in glob("*", os.fspath(item))]
            if not paths:
                raise DataprepError(f"the folder {item} holds no files")
            files.append(Folder.of(os.fspath(item), [*map(_local_file, paths)]))
        else:
            files.append(_local_file(os.fspath(item)))
    assert reading.format is not None and not isinstance(reading.select, list)
    format = reading.format.make()
    assert isinstance(format, formats.ExampleFormat)
    for folder in files:
        if isinstance(folder, Folder) and not isinstance(format.gather(folder.files)[0], Folder):
            raise DataprepError(f"{folder.name} is a folder, but each example was a file")
    meta = reading.select.meta if isinstance(reading.select, Derived) else None
    want = Want(reading.select if isinstance(reading.select, str) else None, meta=meta)
    column = formats.read_table(format.giving(read), files, {name: want}, workspace())[name]
    if column.field.dtype != read.dtype:
        raise DataprepError(f"the dataset's files held {read}, but these hold {column.field}")
    return column


def _local_file(path: str) -> Input:
    return Input(path, path, os.path.getsize(path))
