"""What a card or a file says of a table's columns, which hubs call features.

The datasets library writes them as YAML in a card, and as JSON of another shape in a Parquet or
Arrow file. A column within a struct, or a list of structs, is named `outer.inner`.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dataprep.draft.hubs.metadata import as_list, as_map, as_size, as_text
from dataprep.draft.survey import ColumnHint
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.formats.arff.header import read_header
from dataprep.formats.arrow_ipc import schema_of

_MOST_LEVELS = 30
_MOST_FEATURES = 1_000_000  # YAML's aliases can make a short card describe any number.
_LISTS = ("list", "large_list", "sequence")


def columns_in_card(features: Sequence[Mapping[str, Any]]) -> list[ColumnHint]:
    columns = list(islice(_from_yaml(list(features), (), 0, False), _MOST_FEATURES + 1))
    if len(columns) > _MOST_FEATURES:
        raise DataprepError(f"the card describes more than {_MOST_FEATURES:,} columns")
    return columns


def columns_in_file(format: str, file: Input) -> list[ColumnHint]:
    """What a file says of its own columns."""
    if format == "arff":
        attributes = read_header(file, "utf-8").attributes
        return [ColumnHint(attribute.name, classes=attribute.values) for attribute in attributes]
    if format == "arrow":
        return _columns_in_schema(schema_of(file).metadata)
    if format == "parquet":
        with file.open_raw() as stream, suppress(pa.ArrowException, OSError):
            return _columns_in_schema(pq.read_schema(stream).metadata)
    return []  # If the file is damaged, reading its rows will say so.


def _columns_in_schema(metadata: Mapping[bytes, bytes] | None) -> list[ColumnHint]:
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return list(_from_json(features, (), False))
    return []


def _from_yaml(kind: Any, path: tuple[str, ...], level: int, in_list: bool) -> Iterator[ColumnHint]:
    if level > _MOST_LEVELS:
        raise DataprepError(f"the card's features nest more than {_MOST_LEVELS} levels deep")
    if isinstance(kind, list) and kind:
        for field in map(as_map, kind):
            yield from _from_yaml(field, (*path, as_text(field.get("name"))), level + 1, in_list)
    elif inner := [key for key in (*_LISTS, "struct", "dtype") if key in as_map(kind)]:
        yield from _from_yaml(kind[inner[0]], path, level + 1, in_list or inner[0] in _LISTS)
    elif path:
        name, options = next(iter(as_map(kind).items()), (kind, {}))
        yield _column(path, as_text(name), as_map(options), in_list)


def _from_json(kind: Any, path: tuple[str, ...], in_list: bool) -> Iterator[ColumnHint]:
    if isinstance(kind, list):
        yield from _from_json(next(iter(kind), {}), path, True)
    elif not isinstance(as_map(kind).get("_type"), str):
        for name, inner in as_map(kind).items():
            yield from _from_json(inner, (*path, name), in_list)
    elif "feature" in kind:
        yield from _from_json(kind["feature"], path, True)
    else:
        yield _column(path, kind["_type"].lower(), kind, in_list)


def _column(
    path: tuple[str, ...], kind: str, options: Mapping[str, Any], in_list: bool
) -> ColumnHint:
    name = ".".join(path)
    if kind in ("class_label", "classlabel"):
        return ColumnHint(name, classes=_class_names(options.get("names")))
    if kind == "image" and not in_list:
        return ColumnHint(name, decode="image")
    if kind == "audio" and not in_list:
        return ColumnHint(name, decode="audio", sample_rate=as_size(options.get("sampling_rate")))
    return ColumnHint(name, type="text" if kind in ("string", "large_string") else None)


def _class_names(names: Any) -> tuple[str, ...]:
    """From a list, or a map from each class's number to its name."""
    if not isinstance(names, Mapping):
        return tuple(map(as_text, as_list(names)))
    by_number = {as_text(number): as_text(name) for number, name in names.items()}
    if missing := [at for at in range(len(names)) if str(at) not in by_number]:
        raise DataprepError(f"the card's class names lack the number {missing[0]}")
    return tuple(by_number[str(at)] for at in range(len(names)))
