"""A batch of new examples, as the columns that reading a dataset's inputs would have given."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dataprep import formats
from dataprep.errors import DataprepError, about, choices, listing
from dataprep.expressions import Expression, computed
from dataprep.formats import Input, Want
from dataprep.formats.input import Folder
from dataprep.formats.select import fold
from dataprep.inputs.values import column_of
from dataprep.patterns import glob
from dataprep.pipeline.fitted import FittedSource, Pipeline
from dataprep.recipe.sources import Reading
from dataprep.steps import MapValues, OneHot
from dataprep.steps.classes import Classes
from dataprep.steps.columns import EncodingStep
from dataprep.steps.multi_hot import MultiHot
from dataprep.steps.values import as_number
from dataprep.table import TEXT, Array, Column, Field, InMemory, Workspace, cast, fail, objects
from dataprep.table.rows import row_of

_FLOAT = np.dtype(np.float64)


def read_batch(
    batch: Any, pipeline: Pipeline, workspace: Callable[[], Workspace]
) -> dict[str, Column]:
    """Each source that the batch gives, whether as itself or as the columns that it is made of."""
    given = _named(batch)
    needs = {name: _columns_needed(source) for name, source in pipeline.sources.items()}
    columns = {fold(column) for own in needs.values() for column in own}
    by_fold = {fold(key): key for key in given}
    table, used = {}, set()
    for name, source in pipeline.sources.items():
        keys = {c: c if c in given else by_fold.get(fold(c), "") for c in needs[name]}
        with about(f"source '{name}'"):
            # A name that is a column means the column, since it is raw rows that are served.
            if name in given and (fold(name) not in columns or not keys):
                table[name] = _with_dates(_as_read(name, given[name], source, workspace), source)
                used.add(name)
            elif keys and all(keys.values()):
                table[name] = _from_columns({c: given[key] for c, key in keys.items()}, source)
                used.update(keys.values())
    for name, own in needs.items():
        lacking = [column for column in own if fold(column) not in by_fold]
        begun = any(by_fold.get(fold(column)) in given.keys() - used for column in own)
        if name not in table and begun and pipeline.sources[name].written:
            raise DataprepError(f"source '{name}' also needs the column {listing(lacking)}")
    if not table:
        valid = [*pipeline.sources, *(column for own in needs.values() for column in own)]
        first = next(iter(given), "")
        raise DataprepError(
            f"'{first}' is no source or column of the dataset. {choices(first, valid)}"
        )
    return table


def _named(batch: Any) -> dict[str, Any]:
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


def _columns_needed(source: FittedSource) -> list[str]:
    plain = (name for name in source.columns if name not in source.expressions)
    return list(dict.fromkeys([*plain, *source.expression_inputs]))


def _as_read(
    name: str, values: Any, source: FittedSource, workspace: Callable[[], Workspace]
) -> Column:
    reading, read = source.file_reading, source.read
    if reading is not None and read is not None and len(values):
        first = next(iter(values))
        if isinstance(first, bytes | os.PathLike) or (isinstance(first, str) and not read.text):
            return _from_files(name, values, reading, read, workspace)
    if read is not None and read.text and read.shape and not read.ragged:  # Words and numbers.
        cells = np.array(values.to_numpy(object) if hasattr(values, "iloc") else values, object)
        if cells.shape[1:] == read.shape and len(read.shape) == 1:
            parts = [_spelt(each, source, at) for at, each in enumerate(cells.T)]
            return InMemory(np.stack(parts, axis=1), read)
    return _like(values, read, source)


def _from_columns(columns: Mapping[str, Any], source: FittedSource) -> Column:
    read, parts = source.read, []
    if len(lengths := {len(values) for values in columns.values()}) > 1:
        raise DataprepError(f"its columns differ in length: {listing(sorted(lengths))}")
    is_row = len(source.columns) > 1 or bool(read and read.shape == (1,))
    for at, name in enumerate(source.columns):
        with about(f"column '{name}'"):
            if name in source.expressions:
                expression, fields = Expression.parse(name), source.expression_inputs
                inputs = {
                    n: _with_dates(_like(columns[n], fields[n]), source) for n in expression.names
                }
                parts.append(computed(expression, inputs, min(lengths), fail))
            elif is_row and (read.text if read else not _are_numbers(columns[name])):
                parts.append(InMemory(_spelt(columns[name], source, at)))
            else:
                parts.append(_like(columns[name], read and Field(read.dtype), source))
    column = row_of(parts, fail) if is_row else parts[0]
    return _with_dates(_in_type(column, read), source)


def _with_dates(column: Column, source: FittedSource) -> Column:
    """New rows may spell their dates as the table did."""
    return source.dates.with_iso_dates(column, fail) if source.dates else column


def _like(values: Any, field: Field | None, source: FittedSource | None = None) -> Column:
    """The values in the type that they were read in, as far as they fit it."""
    if getattr(getattr(values, "dtype", None), "kind", "O") not in "biuf" or hasattr(
        values, "iloc"
    ):
        cells = _cells(values) if np.ndim(next(iter(values), 0)) == 0 else None
        if cells is not None and not any(isinstance(cell, bytes) for cell in cells):
            if field.text if field else not _are_numbers(cells):
                return _in_type(InMemory(_spelt(cells, source)), field)
            values = [_number(cell) for cell in cells]
    elif field is not None and field.text and values.ndim == 1:
        return _in_type(InMemory(_spelt(values, source)), field)
    return _in_type(column_of(values, None), field)


def _in_type(column: Column, field: Field | None) -> Column:
    if field is None:
        return column
    own, block = column.field, column.take(range(column.rows))
    dtype = own.dtype
    if own.text == field.text or field.text:
        try:  # A whole column may now hold a fraction. The stored type has the last word on that.
            block = (
                objects([cast(e, field.dtype) for e in block])
                if own.ragged
                else cast(block, field.dtype)
            )
            dtype = field.dtype
        except DataprepError:
            pass
    shape = field.shape if field.admits(own.shape) else own.shape
    axes = field.axes if shape == field.shape else None
    known = {"axes": axes, "rate": field.rate, "columns": field.columns}
    return InMemory(block, own.replace(dtype=dtype, shape=shape, **known))


def _cells(values: Any) -> list[Any]:
    """Python's values, with None for each of the ways in which one can be missing."""
    if hasattr(values, "isna"):
        return [
            None if gone else cell
            for cell, gone in zip(values.tolist(), values.isna(), strict=True)
        ]
    cells = (cell.item() if isinstance(cell, np.generic) else cell for cell in values)
    return [None if cell != cell else cell for cell in cells]


