"""Plain text, with an example on each line."""

import io
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.formats.contract import FILE_PARTS, Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import PIECE_BYTES, Encoding, pieces
from dataprep.options import Count
from dataprep.progress import note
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

    def lines(self, file: Input, continued: Set[int] = frozenset()) -> Iterator[list[str]]:
        """Every line, a piece of the file at a time.

        `continued` has the lines, counted from 0, that go on past the carriage return at their end.
        """
        count, start = 0, ""
        for piece in pieces(file, self.encoding, skip=self.skip_rows):
            lines = piece.data.decode().split("\n")[:-1]
            if not continued:
                yield lines
                continue
            whole = []
            for line in lines:
                if count in continued:
                    start += f"{line}\r"
                else:
                    whole.append((start + line).rstrip("\r"))
                    start = ""
                count += 1
            yield whole

    def stray_returns(self, file: Input) -> set[int]:
        """The lines that end at a lone carriage return, though a line feed comes later."""
        strays: list[int] = []
        count, last_feed = -self.skip_rows, -1
        stream = io.TextIOWrapper(file.open(), self.encoding, newline="")
        with stream, suppress(UnicodeError):  # `lines` explains a wrong encoding.
            while text := stream.read(PIECE_BYTES):
                text += stream.readline(PIECE_BYTES)  # Keeps \r\n together.
                text = text.replace("\r\n", "\n") if "\r" in text else text
                ends = re.sub("[^\r\n]+", "", text) if "\r" in text else "\n" * text.count("\n")
                if "\n" in ends:
                    last_feed = count + ends.rindex("\n")
                strays += [count + found.start() for found in re.finditer("\r", ends)]
                count += len(ends)
        return {line for line in strays if 0 <= line < last_feed}

    def _blocks(self, file: Input) -> Iterator[Array]:
        dropped = inside = 0
        for lines in self.lines(file):
            kept = []
            for line in lines:
                if self.keep_empty or line.strip():
                    kept.append(line)
                    inside = dropped
                else:
                    dropped += 1
            yield np.array(kept, TEXT)
        if inside:
            warn(
                f"{file.name}: skipped {inside:,} blank lines, so later lines move up and pair "
                "with earlier rows of any other file. `keep_empty: true` keeps them."
            )


class AlignedText(Text):
    """One file of a parallel text, which leaves out the same lines as the other files do."""

    continued: frozenset[int]
    dropped: frozenset[int]

    def _blocks(self, file: Input) -> Iterator[Array]:
        start = 0
        for lines in self.lines(file, self.continued):
            numbered = enumerate(lines, start)
            yield np.array([line for at, line in numbered if at not in self.dropped], TEXT)
            start += len(lines)
