"""The `sources` of a recipe."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
    ValidationError,
    field_validator,
    model_validator,
)

from dataprep import formats, steps
from dataprep.errors import choices
from dataprep.formats.dates import DateOptions
from dataprep.options import DType, Length, Many, Options, key_error, tidy_key
from dataprep.steps import AnyStep, TableStep, name_of
from dataprep.steps.geometry.mask import Colours


def _kind(value: Any) -> str:
    """Lets pydantic check a union's one likely member, and so report one error."""
    if isinstance(value, Mapping | Options):
        return "<map>"
    return "<list>" if isinstance(value, list | tuple) else "<text>"


def _valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from error
    return pattern


def _expression(text: str) -> str:
    from dataprep.expressions import Expression, check_constants

    expression = Expression.parse(text)
    check_constants(expression)
    return expression.text


def _kind_of_select(value: Any) -> str:
    keys = [*map(tidy_key, value)] if isinstance(value, Mapping) else []
    if "except" in keys or isinstance(value, Except):
        return "<except>"
    return "<expr>" if "expr" in keys or isinstance(value, Computed) else _kind(value)


def _kind_of_column(value: Any) -> str:
    if _kind(value) != "<map>":
        return "<text>"
    return "<except>" if _kind_of_select(value) == "<except>" else "<expr>"


def parse_step(given: Any, *, at_load: bool = False) -> AnyStep:
    """`NAME` or `{NAME: OPTIONS}`."""
    given = {given: None} if isinstance(given, str) else given
    if not isinstance(given, Mapping) or len(given) != 1:
        raise ValueError("write each step as an item of its own, such as `- resize: [64, 64]`")
    ((typed, options),) = given.items()
    name = tidy_key(typed).replace("standardize", "standardise").replace("tokenize", "tokenise")
    if (kind := steps.lookup(name, at_load) or steps.lookup(str(typed))) is None:
        if steps.lookup(name, at_load=True):
            raise key_error(
                typed, f"{name} draws anew in each epoch, so give it to `batches(steps=...)`"
            )
        raise key_error(typed, f"unknown step '{typed}'. {choices(name, steps.names(at_load))}")
    try:
        return kind.model_validate(options)
    except ValidationError as error:
        raise _under(typed, error) from None


def _under(key: str, error: ValidationError) -> ValidationError:
    """The same errors, located under `key`."""
    details: list[Any] = [
        {
            "type": key_error(each.get("ctx", {}).get("key"), each["msg"], each["type"]),
            "loc": (key, *each["loc"]),
            "input": each["input"],
        }
        for each in error.errors()
    ]
    return ValidationError.from_exception_data(error.title, details)


def serialise_step(step: AnyStep) -> dict[str, Any]:
    return {name_of(step): step.model_dump(exclude_defaults=True)}


Path = Annotated[
    str, BeforeValidator(lambda path: fspath(path) if isinstance(path, PathLike) else path)
]
Paths = Annotated[Many[Path], Field(min_length=1)]
Pattern = Annotated[str, AfterValidator(_valid_pattern)]
Steps = Many[Annotated[AnyStep, PlainValidator(parse_step), PlainSerializer(serialise_step)]]
ExpressionText = Annotated[str, AfterValidator(_expression)]


class FormatChoice(Options):
    """A format's name, and its options."""

    model_config = ConfigDict(extra="allow")
    shorthand = "name"
    name: str

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        self.make()
        return self

    def make(self) -> formats.Format:
        return formats.lookup(self.name.lower()).model_validate(self.model_extra)


class Derived(Options):
    """A value that comes from where an example lies or from its header, not from its content."""

    origin: Literal["row", "file", "token"] | None = None
    """`token` counts the tokens of the source that this one follows."""
    pattern: Pattern | None = None
    """A regular expression whose first group is taken from the file's name."""
    meta: str | None = None
    """A fact from the file's header: `spacing`, `rate`, `duration`, or a DICOM keyword."""
    tokens: str | None = None
    """A role or a column: the followed source's ids that came from it, and -100 for the others."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if [self.origin, self.pattern, self.meta, self.tokens].count(None) != 3:
            raise ValueError("give one of `origin`, `pattern`, `meta` and `tokens`")
        return self


class Computed(Options):
    """A column that is computed from the table's columns."""

    expr: ExpressionText


