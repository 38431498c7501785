"""`columns`, the option that applies a step to some columns of a row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field as Option

from dataprep.errors import DataprepError, UnknownColumnError
from dataprep.formats.select import as_list, named, positions
from dataprep.options import Many
from dataprep.steps.cells import Cells, Edited, as_numbers
from dataprep.steps.step import Step, Training
from dataprep.table import TEXT, Array, Column, Field, Reject

TrainingCells = Callable[[], Iterable[Cells]]
"""Gives the rows of the training split, as often as it is called."""

_FLOAT = np.dtype(np.float64)


class ColumnStep(Step):
    """A step that can leave some columns as they are. Columns run along the last axis.

    A subclass that computes with numbers needs only `whole_output` and `apply`, which are then
    given the chosen columns as if those were the whole example.
    """

    columns: Annotated[Many[str], Option(min_length=1)] | None = None
    """The names or positions of the columns that it applies to."""

    @property
    def takes_words(self) -> bool:
        """Whether its options suggest that a row may hold words."""
        return self.columns is not None

    def whole_output(self, field: Field) -> Field:
        """The field after `apply` has changed whole examples."""
        raise NotImplementedError

    def learn_whole(self, field: Field, training: Training) -> Self:
        raise NotImplementedError

    def by_column(self, field: Field) -> bool:
        """Whether it goes through `edit` and `learn_columns`, rather than take whole examples."""
        return self.columns is not None

    def chosen(self, field: Field) -> list[int]:
        if self.columns is None:
            return list(range(width_of(field)))
        return find_columns(self.columns, field)

    def output(self, field: Field) -> Field:
        return self.row_output(field) if self.by_column(field) else self.whole_output(field)

    def row_output(self, field: Field) -> Field:
        """The field after `edit` has changed some columns."""
        chosen = self.chosen(field)
        dtype = self.whole_output(numbers_field(field, len(chosen))).dtype
        if len(chosen) < width_of(field):
            dtype = TEXT if field.text else np.result_type(dtype, field.dtype)
        return field.replace(dtype=dtype, classes=None)

    def on(self, column: Column, reject: Reject) -> Column:
        if not self.by_column(column.field):
            return super().on(column, reject)
        edit = partial(self.edit, self.chosen(column.field))
        return Edited(column, [edit], self.output(column.field), reject)

    def edit(self, chosen: Sequence[int], cells: Cells) -> Cells:
        return cells.replacing(in_place_of(chosen, self.apply(cells.numbers(chosen))))

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        if not self.by_column(field):
            return self.learn_whole(field, training)
        return self.learn_columns(field, lambda: map(Cells.of, training()), names)

    def learn_columns(self, field: Field, training: TrainingCells, names: Sequence[str]) -> Self:
        step = self.with_number_columns(field, training)
        chosen = step.chosen(field)
        return step.learn_whole(
            numbers_field(field, len(chosen)), lambda: (c.numbers(chosen) for c in training())
        )

    def with_number_columns(self, field: Field, training: TrainingCells) -> Self:
        """Without `columns`, a row of words and numbers gives it those that hold numbers."""
        if self.columns is not None or not field.text:
            return self
        words = word_columns(range(width_of(field)), training)
        if not (numbers := [str(at) for at in range(width_of(field)) if at not in words]):
            raise DataprepError("it needs numbers, but every column holds words")
        return self.model_copy(update={"columns": numbers})


class EncodingStep(ColumnStep):
    """A step that turns words into numbers, after which the whole row is numbers."""

    keep_words: bool = False
    """Let the other columns stay words. Default: if a later step turns words into numbers."""

    @property
    def encodes(self) -> bool:
        """Whether it does so with the options that it has."""
        return True

    @property
    def takes_words(self) -> bool:
        return True

    def width_after(self, field: Field, column: int) -> int:
        """How many columns a chosen column becomes."""
        return 1

    def row_dtype(self, field: Field) -> np.dtype[Any]:
        return TEXT if self.keep_words and field.text else _FLOAT


def width_of(field: Field) -> int:
    if field.shape[-1:] == (None,):
        raise DataprepError(f"examples of {field} have no columns: their last axis varies")
    return field.fixed_shape[-1] if field.shape else 1


def column_names(field: Field) -> Sequence[str]:
    """Empty if the columns have none."""
    return field.columns if field.columns and len(field.columns) == width_of(field) else ()


def label_of(field: Field, column: int) -> str:
    """What a message calls a column."""
    names = field.columns or ()
    return f"'{names[column]}'" if column < len(names) else str(column)


def find_columns(typed: Sequence[str], field: Field) -> list[int]:
    """A number is a position in the row. Beyond the row's end it is a name, as a year may be."""
    names, width = column_names(field), width_of(field)

    def find(item: str) -> list[int]:
        try:
            return as_list(positions(item, names if named(item) else (), width))
        except UnknownColumnError:
            raise
        except DataprepError:
            return as_list(positions(item, names, width))

    return list(dict.fromkeys(position for item in typed for position in find(item)))


def word_columns(among: Iterable[int], training: TrainingCells) -> set[int]:
    """The columns in which some cell is neither a number nor missing."""
    among, words = list(among), set[int]()
    for cells in training():
        words |= {at for at in among if at not in words and not _are_numbers(cells[at])}
    return words


def _are_numbers(values: Array) -> bool:
    try:
        as_numbers(values)
    except DataprepError:
        return False
    return True


def numbers_field(field: Field, width: int) -> Field:
    """The field of `Cells.numbers`."""
    return Field(_FLOAT if field.text else field.dtype, (*field.shape[:-1], width))


def in_place_of(chosen: Sequence[int], block: Array) -> dict[int, Array]:
    return {column: block[..., at : at + 1] for at, column in enumerate(chosen)}


def expanded_names(field: Field, categories: Mapping[int, Sequence[str]]) -> tuple[str, ...] | None:
    """`sex_female, sex_male` in place of `sex`, as pandas and scikit-learn name them."""
    names: list[str] = []
    for at, name in enumerate(field.columns or ()):
        names += [f"{name}_{each}" for each in categories[at]] if at in categories else [name]
    return tuple(names) or None
