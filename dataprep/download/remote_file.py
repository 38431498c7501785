"""The interface that each protocol (HTTP, FTP, fsspec's stores) offers to a transfer."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

CHUNK_BYTES = 250_000
"""The most that a killed process can have received and not yet written."""


@dataclass(frozen=True)
class Metadata:
    """What a server says of the whole file."""

    size: int | None = None
    version: str | None = None
    """Changes whenever the bytes do. None if the server makes no such promise."""
    encoding: str = ""
    media_type: str = ""
    end_marked: bool = True
    """False if the end of the file looks just like a dropped connection."""
    name: str = ""
    """The file name that the server suggests."""

    def is_same_file(self, earlier: "Metadata") -> bool:
        """Whether size, version and encoding agree with `earlier`, as far as they are known."""
        return (
            (None in (self.size, earlier.size) or self.size == earlier.size)
            and earlier.version in (None, self.version)
            and self.encoding == earlier.encoding
        )


@dataclass(frozen=True)
class Reply:
    metadata: Metadata
    start: int
    """Where `chunks` begin in the file, which need not be where they were asked to."""
    chunks: Iterator[bytes]
    ranges: bool
    """Whether the server offers parts of the file."""


class RemoteFile(Protocol):
    def open(
        self, start: int, stop: int | None, version: str | None
    ) -> AbstractContextManager[Reply]:
        """Ask for `start:stop` of that version. This and `chunks` raise only `DownloadError`."""

    def close(self) -> None:
        """Close the connections that were kept for later requests."""
