"""What a file says about itself, read without touching its examples."""

import json
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np

from dataprep.errors import DataprepError, about
from dataprep.store import text_lists
from dataprep.store.description import (
    FORMAT_VERSION,
    GROUP,
    Description,
    Record,
    ShardManifest,
    attachments_seal,
)
from dataprep.store.handle import text
from dataprep.store.split_table import read_splits, source_names, table_of
from dataprep.table import TEXT, Field
from dataprep.table.field import Encoding


def describe(file: h5py.File) -> Description:
    version = file.attrs.get("dataprep_format")
    if version is not None and version > FORMAT_VERSION:
        raise DataprepError(
            f"it is in format {version}, and this dataprep reads up to format {FORMAT_VERSION}. "
            "Upgrade dataprep."
        )
    table = table_of(file)
    fields, rows = {}, {}
    for name in source_names(table):
        with about(f"source '{name}'"):
            if not isinstance(dataset := file.get(name), h5py.Dataset):
                raise DataprepError("the split table names it, but the file has no such dataset")
            fields[name], rows[name] = field_of(dataset, ours=version is not None), len(dataset)
    splits = read_splits(file, table, rows)
    if version is None:
        return Description(fields, rows, splits)
    checksums = {name: file[f"{GROUP}/checksums/{name}"][()] for name in fields}
    return Description(fields, rows, splits, read_record(file), checksums, _manifest(file))


def read_record(file: h5py.File) -> Record:
    stored = file[GROUP].get("attachments", {})
    attachments = {name: bytes(dataset[()]) for name, dataset in stored.items()}
    sealed = file.attrs.get("dataprep_attachments_seal", attachments_seal({}))
    if sealed != attachments_seal(attachments):
        raise DataprepError("it is damaged: its stored pipeline has changed since it was written")
    return Record(**_json(file, "record"), attachments=attachments)


def _manifest(file: h5py.File) -> ShardManifest | None:
    if "manifest" not in file[GROUP]:
        return None
    stored = _json(file, "manifest")
    sources = {name: list(map(tuple, parts)) for name, parts in stored["sources"].items()}
    return ShardManifest(stored["folder"], stored["sizes"], sources)


def _json(file: h5py.File, name: str) -> Any:
    return json.loads(bytes(file[f"{GROUP}/{name}"][()]))


def scale(dataset: h5py.Dataset, name: str) -> h5py.Dataset | None:
    """One of the dimension scales that go with a ragged source."""
    return dict(dataset.dims[0].items()).get(name)


def field_of(dataset: h5py.Dataset, ours: bool) -> Field:
    """Another writer's attributes may have our names and other meanings, so they are left alone."""
    if not dataset.shape:
        raise DataprepError("it is a single value, not an array with a row for each example")
    dtype, shape = dataset.dtype, dataset.shape[1:]
    attributes = dataset.attrs if ours else {}
    labels = [dimension.label for dimension in dataset.dims]
    element = h5py.check_vlen_dtype(dtype)
    if element in (str, bytes):
        dtype = TEXT
    elif ours and text_lists.is_stored_type(dtype):
        dtype, shape = TEXT, _ragged_shape(attributes["shape"])
        labels += map(text, attributes["shape_labels"])
    elif element is not None and not shape:
        if not element.isnative:
            raise DataprepError("h5py misreads variable-length data of a foreign byte order")
        shapes, names = scale(dataset, "shapes"), scale(dataset, "shape_labels")
        rank = 1 if shapes is None else shapes.shape[1]
        shape = _ragged_shape(attributes.get("shape", [-1] * rank))
        labels += [""] * rank if names is None else map(text, names[()])
        dtype = _native(element)
    else:
        dtype = _native(dtype)
    encoding = attributes.get("encoding")
    return Field(
        dtype,
        shape,
        tuple(labels) if any(labels) else None,
        tuple(map(text, attributes["classes"])) if "classes" in attributes else None,
        tuple(json.loads(attributes.get("learned", "[]"))),
        rate=int(attributes["rate"]) if "rate" in attributes else None,
        encoding=Encoding.from_json(json.loads(encoding)) if encoding else None,
    )


def _ragged_shape(stored: Iterable[int]) -> tuple[int | None, ...]:
    return tuple(None if length < 0 else int(length) for length in stored)


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.hasobject:
        raise DataprepError("it holds references or nested lists, not numbers or text")
    # Going through the type's name sheds the notes that h5py attaches to it.
    return (dtype if dtype.names else np.dtype(dtype.str)).newbyteorder("=")
