"""The `csv` format: the files of one table, read so that they agree."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from dataprep.errors import DataprepError, listing
from dataprep.formats.contract import Wants
from dataprep.formats.csv.conversion import CellConverter
from dataprep.formats.csv.layout import CsvLayout, layout_of
from dataprep.formats.csv.new_cells import parse_cells
from dataprep.formats.csv.options import CsvOptions
from dataprep.formats.csv.parser import Parser
from dataprep.formats.csv.quotes import QuoteError, shows_quoting
from dataprep.formats.inference import FileParser, no_blocks, spill_inferred
from dataprep.formats.input import Input
from dataprep.formats.lines import pieces
from dataprep.formats.partitions import choose_with_partitions, partitions_of
from dataprep.formats.select import items
from dataprep.progress import note
from dataprep.table import Table, Workspace
from dataprep.table.memory import reuse_freed_memory

T = TypeVar("T")
ByFile = Mapping[Input, CsvOptions]


class Csv(CsvOptions):
    """Delimited text, with a row for each example."""

    suffixes = (".csv", ".tsv", ".tab", ".data")
    libraries = ("pyarrow",)

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        return self._with_fitting_quotes(files, lambda options: _read(options, files, wants, work))

    def parse_cells(
        self, columns: list[list[Any]], types: Sequence[np.dtype[Any]], marks: Sequence[str]
    ) -> list[list[Any]]:
        return parse_cells(self, columns, types, marks)

    def column_names(self, file: Input) -> list[str]:
        """With "" for a column that has no name. Hive's partitions come last."""
        layouts = self._with_fitting_quotes([file], lambda options: _layouts(options, [file], []))
        names = layouts[file].names
        return names + [partition.name for partition in partitions_of([file], [names])[0]]

    def _with_fitting_quotes(self, files: Sequence[Input], read: Callable[[ByFile], T]) -> T:
        """Read quotes as CSV has them; failing that, as the files show that they have them."""
        try:
            return read(dict.fromkeys(files, self))
        except QuoteError as error:
            for change in error.other_readings(self.quote, self.escape):
                options: dict[Input, CsvOptions] = dict.fromkeys(
                    files, self.model_copy(update=change)
                )
                if "quote" in change:  # One file's stray quote says nothing of a well quoted one.
                    options |= {f: self for f in files if self._is_quoted(f, error.delimiter)}
                with suppress(QuoteError):
                    result = read(options)
                    if "escape" in change:
                        note(f'{error.place} has \\" inside quotes: read with `escape: backslash`')
                    else:
                        note(f"{error.place} has a stray quote: read with `quote: none`")
                    return result
            raise

    def _is_quoted(self, file: Input, delimiter: str) -> bool:
        return any(shows_quoting(piece.data, delimiter) for piece in pieces(file, self.encoding))


def _read(options: ByFile, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
    named = [item for want in wants.values() for item in items(want.select)]
    layouts = _layouts(options, files, named)
    filled, names = list(layouts), [layout.names for layout in layouts.values()]
    partitions = partitions_of(filled, names)
    selected, chosen = choose_with_partitions(wants, filled, names, partitions)
    placeholders = options[files[0]].missing is None and options[files[0]].allow_missing
    converters = {
        key: CellConverter(selected[key], want, work, placeholders) for key, want in wants.items()
    }
    parsers = {
        file: Parser(options[file], layouts[file], added, columns).for_file()
        for file, added, columns in zip(filled, partitions, chosen, strict=True)
    }
    reuse_freed_memory()  # It saves a fifth of our time.
    return spill_inferred(
        [parsers.get(file) or FileParser(file, no_blocks) for file in files], converters, work
    )


def _layouts(options: ByFile, files: Sequence[Input], named: list[str]) -> dict[Input, CsvLayout]:
    """The layout of each file that holds any rows. Spark and Hive leave some parts empty."""
    layouts: dict[Input, CsvLayout] = {}
    header: list[str] = []
    # A part that is only a header cannot show that it is one, so the largest file goes first.
    for file in sorted(files, key=lambda file: -file.size):
        if layout := layout_of(file, options[file], named, header):
            layouts[file], header = layout, header or layout.header
    if not layouts:
        raise DataprepError(f"{files[0].name}: the file holds no rows")
    if empty := [file.name for file in files if file not in layouts]:
        note(f"no rows in {listing(empty, most=3)}")
    headless = [file.name for file, layout in layouts.items() if not layout.header]
    if header and headless and not options[files[0]].names:
        headed = next(file.name for file, layout in layouts.items() if layout.header)
        raise DataprepError(
            f"the first row of {headed} looks like a header, but that of {headless[0]} like data. "
            "If the files are alike, set the format's `header` to true or false. If only some "
            f"have a header, set `names: {header}`."
        )
    return {file: layouts[file] for file in files if file in layouts}
