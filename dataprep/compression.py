"""Compressed streams, told by their first bytes."""

import io
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from dataprep.errors import DataprepError

SUFFIXES = (".gz", ".bz2", ".xz", ".lzma", ".zst")

_MAGIC = {
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    # It has no signature. These are the usual settings, then a size that is unknown or plausible.
    "lzma": rb"\x5d\x00\x00..(\xff{8}|.{5}\x00{3})\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_CODEC = re.compile(
    b"|".join(b"(?P<%b>%b)" % (codec.encode(), magic) for codec, magic in _MAGIC.items()), re.DOTALL
)
_BGZIP_END = bytes.fromhex("1f8b0804 00000000 00ff0600 42430200 1b000300 00000000 00000000")
"""An empty block. Every block has the same flags, at byte 3, and extra field, at bytes 12 to 15."""
_PART = re.compile(
    r"(?P<whole>.*\.(tar|tgz|zip|gz|bz2|xz|zst))(?P<mark>([._-]part)?[._-]?)([a-f][a-z]|\d+)"
)
_READ_BYTES = 1 << 16


def codec_of(stream: IO[bytes]) -> str | None:
    """How a seekable stream is compressed, if it is. Leaves the stream at its start."""
    stream.seek(0)
    match = _CODEC.match(stream.read(14))
    stream.seek(0)
    return match.lastgroup if match else None


def decompressed(stream: IO[bytes], name: str) -> IO[bytes]:
    """The plain bytes of a seekable stream; closing the result closes it.

    A stream that is not compressed comes back as it is. Any other reads forward only.
    """
    codec = codec_of(stream)
    return stream if codec is None else io.BufferedReader(Decompressing(stream, codec, name))


def _is_unfinished_bgzip(stream: IO[bytes]) -> bool:
    """Each block of such a file is a whole gzip stream, so a cut between two is valid gzip."""
    start, end = stream.read(len(_BGZIP_END)), _BGZIP_END
    if len(start) == len(end) and start[3] == end[3] and start[12:16] == end[12:16]:
        stream.seek(-len(end), io.SEEK_END)
        end = stream.read()
    stream.seek(0)
    return end != _BGZIP_END


class Decompressing(io.RawIOBase):
    """Reads a stream of a known codec, and gives the many errors of four libraries one wording."""

    def __init__(self, stream: IO[bytes], codec: str, name: str) -> None:
        self._stream, self._codec, self._name = stream, codec, name
        self._lacks_end = codec == "gzip" and stream.seekable() and _is_unfinished_bgzip(stream)
        self._reader = _reader(stream, codec)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = int(self._reader.readinto(buffer))
        except DataprepError:
            raise
        except Exception as error:
            if why := as_part(self._name):
                raise DataprepError(f"{self._name} {why}") from error
            raise DataprepError(f"{self._name}: the {self._codec} data {_why(error)}") from error
        if self._lacks_end and len(buffer) and not size:
            raise DataprepError(
                f"{self._name} was cut short: it lacks the marker that bgzip puts at the end. "
                "Download or copy it again. If it is whole, decompress it first, with `gzip -d`."
            )
        return size

    def close(self) -> None:
        self._reader.close()
        self._stream.close()
        super().close()


def as_part(name: str) -> str | None:
    """What to say of a file that cannot be read, if it is named as `split` and 7-Zip name parts."""
    if not (match := _PART.fullmatch(name)):
        return None
    parts, whole = shlex.quote(match["whole"] + match["mark"]), shlex.quote(match["whole"])
    return f"is one part of a larger file. Join the parts, and read that: cat {parts}?* > {whole}"


def _why(error: Exception) -> str:
    if isinstance(error, MemoryError) or "memory" in str(error):
        return "needs more memory than there is. Decompress it first, where there is more."
    if "Dictionary mismatch" in str(error):
        return "was compressed with a dictionary. Decompress it first, with `zstd -d -D`."
    if "unsupported options" in str(error):
        return "uses a filter that this Python lacks. Decompress it first, with `xz -d`."
    return f"is truncated or damaged ({error}). Download or copy the file again."


def _reader(stream: IO[bytes], codec: str) -> Any:
    if codec == "gzip":
        from isal import igzip

        return igzip.IGzipFile(fileobj=stream)  # type: ignore[no-untyped-call]
    if codec == "bzip2":
        import bz2

        return _ConcatenatedStreams(stream, bz2.BZ2Decompressor)
    if codec in ("xz", "lzma"):
        import lzma

        return _ConcatenatedStreams(stream, lzma.LZMADecompressor)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window = zstd.DecompressionParameter.window_log_max  # Its default refuses `zstd --long=31`.
    options: dict[int, int] = {window: window.bounds()[1]}
    return _ConcatenatedStreams(stream, partial(zstd.ZstdDecompressor, options=options))


class _ConcatenatedStreams(io.RawIOBase):
    """Compressed streams end to end, as parallel compressors write them, with any padding.

    `bz2.open` and `lzma.open` will not do: at padding, or at damage near the start of any stream
    but the first, they stop as if the file had ended.
    """

    def __init__(self, stream: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._stream, self._new_decompressor = stream, new_decompressor
        self._decompressor = new_decompressor()

    def readinto(self, buffer: Any) -> int:
        while len(buffer):
            packed = b""
            if self._decompressor.eof:
                if not (packed := self._after_padding()):
                    break
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (packed := self._stream.read(_READ_BYTES)):
                raise EOFError("its end is missing")
            if plain := self._decompressor.decompress(packed, len(buffer)):
                buffer[: len(plain)] = plain
                return len(plain)
        return 0

    def _after_padding(self) -> bytes:
        """The first bytes of the next stream, or none at the end of the file."""
        packed: bytes = self._decompressor.unused_data.lstrip(b"\0")
        while not packed and (more := self._stream.read(_READ_BYTES)):
            packed = more.lstrip(b"\0")
        return packed
