"""Compressed streams, told by their first bytes."""

import io
import re
import sys
from typing import IO, Any

from dataprep.errors import DataprepError

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_MAGIC = {
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_CODEC = re.compile(b"|".join(b"(?P<%b>%b)" % (c.encode(), magic) for c, magic in _MAGIC.items()))


def codec_of(stream: IO[bytes]) -> str | None:
    """How a seekable stream is compressed, if it is. Leaves the stream at its start."""
    stream.seek(0)
    found = _CODEC.match(stream.read(10))
    stream.seek(0)
    return found.lastgroup if found else None


def decompressed(stream: IO[bytes], name: str) -> IO[bytes]:
    """The plain bytes of a seekable stream; closing the result closes it.

    A stream that is not compressed comes back as it is. Any other reads forward only.
    """
    codec = codec_of(stream)
    return stream if codec is None else io.BufferedReader(_Inflating(stream, codec, name))


def _reader(stream: IO[bytes], codec: str) -> Any:
    if codec == "gzip":
        from isal import igzip

        return igzip.IGzipFile(fileobj=stream)  # type: ignore[no-untyped-call]
    if codec == "bzip2":
        import bz2

        return bz2.open(stream)
    if codec == "xz":
        import lzma

        return lzma.open(stream)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.open(stream)


class _Inflating(io.RawIOBase):
    """Gives the many errors of four libraries one wording."""

    def __init__(self, stream: IO[bytes], codec: str, name: str) -> None:
        self._stream, self._codec, self._name = stream, codec, name
        self._reader = _reader(stream, codec)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._reader.readinto(buffer))
        except Exception as error:
            raise DataprepError(
                f"{self._name}: the {self._codec} data is truncated or damaged ({error}). "
                "Download or copy the file again."
            ) from error

    def close(self) -> None:
        self._reader.close()
        self._stream.close()
        super().close()
