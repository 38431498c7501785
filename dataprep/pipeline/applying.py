"""Applies a fitted pipeline to new rows, each of which gets exactly one result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from operator import is_not
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.pipeline.fitted import FittedSource, Pipeline, Steps
from dataprep.pipeline.source_fit import apply_step
from dataprep.recipe.code import name_of_function
from dataprep.steps import AnyStep, Context, Step, TableStep, name_of
from dataprep.steps.conform import conform
from dataprep.steps.geometry.follow import Follow
from dataprep.steps.python import Python
from dataprep.steps.standardise import Standardise
from dataprep.steps.user_code import Given
from dataprep.table import Column, Table, Workspace, fail
from dataprep.table.blocks import indices, rows_of
from dataprep.table.spiller import Spiller

Function = Callable[[Any], Any]


def with_functions(
    pipeline: Pipeline, functions: Function | Iterable[Function] | Mapping[str, Function]
) -> Pipeline:
    """The pipeline with the user's functions in its `python` steps."""
    if not isinstance(functions, Mapping):
        listed = [functions] if callable(functions) else list(functions)
        names = [*pipeline.code] if len(listed) == len(pipeline.code) == 1 else None
        functions = dict(zip(names or map(name_of_function, listed), listed, strict=True))
    unused = set(functions)

    def bind(step: AnyStep) -> AnyStep:
        for key in (step.function, step.name) if isinstance(step, Python) else ():
            if key in functions and isinstance(step, Python):
                unused.discard(key)
                return step.with_function(Given(step.function, functions[key]))
        return step

    sources = {n: replace(s, steps=tuple(map(bind, s.steps))) for n, s in pipeline.sources.items()}
    bound = replace(pipeline, sources=sources, steps=tuple(map(bind, pipeline.steps)))
    if unused:
        used = listing(pipeline.code) or "none"
        raise DataprepError(
            f"it used no function called {listing(sorted(unused))}. It used {used}."
        )
    return bound


def apply_pipeline(
    pipeline: Pipeline, table: Table, workspace: Callable[[], Workspace]
) -> dict[str, Column]:
    """The written sources that `table` is enough for, as they would be stored."""
    as_read = partial(_as_read, pipeline, table, workspace)
    early, follows, later = {}, {}, {}
    for name, column in table.items():  # Sources wait for each other at the step of `follows`.
        source = pipeline.sources[name]
        steps = (*source.first_steps, *source.steps[: source.before_recipe_steps])
        at = next((at for at, each in enumerate(steps) if isinstance(each, Follow)), len(steps))
        early[name] = _through(name, column, steps[:at], source, workspace, as_read)
        if at < len(steps) and isinstance(step := steps[at], Follow):
            follows[name] = step
        later[name] = steps[at + 1 :]
    if follows:
        early = _run(Follow(), early, follows, workspace)
    for name, steps in later.items():
        early[name] = _through(name, early[name], steps, pipeline.sources[name], workspace, as_read)
    for step in pipeline.steps:
        assert isinstance(step, TableStep)
        early = _run(step, early, {}, workspace)
    stored = {}
    for name, column in early.items():
        if name in pipeline.sources and (source := pipeline.sources[name]).written:
            steps = source.steps[source.before_recipe_steps :]
            column = _through(name, column, steps, source, workspace, as_read)
            with about(f"source '{name}'"):
                stored[name] = conform(column, source.stored, fail)
    return stored


def _as_read(
    pipeline: Pipeline, table: Table, workspace: Callable[[], Workspace], name: str
) -> Column | None:
    """A source as a `group` sees it: after its split's steps, and before its own."""
    if name not in table:
        return None
    source = pipeline.sources[name]
    return _through(name, table[name], source.first_steps, source, workspace, table.get)


def _through(
    name: str,
    column: Column,
    steps: Steps,
    source: FittedSource,
    workspace: Callable[[], Workspace],
    as_read: Callable[[str], Column | None],
) -> Column:
    with about(f"source '{name}'"):
        for step in steps:
            if isinstance(step, Step):
                later = dropwhile(partial(is_not, step), source.steps)
                group = (
                    as_read(step.group) if isinstance(step, Standardise) and step.group else None
                )
                column = apply_step(step, column, fail, source.stored.axes, [step, *later], group)
            else:
                column = _run(step, {name: column}, {name: step}, workspace)[name]
    return column


def _run(
    step: TableStep,
    table: Table,
    sources: Mapping[str, TableStep],
    workspace: Callable[[], Workspace],
) -> dict[str, Column]:
    if not step.keeps_rows:
        raise DataprepError(
            f"its {name_of(step)} step changes the number of rows, so a new row cannot be prepared "
            "on its own. Leave it out of the batch."
        )
    rows = np.arange(rows_of(table))
    context = Context(
        "the batch", sources, Spiller(workspace()), lambda: np.diff(rows) == 1, table.__getitem__
    )
    with about(name_of(step)):
        outcome = step.run(table, context)
        if not np.array_equal(indices(outcome.origins), rows):
            counts = np.bincount(indices(outcome.origins), minlength=len(rows))
            row = int((counts != 1).argmax())
            raise DataprepError(
                f"it made {counts[row]} examples of row {row}, but a preprocessor gives one result "
                "for each row, and never changes the number of rows"
            )
    kept = {name: column for name, column in table.items() if name not in outcome.removed}
    return {**kept, **outcome.columns}
