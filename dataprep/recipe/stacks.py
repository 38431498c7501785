"""Checks `stack`, and makes each source that is stacked wait for it."""

from collections.abc import Mapping, Sequence

from dataprep.errors import choices
from dataprep.options import key_error
from dataprep.recipe.model import Recipe
from dataprep.recipe.sources import SourceSpec
from dataprep.steps import AnyStep
from dataprep.steps.geometry.follow import Follow
from dataprep.steps.geometry.step import Geometry
from dataprep.steps.stack import Grid, Stack


def check_stacks(recipe: Recipe) -> None:
    stacks = _stacks(recipe.sources)
    for name, (place, step) in stacks.items():
        key, others = ("sources", name, "steps", place), [n for n in recipe.sources if n != name]
        if not step.sources:
            raise key_error(key, "it needs the sources to add, as in `stack: [t2, flair]`")
        for other in step.sources:
            if other not in others:
                raise key_error(key, f"'{other}' is no other source. {choices(other, others)}")
            if other in stacks:
                raise key_error(key, f"'{other}' has a stack itself. List all the sources in one.")


def with_stacks(recipe: Recipe, expanded: Mapping[str, SourceSpec]) -> dict[str, SourceSpec]:
    """`expanded` has each source with the steps that `follows` gives it."""
    steps = {name: list(source.steps) for name, source in expanded.items()}
    for name, (place, step) in _stacks(expanded).items():
        grids = {other: _grid(recipe, name, other) for other in step.sources}
        steps[name][place] = step.model_copy(update={"grids": grids})
        for other, grid in grids.items():
            for each in (name, other) if grid == "followed" else ():
                steps[each] = [
                    s.model_copy(update={"stacked": True}) if isinstance(s, Follow) else s
                    for s in steps[each]
                ]
    for name, (place, step) in _stacks(expanded).items():
        before = sum(isinstance(each, Geometry) for each in expanded[name].steps[:place])
        count = sum(isinstance(each, Geometry) for each in expanded[name].steps)
        for other in step.sources:
            if not any(isinstance(each, Stack) for each in steps[other]):
                # The geometry that it follows after the stack has to come after it here too.
                geometry = [at for at, s in enumerate(steps[other]) if isinstance(s, Geometry)]
                late = geometry[before:count] if expanded[other].follows == name else []
                early = [each for at, each in enumerate(steps[other]) if at not in late]
                steps[other] = [*early, Stack(), *(steps[other][at] for at in late)]
    return {name: expanded[name].model_copy(update={"steps": steps[name]}) for name in expanded}


def turned_by_stack(recipe: Recipe) -> dict[str, str]:
    """Each source that is only seen once `stack` has turned it, and the one that it is added to."""
    followed = {source.follows for source in recipe.sources.values()}
    return {
        other: name
        for name, (_, step) in _stacks(recipe.sources).items()
        for other in step.sources
        if not recipe.sources[other].stored and other not in followed
        if _grid(recipe, name, other) == "as_read"
    }


def _stacks(sources: Mapping[str, SourceSpec]) -> dict[str, tuple[int, Stack]]:
    return {
        name: (place, step)
        for name, source in sources.items()
        for place, step in enumerate(source.steps)
        if isinstance(step, Stack)
    }


def _grid(recipe: Recipe, name: str, other: str) -> Grid:
    first, second = recipe.sources[name], recipe.sources[other]
    if (first.follows or name) == (second.follows or other):
        return "followed"
    place, _ = _stacks(recipe.sources)[name]
    ours, theirs = first.steps[:place], second.steps
    items = (i for each in (name, other) for part in recipe.items(each).values() for i in part)
    of_items = [step for item in items for step in item.steps]
    has_more_geometry = first.follows or second.follows or _geometry(of_items)
    if not has_more_geometry and _geometry(ours) != _geometry(theirs):
        return "moved_apart"
    steps = [*ours, *theirs, *of_items]
    return "moved" if first.follows or second.follows or _move_values(steps) else "as_read"


def _geometry(steps: Sequence[AnyStep]) -> list[object]:
    """Without the options that concern values, such as what to pad with."""
    return [(type(s), s.for_follower().meaning()) for s in steps if isinstance(s, Geometry)]


def _move_values(steps: Sequence[AnyStep]) -> bool:
    return any(isinstance(step, Geometry) or not step.keeps_axes for step in steps)
