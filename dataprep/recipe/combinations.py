"""Refuses keys that are each valid, but have no clear meaning together."""

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from dataprep.errors import choices, listing
from dataprep.options import key_error
from dataprep.recipe.dedupe import Dedupe
from dataprep.recipe.geometry_checks import check_geometry
from dataprep.recipe.model import Recipe
from dataprep.recipe.series import ROW
from dataprep.recipe.sources import Reading
from dataprep.recipe.splits import Splits
from dataprep.recipe.tokens import check_tokens, follows_tokens
from dataprep.splits.segments import training_among
from dataprep.steps import TableStep, name_of
from dataprep.steps.step import Stage

if TYPE_CHECKING:
    from dataprep.expressions.syntax import Call


class CheckedRecipe(Recipe):
    """A recipe whose keys also make sense together."""

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.sources:
            _check_combinations(self)
        return self


def _check_combinations(recipe: Recipe) -> None:
    if not any(source.stored for source in recipe.sources.values()) and not recipe.steps:
        raise key_error(
            "sources", "every source has `stored: false`, which leaves nothing to write"
        )
    if recipe.where is not None:
        _check_where(recipe, recipe.where, recipe.parts, "where")
    _check_sort(recipe)
    _check_calls_across_rows(recipe)
    _check_joins(recipe)
    _check_steps(recipe)
    _check_encoding(recipe)
    check_geometry(recipe)
    check_tokens(recipe)
    if recipe.is_weighted:
        _check_weights(recipe)
    _check_steps_of_every_source(recipe)
    if recipe.splits is not None:
        _check_splits(recipe, recipe.splits)
    if recipe.dedupe is not None:
        _check_dedupe(recipe, recipe.dedupe)


def _check_where(recipe: Recipe, text: str, parts: list[str], key: object) -> None:
    from dataprep.expressions import Expression, ExpressionError

    expression = Expression.parse(text)
    try:
        for name in expression.names:
            if problem := _why_unreadable(recipe, name, parts):
                others = () if name in recipe.sources else recipe.sources
                expression.refuse_name(name, problem, others)
    except ExpressionError as error:
        raise key_error(key, str(error)) from None


def _why_unreadable(recipe: Recipe, name: str, parts: list[str]) -> str | None:
    """A name has to be a source, or else a column of the top-level `from`."""
    for part in parts:
        if name in recipe.sources and part not in recipe.readings(name):
            return f"the split '{part}' has no source '{name}'"
        if name not in recipe.sources and not recipe.top_reading(part).from_:
            return f"'{name}' is no source, and no top-level `from` gives it as a column"
    return None


def _check_sort(recipe: Recipe) -> None:
    if recipe.sort not in ([], recipe.sort_keys):
        raise key_error("sort", "`series` sorts the rows by its `by` and `order`. Remove `sort`.")
    for name in recipe.sort_keys:
        if problem := _why_unreadable(recipe, name, recipe.parts):
            raise key_error("sort" if recipe.sort else "series", problem)


def _check_joins(recipe: Recipe) -> None:
    for name in (name for name in recipe.sources if not recipe.joins_on_its_own_column(name)):
        for part, reading in recipe.readings(name).items():
            place, chain, join = ("sources", name, "join"), [name], reading.join
            while join is not None and join.source is not None:
                if problem := _why_unreadable(recipe, join.source, [part]):
                    raise key_error(place, problem)
                if join.source in chain:
                    circle = " needs ".join([*chain, join.source])
                    raise key_error(place, f"a source cannot give its own key, but {circle}")
                chain.append(join.source)
                is_source = join.source in recipe.sources
                join = recipe.readings(join.source)[part].join if is_source else None
                if join and join.of_files and reading.join and reading.join.of_files:
                    problem = f"'{chain[-1]}' is read from named files, so it cannot name others"
                    raise key_error(place, problem)


