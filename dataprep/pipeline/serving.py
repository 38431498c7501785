"""Runs a fitted pipeline on new rows, each of which gets exactly one result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.inputs.input_table import InputTable
from dataprep.pipeline.fitted import FittedSource, Pipeline
from dataprep.pipeline.part import Part
from dataprep.pipeline.run import Run
from dataprep.recipe.code import name_of_function
from dataprep.steps import AnyStep, Outcome, Step, TableStep, name_of
from dataprep.steps.step import Stage
from dataprep.steps.user_code import Given
from dataprep.store.encoded import decoded
from dataprep.table import Column, InMemory, Table, Workspace, fail, stack
from dataprep.table.blocks import indices
from dataprep.table.combine import Described
from dataprep.table.reconcile import alike
from dataprep.table.spiller import Spiller

Function = Callable[[Any], Any]
_BATCH = "the batch"


def with_functions(
    pipeline: Pipeline, functions: Function | Iterable[Function] | Mapping[str, Function]
) -> Pipeline:
    """The pipeline with the user's functions in the steps that call them."""
    if not isinstance(functions, Mapping):
        listed = [functions] if callable(functions) else list(functions)
        names = [*pipeline.code] if len(listed) == len(pipeline.code) == 1 else None
        functions = dict(zip(names or map(name_of_function, listed), listed, strict=True))
    unused = set(functions)

    def bind(step: AnyStep) -> AnyStep:
        label = step.calls
        for key in (label, label.rpartition(":")[2]) if label else ():
            if key in functions:
                unused.discard(key)
                return step.with_function(Given(label, functions[key]))
        return step

    sources = {n: replace(s, steps=tuple(map(bind, s.steps))) for n, s in pipeline.sources.items()}
    bound = replace(pipeline, sources=sources, steps=tuple(map(bind, pipeline.steps)))
    if unused:
        used = listing(pipeline.code) or "none"
        raise DataprepError(
            f"it used no function called {listing(sorted(unused))}. It used {used}."
        )
    return bound


def served(pipeline: Pipeline, table: Table, workspace: Callable[[], Workspace]) -> Table:
    """The written sources that `table` is enough for, as `load` would give them."""
    sources = dict(table)
    for name in table:
        for step in pipeline.sources[name].first_steps:
            assert isinstance(step, Step)
            with about(f"source '{name}'"):
                sources[name] = step.applied(sources[name], fail)
        sources[name] = _as_in_mixture(pipeline.sources[name], sources[name])
    run = _Serving(pipeline, sources, workspace)
    run.advance(Stage.SPLIT)
    run.advance(Stage.STORED)
    written = {name for name, source in pipeline.sources.items() if source.written}
    return {name: decoded(c) for name, c in run.parts[_BATCH].table.items() if name in written}


def _as_in_mixture(source: FittedSource, column: Column) -> Column:
    """With the names, types and classes that a later item got beside the others. A chat template
    needs the item's own names of columns."""
    field = source.mixed_into
    if field is None or (source.declared and source.declared[0].parse_as == "json"):
        return column
    _, column = alike([InMemory(stack([], field), field), column])
    return Described(column, column.field.replace(columns=field.columns))


class _Serving(Run):
    def __init__(
        self, pipeline: Pipeline, table: Table, workspace: Callable[[], Workspace]
    ) -> None:
        axes = {name: source.stored.decoded.axes for name, source in pipeline.sources.items()}
        super().__init__({_BATCH: Part.of(InputTable(table))}, pipeline.tasks, axes)
        self._workspace, self.reject = workspace, fail

    @cached_property
    def spiller(self) -> Spiller:  # type: ignore[override]
        """Most requests need no temporary files."""
        return Spiller(self._workspace())

    def _as_read(self, part: str, name: str) -> Column:
        sources = self.parts[part].input.sources
        plain = name in sources and not sources[name].field.types
        return sources[name] if plain else super()._as_read(part, name)

    def _parts_for(self, step: TableStep, sources: Mapping[str, TableStep]) -> list[str]:
        if step.training_only:
            return []
        if not step.keeps_rows:
            raise DataprepError(
                f"its {name_of(step)} step changes the number of rows, so a new row cannot be "
                "prepared on its own. Leave it out of the batch."
            )
        return [_BATCH]

    def _follow(self, part: str, step: TableStep, outcome: Outcome) -> None:
        rows = self.parts[part].rows
        if not np.array_equal(indices(outcome.origins), np.arange(rows)):
            counts = np.bincount(indices(outcome.origins), minlength=rows)
            row = int((counts != 1).argmax())
            raise DataprepError(
                f"it made {counts[row]} examples of row {row}, but a preprocessor gives one result "
                "for each row, and never changes the number of rows"
            )
        super()._follow(part, step, outcome)
