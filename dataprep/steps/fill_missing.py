"""The `fill_missing` step."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from dataprep.errors import DataprepError
from dataprep.options import Many, key_error, tidy_key
from dataprep.steps.cells import Cells, as_text
from dataprep.steps.columns import ColumnStep, TrainingCells, label_of
from dataprep.steps.median import medians
from dataprep.steps.moments import mean_and_std
from dataprep.steps.step import Training, require_numbers
from dataprep.steps.values import MOST_VALUES, as_number, counted, is_missing
from dataprep.table import Array, Field, cast

_FIGURES = ("mean", "median", "most_frequent")
_OTHER_NAMES = {"average": "mean", "mode": "most_frequent"}


class FillMissing(ColumnStep):
    """Replace NaN and empty text."""

    shorthand = "value"
    keeps_axes = True
    value: Literal["mean", "median", "most_frequent"] | Many[float] | str = "mean"
    """A number, or one for each column; a word; or a figure of each column in training."""
    text: Many[str] | None = None
    """For columns of text: a word, or one for each column, in place of `value`."""

    @model_validator(mode="before")
    @classmethod
    def _sort_out_value(cls, given: Any) -> Any:
        """Tells a number, a figure and a word apart, since each is typed as text."""
        if isinstance(given, cls) or given is None:
            return given
        given = dict(given) if isinstance(given, Mapping) else {"value": given}
        key = next((key for key in given if tidy_key(key) == "value"), None)
        if not isinstance(value := given.get(key), str):
            return given
        if as_number(value) is not None:
            return given | {key: [value]}
        if (tidy := tidy_key(value)) in _FIGURES:
            return given | {key: tidy}
        for near in get_close_matches(tidy, [*_FIGURES, *_OTHER_NAMES], 1, 0.75):
            meant = _OTHER_NAMES.get(near, near)
            raise key_error(key, f"did you mean {meant}? For the word, write `text: {value}`.")
        return {other: given[other] for other in given if other != key} | {"text": value}

    @property
    def must_learn(self) -> bool:
        return isinstance(self.value, str) and self.text is None

    @property
    def takes_words(self) -> bool:
        return super().takes_words or self.text is not None or self.value == "most_frequent"

    def by_column(self, field: Field) -> bool:
        one_for_each = self.must_learn or len(self.text or self.value) > 1
        return self.columns is not None or (field.text and one_for_each)

    def learn_whole(self, field: Field, training: Training) -> Self:
        axis = len(field.shape) - 1 if field.shape[-1:] not in ((), (None,)) else None
        if self.value == "mean":
            return self.model_copy(update={"value": mean_and_std(field, training(), axis)[0]})
        require_numbers(field)
        width = 1 if axis is None else field.fixed_shape[axis]

        def rows() -> Iterator[Array]:
            for block in training():
                for each in block if block.dtype == object else [block]:
                    yield each.reshape(-1, width)

        if self.value == "median":
            return self.model_copy(update={"value": medians(rows, width).tolist()})
        found = _most_frequent(field, range(width), lambda: map(Cells.of, rows()))
        return self.model_copy(update={"value": [*map(float, found)]})

    def learn_columns(self, field: Field, training: TrainingCells, names: Sequence[str]) -> Self:
        if self.value != "most_frequent" or not field.text:
            return super().learn_columns(field, training, names)
        found = _most_frequent(field, self.chosen(field), training)
        text = [each if isinstance(each, str) else as_text(np.array([each]))[0] for each in found]
        return self.model_copy(update={"text": text})

    def whole_output(self, field: Field) -> Field:
        if not field.text:
            require_numbers(field)
            if self.text and None in map(as_number, self.text):
                raise DataprepError(f"the examples are {field}, which cannot hold {self.text[0]!r}")
        if (count := len(self.text or self.value)) not in (1, *field.shape[-1:]):
            raise DataprepError(f"{count} values do not fit examples of {field}")
        return field

    def row_output(self, field: Field) -> Field:
        if not (field.text and self.text):
            return super().row_output(field)
        self.whole_output(Field(field.dtype, (len(self.chosen(field)),)))
        return field

    def apply(self, block: Array) -> Array:
        if block.dtype.kind == "T":  # In a row of text, a missing number is spelt `nan`.
            if self.text:
                return np.where(block == "", self.text[0], block)
            return np.where(block == "nan", as_text(np.array(self.value)), block)
        if block.dtype.kind != "f":
            return block
        values = np.array(self.text or self.value, np.float64)
        return np.where(np.isnan(block), cast(values, block.dtype), block)

    def edit(self, chosen: Sequence[int], cells: Cells) -> Cells:
        if not self.text:
            return super().edit(chosen, cells)
        filled = {}
        for at, column in enumerate(chosen):
            values, word = cells[column][..., np.newaxis], self.text[at % len(self.text)]
            if values.dtype.kind == "f" and (number := as_number(word)) is not None:
                filled[column] = np.where(np.isnan(values), number, values)
            elif values.dtype.kind in "fT":
                text = as_text(values)
                filled[column] = np.where((text == "") | (text == "nan"), word, text)
        return cells.replacing(filled)


def _most_frequent(field: Field, chosen: Sequence[int], training: TrainingCells) -> list[Any]:
    counts: dict[int, Counter[Any]] = {column: Counter() for column in chosen}
    for cells in training():
        for column, count in counts.items():
            count.update({v: n for v, n in counted(cells[column]) if not _is_missing(v)})
            if len(count) > MOST_VALUES:
                raise DataprepError(
                    f"column {label_of(field, column)} has over {MOST_VALUES:,} different values. "
                    "Use `median` for it."
                )
    if empty := [label_of(field, column) for column, count in counts.items() if not count]:
        raise DataprepError(f"column {empty[0]} has only missing values in the training split")
    return [_commonest(count) for count in counts.values()]


def _is_missing(value: Any) -> bool:
    return is_missing(value) or value == "nan"


def _commonest(count: Counter[Any]) -> Any:
    """Of equally frequent values the smallest, as in scikit-learn. `3` and `3.0` count as one."""
    meanings = {value: as_number(value) if isinstance(value, str) else value for value in count}
    if None in meanings.values():
        meanings = {value: value for value in count}
    totals: Counter[Any] = Counter()
    for value, times in count.items():
        totals[meanings[value]] += times
    return min(count, key=lambda v: (-totals[meanings[v]], meanings[v], -count[v], v))
