"""Steps that make recordings alike: in their sample rate, and in their channels."""

from functools import partial
from typing import Annotated, Literal

import numpy as np
import pydantic

from dataprep.errors import DataprepError
from dataprep.formats.sound.recording import Conversion, Mixing, Recording, Resampling, as_floats
from dataprep.steps.step import Step, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Reject
from dataprep.table.combine import concatenate_columns, parts_of

Rate = Annotated[int, pydantic.Field(ge=1, le=10_000_000)]
"""Samples a second."""

_MOST_CHANNELS = 64


class _Converting(Step):
    makes_array = True

    def conversion(self) -> Conversion:
        raise NotImplementedError

    def rate_of(self, field: Field) -> int:
        return field.rate or 0

    def output(self, field: Field) -> Field:
        require_sound(field)
        return self.conversion().output(field)

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field, conversion = self.output(column.field), self.conversion()
        convert = partial(_convert, conversion, self.rate_of(column.field))
        items = parts_of(column) or [column]
        absorbed = [each for item in items if (each := item.absorbing(conversion)) is not None]
        if len(absorbed) == len(items):
            return concatenate_columns(absorbed)
        return Mapped(column, convert, field, reject)


class Resample(_Converting):
    """Change the sample rate, by soxr. Files may then differ in rate."""

    shorthand = "rate"
    keeps_axes = True
    libraries = ("soxr",)
    rate: Rate
    quality: Literal["qq", "lq", "mq", "hq", "vhq"] = "hq"
    """As soxr names them, from quick to very high."""
    from_rate: Rate | None = None
    """The rate of sound that comes without one, as from an array."""

    def conversion(self) -> Conversion:
        return Resampling(self.rate, self.quality)

    def rate_of(self, field: Field) -> int:
        return known_rate(field, self.from_rate, "from_rate")


class Mono(_Converting):
    """Average the channels into one. Files may then differ in their channels."""

    keeps_axes = True
    channel: Annotated[int, pydantic.Field(ge=0)] | None = None
    """The channel to take in place of the average, from 0. A lone channel is always taken."""

    def conversion(self) -> Conversion:
        return Mixing(self.channel)


def _convert(conversion: Conversion, rate: int, block: Array) -> Array:
    flat = block.ndim == 2
    samples = as_floats(block[..., np.newaxis] if flat else block)
    converted = np.stack([conversion(Recording(rate, each)).samples for each in samples])
    return converted[..., 0] if flat else converted


def require_sound(field: Field) -> None:
    require_numbers(field)
    channels = field.shape[1] if len(field.shape) == 2 else 1 if len(field.shape) == 1 else None
    if channels is None or channels > _MOST_CHANNELS or "mel" in (field.axes or ()):
        raise DataprepError(
            f"it needs sound as [time] or [time, channel], but the examples are {field}. Put it "
            "after `decode`, and before `log_mel` and `transpose`."
        )
    if field.dtype.kind != "f" and field.rate is None and field.dtype != np.int16:
        raise DataprepError(
            f"the examples are {field}, which does not show how loud they are. Put `decode: audio` "
            "before it for encoded files, or a `scale` step that brings samples to -1 to 1."
        )


def known_rate(field: Field, stated: int | None, option: str) -> int:
    """The rate that the files gave, or else the one that the step's `option` states."""
    if field.rate and stated not in (None, field.rate):
        raise DataprepError(f"its `{option}` is {stated}, but the sound is at {field.rate} Hz")
    if not (rate := field.rate or stated):
        raise DataprepError(f"the examples come without a sample rate. Give it as `{option}`.")
    return rate
