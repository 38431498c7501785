"""The `one_hot` step."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator
from pydantic import Field as Option

from dataprep.errors import DataprepError
from dataprep.formats.select import as_list, positions
from dataprep.formats.whole import require_small
from dataprep.options import Many, Positive, as_null
from dataprep.steps.columns import (
    FLOAT,
    EncodingStep,
    expanded_names,
    find_columns,
    label_of,
    word_columns,
)
from dataprep.steps.step import Setting
from dataprep.steps.training import Training
from dataprep.steps.values import (
    MOST_VALUES,
    distinct,
    index_of,
    is_missing,
    place_of,
    sorted_names,
    translate,
    why_no_categories,
)
from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.typed_rows import TypedRows, Values

MOST_CATEGORIES = 100_000
BYTE = np.dtype(np.uint8)


class OneHot(EncodingStep):
    """Replace a value with a vector that has a 1 for its category."""

    shorthand = "size"
    takes_labels = True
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

    def meaning(self) -> dict[str, Any]:
        """`unknown` decides only what is an error."""
        return self.model_dump(exclude_defaults=True, exclude={"unknown"})

    def in_setting(self, field: Field, setting: Setting) -> Self:
        if self.must_learn and field.classes:
            return self.model_copy(update={"size": len(field.classes)})
        return self.leaving_words(field, setting, if_stored_as_text=False)

    def by_column(self, field: Field) -> bool:
        return self._width(field) > 1

    def chosen(self, field: Field) -> list[int]:
        return self._chosen

    def known_texts(self, field: Field) -> Mapping[int, Sequence[str]]:
        return {column: names for column, names in enumerate(self.categories or ()) if names}

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        if field.ragged:
            raise DataprepError("for ragged examples, give its `size`")
        width, chosen = self._width(field), self._to_expand(field, training, names)

        def values_in(block: Array) -> dict[int, set[Any]]:
            rows = TypedRows.of(block if width > 1 else np.asarray(block).ravel())
            return {column: distinct([rows.column(column)]) for column in chosen}

        def merge(first: dict[int, set[Any]], second: dict[int, set[Any]]) -> dict[int, set[Any]]:
            for column in chosen:
                first[column] |= second[column]
                if len(first[column]) > MOST_CATEGORIES:
                    raise DataprepError(
                        f"column {label_of(field, column)} has over {MOST_CATEGORIES:,} categories"
                    )
            return first

        values = merge({column: set() for column in chosen}, training.summary(values_in, merge))
        for column in chosen if self.columns is None and width > 1 else ():
            if problem := why_no_categories(values[column]):
                raise DataprepError(
                    f"column {label_of(field, column)} {problem} If they are categories, list the "
                    "columns to expand in the step's `columns`."
                )
        categories = [sorted_names(values[c]) if c in values else None for c in range(width)]
        return self.model_copy(update={"categories": categories})

    def _to_expand(self, field: Field, training: Training, names: Sequence[str]) -> set[int]:
        width = self._width(field)
        if self.columns is not None:
            try:  # The words of a `select` list come first, even if they are positions in the file.
                selected = names if len(names) == width else ()
                return set(as_list(positions(tuple(self.columns), selected, width)))
            except DataprepError:
                return set(find_columns(self.columns, field.replace(shape=(width,))))
        if width == 1:
            return {0}
        if not (words := word_columns(training)):
            raise DataprepError("no column holds words. Say which to expand with `columns`.")
        return words

    def whole_output(self, field: Field) -> Field:
        self._require_width(field, 1)
        shape = field.shape[:-1] if field.shape[-1:] == (1,) else field.shape
        categories = {0: field.classes or self._names[0] or ()}
        columns = expanded_names(field, categories) if len(field.columns or ()) == 1 else None
        shape = (*shape, len(self._names[0] or ()))
        return field.replace(dtype=BYTE, shape=shape, axes=None, columns=columns)

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        self._require_width(field, self._width(field))
        expanded = self.known_texts(field)
        new = {column: [BYTE] * len(names) for column, names in expanded.items()}
        named = len(field.columns or ()) == len(self._names)
        row = self.encoded_row(field, new, BYTE if all(self._names) else FLOAT)
        return row.replace(axes=None, columns=expanded_names(field, expanded) if named else None)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if self.by_column(column.field) or column.field.types:
            return super().on(column, reject)
        # A list of labels that happens to hold one is still a list.
        apply = partial(self.apply, is_list=column.field.shape[-1:] == (None,))
        return Mapped(column, apply, self.output(column.field), reject)

    def apply(self, block: Array, is_list: bool = False) -> Array:
        if not is_list and block.ndim > 1 and block.shape[-1] == 1:
            block = block[..., 0]
        return self._hot(block, 0)

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        columns = self._chosen[places]
        vectors = [self._hot(values[..., at], column) for at, column in enumerate(columns)]
        return vectors[0] if len(vectors) == 1 else np.concatenate(vectors, axis=-1)

    def _require_width(self, field: Field, width: int) -> None:
        if len(self._names) != width:
            raise DataprepError(f"it needs categories for each column of {field}")

    def _width(self, field: Field) -> int:
        several = self.size is None and len(field.shape) == 1 and not field.ragged
        return field.fixed_shape[0] if several else 1

    @cached_property
    def _names(self) -> list[list[str] | None]:
        return self.categories or [[str(label) for label in range(self.size or 0)]]

    @cached_property
    def _chosen(self) -> list[int]:
        return [column for column, names in enumerate(self._names) if names]

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        return [index_of(names or ()) for names in self._names]

    def _hot(self, values: Values, column: int) -> Array:
        index = partial(category_of, self._tables[column], self.unknown, "one_hot")
        places = translate(
            values, lambda distinct_values: np.array([*map(index, distinct_values)], np.intp)
        )
        size = len(self._names[column] or ())
        require_small(math.prod(places.shape[1:]) * size)  # A ragged field did not show this.
        vectors = np.zeros((*places.shape, size), BYTE)
        flat = places.ravel()
        ones = np.arange(0, flat.size * size, size) + flat
        vectors.ravel()[ones[flat >= 0]] = 1
        return vectors


def category_of(table: Mapping[Any, int], unknown: str, step: str, value: Any) -> int:
    """The position of a value's category; or -1 for none, if `unknown` allows that."""
    # Release 2 made a category `nan` of the gaps in a row's column of numbers.
    place = place_of(table, value if value == value else "nan")
    if place is None and unknown == "fail":
        fill = ", or put a `fill_missing` step before it" if is_missing(value) else ""
        shown = "a missing value" if is_missing(value) else repr(value)
        raise DataprepError(
            f"{shown} is none of the categories, which come from the training split or "
            f"the recipe. Set `unknown: zeros` in {step} to allow it{fill}."
        )
    return -1 if place is None else place
