"""Cut text into rows and cells.

The cuts are found with array operations, and the cells are never copied into Python. Arrow's own
CSV reader takes twice as long, knows no line numbers, and reads neither runs of spaces nor padding
around quotes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError
from dataprep.formats.lines import NEWLINE, Piece, whole_lines
from dataprep.table import Array
from dataprep.table.arrow_buffers import Strings, offsets_of, pick, scalar, spans_of

WHITESPACE = " \t"
PADDING = " \t\N{NO-BREAK SPACE}"
_MAX_PADDING = 1000


@dataclass(frozen=True)
class Grid:
    """Rows of cells, without their padding and quotes."""

    spans: Strings
    """Each cell, followed by what parts it from the next: so they can stay where they were read."""
    first: Array
    """For each row, the number of its first cell."""
    counts: Array
    filled: Array
    """For each row, how many cells it has without the empty ones at its end."""
    lines: Array
    blank_lines: Array
    """Where empty rows were left out."""

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Array | slice) -> "Grid":
        names = ("first", "counts", "filled", "lines")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def row(self, row: int) -> list[str]:
        cells = self.spans.slice(2 * self.first[row], 2 * self.counts[row]).to_pylist()
        return list(cells[::2])

    def take(self, columns: list[int], blank: Sequence[int] = ()) -> Strings:
        """The given cells of each row, row after row. The rows in `blank` give empty cells."""
        places = 2 * self.first[:, None] + 2 * np.array(columns)
        if not blank:
            return pick(self.spans, places.ravel())
        places[blank] = -1
        return pc.coalesce(pick(self.spans, places.ravel(), places.ravel() >= 0), scalar(""))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """One character, or `WHITESPACE`."""
    quote: str
    comment: str | None

    def whole_rows(self, data: bytes) -> int:
        """Where the last whole row ends."""
        end = whole_lines(data)
        edges = self._quoted(data)
        while end and (before := edges.searchsorted(end)) % 2:
            end = data.rfind(b"\n", 0, edges[before - 1]) + 1
        return end

    def split(self, piece: Piece, name: str) -> Grid:
        """The rows of a piece of the file `name`, but for empty rows and comments."""
        data = np.frombuffer(piece.data, np.uint8)
        stops = np.flatnonzero(self._separates(data))
        ends_line = data.take(stops) == NEWLINE
        line_starts = np.append(0, stops[ends_line] + 1)
        if len(edges := self._quoted(piece.data)):
            self._check_quotes(piece, edges, name)
            outside = edges.searchsorted(stops) % 2 == 0
            stops, ends_line = stops[outside], ends_line[outside]
        row_starts = np.append(0, stops[ends_line] + 1)
        offsets = np.zeros(2 * len(stops) + 1, np.int32)
        offsets[1::2] = offsets[2::2] = stops
        offsets[2::2] += 1
        bounds = np.append(0, np.flatnonzero(ends_line) + 1)
        if self.delimiter == WHITESPACE:
            kept = np.flatnonzero(offsets[1::2] > offsets[:-1:2])
            offsets = np.append(offsets[:-1].reshape(-1, 2)[kept], offsets[-1])
            bounds = kept.searchsorted(bounds)
        spans = self._bare(spans_of(piece.data, offsets), piece.data)
        lines = piece.line + line_starts.searchsorted(row_starts[:-1])
        counts, filled = np.diff(bounds), _filled(spans, bounds)
        # A line of just `""` is how a single column spells a missing value.
        wanted = (filled > 0) | (counts == 1) & (data[row_starts[:-1]] == ord(self.quote or "\0"))
        grid = Grid(spans, bounds[:-1], counts, filled, lines, lines[~wanted])
        if self.comment:
            mark = self.comment.encode()
            wanted &= [not piece.data.startswith(mark, at) for at in row_starts[:-1].tolist()]
        return grid[wanted]

    def _separates(self, data: Array) -> Array:
        found: Array = data == NEWLINE
        for byte in self.delimiter.encode():
            found |= data == byte
        return found

    def _quoted(self, raw: bytes) -> Array:
        """Where quoted text opens and closes, in turn."""
        if not self.quote or self.quote.encode() not in raw:
            return np.empty(0, np.int64)
        data = np.frombuffer(raw, np.uint8)
        quotes = np.flatnonzero(data == ord(self.quote))
        runs = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
        lengths = np.diff(runs, append=len(quotes))
        odd = lengths % 2 == 1  # Quotes in pairs stand for themselves.
        starts, lengths = quotes[runs[odd]], lengths[odd]
        # A quote at the start of a cell opens, or closes if one is open. Any other leaves us
        # outside, whether it closes a cell or means inches.
        leading = self._at_separator(data, starts - 1, -1)
        flips = np.cumsum(leading)
        inside = (flips - np.maximum.accumulate(np.where(leading, 0, flips))) % 2 == 1
        edges: Array = np.where(inside, starts, starts + lengths - 1)
        return edges.compress(np.diff(inside, prepend=False))

    def _at_separator(self, data: Array, places: Array, step: int) -> Array:
        """Whether a cell ends at each place, or would but for padding in the direction `step`."""
        padding = list(set(WHITESPACE.encode()) - set(self.delimiter.encode()))
        moving = np.arange(len(places))
        for _ in range(_MAX_PADDING):
            moving = moving[(places[moving] >= 0) & np.isin(data[places[moving]], padding)]
            if not len(moving):
                break
            places[moving] += step
        return self._separates(data[places]) | (places < 0)

    def _check_quotes(self, piece: Piece, edges: Array, name: str) -> None:
        """A stray quote would swallow the rows after it, so this is never just one bad row."""
        closed = self._at_separator(np.frombuffer(piece.data, np.uint8), edges[1::2] + 1, 1)
        if len(stray := np.append(edges[:-1:2][~closed], edges[2 * len(closed) :])):
            line = piece.line + piece.data.count(b"\n", 0, stray[0])
            raise DataprepError(
                f"{name}, line {line}: a quote opens a cell, but does not close at the cell's "
                "end. If quotes are ordinary text in this file, set `quote: none`."
            )

    def _bare(self, spans: Strings, raw: bytes) -> Strings:
        if any(pad.encode()[-1:] in raw for pad in PADDING if pad not in self.delimiter):
            spans = pc.utf8_trim(spans, PADDING)
        if not self.quote or self.quote.encode() not in raw:
            return spans
        quoted = pc.and_(pc.starts_with(spans, self.quote), pc.ends_with(spans, self.quote))
        inner = pc.binary_slice(spans.filter(quoted).view(pa.binary()), 1, -1).view(pa.string())
        inner = pc.replace_substring(inner, 2 * self.quote, self.quote)
        return pc.replace_with_mask(spans, quoted, inner)


def _filled(spans: Strings, bounds: Array) -> Array:
    offsets = offsets_of(spans)
    full = offsets[1::2] > offsets[:-1:2]
    if full.all():
        return np.diff(bounds)
    ends = np.append(0, np.flatnonzero(full) + 1)
    last = ends[ends.searchsorted(bounds[1:], "right") - 1]
    return np.asarray(np.maximum(last - bounds[:-1], 0))
