"""Converts the values given to `preprocessor` to the types that the source was read in.

Raw cells are parsed by the source's format, with its options.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.expressions import Expression, computed
from dataprep.expressions.across_rows import AcrossRows
from dataprep.formats import Format
from dataprep.inputs.values import column_of
from dataprep.pipeline.fitted import FittedSource
from dataprep.steps import Step
from dataprep.steps.values import as_number
from dataprep.table import TEXT, Array, Column, Field, InMemory, cast, fail, objects
from dataprep.table.lists import exact_array
from dataprep.table.rows import as_block
from dataprep.table.typed_rows import TypedRows, common_type


class CellReader:
    def __init__(self, source: FittedSource) -> None:
        self._source, self._read = source, source.read
        self._format = source.format.make() if source.format else Format()
        self._expressions = {
            text: replace(Expression.parse(text), of_release_2=source.of_release_2)
            for text in source.expressions
        }
        self.calls = [call for each in self._expressions.values() for call in each.all_calls]
        """The calls, such as `lag`, that look at other rows."""

    def from_columns(self, columns: Mapping[str, Any], across: AcrossRows | None = None) -> Column:
        """From a table's columns by name, among them those that its expressions read."""
        source, read = self._source, self._read
        lengths = {len(values) for values in columns.values()}
        if len(lengths := lengths | ({across.places.rows} if across else set())) > 1:
            raise DataprepError(f"its columns differ in length: {listing(sorted(lengths))}")
        inputs = {
            name: self._single(columns[name], field, name)
            for name, field in source.expression_inputs.items()
        }
        for expression in self._expressions.values():
            inputs |= across.results(expression, inputs) if across else {}
        values = [
            self._computed(name, inputs, min(lengths))
            if name in self._expressions
            else columns[name]
            for name in source.columns
        ]
        if len(values) > 1 or (read and read.shape == (1,) and _are_cells(values[0])):
            return self._row(values)
        return self._single(values[0], read, source.columns[0])

    def from_values(self, values: Any) -> Column:
        """From a batch of the source's own examples."""
        read = self._read
        if read is not None and (read.text or read.types) and len(read.shape) == 1:
            rows = values.to_numpy(object) if hasattr(values, "iloc") else values
            if not read.ragged and (cells := np.array(rows, object)).shape[1:] == read.shape:
                return self._row(list(cells.T))
        return self._single(values, read, next(iter(self._source.columns), ""))

    def _computed(self, text: str, inputs: Mapping[str, Column], rows: int) -> Array:
        with about(f"column '{text}'"):
            return computed(self._expressions[text], inputs, rows, fail).take(range(rows))

    def _single(self, values: Any, field: Field | None, name: str) -> Column:
        if not _are_cells(values):
            values = self._format.parse_nested(values, field) if field else values
            return self._with_dates(_in_type(column_of(values, None), field))
        cells = _cells(values)
        if field is None:
            field = Field(TEXT if any(isinstance(c, str) for c in cells) else np.dtype(np.int64))
        (array,) = self._arrays([cells], [name], field.column_types[:1] or [field.dtype], field)
        actual = field.replace(dtype=array.dtype, shape=(), columns=field.columns)
        return self._with_dates(InMemory(array, actual if actual != field else field))

    def _row(self, columns: Sequence[Any]) -> Column:
        cells, field = [*map(_cells, columns)], self._read
        names = self._source.columns or [str(at) for at in range(len(cells))]
        if field is None:  # Release 1 did not store it.
            words = [any(isinstance(cell, str) for cell in column) for column in cells]
            marks = tuple("" if has_words else "." for has_words in words)
            field = Field(TEXT if any(words) else np.dtype(np.int64), (len(cells),), marks=marks)
            field = field.replace(columns=tuple(names))
        arrays = self._arrays(cells, names, field.column_types, field)
        if (types := tuple(array.dtype for array in arrays)) != field.column_types:
            widened = field.replace(dtype=common_type([field.dtype, *types]))
            field = widened.replace(types=types) if field.types else widened
        return self._with_dates(InMemory(as_block(TypedRows.of(*arrays), field), field))

    def _arrays(
        self,
        columns: list[list[Any]],
        names: Sequence[str],
        types: Sequence[np.dtype[Any]],
        field: Field,
    ) -> list[Array]:
        marks = field.column_marks if len(field.column_marks) == len(columns) else [""]
        raw = [at for at, name in enumerate(names) if name not in self._expressions]
        parsed = self._format.parse_cells(
            [columns[at] for at in raw], [types[at] for at in raw], [marks[at] for at in raw]
        )
        by_place, arrays = dict(enumerate(columns)) | dict(zip(raw, parsed, strict=True)), []
        for at, name in enumerate(names):
            try:
                if types[at].kind in "ST":
                    arrays.append(self._texts(by_place[at], name, bool(marks[at])))
                else:
                    arrays.append(_numbers(by_place[at], types[at]))
            except DataprepError as error:
                if name in self._spellings:  # A step looks it up, and decides what a new word is.
                    arrays.append(self._texts(by_place[at], name, is_numeric=False))
                    continue
                raise DataprepError(f"column '{name}': {error}" if name else error) from error
        return arrays

    def _texts(self, cells: list[Any], column: str, is_numeric: bool) -> Array:
        """A number or a truth value is written as the steps know it, since the file could have had
        `3` or `3.0`, and `true` or `True`."""

        def text(cell: Any) -> str:
            if cell is None or cell == "":
                return "nan" if is_numeric else ""
            if isinstance(cell, str):
                return cell
            whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
            plain = str(int(cell) if whole or (is_numeric and isinstance(cell, bool)) else cell)
            return self._spellings.get(column, {}).get(_meaning(plain), plain)

        return np.array([*map(text, cells)], TEXT)

    @cached_property
    def _spellings(self) -> dict[str, dict[object, str]]:
        texts = known_texts(self._source).items()
        return {column: {_meaning(text): text for text in known} for column, known in texts}

    def _with_dates(self, column: Column) -> Column:
        """New rows may write their dates as the table did."""
        dates = self._source.dates
        return dates.with_iso_dates(column, fail) if dates else column


