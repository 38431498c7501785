"""A recording in memory, and the conversions that make recordings alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dataprep.errors import DataprepError, needs_extra
from dataprep.formats.whole import require_small
from dataprep.table import Array, Field, cast

FLOAT = np.dtype(np.float32)
_CANCELLED = 0.01
"""The share of one channel's energy below which the sum of all channels has cancelled it."""


class Recording(NamedTuple):
    rate: int
    samples: Array
    """(time, channel)."""

    @property
    def field(self) -> Field:
        return Field(self.samples.dtype, (None, self.samples.shape[1]), rate=self.rate)


def describe(field: Field) -> str:
    """All that the recordings of one source have to share."""
    return f"{field.shape[1]}-channel {field.dtype} at {field.rate} Hz"


def joined(streams: Iterable[Recording]) -> Recording:
    """The streams of one file, one after the other, as a player plays them."""
    parts: list[Recording] = []
    size = 0
    for part in streams:
        require_small(size := size + part.samples.nbytes)
        if parts and describe(part.field) != describe(parts[0].field):
            raise DataprepError(
                f"it starts as {describe(parts[0].field)}, and goes on as {describe(part.field)}. "
                "Save each part as a file of its own."
            )
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    return Recording(parts[0].rate, np.concatenate([part.samples for part in parts]))


def as_floats(samples: Array) -> Array:
    """float32, with the range of an integer type scaled to run from -1 to 1."""
    if samples.dtype.kind == "f":
        return cast(samples, FLOAT)
    floats = samples.astype(FLOAT)
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats - 1 if samples.dtype.kind == "u" else floats


class Conversion:
    """Takes and gives float32."""

    def output(self, field: Field) -> Field:
        raise NotImplementedError

    def __call__(self, recording: Recording) -> Recording:
        raise NotImplementedError


@dataclass(frozen=True)
class Resampling(Conversion):
    rate: int
    quality: str

    def output(self, field: Field) -> Field:
        with needs_extra("audio", "resampling"):
            import soxr  # noqa: F401
        shape = (None, *field.shape[1:])
        # Recordings of one length still have one length, which the first of them shows.
        measured = field.measured and field.shape[0] is None
        return field.replace(dtype=FLOAT, shape=shape, rate=self.rate, measured=measured)

    def __call__(self, recording: Recording) -> Recording:
        import soxr

        rate, samples = recording
        if rate == self.rate:
            return recording
        if rate <= 0:
            raise DataprepError(f"its header gives a sample rate of {rate} Hz")
        require_small(samples.nbytes * self.rate // rate)
        return Recording(self.rate, soxr.resample(samples, rate, self.rate, self.quality.upper()))


@dataclass(frozen=True)
class Mixing(Conversion):
    """To one channel."""

    channel: int | None = None
    """The channel to take. By default, their average."""

    def output(self, field: Field) -> Field:
        return field.replace(dtype=FLOAT, shape=(field.shape[0], 1)[: len(field.shape)])

    def __call__(self, recording: Recording) -> Recording:
        first, *others = recording.samples.T
        if not others:
            return recording
        if self.channel is not None:
            if self.channel > len(others):
                raise DataprepError(f"it has only {1 + len(others)} channels, counted from 0")
            return Recording(recording.rate, recording.samples[:, [self.channel]])
        # Several times as fast as `mean`, whose inner loop would run over the few channels.
        average = sum(others, first) / (1 + len(others))
        if np.square(average).sum() < _CANCELLED * np.square(first).sum() / (1 + len(others)) ** 2:
            raise DataprepError(
                "its channels are in opposite phase, so their average is nearly silence. To take "
                "one channel of every recording, write `mono: {channel: 0}`."
            )
        return Recording(recording.rate, average[:, np.newaxis])
