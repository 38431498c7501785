"""Rows whose columns are changed one by one.

A row of words and numbers is text. Steps that follow one another pass its columns on as `Cells`,
so that a number is parsed once, and is not spelt out again only for the next step to parse it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject, Rows, cast
from dataprep.table.blocks import without_bad

_FLOAT = np.dtype(np.float64)


class Cells:
    """A block whose columns, along its last axis, may each have another type."""

    def __init__(self, runs: Sequence[Array]) -> None:
        self._runs = runs
        self._starts = list(accumulate((run.shape[-1] for run in runs), initial=0))

    @classmethod
    def of(cls, block: Array) -> "Cells":
        return cls([block[:, np.newaxis] if block.ndim == 1 else block])

    def __getitem__(self, column: int) -> Array:
        run = bisect_right(self._starts, column) - 1
        return self._runs[run][..., column - self._starts[run]]

    def numbers(self, columns: Sequence[int]) -> Array:
        """Some columns side by side, with any text read as numbers."""
        return np.stack([as_numbers(self[column]) for column in columns], axis=-1)

    def replacing(self, new: Mapping[int, Array]) -> "Cells":
        """With one or more columns, along the last axis of an array, in place of some."""
        runs = []
        for run, start in zip(self._runs, self._starts, strict=False):
            kept_from = 0
            for at in sorted(c - start for c in new if 0 <= c - start < run.shape[-1]):
                runs += [run[..., kept_from:at], new[start + at]]
                kept_from = at + 1
            runs.append(run[..., kept_from:])
        return Cells([run for run in runs if run.shape[-1]])

    def block(self, field: Field) -> Array:
        try:
            runs = [as_text(run) if field.text else as_numbers(run) for run in self._runs]
        except DataprepError:
            for at, name in enumerate(field.columns or ()):
                with about(f"column '{name}'"):
                    as_numbers(self[at])
            raise
        # The 0s and 1s of a wide vector fit any type, and are not worth a second copy.
        runs = [run if run.dtype == bool else cast(run, field.dtype) for run in runs]
        block = np.concatenate(runs, axis=-1, dtype=field.dtype)
        return block if field.shape else block[:, 0]


Edit = Callable[[Cells], Cells]


def as_numbers(values: Array) -> Array:
    """Text as floats, with NaN for empty text. Numbers stay as they are."""
    if values.dtype.kind not in "ST":
        return values
    try:
        return cast(values, _FLOAT)
    except DataprepError:
        text = cast(values, TEXT)
        return cast(np.where(text == "", "nan", text), _FLOAT)


def as_text(values: Array) -> Array:
    """A whole number is spelt without a point, as it is in the name of a category."""
    if values.dtype.kind != "f":
        return cast(values.astype(np.uint8) if values.dtype == bool else values, TEXT)
    whole = (values == np.trunc(values)) & (np.abs(values) < 2.0**63)
    text = np.where(whole, values, 0).astype(np.int64).astype(TEXT)
    text[~whole] = values[~whole].astype(_FLOAT).astype(TEXT)
    return text


class Edited(Mapped):
    """A column whose rows go through some edits, and are then put together as `field` says."""

    def __init__(self, inner: Column, edits: Sequence[Edit], field: Field, reject: Reject) -> None:
        if isinstance(inner, Edited) and inner.field.text and inner._reject is reject:
            edits = [*inner._edits, *edits]
            inner = inner._inputs[0]
        super().__init__(inner, partial(_edited_block, edits, field), field, reject)
        self._edits: Sequence[Edit] = edits

    def pick(self, rows: Rows) -> Column:
        return Edited(self._inputs[0].pick(rows), self._edits, self.field, self._reject)

    def cells(self, threads: int) -> Iterator[Cells]:
        for block in _arrays(self._inputs[0], threads):
            for start in range(0, len(block), self.block_rows):
                try:
                    yield _edited(self._edits, block[start : start + self.block_rows])
                except DataprepError:
                    for _ in self.blocks():  # This raises it again, with the row that it is about.
                        pass
                    raise


def cells_of(columns: Sequence[Column], threads: int) -> Iterator[Cells]:
    """All the rows, a block at a time, for a step to learn from."""
    for column in columns:
        if isinstance(column, Edited) and column.field.text:
            yield from column.cells(threads)
        else:
            yield from map(Cells.of, _arrays(column, threads))


def _arrays(column: Column, threads: int) -> Iterator[Array]:
    for block in column.blocks(threads):
        block = without_bad(block, column.field)
        yield from (each[np.newaxis] for each in block) if column.field.ragged else [block]


def _edited(edits: Sequence[Edit], block: Array) -> Cells:
    cells = Cells.of(block)
    for edit in edits:
        cells = edit(cells)
    return cells


def _edited_block(edits: Sequence[Edit], field: Field, block: Array) -> Array:
    return _edited(edits, block).block(field)
