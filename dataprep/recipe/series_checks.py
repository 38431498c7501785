"""Refuses calls such as `lag(x, 1)` where the recipe leaves open which rows they mean."""

from typing import TYPE_CHECKING

from dataprep.options import key_error
from dataprep.recipe.model import Recipe
from dataprep.recipe.series import ROW
from dataprep.recipe.sources import Reading

if TYPE_CHECKING:
    from dataprep.expressions.syntax import Call


def check_calls_across_rows(recipe: Recipe) -> None:
    for name in recipe.sources:
        key = ("sources", name, "select")
        for items in recipe.items(name).values():
            for call in _calls_in([text for item in items for text in item.expressions]):
                if problem := _why_not_selected(recipe, name, items, call) or _why_unclear(
                    recipe, call
                ):
                    raise key_error(key, f"`{call.function}` {problem}")
    for text in recipe.conditions:
        for call in _calls_in([text]):
            if problem := _why_unclear(recipe, call):
                key_name = "where" if text == recipe.where else "splits"
                raise key_error(key_name, f"`{call.function}` {problem}")


def _calls_in(texts: list[str]) -> list["Call"]:
    if not texts:
        return []
    from dataprep.expressions import Expression

    return [call for text in texts for call in Expression.parse(text).all_calls]


def _why_not_selected(recipe: Recipe, name: str, items: list[Reading], call: "Call") -> str | None:
    if call.function == "count":
        return "counts held-out rows too, so it can only filter. Use it in `where`."
    if items[0].join:
        return "goes along the examples' own rows, so it cannot be in a source with `join`"
    if any(item.expressions != items[0].expressions for item in items):
        return "goes along the rows of all the items of `from`, so give them the same `select`"
    if recipe.series and name in recipe.series.keys:
        return f"needs `series`, so `series` cannot go by '{name}'"
    return None


def _why_unclear(recipe: Recipe, call: "Call") -> str | None:
    series, splits = recipe.series, recipe.splits
    if call.function == "count":
        return None
    if series is None or (series.order is None and series.every != ROW):
        return (
            "needs the order of the rows. Name their time, as in `series: {order: COLUMN}`, or "
            "take them as they lie, with `series: {every: row}`. If they are of several series, "
            "add a `by`."
        )
    if recipe.sort_keys != series.keys:
        return "goes by `series`, so name the time in its `order`, in place of `sort`"
    if call.steps and splits is not None and splits.random and splits.kept_together is None:
        return (
            "reads neighbouring rows, which a random split scatters, so training would see "
            "held-out values. Split by `where`, or name a `group` whose rows stay together."
        )
    return None
