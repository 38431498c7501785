"""Where a WAV file's samples start and end.

soundfile decodes them, but cannot be left to find them. It reads a truncated file without a word,
and finds no samples in one whose header was written before their number was known.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dataprep.errors import DataprepError, NeverSkippedError

Length = Literal["header", "file"]

_BYTE_ORDERS = {b"RIFF": "<", b"RIFX": ">", b"RF64": "<", b"BW64": "<"}
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_TAG_OR_PADDING = re.compile(rb"\0?(ID3|TAG|APETAGEX)|\0*\Z")


@dataclass
class Wave:
    order: str
    """The byte order, as `struct` writes it."""
    format_chunk: bytes
    samples: memoryview
    declared_frames: int = 0
    """The length that the `fact` chunk gives, or 0 if there is none."""

    def __post_init__(self) -> None:
        numbers: tuple[int, ...] = struct.unpack_from(f"{self.order}HHIIHH", self.format_chunk)
        self.encoding, self.channels, self.rate, _, self.frame_bytes, self.bits = numbers
        if self.encoding == _EXTENSIBLE and len(self.format_chunk) >= 28:
            self.encoding = struct.unpack_from(f"{self.order}I", self.format_chunk, 24)[0]

    @property
    def integers(self) -> bool:
        return self.encoding == _PCM

    @property
    def is_24_in_32(self) -> bool:
        return self.integers and self.bits == 24 and self.frame_bytes == 4 * self.channels

    def as_file(self) -> bytes:
        """A file with true sizes and no metadata, which could only be in the way."""
        format_chunk = self.format_chunk + bytes(len(self.format_chunk) % 2)
        parts = [
            b"RIFF" if self.order == "<" else b"RIFX",
            struct.pack(f"{self.order}I", 20 + len(format_chunk) + len(self.samples)),
            b"WAVEfmt ",
            struct.pack(f"{self.order}I", len(format_chunk)),
            format_chunk,
            b"data",
            struct.pack(f"{self.order}I", len(self.samples)),
        ]
        return b"".join([*parts, self.samples])


def format_in(head: bytes) -> Wave | None:
    """How the samples are stored, if these are the first bytes of a WAV file."""
    order, start = _BYTE_ORDERS.get(head[:4]), head.find(b"fmt ") + 8
    if order is None or head[8:12] != b"WAVE" or not 8 <= start <= len(head) - 28:
        return None
    return Wave(order, head[start : start + 28], memoryview(b""))


def find_waves(data: bytes, length: Length | None) -> Iterator[Wave]:
    """Several if files were joined byte for byte, as a stream of speech often is."""
    start = 0
    while True:
        end = start + 8 + int.from_bytes(data[start + 4 : start + 8], "little")
        if data[end : end + 4] != b"RIFF" or data[end + 8 : end + 12] != b"WAVE":
            break
        yield _find_samples(data[start:end], length)
        start = end
    yield _find_samples(data[start:], length)


def _find_samples(data: bytes, length: Length | None) -> Wave:
    order = _BYTE_ORDERS.get(data[:4])
    if order is None or data[8:12] != b"WAVE":
        raise DataprepError(f"it is not a WAV file: it starts with {data[:12]!r}")
    format_chunk, long_size, declared_frames, position = b"", None, 0, 12
    early_samples = None
    while position + 8 <= len(data):
        name, size = struct.unpack_from(f"{order}4sI", data, position)
        position += 8
        if name == b"fmt ":
            format_chunk = data[position : position + size]
        elif name == b"fact" and position + 4 <= len(data):
            (declared_frames,) = struct.unpack_from(f"{order}I", data, position)
        elif name == b"ds64":  # RF64 keeps the size of the samples here.
            long_size = int.from_bytes(data[position + 8 : position + 16], "little")
        elif name == b"data" and len(format_chunk) >= 16:
            size = long_size if long_size is not None and size == 0xFFFFFFFF else size
            rest = memoryview(data)[position:]
            wave = _wave(order, format_chunk, rest, size, length)
            wave.declared_frames = declared_frames
            return _whole_frames(wave)
        elif name == b"data":
            early_samples = memoryview(data)[position : position + size]
        position += size + size % 2
    if early_samples is not None and len(format_chunk) >= 16:  # The format came after them.
        return _whole_frames(Wave(order, format_chunk, early_samples, declared_frames))
    raise DataprepError("the WAV file is truncated or damaged")


def _wave(
    order: str, format_chunk: bytes, rest: memoryview, size: int, length: Length | None
) -> Wave:
    """`rest` runs from the first sample to the end of the file."""
    if _is_placeholder(size) and not (size == 0 and _only_chunks(rest, order)):
        return _to_the_end(order, format_chunk, rest)
    if size > len(rest):
        if length == "file":
            return _to_the_end(order, format_chunk, rest)
        raise DataprepError(
            f"the WAV file is truncated or damaged: its header gives {size:,} bytes of samples, "
            f"but {len(rest):,} follow. To take those, set the format's `length: file`."
        )
    after = rest[size:]
    explained = (
        len(after) < 8
        or _TAG_OR_PADDING.match(after)
        or _starts_with_chunk(after, order)
        or _starts_with_chunk(after[size % 2 :], order)
    )
    if explained or length == "header":
        return Wave(order, format_chunk, rest[:size])
    if length == "file":
        return _to_the_end(order, format_chunk, rest)
    raise NeverSkippedError(
        f"its header counts {size:,} bytes of samples, but {len(after):,} more follow. If the "
        "recorder stopped before it updated the header, set the format's `length: file`. If they "
        "are not sound, set `length: header`."
    )


def _to_the_end(order: str, format_chunk: bytes, rest: memoryview) -> Wave:
    # Some programs that stream add their metadata at the end.
    last = bytes(rest).rfind(b"LIST")
    end = last if last >= 0 and _only_chunks(rest[last:], order) else len(rest)
    wave = Wave(order, format_chunk, rest[:end])
    if wave.encoding in (_PCM, _FLOAT) and wave.frame_bytes:
        # A chunk is padded to an even size, and a recorder may be stopped within a frame.
        wave.samples = rest[: end - end % wave.frame_bytes]
    return wave


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe puts 0, or about the largest 31, 32 or 64-bit number."""
    return size == 0 or any(0 <= 2**bits - size <= 2**17 for bits in (31, 32, 63, 64))


def _starts_with_chunk(data: memoryview, order: str) -> bool:
    if len(data) < 8 or not _CHUNK_NAME.match(data):
        return False
    return bool(8 + struct.unpack_from(f"{order}I", data, 4)[0] <= len(data))


def _only_chunks(data: memoryview, order: str) -> bool:
    while _starts_with_chunk(data, order):
        size = struct.unpack_from(f"{order}I", data, 4)[0]
        data = data[8 + size + size % 2 :]
    return not data


def _whole_frames(wave: Wave) -> Wave:
    if wave.encoding in (_PCM, _FLOAT):
        expected = wave.channels * (4 if wave.is_24_in_32 else -(-wave.bits // 8))
        if not expected or wave.frame_bytes != expected or len(wave.samples) % expected:
            raise DataprepError("the WAV header does not fit the samples")
    return wave