class Except(Options):
    """Every column but these."""

    except_: Many[str] = Field(alias="except")


Selected = Annotated[
    Annotated[str, Tag("<text>")]
    | Annotated[Computed, Tag("<expr>")]
    | Annotated[Except, Tag("<except>")],
    Discriminator(_kind_of_column),
]


class Join(Options):
    """Take the row of this table that has each example's key, or that names its file. With
    `source` and no `column`, take the file that each example names."""

    shorthand = "column"
    column: str | None = None
    """The column that holds the keys; or file names, with or without folders and extensions."""
    source: str | None = None
    """The source that gives each example's key. Default: the name of the example's file."""
    pattern: Pattern | None = None
    """Match the first group of this regular expression in the file's name instead."""
    moved: bool = False
    """The folder that the table's full paths share has another name here."""

    @property
    def of_files(self) -> bool:
        """Whether it looks up files, and not the rows of a table."""
        return self.column is None

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.column is None and self.source is None:
            raise ValueError("it needs `column` to look in a table, or `source` to look for files")
        if None not in (self.column, self.source, self.pattern):
            raise key_error("pattern", "`pattern` is for file names, so it cannot go with `source`")
        return self


class Reading(Options):
    """Where to read, and how."""

    shorthand = "from"
    from_: Paths | None = Field(default=None, alias="from")
    format: FormatChoice | None = None
    select: (
        Annotated[
            Annotated[str, Tag("<text>")]
            | Annotated[list[Selected], Tag("<list>")]
            | Annotated[Computed, Tag("<expr>")]
            | Annotated[Except, Tag("<except>")]
            | Annotated[Derived, Tag("<map>")],
            Discriminator(_kind_of_select),
        ]
        | None
    ) = None
    """A key, column, range, `{expr: ...}`, `{except: ...}` or list of those; for one-example
    files also `folder`, `filename` or `bytes`."""
    join: Join | None = None
    steps: Steps = []

    @property
    def selects_name(self) -> bool:
        """Whether it takes an example's file name, position or header, and not its content."""
        return isinstance(self.select, Derived) or self.select in ("folder", "filename")

    @property
    def weighs(self) -> float:
        """The `weight`, which only an item of a list can set."""
        return 1

    @property
    def of_tokens(self) -> bool:
        """Whether it is made from the tokens of the source that it follows."""
        select = self.select
        return isinstance(select, Derived) and (select.origin == "token" or bool(select.tokens))

    @property
    def expressions(self) -> list[str]:
        items = self.select if isinstance(self.select, list) else [self.select]
        return [item.expr for item in items if isinstance(item, Computed)]

    @property
    def dates(self) -> DateOptions | None:
        """What its format says about dates, if anything."""
        format = self.format and self.format.make()
        if not (isinstance(format, DateOptions) and format.dates):
            return None
        return DateOptions(dates=format.dates, day_first=format.day_first)


class ItemSpec(Reading):
    """Where to read one item of a list, and how."""

    weight: float = Field(default=1, ge=0, le=1000)
    """How often training gets its rows: 2 gives each twice, and 0.5 a random half of them."""

    @property
    def weighs(self) -> float:
        return self.weight


Item = Annotated[
    Annotated[Path, Tag("<text>")] | Annotated[ItemSpec, Tag("<map>")],
    Discriminator(lambda value: "<map>" if _kind(value) == "<map>" else "<text>"),
]
Items = Annotated[Many[Item], Field(min_length=1)]


class SplitSpec(Reading):
    """Where to read one split, and how."""

    from_: Items | None = Field(default=None, alias="from")  # type: ignore[assignment]


From = Annotated[
    Annotated[Items, Tag("<paths>")]
    | Annotated[dict[str, SplitSpec], Field(min_length=1), Tag("<map>")],
    Discriminator(lambda value: "<map>" if _kind(value) == "<map>" else "<paths>"),
]


