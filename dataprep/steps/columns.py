"""Steps that can work on some columns of a row, and treat each as they would treat it alone."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field as Option

from dataprep.errors import DataprepError, UnknownColumnError, about
from dataprep.formats.select import as_list, named, positions
from dataprep.options import Many
from dataprep.steps.step import Setting, Step
from dataprep.steps.training import Training
from dataprep.steps.values import is_code
from dataprep.table import TEXT, Array, Column, Field, Mapped, Reject
from dataprep.table.rows import as_array, as_block
from dataprep.table.typed_rows import Categorical, TypedRows, Values, converted

FLOAT = np.dtype(np.float64)


class _Layout(NamedTuple):
    """What a step does to rows of one field."""

    before: Field
    after: Field
    chosen: list[int]
    parsed: list[int]
    """The other columns of text that have to become numbers."""


class ColumnStep(Step):
    """A step that can leave some columns as they are. Columns run along the last axis.

    A subclass that computes with numbers needs only `whole_output` and `apply`, which are then
    given some of the chosen columns as if those were the whole example.
    """

    typed_rows = True
    columns: Annotated[Many[str], Option(min_length=1)] | None = None
    """The names or positions of the columns that it applies to."""

    @property
    def takes_words(self) -> bool:
        return self.columns is not None

    def whole_output(self, field: Field) -> Field:
        """The field after `apply` has changed whole examples."""
        raise NotImplementedError

    def by_column(self, field: Field) -> bool:
        """Whether it goes through `edit`, rather than take whole examples."""
        return self.columns is not None

    def chosen(self, field: Field) -> list[int]:
        if self.columns is None:
            return list(range(width_of(field)))
        return find_columns(self.columns, field)

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        """The new values of some neighbouring columns, which have these places among the chosen."""
        return self.apply(as_numbers(values))

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        """The field after `edit` has changed the chosen columns."""
        types = list(field.column_types)
        result = {
            dtype: self.whole_output(numbers_field(field.replace(dtype=dtype), len(chosen))).dtype
            for dtype in {field.dtype, *(types[column] for column in chosen)}
        }
        for column in chosen:
            types[column] = result[types[column]]
        dtype = result[field.dtype]
        if len(chosen) < len(types) and not field.text:
            dtype = np.result_type(dtype, field.dtype)
        return row_field(field.replace(classes=None), types, dtype)

    def in_setting(self, field: Field, setting: Setting) -> Self:
        selected = setting.selected(field)
        if not self.columns or field.shape[-1:] != (len(selected),):
            return self
        # After `select: [3, 5]`, the column 5 is the second.
        places = {item: str(at) for at, item in enumerate(selected) if item.isdigit()}
        return self.model_copy(update={"columns": [places.get(c, c) for c in self.columns]})

    def output(self, field: Field) -> Field:
        return self._layout(field).after

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if not self.by_column(column.field):
            return super().on(as_array(column, reject), reject, *others)
        layout = self._layout(column.field)
        return Mapped([column, *others], partial(self._edit_rows, layout), layout.after, reject)

    def numbers_in(self, training: Training) -> tuple[Self, Training]:
        """For learning: the chosen columns as an array of numbers, and a copy that names them.

        Without `columns`, a row of words and numbers gives it those that hold numbers.
        """
        field, step = training.field, self
        if not self.by_column(field):
            return self, training.mapped(np.asarray, field.replace(types=None))
        if self.columns is None and field.text:
            words = word_columns(training)
            if not (numbers := [str(at) for at in range(width_of(field)) if at not in words]):
                raise DataprepError(
                    "it needs numbers, but every column holds words. Name any that hold numbers "
                    "as text in its `columns`."
                )
            step = self.model_copy(update={"columns": numbers})
        chosen = step.chosen(field)
        numbers_only = numbers_field(field, len(chosen)).replace(dtype=FLOAT)
        return step, training.mapped(partial(_side_by_side, chosen, field), numbers_only)

    def _parsed(self, field: Field, chosen: Sequence[int]) -> list[int]:
        return []

    def _layout(self, field: Field) -> _Layout:
        """The last one is kept, since a served request would otherwise name every category anew."""
        layout: _Layout | None = vars(self).get("_last_layout")
        if layout is None or (layout.before, layout.before.columns) != (field, field.columns):
            if self.by_column(field):
                chosen = self.chosen(field)
                after, parsed = self.row_output(field, chosen), self._parsed(field, chosen)
                layout = _Layout(field, after, chosen, parsed)
            else:
                layout = _Layout(field, self.whole_output(field.replace(types=None)), [], [])
            vars(self)["_last_layout"] = layout
        return layout

    def _edit_rows(self, layout: _Layout, block: Array, *others: Array) -> Array:
        rows, field, new = TypedRows.of(block), layout.before, {}
        for places, values in rows.spans(layout.chosen):
            span = range(layout.chosen[places.start], layout.chosen[places.stop - 1] + 1)
            try:
                new[span] = self.edit(values, places, field, *others)
            except DataprepError as error:
                if len(span) > 1 or not field.shape:
                    raise
                raise DataprepError(f"column {label_of(field, span.start)}: {error}") from error
        for at in layout.parsed:
            with about(f"column {label_of(field, at)}"):
                new[range(at, at + 1)] = as_numbers(rows.span(at, at + 1), bool(field.types))
        return as_block(rows.replacing(new), layout.after)


class EncodingStep(ColumnStep):
    """A step that turns words into numbers, after which the whole row is numbers."""

    keep_words: bool = False
    """Let the other columns stay words. Default: if a later step turns words into numbers."""

    @property
    def encodes(self) -> bool:
        return True

    @property
    def takes_words(self) -> bool:
        return True

    def in_setting(self, field: Field, setting: Setting) -> Self:
        return super().in_setting(field, setting).leaving_words(field, setting)

    def leaving_words(self, field: Field, setting: Setting, if_stored_as_text: bool = True) -> Self:
        later = any(isinstance(step, EncodingStep) and step.encodes for step in setting.later)
        keep = later or (if_stored_as_text and setting.dtype == "str")
        if keep and self.encodes and field.text and field.shape:
            return self.model_copy(update={"keep_words": True})
        return self

    def encoded_row(
        self, field: Field, new: Mapping[int, Sequence[np.dtype[Any]]], dtype: np.dtype[Any] = FLOAT
    ) -> Field:
        """With columns of the `new` types in place of some."""
        parsed = set(self._parsed(field, list(new)))
        types: list[np.dtype[Any]] = []
        for at, old in enumerate(field.column_types):
            types += new.get(at) or [FLOAT if at in parsed else old]
        keeps_text = self.keep_words and field.text and not field.types
        return row_field(field, types, TEXT if keeps_text else dtype)

    def _parsed(self, field: Field, chosen: Sequence[int]) -> list[int]:
        if self.keep_words or not self.encodes:
            return []
        return sorted(text_columns(field) - set(chosen))


def row_field(before: Field, types: Sequence[np.dtype[Any]], dtype: np.dtype[Any]) -> Field:
    """Rows whose columns have these types. `dtype` is their array's, if they are all numbers."""
    shape = (*before.shape[:-1], len(types)) if before.shape or len(types) > 1 else ()
    field = before.replace(shape=shape, dtype=TEXT if TEXT in set(types) else dtype)
    if field.text and before.text and not before.types:
        return field  # Its text may be numbers, which only the content shows.
    return field.with_types(types)


