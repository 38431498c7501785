"""The `dedupe` of a recipe."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dataprep.options import Many, Options, key_error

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
