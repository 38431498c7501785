"""Runs of whole lines of a text file, which can be parsed separately."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import IO, Any

from dataprep.formats import lines
from dataprep.formats.input import Input
from dataprep.formats.lines import MAX_ROW_BYTES, TextPiece, whole_lines
from dataprep.parallel.sharing import Sharing

# In these, the byte of a line feed is never part of another character.
_PLAIN_ENCODINGS = ("utf-8", "utf-8-sig", "ascii", "cp1252", "iso8859-1")


@dataclass(frozen=True)
class ByteSpan:
    """Some of a file's bytes. By default, all of them."""

    start: int = 0
    stop: int | None = None
    lines_before: int = 0
    findings: list[Any] = field(default_factory=list)
    """Where a parser leaves, as plain data, what it can only judge for the whole file."""


class _Uncompressed(Input):
    """A span of a plain file. It is never decompressed, whatever its first bytes look like."""

    def open(self) -> IO[bytes]:
        return self.open_raw()


@dataclass(frozen=True)
class SplittableText:
    """A file, and the arguments with which `lines.pieces` reads it."""

    file: Input
    encoding: str
    whole: Callable[[bytes], int] = whole_lines
    skip: int = 0
    keep_returns: bool = False

    def pieces(self, span: ByteSpan | None = None) -> Iterator[TextPiece]:
        """An error in a span may name the wrong line."""
        file = self.file
        if span is None or span.stop is None:
            yield from lines.pieces(file, self.encoding, self.whole, self.skip, self.keep_returns)
            return
        part = _Uncompressed(file.name, file.path, span.stop - span.start, file.offset + span.start)
        skip = 0 if span.start else self.skip
        for piece in lines.pieces(part, self.encoding, self.whole, skip, self.keep_returns):
            last = piece.last and span.stop == file.size
            yield replace(piece, line=piece.line + span.lines_before, last=last)


def spans_of(
    texts: Sequence[SplittableText | None], size: int, sharing: Sharing
) -> list[list[ByteSpan]]:
    """For each file, spans of about `size` bytes, or else one of the whole file.

    The workers count the lines first, since messages about bad examples name them.
    """
    cuts = [_cuts(text, size) if text else [] for text in texts]
    tasks = (
        partial(_count_lines, text.file, text.keep_returns, *ends)
        for text, places in zip(texts, cuts, strict=True)
        for ends in pairwise(places)
        if text
    )
    counted = sharing.run(tasks, size)
    return [
        _numbered(text, [next(counted) for _ in places[1:]]) if text and places else [ByteSpan()]
        for text, places in zip(texts, cuts, strict=True)
    ]


def _cuts(text: SplittableText, size: int) -> list[int]:
    count = text.file.size // size
    if count < 2 or codecs.lookup(text.encoding).name not in _PLAIN_ENCODINGS:
        return []
    return [] if text.file.compressed else [text.file.size * n // count for n in range(count + 1)]


def _count_lines(
    file: Input, keep_returns: bool, start: int, stop: int, threads: int
) -> tuple[int, int, int] | None:
    """Where the lines that begin within these bytes start and stop, and how many they are.

    None if they cannot be read on their own.
    """
    with file.open_raw() as stream:
        if start:
            stream.seek(start - 1)
            if not stream.readline(MAX_ROW_BYTES).endswith(b"\n") and stream.tell() < file.size:
                return None
        first, count = stream.tell(), 0
        while (place := stream.tell()) < stop:
            data = stream.read(min(lines.PIECE_BYTES, stop - place) - 1)
            data += stream.readline(MAX_ROW_BYTES)
            has_returns = not keep_returns and b"\r" in data
            if not data or (has_returns and data.count(b"\r") > data.count(b"\r\n")):
                return None
            count += data.count(b"\n")
        return first, stream.tell(), count


def _numbered(
    text: SplittableText, counted: Sequence[tuple[int, int, int] | None]
) -> list[ByteSpan]:
    spans, lines_before, end = list[ByteSpan](), 0, 0
    for each in counted:
        if each is None or each[0] != end:
            return [ByteSpan()]
        start, end, count = each
        # The first span has to hold the lines above the data, and the last one a footer.
        if spans and (lines_before <= text.skip or text.file.size - start < lines.PIECE_BYTES):
            spans[-1] = replace(spans[-1], stop=end)
        elif start < end:
            spans.append(ByteSpan(start, end, lines_before))
        lines_before += count
    return spans