def known_texts(source: FittedSource) -> dict[str, list[str]]:
    """By the name of each column, the texts that the source's steps look for in it."""
    field, texts = source.read or Field(TEXT), dict[str, list[str]]()
    for step in (*source.first_steps, *source.steps):
        names = field.columns or source.columns or [""]
        with suppress(DataprepError, NotImplementedError):  # Then the columns are no longer known.
            for at, known in step.known_texts(field).items():
                texts.setdefault(names[at] if at < len(names) else str(at), []).extend(known)
            field = step.output(field) if isinstance(step, Step) else field
    return texts


def _meaning(text: str) -> object:
    number = as_number(text)
    return text.lower() if number is None else number


def _are_cells(values: Any) -> bool:
    """Whether there is one number or text for each row."""
    if getattr(values, "ndim", 1) != 1:
        return False
    cells = values[:1] if isinstance(values, np.ndarray) and values.dtype != object else values
    return not any(isinstance(cell, bytes | list | tuple) or np.ndim(cell) for cell in cells)


def _cells(values: Any) -> list[Any]:
    """Python's values, with None for each of the ways in which one can be missing."""
    if hasattr(values, "isna"):
        pairs = zip(values.tolist(), values.isna(), strict=True)
        return [None if gone else cell for cell, gone in pairs]
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    cells = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    # pandas' NA cannot be compared, and pandas need not be installed.
    return [None if type(cell).__name__ == "NAType" or cell != cell else cell for cell in cells]


def _numbers(cells: list[Any], dtype: np.dtype[Any]) -> Array:
    """A column of whole numbers may now hold a fraction or a gap, and then stays float. The final
    cast to the stored type decides whether that is an error."""
    numbers = [*map(_number, cells)]
    if dtype == np.float64 and all(isinstance(n, float) or abs(n) < 2**53 for n in numbers):
        return np.array(numbers, dtype)
    array = exact_array(numbers)
    with suppress(DataprepError):
        return cast(array, dtype)
    return array


def _number(cell: Any) -> Any:
    if cell is None or isinstance(cell, int | float):
        return np.nan if cell is None else cell
    text = str(cell).strip().lower()
    if text in ("", "true", "false"):
        return text == "true" if text else np.nan
    if (number := as_number(text)) is None:
        raise DataprepError(f"it held numbers, but {cell!r:.40} is not one")
    return number


def _in_type(column: Column, field: Field | None) -> Column:
    """Arrays in the type that they were read in, as far as they fit it."""
    if field is None:
        return column
    given, block = column.field, column.take(range(column.rows))
    if given.text and field.classes and not field.text:
        with suppress(KeyError):  # A later step reports the name, or knows it.
            block, given = _positions(block, field), given.replace(dtype=field.dtype)
    if given.text == field.text or field.text:
        with suppress(DataprepError):
            examples = [cast(each, field.dtype) for each in block] if given.ragged else []
            block = objects(examples) if given.ragged else cast(block, field.dtype)
            given = given.replace(dtype=field.dtype)
    if not field.admits(given.shape):
        return InMemory(block, given.replace(rate=field.rate, columns=field.columns))
    return InMemory(block, field.replace(dtype=given.dtype, classes=None, measured=True))


def _positions(names: Array, field: Field) -> Array:
    """Labels that are given by name, as their files would have numbered them."""
    if names.dtype == object:
        return objects([_positions(example, field) for example in names])
    places = {name: at for at, name in enumerate(field.classes or ())}
    numbers = [places[name] for name in names.ravel().tolist()]
    return np.array(numbers, field.dtype).reshape(names.shape)
