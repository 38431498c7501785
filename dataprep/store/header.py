"""What a file of ours says about its origin and its shards, read from a stream."""

from contextlib import suppress
from dataclasses import dataclass
from io import RawIOBase
from typing import IO

import h5py

from dataprep.errors import DataprepError
from dataprep.store.description import GROUP, Record, ShardManifest
from dataprep.store.handle import OpenFile, plain_errors, seal_of
from dataprep.store.metadata import describe, read_record


@dataclass(frozen=True)
class DatasetHeader:
    """Empty for a file that dataprep did not write, or that is damaged."""

    seal: str | None = None
    record: Record | None = None
    manifest: ShardManifest | None = None


def read_header(stream: IO[bytes] | RawIOBase) -> DatasetHeader:
    """A failure of the stream itself is raised, so that it is not taken for damage."""
    watched = _Watched(stream)
    with suppress(DataprepError), plain_errors("it"), h5py.File(watched) as file:
        manifest = describe(file).manifest if f"{GROUP}/manifest" in file else None
        return DatasetHeader(seal_of(file), read_record(file), manifest)
    if watched.failure:
        raise watched.failure
    return DatasetHeader()


def needs_its_path(opened: OpenFile, name: str) -> bool:
    """Whether another writer's file has virtual datasets or leads to other files."""
    with plain_errors(name), opened.hdf5() as file:
        names: list[str] = []
        file.visit_links(names.append)
        if any(isinstance(file.get(each, getlink=True), h5py.ExternalLink) for each in names):
            return True
        datasets = (each for each in map(file.get, names) if isinstance(each, h5py.Dataset))
        return any(dataset.is_virtual or dataset.external for dataset in datasets)


class _Watched:
    def __init__(self, stream: IO[bytes] | RawIOBase) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.failure: Exception | None = None

    def read(self, size: int) -> bytes | None:
        try:
            return self._stream.read(size)
        except Exception as error:
            self.failure = error
            raise
