"""Refuses keys that are each valid, but have no clear meaning together."""

from typing import TYPE_CHECKING

from dataprep.errors import choices
from dataprep.options import key_error
from dataprep.steps import TableStep, Window, name_of

if TYPE_CHECKING:
    from dataprep.recipe.model import Recipe
    from dataprep.recipe.splits import Splits


def check_combinations(recipe: "Recipe") -> None:
    if not any(source.stored for source in recipe.sources.values()) and not recipe.steps:
        raise key_error(
            "sources", "every source has `stored: false`, which leaves nothing to write"
        )
    for reading in recipe.from_.values() if isinstance(recipe.from_, dict) else ():
        reading.require_plain_steps()
    if recipe.where is not None:
        _check_where(recipe, recipe.where)
    _check_steps(recipe)
    if recipe.splits is not None:
        _check_splits(recipe, recipe.splits)


def _check_where(recipe: "Recipe", text: str) -> None:
    from dataprep.expressions import Expression, ExpressionError

    expression = Expression.parse(text)
    try:
        for name in expression.names:
            for part in recipe.parts:
                if name in recipe.sources and part not in recipe.readings(name):
                    expression.refuse_name(name, f"the split '{part}' has no source '{name}'")
                if name not in recipe.sources and not recipe.top_reading(part).from_:
                    problem = f"'{name}' is no source, and no top-level `from` gives it as a column"
                    expression.refuse_name(name, problem, recipe.sources)
    except ExpressionError as error:
        raise key_error("where", str(error)) from None


def _check_steps(recipe: "Recipe") -> None:
    for place, step in enumerate(recipe.steps):
        if not (isinstance(step, TableStep) and step.in_recipe):
            problem = f"{name_of(step)} works on one source, so it goes in that source's `steps`"
            raise key_error(("steps", place), problem)
    splits = recipe.splits
    scattered = splits is not None and splits.rows is None and splits.group is None
    for name, source in recipe.sources.items():
        for place, step in enumerate(source.steps):
            key = ("sources", name, "steps", place)
            for group in step.groups if isinstance(step, TableStep) else ():
                _require_source(recipe, group, list(recipe.sources), key)
            if isinstance(step, Window) and scattered:
                raise key_error(
                    key,
                    "windows need neighbouring rows, which a random split scatters. "
                    "Split by `rows`, or name a `group` whose rows stay together.",
                )


def _check_splits(recipe: "Recipe", splits: "Splits") -> None:
    divided, parts = recipe.divided, recipe.parts
    if divided not in parts:
        problem = f"`from` has no split '{splits.of}'" if splits.of else "it needs `of`"
        raise key_error(("splits", "of"), f"{problem}. {choices(splits.of or '', parts)}")
    present = [name for name in recipe.sources if divided in recipe.readings(name)]
    for key, name in (("stratify", splits.stratify), ("group", splits.group)):
        if name is not None:
            _require_source(recipe, name, present, ("splits", key))
    for name in splits.rows or splits.fractions or ():
        if name != divided and name in parts:
            raise key_error("splits", f"`from` already has a split '{name}'")


def _require_source(recipe: "Recipe", name: str, present: list[str], key: object) -> None:
    if name not in present and not recipe.steps:  # Those may add sources.
        raise key_error(key, f"'{name}' is no source. {choices(name, present)}")
