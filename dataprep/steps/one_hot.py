"""The `one_hot` step."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator
from pydantic import Field as Option

from dataprep.errors import DataprepError
from dataprep.formats.select import as_list, positions
from dataprep.options import Many, Positive, as_null
from dataprep.steps.cells import Cells, Edited
from dataprep.steps.columns import (
    EncodingStep,
    TrainingCells,
    expanded_names,
    find_columns,
    label_of,
)
from dataprep.steps.step import Training
from dataprep.steps.values import (
    MOST_VALUES,
    all_numbers,
    composed,
    distinct,
    index_of,
    is_missing,
    sorted_names,
    translate,
)
from dataprep.table import Array, Column, Field, Mapped, Reject

MOST_CATEGORIES = 100_000


class OneHot(EncodingStep):
    """Replace a value with a vector that has a 1 for its category."""

    shorthand = "size"
    size: Annotated[Positive, Option(le=MOST_VALUES)] | None = None
    """For labels from 0 to `size - 1`. Default: the source's classes, or else the values found in
    the training split."""
    columns: Many[str] | None = None
    """For a row of several columns: those to expand in place. Default: those that hold words."""
    unknown: Literal["fail", "zeros"] = "fail"
    """What to do with a value that is no category."""
    categories: list[Annotated[list[str] | None, BeforeValidator(as_null)]] | None = None
    """For each column, its categories in order, or null if it stays as it is."""

    @property
    def must_learn(self) -> bool:
        return self.size is None and self.categories is None

    def by_column(self, field: Field) -> bool:
        return self._width(field) > 1

    def chosen(self, field: Field) -> list[int]:
        return [column for column, table in enumerate(self._tables) if table]

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        if field.ragged:
            raise DataprepError("for ragged examples, give its `size`")

        def rows() -> Iterator[Cells]:
            return (Cells.of(block.reshape(-1, self._width(field))) for block in training())

        return self.learn_columns(field, rows, names)

    def learn_columns(self, field: Field, training: TrainingCells, names: Sequence[str]) -> Self:
        width = self._width(field)
        found: dict[int, set[Any]] = {c: set() for c in self._to_expand(field, training, names)}
        for cells in training():
            for column, values in found.items():
                values |= distinct([cells[column]])
                if len(values) > MOST_CATEGORIES:
                    raise DataprepError(
                        f"column {label_of(field, column)} has over {MOST_CATEGORIES:,} categories"
                    )
        categories = [sorted_names(found[c]) if c in found else None for c in range(width)]
        return self.model_copy(update={"categories": categories})

    def _to_expand(self, field: Field, training: TrainingCells, names: Sequence[str]) -> set[int]:
        width = self._width(field)
        if self.columns is not None:
            try:  # The words of a `select` list come first, even if they are positions in the file.
                selected = names if len(names) == width else ()
                return set(as_list(positions(tuple(self.columns), selected, width)))
            except DataprepError:
                return set(find_columns(self.columns, field.replace(shape=(width,))))
        if width == 1:
            return {0}
        words: set[int] = set()
        for cells in training():
            words |= {c for c in range(width) if c not in words and not all_numbers(cells[c])}
        if not words:
            raise DataprepError("no column holds words. Say which to expand with `columns`.")
        return words

    def output(self, field: Field) -> Field:
        width = self._width(field)
        if len(self._names) != width:
            raise DataprepError(f"it needs categories for each column of {field}")
        length = sum(len(names) if names else 1 for names in self._names)
        shape = field.shape[:-1] if width > 1 or field.shape[-1:] == (1,) else field.shape
        dtype = np.dtype(np.uint8) if all(self._names) else self.row_dtype(field)
        expanded = {at: field.classes or names for at, names in enumerate(self._names) if names}
        columns = expanded_names(field, expanded) if len(field.columns or ()) == width else None
        return field.replace(dtype=dtype, shape=(*shape, length), axes=None, columns=columns)

    def width_after(self, field: Field, column: int) -> int:
        return len(self._names[column] or ())

    def on(self, column: Column, reject: Reject) -> Column:
        if self.by_column(field := column.field):
            edit = partial(self._expand, {at: label_of(field, at) for at in self.chosen(field)})
            return Edited(column, [edit], self.output(field), reject)
        # A list of labels that happens to hold one is still a list.
        apply = partial(self.apply, is_list=column.field.shape[-1:] == (None,))
        return Mapped(column, apply, self.output(column.field), reject)

    def apply(self, block: Array, is_list: bool = False) -> Array:
        if not is_list and block.ndim > 1 and block.shape[-1] == 1:
            block = block[..., 0]
        return self._hot(block, 0, "").astype(np.uint8)

    def _expand(self, labels: Mapping[int, str], cells: Cells) -> Cells:
        """`labels` has what a message calls each column that is to be expanded."""
        return cells.replacing(
            {at: self._hot(cells[at], at, f" of column {label}") for at, label in labels.items()}
        )

    def _width(self, field: Field) -> int:
        several = self.size is None and len(field.shape) == 1 and not field.ragged
        return field.fixed_shape[0] if several else 1

    @cached_property
    def _names(self) -> list[list[str] | None]:
        return self.categories or [[str(label) for label in range(self.size or 0)]]

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        return [index_of(names or ()) for names in self._names]

    def _hot(self, values: Array, column: int, place: str) -> Array:
        index = partial(category_of, self._tables[column], self.unknown, "one_hot", place)
        indices = translate(values, lambda found: np.array([*map(index, found)], int))
        return np.asarray(indices[..., np.newaxis] == np.arange(len(self._names[column] or ())))


def category_of(table: Mapping[Any, int], unknown: str, step: str, place: str, value: Any) -> int:
    """The position of a value's category; or -1 for none, if `unknown` allows that."""
    value = value if value in table else composed(value)
    if value not in table and unknown == "fail":
        fill = ", or put a `fill_missing` step before it" if is_missing(value) else ""
        shown = "a missing value" if is_missing(value) else repr(value)
        raise DataprepError(
            f"{shown} is none of the categories{place}, which come from the training split or "
            f"the recipe. Set `unknown: zeros` in {step} to allow it{fill}."
        )
    return table.get(value, -1)
