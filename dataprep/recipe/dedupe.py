"""The `dedupe` of a recipe."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dataprep.errors import choices, listing
from dataprep.options import Many, Options, key_error
from dataprep.splits.segments import training_among

if TYPE_CHECKING:
    from dataprep.recipe.model import Recipe

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def _truth_or_similarity(given: Any) -> bool | float:
    if (truth := _TRUTHS.get(str(given).lower())) is not None:
        return truth
    try:
        if 0 < float(given) <= 1:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"write true, false, or a similarity above 0 and at most 1, not '{given}'")


class Dedupe(Options):
    """Drop copies of an example, or keep them in one split."""

    shorthand = "by"
    by: Many[str] = Field(min_length=1)
    """The source to compare. With several, examples are copies if they are equal in all."""
    near: Annotated[bool | float, BeforeValidator(_truth_or_similarity)] = False
    """Also find edited copies of images, text or vectors. May be a similarity from 0 to 1."""
    keep: Literal["first", "together"] = "first"
    """`together` drops nothing, and puts each family of copies in one split."""

    @model_validator(mode="after")
    def _near_takes_one_source(self) -> Self:
        if self.near and len(self.by) > 1:
            raise key_error("near", f"`near` compares one source, but `by` has {len(self.by)}")
        return self


def losing_split(recipe: "Recipe") -> str | None:
    """The split that loses its copies. If it is dealt out at random, that happens afterwards."""
    splits, names = recipe.splits, recipe.parts
    if splits is not None and splits.random:
        if splits.folds or training_among(splits.names):
            return training_among(names) or recipe.divided
    elif splits is not None:
        names = [*(part for part in names if part != recipe.divided), *splits.names]
    return names[0] if len(names) == 1 else training_among(names)


def check_dedupe(recipe: "Recipe", dedupe: Dedupe) -> None:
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
