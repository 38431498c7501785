"""What a format is. Its fields are the options that a recipe may give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dataprep.formats.input import Input
from dataprep.options import Options
from dataprep.table import Table, Workspace


@dataclass(frozen=True)
class Want:
    """What one source takes from a file."""

    select: str | tuple[str, ...] | None = None
    """A name, position or range; several of those; or None for the file's obvious content."""
    dtype: str | None = None
    """The type that the recipe will cast to, where a format could parse in several ways.

    `str` asks for the cells as typed. It is a hint: the checked cast comes later.
    """


Wants = Mapping[str, Want]


class Format(Options):
    """A format whose files each hold many examples."""

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        """A column for each want. What has to be parsed to be counted goes through `work.spill`."""
        raise NotImplementedError

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """A table for each file. Override it if the files have to agree on their types."""
        return [self.read(file, wants, work) for file in files]
