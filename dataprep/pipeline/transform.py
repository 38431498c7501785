"""Takes one source through its steps, classes, shape and type."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, warn
from dataprep.recipe.sources import SourceSpec, parse_step, spell_step
from dataprep.steps import MapValues, OneHot, Step, Window, name_of
from dataprep.steps.classes import Classes, Labelled
from dataprep.steps.conform import conform, dtype_named
from dataprep.steps.values import all_numbers
from dataprep.table import Array, Bad, Column, Field, Reject, Rows, fail
from dataprep.table.blocks import without_bad
from dataprep.table.combine import alike

Runs = Iterable[tuple[str, Rows]]
"""Rows of some parts."""


class Transform:
    """`start` runs the steps up to the first that needs the splits, and `finish` runs the rest.

    `known` is the source's field in a dataset that is being appended to. Its classes, and what
    its steps learnt, then hold for the new rows too.
    """

    def __init__(
        self,
        name: str,
        source: SourceSpec,
        columns: dict[str, Column],
        threads: int,
        known: Field | None = None,
    ) -> None:
        self.name = name
        self.columns = columns
        """The source as it stands, by part."""
        self.window = next((step for step in source.steps if isinstance(step, Window)), None)
        self._source, self._threads, self._known = source, threads, known
        self._modest = all(np.can_cast(c.field.dtype, np.float32) for c in columns.values())
        self._learned: list[Mapping[str, Any]] = []
        # None stands for the classes, which come last unless a one-hot step needs them sooner.
        self._waiting: list[Step | None] = list(source.steps)
        if source.classes is not None:
            hot = (at for at, step in enumerate(source.steps) if isinstance(step, OneHot))
            self._waiting.insert(next(hot, len(self._waiting)), None)

    @property
    def pending(self) -> bool:
        return bool(self._waiting)

    def start(self, reject: Reject) -> None:
        with about(f"source '{self.name}'"):
            while self._waiting:
                if self._waiting[0] is None and reject is Bad and self._class_names is None:
                    # Examples that are about to be skipped must not add classes.
                    self.columns = {p: Labelled().on(c, reject) for p, c in self.columns.items()}
                    return
                step = self._next(self.columns.values())
                if step.must_learn or step is self.window:
                    return
                self._apply(step, reject)
            self._conform(reject)

    def finish(self, rows: Callable[[bool], Runs], training: Callable[[bool], Runs]) -> None:
        """Both functions give rows; or, if asked, the rows at which windows start."""
        with about(f"source '{self.name}'"):
            while self._waiting:
                step = self._next(self._picked(rows))
                if step.must_learn:
                    step = self._learn(step, self._picked(training))
                self._apply(step, fail)
            self._conform(fail)

    def _picked(self, runs: Callable[[bool], Runs]) -> Iterator[Column]:
        for part, rows in runs(self.window is not None and self.window not in self._waiting):
            if part in self.columns:
                yield self.columns[part].pick(rows)

    @property
    def _class_names(self) -> Sequence[str] | None:
        if isinstance(self._source.classes, list):
            return self._source.classes
        return self._field.classes or (self._known.classes if self._known else None)

    @property
    def _field(self) -> Field:
        return next(iter(self.columns.values())).field

    def _next(self, labels: Iterable[Column]) -> Step:
        step, classes = self._waiting[0], self._field.classes
        if step is None:
            names = self._class_names
            if self._source.classes == "auto" and classes is None and names:
                return Classes(names=list(names))  # As `auto` read the values before: by name.
            return Classes.of(names, self._field, self._values(labels))
        if isinstance(step, OneHot) and step.must_learn and classes:
            return step.model_copy(update={"size": len(classes)})
        floats = (self._source.dtype or "").startswith("float")
        return (
            step.to_floats()
            if isinstance(step, MapValues) and floats and self._field.text
            else step
        )

    def _apply(self, step: Step, reject: Reject) -> None:
        self._waiting.pop(0)
        with about(name_of(step)):
            self.columns = {part: step.on(column, reject) for part, column in self.columns.items()}

    def _learn(self, step: Step, training: Iterable[Column]) -> Step:
        with about(name_of(step)):
            if self._known is None:
                if not (picked := list(training)):
                    raise DataprepError("the training split does not have this source")
                names = self._source.select if isinstance(self._source.select, list) else []
                step = step.learn(picked[0].field, lambda: self._values(picked), names)
            elif len(self._known.learned) > len(self._learned):
                step = parse_step(self._known.learned[len(self._learned)])
            else:
                raise DataprepError("the dataset was built without this step")
        self._learned.append(spell_step(step))
        return step

    def _values(self, columns: Iterable[Column]) -> Iterator[Array]:
        for column in columns:
            yield from (without_bad(block, column.field) for block in column.blocks(self._threads))

    def _conform(self, reject: Reject) -> None:
        source, before = self._source, self._field
        declared: dict[str, Any] = {"learned": tuple(self._learned) or before.learned}
        if source.shape is not None:
            declared |= {"shape": tuple(source.shape), "measured": True}
        if source.axes is not None or declared.get("shape", before.shape) != before.shape:
            declared["axes"] = source.axes and tuple(source.axes)
        columns = alike(
            [
                conform(each, each.field.replace(dtype=self._dtype(each.field), **declared), reject)
                for each in self.columns.values()
            ]
        )
        field = columns[0].field
        if not field.measured:
            # Nothing says that the first example has the right size, so a misfit is not skipped.
            shape = _first_shape(columns[0]) if field.ragged else field.shape
            columns = [conform(c, field.replace(shape=shape, measured=True), fail) for c in columns]
        if field.text and field.shape and source.dtype is None:
            _warn_of_numbers_as_text(self.name, columns[0])
        self.columns = dict(zip(self.columns, columns, strict=True))

    def _dtype(self, field: Field) -> np.dtype[Any]:
        if self._source.dtype is not None:
            return dtype_named(self._source.dtype)
        # Steps compute in float64, which is more than pixels or float32 values had to give.
        narrow = self._modest and field.dtype == np.float64
        return np.dtype(np.float32) if narrow else field.dtype


def _warn_of_numbers_as_text(name: str, column: Column) -> None:
    block = without_bad(next(column.blocks()), column.field)[:1000]
    numeric = (
        [all_numbers(values) for values in block.reshape(len(block), -1).T] if block.size else []
    )
    if any(numeric) and not all(numeric):
        warn(
            f"source '{name}' is stored as text, numbers too, since its column "
            f"{numeric.index(False)} (from 0) holds words. A `one_hot` or `map` step turns words "
            "into numbers; `dtype: str` keeps the text without this warning."
        )


def _first_shape(column: Column) -> tuple[int, ...]:
    for row in range(column.rows):
        (example,) = next(column.read(range(row, row + 1)))
        if not isinstance(example, Bad):
            return tuple(example.shape)
    raise DataprepError(f"every example is bad. The last: {example.reason}")
