"""Reads a Croissant document. Its keys and types count with or without their usual prefixes."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dataprep.draft.hubs.metadata import as_list, as_map, as_text
from dataprep.errors import DataprepError, choices, listing

Node = Mapping[str, Any]

_MOST_BYTES = 64 * 2**20
_PREFIX = re.compile(r"^(cr:|sc:|dct:|wd:|https?://\S*/)")
_SPLIT_TYPES = {"Split", "Q3985153"}  # The second is Wikidata's item for a dataset's split.


class UnsupportedError(DataprepError):
    """A part of a document that a recipe cannot say."""


def is_croissant(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
        if not head.startswith(b"{") or path.suffix.lower() in (".jsonl", ".ndjson"):
            return False
        text = (head + file.read(_MOST_BYTES)).replace(b"\\/", b"/")
    # A table in JSON may quote a document, but then within a string, whose quotes are escaped.
    return b'"@context"' in text and b"mlcommons.org/croissant" in text


def id_of(node: Any) -> str:
    return as_text(node.get("@id", node.get("name")) if isinstance(node, Mapping) else node)


def types_of(node: Node, key: str) -> set[str]:
    return {_PREFIX.sub("", id_of(each)) for each in as_list(node.get(key))}


@dataclass(frozen=True)
class RecordField:
    id: str
    name: str
    """Its id within its record set, such as `answers/text`."""
    record_set: str
    types: set[str]
    source: Node
    references: Node
    is_nested_record_set: bool

    @property
    def source_id(self) -> str:
        """The file object, file set or field that it comes from."""
        return _target(self.source)

    @property
    def reference_id(self) -> str:
        return _target(self.references)


@dataclass(frozen=True)
class RecordSet:
    id: str
    name: str
    types: set[str]
    fields: list[RecordField]
    rows: list[Node] | None
    """If they are written in the document itself."""


@dataclass(frozen=True)
class Document:
    about: dict[str, Any]
    resources: dict[str, Node]
    """Its file objects and file sets."""
    record_sets: dict[str, RecordSet]
    fields: dict[str, RecordField]

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > _MOST_BYTES:
            raise DataprepError(f"a Croissant document may have {_MOST_BYTES // 2**20} MB")
        try:
            root = as_map(_without_prefixes(json.loads(path.read_bytes())))
        except (ValueError, RecursionError) as error:
            raise DataprepError(f"this Croissant document is not valid JSON: {error}") from None
        record_sets = [_record_set(as_map(node)) for node in as_list(root.get("recordSet"))]
        about = {
            "name": _text(root.get("name")),
            "description": _text(root.get("description")),
            "homepage": _text(root.get("url")),
            "license": ", ".join(map(_text, as_list(root.get("license")))),
            "citation": _text(root.get("citeAs") or root.get("citation")),
        }
        return cls(
            about,
            {id_of(node): as_map(node) for node in as_list(root.get("distribution"))},
            {record_set.id: record_set for record_set in record_sets},
            {field.id: field for record_set in record_sets for field in record_set.fields},
        )

    def choose_record_set(self, wanted: str | None) -> RecordSet:
        """The one that was asked for, or else the one that no other refers to."""
        if not self.record_sets:
            raise DataprepError("it has no record sets, so it does not say what the rows are")
        if wanted is not None:
            known = {each.name: each for each in self.record_sets.values()} | self.record_sets
            if wanted not in known:
                raise DataprepError(
                    f"there is no record set '{wanted}'. {choices(wanted, self.record_sets)}"
                )
            return known[wanted]
        referred_to = {
            self.fields[id].record_set
            for field in self.fields.values()
            for id in (field.source_id, field.reference_id)
            if id in self.fields and self.fields[id].record_set != field.record_set
        }
        free = [each for each in self.record_sets.values() if each.id not in referred_to]
        free = [each for each in free if each.rows is None] or free
        if len(free) != 1:
            ids = [each.id for each in free] or list(self.record_sets)
            raise DataprepError(
                f"it has several record sets. Choose one with --config: {listing(ids, most=50)}"
            )
        return free[0]

    def is_split(self, field: RecordField) -> bool:
        types = set(field.types)
        if referred := self.fields.get(field.reference_id):
            types |= referred.types | self.record_sets[referred.record_set].types
        return field.name.lower() == "split" or not _SPLIT_TYPES.isdisjoint(types)


def _without_prefixes(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_without_prefixes, value)]
    if not isinstance(value, dict):
        return value
    bare = {_PREFIX.sub("", key): inner for key, inner in value.items()}
    return {
        key: inner if key == "data" else _without_prefixes(inner) for key, inner in bare.items()
    }


def _text(value: Any) -> str:
    """Text may come as a node, or in several languages."""
    value = next(iter(as_list(value)), "")
    keys = ("@value", "en", "name", "url", "@id")
    return as_text(next((value[key] for key in keys if key in as_map(value)), value))


def _target(source: Node) -> str:
    keys = ("field", "fileObject", "fileSet", "distribution", "@id")
    return next((id_of(source[key]) for key in keys if key in source), "")


def _record_set(node: Node) -> RecordSet:
    id = id_of(node)
    rows = [*map(as_map, as_list(node["data"]))] if "data" in node else None
    fields = list(_fields(node.get("field"), id))
    return RecordSet(id, _text(node.get("name")) or id, types_of(node, "dataType"), fields, rows)


def _fields(nodes: Any, record_set: str) -> Iterator[RecordField]:
    """The innermost fields."""
    for node in map(as_map, as_list(nodes)):
        if "subField" in node and "parentField" not in node:
            yield from _fields(node["subField"], record_set)
            continue
        id, source = id_of(node), as_map(node.get("source"))
        references = as_map(next(iter(as_list(node.get("references"))), None))
        if not source and "extract" in references:  # Early documents name a source this way.
            source, references = references, {}
        name = id.removeprefix(f"{record_set}/")
        types = types_of(node, "dataType")
        yield RecordField(id, name, record_set, types, source, references, "parentField" in node)
