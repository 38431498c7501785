"""Labels become indices."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.steps.step import Step
from dataprep.steps.values import as_number, distinct, index_of, is_missing, sorted_names, translate
from dataprep.table import Array, Field, cast

_WHOLE = np.dtype(np.int64)


class Classes(Step):
    """The step behind a source's `classes`: a value becomes its class's index."""

    names: list[str]
    numbered: bool = False
    """Whether the values are indices already."""

    @classmethod
    def of(cls, declared: Sequence[str] | None, field: Field, values: Iterable[Array]) -> Self:
        """Read `values` only if it takes that to know the names, or what numbers mean."""
        if declared is None:
            return cls(names=sorted_names(distinct(values)))
        if field.dtype.kind in "ST":
            return cls(names=list(declared))
        numbers, indices = [as_number(name) for name in declared], range(len(declared))
        if field.classes or None in numbers or numbers == list(indices):
            return cls(names=list(declared), numbered=True)
        found = distinct(values)
        named, numbered = found <= set(numbers), found <= set(indices)
        if named and numbered:
            raise DataprepError(
                f"the labels {listing(sorted(found))} could be the names of classes "
                f"{listing(declared)} or their positions. Add a `map` step, or name them in words."
            )
        return cls(names=list(declared), numbered=numbered)

    def output(self, field: Field) -> Field:
        if self.numbered and field.classes not in (None, tuple(self.names)):
            raise DataprepError(f"the input has other classes: {listing(field.classes or ())}")
        return field.replace(dtype=self._dtype(field.dtype), classes=tuple(self.names))

    def apply(self, block: Array) -> Array:
        indices = translate(block, lambda found: np.array([*map(self._index, found)], _WHOLE))
        return cast(indices, self._dtype(block.dtype))

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return dtype if dtype.kind in "iu" or (self.numbered and dtype.kind == "b") else _WHOLE

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return index_of(self.names)

    def _index(self, value: Any) -> int:
        if self.numbered and value in range(len(self.names)):
            return int(value)
        if self.numbered:
            raise DataprepError(
                f"the label {value} is not one of the {len(self.names)} classes, numbered from 0"
            )
        if value not in self._indices:
            problem = "is missing" if is_missing(value) else f"{value!r} is not a class"
            raise DataprepError(f"the label {problem}. {choices(str(value), self.names)}")
        return self._indices[value]
