"""How to read some recordings so that they have one rate and one number of channels."""

from collections import Counter
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from dataprep.formats.sound.audio import decode_audio


class Kind(NamedTuple):
    rate: int
    channels: int
    samples: str
    """How they are stored, such as PCM_16."""


def kind_of(stream: IO[bytes]) -> Kind:
    import soundfile

    try:
        info = soundfile.info(stream)
    except soundfile.LibsndfileError:
        # Some WAV files, such as those of 64-bit integers, are read all the same.
        stream.seek(0)
        rate, samples = decode_audio(stream.read())
        return Kind(rate, samples.shape[1], "other")
    return Kind(info.samplerate, info.channels, info.subtype)


def conversions(kinds: Sequence[Kind]) -> list[Any]:
    """The steps that make them alike. The commonest rate wins, and of several the lowest."""
    rates = Counter(sorted(kind.rate for kind in kinds))
    steps: list[Any] = ["mono"] if len({kind.channels for kind in kinds}) > 1 else []
    return steps + ([{"resample": rates.most_common(1)[0][0]}] if len(rates) > 1 else [])
