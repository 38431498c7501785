"""A recipe, checked. docs/recipes.md describes it."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from dataprep.download.hashes import normalise
from dataprep.errors import choices
from dataprep.options import Count, Many, Options, Positive, key_error
from dataprep.recipe.sources import FormatChoice, From, Path, Reading, SourceSpec
from dataprep.splits.segments import bounds_of

WHOLE = "all"
"""The name of the input, and of the only split, where `from` is not a map."""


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


def _seed(given: Any) -> Any:
    return {"true": 0, "yes": 0, "false": None, "no": None}.get(str(given).lower(), given)


class File(Options):
    """A file to download."""

    shorthand = "hash"
    hash: Annotated[str, AfterValidator(normalise)] | None = None
    """`sha256:HEX` or `md5:HEX`."""
    url: Many[Path] = []
    """Where it is, if not under the mirrors: URLs, or paths relative to the recipe."""
    size: Count | None = None
    """In bytes, to check for free space before the download starts."""
    manual: str | None = None
    """How to get a file that needs a login."""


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


class Output(Options):
    """What to write."""

    shorthand = "path"
    path: Path | None = None
    """Relative to the recipe. Default: NAME.hdf5 in the working folder."""
    compression: Literal["none", "gzip"] = "none"
    shuffle: Annotated[int | None, BeforeValidator(_seed)] = None
    """A seed: shuffle the rows within each split on disk."""
    shard_rows: Count = 0
    """Write shards of this many rows. 0 means one file."""
    many_shards: bool = False
    """Allow more than 500 shards, which Fuel and h5py may read as zeros."""
    limit: Positive | None = None
    """Keep only the first rows of each split, for a trial."""

    @property
    def gzip(self) -> bool:
        return self.compression == "gzip"


class Recipe(Options):
    """What to download, how to read it and how to split it."""

    name: str | None = None
    """Default: the recipe's file name."""
    description: str | None = None
    homepage: str | None = None
    license: str | None = None
    citation: str | None = None
    mirrors: Many[Path] = []
    """URLs or folders under which each of `files` is looked for, in order."""
    files: dict[str, File] = {}
    from_: From | None = Field(default=None, alias="from")
    """Every source's default."""
    format: FormatChoice | None = None
    """Every source's default."""
    sources: dict[str, SourceSpec] = {}
    splits: Splits | None = None
    on_error: Literal["fail", "skip"] = "fail"
    """What to do with an example that cannot be read or transformed."""
    output: Output = Field(default_factory=Output)

    @field_validator("files", mode="before")
    @classmethod
    def _names_alone(cls, files: Any) -> Any:
        plain = isinstance(files, list) and all(isinstance(name, str) for name in files)
        return dict.fromkeys(files) if plain else files

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for name, file in self.files.items():
            if not (file.url or file.manual or self.mirrors):
                raise key_error(("files", name), "give it a `url`, or give the recipe `mirrors`")
        origins = {name: source.from_ or self.from_ for name, source in self.sources.items()}
        for name, origin in origins.items():
            if not origin or any(not reading.from_ for reading in self.readings(name).values()):
                raise key_error(("sources", name), "it needs `from`, here or at the recipe's top")
            if isinstance(origin, dict) != isinstance(next(iter(origins.values())), dict):
                raise key_error(("sources", name), "if one source's `from` names splits, all must")
        if self.splits is not None and self.sources:
            self._check_splits(self.splits)
        return self

    def _check_splits(self, splits: Splits) -> None:
        divided, parts = self.divided, self.parts
        if divided not in parts:
            problem = f"`from` has no split '{splits.of}'" if splits.of else "it needs `of`"
            raise key_error(("splits", "of"), f"{problem}. {choices(splits.of or '', parts)}")
        present = [name for name in self.sources if divided in self.readings(name)]
        for key, name in (("stratify", splits.stratify), ("group", splits.group)):
            if name is not None and name not in present:
                raise key_error(("splits", key), f"'{name}' is no source. {choices(name, present)}")
        for name in splits.rows or splits.fractions or ():
            if name != divided and name in parts:
                raise key_error("splits", f"`from` already has a split '{name}'")

    def readings(self, name: str) -> dict[str, Reading]:
        """How a source is read for each part, with defaults filled in and that part's own steps."""
        source = self.sources[name]
        origin = source.from_ or self.from_
        parts: Mapping[str, Reading]
        parts = origin if isinstance(origin, dict) else {WHOLE: Reading.model_validate(origin)}
        default = self.from_ if isinstance(self.from_, list) else None
        return {
            part: own.model_copy(
                update={
                    "from_": own.from_ or default,
                    "format": own.format or source.format or self.format,
                    "select": source.select if own.select is None else own.select,
                    "join": own.join or source.join,
                }
            )
            for part, own in parts.items()
        }

    @property
    def parts(self) -> list[str]:
        """The splits that the input comes in."""
        return list(dict.fromkeys(part for name in self.sources for part in self.readings(name)))

    @property
    def divided(self) -> str | None:
        """The part that `splits` divides."""
        if self.splits is None:
            return None
        return self.splits.of or (self.parts[0] if len(self.parts) == 1 else None)

    @property
    def patterns(self) -> list[str]:
        """Every path that is read, as often as it is named."""
        readings = (reading for name in self.sources for reading in self.readings(name).values())
        return [pattern for reading in readings for pattern in reading.from_ or ()]
