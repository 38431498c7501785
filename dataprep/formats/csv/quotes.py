"""Which text is inside quotes, and whether the quotes can be trusted.

A stray quote swallows the rows after it, so it is a fault of the file and never one bad row.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.lines import NEWLINE, TextPiece
from dataprep.table import Array

WHITESPACE = " \t"
MAX_QUOTES = 10_000_000
_MAX_PADDING = 1000
_COMPARED_ROWS = 50
_COMPARED_CELLS = 1000
_NUMBER = re.compile(rb"\s*[-+]?[0-9][0-9.]*\s*")


class QuoteError(DataprepError):
    """The quotes do not enclose cells as CSV's do."""

    def __init__(
        self,
        problem: str,
        name: str = "",
        line: int = 0,
        delimiter: str = "",
        escaped: bool = False,
        text: bool = False,
    ) -> None:
        self.line, self.place = line, f"{name}, line {line}"
        super().__init__(f"{self.place}: {problem}" if name else problem)
        self.delimiter = delimiter
        self.escaped = escaped
        """Whether backslashes stand before quotes, as Spark and R's `write.table` put them."""
        self.text = text
        """Whether the quotes look like ordinary text."""

    def other_readings(self, quote: str | None, escape: str | None) -> list[dict[str, Any]]:
        """Options that may suit the file better. They never replace one that the recipe gives."""
        escapes = [{"escape": "\\"}] if self.escaped and escape is None else []
        return escapes + ([{"quote": ""}] if self.text and quote is None else [])


