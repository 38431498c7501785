"""JSON Lines, and JSON files that hold a list of objects.

Python's parser does the work, since Arrow's rounds large integers and rewrites text like dates.
"""

import json
import re
import reprlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from dataprep.errors import DataprepError, listing
from dataprep.formats.arrow import MIXED, ArrowConverter, Values, take_apart
from dataprep.formats.contract import Wants
from dataprep.formats.inference import Inferred, spill_inferred
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding, Piece, pieces
from dataprep.formats.select import choose
from dataprep.table import Table, Workspace

MAX_DOCUMENT_BYTES = 64 << 20


@dataclass(frozen=True)
class _Record:
    place: str
    values: dict[str, Any]
    """By key, with those of nested objects spelt `a.b`."""
    fault: str = ""


class JsonLines(Inferred):
    """A JSON value on each line, for each example."""

    encoding: Encoding = "utf-8"
    allow_missing: bool = True
    """If false, a row with a null or no value for a selected key is a bad example."""

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        names = [self.column_names(file) for file in files]
        selected, chosen = choose(wants, files, names)
        sources = {
            key: ArrowConverter(selected[key], want, work.reject) for key, want in wants.items()
        }
        each = zip(files, names, chosen, strict=True)
        return spill_inferred([partial(self._blocks, wants, *own) for own in each], sources, work)

    def column_names(self, file: Input) -> list[str]:
        records = next(self._records(file), [])
        if not (names := list(dict.fromkeys(key for record in records for key in record.values))):
            faults = (record.fault for record in records if record.fault)
            raise DataprepError(next(faults, f"{file.name}: the file holds no rows"))
        return names

    def _records(self, file: Input) -> Iterator[list[_Record]]:
        stream = pieces(file, self.encoding)
        for piece in stream:
            if piece.line == 1 and re.match(rb"\s*\[\s*\{", piece.data):
                yield _document(file.name, chain([piece], stream))
                return
            lines = enumerate(piece.data.decode().split("\n"), piece.line)
            yield [_line(f"{file.name}, line {at}", line) for at, line in lines if line.strip()]

    def _blocks(
        self, wants: Wants, file: Input, names: list[str], chosen: Mapping[str, list[int]]
    ) -> Iterator[dict[str, list[Values]]]:
        for records in self._records(file):
            if any(want.select is None for want in wants.values()):
                _check_no_others(records, set(names))
            yield {
                key: [self._column(records, names[at], wants[key].dtype == "str") for at in own]
                for key, own in chosen.items()
            }

    def _column(self, records: list[_Record], name: str, as_text: bool) -> Values:
        def place(row: int) -> str:
            return f"{records[row].place}, key '{name}'"

        cells = [record.values.get(name) for record in records]
        column = _array([_as_text(cell) for cell in cells] if as_text else cells, place)
        values = take_apart(column, place, self.allow_missing)
        faults = {row: record.fault for row, record in enumerate(records) if record.fault}
        return replace(values, bad={**values.bad, **faults})


def _line(place: str, line: str) -> _Record:
    try:
        return _record(place, json.loads(line))
    except (ValueError, RecursionError) as error:
        return _Record(place, {}, f"{place}: expected one JSON value on the line ({_why(error)})")


def _document(name: str, stream: Iterator[Piece]) -> list[_Record]:
    data = bytearray()
    for piece in stream:
        data += piece.data
        if len(data) > MAX_DOCUMENT_BYTES:
            raise DataprepError(
                f"{name} is one JSON list, past the limit of {MAX_DOCUMENT_BYTES >> 20} MB. "
                "Turn it into JSON Lines, which has no limit: jq -c '.[]'"
            )
    try:
        return [_record(f"{name}, item {at}", item) for at, item in enumerate(json.loads(data))]
    except (ValueError, RecursionError) as error:
        raise DataprepError(f"{name} is not valid JSON ({error})") from error


def _why(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg}: character {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def _record(place: str, value: Any) -> _Record:
    return _Record(place, _flattened(value) if isinstance(value, dict) else {"value": value})


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flattened(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def _check_no_others(records: list[_Record], names: set[str]) -> None:
    for record in records:
        if others := record.values.keys() - names:
            raise DataprepError(
                f"{record.place} has keys that the first rows lack ({listing(sorted(others))}). "
                "Say which keys to take with `select`."
            )


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _array(cells: list[Any], place: Callable[[int], str]) -> pa.Array:
    """The cells in one type, or an error that names the first that spoils it."""
    if (column := _converted(cells)) is not None:
        return column
    row = bisect_left(range(len(cells)), True, key=lambda n: _converted(cells[: n + 1]) is None)
    raise DataprepError(f"{place(row)}: {reprlib.repr(cells[row])} does not fit {MIXED}")


def _converted(cells: list[Any]) -> pa.Array | None:
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
