"""Plain text, with an example on each line."""

from collections.abc import Iterator

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding, pieces
from dataprep.options import Count
from dataprep.table import TEXT, Array, Field, Table, Workspace


class Text(Format):
    """A line of text for each example."""

    encoding: Encoding = "utf-8"
    skip_rows: Count = 0
    """How many lines to skip at the top."""
    keep_empty: bool = False
    """Whether a blank line is an example, as it must be where two files pair up by line."""

    def read(self, file: Input, wants: Wants, work: Workspace) -> Table:
        for want in wants.values():
            if want.select not in (None, "text"):
                raise DataprepError(
                    f"lines of text have no part {want.select!r}. For columns, set `format: csv`."
                )
        return dict.fromkeys(wants, work.spill_column(Field(TEXT), self._blocks(file)))

    def _blocks(self, file: Input) -> Iterator[Array]:
        dropped = inside = 0
        for piece in pieces(file, self.encoding, skip=self.skip_rows):
            kept = []
            for line in piece.data.decode().split("\n")[:-1]:
                if self.keep_empty or line.strip():
                    kept.append(line)
                    inside = dropped
                else:
                    dropped += 1
            yield np.array(kept, TEXT)
        if inside:
            warn(f"{file.name}: skipped {inside:,} blank lines. `keep_empty: true` keeps them.")
