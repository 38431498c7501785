"""The entries of a zip, with their names decoded and their bytes decompressed."""

import io
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import IO, Any

from dataprep.archives.entries import Entry, guarded, reading
from dataprep.compression import Decompressing, codec_of
from dataprep.errors import DataprepError, needs_extra, warn

UNZIP_IN_GBK = "`python -m zipfile --metadata-encoding gbk -e NAME.zip FOLDER`"

_MEMBER, _END, _SPLIT = b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08"
_END_RECORD = struct.Struct("<4xH14xH")  # The number of this part, and the length of the comment.
_SEE_ZIP64 = 0xFFFF
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = b"\x75\x70"
_ENCRYPTED_FLAG = 0x1
_DEFLATE64 = 9
_CODECS = {12: "bzip2", 20: "zstd", 93: "zstd", 95: "xz"}
_UNSUPPORTED = {1: "Shrink", 6: "Implode", 94: "MP3", 96: "JPEG", 97: "WavPack", 98: "PPMd"}
_SMALL_READ = 1 << 12
"""For decompressors that cannot limit their output, which may be 30,000 times their input."""


def is_zip(stream: IO[bytes]) -> bool:
    """Checks the end of the file too, since a self-extracting zip starts with a program."""
    has_signature = _head(stream) in (_MEMBER, _END, _SPLIT) or (
        codec_of(stream) is None and _part_number(stream) is not None
    )
    stream.seek(0)
    return has_signature


class Zip:
    """The index of a zip. Its members can be opened for as long as the stream is open."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        head, part = _head(stream), _part_number(stream)
        if part not in (None, 0, _SEE_ZIP64) or (part is None and head == _SPLIT):
            raise DataprepError(
                f"{name} is one part of a split zip. Put all the parts in one folder, and join "
                "them with `zip -s 0 NAME.zip --out whole.zip`."
            )
        with reading(name):
            self._archive = zipfile.ZipFile(stream)
            index = self._archive.infolist()
            if head == _MEMBER and min((info.header_offset for info in index), default=None) != 0:
                # The index that was found is that of a zip stored within this one.
                raise zipfile.BadZipFile("its index is missing")
            if any(info.header_offset < 0 for info in index):
                raise zipfile.BadZipFile("its start is missing")
        self._name = name
        unknown = [info for info in index if not _decode_name(info)]
        if not _are_western(info.filename for info in unknown):
            for info in unknown:  # As in a tar: the member can be read, but its name is no text.
                stored = info.orig_filename.encode("cp437")
                if b"/" in stored:  # Then a backslash is half of a Chinese or Japanese character.
                    stored = stored.replace(b"\\", b"_")
                info.filename = stored.decode(errors="surrogateescape")
        elif unknown:
            warn(
                f"{name} does not say how {len(unknown):,} of its names are encoded, and they are "
                f"not UTF-8. They were read as code page 437, as in {unknown[0].filename!r}. If "
                f"that is wrong, unpack it in its own encoding, as with {UNZIP_IN_GBK}."
            )

    def names(self) -> list[str]:
        return [info.filename for info in self._archive.infolist()]

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """The last member of that name. Large reads are quicker from this than from an entry."""
        info = next(each for each in reversed(self._archive.infolist()) if each.filename == path)
        name = f"{self._name}/{path}"
        with reading(name), open_member(self._archive, info, name) as member:
            yield member

    def entries(self) -> Iterator[Entry]:
        for info in self._archive.infolist():
            path = info.filename.replace("\\", "/")  # Some Windows tools write backslashes.
            name = f"{self._name}/{path}"
            opener = partial(guarded, partial(open_member, self._archive, info, name), name)
            mode = info.external_attr >> 16
            if path.endswith("/") or (stat.S_ISDIR(mode) and not info.file_size):
                yield Entry(path)
            elif stat.S_ISLNK(mode):
                with opener() as link:
                    yield Entry(path, link=link.read(4096).decode(errors="surrogateescape"))
            else:
                yield Entry(path, info.file_size, opener)


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    return stream.read(4)


def _part_number(stream: IO[bytes]) -> int | None:
    """Which part of a zip this is, from 0; or None if it does not end with a zip's end record."""
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - _END_RECORD.size - 0xFFFF))
    tail = stream.read()
    for record in re.finditer(_END + b".{18}", tail, re.DOTALL):
        part, comment_length = _END_RECORD.unpack(record[0])
        if record.end() + comment_length == len(tail):
            return int(part)
    return None


def _decode_name(info: zipfile.ZipInfo) -> bool:
    """Set `filename`, and say whether its encoding is known.

    The standard has code page 437 wherever the UTF-8 flag is off, and `zipfile` follows it. But
    `zip` and macOS write UTF-8 without the flag, and other tools add the UTF-8 name in a field.
    """
    if info.flag_bits & _UTF8_FLAG:
        return True
    if info.filename.isascii() and _UNICODE_PATH_FIELD not in info.extra:
        return True
    stored = info.orig_filename.encode("cp437")
    try:
        info.filename = (_unicode_path(info.extra, stored) or stored).decode().partition("\0")[0]
    except UnicodeDecodeError:
        return False
    return True


def _are_western(names: Iterable[str]) -> bool:
    """Names in other encodings come out of code page 437 with lines, blocks and Greek letters."""
    return all(ord(character) < 0x100 for name in names for character in name)


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes | None:
    """The field starts with a version and the stored name's CRC, so a renaming outdates it."""
    current = struct.pack("<BI", 1, zlib.crc32(stored_name))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<2sH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH_FIELD and field.startswith(current):
            return field.removeprefix(current)
    return None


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
    """Checks a stream against the size and CRC in the zip's index."""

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
    """Bounds memory for LZMA: asked for n bytes, `zipfile` inflates n compressed ones."""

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
