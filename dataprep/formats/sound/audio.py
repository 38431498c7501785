"""The `audio` format: WAV, FLAC, Ogg and MP3, as float32 from -1 to 1."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dataprep.errors import DataprepError
from dataprep.formats.riff import Length
from dataprep.formats.sound.column import SoundFormat
from dataprep.formats.sound.recording import FLOAT, Recording, as_floats, joined
from dataprep.formats.sound.seeking import UNKNOWN_LENGTH
from dataprep.formats.sound.streams import SoundStream, streams
from dataprep.formats.unsupported import refuse_unsupported_bytes
from dataprep.formats.whole import require_small

_TRUSTED_BYTES = 64 << 20


def decode_audio(data: bytes, length: Length | None = None) -> Recording:
    """The recording in the bytes of a file."""
    if data[8:12] != b"WAVE":
        return decode_streams(data, length)
    from dataprep.formats.wav import decode_wav

    rate, samples = decode_wav(data, length)
    return Recording(rate, as_floats(samples))


class Audio(SoundFormat):
    """A recording a file, as (time, channel) of float32 from -1 to 1."""

    suffixes = (".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
    first_bytes = rb"fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]\0"
    also_reads = ("wav",)

    parse = decode_audio
    libraries = ("soundfile",)


def decode_streams(data: bytes, length: Length | None, keep_int16: bool = False) -> Recording:
    refuse_unsupported_bytes(data[:256])
    parts = streams(data, length == "file")
    if len(parts) > 1:
        require_small(sum(map(_decoded_bytes, parts)))
    return joined([_by_soundfile(part, keep_int16) for part in parts])


@contextmanager
def _opened(stream: SoundStream) -> Iterator[tuple[Any, int]]:
    """Gives soundfile's reader, and the number of samples in each channel."""
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(stream.data)) as sound:
            if (frames := stream.frames or sound.frames) == UNKNOWN_LENGTH:
                raise DataprepError(
                    "its header does not give its length, as when a program wrote it to a pipe. "
                    "Encode it again, straight to a file."
                )
            yield sound, frames
    except soundfile.LibsndfileError as error:
        raise DataprepError(
            "it is truncated, damaged, or no WAV, FLAC, Ogg or MP3 file "
            f"({error.error_string.rstrip('.')})"
        ) from error


def _decoded_bytes(stream: SoundStream) -> int:
    with _opened(stream) as (sound, frames):
        return int(frames * sound.channels * FLOAT.itemsize)


def _by_soundfile(stream: SoundStream, keep_int16: bool) -> Recording:
    with _opened(stream) as (sound, frames):
        require_small(size := frames * sound.channels * FLOAT.itemsize)
        if sound.format == "FLAC" and size > _TRUSTED_BYTES:
            sound.seek(frames - 1)  # This fails if the header lies, before memory is set aside.
            sound.seek(0)
        dtype = "int16" if keep_int16 and sound.subtype == "PCM_16" else FLOAT.name
        samples = sound.read(frames, dtype, always_2d=True)
    if len(samples) < frames:
        raise DataprepError(
            f"it is truncated or damaged: its header gives {frames:,} samples, "
            f"but it holds {len(samples):,}"
        )
    return Recording(sound.samplerate, samples)
