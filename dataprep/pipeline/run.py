"""The one loop that runs steps: for a build, for `append` and `--like`, and for serving."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.pipeline.part import Part
from dataprep.pipeline.tasks import RECIPE, Task
from dataprep.steps import AnyStep, Context, Outcome, Step, TableStep, name_of
from dataprep.steps.step import Stage, require_sensible_size
from dataprep.table import Array, Column, Reject
from dataprep.table.rows import as_array
from dataprep.table.spiller import Spiller

Columns = Mapping[str, Column]
"""One source, in each part of the input that has it."""


class Run:
    """Some tables on their way through a list of tasks. Nothing here knows a concrete step.

    This base class runs steps that are already fitted. A subclass says how they get fitted, and
    what follows when rows are dropped or multiplied.
    """

    spiller: Spiller
    reject: Reject

    def __init__(
        self,
        parts: Mapping[str, Part],
        tasks: Iterable[Task],
        axes: Mapping[str, Sequence[str] | None],
    ) -> None:
        """`axes` has the labels that each source ends up with."""
        self.parts, self._tasks, self._axes = dict(parts), deque(tasks), axes

    def columns(self, source: str) -> Columns:
        return {name: p.table[source] for name, p in self.parts.items() if source in p.table}

    def replace(self, source: str, columns: Columns) -> None:
        for name, column in columns.items():
            self.parts[name] = self.parts[name].with_columns({source: column})

    def waiting(self, source: str) -> list[AnyStep]:
        """The steps that a source has yet to take."""
        return [task.steps[source] for task in self._tasks if source in task.steps]

    def advance(self, stage: Stage) -> set[str]:
        """Run every task that need not wait for a later stage. Returns the sources that moved."""
        deferred, blocked, moved = [], set[str](), set[str]()
        while self._tasks:
            task = self._tasks.popleft()
            sources = [name for name in task.steps if name == RECIPE or self.columns(name)]
            if blocked.isdisjoint(sources):
                steps = {name: self._settled(name, task.steps[name]) for name in sources}
                if all(step.stage <= stage for step in steps.values()):
                    self._run(task, steps)
                    moved.update(sources)
                    continue
            deferred.append(task)
            blocked.update(sources)
        self._tasks.extend(deferred)
        return moved

    def _run(self, task: Task, steps: dict[str, AnyStep]) -> None:
        for name, step in steps.items():
            with _about_source(name), _about_step(step):
                if isinstance(step, Step):
                    self._name_axes(name, step)
                steps[name] = step = self._fitted(name, step, task.steps[name])
                if isinstance(step, Step):
                    self._map(name, step)
        for name, step in list(steps.items())[:1]:
            if isinstance(step, TableStep):
                with _about_source(name):
                    by_source = {n: s for n, s in steps.items() if n and isinstance(s, TableStep)}
                    self._run_on_tables(step, by_source)

    def _map(self, source: str, step: Step) -> None:
        for name, column in self.columns(source).items():
            others = [self._as_read(name, other) for other in step.reads]
            column = self.spiller.seekable(column) if others and not column.seekable else column
            self.replace(source, {name: step.applied(column, self.reject, *others)})

    def _name_axes(self, source: str, step: Step) -> None:
        """The final labels tell a step such as `resize` which axis is which, unless a step on the
        way there moves them."""
        axes = self._axes.get(source)
        if axes and all(each.keeps_axes for each in (step, *self.waiting(source))):
            for name, column in self.columns(source).items():
                if len(axes) == len(column.field.shape) + 1 and column.field.axes != tuple(axes):
                    self.replace(source, {name: column.with_axes(tuple(axes))})

    def _run_on_tables(self, step: TableStep, sources: Mapping[str, TableStep]) -> None:
        for name in self._parts_for(step, sources):
            part = self.parts[name]
            table = {
                source: column if step.typed_rows else as_array(column, self.reject)
                for source, column in part.table.items()
            }
            neighbours = partial(self._neighbours, part, step, sources)
            as_read = partial(self._as_read, name)
            context = Context(name, sources, self.spiller, neighbours, as_read, part.borrowed)
            with about(name_of(step)):
                outcome = step.run(table, context)
                for source, column in outcome.columns.items():
                    require_sensible_size(column.field, table.get(source, column).field)
                self._follow(name, step, outcome)

    def _as_read(self, part: str, name: str) -> Column:
        """A source before its steps; or as it is, if the recipe's own steps made it."""
        table, input = self.parts[part].table, self.parts[part].input
        if name in input.sources or name in input.named:
            return as_array(self.parts[part].as_read(name, self.spiller), self.reject)
        if name not in table:
            raise DataprepError(f"it also needs the source '{name}', which {part} lacks")
        return self.spiller.seekable(as_array(table[name], self.reject))

    def _settled(self, source: str, step: AnyStep) -> AnyStep:
        """The step, with the defaults that its source's field decides. They may change its
        stage."""
        return step

    def _fitted(self, source: str, step: AnyStep, declared: AnyStep) -> AnyStep:
        return step

    def _parts_for(self, step: TableStep, sources: Mapping[str, TableStep]) -> list[str]:
        return list(self.parts)

    def _neighbours(self, part: Part, step: TableStep, sources: Mapping[str, TableStep]) -> Array:
        return np.ones(part.rows - 1, bool)

    def _follow(self, part: str, step: TableStep, outcome: Outcome) -> None:
        self.parts[part] = self.parts[part].after(outcome, self.spiller)


def _about_source(name: str) -> AbstractContextManager[None]:
    return about(f"source '{name}'") if name else nullcontext()


def _about_step(step: AnyStep) -> AbstractContextManager[None]:
    """Name the step in errors, unless users do not see it as a step, as with `dtype`."""
    return about(name_of(step)) if step.recorded else nullcontext()
