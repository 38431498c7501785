"""The files and links of a tar or zip, just as it states them."""

import io
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Self

from dataprep.compression import codec_of, decompressed
from dataprep.errors import DataprepError

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_MOST_OVERHEAD = 2**24  # Bytes in one header, or in one run of padding.


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    """None for all but regular files."""
    offset: int | None = None
    link: str | None = None
    hard: bool = False
    """Whether `link` starts from the archive's top, rather than from this entry's folder."""


def is_zip(stream: IO[bytes]) -> bool:
    stream.seek(0)
    head = stream.read(4)
    stream.seek(0)
    return head in _ZIP_MAGIC


def is_tar(stream: IO[bytes]) -> bool:
    try:
        with plain(stream, "") as content:
            tarfile.TarInfo.frombuf(content.read(tarfile.BLOCKSIZE), "utf-8", "replace")
    except (tarfile.HeaderError, DataprepError):
        return False
    finally:
        stream.seek(0)
    return True


def plain(stream: IO[bytes], name: str) -> IO[bytes]:
    """The decompressed bytes of `stream`, which stays open when they are closed."""
    return decompressed(io.BufferedReader(_Borrowed(stream, name)), name)


def zip_entries(stream: IO[bytes], name: str) -> Iterator[Entry]:
    with _reading(name), zipfile.ZipFile(stream) as archive:
        if min((info.header_offset for info in archive.infolist()), default=0) != 0:
            # The index that was found is that of a zip stored within this one.
            raise zipfile.BadZipFile("its index is missing")
        for info in archive.infolist():
            path = info.filename.replace("\\", "/")  # Some Windows tools write backslashes.
            opener = partial(_guarded, partial(archive.open, info), f"{name}/{path}")
            if path.endswith("/"):
                yield Entry(path)
            elif stat.S_ISLNK(info.external_attr >> 16):
                with opener() as link:
                    yield Entry(path, link=link.read(4096).decode(errors="surrogateescape"))
            else:
                yield Entry(path, info.file_size, opener)


def tar_entries(stream: IO[bytes], name: str) -> Iterator[Entry]:
    packed = codec_of(stream) is not None
    with _reading(name), plain(stream, name) as content:
        source: Any = _Forward(content) if packed else content
        # Reading on past zeros finds tars that were joined, and checks the compression's checksum.
        archive = _Tar(fileobj=source, tarinfo=_Header, ignore_zeros=True, encoding="utf-8")
        while info := archive.next():
            archive.members.clear()
            if info.isreg():
                opener = partial(
                    _guarded, partial(archive.extractfile, info), f"{name}/{info.name}"
                )
                offset = None if packed or info.issparse() else info.offset_data
                yield Entry(info.name, info.size, opener, offset)
            else:
                link = info.linkname if info.issym() or info.islnk() else None
                yield Entry(info.name, info.size, link=link, hard=info.islnk())


class _Tar(tarfile.TarFile):
    members: list[tarfile.TarInfo]
    padding = 0
    """How many zeros came since the last member. They mark the end of a tar."""


class _Header(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end, and would lose the rest."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            zeros = isinstance(error, tarfile.EOFHeaderError)  # type: ignore[attr-defined]
            empty = isinstance(error, tarfile.EmptyHeaderError)  # type: ignore[attr-defined]
            if (zeros or (empty and archive.padding)) and archive.padding < _MOST_OVERHEAD:
                archive.padding += tarfile.BLOCKSIZE
                raise
            raise tarfile.ReadError("its end is missing" if empty else error) from error
        archive.padding = 0
        return header

    def _proc_member(self, archive: Any) -> Any:
        # Long names and other extended headers are read into memory whole.
        if self.size < 0 or (self.type in b"LKxgX" and self.size > _MOST_OVERHEAD):
            raise tarfile.ReadError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Give the many errors of tarfile, zipfile and their codecs one wording."""
    try:
        yield
    except DataprepError:
        raise
    except RuntimeError as error:  # A password, or a method of compression that Python lacks.
        reason = "it is encrypted" if "encrypted" in str(error) else error
        raise DataprepError(f"{name}: cannot unpack it ({reason}). Use another tool.") from error
    except Exception as error:
        raise DataprepError(
            f"{name}: the archive is truncated or damaged ({error}). Download or copy it again."
        ) from error


def _guarded(opener: Callable[[], Any], name: str) -> IO[bytes]:
    with _reading(name):
        return io.BufferedReader(_Borrowed(opener(), name))


class _Borrowed(io.RawIOBase):
    """A stream that this does not close, and whose errors name it."""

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
        with _reading(self._name):
            return int(self._stream.readinto(buffer))  # type: ignore[attr-defined]


class _Forward:
    """Lets `tarfile` skip ahead in a compressed stream; its own stream mode is much slower."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position = stream, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return False

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise io.UnsupportedOperation("a compressed tar reads forward only")
        while self.read(min(position - self._position, 2**20)):
            pass
