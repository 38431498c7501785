"""A recipe, checked. docs/recipes.md describes it."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from dataprep.download.hashes import normalise
from dataprep.formats import one_example
from dataprep.options import Count, Many, Options, Positive, key_error
from dataprep.recipe.dedupe import Dedupe
from dataprep.recipe.series import Series
from dataprep.recipe.sources import (
    Derived,
    ExpressionText,
    FormatChoice,
    From,
    Items,
    Join,
    Path,
    Reading,
    SourceSpec,
    SplitSpec,
    Steps,
    check_from,
    maps_in,
)
from dataprep.recipe.splits import Splits
from dataprep.steps import AnyStep, name_of
from dataprep.steps.file_step import FileStep

WHOLE = "all"
"""The name of the input, and of the only split, where `from` is not a map."""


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
    """Allow more than 500 shards, which Fuel and h5py may misread."""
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
    where: ExpressionText | None = None
    """Keep the rows for which this expression is true."""
    sort: Many[str] = []
    """Put the rows in rising order of these sources. Rows that tie keep their order."""
    series: Series | None = None
    sources: dict[str, SourceSpec] = {}
    steps: Steps = []
    """Steps on whole examples, after each source's own."""
    dedupe: Dedupe | None = None
    splits: Splits | None = None
    copies: Literal["together", "ignore"] = "together"
    """Whether exact copies of a file, a text or an array are kept within one split."""
    on_error: Literal["fail", "skip"] = "fail"
    """What to do with an example that cannot be read or transformed."""
    output: Output = Field(default_factory=Output)

    @field_validator("files", mode="before")
    @classmethod
    def _expand_list_of_names(cls, files: Any) -> Any:
        plain = isinstance(files, list) and all(isinstance(name, str) for name in files)
        return dict.fromkeys(files) if plain else files

    @model_validator(mode="after")
    def _with_columns_that_steps_read(self) -> Self:
        """Add an unstored source for each column that a step reads, for rebuilds and serving."""
        steps = [step for source in self.sources.values() for step in source.steps]
        for name in (name for step in steps if step.reads_columns for name in step.reads):
            if self.from_ and name not in self.sources:
                self.sources[name] = SourceSpec(select=name, stored=False)
        return self

    @model_validator(mode="after")
    def _check_files_and_sources(self) -> Self:
        for name, file in self.files.items():
            if not (file.url or file.manual or self.mirrors):
                raise key_error(("files", name), "give it a `url`, or give the recipe `mirrors`")
        froms = {name: self._from_of(source) for name, source in self.sources.items()}
        for name, from_ in froms.items():
            if not from_ or any(not reading.from_ for reading in self.readings(name).values()):
                raise key_error(("sources", name), "it needs `from`, here or at the recipe's top")
            if isinstance(from_, dict) != isinstance(next(iter(froms.values())), dict):
                raise key_error(("sources", name), "if one source's `from` names splits, all must")
            self._check_items(name)
        if self.sources:
            check_from(self.from_)
            self._check_shared_items()
        return self

    def _check_items(self, name: str) -> None:
        leader = self.sources[name].follows or ""
        followed = self.items(leader) if leader in self.sources else {}
        for part, items in self.items(name).items():
            joins = {i.join and (i.join.source, i.join.pattern, i.join.of_files) for i in items}
            if self.sources[name].pair and items[0].join:
                raise key_error(("sources", name, "pair"), "`join` already says how it is paired")
            if len(joins) > 1:
                problem = "its items are one table, so their `join` may differ only in `column`"
                raise key_error(("sources", name, "from"), problem)
            if (
                part in followed
                and not items[0].join
                and len(items) not in (1, len(followed[part]))
            ):
                raise key_error(
                    ("sources", name, "from"),
                    f"each of its {len(items)} items follows one item of '{leader}', so give "
                    f"'{leader}' a list of {len(items)} too",
                )

    def _check_shared_items(self) -> None:
        """An item's `select` replaces a source's, which would make different sources the same."""
        items = (each for each in maps_in(self.from_) if not isinstance(each, SplitSpec))
        sharing = {n: s for n, s in self.sources.items() if not (s.from_ or s.selects_name)}
        different = {repr(source.select): name for name, source in sharing.items()}
        if len(different) > 1 and any(item.select is not None for item in items):
            first, second, *_ = different.values()
            raise key_error(
                "from",
                f"an item's `select` would give '{first}' and '{second}' the same values. "
                "Give each of them a `from` of its own.",
            )

    def _from_of(self, source: SourceSpec) -> From | None:
        """A source's `from`. One joined table serves all the splits that the input comes in."""
        source = self.sources.get(source.follows or "", source) if source.of_tokens else source
        from_ = source.from_ or self.from_
        leader = self.sources.get(source.follows or "")
        if source.join is None and leader and leader.join and leader.join.of_files:
            source = leader  # The same rows name its files, so it has the same splits.
        if source.join is None or not isinstance(from_, list):
            return from_
        keys = self.sources.get(source.join.source or "")
        others = [keys] if keys and not keys.join else self.sources.values()
        maps = [each.from_ or self.from_ for each in others]
        parts = [part for each in maps if isinstance(each, dict) for part in each]
        if not parts and source.join.source and (keys is None or keys.join):
            parts = [*self.from_] if isinstance(self.from_, dict) else []  # Its column is there.
        return dict.fromkeys(parts, SplitSpec.model_validate({"from": from_})) or from_

    def items(self, name: str) -> dict[str, list[Reading]]:
        """For each part, how a source reads each item of its `from`, with defaults filled in.

        A list of plain paths is one item, unless another source follows it item by item.
        """
        source = self.sources[name]
        leader = self.sources.get(source.follows or "")
        if source.of_tokens and leader and not leader.of_tokens:
            # Until the leader is tokenised, this source only counts its rows.
            counting = {"select": Derived(origin="row"), "steps": []}
            leader_items = self.items(source.follows or "").items()
            return {
                part: [item.model_copy(update=counting) for item in items]
                for part, items in leader_items
            }
        followers = [each for each in self.sources.values() if each.follows == name]
        apart = {
            part
            for follower in followers
            for part, split in _by_part(follower.from_).items()
            if any(maps_in(split.from_)) and len(split.from_ or ()) > 1
        }
        default = self.from_ if isinstance(self.from_, list) else None

        def filled_in(item: Reading, split: SplitSpec) -> Reading:
            join = item.join or split.join or source.join
            format = item.format or split.format or source.format or self._default_format(join)
            further = format.make().further_paths if format and format.model_extra else []
            if source.selects_name and not (source.from_ and split.from_):
                # The `select` and `steps` of an item that all sources share are for its content.
                item = item.model_copy(update={"select": None, "steps": []})
            selects = (each.select for each in (item, split, source) if each.select is not None)
            defaults = {
                "from_": item.from_ and [*item.from_, *further],
                "format": format,
                "select": next(selects, None),
                "join": join,
                "steps": [*item.steps, *split.steps],
            }
            return item.model_copy(update=defaults)

        return {
            part: [filled_in(item, split) for item in _items(split.from_ or default, part in apart)]
            for part, split in _by_part(self._from_of(source)).items()
        }

    def _default_format(self, join: Join | None) -> FormatChoice | None:
        """A table's format is not for the files that its rows name."""
        if self.format and join and join.of_files and not one_example(self.format.make()):
            return None
        return self.format

    def readings(self, name: str) -> dict[str, Reading]:
        """For each part, how a source reads its first item, but with the paths of all the items."""
        return {part: _as_one(items) for part, items in self.items(name).items()}

    def top_items(self, part: str) -> list[Reading]:
        """How the columns of the top-level `from` are read for a part. They take no steps."""
        shared = [s for s in self.sources.values() if s.from_ in (None, self.from_) and s.format]
        splits = _by_part(self.from_)
        split = splits.get(part if isinstance(self.from_, dict) else WHOLE, SplitSpec())
        format = split.format or self.format or next((s.format for s in shared), None)
        return [
            item.model_copy(
                update={"format": item.format or format, "join": split.join, "steps": []}
            )
            for item in _items(split.from_)
        ]

    def top_reading(self, part: str) -> Reading:
        """`top_items` as one reading, whose `from` is None without a top-level `from`."""
        return _as_one(self.top_items(part))

    @property
    def sort_keys(self) -> list[str]:
        return (self.series.keys if self.series else []) or self.sort

    @property
    def named_columns(self) -> list[str]:
        """The names in `where`, `sort`, `join` and the splits' `where` that are no source, and so
        are columns of the top-level `from`."""
        joins = [r.join for name in self.sources for r in self.readings(name).values() if r.join]
        names = [*self.sort_keys, *(join.source for join in joins if join.source)]
        for text in self.conditions:
            from dataprep.expressions import Expression

            names += Expression.parse(text).names
        naming_columns = [n for n in self.sources if self.joins_on_its_own_column(n)]
        return [name for name in names if name not in self.sources] + naming_columns

    def joins_on_its_own_column(self, name: str) -> bool:
        """Whether a source of files has the same name as the column that names its files."""
        joins = (reading.join for reading in self.readings(name).values())
        return bool(self.from_) and any(j and j.of_files and j.source == name for j in joins)

    @property
    def selected_expressions(self) -> list[str]:
        """Every `{expr: ...}` of a `select`."""
        parts = (items for name in self.sources for items in self.items(name).values())
        return [text for items in parts for item in items for text in item.expressions]

    @property
    def conditions(self) -> list[str]:
        """The recipe's `where`, and each split's."""
        of_splits = self.splits.conditions.values() if self.splits else ()
        return [*filter(None, [self.where, *of_splits])]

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
        readings = [reading for name in self.sources for reading in self.readings(name).values()]
        readings += map(self.top_reading, self.parts if self.named_columns else ())
        lists = self.splits.list_files.values() if self.splits else ()
        groups = [*(reading.from_ or () for reading in readings), *lists]
        groups += [
            [step.file, *map(step.path_beside, step.files_beside)] for step in self._file_steps
        ]
        groups += [self.against.patterns] if self.against else []
        return [pattern for patterns in groups for pattern in patterns]

    @property
    def against(self) -> "Recipe | None":
        """A recipe that reads the files of `dedupe`'s `against`, as its only source."""
        if self.dedupe is None or self.dedupe.against is None:
            return None
        source = SourceSpec.model_validate({"from": {WHOLE: self.dedupe.against}, "dtype": "str"})
        return Recipe(sources={"against": source})

    @property
    def cut_sources(self) -> list[str]:
        """Those whose rows are parts of recordings."""
        sources = self.sources.items()
        return [name for name, source in sources if "cut" in map(name_of, source.steps)]

    @property
    def is_weighted(self) -> bool:
        parts = (items for name in self.sources for items in self.items(name).values())
        return any(item.weighs != 1 for items in parts for item in items)

    @property
    def step_files(self) -> dict[str, bool]:
        """The paths that steps need, such as a tokenizer's, and whether each has to exist."""
        paths = {}
        for step in self._file_steps:
            paths[step.file] = True
            paths |= {step.path_beside(name): must for name, must in step.files_beside.items()}
        return paths

    @property
    def _file_steps(self) -> list[FileStep]:
        parts = (items for name in self.sources for items in self.items(name).values())
        readings = [reading for items in parts for reading in items]
        steps = (step for holder in (*self.sources.values(), *readings) for step in holder.steps)
        return [step for step in steps if isinstance(step, FileStep)]

    def with_steps(self, change: Callable[[AnyStep], AnyStep]) -> Self:
        """A copy in which every step, wherever it stands, has been through `change`."""

        def changed(holder: Any) -> Any:
            update: dict[str, Any] = {"steps": [change(step) for step in holder.steps]}
            if isinstance(holder.from_, dict):
                update["from_"] = {part: changed(each) for part, each in holder.from_.items()}
            elif holder.from_:
                update["from_"] = [e if isinstance(e, str) else changed(e) for e in holder.from_]
            return holder.model_copy(update=update)

        sources = {name: changed(source) for name, source in self.sources.items()}
        return cast(Self, changed(self).model_copy(update={"sources": sources}))


def _by_part(from_: From | None) -> Mapping[str, SplitSpec]:
    return from_ if isinstance(from_, dict) else {WHOLE: SplitSpec.model_validate({"from": from_})}


def _items(listed: Items | None, apart: bool = False) -> list[Reading]:
    if listed and (apart or any(maps_in(listed))):
        return [Reading.model_validate(item) for item in listed]
    return [Reading.model_validate(listed)]


def _as_one(items: list[Reading]) -> Reading:
    paths = [path for item in items for path in item.from_ or ()]
    return items[0].model_copy(update={"from_": paths or None})
