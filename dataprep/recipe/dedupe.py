"""The `dedupe` of a recipe."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dataprep.options import Many, Options, Positive, key_error
from dataprep.recipe.sources import SplitSpec, check_from, maps_in
from dataprep.steps.file_step import FileStep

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
    against: SplitSpec | None = None
    """Files, such as a benchmark's. Examples that share a run of words with them are dropped."""
    words: Positive = Field(default=13, le=1000)
    """How long such a run is."""

    @model_validator(mode="after")
    def _against_has_files(self) -> Self:
        if (against := self.against) is None:
            if "words" in self.model_fields_set:
                raise key_error("words", "`words` is for `against`, which names files to compare")
            return self
        readings = [against, *maps_in(against.from_)]
        if not all(reading.from_ and not reading.join for reading in readings):
            raise key_error("against", "it needs `from`, and takes no `join`")
        check_from({"": against})
        if any(isinstance(step, FileStep) for reading in readings for step in reading.steps):
            raise key_error("against", "it is compared as text, so it is not tokenised")
        return self

    @model_validator(mode="after")
    def _near_takes_one_source(self) -> Self:
        if self.near and len(self.by) > 1:
            raise key_error("near", f"`near` compares one source, but `by` has {len(self.by)}")
        return self
