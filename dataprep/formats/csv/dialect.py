"""Cut text into rows and cells.

The cuts are found with array operations, and the cells are never copied into Python. Arrow's own
CSV reader takes twice as long, knows no line numbers, and reads neither runs of spaces nor padding
around quotes.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dataprep.errors import DataprepError, about
from dataprep.formats.csv.grid import PADDING, CellGrid
from dataprep.formats.csv.quotes import WHITESPACE, Quoting
from dataprep.formats.lines import NEWLINE, TextPiece, whole_lines
from dataprep.table import Array
from dataprep.table.arrow_buffers import Strings, offsets_of, spans_of

MAX_COLUMNS = 1_000_000
# UTF-8 never holds these bytes, so they can stand for a delimiter of several bytes.
_DELIMITER_START, _DELIMITER_REST = b"\xff", b"\xfe"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """One or more characters, or `WHITESPACE`."""
    quote: str | None
    """Empty for none. None if the recipe does not say: then it is `"`, unless that merges rows."""
    escape: str | None
    comment: str | None
    trim: bool
    """Whether a cell without quotes loses the spaces around it."""
    keep_returns: bool = False
    """Whether a carriage return with no line feed beside it is text, rather than a line's end."""

    def whole_rows(self, data: bytes) -> int:
        """Where the last whole row ends."""
        marked = self._marked(data)
        end = whole_lines(marked)
        edges = self._quoting.edges(marked)
        while end and (before := edges.searchsorted(end)) % 2:
            end = marked.rfind(b"\n", 0, edges[before - 1]) + 1
        return end

    def split(self, piece: TextPiece, name: str) -> tuple[CellGrid, CellGrid]:
        """(rows with data, empty rows) of a piece of the file `name`. Comments are dropped."""
        marked = self._marked(piece.data)
        data = np.frombuffer(marked, np.uint8)
        with about(name):
            edges = self._quoting.edges(marked)
        self._quoting.check_closed(piece, marked, edges, name)
        stops = self._stops(data, edges, piece, name)
        bounds = np.append(0, np.flatnonzero(data.take(stops) == NEWLINE) + 1)
        row_starts = np.append(0, stops[bounds[1:] - 1] + 1)
        lines = piece.line + np.arange(len(row_starts))
        if len(edges) or self.escape:  # Then a row may take several lines.
            line_ends = np.flatnonzero(np.frombuffer(piece.data, np.uint8) == NEWLINE)
            lines = piece.line + line_ends.searchsorted(row_starts)
        if len(edges) and self.quote is None:
            self._quoting.check_not_merged(piece, edges, row_starts, lines, name)
        offsets, bounds = self._offsets(stops, bounds)
        typed = spans_of(piece.data, offsets)
        spans = self._bare(typed, piece.data)
        filled = _filled(spans, bounds)
        if not self.trim:
            spans = self._with_padding(spans, typed, piece.data)
        may_be_padded = self.trim and " " not in self.delimiter and b" " in piece.data
        grid = CellGrid(
            spans,
            bounds[:-1],
            np.diff(bounds),
            filled,
            lines[:-1],
            typed if may_be_padded else None,
        )
        row_starts = row_starts[:-1]
        if self.comment:
            mark = self.comment.encode()
            kept = np.array([not piece.data.startswith(mark, at) for at in row_starts.tolist()])
            grid, row_starts = grid[kept], row_starts[kept]
        if grid.filled.all():
            return grid, grid[:0]
        # A line of just `""` is how a single column writes a missing value.
        quoted = data[row_starts] == ord(self._quoting.quote or "\0")
        wanted = (grid.filled > 0) | (grid.counts == 1) & quoted
        return grid[wanted], grid[~wanted]

    @property
    def _delimiter_bytes(self) -> int:
        return 1 if self.delimiter == WHITESPACE else len(self.delimiter.encode())

    @property
    def _quoting(self) -> Quoting:
        long = self._delimiter_bytes > 1
        separators = _DELIMITER_START + _DELIMITER_REST if long else self.delimiter.encode()
        return Quoting('"' if self.quote is None else self.quote, self.delimiter, separators)

    @property
    def _escaped(self) -> str:
        """A pattern for the escape character and, as a group, what it makes ordinary text."""
        escape = self.escape or ""
        delimiters = list(WHITESPACE) if self.delimiter == WHITESPACE else [self.delimiter]
        special = filter(None, [escape, self._quoting.quote, "\n", *delimiters])
        return f"{re.escape(escape)}({'|'.join(map(re.escape, special))})"

    def _marked(self, data: bytes) -> bytes:
        """A copy of the same length, with escaped characters masked and long delimiters marked."""
        if self.escape:
            data = re.sub(self._escaped.encode(), lambda match: b"_" * len(match[0]), data)
        if self._delimiter_bytes > 1:
            mark = _DELIMITER_START.ljust(self._delimiter_bytes, _DELIMITER_REST)
            data = data.replace(self.delimiter.encode(), mark)
        return data

    def _stops(self, data: Array, edges: Array, piece: TextPiece, name: str) -> Array:
        """Where each cell ends. A row far too wide is refused before it takes all the memory."""
        size = 4 * MAX_COLUMNS
        if len(data) <= size:
            return np.flatnonzero(self._ends_cell(data, edges))
        # A run of spaces is one delimiter, but each of its spaces counts here.
        most = MAX_COLUMNS * (16 if self.delimiter == WHITESPACE else 1)
        parts, width = [], 0
        for start in range(0, len(data), size):
            window = data[start : start + size]
            window_edges = np.clip(edges - start, 0, len(window))
            parts.append(start + np.flatnonzero(self._ends_cell(window, window_edges)))
            width = 0 if NEWLINE in data[parts[-1]] else width + len(parts[-1])
            if width > most:
                line = piece.line + piece.data.count(b"\n", 0, start)
                raise too_many_columns(f"{name}, line {line}")
        return np.concatenate(parts)

    def _ends_cell(self, data: Array, edges: Array) -> Array:
        """For each byte, whether it is a delimiter or a line feed outside quotes."""
        is_end: Array = data == NEWLINE
        for byte in _DELIMITER_START if self._delimiter_bytes > 1 else self.delimiter.encode():
            is_end |= data == byte
        if len(edges):
            lengths = np.diff(edges, prepend=0, append=len(data))
            is_end &= np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
        return is_end

    def _offsets(self, stops: Array, bounds: Array) -> tuple[Array, Array]:
        """Where the spans of a `CellGrid` start, and the number of each row's first cell."""
        offsets = np.empty(2 * len(stops) + 1, np.int32)
        offsets[0], offsets[1::2] = 0, stops
        offsets[2::2] = offsets[1::2] + self._delimiter_bytes
        if self._delimiter_bytes > 1:
            offsets[2 * bounds[1:]] -= self._delimiter_bytes - 1  # A line feed is one byte.
        if self.delimiter != WHITESPACE:
            return offsets, bounds
        kept = np.flatnonzero(offsets[1::2] > offsets[:-1:2])
        return np.append(offsets[:-1].reshape(-1, 2)[kept], offsets[-1]), kept.searchsorted(bounds)

    def _bare(self, spans: Strings, raw: bytes) -> Strings:
        """The spans without padding, quotes and escapes."""
        padding = [pad for pad in PADDING if pad not in self.delimiter or self._delimiter_bytes > 1]
        if any(pad.encode()[-1:] in raw for pad in padding):
            spans = pc.utf8_trim(spans, PADDING)
        if (quote := self._quoting.quote) and quote.encode() in raw:
            quoted = pc.and_(pc.starts_with(spans, quote), pc.ends_with(spans, quote))
            inner = pc.binary_slice(spans.filter(quoted).view(pa.binary()), 1, -1)
            inner = pc.replace_substring(inner.view(pa.string()), 2 * quote, quote)
            spans = pc.replace_with_mask(spans, quoted, inner)
        return self._unescaped(spans, raw)

    def _with_padding(self, bare: Strings, typed: Strings, raw: bytes) -> Strings:
        """The spans with their padding back, but for any that lay outside quotes."""
        padded = self._unescaped(typed, raw)
        if (quote := self._quoting.quote) and quote.encode() in raw:
            quoted = pc.starts_with(pc.utf8_ltrim(typed, PADDING), quote)
            return pc.if_else(quoted, bare, padded)
        return padded

    def _unescaped(self, spans: Strings, raw: bytes) -> Strings:
        if self.escape and self.escape.encode() in raw:
            return pc.replace_substring_regex(spans, self._escaped, r"\1")
        return spans


def too_many_columns(place: str) -> DataprepError:
    return DataprepError(f"{place}: the row has more than the limit of {MAX_COLUMNS:,} columns")


def _filled(spans: Strings, bounds: Array) -> Array:
    """How many cells each row has, without the empty ones at its end."""
    offsets = offsets_of(spans)
    last = 2 * bounds[1:] - 2
    if bounds[-1] and (offsets[last + 1] > offsets[last]).all():
        return np.diff(bounds)
    ends = np.append(0, np.flatnonzero(offsets[1::2] > offsets[:-1:2]) + 1)
    last = ends[ends.searchsorted(bounds[1:], "right") - 1]
    return np.asarray(np.maximum(last - bounds[:-1], 0))
