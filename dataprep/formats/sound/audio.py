"""The `audio` format: WAV, FLAC, Ogg and MP3, as float32 from -1 to 1."""

import io

from dataprep.errors import DataprepError
from dataprep.formats.riff import Length
from dataprep.formats.sound.column import SoundFormat
from dataprep.formats.sound.recording import FLOAT, Recording, as_floats, joined
from dataprep.formats.sound.streams import Stream, streams
from dataprep.formats.unread import refuse_unread_bytes
from dataprep.formats.whole import require_small

_UNKNOWN_LENGTH = 2**63 - 1


def decode_audio(data: bytes, length: Length | None = None) -> Recording:
    """The recording in the bytes of a file."""
    if data[8:12] != b"WAVE":
        return decode_streams(data, length)
    from dataprep.formats.wav import decode_wav

    rate, samples = decode_wav(data, length)
    return Recording(rate, as_floats(samples))


class Audio(SoundFormat):
    """A recording a file, as (time, channel) of float32 from -1 to 1."""

    suffixes = (".flac", ".ogg", ".oga", ".opus", ".mp3")
    first_bytes = rb"fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]\0"
    also_reads = ("wav",)

    parse = decode_audio


def decode_streams(data: bytes, length: Length | None, keep_int16: bool = False) -> Recording:
    refuse_unread_bytes(data[:256])
    return joined(_by_soundfile(stream, keep_int16) for stream in streams(data, length == "file"))


def _by_soundfile(stream: Stream, keep_int16: bool) -> Recording:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(stream.data)) as sound:
            frames = stream.frames or sound.frames
            if frames == _UNKNOWN_LENGTH:
                raise DataprepError(
                    "its header does not give its length, as when a program wrote it to a pipe. "
                    "Encode it again, straight to a file."
                )
            require_small(frames * sound.channels * FLOAT.itemsize)
            dtype = "int16" if keep_int16 and sound.subtype == "PCM_16" else FLOAT.name
            samples = sound.read(frames, dtype, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DataprepError(
            "it is truncated, damaged, or no WAV, FLAC, Ogg or MP3 file "
            f"({error.error_string.rstrip('.')})"
        ) from error
    if len(samples) < frames:
        raise DataprepError(
            f"it is truncated or damaged: its header gives {frames:,} samples, "
            f"but it holds {len(samples):,}"
        )
    return Recording(sound.samplerate, samples)
