"""The `multi_hot` step."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, field_validator
from pydantic import Field as Option

from dataprep.errors import DataprepError
from dataprep.options import Positive
from dataprep.steps.columns import FLOAT, EncodingStep, expanded_names, width_of
from dataprep.steps.one_hot import BYTE, MOST_CATEGORIES, category_of
from dataprep.steps.step import Setting
from dataprep.steps.training import Training
from dataprep.steps.values import distinct, index_of, is_missing, sorted_names, translate
from dataprep.table import Array, Field
from dataprep.table.typed_rows import TypedRows, Values

_LIST, _CUT_LIST = re.compile(r"\[.*\]"), re.compile(r"""\[(['"]|[^\]]+$)""")
_QUOTED = re.compile(r"'[^']*'|" r'"[^"]*"')


def one_list_a_column(given: Any) -> Any:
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
            list[Annotated[list[str], Option(min_length=1)]], BeforeValidator(one_list_a_column)
        ]
        | None
    ) = None
    """In order; with `columns`, a list for each. Default: the source's classes, or else the items
    found in the training split."""
    brackets: bool = False
    """Whether a text such as `['a', 'b']` is a list. Default: true if training has such texts."""
    unknown: Literal["fail", "zeros"] = "fail"
    """What to do with an item that is no category: `zeros` passes over it."""

    @field_validator("categories")
    @classmethod
    def _each_once(cls, categories: list[list[str]]) -> list[list[str]]:
        if any(len({*names}) < len(names) for names in categories):
            raise ValueError("a category is listed twice")
        return categories

    @property
    def must_learn(self) -> bool:
        return self.size is None and self.categories is None

    def meaning(self) -> dict[str, Any]:
        """`unknown` decides only what is an error."""
        return self.model_dump(exclude_defaults=True, exclude={"unknown"})

    def in_setting(self, field: Field, setting: Setting) -> Self:
        if self.must_learn and field.classes:
            return self.model_copy(update={"size": len(field.classes)})
        return super().in_setting(field, setting)

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        self._require_items(field)
        chosen = self.chosen(field) if self.columns else None

        def items_in(block: Array) -> list[set[Any]]:
            rows = TypedRows.of(block) if chosen else None
            columns = [rows.column(at) for at in chosen or ()] if rows else [np.asarray(block)]
            split = partial(self._items, field=field)
            return [{item for v in distinct([each]) for item in split(v)} for each in columns]

        def merge(first: list[set[Any]], second: list[set[Any]]) -> list[set[Any]]:
            for items, more in zip(first, second, strict=True):
                items |= more
                if len(items) > MOST_CATEGORIES:
                    raise DataprepError(f"there are over {MOST_CATEGORIES:,} categories")
            return first

        by_column = training.summary(items_in, merge)
        # Cut at the separator, `['a', 'b']` leaves a bracket before a quote or without its partner.
        if (
            self.separator
            and not self.brackets
            and any(_CUT_LIST.match(str(i)) for items in by_column for i in items)
        ):
            return self.model_copy(update={"brackets": True}).learn(field, training, names)
        return self.model_copy(
            update={
                "categories": [sorted_names(items - {""}) for items in merge(by_column, by_column)]
            }
        )

    def whole_output(self, field: Field) -> Field:
        self._require_items(field)
        if len(self._names) != 1:
            raise DataprepError("it needs one list of `categories`, or `columns` for each list")
        (names,) = self._names
        classes = field.classes or tuple(names)
        has_one_name = len(field.columns or ()) == 1
        columns = expanded_names(field, {0: classes}) if has_one_name else classes
        return Field(BYTE, (len(names),), classes=classes, columns=columns)

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        self._require_items(field)
        if len(self._names) not in (1, len(chosen)):
            raise DataprepError(
                f"it needs a list of `categories` for each of {len(chosen)} columns"
            )
        names = {column: self._names[at % len(self._names)] for at, column in enumerate(chosen)}
        new = {column: [BYTE] * len(each) for column, each in names.items()}
        row = self.encoded_row(field, new, BYTE if len(chosen) == width_of(field) else FLOAT)
        shape = row.shape or (1,)
        return row.replace(shape=shape, axes=None, columns=expanded_names(field, names))

    def apply(self, block: Array) -> Array:
        if block.ndim == 1:
            return self._hot(0, block)
        vectors = np.zeros((len(block), len(self._names[0]) + 1), BYTE)
        if self.separator is None:  # An item that is passed over lands in the spare last place.
            places = translate(block, lambda items: np.array(self._places(0, items), np.int64))
            vectors[np.arange(len(block))[:, np.newaxis], places] = 1
        else:
            for texts in block.T:
                vectors[:, :-1] |= self._hot(0, texts)
        return vectors[:, :-1]

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        lists = (place % len(self._names) for place in range(places.start, places.stop))
        vectors = [self._hot(which, values[..., at], field) for at, which in enumerate(lists)]
        return np.concatenate(vectors, axis=-1)

    def _require_items(self, field: Field) -> None:
        if self.separator is None and (self.columns or (field.text and not field.shape)):
            raise DataprepError('it needs the `separator` between items, as in `multi_hot: "|"`')
        if self.columns is None and len(field.shape) > 1:
            raise DataprepError(f"it needs a list or a text in each row, but has {field}")

    def _items(self, value: Any, field: Field | None = None) -> list[Any]:
        if self.separator is None or not isinstance(value, str):
            return [value]
        if value == "nan" and field and field.shape and not field.types:
            return []  # In an array of text, that is how a column with no values is written.
        if self.brackets and _LIST.fullmatch(value):
            if quoted := _QUOTED.findall(value):
                return [item[1:-1] for item in quoted]
            value = value[1:-1]
        return [item.strip() for item in value.split(self.separator)]

    @cached_property
    def _names(self) -> list[list[str]]:
        return self.categories or [[str(label) for label in range(self.size or 0)]]

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        return [*map(index_of, self._names)]

    def _places(self, which: int, items: Iterable[Any]) -> list[int]:
        place = partial(category_of, self._tables[which], self.unknown, "multi_hot")
        return [-1 if is_missing(item) else place(item) for item in items]

    def _hot(self, which: int, values: Values, field: Field | None = None) -> Array:
        def vectors(cells: list[Any]) -> Array:
            hot = np.zeros((len(cells), len(self._names[which]) + 1), BYTE)
            for row, value in enumerate(cells):
                hot[row, self._places(which, self._items(value, field))] = 1
            return hot[:, :-1]

        return translate(values, vectors)
