"""What a file of ours says about its origin and its shards, read from a stream."""

from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import h5py

from dataprep.errors import DataprepError
from dataprep.store.description import GROUP, Manifest, Record
from dataprep.store.handle import plain_errors, seal_of
from dataprep.store.metadata import describe, read_record


@dataclass(frozen=True)
class Header:
    """Empty for a file that dataprep did not write, or that is damaged."""

    seal: str | None = None
    record: Record | None = None
    manifest: Manifest | None = None


def read_header(stream: IO[bytes]) -> Header:
    """A failure of the stream itself is raised, so that it is not taken for damage."""
    watched = _Watched(stream)
    with suppress(DataprepError), plain_errors("it"), h5py.File(watched) as file:
        manifest = describe(file).manifest if f"{GROUP}/manifest" in file else None
        return Header(seal_of(file), read_record(file), manifest)
    if watched.failure:
        raise watched.failure
    return Header()


class _Watched:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except Exception as error:
            self.failure = error
            raise