def _are_numbers(values: Any) -> bool:
    return not any(isinstance(cell, str) for cell in _cells(values))


def _number(cell: Any) -> Any:
    if not isinstance(cell, str):
        return np.nan if cell is None else cell
    if cell.strip().lower() in ("", "true", "false"):
        return np.nan if not cell.strip() else cell.strip().lower() == "true"
    if (number := as_number(cell)) is None:
        raise DataprepError(f"it held numbers, but {cell!r:.40} is not one")
    return number


def _spelt(values: Any, source: FittedSource | None, column: int | None = None) -> Array:
    """As text. A number or a truth is spelt as the steps know it, since a file could have had
    `3` or `3.0`, and `true` or `True`."""
    names = _known_names(source, column) if source else []
    spellings = {_meaning(name): name for name in names or ()}
    is_numeric = column is not None and names is None

    def spell(cell: Any) -> str:
        if cell is None or cell == "":
            return "nan" if is_numeric else ""
        if isinstance(cell, str):
            return cell
        if is_numeric and isinstance(cell, bool):
            return str(int(cell))
        whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
        return spellings.get(_meaning(str(cell)), str(int(cell) if whole else cell))

    return np.array([*map(spell, _cells(values))], TEXT)


def _meaning(text: str) -> object:
    number = as_number(text)
    return text.lower() if number is None else number


def _known_names(source: FittedSource, column: int | None) -> Sequence[str] | None:
    """The texts that the steps look for in a column; None if they take it for numbers."""
    names: list[str] = []
    field, at = source.read, column or 0
    for step in (*source.first_steps, *source.steps):
        if isinstance(step, EncodingStep) and field is not None and step.by_column(field):
            chosen = step.chosen(field)
            if at in chosen and isinstance(step, MultiHot):
                return names
            if at in chosen and isinstance(step, MapValues):
                names += (key for key in step.values if as_number(key) is None)
            if at in chosen and isinstance(step, OneHot) and step.categories:
                return names + (step.categories[at] or [])
            if step.encodes and not step.keep_words:
                return names or None
            at += sum(step.width_after(field, c) - 1 for c in chosen if c < at)
            field = step.output(field)
            continue
        if isinstance(step, OneHot) and step.categories:
            if (own := step.categories[at]) is None:
                return None
            return names + own
        names += step.values if isinstance(step, MapValues) else ()
        names += step.names if isinstance(step, Classes) else ()
    return names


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
    want = Want(reading.select if isinstance(reading.select, str) else None)
    column = formats.read_table(format.giving(read), files, {name: want}, workspace())[name]
    if column.field.dtype != read.dtype:
        raise DataprepError(f"the dataset's files held {read}, but these hold {column.field}")
    return column


def _local_file(path: str) -> Input:
    return Input(path, path, os.path.getsize(path))
