"""Labels become indices."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.steps.step import Setting, Stage, Step
from dataprep.steps.training import Training
from dataprep.steps.values import (
    Names,
    as_number,
    clashing,
    distinct,
    index_of,
    is_missing,
    sorted_names,
    translate,
    two_spellings,
    union,
)
from dataprep.table import Array, Bad, Column, Field, Mapped, Reject, cast
from dataprep.table.blocks import with_bad, without_bad

_WHOLE = np.dtype(np.int64)
_TRUTHS = {"false": 0, "no": 0, "true": 1, "yes": 1}
_NO_CLASS = np.iinfo(_WHOLE).min


def could_be_labels(names: Sequence[str]) -> bool:
    """Whether a number could mean the class that it names, and another at that position."""
    return any(as_number(name) not in (None, at) for at, name in enumerate(names))


class RequireLabel(Step):
    """Finds missing labels before any classes are learnt, so that their rows add none."""

    implied = keeps_axes = True
    recorded = False

    @property
    def stage(self) -> Stage:
        return Stage.ASSEMBLED

    def output(self, field: Field) -> Field:
        return field

    def apply(self, block: Array) -> Array:
        missing = block == "" if block.dtype.kind == "T" else block != block
        rows = np.flatnonzero(missing.reshape(len(block), -1).any(axis=1)).tolist()
        return with_bad(block, dict.fromkeys(rows, "the label is missing"), Bad)


class Classes(Step):
    """The step behind a source's `classes`: a value becomes its class's index."""

    implied = keeps_axes = True
    names: list[str] = []
    """Empty until `auto` has found them."""
    numbered: bool | None = False
    """Whether the values are indices already. None leaves it to the values to show."""
    ignore: int | None = None
    """A label that is no class, and stays as it is: in a mask, or among the tags of tokens."""

    @property
    def must_learn(self) -> bool:
        return not self.names

    @property
    def stage(self) -> Stage:
        """Examples that are about to be skipped must not add classes."""
        return Stage.SCREENED if self.must_learn else Stage.ASSEMBLED

    def known_texts(self, field: Field) -> Mapping[int, Sequence[str]]:
        return dict.fromkeys(range(len(field.columns or "x")), self.names)

    def in_setting(self, field: Field, setting: Setting) -> Self:
        """`auto` takes the input's classes, or else the other dataset's, and then interprets
        numbers as that dataset did."""
        other = next((step for step in setting.other_steps if isinstance(step, type(self))), None)
        names = self.names or list(field.classes or setting.other_classes or ())
        if self.numbered or not names:
            return self
        if other and other.names == names and other.numbered is not None:
            read = setting.other_read
            if self.must_learn or (read is not None and read.text == field.text):
                return other.model_copy(update={"numbered": other.numbered and not field.text})
        by_name = self.must_learn and field.classes is None and other is None
        return self.model_copy(update={"names": names, "numbered": False if by_name else None})

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """Decide whether numbers are class names or indices, reading the values only if needed."""
        if self.numbered is not None or self.must_learn:
            return self
        field, names = columns[0].field, self.names
        if field.dtype.kind in "ST" or (field.dtype.kind == "b" and self._are_truths):
            return self.model_copy(update={"numbered": False})
        if field.classes or not could_be_labels(names):
            return self.model_copy(update={"numbered": True})
        if clash := clashing(names):
            raise DataprepError(f"the labels are numbers, so {' and '.join(clash)} are one class")
        labels = distinct(without_bad(b, c.field) for c in columns for b in c.blocks())
        labels -= self._ignored
        named, numbered = labels <= index_of(names).keys(), labels <= set(range(len(names)))
        if named and numbered:
            raise DataprepError(
                f"the labels {listing(sorted(labels))} could be the names of classes "
                f"{listing(names)} or their positions. Add a `map` step, or name them in words."
            )
        return self.model_copy(update={"numbered": numbered})

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        classes = sorted_names(
            training.summary(lambda block: distinct([block]), union) - self._ignored
        )
        if pair := two_spellings(classes):
            raise DataprepError(
                f"{pair[0]} and {pair[1]} may be one class. If so, give the source the step "
                f"`map: {{{pair[0]}: {pair[1]}}}`. If not, list the classes in `classes`."
            )
        return type(self)(names=classes, ignore=self.ignore)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        if self.numbered is None:
            return self.suited_to([column]).on(column, reject)
        field = self.output(column.field)
        named_as = column.field.classes if self.numbered else None
        apply = partial(self.apply, named_as=None if named_as == field.classes else named_as)
        return Mapped(column, apply, field, reject)

    def output(self, field: Field) -> Field:
        return field.replace(dtype=self._dtype(field.dtype), classes=self._classes)

    def apply(self, block: Array, named_as: Sequence[str] | None = None) -> Array:
        """`named_as` has the classes that the numbers in `block` stand for, if those are others."""

        def name_of(value: Any) -> Any:
            return named_as[int(value)] if named_as and value in range(len(named_as)) else value

        def index(value: Any) -> int:
            name = name_of(value)
            if self.ignore is not None and value in self._ignored:
                return self.ignore
            if self.numbered and not isinstance(name, str):
                known = not named_as and value in range(len(self.names))
                return int(value) if known else _NO_CLASS
            place = self._lookup.find(name)
            return _NO_CLASS if place is None else place

        indices = translate(block, lambda values: np.array([*map(index, values)], _WHOLE))
        unknown, reasons = (indices == _NO_CLASS).reshape(len(block), -1), {}
        for row in np.flatnonzero(unknown.any(axis=1)).tolist():
            (value,) = block[row : row + 1].ravel()[unknown[row]][:1].tolist()
            reasons[row] = self._explain(name_of(value))
        labels = np.where(indices == _NO_CLASS, 0, indices) if reasons else indices
        return with_bad(cast(labels, self._dtype(block.dtype)), reasons, Bad)

    def _explain(self, value: Any) -> str:
        if self.numbered and not isinstance(value, str):
            return f"the label {value} is not one of the {len(self.names)} classes, numbered from 0"
        problem = "is missing" if is_missing(value) else f"{value!r} is not a class"
        return f"the label {problem}. {self._lookup.advice(value)}"

    def _dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return dtype if dtype.kind in "iu" or (self.numbered and dtype.kind == "b") else _WHOLE

    @property
    def _ignored(self) -> set[Any]:
        """`ignore` as a number and as text, since tags may be words."""
        return set() if self.ignore is None else {self.ignore, str(self.ignore)}

    @property
    def _are_truths(self) -> bool:
        return all(name.lower() in _TRUTHS for name in self.names)

    @cached_property
    def _classes(self) -> tuple[str, ...]:
        return tuple(self.names)

    @cached_property
    def _lookup(self) -> Names:
        lookup = Names(self.names)
        if self._are_truths:
            lookup.places |= {_TRUTHS[name.lower()]: at for at, name in enumerate(self.names)}
        return lookup
