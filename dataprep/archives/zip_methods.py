"""A zip member's bytes, whichever method compressed them."""

import io
import zipfile
import zlib
from copy import copy
from typing import IO, Any

from dataprep.compression import Decompressing
from dataprep.errors import DataprepError, needs_extra

_ENCRYPTED_FLAG = 0x1
_DEFLATE64 = 9
_CODECS = {12: "bzip2", 20: "zstd", 93: "zstd", 95: "xz"}
_UNSUPPORTED = {1: "Shrink", 6: "Implode", 94: "MP3", 96: "JPEG", 97: "WavPack", 98: "PPMd"}
_SMALL_READ = 1 << 12
"""For decompressors that cannot limit their output, which may be 30,000 times their input."""


def open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> IO[bytes]:
    """A stream that fails at its end if the member's checksum is wrong."""
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise DataprepError(f"{name} is encrypted. Unpack the archive first, with its password.")
    if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return archive.open(info)
    return io.BufferedReader(_by_rarer_method(archive, info, name))


def _by_rarer_method(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> io.RawIOBase:
    method = info.compress_type
    if method == zipfile.ZIP_LZMA:
        return _SmallReads(archive.open(info))
    if method == _DEFLATE64:
        purpose = f"{name} is compressed with Deflate64. Unless you unpack the archive first, it"
        with needs_extra("deflate64", purpose):
            import inflate64
        return _Checked(_Inflating64(_still_compressed(archive, info), inflate64.Inflater()), info)
    if method in _CODECS:
        return _Checked(
            Decompressing(_still_compressed(archive, info), _CODECS[method], name), info
        )
    raise DataprepError(
        f"{name} is compressed with {_UNSUPPORTED.get(method, f'method {method}')}, which dataprep "
        "cannot read. Unpack the archive first, with a tool such as 7-Zip."
    )


def _still_compressed(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    stored = copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    del stored.CRC  # It is that of the plain bytes.
    return archive.open(stored)


class _Readable(io.RawIOBase):
    def readable(self) -> bool:
        return True


class _Checked(_Readable):
    """Holds a stream to the size and CRC in the zip's index."""

    def __init__(self, stream: io.RawIOBase, info: zipfile.ZipInfo) -> None:
        self._stream, self._expected_crc = stream, info.CRC
        self._left, self._crc = info.file_size, 0

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer) or 0
        self._left -= count
        self._crc = zlib.crc32(memoryview(buffer)[:count], self._crc)
        if self._left < 0 or (self._left and not count):
            raise zipfile.BadZipFile("its size is not the one in the index")
        if not self._left and self._crc != self._expected_crc:
            raise zipfile.BadZipFile("its CRC is wrong")
        return count


class _SmallReads(_Readable):
    """`zipfile` decompresses as many bytes of LZMA as it is asked for plain ones."""

    def __init__(self, member: Any) -> None:
        self._member = member

    def readinto(self, buffer: Any) -> int:
        return int(self._member.readinto(memoryview(buffer)[:_SMALL_READ]))


class _Inflating64(_Readable):
    def __init__(self, packed: Any, inflater: Any) -> None:
        self._packed, self._inflater = packed, inflater
        self._plain = io.BytesIO()
        self._piece = bytearray(_SMALL_READ)  # Used again and again: inflate64 never frees one.

    def readinto(self, buffer: Any) -> int:
        while not (count := self._plain.readinto(buffer)):
            if not (size := self._packed.readinto(self._piece)):
                break
            piece = self._piece if size == _SMALL_READ else memoryview(self._piece)[:size]
            self._plain = io.BytesIO(self._inflater.inflate(piece))
        return count
