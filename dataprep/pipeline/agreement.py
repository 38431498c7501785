"""Whether new rows went through the same steps as a dataset's."""

import ast
from collections.abc import Iterator
from typing import Any

from dataprep.errors import DataprepError, listing, warn
from dataprep.pipeline.fitted import FittedSource, Pipeline, Steps
from dataprep.recipe.sources import spell_step
from dataprep.steps import OneHot, name_of
from dataprep.steps.multi_hot import MultiHot
from dataprep.steps.python import Python


def require_same_values(new: Pipeline, old: Pipeline) -> None:
    """For `append`: rows of one source that were scaled or mapped otherwise mean other things."""
    if difference := next(_differences(new, old, values_only=True), None):
        raise DataprepError(
            f"{difference}. The new rows would not mean what the others do. If they will, pass "
            "--force (force=True in Python)."
        )
    for difference in _differences(new, old, values_only=False):
        warn(difference)


def warn_of_differences(new: Pipeline, old: Pipeline) -> None:
    """For `--like`, whose figures were learnt from what the dataset's own steps gave."""
    for difference in _differences(new, old, values_only=True):
        warn(f"{difference}, so its classes and figures may not fit")


def _differences(new: Pipeline, old: Pipeline, values_only: bool) -> Iterator[str]:
    if not old.from_recipe:
        return
    for name, source in new.sources.items():
        if (known := old.sources.get(name)) is None or not (source.written or new.steps):
            continue
        if problem := _columns_differ(source, known):
            yield f"source '{name}': {problem}"
        elif not values_only and source.columns and known.columns not in ((), source.columns):
            yield (
                f"source '{name}': the columns {listing(source.columns)} are added below "
                f"{listing(known.columns)}, which have other names"
            )
        theirs = [_chain((*s, *known.declared), old, values_only) for s in _firsts(known)]
        for steps in _firsts(source):
            if (own := _chain((*steps, *source.declared), new, values_only)) not in theirs:
                yield f"source '{name}': {_first_difference(own, theirs[0])}"
    chains = (_chain(each.steps, each, values_only) for each in (new, old))
    if (own := next(chains)) != (other := next(chains)):
        yield f"the recipe's own steps: {_first_difference(own, other)}"


def _firsts(source: FittedSource) -> list[Steps]:
    return list(source.split_steps.values()) or [()]


def _columns_differ(new: FittedSource, old: FittedSource) -> str | None:
    """Plain columns may have other names in another file, but not another order or formula."""
    swapped = new.columns != old.columns and sorted(new.columns) == sorted(old.columns)
    if swapped or [*map(_syntax, new.expressions)] != [*map(_syntax, old.expressions)]:
        return f"the recipe selects {listing(new.columns)}, but the dataset {listing(old.columns)}"
    return None


def _syntax(expression: str) -> str:
    return ast.dump(ast.parse(expression))


def _chain(steps: Steps, pipeline: Pipeline, values_only: bool) -> list[tuple[str, Any]]:
    """The steps as they can be compared: a function by its name and its file's hash."""
    chain = []
    for step in steps:
        if isinstance(step, Python):
            label = spell_step(step)["python"]["function"]
            chain.append(("python", f"{step.name} of code {pipeline.code.get(label, '')[:8]}"))
        elif step.changes_values or not values_only:
            options = step.meaning()
            if isinstance(step, OneHot | MultiHot):
                options.pop("unknown", None)  # It decides only what is an error.
            chain.append((name_of(step), options))
    return chain


def _first_difference(new: list[tuple[str, Any]], old: list[tuple[str, Any]]) -> str:
    def shown(step: tuple[str, Any]) -> str:
        return f"`{step[0]}: {step[1]!s:.200}`".replace("'", "") if step[1] else f"`{step[0]}`"

    at = next((at for at, (a, b) in enumerate(zip(new, old, strict=False)) if a != b), None)
    if at is not None:
        return f"the recipe has the step {shown(new[at])} where the dataset had {shown(old[at])}"
    if len(new) < len(old):
        return f"the recipe lacks steps that the dataset had, such as {shown(old[len(new)])}"
    return f"the recipe has the step {shown(new[len(old)])}, which the dataset did not have"
