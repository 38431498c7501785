"""The `audio` format: WAV, FLAC, Ogg and MP3, as float32 from -1 to 1."""

import io

from dataprep.errors import DataprepError
from dataprep.formats.sound.column import SoundFormat
from dataprep.formats.sound.recording import FLOAT, Recording, as_floats
from dataprep.formats.whole import require_small

_UNKNOWN_LENGTH = 2**63 - 1
_OGG_LAST_PAGE = 4
_MP3_TAG_REACH = 64
"""The tag that gives an MP3's length lies within this many bytes of its first frame's start."""


def decode_audio(data: bytes, name: str) -> Recording:
    """The recording in the bytes of a file. `name` is for warnings."""
    if data[8:12] != b"WAVE":
        return _by_soundfile(data)
    from dataprep.formats.wav import decode_wav

    rate, samples = decode_wav(data, name)
    return Recording(rate, as_floats(samples))


class Audio(SoundFormat):
    """A recording a file, as (time, channel) of float32 from -1 to 1."""

    parse = decode_audio


def _by_soundfile(data: bytes) -> Recording:
    import soundfile

    if data.startswith(b"OggS") and not _ogg_is_whole(data):
        raise DataprepError("the Ogg file is truncated: it lacks its last page")
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as sound:
            if sound.frames == _UNKNOWN_LENGTH:
                raise DataprepError(
                    "its header does not give its length, as when a program wrote it to a pipe. "
                    "Encode it again, straight to a file."
                )
            require_small(sound.frames * sound.channels * FLOAT.itemsize)
            samples = sound.read(sound.frames, FLOAT.name, always_2d=True)
            length_is_exact = sound.format != "MP3" or _mp3_gives_length(data)
    except soundfile.LibsndfileError as error:
        raise DataprepError(
            "it is truncated, damaged, or no WAV, FLAC, Ogg or MP3 file "
            f"({error.error_string.rstrip('.')})"
        ) from error
    if length_is_exact and len(samples) < sound.frames:
        raise DataprepError(
            f"it is truncated or damaged: its header gives {sound.frames:,} samples, "
            f"but it holds {len(samples):,}"
        )
    return Recording(sound.samplerate, samples)


def _ogg_is_whole(data: bytes) -> bool:
    """Ogg has no length in its header, so soundfile takes a truncated file for a short one."""
    start, flags = 0, 0
    while data.startswith(b"OggS", start) and start + 27 <= len(data):
        flags, body = data[start + 5], start + 27 + data[start + 26]
        start = body + sum(data[start + 27 : body])
    return start <= len(data) and bool(flags & _OGG_LAST_PAGE)


def _mp3_gives_length(data: bytes) -> bool:
    """Without a Xing or Info tag, soundfile estimates the length from the file's size."""
    start = 0
    if data.startswith(b"ID3"):  # Its size is in four bytes of seven bits each.
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    return any(tag in data[start : start + _MP3_TAG_REACH] for tag in (b"Xing", b"Info"))