def as_numbers(values: Values, refuse_codes: bool = False) -> Array:
    """Text as floats, with NaN for empty text. Numbers stay as they are."""
    if not isinstance(values, Categorical):
        return values
    if refuse_codes and (code := next(filter(is_code, values.occurring().tolist()), None)):
        raise DataprepError(
            f"{code!r} is text, and as a number it would lose its zeros. Name the column in the "
            "`columns` of a `one_hot` step, or leave it out."
        )
    return converted(values, FLOAT)


def _side_by_side(chosen: Sequence[int], field: Field, block: Array) -> Array:
    runs = [as_numbers(values) for _, values in TypedRows.of(block).spans(chosen)]
    return np.concatenate(runs, axis=-1, dtype=FLOAT)


def text_columns(field: Field) -> set[int]:
    return {at for at, dtype in enumerate(field.column_types) if dtype.kind in "ST"}


def word_columns(training: Training) -> set[int]:
    """The columns of text. In an array of text, which does not say, those with any word in them."""
    columns = text_columns(training.field)
    if training.field.types:
        return columns

    def with_words(block: Array) -> set[int]:
        rows = TypedRows.of(block)
        return {at for at in columns if not _are_numbers(rows.column(at))}

    return training.source(0).summary(with_words, set.union) if columns else set()


def _are_numbers(values: Values) -> bool:
    try:
        as_numbers(values, refuse_codes=True)
    except DataprepError:
        return False
    return True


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


def numbers_field(field: Field, width: int) -> Field:
    """The field of so many of a row's columns, with any text read as numbers."""
    return Field(FLOAT if field.text else field.dtype, (*field.shape[:-1], width))


def expanded_names(field: Field, categories: Mapping[int, Sequence[str]]) -> tuple[str, ...] | None:
    """`sex_female, sex_male` in place of `sex`, as pandas and scikit-learn name them."""
    names: list[str] = []
    for at, name in enumerate(field.columns or ()):
        names += [f"{name}_{each}" for each in categories[at]] if at in categories else [name]
    return tuple(names) or None
