"""Plain text, with an example on each line."""

from collections.abc import Iterator, Sequence

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import FILE_PARTS, Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding, ends_lines_with_feeds, pieces
from dataprep.options import Count
from dataprep.progress import note, note_on_file
from dataprep.table import TEXT, Array, Field, Table, Workspace


class Text(Format):
    """A line of text for each example."""

    suffixes = (".txt",)

    encoding: Encoding = "utf-8"
    skip_rows: Count = 0
    """How many lines to skip at the top."""
    keep_empty: bool = False
    """Whether a blank line is an example."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        selected = {want.select for want in wants.values()}
        if selected - {None, "text", *FILE_PARTS}:
            return "csv"
        by_pattern = len(files) > 1 and any(want.pattern for want in wants.values())
        if by_pattern or selected.intersection(FILE_PARTS):
            return "text_file"
        if len(files) > 1:
            note(
                f"reading {files[0].name} and {len(files) - 1:,} more as an example a line. "
                "For an example a file, set `format: text_file`."
            )
        return None

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        for want in wants.values():
            if want.select not in (None, "text"):
                raise DataprepError(
                    f"lines of text have no part {want.select!r}. For columns, set `format: csv`."
                )
        return dict.fromkeys(wants, work.spill_column(Field(TEXT), self._blocks(file)))

    def lines(self, file: Input, keep_returns: bool = True) -> Iterator[list[str]]:
        """Every line, a piece of the file at a time.

        With `keep_returns`, a lone carriage return is text, in a file whose lines end otherwise.
        """
        keep_returns = keep_returns and ends_lines_with_feeds(file, self.encoding)
        for piece in pieces(file, self.encoding, skip=self.skip_rows, keep_returns=keep_returns):
            yield piece.data.decode().split("\n")[:-1]

    def _blocks(self, file: Input) -> Iterator[Array]:
        dropped = dropped_before_last_row = 0
        for lines in self.lines(file):
            kept = []
            for line in lines:
                if self.keep_empty or line.strip():
                    kept.append(line)
                    dropped_before_last_row = dropped
                else:
                    dropped += 1
            yield np.array(kept, TEXT)
        if dropped_before_last_row:
            message = "skipped {} blank lines. `keep_empty: true` keeps them."
            note_on_file(file.name, message, dropped_before_last_row)


class AlignedText(Text):
    """One file of a parallel text, which leaves out the same lines as the other files do."""

    keep_returns: bool
    dropped: frozenset[int]

    def _blocks(self, file: Input) -> Iterator[Array]:
        start = 0
        for lines in self.lines(file, self.keep_returns):
            numbered = enumerate(lines, start)
            yield np.array([line for at, line in numbered if at not in self.dropped], TEXT)
            start += len(lines)
