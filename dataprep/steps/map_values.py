"""The `map` step."""

from typing import Any

import numpy as np
from pydantic import model_validator

from dataprep.errors import DataprepError
from dataprep.steps.step import Step
from dataprep.steps.values import as_number, translate
from dataprep.table import TEXT, Array, Field, cast


class MapValues(Step):
    """Replace the listed values, and keep the others."""

    values: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        return given if isinstance(given, cls) else {"values": given}

    def output(self, field: Field) -> Field:
        if field.dtype.kind not in "ST" and None in map(as_number, self.values):
            raise DataprepError(f"the examples are {field}, so the values to map must be numbers")
        return field.replace(dtype=self._dtype(field.dtype), classes=None)

    def apply(self, block: Array) -> Array:
        text = block.dtype.kind in "ST"
        table = {key if text else as_number(key): value for key, value in self.values.items()}
        return translate(
            block,
            lambda found: cast(
                np.array([table.get(value, str(value)) for value in found], TEXT),
                self._dtype(block.dtype),
            ),
        )

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        numbers = [as_number(value) for value in self.values.values()]
        if None in numbers:
            return TEXT
        new = np.array(numbers)
        if dtype.kind in "ST":
            return new.dtype
        try:
            return cast(new, dtype).dtype
        except DataprepError:
            return new.dtype
