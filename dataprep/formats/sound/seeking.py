"""Reads a part of a recording without the rest, where that gives exactly the same samples."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.input import Input
from dataprep.formats.riff import format_in
from dataprep.formats.sound.recording import Recording, as_floats
from dataprep.formats.whole import require_small
from dataprep.table import Array

_HEADER_BYTES = 4096
WAV_TYPES = {
    "PCM_16": "int16",
    "PCM_24": "int32",
    "PCM_32": "int32",
    "FLOAT": "float32",
    "DOUBLE": "float64",
}
"""By soundfile's name for the encoding."""
UNKNOWN_LENGTH = 2**63 - 1
"""soundfile's `frames` for a file whose header gives no length."""


@dataclass
class Seekable:
    sound: Any
    """soundfile's reader."""
    dtype: str
    floats: bool
    failed: bool = False
    """Whether a read has failed, after which the file has to be opened again."""
    _previous: tuple[int, Array] | None = None
    """The start and the samples of an earlier read, which the next one may overlap."""

    @property
    def rate(self) -> int:
        return int(self.sound.samplerate)

    @property
    def frames(self) -> int:
        """The count in the header. More may follow, as in files that were joined with `cat`."""
        return int(self.sound.frames)

    @property
    def nbytes(self) -> int:
        """The approximate size of the decoded recording."""
        return self.frames * int(self.sound.channels) * 4

    def read(self, start: int, stop: int) -> Recording:
        """Parts that come in the order of their starts have their overlaps decoded only once."""
        require_small((stop - start) * self.sound.channels * 4)
        first, previous = self._previous or (0, np.empty(0))
        decoded_to = first + len(previous)
        if not first <= start < decoded_to:
            samples = self._decode(start, stop)
        elif stop <= decoded_to:
            return Recording(self.rate, previous[start - first : stop - first].copy())
        else:
            samples = np.concatenate([previous[start - first :], self._decode(decoded_to, stop)])
        self._previous = start, samples
        return Recording(self.rate, samples)

    def _decode(self, start: int, stop: int) -> Array:
        import soundfile

        problem, self.failed = "it is truncated or damaged", True
        try:
            if self.sound.tell() != start:
                self.sound.seek(start)
            samples = self.sound.read(stop - start, self.dtype, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise DataprepError(f"{problem} ({error.error_string.rstrip('.')})") from error
        if len(samples) < stop - start:
            raise DataprepError(f"{problem}: it ends after {start + len(samples):,} samples")
        self.failed = False
        convert = self.floats and samples.dtype != np.float32
        return as_floats(samples) if convert else np.asarray(samples)


@contextmanager
def seekable(file: Input, floats: bool) -> Iterator[Seekable | None]:
    """None unless it is FLAC or plain WAV: after a seek, lossy codecs give other samples.

    Without `floats`, the samples have the type that the format `wav` gives them.
    """
    import soundfile

    with ExitStack() as stack:
        stream = stack.enter_context(file.open_raw())
        head, sound = stream.read(_HEADER_BYTES), None
        wave = format_in(head)
        if head.startswith(b"fLaC") or (wave and not wave.is_24_in_32):
            stream.seek(0)
            # By its path, soundfile reads without holding the GIL.
            is_whole = file.size == os.path.getsize(file.path)
            try:
                sound = soundfile.SoundFile(os.fsencode(file.path) if is_whole else stream)
                stack.enter_context(sound)
            except soundfile.LibsndfileError:
                sound = None  # Decoding it whole will tell why.
        if sound is None or sound.subtype not in WAV_TYPES or not 0 < sound.frames < UNKNOWN_LENGTH:
            yield None
        elif wave or (sound.subtype == "PCM_16" and not floats):
            yield Seekable(sound, WAV_TYPES[sound.subtype], floats)
        else:
            yield Seekable(sound, "float32", floats)
