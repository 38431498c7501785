"""The `multi_hot` step."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator
from pydantic import Field as Option

from dataprep.errors import DataprepError
from dataprep.options import Positive
from dataprep.steps.cells import Cells
from dataprep.steps.columns import EncodingStep, TrainingCells, expanded_names, width_of
from dataprep.steps.one_hot import MOST_CATEGORIES, category_of
from dataprep.steps.step import Training
from dataprep.steps.values import distinct, index_of, is_missing, sorted_names, translate
from dataprep.table import Array, Field

_BYTE = np.dtype(np.uint8)


def _one_list_a_column(given: Any) -> Any:
    is_flat = isinstance(given, list | tuple) and not any(isinstance(each, list) for each in given)
    return [given] if is_flat else given


class MultiHot(EncodingStep):
    """Replace a list, or text with a separator, with a vector that has a 1 for each item."""

    shorthand = "separator"
    separator: Annotated[str, Option(min_length=1)] | None = None
    """What stands between the items of a text. Spaces around an item are dropped."""
    size: Annotated[Positive, Option(le=MOST_CATEGORIES)] | None = None
    """For items from 0 to `size - 1`."""
    categories: (
        Annotated[
            list[Annotated[list[str], Option(min_length=1)]], BeforeValidator(_one_list_a_column)
        ]
        | None
    ) = None
    """In order; with `columns`, a list for each. Default: the source's classes, or else the items
    found in the training split."""
    unknown: Literal["fail", "zeros"] = "fail"
    """What to do with an item that is no category: `zeros` passes over it."""

    @property
    def must_learn(self) -> bool:
        return self.size is None and self.categories is None

    def learn_whole(self, field: Field, training: Training) -> Self:
        self._require_items(field)
        blocks = (part for b in training() for part in (b if b.dtype == object else [b]))
        return self.model_copy(update={"categories": [self._categories_in(blocks)]})

    def learn_columns(self, field: Field, training: TrainingCells, names: Sequence[str]) -> Self:
        self._require_items(field)
        categories = [
            self._categories_in(cells[column] for cells in training())
            for column in self.chosen(field)
        ]
        return self.model_copy(update={"categories": categories})

    def whole_output(self, field: Field) -> Field:
        self._require_items(field)
        if len(self._names) != 1:
            raise DataprepError("it needs one list of `categories`, or `columns` for each list")
        (names,) = self._names
        classes = field.classes or tuple(names)
        own = len(field.columns or ()) == 1
        columns = expanded_names(field, {0: classes}) if own else classes
        return Field(_BYTE, (len(names),), classes=classes, columns=columns)

    def row_output(self, field: Field) -> Field:
        self._require_items(field)
        chosen = self.chosen(field)
        if len(self._names) not in (1, len(chosen)):
            raise DataprepError(
                f"it needs a list of `categories` for each of {len(chosen)} columns"
            )
        names = {column: self._names[at % len(self._names)] for at, column in enumerate(chosen)}
        width = width_of(field) + sum(len(each) - 1 for each in names.values())
        dtype = _BYTE if len(chosen) == width_of(field) else self.row_dtype(field)
        return Field(dtype, (*field.shape[:-1], width), columns=expanded_names(field, names))

    def width_after(self, field: Field, column: int) -> int:
        return len(self._names[self.chosen(field).index(column) % len(self._names)])

    def apply(self, block: Array) -> Array:
        if block.ndim == 1:
            return self._hot(0, block).astype(_BYTE)
        vectors = np.zeros((len(block), len(self._names[0]) + 1), _BYTE)
        if self.separator is None:  # An item that is passed over lands in the spare last place.
            places = translate(block, lambda found: np.array(self._places(0, found), np.int64))
            vectors[np.arange(len(block))[:, np.newaxis], places] = 1
        else:
            for texts in block.T:
                vectors[:, :-1] |= self._hot(0, texts)
        return vectors[:, :-1]

    def edit(self, chosen: Sequence[int], cells: Cells) -> Cells:
        lists = len(self._names)
        return cells.replacing({c: self._hot(at % lists, cells[c]) for at, c in enumerate(chosen)})

    def _require_items(self, field: Field) -> None:
        if self.separator is None and (self.columns or (field.text and not field.shape)):
            raise DataprepError('it needs the `separator` between items, as in `multi_hot: "|"`')
        if self.columns is None and len(field.shape) > 1:
            raise DataprepError(f"it needs a list or a text in each row, but has {field}")

    def _items(self, value: Any) -> list[Any]:
        if self.separator is None or not isinstance(value, str):
            return [value]
        # A column that is empty in all of one file is read as numbers, which are spelt `nan`.
        return [] if value == "nan" else [item.strip() for item in value.split(self.separator)]

    def _categories_in(self, blocks: Iterable[Array]) -> list[str]:
        found: set[Any] = set()
        for block in blocks:
            found.update(item for value in distinct([block]) for item in self._items(value))
            if len(found) > MOST_CATEGORIES:
                raise DataprepError(f"there are over {MOST_CATEGORIES:,} categories")
        return sorted_names(found - {""})

    @cached_property
    def _names(self) -> list[list[str]]:
        return self.categories or [[str(label) for label in range(self.size or 0)]]

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        return [*map(index_of, self._names)]

    def _places(self, which: int, items: Iterable[Any]) -> list[int]:
        place = partial(category_of, self._tables[which], self.unknown, "multi_hot", "")
        return [-1 if is_missing(item) else place(item) for item in items]

    def _hot(self, which: int, values: Array) -> Array:
        def vectors(found: list[Any]) -> Array:
            hot = np.zeros((len(found), len(self._names[which]) + 1), bool)
            for row, value in enumerate(found):
                hot[row, self._places(which, self._items(value))] = True
            return hot[:, :-1]

        return translate(values, vectors)
