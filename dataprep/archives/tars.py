"""The entries of a tar, compressed or not."""

import io
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, Self

from dataprep.archives.entries import Entry, decompressed_view, guarded, reading
from dataprep.compression import codec_of
from dataprep.errors import DataprepError

_MOST_OVERHEAD = 2**24  # Bytes in one header, or in one run of padding.
_CONTINUED_FILE = b"M"


def is_tar(stream: IO[bytes]) -> bool:
    try:
        with decompressed_view(stream, "") as content:
            tarfile.TarInfo.frombuf(content.read(tarfile.BLOCKSIZE), "utf-8", "replace")
    except (tarfile.HeaderError, DataprepError):
        return False
    finally:
        stream.seek(0)
    return True


def tar_entries(stream: IO[bytes], name: str) -> Iterator[Entry]:
    packed = codec_of(stream) is not None
    with reading(name), decompressed_view(stream, name) as content:
        source: Any = _Forward(content) if packed else content
        # Reading on past zeros finds tars that were joined, and checks the compression's checksum.
        archive = _Tar(fileobj=source, tarinfo=_Header, ignore_zeros=True, encoding="utf-8")
        while info := archive.next():
            archive.members.clear()
            if info.type == _CONTINUED_FILE:
                raise DataprepError(
                    f"{name} is one volume of a tar that spans several. Unpack them with `tar -M`."
                )
            if info.isreg():
                opener = partial(guarded, partial(archive.extractfile, info), f"{name}/{info.name}")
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

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        return super().frombuf(buf, encoding, errors)._without_times(buf)

    @classmethod
    def _frombuf(cls, buf: bytes, *arguments: Any, **options: Any) -> Any:
        """Recent releases of Python read a header through this instead of `frombuf`."""
        header = super()._frombuf(buf, *arguments, **options)  # type: ignore[misc]
        return header._without_times(buf)

    def _without_times(self, buf: bytes | bytearray) -> Self:
        """`tar --incremental` keeps times where `tarfile` looks for the name's folder."""
        if buf[257:265] == tarfile.GNU_MAGIC and buf[345] and self.type not in tarfile.GNU_TYPES:
            self.name = self.name.partition("/")[2]
        return self

    def _proc_member(self, archive: Any) -> Any:
        # Long names and other extended headers are read into memory whole.
        if self.size < 0 or (self.type in b"LKxgX" and self.size > _MOST_OVERHEAD):
            raise tarfile.ReadError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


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
