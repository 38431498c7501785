"""Everything that a file says about its data. docs/file-format.md specifies it."""

import dataclasses
import json
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import xxhash

from dataprep.store.text_lists import as_json, holds_text_lists
from dataprep.table import Array, Field, Rows
from dataprep.table.encoded_texts import EncodedTexts

FORMAT_VERSION = 2
"""The newest format. A file says the oldest that can hold it: see `format_version`."""
GROUP = "_dataprep"
SHARD_LINKS = f"{GROUP}/shards"
WIDE_ROW_BYTES = 1024
"""Rows of this size have checksums of their own. A disk reads little less for a smaller one."""
ROWS_DIGITS = 16
"""So many digits of a fingerprint stand for the rows and their layout, and name the shards. The
others also stand for what only describes the dataset, such as its licence."""

Splits = Mapping[str, Mapping[str, Rows]]
"""For each split, the rows of each source that it has."""


@dataclasses.dataclass(frozen=True)
class Record:
    """Where the data came from."""

    writer: str
    recipe: Mapping[str, Any] | None = None
    inputs: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    fingerprint: str | None = None
    skipped: list[str] = dataclasses.field(default_factory=list)
    appended: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    structure: Any = None
    attachments: Mapping[str, bytes] = dataclasses.field(default_factory=dict)
    """What is stored beside the record, such as the fitted pipeline, by name."""

    def has_rows_of(self, fingerprint: str | None) -> bool:
        stored, other = ((each or "")[:ROWS_DIGITS] for each in (self.fingerprint, fingerprint))
        return bool(stored) and stored == other

    def as_json(self) -> dict[str, Any]:
        """The part that is stored as the record itself."""
        return {key: value for key, value in vars(self).items() if key != "attachments"}


@dataclasses.dataclass(frozen=True)
class ShardManifest:
    folder: str
    sizes: Mapping[str, int]
    sources: Mapping[str, list[tuple[str, int]]]


@dataclasses.dataclass(frozen=True)
class Description:
    """A Fuel file from another writer has only the first three parts."""

    fields: Mapping[str, Field]
    rows: Mapping[str, int]
    splits: Splits
    record: Record | None = None
    checksums: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    manifest: ShardManifest | None = None


def format_version(description: Description) -> int:
    """Format 2 only adds ragged lists of text, so any other file stays readable by release 1."""
    return 2 if any(map(holds_text_lists, description.fields.values())) else 1


def checksum(block: Array, field: Field) -> int:
    digest = xxhash.xxh3_64()
    feed(digest, block, field)
    return digest.intdigest()


def feed(digest: Any, block: Any, field: Field) -> None:
    """Hash examples so that the result does not depend on how they are cut into blocks."""
    if holds_text_lists(field):
        digest.update("\0".join([*as_json(block), ""]).encode())
    elif isinstance(block, EncodedTexts):
        digest.update(block.ended_with("\0").joined)
    elif field.text:
        digest.update("\0".join([*block.ravel().tolist(), ""]).encode())
    elif field.ragged:
        shape = struct.Struct(f"<{len(field.shape)}q").pack
        dtype = field.dtype.newbyteorder("<")
        for example in block:
            digest.update(shape(*example.shape))
            digest.update(np.ascontiguousarray(example, dtype))
    else:
        digest.update(_little_endian(block))


def row_checksums_path(source: str) -> str:
    return f"{GROUP}/row_checksums/{source}"


def row_checksums(examples: Array, field: Field, block_checksums: Array | np.uint64) -> Array:
    """Each includes the checksum of its block, which ties it to the file's seal."""
    hash_of: Callable[[Any], int] = xxhash.xxh3_64_intdigest
    hashes: Iterator[int]
    if field.text:
        hashes = map(hash_of, map(str.encode, examples.tolist()))
    elif field.ragged:
        shape = struct.Struct(f"<{len(field.shape)}q").pack
        dtype = field.dtype.newbyteorder("<")
        hashes = (
            hash_of(np.ascontiguousarray(row, dtype)) ^ hash_of(shape(*row.shape))
            for row in examples
        )
    else:
        hashes = map(hash_of, _little_endian(examples).reshape(len(examples), field.nbytes))
    return (np.fromiter(hashes, np.uint64, len(examples)) ^ block_checksums).astype(np.uint32)


def has_wide_rows(examples: Array, field: Field) -> bool:
    """Whether this block gets a checksum for each row."""
    if field.text:
        return not field.shape and np.strings.str_len(examples).mean() >= WIDE_ROW_BYTES
    size = sum(row.nbytes for row in examples) if field.ragged else examples.nbytes
    return size >= WIDE_ROW_BYTES * len(examples)


def _little_endian(values: Array) -> Array:
    return np.ascontiguousarray(values, values.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)


def attachments_seal(attachments: Mapping[str, bytes]) -> str:
    hashes = {name: xxhash.xxh3_64_hexdigest(data) for name, data in attachments.items()}
    return xxhash.xxh3_64_hexdigest(json.dumps(hashes, sort_keys=True).encode())


def seal(description: Description) -> str:
    """A checksum of the description, since HDF5 guards only part of its own metadata."""

    def plain(value: Any) -> Any:
        if isinstance(value, Field):
            return [value.type_name, value.shape, value.axes, value.classes, value.learned]
        if isinstance(value, range):
            return [value.start, value.stop]
        if isinstance(value, np.ndarray):
            return xxhash.xxh3_64_hexdigest(_little_endian(value).data)
        return value.as_json() if isinstance(value, Record) else vars(value)

    return xxhash.xxh3_64_hexdigest(json.dumps(description, default=plain, sort_keys=True).encode())
