"""The `one_hot` step."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator
from pydantic import Field as Option

from dataprep.errors import DataprepError
from dataprep.formats.select import as_list, positions
from dataprep.options import Many, Positive, as_null
from dataprep.steps.step import Step, Training
from dataprep.steps.values import (
    MOST_VALUES,
    all_numbers,
    composed,
    distinct,
    index_of,
    sorted_names,
    translate,
)
from dataprep.table import Array, Column, Field, Mapped, Reject, cast

_FLOAT = np.dtype(np.float64)
_MOST_CATEGORIES = 100_000


class OneHot(Step):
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

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        if field.ragged:
            raise DataprepError("for ragged examples, give its `size`")
        width = self._width(field)

        def columns(chosen: Iterable[int]) -> Iterator[tuple[int, Array]]:
            return ((c, block.reshape(-1, width)[:, c]) for block in training() for c in chosen)

        if self.columns is not None:
            named = names if len(names) == width else ()
            chosen = set(as_list(positions(tuple(self.columns), named, width)))
        elif width == 1:
            chosen = {0}
        elif not (chosen := {c for c, values in columns(range(width)) if not all_numbers(values)}):
            raise DataprepError("no column holds words. Say which to expand with `columns`.")
        found: dict[int, set[Any]] = {column: set() for column in chosen}
        for column, values in columns(chosen):
            found[column] |= distinct([values])
            if len(found[column]) > _MOST_CATEGORIES:
                raise DataprepError(f"column {column} has over {_MOST_CATEGORIES:,} categories")
        categories = [sorted_names(found[c]) if c in found else None for c in range(width)]
        return self.model_copy(update={"categories": categories})

    def output(self, field: Field) -> Field:
        width = self._width(field)
        sizes = [len(names) if names else 1 for names in self.categories or ()] or [self.size or 1]
        if len(sizes) != width:
            raise DataprepError(f"it needs categories for each column of {field}")
        shape = field.shape[:-1] if width > 1 or field.shape[-1:] == (1,) else field.shape
        return field.replace(dtype=self._dtype, shape=(*shape, sum(sizes)), axes=None)

    def on(self, column: Column, reject: Reject) -> Column:
        # A list of labels that happens to hold one is still a list.
        apply = partial(self.apply, is_list=column.field.shape[-1:] == (None,))
        return Mapped(column, apply, self.output(column.field), reject)

    def apply(self, block: Array, is_list: bool = False) -> Array:
        if len(self._tables) == 1 and (is_list or block.ndim == 1 or block.shape[-1] != 1):
            block = block[..., np.newaxis]
        pieces = [
            cast(block[..., [column]], _FLOAT) if table is None else self._hot(block, column)
            for column, table in enumerate(self._tables)
        ]
        return np.concatenate(pieces, axis=-1, dtype=self._dtype)

    def _width(self, field: Field) -> int:
        several = self.size is None and len(field.shape) == 1 and not field.ragged
        return field.fixed_shape[0] if several else 1

    @property
    def _dtype(self) -> np.dtype[Any]:
        return _FLOAT if None in (self.categories or ()) else np.dtype(np.uint8)

    @cached_property
    def _tables(self) -> list[dict[Any, int] | None]:
        lists = self.categories or [[str(label) for label in range(self.size or 0)]]
        return [index_of(names) if names else None for names in lists]

    def _hot(self, block: Array, column: int) -> Array:
        table = self._tables[column] or {}

        def index(value: Any) -> int:
            value = value if value in table else composed(value)
            if value not in table and self.unknown == "fail":
                raise DataprepError(
                    f"{value!r} is none of the categories of column {column}, which come from the "
                    "training split or the recipe. Set `unknown: zeros` in one_hot to allow it."
                )
            return table.get(value, -1)

        indices = translate(block[..., column], lambda found: np.array([*map(index, found)], int))
        return np.asarray(indices[..., np.newaxis] == np.arange(max(table.values()) + 1))