@dataclass(frozen=True)
class Quoting:
    quote: str
    """Empty for none."""
    delimiter: str
    separators: bytes
    """The bytes that stand for the delimiter in the marked bytes that the methods are given."""

    def edges(self, marked: bytes) -> Array:
        """Where quoted text opens and closes, in turn."""
        if not self.quote or self.quote.encode() not in marked:
            return np.empty(0, np.int64)
        if len(marked) > MAX_QUOTES and marked.count(self.quote.encode()) > MAX_QUOTES:
            raise DataprepError(f"a row has more than the limit of {MAX_QUOTES:,} quotes")
        data = np.frombuffer(marked, np.uint8)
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

    def check_closed(self, piece: TextPiece, marked: bytes, edges: Array, name: str) -> None:
        if not len(edges):
            return
        closed = self._at_separator(np.frombuffer(marked, np.uint8), edges[1::2] + 1, 1)
        if len(stray := np.append(edges[:-1:2][~closed], edges[2 * len(closed) :])):
            raise QuoteError(
                "a quote opens a cell, but does not close at the cell's end. "
                "If quotes are ordinary text in this file, set `quote: none`.",
                name,
                piece.line + piece.data.count(b"\n", 0, stray[0]),
                self.delimiter,
                escaped=f"\\{self.quote}".encode() in piece.data,
                text=self._look_like_text(piece, edges, len(stray)),
            )

    def check_not_merged(
        self, piece: TextPiece, edges: Array, row_starts: Array, lines: Array, name: str
    ) -> None:
        """Refuse two stray quotes that happen to match, such as `"never again` and a later `12"`.

        They show as a row of several lines, each of which would be a valid row on its own. If
        most rows of several lines are not like that, the writer did mean its quotes.
        """
        heights = np.diff(lines)
        if not len(tall := np.flatnonzero(heights > 1)):
            return

        delimiter = None if self.delimiter == WHITESPACE else self.delimiter.encode()

        def cells_by_line(row: int) -> Iterator[list[bytes]]:
            for line in io.BytesIO(piece.data[row_starts[row] : row_starts[row + 1]]):
                if line.strip():
                    yield line[:-1].split(delimiter, _COMPARED_CELLS)

        others = [
            next(cells_by_line(row), []) for row in np.flatnonzero(heights == 1)[:_COMPARED_ROWS]
        ]
        widths = Counter(len(cells) for cells in others if len(cells) > 1)
        width = max(widths, key=widths.__getitem__, default=0)
        seen = {(at, _pattern(cell)) for cells in others for at, cell in enumerate(cells) if cell}

        padded = bool(others) and all(cells[-1].startswith(b" ") for cells in others if cells)

        def is_row(cells: list[bytes]) -> bool:
            familiar = any((at, _pattern(cell)) in seen for at, cell in enumerate(cells))
            # In prose, a space follows a comma.
            is_prose = not (self._rare_in_text or padded) and any(c[:1] == b" " for c in cells[1:])
            return len(cells) == width and (familiar or (all(cells) and not is_prose))

        if others and not width and not self._needs_quotes(piece, len(tall), len(heights)):
            raise self._joining(heights[tall[0]], name, lines[tall[0]], text=False)
        merged = [row for row in tall.tolist() if all(map(is_row, cells_by_line(row)))]
        if 2 * len(merged) > len(tall):
            text = self._look_like_text(piece, edges, len(merged))
            raise self._joining(heights[merged[0]], name, lines[merged[0]], text)

    def _needs_quotes(self, piece: TextPiece, tall: int, rows: int) -> bool:
        """In a single column any line could be a row, so only the other quotes can tell."""
        doubled = re.search(rb'[^\n"]""|""[^\n"]', piece.data)
        cut = self.delimiter != WHITESPACE and self.delimiter.encode() in piece.data
        return bool(doubled or cut) or 2 * max(tall, piece.data.count(b'\n"')) >= rows - 1

    def _joining(self, lines: int, name: str, line: int, text: bool) -> QuoteError:
        return QuoteError(
            f"a quote here joins {lines:,} lines that each look like a row. "
            "If quotes are ordinary text in this file, set `quote: none`. "
            "If the lines are one row, set `quote: '\"'`.",
            name,
            int(line),
            self.delimiter,
            text=text,
        )

    @property
    def _rare_in_text(self) -> bool:
        """Whether the delimiter is one that is chosen so that cells need no quotes."""
        return self.delimiter in ("\t", "\x01") or len(self.delimiter.strip()) > 1

    def _look_like_text(self, piece: TextPiece, edges: Array, strays: int) -> bool:
        """A writer that quotes cells gets nearly all of them right, or quotes some in every row."""
        opened = len(edges[::2])
        return self._rare_in_text and opened <= 10 * strays and opened < piece.data.count(b"\n")

    def _at_separator(self, data: Array, places: Array, step: int) -> Array:
        """Whether a cell ends at each place, or would but for padding in the direction `step`."""
        padding = _byte_set(bytes(set(b" \t") - set(self.separators)))
        moving = np.arange(len(places))
        for _ in range(_MAX_PADDING):
            moving = moving[(places[moving] >= 0) & padding[data[places[moving]]]]
            if not len(moving):
                break
            places[moving] += step
        is_separator: Array = _byte_set(bytes([NEWLINE, *self.separators]))[data[places]]
        return is_separator | (places < 0)


def shows_quoting(data: bytes, delimiter: str, quote: bytes = b'"') -> bool:
    """Whether a program quoted these lines: most of them, or cells that could not do without."""
    between = re.escape(delimiter.encode()) + rb"|\n"
    pattern = rb'(?:^|%b)"((?:[^"\n]|"")*+)("(?=%b))?'.replace(b'"', quote)
    opening = re.compile(pattern % (between, between))
    enclosed = needed = stray = 0
    for text, closing in (match.groups() for match in opening.finditer(data)):
        enclosed += bool(closing)
        needed += bool(closing) and (2 * quote in text or delimiter.encode() in text)
        stray += not closing
    return needed > stray or 2 * enclosed > data.count(b"\n") + 2 * stray


def _byte_set(members: bytes) -> Array:
    """For each of the 256 bytes, whether it is one of these."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def _pattern(cell: bytes) -> bytes:
    """The cell, with all numbers alike."""
    return b"0" if _NUMBER.fullmatch(cell) else cell
