"""The two kinds of step. A step's fields are its options, and also hold whatever it learns.

A `Step` maps each example of one source. A `TableStep` maps a table to a table, and may drop,
reorder or multiply its rows. docs/extending.md shows how to write one of each.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from dataprep.errors import DataprepError
from dataprep.options import Options
from dataprep.origins.lineage import Merging
from dataprep.table import Array, Column, Field, Mapped, Reject, Rows, Table
from dataprep.table.spiller import Spiller

Training = Callable[[], Iterable[Array]]
"""Gives the blocks of the training split, as often as it is called."""


class BaseStep(Options):
    changes_values: ClassVar[bool] = True
    """False if it only moves, cuts or pads them. Appended rows must have been changed alike."""
    slow: ClassVar[bool] = False
    """Whether a rebuild does better to take its results from the earlier dataset."""
    keeps_axes: ClassVar[bool] = False
    """Whether each axis of its result is the same axis of its input."""
    makes_array: ClassVar[bool] = False
    """Whether geometry is about what it gives, so that a follower runs its own such step first."""

    @property
    def unfollowable(self) -> str | None:
        """Why a source that follows this step's source might no longer line up, and what to do."""
        return None

    def axes_before(self, after: Sequence[str]) -> Sequence[str] | None:
        """The labels of its input's axes, if those of its result show them."""
        return after if self.keeps_axes else None

    def for_mask(self, ignore: int | None, coloured: bool) -> Self:
        """The step as labels need it: never blended, and padded with `ignore`."""
        return self

    @property
    def must_learn(self) -> bool:
        """Whether it lacks figures that it has to learn from the training split."""
        return False


class Step(BaseStep):
    """Maps each example of one source, whatever the other examples are."""

    def output(self, field: Field) -> Field:
        """The field after this step, or an error if the step cannot take `field`."""
        raise NotImplementedError

    def apply(self, block: Array) -> Array:
        """Transform examples of one shape. A `DataprepError` means that one of them is bad."""
        raise NotImplementedError

    def suited_to(self, columns: Sequence[Column]) -> Self:
        """A copy with what the source shows in all of its splits, such as its images' channels."""
        return self

    def on(self, column: Column, reject: Reject) -> Column:
        """The column after this step. Nothing is computed until its rows are read."""
        return Mapped(column, self.apply, self.output(column.field), reject)

    def learn(self, field: Field, training: Training, names: Sequence[str]) -> Self:
        """A copy that need not learn. `names` are the selected columns, if a list names them."""
        raise NotImplementedError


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


class TableStep(BaseStep):
    """Maps a table to a table. Splits, messages and the other sources follow by the origins."""

    in_source: ClassVar[bool] = True
    in_recipe: ClassVar[bool] = True
    """Whether it may stand in a source's `steps`, and in the recipe's own."""
    joint: ClassVar[bool] = False
    """Whether it runs once for all the sources that have it, rather than once for each."""
    needs_splits: ClassVar[bool] = False
    """Whether it waits for the splits, and is then given each on its own."""
    for_every_source: ClassVar[bool] = False
    """Whether every stored source must have it, since no other could follow its rows."""
    keeps_rows: ClassVar[bool] = False
    """Whether it can give each row its own result, so that `preprocessor` may try it."""

    @property
    def groups(self) -> list[str]:
        """The sources, beside the splits' `group`, whose values `Context.neighbours` heeds."""
        return []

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


def require_axes(field: Field, count: int) -> None:
    if len(field.shape) < count:
        raise DataprepError(f"it needs at least {count} axes, but the examples are {field}")
