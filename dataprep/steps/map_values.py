"""The `map` step."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import model_serializer, model_validator

from dataprep.errors import DataprepError, listing
from dataprep.steps.cells import Cells, as_numbers, as_text
from dataprep.steps.columns import EncodingStep
from dataprep.steps.values import as_number, clashing, composed, translate
from dataprep.table import TEXT, Array, Field, cast
from dataprep.table.field import stored_dtype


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
    def takes_words(self) -> bool:
        return self.columns is not None

    @property
    def _gives_numbers(self) -> bool:
        return None not in map(as_number, self.values.values())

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

    def row_output(self, field: Field) -> Field:
        if not field.text:
            return super().row_output(field) if self.encodes else self.whole_output(field)
        self.chosen(field)
        return field.replace(dtype=self.row_dtype(field) if self.encodes else TEXT, classes=None)

    def edit(self, chosen: Sequence[int], cells: Cells) -> Cells:
        return cells.replacing({c: self._of_column(cells[c])[..., np.newaxis] for c in chosen})

    def _of_column(self, values: Array) -> Array:
        """In a row of text, the key -999 also stands for the cell `-999.0`."""
        spellings = {composed(key): value for key, value in self.values.items()}
        numbers = {as_number(key): value for key, value in self.values.items()}
        numbers.pop(None, None)
        if values.dtype.kind != "T" and len(numbers) == len(self.values):
            return self.apply(values)

        def replace(found: list[str]) -> Array:
            spelt = [spellings.get(composed(v), numbers.get(as_number(v), v)) for v in found]
            text = np.array(spelt, TEXT)
            return as_numbers(text) if self.encodes and not self.keep_words else text

        return translate(as_text(values), replace)

    def apply(self, block: Array) -> Array:
        table = {_as_found(key, block.dtype): value for key, value in self.values.items()}

        def replace(found: list[Any]) -> Array:
            spelt = [
                table.get(composed(value) if value == value else "nan", str(value))
                for value in found
            ]
            return cast(np.array(spelt, TEXT), self._dtype(block.dtype))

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


def _as_found(key: str, dtype: np.dtype[Any]) -> Any:
    """A key as an array of `dtype` holds it: float32 has no -999.9, only a number near it."""
    if dtype.kind in "ST":
        return composed(key)
    if (number := as_number(key)) != number:
        return "nan"
    return cast(np.array([number]), dtype).item() if dtype.kind == "f" else number
