"""The `splits` of a recipe."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from dataprep.options import Options, key_error
from dataprep.recipe.sources import ExpressionText, Paths
from dataprep.splits.segments import bounds_of, training_among

REST = "rest"
"""In place of a split's expression or list: the rows that no other split claims."""

_KINDS = {
    "rows": (),
    "fractions": ("stratify", "group", "key", "seed"),
    "folds": ("stratify", "group", "key", "seed", "fold"),
    "where": (),
    "lists": ("by", "unmatched", "moved"),
}
"""Each way to split, and the keys that go with it."""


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
    """One of `rows`, `fractions`, `folds`, `where` and `lists`."""

    rows: dict[str, Annotated[str, BeforeValidator(_range)]] | None = Field(
        default=None, min_length=1
    )
    """START:STOP for each split."""
    fractions: dict[str, str] | None = Field(default=None, min_length=1)
    """Each split's share of the rows. They add up to 1."""
    folds: int | None = Field(default=None, ge=2, le=1000)
    """Make the splits train_0, valid_0, train_1 and so on."""
    fold: int | None = Field(default=None, ge=0)
    """Make this one of the `folds` alone, as `train` and `valid`. They count from 0."""
    where: dict[str, ExpressionText] | None = Field(default=None, min_length=1)
    """For each split, an expression that is true of its rows, or `rest`."""
    lists: dict[str, Paths] | None = Field(default=None, min_length=1)
    """For each split, a file with a value of the source `by` on each line, or `rest`."""
    by: str | None = None
    """The source whose values the `lists` hold."""
    unmatched: Literal["fail", "ignore"] = "fail"
    """What to do with a line of a list that names no row, if another split takes the `rest`."""
    moved: bool = False
    """Whether a list may name the files by paths through a folder of another name."""
    of: str | None = None
    """The split of `from` to divide."""
    stratify: str | None = None
    """A source whose values keep their proportions in every split."""
    group: str | None = None
    """A source whose values are never divided between splits."""
    key: str | None = None
    """A source whose value alone decides a row's split, however the data grows."""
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
        kinds = [kind for kind in _KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError(
                "give exactly one of `rows`, `fractions` and `folds`, or else `where` or `lists`"
            )
        for key in sorted(self.model_fields_set - {*kinds, *_KINDS[kinds[0]]}):
            if homes := " or ".join(f"`{kind}`" for kind in _KINDS if key in _KINDS[kind]):
                raise key_error(key, f"`{key}` goes with {homes}, not `{kinds[0]}`")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.lists and self.by is None:
            raise key_error("lists", "it needs `by`, the source whose values the lists hold")
        if self.key is not None and (self.stratify or self.group):
            other = "stratify" if self.stratify else "group"
            raise key_error(
                other,
                f"`{other}` looks at the other rows, so it cannot go with `key`. "
                "Rows with one key already stay together.",
            )
        if self.fold is not None and self.folds is not None and self.fold >= self.folds:
            raise key_error("fold", f"the {self.folds} folds count from 0 to {self.folds - 1}")
        if len(self.where or self.lists or ()) - len(self.conditions or self.list_files) > 1:
            raise key_error("where" if self.where else "lists", "only one split can be the `rest`")
        return self

    @property
    def names(self) -> list[str]:
        """The splits that it makes."""
        if self.fold is not None:
            return ["train", "valid"]
        folds = [f"{use}_{fold}" for fold in range(self.folds or 0) for use in ("train", "valid")]
        return folds or list(self.rows or self.fractions or self.where or self.lists or ())

    @property
    def training(self) -> list[str]:
        """The splits that are for training: one as a rule, or one for each fold."""
        return self.names[::2] if self.folds else [*filter(None, [training_among(self.names)])]

    @property
    def random(self) -> bool:
        return self.fractions is not None or self.folds is not None

    @property
    def rule(self) -> dict[str, Any] | None:
        """What decides a deal in which rows depend on each other. None for any other splits."""
        if not self.random or self.key is not None:
            return None
        fractions = zip(self.fractions or (), map(str, self.shares), strict=False)
        keys = self.model_dump(
            include={"folds", "of", "stratify", "group", "seed"}, exclude_none=True
        )
        return keys | ({"fractions": [*map(list, fractions)]} if self.fractions else {})

    @property
    def kept_together(self) -> str | None:
        """The source whose rows of one value all go to one split."""
        return self.group or self.key or self.by

    @property
    def rest(self) -> str | None:
        """The split of `where` or `lists` that takes the rest."""
        others = self.conditions or self.list_files
        return next((name for name in self.where or self.lists or () if name not in others), None)

    @property
    def conditions(self) -> dict[str, str]:
        """`where`, without the split that takes the rest."""
        return {name: text for name, text in (self.where or {}).items() if text != REST}

    @property
    def list_files(self) -> dict[str, list[str]]:
        """`lists`, without the split that takes the rest."""
        return {name: paths for name, paths in (self.lists or {}).items() if paths != [REST]}

    @property
    def shares(self) -> list[Fraction]:
        """The fractions, or the folds' shares, adding up to exactly 1."""
        shares = [*map(_share, (self.fractions or {}).values())] or [Fraction(1)] * (
            self.folds or 0
        )
        total = sum(shares)
        return [share / total for share in shares]
