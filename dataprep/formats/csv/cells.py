"""The cells that each source takes from some rows. A column is parsed once for all sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dataprep.formats.csv.grid import CellGrid
from dataprep.formats.csv.numbers import Notation, ParsedNumbers
from dataprep.table import TEXT, Array
from dataprep.table.arrow_buffers import Strings
from dataprep.table.typed_rows import Categorical

# numpy is slow on short rows, so a narrow table is kept column after column.
_FEW_COLUMNS = 32
_LONGEST_WORD = 16
"""On average. Longer cells are seldom categories, and so seldom repeat."""


class CsvSelection:
    """One source's columns in one file, and where they lie in the groups that are parsed."""

    def __init__(
        self,
        file: str,
        names: Sequence[str],
        columns: list[int],
        groups: Sequence[Sequence[int]],
        notation: Notation,
        word_columns: Sequence[int],
    ) -> None:
        self.file, self.columns, self.notation = file, columns, notation
        self.labels = [f"'{names[at]}'" if names[at] else str(at) for at in columns]
        """How messages name each column."""
        self.holds_words = np.isin(columns, word_columns)
        """For each column, whether it mostly holds words at the start of the file."""
        self._parts: list[tuple[int, Array | slice, Array]] = []
        """(group number, the columns' positions in the group, their positions in the source)."""
        for number, group in enumerate(groups):
            if len(in_source := np.flatnonzero(np.isin(columns, group))):
                places = np.searchsorted(group, np.take(columns, in_source))
                is_run = (np.diff(places) == 1).all()  # A slice takes no copy.
                self._parts.append(
                    (number, slice(places[0], places[-1] + 1) if is_run else places, in_source)
                )

    def gather(self, groups: Sequence[Array]) -> Array:
        """The source's columns, from an array of rows for each group."""
        parts = [groups[group][:, places] for group, places, _ in self._parts]
        if len(parts) == 1:
            return parts[0]
        shape = len(parts[0]), len(self.columns)
        block = np.empty(shape, np.result_type(*parts), "F" if shape[1] < _FEW_COLUMNS else "C")
        for part, (_, _, in_source) in zip(parts, self._parts, strict=True):
            block[:, in_source] = part
        return block


class Words:
    """Some columns that mostly hold words. Each distinct word is parsed once."""

    def __init__(self, cells: Strings, columns: Sequence[int]) -> None:
        encoded = cells.dictionary_encode()
        codes = np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(encoded))
        self.distinct, self.columns = encoded.dictionary, columns
        self.codes = np.asfortranarray(codes.reshape(-1, len(columns)), np.intp)

    @cached_property
    def _texts(self) -> Array:
        return np.array(self.distinct.to_pylist(), TEXT)

    def categorical(self, column: int) -> Categorical:
        return Categorical(self.codes[:, self.columns.index(column)], self._texts)


def parse_group(
    grid: CellGrid, columns: Sequence[int], notation: Notation, wordy: bool = False
) -> tuple[ParsedNumbers, Words | None]:
    """The kinds and values of some columns, by row and column; and their words, if short."""
    cells = grid.take(columns)
    if wordy and len(cells) and cells.nbytes < _LONGEST_WORD * len(cells):
        words = Words(cells, columns)
        numbers = notation.read(words.distinct)
        return ParsedNumbers(numbers.kinds[words.codes], numbers.values[words.codes]), words
    numbers = notation.read(cells)
    kinds, values = (each.reshape(-1, len(columns)) for each in (numbers.kinds, numbers.values))
    if len(columns) < _FEW_COLUMNS:
        return ParsedNumbers(np.asfortranarray(kinds), np.asfortranarray(values)), None
    return ParsedNumbers(kinds, values), None


@dataclass(frozen=True)
class Cells:
    """The cells that one source takes from a piece of a file."""

    selection: CsvSelection
    grid: CellGrid
    kinds: Array
    """Each cell's `CellKind`, by row and column like `values`."""
    values: Array
    bad: Mapping[int, str]
    """Why rows are bad."""
    words: Words | None = None

    @property
    def lines(self) -> Array:
        return self.grid.lines

    @cached_property
    def typed(self) -> Strings:
        """Every cell as it was typed, row after row."""
        return self.grid.take(self.selection.columns)

    @cached_property
    def normalised(self) -> Strings:
        """As `typed`, with the numbers as Python would read them."""
        return self.selection.notation.normalise(self.typed)

    def column(self, column: int) -> Strings:
        return self.grid.take([self.selection.columns[column]])

    def categorical(self, column: int) -> Categorical:
        in_file, words = self.selection.columns[column], self.words
        if words is None or in_file not in words.columns:
            words = Words(self.column(column), [in_file])
        return words.categorical(in_file)

    def cell(self, row: int, column: int) -> str:
        return str(self.typed[row * len(self.selection.columns) + column].as_py())

    def number(self, row: int, column: int) -> str:
        return str(self.normalised[row * len(self.selection.columns) + column].as_py())

    def place(self, row: int, column: int) -> str:
        selection = self.selection
        return f"{selection.file}, line {self.lines[row]}, column {selection.labels[column]}"

    def quoted(self, row: int, column: int) -> str:
        return f"{self.place(row, column)}: {self.cell(row, column)[:40]!r}"
