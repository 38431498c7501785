"""Labels become indices."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError, choices, listing, warn
from dataprep.steps.step import Step
from dataprep.steps.values import (
    as_number,
    clashing,
    composed,
    distinct,
    index_of,
    is_missing,
    sorted_names,
    translate,
)
from dataprep.table import Array, Column, Field, Reject, cast

_WHOLE = np.dtype(np.int64)
_TRUTHS = {"false": 0, "no": 0, "true": 1, "yes": 1}


def could_be_labels(names: Sequence[str]) -> bool:
    """Whether a number could mean the class that it names, and another at that position."""
    return any(as_number(name) not in (None, at) for at, name in enumerate(names))


def _are_truths(names: Sequence[str]) -> bool:
    return all(name.lower() in _TRUTHS for name in names)


class RequireLabel(Step):
    """Finds missing labels while they can still be skipped, before the classes are known."""

    def output(self, field: Field) -> Field:
        return field

    def apply(self, block: Array) -> Array:
        if (block == "" if block.dtype.kind == "T" else block != block).any():
            raise DataprepError("the label is missing")
        return block


class Classes(Step):
    """The step behind a source's `classes`: a value becomes its class's index."""

    keeps_axes = True
    names: list[str]
    numbered: bool | None = False
    """Whether the values are indices already. None leaves it to the values to show."""
    ignore: int | None = None
    """A mask's label that is no class, and stays as it is."""

    @classmethod
    def of(cls, declared: Sequence[str] | None, field: Field, values: Iterable[Array]) -> Self:
        """Read `values` only if it takes that to know the names, or what numbers mean."""
        if declared is None:
            return cls._learn(distinct(values))
        names = list(declared)
        if field.dtype.kind in "ST" or (field.dtype.kind == "b" and _are_truths(names)):
            return cls(names=names)
        if field.classes or not could_be_labels(names):
            return cls(names=names, numbered=True)
        if clash := clashing(names):
            raise DataprepError(f"the labels are numbers, so {' and '.join(clash)} are one class")
        found = distinct(values)
        named, numbered = found <= index_of(names).keys(), found <= set(range(len(names)))
        if named and numbered:
            raise DataprepError(
                f"the labels {listing(sorted(found))} could be the names of classes "
                f"{listing(names)} or their positions. Add a `map` step, or name them in words."
            )
        return cls(names=names, numbered=numbered)

    @classmethod
    def _learn(cls, found: set[Any]) -> Self:
        names = sorted_names(found)
        if fraction := min((v for v in found if isinstance(v, float) and v % 1), default=0):
            warn(
                f"labels such as {fraction} were read as numbers, so {fraction}0 would be the same "
                "class. If they are codes that differ so, list them in `classes`."
            )
        folded: dict[str, str] = {}
        for name in names:
            if (other := folded.setdefault(name.strip().casefold(), name)) != name:
                warn(f"'{other}' and '{name}' are two classes. A `map` step can make them one.")
                break
        return cls(names=names)

    def on(self, column: Column, reject: Reject) -> Column:
        if self.numbered is None:
            return self.of(self.names, column.field, column.blocks()).on(column, reject)
        return super().on(column, reject)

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
        truths = _are_truths(self.names)
        by_truth = {_TRUTHS[name.lower()]: at for at, name in enumerate(self.names) if truths}
        return index_of(self.names) | by_truth

    def _index(self, value: Any) -> int:
        if self.numbered and (value in range(len(self.names)) or value == self.ignore):
            return int(value)
        if self.numbered:
            raise DataprepError(
                f"the label {value} is not one of the {len(self.names)} classes, numbered from 0"
            )
        value = value if value in self._indices else composed(value)
        if value not in self._indices:
            problem = "is missing" if is_missing(value) else f"{value!r} is not a class"
            raise DataprepError(f"the label {problem}. {choices(str(value), self.names)}")
        return self._indices[value]
