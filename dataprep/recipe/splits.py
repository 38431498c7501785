"""The `splits` of a recipe."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from dataprep.options import Options, key_error
from dataprep.splits.segments import bounds_of


def _range(given: Any) -> str:
    bounds = bounds_of(given)
    return ":".join("" if end is None else str(end) for end in (bounds.start, bounds.stop))


def _share(text: str) -> Fraction:
    try:
        if len(text) > 30 or abs(int(text.lower().partition("e")[2] or 0)) > 30:
            raise ValueError
        share = Fraction(text.rstrip("% ")) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"'{text}' is not a fraction such as 0.8, 80% or 4/5") from None
    if not 0 < share <= 1:
        raise ValueError(f"a fraction must be above 0 and at most 1, but it is {text}")
    return share


class Splits(Options):
    """One of `rows`, `fractions` and `folds`."""

    rows: dict[str, Annotated[str, BeforeValidator(_range)]] | None = Field(
        default=None, min_length=1
    )
    """START:STOP for each split."""
    fractions: dict[str, str] | None = Field(default=None, min_length=1)
    """Each split's share of the rows. They add up to 1."""
    folds: int | None = Field(default=None, ge=2, le=1000)
    """Make the splits train_0, valid_0, train_1 and so on."""
    of: str | None = None
    """The split of `from` to divide."""
    stratify: str | None = None
    """A source whose values keep their proportions in every split."""
    group: str | None = None
    """A source whose values are never divided between splits."""
    seed: int = 0

    @model_validator(mode="before")
    @classmethod
    def _has_a_kind(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and "train" in given:
            key = "rows" if ":" in str(given["train"]) else "fractions"
            raise key_error(
                "train", f"the splits go under `{key}`, as in {{{key}: {{train: ...}}}}"
            )
        return given

    @field_validator("fractions")
    @classmethod
    def _add_up(cls, fractions: dict[str, str]) -> dict[str, str]:
        if abs((total := float(sum(map(_share, fractions.values())))) - 1) > 1e-3:
            raise ValueError(f"they must add up to 1, but they add up to {total:g}")
        return fractions

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.rows, self.fractions, self.folds].count(None) != 2:
            raise ValueError("give exactly one of `rows`, `fractions` and `folds`")
        for key in ("stratify", "group", "seed") if self.rows else ():
            if key in self.model_fields_set:
                raise key_error(key, f"`{key}` goes with `fractions` or `folds`, not `rows`")
        return self

    @property
    def shares(self) -> list[Fraction]:
        """The fractions, or the folds' shares, adding up to exactly 1."""
        shares = [*map(_share, (self.fractions or {}).values())] or [Fraction(1)] * (
            self.folds or 0
        )
        total = sum(shares)
        return [share / total for share in shares]
