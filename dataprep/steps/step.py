"""The two kinds of step. A step's fields are its options, and also hold whatever it learns.

A `Step` maps each example of one source. A `TableStep` maps a table to a table, and may drop,
reorder or multiply its rows. docs/extending.md shows how to write one of each.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar, Literal, Self, final

from dataprep.errors import DataprepError
from dataprep.files import human_size
from dataprep.options import Options
from dataprep.origins.lineage import Merging
from dataprep.steps.training import Training
from dataprep.steps.user_code import UserFunction
from dataprep.table import Array, Column, Field, Mapped, Reject, Rows, Table
from dataprep.table.rows import as_array
from dataprep.table.spiller import Spiller

_MOST_EXAMPLE_BYTES = 2 * 10**9


class Stage(IntEnum):
    """How far a build has come. A step waits for its stage, and so do the steps after it."""

    READ = 0
    ASSEMBLED = 1
    """The recipe's own steps have had the examples."""
    SCREENED = 2
    """The bad examples are known. A step that learns now learns from every split."""
    SPLIT = 3
    STORED = 4
    """Nothing else will look at the values. The step only changes how they are stored."""


@dataclass(frozen=True)
class Setting:
    """What a build knows about a step's source, beside its values."""

    dtype: str | None = None
    """The type that it will be stored in, if the recipe says."""
    select: Sequence[str] | None = ()
    """The items of its `select` list. None if that names only what to leave out."""
    later: Sequence["AnyStep"] = ()
    learned: Sequence[Mapping[str, Any]] = ()
    """Its earlier steps that learnt from the training split, as a recipe would write them."""
    fits_float32: bool = False
    """Whether float32 holds the values that its steps began with."""
    other_steps: Sequence["AnyStep"] = ()
    other_classes: Sequence[str] | None = None
    other_read: Field | None = None
    """The `other_` fields describe the same source of the dataset that `append` or `--like` goes
    by."""

    def selected(self, field: Field) -> Sequence[str]:
        """What the recipe calls each column."""
        return field.columns or () if self.select is None else self.select


class BaseStep(Options):
    changes_values: ClassVar[bool] = True
    """False if it only moves, cuts or pads them. Appended rows must have been changed alike."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The installed packages whose versions may change its values. A dataset records those."""
    slow: ClassVar[bool] = False
    """Whether a rebuild does better to take its results from the earlier dataset."""
    keeps_axes: ClassVar[bool] = False
    """Whether each axis of its result is the same axis of its input."""
    makes_array: ClassVar[bool] = False
    """Whether it makes the array that geometry works on, as `decode` does. A follower's own steps
    of this kind run before the shared geometry."""

    def unfollowable(self) -> str | None:
        """Why a source that follows this step's source might no longer line up, and what to do."""
        return None

    def axes_before(self, after: Sequence[str]) -> Sequence[str] | None:
        """The labels of its input's axes, if those of its result show them."""
        return after if self.keeps_axes else None

    @property
    def role(self) -> dict[str, Any]:
        """The `kind`, `follows` and `ignore` that the dataset is to record for its source."""
        return {}

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        """The step as labels need it: never blended, and padded with `ignore`."""
        return self

    reads_columns: ClassVar[bool] = False
    """Whether what it `reads` may also be columns of the top-level `from`."""
    typed_rows: ClassVar[bool] = False
    """Whether it takes rows whose columns keep their own types. Otherwise it is given arrays."""
    takes_labels: ClassVar[bool] = False
    """Whether it needs the source's `classes` applied before it, rather than after."""
    computes: ClassVar[bool] = False
    """Whether it does arithmetic, so that a table's cells can be parsed as floats for it."""
    implied: ClassVar[bool] = False
    """Whether it stands for one of a source's keys, rather than for an item of its `steps`."""
    recorded: ClassVar[bool] = True
    """Whether the stored pipeline lists it. Other steps can be derived from what is stored."""

    @property
    def must_learn(self) -> bool:
        """Whether the step still has to learn parameters from the training split."""
        return False

    @property
    def stage(self) -> Stage:
        return Stage.SPLIT if self.must_learn else Stage.READ

    @property
    def reads(self) -> Sequence[str]:
        """The other sources that it needs, as they were read."""
        return []

    @property
    def learns_as(self) -> str | None:
        """The source whose fitted parameters this step takes, in place of learning."""
        return None

    @property
    def takes_words(self) -> bool:
        """Whether it may be meant for a column that has words among its numbers."""
        return self.changes_values

    @property
    def parse_as(self) -> Literal["text", "objects", "json"] | None:
        """If it is a source's first step: whether it needs the cells as they were typed, or would
        take JSON for those that hold objects. `json` is both, even for lists within a row."""
        return None

    @property
    def handles_missing(self) -> bool:
        return False

    def meaning(self) -> dict[str, Any]:
        """The options that decide its results. `append` and `--like` compare these."""
        return self.model_dump(exclude_defaults=True)

    @property
    def calls(self) -> Any:
        """The user's function that it needs, if any: FILE.py:NAME, or the function itself."""
        return None

    def with_function(self, function: UserFunction) -> Self:
        """A copy that can run, if it `calls` a function."""
        return self

    def known_texts(self, field: Field) -> Mapping[int, Sequence[str]]:
        """The texts that it looks for in each column, to show how a served number was written."""
        return {}

    def in_setting(self, field: Field, setting: Setting) -> Self:
        """A copy with the defaults that the rest of the recipe decides. It reads no values."""
        return self

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """A copy adapted to the source's data in every split, such as its images' channels."""
        return self

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        """A copy that need not learn. `names` are the selected columns, if a list names them."""
        raise NotImplementedError

    def learnt_like(self, steps: Sequence["AnyStep"]) -> Self:
        """A copy that need not learn, given the fitted steps of the source that it `learns_as`."""
        raise NotImplementedError


