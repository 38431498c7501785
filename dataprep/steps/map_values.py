"""The `map` step."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import model_serializer, model_validator

from dataprep.errors import DataprepError, listing
from dataprep.steps.step import Step
from dataprep.steps.values import as_number, clashing, composed, translate
from dataprep.table import TEXT, Array, Field, cast
from dataprep.table.field import stored_dtype


class MapValues(Step):
    """Replace the listed values, and keep the others."""

    keeps_axes = True
    values: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        # Release 1 stored the step as {"values": {...}}, and a value is never a map.
        stored = isinstance(given, Mapping) and isinstance(given.get("values"), Mapping)
        return given if stored else {"values": given}

    @model_serializer
    def _as_stored(self) -> dict[str, str]:
        return self.values

    def to_floats(self) -> Self:
        """The same map, for a source of floats: text that it keeps may then be fractions."""
        whole = {k: f"{v}.0" for k, v in self.values.items() if isinstance(as_number(v), int)}
        return self.model_copy(update={"values": self.values | whole})

    def output(self, field: Field) -> Field:
        if field.dtype.kind not in "ST":
            if None in map(as_number, self.values):
                raise DataprepError(f"the examples are {field}, so the keys must be numbers")
            if clash := clashing(self.values):
                raise DataprepError(f"the examples are {field}, so {listing(clash)} are one key")
        return field.replace(dtype=self._dtype(field.dtype), classes=None)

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