def _check_steps(recipe: Recipe) -> None:
    for place, step in enumerate(recipe.steps):
        if not (isinstance(step, TableStep) and step.in_recipe):
            problem = f"{name_of(step)} works on one source, so it goes in that source's `steps`"
            raise key_error(("steps", place), problem)
    splits = recipe.splits
    scattered = splits is not None and splits.random and splits.kept_together is None
    for name, source in recipe.sources.items():
        for place, step in enumerate(source.steps):
            key = ("sources", name, "steps", place)
            for group in step.groups if isinstance(step, TableStep) else ():
                _require_source(recipe, group, list(recipe.sources), key)
            if (lender := step.learns_as) is not None and lender not in recipe.sources:
                raise key_error(key, f"'{lender}' is no source. {choices(lender, recipe.sources)}")
            for other in step.reads:
                _require_source(recipe, other, list(recipe.sources), key)
            if isinstance(step, TableStep) and step.needs_neighbours and scattered:
                raise key_error(
                    key,
                    "windows need neighbouring rows, which a random split scatters. "
                    "Split by `rows` or `where`, or name a `group` whose rows stay together.",
                )


def _check_encoding(recipe: Recipe) -> None:
    for name, source in recipe.sources.items():
        items = (item for items in recipe.items(name).values() for item in items)
        for step in (*source.steps[:-1], *(step for item in items for step in item.steps)):
            if step.stage == Stage.STORED:
                problem = f"{name_of(step)} has to be the last of the source's own `steps`"
                raise key_error(("sources", name), problem)


def _check_weights(recipe: Recipe) -> None:
    splits, parts = recipe.splits, recipe.parts
    names = [*(part for part in parts if part != recipe.divided), *(splits.names if splits else ())]
    training = names[0] if len(names) == 1 else training_among(names)
    if training is None:
        raise key_error(
            "from", f"`weight` is for the split 'train', but there are {listing(names)}"
        )
    trained_on = recipe.divided if splits and training in splits.names else training
    for name, source in recipe.sources.items():
        has_windows = any(isinstance(s, TableStep) and s.needs_neighbours for s in source.steps)
        if recipe.series or has_windows:
            raise key_error("from", "`weight` repeats and drops rows, which breaks up a series")
        for part, items in recipe.items(name).items():
            for item in (item for item in items if item.weighs != 1):
                if item.join:
                    problem = "the rows of a joined table are looked up, so they take no `weight`"
                    raise key_error(("sources", name), problem)
                if part != trained_on:
                    raise key_error("from", f"`weight` is for training, but '{part}' has one")


def _check_steps_of_every_source(recipe: Recipe) -> None:
    for first, source in recipe.sources.items():
        for step in source.steps:
            if isinstance(step, TableStep) and step.for_every_source:
                _require_in_every_source(recipe, first, step)


def _require_in_every_source(recipe: Recipe, first: str, step: TableStep) -> None:
    for name, source in recipe.sources.items():
        steps = recipe.sources[source.follows or ""].steps if follows_tokens(recipe, name) else []
        counterpart = next((e for e in (*source.steps, *steps) if isinstance(e, type(step))), None)
        if counterpart is None and source.stored:
            raise key_error(
                ("sources", name),
                f"'{first}' has a {name_of(step)} step, so every stored source needs one. "
                f"Give '{name}' the same step, or `stored: false`.",
            )
        if counterpart is not None and (mismatch := step.mismatch(counterpart)):
            problem = f"'{first}' and '{name}' must {name_of(step)} alike, but have {mismatch}"
            raise key_error(("sources", name, "steps"), problem)


def _check_splits(recipe: Recipe, splits: Splits) -> None:
    divided, parts = recipe.divided, recipe.parts
    if divided not in parts:
        problem = f"`from` has no split '{splits.of}'" if splits.of else "it needs `of`"
        raise key_error(("splits", "of"), f"{problem}. {choices(splits.of or '', parts)}")
    present = [name for name in recipe.sources if divided in recipe.readings(name)]
    for key, name in (("stratify", splits.stratify), ("group", splits.group)):
        if name is not None:
            _require_source(recipe, name, present, ("splits", key))
    for key, name in (("key", splits.key), ("by", splits.by)):
        if name is not None and name not in present:  # These are taken as read, before any step.
            raise key_error(("splits", key), f"'{name}' is no source. {choices(name, present)}")
    for name, text in splits.conditions.items():
        _check_where(recipe, text, [divided], ("splits", "where", name))
    for name in splits.names:
        if name != divided and name in parts:
            raise key_error("splits", f"`from` already has a split '{name}'")


