"""Fits one source's steps, classes, shape and type, as far as each stage of a build allows."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.files import human_size
from dataprep.pipeline.final_form import final_form
from dataprep.pipeline.fitted import FittedSource
from dataprep.recipe.sources import Computed, Except, SourceSpec, spell_step
from dataprep.steps import AnyStep, MapValues, OneHot, Step, TableStep, name_of
from dataprep.steps.cells import cells_of
from dataprep.steps.classes import Classes, RequireLabel
from dataprep.steps.columns import ColumnStep, EncodingStep
from dataprep.steps.geometry.objects import Renumber
from dataprep.steps.multi_hot import MultiHot
from dataprep.steps.standardise import Standardise
from dataprep.table import Array, Bad, Column, Field, Reject
from dataprep.table.blocks import without_bad

Columns = Mapping[str, Column]
"""One source, in each part of the input that has it."""

Waiting = AnyStep | Literal["classes", "shape and type"]

_MOST_EXAMPLE_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Stage:
    """What the build can offer a source at some point."""

    reject: Reject
    threads: int = 1
    final: bool = True
    """Whether a source may take its classes, shape and type: not before the recipe's `steps`."""
    training: Callable[[Columns], Iterable[Column]] | None = None
    """Picks the training split's rows, once there are splits."""
    as_read: Callable[[str], Columns] | None = None
    """Gives the present rows of any source as they were read, for a step's `group`."""
    seekable: Callable[[Column], Column] = lambda column: column


@dataclass(frozen=True)
class SourceFit:
    """How far one source has come."""

    name: str
    spec: SourceSpec
    known: FittedSource | None
    """The same source in another dataset, whose classes and figures then hold here too."""
    waiting: tuple[Waiting, ...]
    fits_float32: bool
    """Whether the values that the steps began with did."""
    done: tuple[AnyStep, ...] = ()
    learned: tuple[Mapping[str, Any], ...] = ()

    @classmethod
    def start(
        cls, name: str, spec: SourceSpec, columns: Columns, known: FittedSource | None = None
    ) -> "SourceFit":
        waiting: list[Waiting] = [*spec.steps, "shape and type"]
        if spec.classes is not None:
            waiting.insert(classes_position(spec.steps), "classes")
        return cls(name, spec, known, tuple(waiting), fit_float32(columns))

    @property
    def table_step(self) -> TableStep | None:
        """The table step that it has come to, which only the whole build can run."""
        return next((step for step in self.waiting[:1] if isinstance(step, TableStep)), None)

    def past(self, step: AnyStep) -> "SourceFit":
        return replace(self, waiting=self.waiting[1:], done=(*self.done, step))

    def advance(self, columns: Columns, stage: Stage) -> tuple["SourceFit", Columns]:
        """Apply the waiting steps, up to the first that needs more than the stage offers."""
        fit = self
        with about(f"source '{self.name}'"):
            while fit.waiting and fit.table_step is None:
                if isinstance(fit.waiting[0], str) and not stage.final:
                    break
                if fit.waiting[0] == "shape and type":
                    form = fit.spec, fit.learned, fit.fits_float32
                    return replace(fit, waiting=()), final_form(columns, *form, stage.reject)
                if fit.waiting[0] == "classes" and fit._must_wait_for_classes(columns, stage):
                    return fit, {p: RequireLabel().on(c, stage.reject) for p, c in columns.items()}
                step = fit._next_step(columns, stage)
                if step.must_learn and stage.training is None:
                    break
                with about(name_of(step)):
                    step = step.suited_to(list(columns.values()))
                    if step.must_learn:
                        step = fit._learn(step, columns, stage)
                        fit = replace(fit, learned=(*fit.learned, spell_step(step)))
                    later = [each for each in fit.waiting if not isinstance(each, str)]
                    options = stage.reject, fit.spec.axes, later
                    if groups := _groups(step, columns, stage):
                        columns = {p: stage.seekable(c) for p, c in columns.items()}
                    columns = {
                        p: apply_step(step, c, *options, groups.get(p)) for p, c in columns.items()
                    }
                fit = fit.past(step)
        return fit, columns

    def _must_wait_for_classes(self, columns: Columns, stage: Stage) -> bool:
        """Examples that are about to be skipped must not add classes."""
        return stage.reject is Bad and self._class_names(_field(columns)) is None

    def _class_names(self, field: Field) -> Sequence[str] | None:
        if isinstance(self.spec.classes, list):
            return self.spec.classes
        return field.classes or (self.known.stored.classes if self.known else None)

    def _next_step(self, columns: Columns, stage: Stage) -> Step:
        """With what the examples' type and classes settle about it."""
        step, field = self.waiting[0], _field(columns)
        if not isinstance(step, Step):
            return self._classes(field, _blocks(columns.values(), stage.threads))
        if isinstance(step, OneHot | MultiHot) and step.must_learn and field.classes:
            return step.model_copy(update={"size": len(field.classes)})
        if isinstance(step, Renumber):
            known = self.known.stored.classes if self.known else None
            return step.between(field.classes, step.wanted or known)
        if isinstance(step, ColumnStep):
            step = self._settle_columns(step, field)
        floats = (self.spec.dtype or "").startswith("float")
        return step.to_floats() if isinstance(step, MapValues) and floats and field.text else step

    def _settle_columns(self, step: ColumnStep, field: Field) -> ColumnStep:
        """With what the rest of the source's recipe says about its row."""
        if isinstance(step, EncodingStep) and step.encodes and field.text and field.shape:
            later = [s for s in self.waiting[1:] if isinstance(s, EncodingStep) and s.encodes]
            if later or (self.spec.dtype == "str" and not isinstance(step, OneHot)):
                step = step.model_copy(update={"keep_words": True})
        selected = self._selected(field)
        if step.columns and field.shape[-1:] == (len(selected),) and not isinstance(step, OneHot):
            # After `select: [3, 5]`, the column 5 is the second, as it is for `one_hot`.
            places = {item: str(at) for at, item in enumerate(selected) if item.isdigit()}
            step = step.model_copy(update={"columns": [places.get(c, c) for c in step.columns]})
        return step

    def _selected(self, field: Field) -> list[str]:
        """What the source's `select` calls each column."""
        select = self.spec.select if isinstance(self.spec.select, list) else []
        if any(isinstance(each, Except) for each in [self.spec.select, *select]):
            return list(field.columns or ())
        return [each.expr if isinstance(each, Computed) else str(each) for each in select]

    def _classes(self, field: Field, labels: Iterable[Array]) -> Classes:
        names, known = self._class_names(field), self.known and self.known.classes
        if self.spec.kind == "mask" and isinstance(self.spec.classes, list):
            return Classes(names=self.spec.classes, numbered=True, ignore=self.spec.ignore)
        if self.spec.classes == "auto" and field.classes is None and names and not known:
            return Classes(names=list(names))  # As `auto` reads values: by name.
        if known and known.names == list(names or ()) and known.numbered is not None:
            read = self.known.read if self.known else None
            if self.spec.classes == "auto" or (read is not None and read.text == field.text):
                return known.model_copy(update={"numbered": known.numbered and not field.text})
        return Classes.of(names, field, labels)

    def _learn(self, step: Step, columns: Columns, stage: Stage) -> Step:
        if self.known is not None:
            return self._recall(step, self.known)
        assert stage.training is not None
        if not (training := list(stage.training(columns))):
            raise DataprepError("the training split does not have this source")
        field, threads = training[0].field, stage.threads
        names = self._selected(field)
        if isinstance(step, Standardise) and (groups := _groups(step, columns, stage)):
            return step.learn_by_group(training, list(stage.training(groups)), threads)
        if isinstance(step, ColumnStep) and step.by_column(field):
            return step.learn_columns(field, partial(cells_of, training, threads), names)
        return step.learn(field, partial(_blocks, training, threads), names)

    def _recall(self, step: Step, known: FittedSource) -> Step:
        """The step with the other dataset's figures, and otherwise with its own options."""
        earlier = sum(each.must_learn for each in self.spec.steps[: self.position])
        for declared, fitted in known.learnt[earlier : earlier + 1]:
            if isinstance(fitted, type(step)):
                figures = {key for key, value in fitted if value != getattr(declared, key)}
                own = {key: getattr(step, key) for key in step.model_fields_set - figures}
                return fitted.model_copy(update=own)
        raise DataprepError("the dataset was built without this step, so it has no figures for it")

    @property
    def position(self) -> int:
        """Of the next step, among the declared ones."""
        return sum(not isinstance(step, Classes) for step in self.done)


