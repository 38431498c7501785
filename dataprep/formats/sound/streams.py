"""Cuts a file into the streams that were joined in it, each of which soundfile reads whole.

Left to itself, soundfile stops without an error at the end of the first stream, or at the length
that it estimates for an MP3.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from dataprep.errors import DataprepError

_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_SPHERE_LENGTH = re.compile(rb"NIST_1A\n.*\nsample_count -i (\d+)", re.DOTALL)
_AIFF_LENGTH = re.compile(rb"FORM....AIFF.*?COMM\0\0\0\x12..(....)", re.DOTALL)
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 2, 4
_OGG_CODECS = (b"\x01vorbis", b"OpusHead", b"\x7fFLAC")
_MP3_SYNC = re.compile(rb"\xff[\xe2-\xff]|ID3[\x02-\x04]")
_MP3_FILLER = re.compile(rb"\0*(TAG|APETAGEX|LYRICSBEGIN|\Z)")
_MP3_RATES = (44100, 48000, 32000)
_KILOBITS = {
    (1, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (1, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (1, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (2, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (2, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (2, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
"""The bit rates that a frame's header chooses from, by MPEG version and layer."""
_LARGEST_ID3_TAG = 2**28 - 1
_OPEN_ENDED = "If it was recorded so, set the format's `length: file`."


class SoundStream(NamedTuple):
    data: bytes
    frames: int | None = None
    """The samples in each channel, where soundfile would not find their number."""


def streams(data: bytes, open_ended: bool) -> list[SoundStream]:
    """`open_ended` takes an Ogg or MP3 stream that just stops, as a capture of a broadcast does."""
    if data.startswith(b"OggS"):
        return list(_ogg_streams(data, open_ended))
    # For these two, soundfile would go by the file's size, and take a truncated file for whole.
    if sphere := _SPHERE_LENGTH.match(data, 0, 1024):
        return [SoundStream(data, int(sphere[1]))]
    if aiff := _AIFF_LENGTH.match(data, 0, 4096):
        return [SoundStream(data, int.from_bytes(aiff[1]))]
    start = _after_id3_tags(data, 0)
    if data.startswith(b"fLaC", start):
        starts = [match.start() for match in _FLAC_START.finditer(data, start + 4)]
        return [
            SoundStream(data[first:last]) for first, last in pairwise([start, *starts, len(data)])
        ]
    return list(_mp3_streams(data, open_ended)) or [SoundStream(data)]


def _ogg_streams(data: bytes, open_ended: bool) -> Iterator[SoundStream]:
    """Ogg has no length in its header, so soundfile takes a truncated file for a short one."""
    first, position, tracks, in_headers = 0, 0, 0, True
    unfinished: set[bytes] = set()
    while (position := data.find(b"OggS\0", position)) >= 0 and position + 27 <= len(data):
        flags, serial = data[position + 5], data[position + 14 : position + 18]
        body = position + 27 + data[position + 26]
        if flags & _OGG_FIRST_PAGE:
            if unfinished and not in_headers:
                raise DataprepError("the Ogg file is damaged: a stream starts within another")
            unfinished.add(serial)
            tracks += data.startswith(_OGG_CODECS, body)
        elif not unfinished:
            raise DataprepError("the Ogg file is damaged: a stream lacks its first page")
        in_headers = bool(flags & _OGG_FIRST_PAGE)
        position = body + sum(data[position + 27 : body])
        if flags & _OGG_LAST_PAGE and position <= len(data):
            unfinished.discard(serial)
        if not unfinished:
            if tracks > 1:
                raise DataprepError("it has several tracks. Save each as a file of its own.")
            yield SoundStream(data[first:position])
            first, tracks = position, 0
    if unfinished and open_ended:
        yield SoundStream(data[first:])
    elif unfinished or not first or position >= 0:
        raise DataprepError(f"the Ogg file is truncated: it lacks its last page. {_OPEN_ENDED}")


class _Frame(NamedTuple):
    """What the four bytes of an MP3 frame's header say."""

    size: int
    samples: int
    rate: int
    mono: bool
    tag_offset: int
    """Where a Xing or Info tag would start."""