def maps_in(from_: From | None) -> Iterator[Reading]:
    """The splits and the items of a `from` that say how to read their files."""
    for each in from_.values() if isinstance(from_, dict) else from_ or ():
        if isinstance(each, Reading):
            yield each
        if isinstance(each, SplitSpec):
            yield from maps_in(each.from_)


def check_from(from_: From | None) -> None:
    """Refuse steps in a split or an item that need other rows, which are not read yet."""
    for reading in maps_in(from_):
        if reading.from_ is None and not isinstance(reading, SplitSpec):
            raise key_error("from", "an item of the list needs a `from` of its own")
        steps = reading.steps
        grouped = any(step.reads for step in steps)
        if grouped or any(step.must_learn or isinstance(step, TableStep) for step in steps):
            raise key_error(
                "from", "windows, `python` and steps that learn go in the source's `steps`"
            )


class SourceSpec(Reading):
    """One array of the dataset."""

    from_: From | None = Field(default=None, alias="from")  # type: ignore[assignment]
    """A path or glob, a list of them, or a map from split name to either. A split or an item of a
    list may be a map with its own `from`, `format`, `select` and `steps`."""
    pair: Literal["position", "name"] | None = None
    """`position`: its rows are in the order of the other sources', whatever names or ids suggest.
    `name`: its images belong with those of the same name, even where their sizes differ."""
    shape: Many[Length] | None = None
    """One example's final shape. null marks an axis whose length varies."""
    dtype: DType | None = None
    axes: Many[str] | None = None
    """Axis labels, `batch` first."""
    classes: (
        Annotated[
            Annotated[Literal["auto"], Tag("<text>")] | Annotated[list[str], Tag("<list>")],
            Discriminator(_kind),
            BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given),
        ]
        | None
    ) = None
    """Class names in label order, or `auto` for the values found, sorted."""
    stored: bool = True
    """False for a source that serves `where`, `group` and the like, but is not written."""
    follows: str | None = None
    """The source whose files these are paired with by name, and whose geometry they are given."""
    upright: bool | None = None
    """For a follower: whether it was drawn on the followed picture once that is turned as its
    header asks, or as it is stored. It is needed only where the size does not show which."""
    kind: Literal["mask"] | None = None
    """`mask`: the values are labels, which are never interpolated."""
    colours: Colours | None = None
    """For a colour-coded mask: its colours in label order, or a map between labels and colours."""
    ignore: int | None = None
    """For a mask: the label that is no class, and that `pad` fills with."""

    @property
    def selected(self) -> list[str] | None:
        """What a `select` list calls each column. None if it names some to leave out."""
        select = self.select if isinstance(self.select, list) else []
        if any(isinstance(each, Except) for each in [self.select, *select]):
            return None
        return [each.expr if isinstance(each, Computed) else str(each) for each in select]

    @property
    def image_mode(self) -> str:
        """How a mask's image files are decoded, unless the recipe says."""
        return "rgb" if self.colours else "mask"

    @field_validator("kind", mode="before")
    @classmethod
    def _no_keypoints(cls, kind: Any) -> Any:
        if kind in ("keypoints", "keypoint", "landmarks", "points"):
            raise ValueError("keypoints are not read: no step would move them with their image")
        return kind

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: Any) -> Any:
        if isinstance(classes, list):
            if not classes:
                raise ValueError("the list is empty")
            ((name, count),) = Counter(classes).most_common(1)
            if count > 1:
                raise ValueError(f"the class '{name}' is listed twice")
        return classes

    @model_validator(mode="after")
    def _steps_in_place(self) -> Self:
        of_tables = [step for step in self.steps if isinstance(step, TableStep)]
        joint = [name_of(step) for step in of_tables if step.joint]
        if repeated := [name for name in joint if joint.count(name) > 1]:
            raise key_error("steps", f"a source can have only one {repeated[0]}")
        if misplaced := [name_of(step) for step in of_tables if not step.in_source]:
            raise key_error("steps", f"{misplaced[0]} goes in the recipe's own `steps`")
        check_from(self.from_)
        return self