def apply_step(
    step: Step,
    column: Column,
    reject: Reject,
    axes: Sequence[str] | None,
    later: Sequence[AnyStep],
    group: Column | None = None,
) -> Column:
    """The source's final `axes` tell a step such as `resize` which is which, unless that step or
    a `later` one moves them."""
    if axes and len(axes) == len(column.field.shape) + 1 and all(s.keeps_axes for s in later):
        column = column.with_axes(tuple(axes))
    if isinstance(step, Standardise) and step.group is not None:
        if group is None:
            raise DataprepError(f"it also needs the source '{step.group}', which is its `group`")
        result = step.on_groups(column, group, reject)
    else:
        result = step.on(column, reject)
    require_sensible_size(result.field, column.field)
    return result


def classes_position(steps: Sequence[AnyStep]) -> int:
    """Classes come after all of a source's steps, unless `one_hot` needs them sooner."""
    return next((at for at, step in enumerate(steps) if isinstance(step, OneHot)), len(steps))


def _groups(step: Step, columns: Columns, stage: Stage) -> Columns:
    """The source that the step names as its `group`, in the parts of `columns`."""
    if not isinstance(step, Standardise) or step.group is None or stage.as_read is None:
        return {}
    groups = stage.as_read(step.group)
    if lacking := [part for part in columns if part not in groups]:
        raise DataprepError(f"the split '{lacking[0]}' has no source '{step.group}' to group by")
    return {part: groups[part] for part in columns}


def fit_float32(columns: Columns) -> bool:
    return all(np.can_cast(column.field.dtype, np.float32) for column in columns.values())


def require_sensible_size(after: Field, before: Field) -> None:
    values, earlier = (math.prod(n or 1 for n in each.shape) for each in (after, before))
    if values > earlier and (size := values * after.dtype.itemsize) > _MOST_EXAMPLE_BYTES:
        raise DataprepError(
            f"it would make examples of {after}, at {human_size(size)} each. A step may enlarge "
            f"examples up to {human_size(_MOST_EXAMPLE_BYTES)}."
        )


def _field(columns: Columns) -> Field:
    return next(iter(columns.values())).field


def _blocks(columns: Iterable[Column], threads: int) -> Iterator[Array]:
    for column in columns:
        yield from (without_bad(block, column.field) for block in column.blocks(threads))