class Step(BaseStep):
    """Maps each example of one source, whatever the other examples are."""

    def output(self, field: Field) -> Field:
        """The field after this step, or an error if the step cannot take `field`."""
        raise NotImplementedError

    def apply(self, block: Array) -> Array:
        """Transform examples of one shape. A `DataprepError` means that one of them is bad.

        A step that `reads` other sources takes a block of each as well.
        """
        raise NotImplementedError

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        """The column after this step. Nothing is computed until its rows are read."""
        return Mapped([column, *others], self.apply, self.output(column.field), reject)

    @final
    def applied(self, column: Column, reject: Reject, *others: Column) -> Column:
        """`on`, with the conversion of typed rows and the size check that every step gets."""
        result = self.on(column if self.typed_rows else as_array(column, reject), reject, *others)
        require_sensible_size(result.field, column.field)
        return result


@dataclass(frozen=True)
class Outcome:
    """What a table step made of a table."""

    origins: Rows
    """For each output row, the input row that it came from."""
    columns: Table = field(default_factory=dict)
    """The sources that it changed or added. Every other source follows by `origins`."""
    removed: Collection[str] = ()
    """The sources that go no further."""
    bad: Mapping[int, str] = field(default_factory=dict)
    """The input rows that it left out as bad examples, and why."""
    merging: Merging | None = None
    """The other input rows in each output row, if it is made of several."""
    input_order: Callable[[Table], Array] | None = None
    """After a sort: from the input's named columns to that order of its rows, dropped ones too."""
    unchanged: Collection[str] = ()
    """Those of `columns` that hold the values which following `origins` would give."""


@dataclass(frozen=True)
class Context:
    """What a table step may know beside its table."""

    name: str
    """The split that the table holds."""
    sources: Mapping[str, "TableStep"]
    """The sources that have this step, each with its own options. Empty in the recipe's `steps`."""
    spiller: Spiller
    """Temporary storage, and what to do about a bad example (`spiller.work.reject`)."""
    neighbours: Callable[[], Array]
    """For each row but the first: whether it follows the row before with no gap, in one group."""
    as_read: Callable[[str], Column]
    """For the table's rows, the value of a source or a named column as it was read."""
    borrowed: Array | None = None
    """For a step that `looks_back`: whether each row is of another split. None if none is."""


class TableStep(BaseStep):
    """Maps a table to a table. Splits, messages and the other sources follow by the origins."""

    in_source: ClassVar[bool] = True
    in_recipe: ClassVar[bool] = True
    """Whether it may stand in a source's `steps`, and in the recipe's own."""
    joint: ClassVar[bool] = False
    """Whether it runs once for all the sources that have it, rather than once for each."""
    needs_splits: ClassVar[bool] = False
    """Whether it waits for the splits, and is then given each on its own."""
    needs_neighbours: ClassVar[bool] = False
    """Whether it is of no use once a random split has scattered the rows."""
    for_every_source: ClassVar[bool] = False
    """Whether every stored source must have it, since no other could follow its rows."""
    training_only: ClassVar[bool] = False
    """Whether only training rows go through it. It waits for the splits, and serving skips it."""
    keeps_rows: ClassVar[bool] = False
    """Whether it can give each row its own result, so that `preprocessor` may try it."""

    @property
    def stage(self) -> Stage:
        return Stage.SPLIT if self.needs_splits or self.training_only else super().stage

    @property
    def groups(self) -> list[str]:
        """The sources, beside the splits' `group`, whose values `Context.neighbours` heeds."""
        return []

    @property
    def reach(self) -> tuple[int, int] | None:
        """For a sliding window: its `offset + size`, and its stride."""
        return None

    @property
    def looks_back(self) -> bool:
        """Whether each held-out split is also given the earlier rows within its `reach`."""
        return False

    def mismatch(self, other: "TableStep") -> str | None:
        """What keeps it from running jointly with the same step of another source, if anything."""
        return None

    def run(self, table: Table, context: Context) -> Outcome:
        raise NotImplementedError


AnyStep = Step | TableStep


def require_numbers(field: Field) -> None:
    if field.dtype.kind not in "biuf":
        raise DataprepError(
            f"it needs numbers, but the examples are {field}. If some cells mean 'no value', "
            "list their spellings in the format's `missing` option."
        )


def require_sensible_size(after: Field, before: Field) -> None:
    values, earlier = (math.prod(n or 1 for n in each.shape) for each in (after, before))
    if values > earlier and (size := values * after.dtype.itemsize) > _MOST_EXAMPLE_BYTES:
        raise DataprepError(
            f"it would make examples of {after}, at {human_size(size)} each. A step may enlarge "
            f"examples up to {human_size(_MOST_EXAMPLE_BYTES)}."
        )


def require_axes(field: Field, count: int) -> None:
    if len(field.shape) < count:
        raise DataprepError(f"it needs at least {count} axes, but the examples are {field}")
