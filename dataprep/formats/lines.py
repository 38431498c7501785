"""Text files, read a megabyte of whole lines at a time."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from dataprep.errors import DataprepError
from dataprep.formats.input import Input

MAX_ROW_BYTES = 256 << 20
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
class Piece:
    data: bytes
    """UTF-8 that ends in a line feed, whatever the file's encoding and line ends."""
    line: int
    """The number of its first line, from 1."""
    last: bool


def whole_lines(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def pieces(
    file: Input, encoding: str, whole: Callable[[bytes], int] = whole_lines, skip: int = 0
) -> Generator[Piece, None, None]:
    """The file after `skip` lines, cut where `whole` says that the whole rows of some bytes end."""
    with io.TextIOWrapper(file.open(), encoding, errors="surrogateescape") as stream:

        def read(size: int, before: bytes) -> bytes:
            try:
                return stream.read(size).encode()
            except UnicodeEncodeError as error:  # Escaped bytes fail here, at a known place.
                at = line + before.count(b"\n") + error.object.count("\n", 0, error.start)
                raise _not_text(f"{file.name}, line {at}", encoding) from error
            except UnicodeError as error:
                raise _not_text(file.name, encoding) from error

        for _ in range(skip):
            if not stream.readline(MAX_ROW_BYTES):
                return
        line = 1 + skip
        data = read(PIECE_BYTES, b"").removeprefix(BOM_UTF8)
        if b"\0" in data[:2]:
            raise _not_text(file.name, encoding)
        # Reading ahead keeps the last piece long enough to hold a footer.
        while len(more := read(max(PIECE_BYTES, len(data) // 2), data)) >= PIECE_BYTES:
            if end := whole(data):
                yield Piece(data[:end], line, last=False)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == NEWLINE))
            elif len(data) > MAX_ROW_BYTES:
                raise DataprepError(
                    f"{file.name}, line {line}: the row is longer than the limit of "
                    f"{MAX_ROW_BYTES >> 20} MB. Check the format, and look for a quote left open."
                )
            data = data[end:] + more
        if data := data + more:
            data += b"" if data.endswith(b"\n") else b"\n"
            yield Piece(data, line, last=True)


def _not_text(place: str, encoding: str) -> DataprepError:
    return DataprepError(
        f"{place}: this is not {encoding} text. Save it as UTF-8, or set the format's `encoding`, "
        "such as cp1252 (Excel on Windows) or utf-16 (Excel's 'Unicode text')."
    )
