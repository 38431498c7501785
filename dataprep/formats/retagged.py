"""Finds the files that hold one picture or recording under different tags, without decoding."""

import re
from collections.abc import Iterator

import xxhash

from dataprep.formats.input import Input
from dataprep.formats.whole import stored_bytes

_PICTURES = (".jpg", ".jpeg", ".png")
SUFFIXES = (*_PICTURES, ".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus")
_TAIL_BYTES, _END_BYTES = 4096, 16
_TAG_AT_END = re.compile(
    rb"tEXt|iTXt|zTXt|eXIf|tIME|IEND|LIST....INFO|(?:id3|ID3) ....ID3|APETAGEX|TAG.{125}\Z",
    re.DOTALL,
)
_PNG_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_JPEG_TAGS, _JPEG_SCAN = (*range(0xE0, 0xF0), 0xFE), 0xDA


def content_end(file: Input) -> bytes:
    """The last bytes before any closing tags. Retagged copies share them, and few other files."""
    with file.open_raw() as stream:
        stream.seek(max(file.size - _TAIL_BYTES, 0))
        tail = stream.read()
    if tail.endswith(b"IEND\xaeB`\x82"):  # A chunk's name comes after four bytes of length.
        tag = _TAG_AT_END.search(tail, tail.rfind(b"IDAT") + 1)
        return tail[: tag.start() - 4][-_END_BYTES:] if tag else b""
    tag = None if tail.endswith(b"\xff\xd9") else _TAG_AT_END.search(tail)
    return tail[: tag.start() if tag else None][-_END_BYTES:]


def content_hash(file: Input) -> str | None:
    """A hash of all but the tags. None if the file is not understood."""
    if not file.name.lower().endswith(_PICTURES):
        from dataprep.formats.sound.identity import sound_hash

        return sound_hash(file, whole=True)
    data = stored_bytes(file)
    pieces = [*_png_chunks(data)] if data.startswith(b"\x89PNG") else [*_jpeg_segments(data)]
    return xxhash.xxh3_128_hexdigest(b"".join(pieces)) if pieces else None


def _png_chunks(data: bytes) -> Iterator[bytes]:
    start = 8
    while start < len(data):
        stop = start + 12 + int.from_bytes(data[start : start + 4])
        if data[start + 4 : start + 8] in _PNG_PICTURE:
            yield data[start:stop]
        start = stop


def _jpeg_segments(data: bytes) -> Iterator[bytes]:
    if not data.startswith(b"\xff\xd8"):
        return
    start = 2
    while start + 4 <= len(data) and data[start] == 0xFF and data[start + 1] != _JPEG_SCAN:
        stop = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] not in _JPEG_TAGS:
            yield data[start:stop]
        start = stop
    yield data[start:]
