"""Traces the rows that a build stores back to the rows of its input files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dataprep.table import Array, Rows
from dataprep.table.blocks import narrow
from dataprep.table.file_rows import FileRows


@dataclass(frozen=True)
class Merging:
    """How a step such as `window` or `pack` makes each output row from several input rows."""

    spans: Sequence[tuple[int, int | Array]]
    """The runs of input rows in an output row: where each starts, counted from the row's origin,
    and how long it is. The length is the same for all rows, or else is given for each."""
    breaks: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """The output rows that do not follow on from the row before them, in rising order."""
    order: Array | None = None
    """The input rows in the order that the runs go through them, if not in input order."""


@dataclass(frozen=True)
class Lineage:
    """A selection of input rows, or of the rows that a step merged from the `earlier` ones."""

    rows: Rows
    earlier: "Lineage | None" = None
    origins: Rows = range(0)
    """For each row that the step made, its origin among the `earlier` rows."""
    merging: Merging | None = None

    def pick(self, rows: Rows) -> "Lineage":
        return replace(self, rows=narrow(self.rows, rows))


@dataclass(frozen=True)
class Stretch:
    """A run of consecutive stored rows."""

    splits: dict[str, int]
    """The splits that hold them, each with the row at which they start in it."""
    inputs: Sequence[FileRows]
    lineage: Lineage
    rows: Rows
    """Which of the lineage's rows."""
    shuffle: list[int | str] | None = None
    """The seeds of the `permutation` in which the rows are stored."""
