"""WAV files, whose samples keep the type that they are stored in."""

import io
from dataclasses import replace

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.riff import Length, Wave, find_waves
from dataprep.formats.sound.audio import decode_streams
from dataprep.formats.sound.column import SoundFormat
from dataprep.formats.sound.recording import Recording, joined
from dataprep.formats.sound.seeking import WAV_TYPES
from dataprep.formats.whole import require_small

_MS_ADPCM, _IMA_ADPCM, _GSM, _MP3 = 2, 0x11, 0x31, 0x55


def decode_wav(data: bytes, length: Length | None = None) -> Recording:
    """The recording in the bytes of a WAV file."""
    if data[8:12] != b"WAVE":  # TIMIT's .wav files are NIST SPHERE, and downloads are often MP3.
        return decode_streams(data, length, keep_int16=True)
    return joined(_decode(wave, length) for wave in find_waves(data, length))


def _decode(wave: Wave, length: Length | None) -> Recording:
    if wave.encoding == _MP3:
        return decode_streams(bytes(wave.samples), length)
    if wave.encoding in (_MS_ADPCM, _IMA_ADPCM, _GSM) and wave.frame_bytes:
        return _without_padding(wave)
    if wave.is_24_in_32:
        return _24_in_32(wave)
    if wave.integers and (wave.order, wave.bits) == ("<", 16):
        # Most files are so, and opening a short one in soundfile takes five times as long as this.
        return Recording(wave.rate, np.frombuffer(wave.samples, "<i2").reshape(-1, wave.channels))
    return _wide_integers(wave) if wave.integers and wave.bits > 32 else _by_soundfile(wave)


class Wav(SoundFormat):
    """A recording a file, as (time, channel). All have one rate, type and number of channels."""

    suffixes = (".wav", ".wave")
    first_bytes = rb"(RIFF|RIFX|RF64|BW64)....WAVE"

    parse = decode_wav
    floats = False
    libraries = ("soundfile",)


def _by_soundfile(wave: Wave) -> Recording:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(wave.as_file())) as sound:
            encoding = sound.subtype
            dtype = np.dtype(WAV_TYPES.get(encoding, "int16"))  # As for mu-law and ADPCM.
            require_small(sound.frames * sound.channels * dtype.itemsize)
            samples = sound.read(sound.frames, dtype.name, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DataprepError(
            f"soundfile cannot read its {wave.bits}-bit encoding {wave.encoding:#x} "
            f"({error.error_string.rstrip('.')}). Convert it to PCM or float."
        ) from error
    if encoding == "PCM_U8":  # soundfile gives nothing narrower than int16.
        samples = ((samples >> 8) + 128).astype(np.uint8)
    return Recording(wave.rate, samples)


def _without_padding(wave: Wave) -> Recording:
    """Decode blocks of compressed samples, and cut off what only fills up the last block."""
    lacking = -len(wave.samples) % wave.frame_bytes  # soundfile may drop a short last block.
    padded = replace(wave, samples=memoryview(bytes(wave.samples) + bytes(lacking)))
    rate, samples = _by_soundfile(padded)
    frames, blocks = len(samples), len(padded.samples) // wave.frame_bytes
    if wave.encoding != _GSM:
        frames -= -(-2 * lacking // wave.channels)  # A sample takes half a byte.
    # Writers get the `fact` chunk wrong, so it counts only if it ends within the last block.
    # libsndfile, for one, divides the padded length of IMA ADPCM by the number of channels.
    declared = wave.declared_frames
    in_last_block = declared * blocks > len(samples) * (blocks - 1)
    if in_last_block and declared != len(samples) // wave.channels:
        frames = min(frames, declared)
    return Recording(rate, samples[:frames])


def _24_in_32(wave: Wave) -> Recording:
    """The standard puts the bits in the high bytes, but ALSA's arecord in the low ones."""
    samples = np.frombuffer(wave.samples, f"{wave.order}i4").astype(np.int32)
    samples = samples << 8 if (samples & 0xFF).any() else samples
    return Recording(wave.rate, samples.reshape(-1, wave.channels))


def _wide_integers(wave: Wave) -> Recording:
    """soundfile stops at 32 bits. Like its 24 bits in 32, these fill the high bytes of an int64."""
    size = wave.frame_bytes // wave.channels
    if size > 8:
        raise DataprepError(f"its integers have {wave.bits} bits, and at most 64 can be stored")
    stored = np.frombuffer(wave.samples, np.uint8).reshape(-1, size)
    padding = (8 - size, 0) if wave.order == "<" else (0, 8 - size)
    samples = np.pad(stored, [(0, 0), padding]).view(f"{wave.order}i8").astype(np.int64)
    return Recording(wave.rate, samples.reshape(-1, wave.channels))
