"""The type of a source, learnt from its cells, and the cells in that type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dataprep.errors import DataprepError, about, warn
from dataprep.formats.contract import Want
from dataprep.formats.csv.numbers import Kind, Numbers
from dataprep.formats.inference import with_bad
from dataprep.formats.select import Chosen
from dataprep.table import TEXT, Array, Field, Reject, cast
from dataprep.table.arrow_buffers import Strings, either, scalar

_OTHER_MARKS = (
    "looks like a number with another decimal or thousands mark. Set the format's `decimal` and "
    "`thousands`, or give the source `dtype: str`."
)


@dataclass(frozen=True)
class Cells:
    """The cells that one source takes from a piece of a file, row after row."""

    file: str
    labels: list[str]
    """What to call each column."""
    lines: Array
    typed: Strings
    numbers: Numbers
    bad: Mapping[int, str]
    """Why rows are bad."""

    def place(self, cell: int) -> str:
        row, column = divmod(cell, len(self.labels))
        return f"{self.file}, line {self.lines[row]}, column {self.labels[column]}"

    def quoted(self, cell: int) -> str:
        return f"{self.place(cell)}: {self.typed[cell].as_py()[:40]!r}"


class CellConverter:
    def __init__(self, columns: Chosen, want: Want, reject: Reject) -> None:
        shape, dtype = columns.shape, want.dtype
        self._names, self._quiet = columns.names, want.quiet
        self._shape, self._reject = shape, reject
        self._width = shape[0] if shape else 1
        self._as_typed = dtype == "str" or (dtype is not None and np.dtype(dtype).kind == "S")
        self._declared = None if self._as_typed or dtype is None else np.dtype(dtype)
        self._counts = np.zeros((len(Kind), self._width), np.int64)
        self._examples: dict[tuple[Kind, int], str] = {}
        self._inexact = ""
        """The first whole number that the source's float type would round, if any."""

    def learn(self, cells: Cells) -> None:
        if self._as_typed:
            return
        kinds = cells.numbers.kinds.reshape(-1, self._width)
        if cells.bad:
            kinds = kinds.copy()
            kinds[list(cells.bad)] = len(Kind)
        for kind in Kind:
            if not (found := kinds == kind.value).any():
                continue
            if kind not in (Kind.WHOLE, Kind.FRACTION):
                describe = cells.place if kind == Kind.MISSING else cells.quoted
                new = found.any(axis=0) & (self._counts[kind] == 0)
                for column in np.flatnonzero(new).tolist():
                    cell = int(found[:, column].argmax()) * self._width + column
                    self._examples[kind, column] = describe(cell)
            self._counts[kind] += len(found) if found.all() else found.sum(axis=0)
        self._inexact = self._inexact or self._first_inexact(cells)

    def plan(self) -> tuple[Field, object]:
        text = self._text_columns()
        dtype = TEXT if text.any() else self._number_type()
        return Field(dtype, self._shape, columns=self._names), text.tobytes()

    def convert(self, cells: Cells) -> Array:
        field, _ = self.plan()
        bad = dict(cells.bad)
        block = self._text(cells) if field.text else self._numbers(cells, field.dtype, bad)
        return with_bad(block.reshape(-1, *self._shape), bad, self._reject)

    def conclude(self) -> None:
        text = self._text_columns()
        for column in np.flatnonzero(text & (not self._as_typed)).tolist():
            self._explain_text(column)
        if text.any():
            missing = self._counts[Kind.MISSING] * ~text
        elif self._number_type().kind == "f":
            missing = self._counts[Kind.MISSING]
            if self._inexact and self._declared is None:
                raise DataprepError(
                    f"{self._inexact} is too large to stay exact among fractions or missing "
                    "values. Give the source `dtype: str`, or `dtype: float64` to round it."
                )
        else:
            return
        if missing.any() and not self._quiet:
            first = self._examples[Kind.MISSING, int(missing.nonzero()[0][0])]
            warn(f"{first}: the missing value became NaN ({missing.sum():,} missing in all)")

    def _text_columns(self) -> Array:
        if self._as_typed or self._declared is not None:
            return np.full(self._width, self._as_typed)
        return np.asarray(self._counts[Kind.CODE :].any(axis=0))

    def _number_type(self) -> np.dtype[Any]:
        whole = not self._counts[[Kind.MISSING, Kind.FRACTION, Kind.CODE]].any()
        # Whole numbers that a declared float would round are left for the checked cast to refuse.
        if self._declared is None or (whole and self._inexact):
            return np.dtype(np.int64 if whole else np.float64)
        return self._declared

    def _first_inexact(self, cells: Cells) -> str:
        dtype = np.dtype(np.float64) if self._declared is None else self._declared
        if dtype.kind != "f" or not self._counts[Kind.WHOLE].any():
            return ""
        numbers = cells.numbers
        large = np.abs(numbers.values) >= 2.0 ** (np.finfo(dtype).nmant + 1)
        for cell in np.flatnonzero(large & (numbers.kinds == Kind.WHOLE.value)).tolist():
            value = int(numbers.spelled[cell].as_py())
            if abs(value) > float(np.finfo(dtype).max) or float(dtype.type(value)) != value:
                return cells.quoted(cell)
        return ""

    def _explain_text(self, column: int) -> None:
        counts = self._counts[:, column]
        if counts[Kind.FOREIGN] and not counts[Kind.WORD]:
            raise DataprepError(f"{self._examples[Kind.FOREIGN, column]} {_OTHER_MARKS}")
        if 0 < counts[Kind.WORD] <= counts[[Kind.WHOLE, Kind.FRACTION]].sum():
            warn(
                f"{self._examples[Kind.WORD, column]} is not a number, so this column of numbers "
                "is kept as text. If it means a missing value, list it in the format's `missing`."
            )

    def _text(self, cells: Cells) -> Array:
        strings = cells.typed
        if not self._as_typed and (missing := cells.numbers.kinds == Kind.MISSING.value).any():
            strings = either(missing, scalar(""), strings)
        if (numeric := np.tile(~self._text_columns(), len(cells.lines))).any():
            strings = either(numeric, pc.coalesce(cells.numbers.spelled, scalar("nan")), strings)
        return np.array(strings.to_pylist(), TEXT)

    def _numbers(self, cells: Cells, dtype: np.dtype[Any], bad: dict[int, str]) -> Array:
        """The values as `dtype`. Rows that it cannot hold are added to `bad`."""
        kinds, values = cells.numbers.kinds, cells.numbers.values
        odd = kinds >= Kind.FOREIGN.value
        if dtype.kind not in "fc" and values.dtype.kind == "f":
            odd |= ~(np.abs(values) < 2**53)
        if odd.any():
            values = np.where(odd, 0, values)
        if dtype.kind == "f":
            values = values.astype(np.float64, copy=False)
        try:
            block = cast(values, dtype)
        except DataprepError:
            with np.errstate(all="ignore"):
                block = values.astype(dtype)
            odd |= np.isinf(block) if dtype.kind in "fc" else block != values
        for cell in np.flatnonzero(odd).tolist():
            if (row := cell // self._width) not in bad:
                try:
                    block[cell] = _one_number(cells, cell, dtype)
                except DataprepError as error:
                    bad[row] = str(error)
        return block


def _one_number(cells: Cells, cell: int, dtype: np.dtype[Any]) -> Any:
    """The slow way: exact for any integer, and with the reason if it fails."""
    kind, typed = cells.numbers.kinds[cell], cells.typed[cell].as_py()
    if dtype.kind == "b" and typed.lower() in ("true", "false"):
        return typed.lower() == "true"
    if kind == Kind.FOREIGN:
        raise DataprepError(f"{cells.quoted(cell)} {_OTHER_MARKS}")
    if kind == Kind.WORD:
        raise DataprepError(
            f"{cells.quoted(cell)} is not a number, so it cannot be stored as {dtype}. "
            "If it means a missing value, list it in the format's `missing`. Otherwise `classes`, "
            "or a `map` or `one_hot` step, turns words into numbers."
        )
    if kind == Kind.MISSING:
        raise DataprepError(
            f"{cells.place(cell)}: the value is missing, which {dtype} cannot store. "
            "Choose a float dtype, or drop such rows with `on_error: skip`."
        )
    with about(cells.place(cell)):
        return cast(np.array([cells.numbers.spelled[cell].as_py()], TEXT), dtype)[0]
