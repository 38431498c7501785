"""What tars and zips share: an entry just as the archive states it, and the wording of errors."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from dataprep.compression import as_part, decompressed
from dataprep.errors import DataprepError


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    """None for all but regular files."""
    offset: int | None = None
    link: str | None = None
    hard: bool = False
    """Whether it is a hard link, whose target is relative to the archive's top folder."""


def decompressed_view(stream: IO[bytes], name: str) -> IO[bytes]:
    """The decompressed bytes of `stream`, which stays open when they are closed."""
    return decompressed(io.BufferedReader(_Borrowed(stream, name)), name)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Give the many errors of tarfile, zipfile and their codecs one wording."""
    try:
        yield
    except DataprepError:
        raise
    except (NotImplementedError, MemoryError) as error:
        reason = str(error) or "there is too little memory"
        raise DataprepError(f"{name}: cannot unpack it ({reason}). Use another tool.") from error
    except Exception as error:
        if why := as_part(name):
            raise DataprepError(f"{name} {why}") from error
        raise DataprepError(
            f"{name}: the archive is truncated or damaged ({error}). Download or copy it again."
        ) from error


def guarded(opener: Callable[[], Any], name: str) -> IO[bytes]:
    """The stream that `opener` gives, with errors that name it."""
    with reading(name):
        return io.BufferedReader(_Borrowed(opener(), name))


class _Borrowed(io.RawIOBase):
    """Wraps a stream without closing it, and puts `name` in the stream's errors."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._stream.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def readinto(self, buffer: Any) -> int:
        with reading(self._name):
            return int(self._stream.readinto(buffer))  # type: ignore[attr-defined]
