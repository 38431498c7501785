"""Knows a recording whatever its tags are, and whichever lossless format holds it."""

from collections.abc import Iterator

import numpy as np
import xxhash

from dataprep.errors import DataprepError
from dataprep.formats.input import Input
from dataprep.formats.sound.seeking import Seekable, seekable
from dataprep.formats.sound.streams import streams
from dataprep.formats.whole import contents

_EXCERPTS, _EXCERPT_FRAMES = 8, 4096
_READ_FRAMES = 1 << 18


def sound_hash(file: Input, whole: bool = False) -> str | None:
    """None for a broken file, and for one whose excerpts are too quiet to tell it from others.

    With `whole`, every sample counts, and not only those of some excerpts.
    """
    try:
        with seekable(file, floats=True) as sound:
            if sound is not None:
                return _hash_of_samples(sound) if whole else _hash_of_excerpts(sound)
        digest = xxhash.xxh3_128()
        for data, _ in streams(contents(file), open_ended=True):
            for piece in _ogg_packets(data) if data.startswith(b"OggS") else [data]:
                digest.update(piece)
        return digest.hexdigest()
    except DataprepError:
        return None


def _hash_of_samples(sound: Seekable) -> str:
    digest = xxhash.xxh3_128(str(sound.rate).encode())
    for start in range(0, sound.frames, _READ_FRAMES):
        digest.update(sound.read(start, min(start + _READ_FRAMES, sound.frames)).samples.tobytes())
    return digest.hexdigest()


def _hash_of_excerpts(sound: Seekable) -> str | None:
    """A recording may last hours, of which a build decodes only the parts that it cuts."""
    length = min(sound.frames, _EXCERPT_FRAMES)
    count = min(-(-sound.frames // length), _EXCERPTS)
    starts = np.linspace(0, sound.frames - length, count).astype(np.int64).tolist()
    samples = np.concatenate([sound.read(start, start + length).samples for start in starts])
    if (samples == samples[0]).all():
        return None
    return xxhash.xxh3_128_hexdigest(f"{sound.rate} {sound.frames}".encode() + samples.tobytes())


def _ogg_packets(data: bytes) -> Iterator[bytes]:
    """The bodies of the pages of sound. Those of headers and tags are at position 0, or at none."""
    page, in_sound = 0, False
    while data.startswith(b"OggS", page) and page + 27 <= len(data):
        in_sound |= int.from_bytes(data[page + 6 : page + 14], "little", signed=True) > 0
        body = page + 27 + data[page + 26]
        page = body + sum(data[page + 27 : body])
        if in_sound:
            yield data[body:page]
