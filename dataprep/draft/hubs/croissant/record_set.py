"""Translates a record set into a recipe's `from`, `format` and `sources`."""

from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.hubs.croissant.document import (
    Document,
    RecordField,
    RecordSet,
    UnsupportedError,
)
from dataprep.draft.hubs.croissant.extraction import Extraction, extraction, media_of
from dataprep.draft.hubs.croissant.resources import Resources
from dataprep.draft.hubs.metadata import as_text
from dataprep.draft.names import source_name
from dataprep.draft.survey import ColumnHint
from dataprep.errors import DataprepError, listing


@dataclass(frozen=True)
class _Origin:
    """Where a field's values lie, at the end of any chain of fields that copy each other."""

    table: str
    """A file object or file set; or a record set whose rows are written in the document."""
    field: RecordField
    taken: Extraction | None
    """None for rows in the document."""


class Translation:
    """The first field's files give the rows. A field from another table is joined to them."""

    def __init__(self, document: Document, record_set: RecordSet, resources: Resources) -> None:
        if record_set.rows is not None:
            raise DataprepError(
                "its rows are written in the document, and a recipe reads only files"
            )
        self._document, self._resources = document, resources
        self.left_out: list[str] = []
        self.columns: list[ColumnHint] = []
        self._fields: list[tuple[RecordField, _Origin]] = []
        for field in record_set.fields:
            try:
                self._fields.append((field, self._origin(field)))
            except UnsupportedError as error:
                self.left_out.append(f"field {field.name} ({error})")
        self._table, self._format = self._main_table()
        self._names: dict[str, str] = {}
        for field, _ in self._fields:
            self._names[field.id] = source_name(field.name, set(self._names.values()))
        sources = {}
        for field, origin in self._fields:
            try:
                sources[self._names[field.id]] = self._source(field, origin)
                self.columns.append(self._column(field, origin))
            except UnsupportedError as error:
                self.left_out.append(f"field {field.name} ({error})")
        self.layout = {**self._reading(self._table, self._format), "sources": sources}

    def _origin(self, field: RecordField) -> _Origin:
        types, seen = set(field.types), {field.id}
        while (earlier := self._document.fields.get(field.source_id)) and earlier.id not in seen:
            if "transform" in field.source:
                raise UnsupportedError("it transforms another field")
            field, types = earlier, types or earlier.types
            seen.add(field.id)
        if field.is_nested_record_set:
            raise UnsupportedError("it is a nested record set")
        field = replace(field, types=types)
        if self._document.record_sets[field.record_set].rows is not None:
            return _Origin(field.record_set, field, None)
        place = self._resources.place(field.source_id)
        return _Origin(field.source_id, field, extraction(field.source, types, place))

    def _main_table(self) -> tuple[str, dict[str, Any]]:
        """The first that no field refers to, and the format in which it is read."""
        in_files = [(origin.table, origin.taken) for _, origin in self._fields if origin.taken]
        if not in_files:
            raise DataprepError(f"a recipe can give none of its fields: {listing(self.left_out)}")
        joined = {
            key.table for f, o in self._fields if (key := self._key(f, o)) and key.table != o.table
        }
        table = next((table for table, _ in in_files if table not in joined), in_files[0][0])
        formats = (taken.format for other, taken in in_files if other == table and taken.format)
        return table, next(formats, {"name": "bytes"})

    def _key(self, field: RecordField, origin: _Origin) -> _Origin | None:
        """What a field refers to: another field, or a column of a file."""
        references = field.references or origin.field.references
        try:
            if "extract" in references:
                return self._origin(replace(field, source=references))
            referred = self._document.fields.get(field.reference_id or origin.field.reference_id)
            return self._origin(referred) if referred else None
        except UnsupportedError:
            return None

    def _reading(self, table: str, format: dict[str, Any]) -> dict[str, Any]:
        paths = self._resources.place(table).paths
        return {
            "from": paths if len(paths) > 1 else paths[0],
            "format": format if len(format) > 1 else format["name"],
        }

    def _source(self, field: RecordField, origin: _Origin) -> dict[str, Any]:
        if origin.table == self._table:
            assert origin.taken is not None
            if origin.taken.format not in (None, self._format):
                raise UnsupportedError("it takes other rows from the file than the first field")
            return _selecting(origin)
        key_field, key_origin, key = self._join_to(origin.table)
        if origin.taken is None:
            rows = self._document.record_sets[origin.table].rows or []
            pairs = {_cell(row, key.field): _cell(row, origin.field) for row in rows}
            if len(pairs) < len(rows):
                raise UnsupportedError("its table has two rows for one key")
            return {**_selecting(key_origin), "dtype": _dtype(origin), "steps": [{"map": pairs}]}
        if not (key.taken and key.taken.is_column and origin.taken.is_column):
            raise UnsupportedError(
                "it is joined from a set of files, and a recipe joins only tables"
            )
        if key.taken.format != origin.taken.format or origin.taken.format is None:
            raise UnsupportedError("it takes other rows from the file than its key")
        join = {"column": key.taken.select, "source": self._names[key_field.id]}
        return {
            **self._reading(origin.table, origin.taken.format),
            **_selecting(origin),
            "join": join,
        }

    def _join_to(self, table: str) -> tuple[RecordField, _Origin, _Origin]:
        """The field of the main table that refers to `table`, its origin, and the key there."""
        joins = [
            (field, origin, key)
            for field, origin in self._fields
            if origin.table == self._table
            and (key := self._key(field, origin))
            and key.table == table
        ]
        if len(joins) != 1:
            raise UnsupportedError("it comes from another table, and no single key leads there")
        return joins[0]

    def _column(self, field: RecordField, origin: _Origin) -> ColumnHint:
        is_first_split = all(column.role != "split" for column in self.columns)
        is_split = is_first_split and origin.table == self._table and self._document.is_split(field)
        taken = origin.taken
        is_json = taken and taken.is_column and (taken.format or {})["name"] == "jsonl"
        return ColumnHint(
            self._names[field.id],
            role="split" if is_split else None,
            type="integer" if is_json and "Integer" in origin.field.types else None,
            decode=media_of(origin.field.types),
        )


def _selecting(origin: _Origin) -> dict[str, Any]:
    assert origin.taken is not None
    dtype = None if origin.taken.steps or origin.taken.select is None else _dtype(origin)
    keys = {"select": origin.taken.select, "steps": origin.taken.steps, "dtype": dtype}
    return {key: value for key, value in keys.items() if value}


def _dtype(origin: _Origin) -> str | None:
    """A column of numbers keeps its own type, since an integer could not be missing."""
    types, is_column = origin.field.types, origin.taken and origin.taken.is_column
    if types & {"Text", "URL"}:
        return "str"
    if "Boolean" in types:
        return "bool"
    if "Integer" in types and not is_column:
        return "int64"
    return "float64" if "Float" in types and not is_column else None


def _cell(row: Any, field: RecordField) -> str:
    return as_text(row.get(field.id, row.get(field.name)))
