"""Log-mel spectrograms, as librosa and Whisper compute them."""

import math
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pydantic
from numpy.lib.stride_tricks import sliding_window_view

from dataprep.errors import DataprepError, warn_about
from dataprep.formats.sound.recording import FLOAT, as_floats
from dataprep.formats.whole import require_small
from dataprep.options import Positive
from dataprep.steps.sound import Rate, known_rate, require_sound
from dataprep.steps.step import Step
from dataprep.table import Array, Column, Field, Mapped, Reject

_WHISPER_RATE = 16_000
_LEAST_POWER = 1e-10
_VALUES_AT_ONCE = 1 << 17
# Slaney's mel scale is linear up to 1 kHz, and logarithmic above.
_KNEE_HERTZ, _KNEE_MELS, _MELS_PER_LOG = 1000, 15, 27 / math.log(6.4)


class _Filters(NamedTuple):
    """The triangle of each band, end to end, without the zeros on either side of it."""

    bins: Array
    weights: Array
    starts: Array


class LogMel(Step):
    """Turn sound of one channel into a spectrogram of [time, mel]. Options are librosa's."""

    shorthand = "n_mels"
    makes_array = True
    n_mels: Annotated[int, pydantic.Field(ge=1, le=1024)] = 80
    n_fft: Annotated[int, pydantic.Field(ge=2, le=1 << 16)] = 400
    hop_length: Positive = 160
    win_length: Positive | None = None
    """By default, `n_fft`."""
    fmin: Annotated[float, pydantic.Field(ge=0)] = 0
    fmax: float | None = None
    """By default, half the sample rate."""
    top_db: Annotated[float, pydantic.Field(gt=0)] = 80
    """How far below an example's loudest value its quietest may lie."""
    style: Literal["librosa", "whisper"] = "librosa"
    """`librosa` gives decibels, and `whisper` the features of that model."""
    rate: Rate | None = None
    """The rate of sound that comes without one, as from an array."""

    def output(self, field: Field) -> Field:
        require_sound(field)
        rate = known_rate(field, self.rate, "rate")
        if field.shape[1:] not in ((), (1,)):
            raise DataprepError(f"the sound has {field.shape[1]} channels. Put `mono` before it.")
        if self.style == "whisper" and rate != _WHISPER_RATE:
            raise DataprepError(
                f"the sound is at {rate} Hz. For Whisper, put `resample: {_WHISPER_RATE}` first."
            )
        if not self.fmin < (self.fmax or rate / 2) <= rate / 2:
            raise DataprepError(f"it needs `fmin` < `fmax` <= {rate / 2:g}, half the sample rate")
        if (self.win_length or 0) > self.n_fft:
            raise DataprepError("`win_length` can be at most `n_fft`")
        shape = (field.shape[0] and self._frames(field.shape[0]), self.n_mels)
        return field.replace(dtype=FLOAT, shape=shape, axes=("batch", "time", "mel"), rate=rate)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field = self.output(column.field)
        assert field.rate is not None
        return Mapped(column, partial(self._apply, self._filters(field.rate)), field, reject)

    def _frames(self, samples: int) -> int:
        centred = 1 + (samples - self.n_fft % 2) // self.hop_length
        return centred - 1 if self.style == "whisper" else centred

    def _apply(self, filters: _Filters, block: Array) -> Array:
        if (frames := self._frames(block.shape[1])) < 1 or not block.size:
            raise DataprepError(f"its {block.shape[1]} samples are too few for a spectrogram")
        require_small(frames * self.n_mels * FLOAT.itemsize)
        sounds = as_floats(block).reshape(len(block), -1)
        return np.stack([self._spectrogram(sound, filters) for sound in sounds])

    def _spectrogram(self, sound: Array, filters: _Filters) -> Array:
        padded = np.pad(
            sound, self.n_fft // 2, "reflect" if self.style == "whisper" else "constant"
        )
        frames = sliding_window_view(padded, self.n_fft)[:: self.hop_length]
        frames, window = frames[: self._frames(len(sound))], self._window()
        decibels = np.empty((len(frames), self.n_mels), FLOAT)
        step = _VALUES_AT_ONCE // self.n_fft
        for start in range(0, len(frames), step):
            spectrum = np.fft.rfft(frames[start : start + step] * window)
            power = spectrum.real**2 + spectrum.imag**2
            # No matrix product: BLAS adds in an order that differs from one machine to the next.
            bands = np.add.reduceat(power[:, filters.bins] * filters.weights, filters.starts, 1)
            decibels[start : start + step] = 10 * np.log10(np.maximum(bands, _LEAST_POWER))
        np.maximum(decibels, decibels.max() - self.top_db, out=decibels)
        return decibels / 40 + 1 if self.style == "whisper" else decibels

    def _window(self) -> Array:
        """A periodic Hann window, in the middle of a frame."""
        length = self.win_length or self.n_fft
        before = (self.n_fft - length) // 2
        return np.pad(np.hanning(length + 1)[:-1], (before, self.n_fft - length - before))

    def _filters(self, rate: int) -> _Filters:
        """Triangles of equal area, evenly spaced in mels."""
        mels = np.linspace(_mels(self.fmin), _mels(self.fmax or rate / 2), self.n_mels + 2)
        corners, hertz = [*map(_hertz, mels)], np.fft.rfftfreq(self.n_fft, 1 / rate)
        bins, weights = [], []
        for low, peak, high in zip(corners, corners[1:], corners[2:], strict=False):
            triangle = np.interp(hertz, [low, peak, high], [0, 2 / (high - low), 0])
            bins.append(np.flatnonzero(triangle) if triangle.any() else np.array([0]))
            weights.append(triangle[bins[-1]])
        if empty := sum(not each.any() for each in weights):
            warn_about(f"{empty} of its bands are always silent. Lower `n_mels`, or raise `n_fft`.")
        starts = np.cumsum([0, *map(len, bins[:-1])])
        return _Filters(np.concatenate(bins), np.concatenate(weights), starts)


def _mels(hertz: float) -> float:
    ratio = hertz / _KNEE_HERTZ
    return ratio * _KNEE_MELS if ratio < 1 else _KNEE_MELS + math.log(ratio) * _MELS_PER_LOG


def _hertz(mels: float) -> float:
    above = (mels - _KNEE_MELS) / _MELS_PER_LOG
    return _KNEE_HERTZ * (mels / _KNEE_MELS if above < 0 else math.exp(above))
