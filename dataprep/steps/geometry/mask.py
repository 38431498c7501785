"""The step behind `kind: mask`, and the ways to write its `colours`."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema

from dataprep.errors import DataprepError
from dataprep.steps.step import Step, require_numbers
from dataprep.table import Array, Column, Field, Mapped, Reject, cast

_ROUNDING = 0.02
"""A file that scales its integers, as NIfTI may, gives the label 1 back as 0.99998."""
_HEX = re.compile(r"#([0-9a-f]{6})", re.IGNORECASE)
_NUMBERS = re.compile(r"[\[(]?\s*(\d+)[\s,]+(\d+)[\s,]+(\d+)\s*[\])]?")


def _colour(given: Any) -> str | None:
    """As `#rrggbb`, if it is a colour."""
    text = " ".join(map(str, given)) if isinstance(given, list | tuple) else str(given).strip()
    if _HEX.fullmatch(text):
        return text.lower()
    if (match := _NUMBERS.fullmatch(text)) and max(map(int, match.groups())) < 256:
        return f"#{bytes(map(int, match.groups())).hex()}"
    return None


def _by_colour(given: Any) -> Any:
    """From a list of colours in label order, or a map that has the colours on either side."""
    if not isinstance(given, Mapping | list | tuple) or not given:
        raise ValueError("write a list of colours, or a map such as {0: [0, 0, 0], 1: '#ff0000'}")
    labels: dict[str, str] = {}
    for key, value in given.items() if isinstance(given, Mapping) else enumerate(given):
        colour, label = (_colour(key), value) if _colour(key) else (_colour(value), key)
        if colour is None or label is None:
            raise ValueError(
                f"'{key}: {value}' is not a label and its colour. Write a colour as [255, 0, 0] "
                "or as '#ff0000', in quotes."
            )
        if labels.setdefault(colour, str(label)) != str(label):
            raise ValueError(f"the colour {colour} has two labels, {labels[colour]} and {label}")
    return labels


Colours = Annotated[
    dict[str, str], BeforeValidator(_by_colour), WithJsonSchema({"type": ["object", "array"]})
]
"""The label or the class name of each colour, by its `#rrggbb`."""


class Mask(Step):
    """Makes whole numbers of a mask's values or colours, with no axis of channels."""

    keeps_axes = True
    colours: dict[str, int] | None = None
    ignore: int | None = None

    def output(self, field: Field) -> Field:
        require_numbers(field)
        if self.colours and field.shape[-1:] not in ((3,), (4,)):
            raise DataprepError(f"`colours` needs red, green and blue last, but it is {field}")
        shape = field.shape[:-1] if self._has_channels(field.shape) else field.shape
        labels = field.axes, field.implied_axes
        axes, implied = (each and each[: 1 + len(shape)] for each in labels)
        dtype = self._dtype(field.dtype)
        return field.replace(dtype=dtype, shape=shape, axes=axes, implied_axes=implied)

    def apply(self, block: Array, channels: bool = False) -> Array:
        if self.colours:
            return self._labels(block, self.colours)
        labels = block[..., 0] if channels else block
        if labels.dtype.kind == "f":
            whole = np.rint(labels)
            labels = np.where(np.isclose(labels, whole, rtol=0, atol=_ROUNDING), whole, labels)
        return cast(labels, self._dtype(block.dtype))

    def on(self, column: Column, reject: Reject, *others: Column) -> Column:
        field = self.output(column.field)
        channels = len(field.shape) < len(column.field.shape)
        return Mapped(column, partial(self.apply, channels=channels), field, reject)

    def _has_channels(self, shape: tuple[int | None, ...]) -> bool:
        return bool(self.colours) or shape[2:] == (1,) or shape[3:] == (1,)

    def _dtype(self, read: np.dtype[Any]) -> np.dtype[Any]:
        """Wide enough for what was read, and for `ignore`. Scans often hold labels as floats."""
        labels = [*(self.colours or {}).values(), self.ignore or 0]
        if self.colours or read.kind == "b":
            read = np.dtype(np.uint8)
        elif read.kind == "f":
            read = np.dtype(np.int32)
        limits = np.iinfo(read)
        beyond = [label for label in labels if not limits.min <= label <= limits.max]
        return np.result_type(read, *map(np.min_scalar_type, beyond))

    def _labels(self, block: Array, colours: Mapping[str, int]) -> Array:
        known = sorted(colours)
        codes = np.array([int(colour[1:], 16) for colour in known], np.int32)
        channels = cast(block[..., :3], np.dtype(np.uint8))
        red, green, blue = (channels[..., at].astype(np.int32) for at in range(3))
        pixels = red << 16 | green << 8 | blue
        places = codes.searchsorted(pixels).clip(max=len(codes) - 1)
        if (unknown := codes[places] != pixels).any():
            example = channels[unknown][0].tolist()
            raise DataprepError(
                f"{unknown.sum():,} of its pixels have a colour that `colours` lacks, such as "
                f"{example}"
            )
        labels = np.array([colours[colour] for colour in known], self._dtype(block.dtype))
        return np.asarray(labels[places])
