"""From a file to JSON values: one a line, or one document that may span lines."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from dataprep.errors import DataprepError
from dataprep.formats.lines import TextPiece
from dataprep.formats.spans import ByteSpan, SplittableText

MAX_DOCUMENT_BYTES = 64 << 20
_SPACE = re.compile(r"\s*")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")


class _RepeatedKeyError(ValueError):
    pass


def _object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            if value is not values[key] and value != values[key]:
                raise _RepeatedKeyError(f"an object has two values for the key {key[:60]!r}")
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=_object_of)
_decode = _DECODER.raw_decode


@dataclass(slots=True)
class Parsed:
    place: str
    value: Any
    fault: str = ""
    """Why the line is not JSON, if it is not."""
    whole_file: bool = False
    has_own_line: bool = True


def parse(text: SplittableText, span: ByteSpan | None = None) -> Iterator[Iterable[Parsed]]:
    """The file's values, a megabyte at a time. Only a file of a value a line is cut into spans."""
    file, stream = text.file, (piece for piece in text.pieces(span) if not piece.data.isspace())
    if span is not None and span.stop is not None:
        yield from (parse_lines(file.name, piece) for piece in stream)
        return
    if (first := next(stream, None)) is None:
        return
    if _spans_lines(first):
        yield _document(file.name, first, stream)
        return
    second = next(stream, None)
    if second is None and b"\n" not in first.data.strip():
        yield [replace(only, whole_file=True) for only in parse_lines(file.name, first)]
        return
    for piece in chain([first, second] if second else [first], stream):
        yield parse_lines(file.name, piece)


def _spans_lines(first: TextPiece) -> bool:
    """Whether the file starts a document, rather than with a whole line or a broken one."""
    text = first.data.decode().lstrip()
    line, _, rest = text.partition("\n")
    if _LIST_OF_OBJECTS.match(text):
        return not (rest.lstrip().startswith("[") and line.rstrip().endswith("]"))
    if line.strip() in ("{", "["):
        return True
    if not rest.strip() and first.last:
        return False
    try:
        return json.JSONDecoder().raw_decode(text)[1] > len(line)
    except json.JSONDecodeError as error:
        return error.pos == len(text) and not first.last
    except (ValueError, RecursionError):
        return False


def parse_lines(name: str, piece: TextPiece) -> Iterator[Parsed]:
    lines = enumerate(piece.data.decode().split("\n"), piece.line)
    return (_line(f"{name}, line {at}", line) for at, line in lines if line.strip())


def _line(place: str, line: str) -> Parsed:
    try:
        if line[0] == "{":  # Nearly every line. This spares it the searches for white space.
            value, end = _decode(line)
            if end == len(line):
                return Parsed(place, value)
        return Parsed(place, _DECODER.decode(line))
    except _RepeatedKeyError as error:
        return Parsed(place, None, f"{place}: {error}")
    except (ValueError, RecursionError) as error:
        return Parsed(place, None, f"{place}: expected one JSON value on the line ({_why(error)})")


def _document(name: str, first: TextPiece, rest: Iterator[TextPiece]) -> list[Parsed]:
    """One value; or several in a row, as jq prints them."""
    data = bytearray(b"\n" * (first.line - 1))
    for piece in chain([first], rest):
        data += piece.data
        if len(data) > MAX_DOCUMENT_BYTES:
            raise DataprepError(
                f"{name} is one JSON document, past the limit of {MAX_DOCUMENT_BYTES >> 20} MB. "
                "Turn it into JSON Lines, which has no limit. For a list: jq -c '.[]'"
            )
    text, end = data.decode(), 0
    values: list[Parsed] = []
    try:
        while (start := _after_space(text, end)) < len(text):
            value, end = _decode(text, start)
            values.append(Parsed(f"{name}, item {len(values)}", value, has_own_line=False))
    except _RepeatedKeyError as error:
        raise DataprepError(f"{name}: {error}. Remove or rename one of them.") from error
    except (ValueError, RecursionError) as error:
        why = _why(error) if isinstance(error, RecursionError) else error
        raise DataprepError(f"{name} is not valid JSON ({why})") from error
    if len(values) > 1 and not all(isinstance(each.value, dict) for each in values):
        raise DataprepError(f"{name} is not valid JSON (more follows its first value)")
    return values if len(values) > 1 else [Parsed(name, values[0].value, whole_file=True)]


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _why(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}: character {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
