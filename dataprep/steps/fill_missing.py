"""The `fill_missing` step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import cycle
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from dataprep.errors import DataprepError
from dataprep.options import Many, key_error, tidy_key
from dataprep.steps.columns import (
    FLOAT,
    ColumnStep,
    as_numbers,
    label_of,
    row_field,
    text_columns,
    width_of,
)
from dataprep.steps.median import medians
from dataprep.steps.moments import mean_and_std
from dataprep.steps.step import require_numbers
from dataprep.steps.training import Training
from dataprep.steps.values import MOST_VALUES, as_number, counted
from dataprep.table import TEXT, Array, Field, cast
from dataprep.table.typed_rows import Categorical, TypedRows, Values, as_text

_STATISTICS = ("mean", "median", "most_frequent")
_OTHER_NAMES = {"average": "mean", "mode": "most_frequent"}
_PLACEHOLDERS = ("?", "nan", "NaN", "NA", "N/A", "NULL")


class FillMissing(ColumnStep):
    """Replace NaN and empty text."""

    shorthand = "value"
    keeps_axes = computes = True
    value: Literal["mean", "median", "most_frequent"] | Many[float] | str = "mean"
    """A number, or one for each column; a word; or a statistic of each column in training."""
    text: Many[str] | None = None
    """For columns of text: a word, or one for each column, in place of `value`."""

    @model_validator(mode="before")
    @classmethod
    def _sort_out_value(cls, given: Any) -> Any:
        """Tells a number, a statistic and a word apart, since each is typed as text."""
        if isinstance(given, cls) or given is None:
            return given
        given = dict(given) if isinstance(given, Mapping) else {"value": given}
        key = next((key for key in given if tidy_key(key) == "value"), None)
        if not isinstance(value := given.get(key), str):
            return given
        if as_number(value) is not None:
            return given | {key: [value]}
        if (tidy := tidy_key(value)) in _STATISTICS:
            return given | {key: tidy}
        for near in get_close_matches(tidy, [*_STATISTICS, *_OTHER_NAMES], 1, 0.75):
            meant = _OTHER_NAMES.get(near, near)
            raise key_error(key, f"did you mean {meant}? For the word, write `text: {value}`.")
        return {other: given[other] for other in given if other != key} | {"text": value}

    @property
    def must_learn(self) -> bool:
        return isinstance(self.value, str) and self.text is None

    @property
    def takes_words(self) -> bool:
        return super().takes_words or self.text is not None or self.value == "most_frequent"

    @property
    def handles_missing(self) -> bool:
        return True

    def by_column(self, field: Field) -> bool:
        one_for_each = self.must_learn or len(self.text or self.value) > 1
        return self.columns is not None or (field.text and bool(one_for_each or field.types))

    def chosen(self, field: Field) -> list[int]:
        """In a row of words and numbers, one word is for the words and one number for the rest."""
        if self.columns or not field.types or self.must_learn or len(self.text or self.value) > 1:
            return super().chosen(field)
        words = text_columns(field)
        return [at for at in range(width_of(field)) if (at in words) == bool(self.text)]

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        if self.value == "most_frequent" and field.text and self.by_column(field):
            commonest = _most_frequent(training, self.chosen(field))
            text = [e if isinstance(e, str) else as_text(np.array([e]))[0] for e in commonest]
            return self.model_copy(update={"text": text})
        step, training = self.numbers_in(training)
        field = training.field
        require_numbers(field)
        axis = len(field.shape) - 1 if field.shape[-1:] not in ((), (None,)) else None
        width = 1 if axis is None else field.fixed_shape[axis]
        if self.value == "mean":
            values = mean_and_std(training, axis)[0]
        elif self.value == "median":
            values = medians(training, width).tolist()
        else:
            values = [*map(float, _most_frequent(training, range(width), width))]
        return step.model_copy(update={"value": values})

    def whole_output(self, field: Field) -> Field:
        if not field.text:
            require_numbers(field)
            if self.text and None in map(as_number, self.text):
                raise DataprepError(f"the examples are {field}, which cannot hold {self.text[0]!r}")
        if (count := len(self.text or self.value)) not in (1, *field.shape[-1:]):
            raise DataprepError(f"{count} values do not fit examples of {field}")
        return field

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        if not (field.text and self.text):
            return super().row_output(field, chosen)
        self.whole_output(Field(field.dtype, (len(chosen),)))
        types = list(field.column_types)
        for column, word in zip(chosen, cycle(self.text)):
            if types[column].kind == "f" and as_number(word) is None:
                types[column] = TEXT
        return row_field(field, types, FLOAT)

    def apply(self, block: Array, places: slice = slice(None)) -> Array:
        if block.dtype.kind == "T":  # In an array of text, a missing number is written `nan`.
            if self.text:
                return np.where(block == "", self.text[0], block)
            return np.where(block == "nan", as_text(np.array(self.value)), block)
        if block.dtype.kind != "f":
            return block
        values = np.array(self._at(places), np.float64)
        return np.where(np.isnan(block), cast(values, block.dtype), block)

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        words = self._at(places)
        if not self.text or values.dtype.kind in "biu":
            return self.apply(as_numbers(values), places)
        if values.dtype.kind == "f" and None not in map(as_number, words):
            return self.apply(as_numbers(values), places)
        filled = (
            _with_word(values[..., at : at + 1], word, _missing_texts(field))
            for at, word in zip(range(values.shape[-1]), cycle(words))
        )
        return TypedRows.of(*filled)  # type: ignore[return-value]

    def _at(self, places: slice) -> Sequence[Any]:
        """What fills some of the chosen columns."""
        values = self.text or self.value
        return values if len(values) == 1 else values[places]


def _missing_texts(field: Field) -> list[str]:
    """`nan` is a missing number only in an array of text, whose columns may be numbers."""
    return ["", "nan"] if field.shape and not field.types else [""]


def _with_word(values: Values, word: str, missing: list[str]) -> Values:
    if isinstance(values, Categorical):
        texts = [word if text in missing else text for text in values.texts.tolist()]
        return Categorical(values.codes, np.array(texts, TEXT))
    if (number := as_number(word)) is not None:
        return np.where(np.isnan(values), number, values)
    return np.where(np.isnan(values), word, as_text(values))


def _most_frequent(training: Training, chosen: Sequence[int], width: int = 0) -> list[Any]:
    """With `width`, the examples are first cut into rows of so many values."""
    field = training.field

    def count(block: Array) -> list[Counter[Any]]:
        rows = TypedRows.of(block.reshape(-1, width) if width else block)
        return [counted(rows.column(column)) for column in chosen]

    def merge(totals: list[Counter[Any]], more: list[Counter[Any]]) -> list[Counter[Any]]:
        for column, total, counts in zip(chosen, totals, more, strict=True):
            total.update(counts)
            if len(total) > MOST_VALUES:
                raise DataprepError(
                    f"column {label_of(field, column)} has over {MOST_VALUES:,} different values. "
                    "Use `median` for it."
                )
        return totals

    totals = training.summary(count, merge)
    for column, total in zip(chosen, totals, strict=True):
        marks = [mark for mark in _PLACEHOLDERS if mark in total]
        among_codes = all(len(str(value)) == 2 for value in total if value not in marks)
        # Among codes of two letters, NA may be a country and nan a language.
        marks = [mark for mark in marks if not (among_codes and mark in ("NA", "nan"))]
        if marks and not any(text in total for text in _missing_texts(field)):
            raise DataprepError(
                f"column {label_of(field, column)} has nothing to fill, but holds '{marks[0]}'. If "
                f"that means a missing value, give a CSV or sheet `missing: ['{marks[0]}']`, or "
                f"first `map` it to ''. If not, leave the column out of the step's `columns`."
            )
        for text in _missing_texts(field):
            del total[text]
        if not total:
            raise DataprepError(
                f"column {label_of(field, column)} has only missing values in the training split"
            )
    return [_commonest(total, by_number=not field.types) for total in totals]


def _commonest(count: Counter[Any], by_number: bool) -> Any:
    """Of equally frequent values the smallest, as in scikit-learn.

    With `by_number`, the texts `3` and `3.0` count as one.
    """
    meanings = {value: as_number(value) if isinstance(value, str) else value for value in count}
    if not by_number or None in meanings.values():
        meanings = {value: value for value in count}
    totals: Counter[Any] = Counter()
    for value, times in count.items():
        totals[meanings[value]] += times
    return min(count, key=lambda v: (-totals[meanings[v]], meanings[v], -count[v], v))
