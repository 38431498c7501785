"""Text files, read a megabyte of whole lines at a time."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Annotated

import numpy as np
from pydantic import AfterValidator

from dataprep.errors import DataprepError, about
from dataprep.formats.input import Input
from dataprep.table.memory import address_space

MAX_ROW_BYTES = min(256 << 20, address_space() // 20)
"""A row is copied several times on its way to the output."""
PIECE_BYTES = 1 << 20
NEWLINE = ord("\n")


def _known(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"'{name}' is not an encoding. Write one such as cp1252.") from None
    return name


Encoding = Annotated[str, AfterValidator(_known)]


@dataclass(frozen=True)
class TextPiece:
    data: bytes
    """UTF-8 that ends in a line feed, whatever the file's encoding and line ends."""
    line: int
    """The number of its first line, from 1."""
    last: bool


def whole_lines(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def pieces(
    file: Input,
    encoding: str,
    whole: Callable[[bytes], int] = whole_lines,
    skip: int = 0,
    keep_returns: bool = False,
) -> Generator[TextPiece, None, None]:
    """The file after `skip` lines, cut where `whole` says that the whole rows of some bytes end.

    With `keep_returns`, a carriage return that has no line feed beside it ends no line.
    """
    newline = "\n" if keep_returns else None

    def tidy(lines: bytes) -> bytes:
        if BOM_UTF8[:1] in lines:  # Files that were joined end to end each bring their mark.
            lines = lines.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
        return _with_plain_ends(lines) if keep_returns else lines

    with io.TextIOWrapper(file.open(), encoding, "surrogateescape", newline) as stream:
        line = 1 + skip
        waiting: list[bytes] = []  # What has been read after the last whole row.

        def read() -> bytes:
            try:
                return stream.read(PIECE_BYTES).encode()
            except UnicodeEncodeError as error:  # Escaped bytes fail here, at a known place.
                at = line + sum(part.count(b"\n") for part in waiting)
                at += error.object.count("\n", 0, error.start)
                raise _not_text(f"{file.name}, line {at}", encoding) from error
            except UnicodeError as error:
                raise _not_text(file.name, encoding) from error

        if not all(_skip_line(stream, f"{file.name}, line {at + 1}") for at in range(skip)):
            return
        waiting.append(read().removeprefix(BOM_UTF8))
        if b"\0" in waiting[0][:2]:
            raise _not_text(file.name, encoding)
        size, searched, has_line_end = len(waiting[0]), 0, b"\n" in waiting[0]
        # Reading ahead keeps the last piece long enough to hold a footer.
        while len(more := read()) >= PIECE_BYTES:
            # A row of many lines is searched again only when it has grown by half.
            if has_line_end and (size > 1.5 * searched or size > MAX_ROW_BYTES):
                waiting = [b"".join(waiting)]
                with about(f"{file.name}, line {line}"):
                    end = whole(waiting[0])
                rows, waiting = waiting[0][:end], [waiting[0][end:]]
                size, has_line_end, searched = size - end, False, 0 if end else size
                if rows:
                    yield TextPiece(tidy(rows), line, last=False)
                    line += int(np.count_nonzero(np.frombuffer(rows, np.uint8) == NEWLINE))
            if size > MAX_ROW_BYTES:
                raise _too_long(f"{file.name}, line {line}")
            waiting.append(more)
            size, has_line_end = size + len(more), has_line_end or b"\n" in more
        if not has_line_end and size + len(more.partition(b"\n")[0]) > MAX_ROW_BYTES:
            raise _too_long(f"{file.name}, line {line}")
        if last := more or waiting[-1]:
            data = b"".join([*waiting, more, b"" if last.endswith(b"\n") else b"\n"])
            waiting.clear()
            yield TextPiece(tidy(data), line, last=True)


def _with_plain_ends(lines: bytes) -> bytes:
    if b"\r" not in lines:  # Looking for one byte is many times as fast as looking for two.
        return lines
    lines = lines.replace(b"\r\n", b"\n")
    return b"\n".join(line.strip(b"\r") for line in lines.split(b"\n")) if b"\r" in lines else lines


def ends_lines_with_feeds(file: Input, encoding: str) -> bool:
    """False for a file from an old Mac, whose lines end in carriage returns."""
    stream = io.TextIOWrapper(file.open(), encoding, "surrogateescape", newline="")
    with stream, suppress(UnicodeError):  # `pieces` explains a wrong encoding.
        start = stream.read(PIECE_BYTES).rstrip("\r\n")
        return "\n" in start or "\r" not in start
    return True


def _skip_line(stream: IO[str], place: str) -> bool:
    """Pass over a line, a piece at a time. False if the file ends in it."""
    size = 0
    while (part := stream.readline(PIECE_BYTES)) and not part.endswith("\n"):
        if (size := size + len(part)) > MAX_ROW_BYTES:
            raise _too_long(place)
    return bool(part)


def _too_long(place: str) -> DataprepError:
    return DataprepError(
        f"{place}: the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. "
        "Check the format, and look for a quote left open."
    )


def _not_text(place: str, encoding: str) -> DataprepError:
    return DataprepError(
        f"{place}: this is not {encoding} text. Save it as UTF-8, or set the format's `encoding`, "
        "such as cp1252 (Excel on Windows) or utf-16 (Excel's 'Unicode text'). latin-1 takes any "
        "bytes, but may garble letters outside ASCII."
    )