@dataclass
class _Run:
    """MP3 frames of one rate and number of channels."""

    first: _Frame
    counted: int | None
    """How many frames follow the first, if that is a Xing or Info tag which counts them."""
    frames: list[bytes] = field(default_factory=list)

    def stream(self) -> SoundStream:
        if self.counted is not None and self.counted >= len(self.frames) - 2:
            return SoundStream(b"".join(self.frames))  # Some encoders count one frame too few.
        frames = self.frames if self.counted is None else self.frames[1:]
        data = b"".join(frames)
        # soundfile estimates the length as if all frames were as large as the first, and reads no
        # further. An empty ID3 tag at the end makes the file long enough for that estimate.
        size = min((len(frames[0]) + 1) * (len(frames) + 2) - len(data), _LARGEST_ID3_TAG)
        if size > 0:
            data += (
                b"ID3\3\0\0" + bytes(size >> bits & 127 for bits in (21, 14, 7, 0)) + bytes(size)
            )
        return SoundStream(data, len(frames) * self.first.samples)


def _mp3_streams(data: bytes, open_ended: bool) -> Iterator[SoundStream]:
    run = None
    for frame, stored in _mp3_frames(data, open_ended):
        tag = stored[frame.tag_offset : frame.tag_offset + 12]
        is_tag = tag.startswith((b"Xing", b"Info"))
        if run is None or is_tag or (frame.rate, frame.mono) != (run.first.rate, run.first.mono):
            if run:
                yield run.stream()
            counted = int.from_bytes(tag[8:]) if is_tag and int.from_bytes(tag[4:8]) & 1 else 0
            run = _Run(frame, counted if is_tag else None)
        run.frames.append(stored)
    if run:
        yield run.stream()


def _mp3_frames(data: bytes, open_ended: bool) -> Iterator[tuple[_Frame, bytes]]:
    """Nothing for a file of another format."""
    position = _after_id3_tags(data, 0)
    if not position and not data.startswith((b"\xff", b"\0")):
        return
    position = _next_frames(data, position)
    while frame := _mp3_frame(data[position : position + 4]):
        stored = data[position : position + frame.size]
        if len(stored) <= frame.size - 4:  # Some encoders leave out the last few bytes of padding.
            if open_ended:
                return
            raise DataprepError(f"the MP3 file is truncated: it ends within a frame. {_OPEN_ENDED}")
        yield frame, stored.ljust(frame.size, b"\0")
        position = _after_id3_tags(data, position + frame.size)
        if not _mp3_frame(data[position : position + 4]):
            end, position = position, _next_frames(data, position)
            if position < len(data) and not _MP3_FILLER.match(data, end, position):
                raise DataprepError(f"the MP3 file is damaged at byte {end:,}")


def _next_frames(data: bytes, position: int) -> int:
    """Where three frames next follow one another, or fewer reach the end. One may be chance."""
    while match := _MP3_SYNC.search(data, position):
        end = match.start()
        for _ in range(3):
            frame = _mp3_frame(data[end : end + 4])
            if not frame:
                break
            end += frame.size
        if frame or end == len(data):
            return match.start()
        position = max(match.start() + 1, _after_id3_tags(data, match.start()))
    return len(data)


def _mp3_frame(header: bytes) -> _Frame | None:
    if len(header) < 4 or header[0] != 0xFF or header[1] < 0xE0:
        return None
    return _parse_frame(header[1], header[2], header[3] >> 6 == 3)


@cache
def _parse_frame(second: int, third: int, mono: bool) -> _Frame | None:
    divisor = {3: 1, 2: 2, 0: 4}.get(second >> 3 & 3)  # MPEG 1, 2 and 2.5
    layer, bit_rate, rate_index = 4 - (second >> 1 & 3), third >> 4, third >> 2 & 3
    if divisor is None or layer == 4 or bit_rate in (0, 15) or rate_index == 3:
        return None
    rate = _MP3_RATES[rate_index] // divisor
    samples = 384 if layer == 1 else 576 if layer == 3 and divisor > 1 else 1152
    slot = 4 if layer == 1 else 1
    slots = samples * 125 * _KILOBITS[min(divisor, 2), layer][bit_rate - 1] // (rate * slot)
    side_bytes = (17 if mono else 32) if divisor == 1 else (9 if mono else 17)
    return _Frame((slots + (third >> 1 & 1)) * slot, samples, rate, mono, 4 + side_bytes)


def _after_id3_tags(data: bytes, position: int) -> int:
    while data.startswith(b"ID3", position):
        size = data[position + 6 : position + 10]  # In four bytes of seven bits each.
        footer = 10 * any(flags & 0x10 for flags in data[position + 5 : position + 6])
        position += 10 + footer + sum(byte << 7 * place for place, byte in enumerate(size[::-1]))
    return position
