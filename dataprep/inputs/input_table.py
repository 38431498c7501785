"""What reading gives the pipeline: a table for each split that the input comes in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from dataprep.formats import EachFile, Input
from dataprep.formats.decoded import Decoded
from dataprep.recipe.sources import FormatChoice, Reading
from dataprep.table import Array, Column, Field, Table
from dataprep.table.blocks import rows_of

if TYPE_CHECKING:
    from dataprep.inputs.timeline import Timed

SERIES_PLACE = "the place in `series`"
"""The name of a column that holds each row's position in the order of `series`. It is quicker to
sort by than the keys, and is among `InputTable.named` if every row has a position."""


@dataclass(frozen=True)
class ItemRead:
    """The rows that one item of a source's `from` gave, before its steps."""

    column: Column
    reading: Reading
    """With the format that was used."""
    named_files: Sequence[Input] = ()
    """The file that each row names, if rows do. A row that names none has an arbitrary file."""
    expression_inputs: Mapping[str, Field] = field(default_factory=dict)
    """The columns that its expressions read."""

    @property
    def files(self) -> Sequence[Input]:
        """The file of each row, if each is made of one and none is missing."""
        if self.named_files:
            return self.named_files
        column = self.column.encoded if isinstance(self.column, Decoded) else self.column
        return column.files if isinstance(column, EachFile) else ()


@dataclass(frozen=True)
class SourceReading:
    """How a source was read, so that `preprocessor` can read new examples the same way."""

    column: Column
    """The source before any step. If it is joined or has several items, the steps of the items and
    of the split have already run."""
    items: Sequence[ItemRead]
    """A joined source has one, whose rows are those of `column`."""
    field: Field
    """The first item's field, before any step. The attributes below describe that item too."""
    format: FormatChoice
    """As the recipe names it, or else as it was detected."""
    joined: bool
    """Whether its rows were looked up by a key or by the names of files."""
    shadowed: tuple[str, ...]
    """For a joined source, the column names that another table has too."""
    file_reading: Reading | None
    """The format and the selection, if each example is the content of a file."""
    columns: Mapping[str, Field]
    """The columns that its expressions read."""
    unnamed_dates: Callable[[], Table] = dict
    """Reads the columns of dates in its files, whether or not the recipe names them."""
    file_numbers: Array | None = None
    """If rows name their files: for each row, a number that it shares with those of its file."""
    numbered_files: Sequence[Input] = ()
    """The file that each of those numbers stands for."""
    spacings: Sequence[Sequence[float]] = ()
    """For scans: voxel sizes that cover the range of all the source's scans."""

    @property
    def files(self) -> Sequence[Input]:
        """The file of each row, if each example is the content of one and none is missing."""
        by_item = [item.files for item in self.items]
        return [*chain(*by_item)] if self.file_reading and all(by_item) else ()


@dataclass(frozen=True)
class InputTable:
    """One of the splits that the input comes in. All its columns have the same rows."""

    sources: Table
    """Each source before its own steps."""
    named: Table = field(default_factory=dict)
    """The sources and columns that `where`, `sort` and the splits name. A source is here as it was
    before its `dtype`, which a row that is dropped need not fit. The results of calls such as `lag`
    in those keys are here too."""
    split_key: Column | None = None
    """The values of the splits' `key`."""
    claims: Table = field(default_factory=dict)
    """For each split of `where` or `lists`, whether it claims each row."""
    readings: Mapping[str, SourceReading] = field(default_factory=dict)
    """By source."""
    file_names: Table = field(default_factory=dict)
    """The columns by which rows name their files."""
    formats: Mapping[str, FormatChoice | None] = field(default_factory=dict)
    """The format that read each of `named`."""
    timed: "Timed | None" = None
    """The rows in the order of `series`, if a function such as `lag` went by it."""

    @property
    def rows(self) -> int:
        return rows_of(self.sources)


Inputs = Mapping[str, InputTable]
"""By the name of the split."""