def _require_source(recipe: Recipe, name: str, present: list[str], key: object) -> None:
    if name not in present and not recipe.steps:  # The recipe's steps may add sources.
        raise key_error(key, f"'{name}' is no source. {choices(name, present)}")


def losing_split(recipe: Recipe) -> str | None:
    """The split from which `dedupe` drops copies. A random split divides it afterwards."""
    splits, names = recipe.splits, recipe.parts
    if splits is not None and splits.random:
        if splits.folds or training_among(splits.names):
            return training_among(names) or recipe.divided
    elif splits is not None:
        names = [*(part for part in names if part != recipe.divided), *splits.names]
    return names[0] if len(names) == 1 else training_among(names)


def _check_dedupe(recipe: Recipe, dedupe: Dedupe) -> None:
    for name in () if recipe.steps else dedupe.by:  # The recipe's steps may add sources.
        if name not in recipe.sources:
            raise key_error("dedupe", f"'{name}' is no source. {choices(name, recipe.sources)}")
        if lacking := [part for part in recipe.parts if part not in recipe.readings(name)]:
            raise key_error("dedupe", f"the split '{lacking[0]}' has no source '{name}' to compare")
    splits = recipe.splits
    if dedupe.keep == "together":
        if splits is None or not splits.random:
            raise key_error(
                ("dedupe", "keep"),
                "`keep: together` chooses the split of each family of copies, so it needs "
                "`splits` by `fractions` or `folds`",
            )
        if splits.key is not None:
            raise key_error(
                ("dedupe", "keep"),
                "`keep: together` cannot go with `key`, which alone decides a row's split",
            )
    elif losing_split(recipe) is None:
        names = [*recipe.parts, *(splits.names if splits else ())]
        raise key_error(
            "dedupe",
            "it drops copies from the split called 'train' and leaves the others whole, but "
            f"there are only {listing(name for name in names if name != recipe.divided)}",
        )


def _check_calls_across_rows(recipe: Recipe) -> None:
    """Refuse calls such as `lag(x, 1)` where the recipe leaves open which rows they mean."""
    for name in recipe.sources:
        key = ("sources", name, "select")
        for items in recipe.items(name).values():
            for call in _calls_in([text for item in items for text in item.expressions]):
                problem = _why_not_selectable(recipe, name, items, call)
                if problem := problem or _why_rows_are_ambiguous(recipe, call):
                    raise key_error(key, f"`{call.function}` {problem}")
    for text in recipe.conditions:
        for call in _calls_in([text]):
            if problem := _why_rows_are_ambiguous(recipe, call):
                key_name = "where" if text == recipe.where else "splits"
                raise key_error(key_name, f"`{call.function}` {problem}")


def _calls_in(texts: list[str]) -> list["Call"]:
    if not texts:
        return []
    from dataprep.expressions import Expression

    return [call for text in texts for call in Expression.parse(text).all_calls]


def _why_not_selectable(
    recipe: Recipe, name: str, items: list[Reading], call: "Call"
) -> str | None:
    if call.function == "count":
        return "counts held-out rows too, so it can only filter. Use it in `where`."
    if items[0].join:
        return "goes along the examples' own rows, so it cannot be in a source with `join`"
    if any(item.expressions != items[0].expressions for item in items):
        return "goes along the rows of all the items of `from`, so give them the same `select`"
    if recipe.series and name in recipe.series.keys:
        return f"needs `series`, so `series` cannot go by '{name}'"
    return None


def _why_rows_are_ambiguous(recipe: Recipe, call: "Call") -> str | None:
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
