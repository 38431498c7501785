"""The base classes of formats. A format's fields are the options that a recipe may give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self, runtime_checkable

import numpy as np

from dataprep.errors import DataprepError, choices
from dataprep.formats.input import Input
from dataprep.options import Options
from dataprep.table import Column, Field, Table, Workspace

FILE_PARTS = ("bytes", "folder", "filename")
"""What can be selected from a file of one example without decoding it."""
META_ROW_BYTES = 1 << 16
"""For a column of facts from headers. It keeps blocks short, so that threads share the files."""
NO_META = "`meta` is for recordings, NIfTI and DICOM, and {} is none of those"


@dataclass(frozen=True)
class Want:
    """What one source takes from a file. A format never sees `origin`, `pattern` or `meta`."""

    select: str | tuple[str, ...] | None = None
    """A name, position or range; several of those; or None for the file's obvious content."""
    dtype: str | None = None
    """The type that the recipe will cast to, where a format could parse in several ways.

    `str` asks for the cells as typed. It is a hint: the checked cast comes later.
    """
    origin: Literal["row", "file"] | None = None
    """Where the example came from, in place of its content."""
    pattern: str | None = None
    """A regular expression whose first group is taken from the file's name."""
    quiet: bool = False
    """Whether the recipe handles missing values, so that they need no warning."""
    filtered: frozenset[str] = frozenset()
    """The folded names of columns whose missing values the recipe's `where` handles."""
    typed: bool = False
    """Whether the source has steps, for which each column of a row keeps its own type."""
    text: frozenset[str] = frozenset()
    """The folded names of columns that are text, whatever their cells look like."""
    words: bool = True
    """Whether a word among numbers may be a real value, and not a mark for a missing one."""
    labels: bool = False
    """Whether the distinct values will become classes."""
    objects: bool = False
    """Whether a cell that holds objects can be given as JSON."""
    meta: str | None = None
    """A fact from the file's header, in place of its content."""

    def as_text(self, folded_name: str) -> bool:
        return self.dtype == "str" or folded_name in self.text

    @property
    def about_file(self) -> bool:
        """Whether the value is known without decoding the file."""
        return bool(self.origin or self.pattern) or self.select in FILE_PARTS


Wants = Mapping[str, Want]


class AmbiguousError(DataprepError):
    """A file could mean two things, and an option of its format says which."""

    def __init__(
        self,
        message: str,
        likely: Mapping[str, Any] | None = None,
        parts: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        super().__init__(message)
        self.likely = dict(likely or {})
        """The options for the likelier reading, which `init` puts in its draft."""
        self.parts = dict(parts or {})
        """If the doubt is which part of the file holds the data: the options that read each."""


class Format(Options):
    """A format whose files each hold many examples."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    """Such as `.csv`, in lower case. Files with these need no `format` in a recipe."""
    first_bytes: ClassVar[bytes | None] = None
    """A regular expression for the first 256 bytes of a file whose suffix no format declares."""
    also_reads: ClassVar[tuple[str, ...]] = ()
    """Other formats whose files this one reads too, if `from` matches both kinds."""
    value_options: ClassVar[tuple[str, ...]] = ()
    """The options that change the values read from a file. `append` compares them."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The installed packages whose versions may change its values. A dataset records those."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        """The format to use in place of this detected one, if what is selected calls for it."""
        return None

    @property
    def further_paths(self) -> list[str]:
        """Files that the options name. They are located like `from`, and follow its files."""
        return []

    def gather(self, files: Sequence[Input]) -> Sequence[Input]:
        """The inputs to read. Files that belong together are grouped into one `Folder`."""
        return files

    def inferred_options(self, files: Sequence[Input], earlier: "Format | None") -> dict[str, Any]:
        """Options that are not given, and that other files would have set otherwise. The dataset
        stores them, and `earlier` has them when rows are read to go with that dataset's."""
        return {}

    def parse_cells(
        self, columns: list[list[Any]], types: Sequence[np.dtype[Any]], marks: Sequence[str]
    ) -> list[list[Any]]:
        """For `preprocessor`: new cells as `read` would take them, as numbers, texts and None.

        `types` and `marks` give each column's type and decimal mark when the dataset was built.
        """
        return columns

    def parse_nested(self, cells: Any, field: Field) -> Any:
        """Like `parse_cells`, for a column whose cells hold lists."""
        return cells

    def known_columns(self, file: Input) -> list[str] | None:
        """The names that a `select` can take. None if only reading the file shows them."""
        return self.column_names(file) if isinstance(self, NamesColumns) else None

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        """A column for each want. Use `work.spill` if only parsing can count the rows."""
        raise NotImplementedError

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """A table for each file. Override it if the files have to agree on their types."""
        tables = []
        for file in files:
            try:
                tables.append(self.read(file, wants, work))
            except DataprepError as error:
                raise DataprepError(file.blame(error)) from error
        return tables


@runtime_checkable
class NamesColumns(Protocol):
    """A format with this method holds tables, and `init` drafts a source for their columns."""

    def column_names(self, file: Input) -> list[str]: ...


class ExampleFormat(Format):
    """A format whose files each hold one example."""

    content: ClassVar[str]
    """What a `select` calls the decoded file."""

    def giving(self, field: Field) -> Self:
        """A copy that decodes files to `field`, instead of inferring a field from them."""
        return self

    def part(
        self, files: Sequence[Input], source: str, select: str | None, work: Workspace
    ) -> Column:
        """What a source selects from each file. Override it if a file has several parts."""
        if select in (None, self.content):
            return self.column(files, work)
        advice = choices(str(select), [self.content, *FILE_PARTS])
        raise DataprepError(f"{files[0].name} is one example, with no part {select!r}. {advice}")

    def meta(self, files: Sequence[Input], name: str, work: Workspace) -> Column:
        """A fact from each file's header."""
        raise DataprepError(NO_META.format(files[0].name))

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        """A row for each file, usually as an `EachFile`."""
        raise NotImplementedError
