"""The `map` step."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_serializer, model_validator

from dataprep.errors import DataprepError, listing
from dataprep.steps.columns import FLOAT, EncodingStep
from dataprep.steps.step import Setting
from dataprep.steps.values import as_number, clashing, composed, translate, with_other_truths
from dataprep.table import TEXT, Array, Field, cast
from dataprep.table.field import stored_dtype
from dataprep.table.placeholders import PLACEHOLDERS
from dataprep.table.typed_rows import Categorical, Values, as_text, converted


class MapValues(EncodingStep):
    """Replace the listed values, and keep the others."""

    keeps_axes = True
    values: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        # A new value is never a map or a list, which tells the options from the values.
        if not isinstance(given, Mapping):
            return {"values": given}
        if isinstance(given.get("values"), Mapping):
            return given
        if isinstance(given.get("columns"), list | tuple):
            values = {key: value for key, value in given.items() if key != "columns"}
            return {"values": values, "columns": given["columns"]}
        return {"values": given}

    @model_serializer
    def _as_stored(self) -> dict[str, Any]:
        if self.columns is None:
            return self.values
        return {"values": self.values, "columns": self.columns, "keep_words": self.keep_words}

    @property
    def encodes(self) -> bool:
        return self.columns is not None and self._gives_numbers

    @property
    def parse_as(self) -> Literal["text"] | None:
        """A key such as `NA` must not have become NaN."""
        return "text" if not self.columns and self.values.keys() & {*PLACEHOLDERS} else None

    @property
    def _gives_numbers(self) -> bool:
        return None not in map(as_number, self.values.values())

    def in_setting(self, field: Field, setting: Setting) -> Self:
        step = super().in_setting(field, setting)
        if field.trimmed:
            bare = {key.strip(): value for key, value in self.values.items() if key.strip()}
            step = step.model_copy(update={"values": bare | self.values})
        if field.text:
            step = step.model_copy(update={"values": with_other_truths(step.values)})
        elif field.columns:  # A table's true and false have become 1 and 0.
            digits = {"true": "1", "false": "0"}
            values = {digits.get(key.lower(), key): new for key, new in step.values.items()}
            step = step.model_copy(update={"values": values})
        return (
            step.to_floats() if field.text and (setting.dtype or "").startswith("float") else step
        )

    def by_column(self, field: Field) -> bool:
        return self.columns is not None or bool(field.types and field.text)

    def known_texts(self, field: Field) -> Mapping[int, Sequence[str]]:
        return {at: [*self.values] for at in (self.chosen(field) if field.columns else [0])}

    def to_floats(self) -> Self:
        """The same map, for a source of floats: text that it keeps may then be fractions."""
        whole = {k: f"{v}.0" for k, v in self.values.items() if isinstance(as_number(v), int)}
        return self.model_copy(update={"values": self.values | whole})

    def whole_output(self, field: Field) -> Field:
        if field.dtype.kind not in "ST":
            if None in map(as_number, self.values):
                raise DataprepError(f"the examples are {field}, so the keys must be numbers")
            if clash := clashing(self.values):
                raise DataprepError(f"the examples are {field}, so {listing(clash)} are one key")
        return field.replace(dtype=self._dtype(field.dtype), classes=None)

    def row_output(self, field: Field, chosen: Sequence[int]) -> Field:
        dtype = self.whole_output(field.replace(types=None)).dtype
        types = field.column_types
        new = {column: [self._column_dtype(types[column], field)] for column in chosen}
        if field.text and self.encodes:
            dtype = FLOAT
        elif not field.text and self.encodes and len(chosen) < len(types):
            dtype = np.result_type(dtype, field.dtype)
        return self.encoded_row(field, new, dtype).replace(classes=None)

    def edit(self, values: Values, places: slice, field: Field) -> Values:
        dtype = self._column_dtype(values.dtype, field)
        if not isinstance(values, Categorical):
            if dtype != TEXT:
                return self.apply(values)
            values = Categorical.of(np.where(values == values, as_text(values), "nan"))
            new = values.translated(partial(self._in_texts, by_number=True))
            return Categorical.of(new).translated(lambda texts: np.where(texts == "nan", "", texts))
        new = values.translated(partial(self._in_texts, by_number=not field.types))
        return new if dtype == TEXT else converted(new, dtype)

    def _column_dtype(self, dtype: np.dtype[Any], field: Field) -> np.dtype[Any]:
        if dtype.kind not in "ST" or not self.encodes:
            return self._dtype(dtype)
        return TEXT if self.keep_words and not field.types else FLOAT

    def _in_texts(self, texts: Array, by_number: bool) -> Array:
        """Where the texts may be numbers, the key -999 also stands for `-999.0`."""
        by_text = {composed(key): value for key, value in self.values.items()}
        numbers = {as_number(key): value for key, value in self.values.items() if by_number}
        numbers.pop(None, None)
        new = [by_text.get(composed(t), numbers.get(as_number(t), t)) for t in texts.tolist()]
        return np.array(new, TEXT)

    def apply(self, block: Array) -> Array:
        table = {_key_in_type(key, block.dtype): value for key, value in self.values.items()}

        def replace(values: list[Any]) -> Array:
            texts = [
                table.get(composed(value) if value == value else "nan", str(value))
                for value in values
            ]
            return cast(np.array(texts, TEXT), self._dtype(block.dtype))

        return translate(block, replace)

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        numbers = [as_number(value) for value in self.values.values()]
        if None in numbers:
            return TEXT
        new = np.array(numbers)
        if dtype.kind in "ST":
            return stored_dtype(new.dtype)
        try:
            return cast(new, dtype).dtype
        except DataprepError:
            return stored_dtype(new.dtype)


def _key_in_type(key: str, dtype: np.dtype[Any]) -> Any:
    """A key as an array of `dtype` holds it: float32 has no -999.9, only a number near it."""
    if dtype.kind in "ST" or as_number(key) is None:
        return composed(key)
    if (number := as_number(key)) != number:
        return "nan"
    return cast(np.array([number]), dtype).item() if dtype.kind == "f" else number
