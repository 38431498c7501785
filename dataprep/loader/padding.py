"""Ragged examples as one padded array, with a mask beside it, as Fuel's `Padding` gives them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, about, choices
from dataprep.table import Array, Field
from dataprep.table.aligned import aligned_empty
from dataprep.table.widening import widened

Pad = float | Mapping[str, float]
"""The value to pad with: one for all sources, or by source, with 0 for any that is not named.

A source that has an ignored label is padded with that, unless it is named."""

_MASK = "{}_mask"


class Padding:
    def __init__(
        self, fields: Mapping[str, Field], structure: Any, pad: Pad, ignored: Mapping[str, int]
    ) -> None:
        values = pad if isinstance(pad, Mapping) else dict.fromkeys(fields, pad)
        for name, value in values.items():
            if name not in fields:
                raise DataprepError(f"pad: there is no source '{name}'. {choices(name, fields)}")
            if not isinstance(value, Real):
                raise DataprepError(f"pad must be a number, or one for each source, not {value!r}")
        values = {**ignored, **values} if isinstance(pad, Mapping) else {**values, **ignored}
        self._ragged: dict[str, tuple[Field, float | str]] = {}
        """For each ragged source: its field once it is padded, and what it is padded with."""
        for name, field in fields.items():
            if not field.ragged:
                continue
            if _MASK.format(name) in fields:
                raise DataprepError(
                    f"the mask of '{name}' would hide the source '{_MASK.format(name)}'. "
                    "Load one of them at a time, with `sources`."
                )
            if field.text:
                self._ragged[name] = field, ""
            else:
                value = values.get(name, 0)
                with about(f"cannot pad source '{name}'"):
                    self._ragged[name] = field.replace(dtype=widened(field.dtype, value)), value
        self.structure = self._with_masks(structure)
        """How the padded sources and their masks are nested."""

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        result = {}
        for name, examples in batch.items():
            if name in self._ragged:
                result[name], result[_MASK.format(name)] = _padded(examples, *self._ragged[name])
            else:
                result[name] = examples
        return result

    def _with_masks(self, structure: Any) -> Any:
        """In a dict a mask is KEY_mask, and in a tuple it follows its source."""
        if structure is None:
            return None
        if isinstance(structure, str):
            members = self._members(structure)
            return {"tuple": members} if len(members) > 1 else structure
        if "tuple" in structure:
            return {
                "tuple": [each for inner in structure["tuple"] for each in self._members(inner)]
            }
        entries: dict[str, Any] = {}
        for key, inner in structure["dict"].items():
            entries.update(zip([key, _MASK.format(key)], self._members(inner), strict=False))
        return {"dict": entries}

    def _members(self, structure: Any) -> list[Any]:
        if not isinstance(structure, str):
            return [self._with_masks(structure)]
        return [structure, _MASK.format(structure)] if structure in self._ragged else [structure]


def _padded(examples: Any, field: Field, value: float | str) -> tuple[Array, Array]:
    """The mask has the batch's axis and those that vary, and is 1 where there are values."""
    shapes = np.array([each.shape for each in examples], np.int64).reshape(-1, len(field.shape))
    shape = (len(shapes), *np.maximum(shapes.max(axis=0, initial=0), field.fixed_shape).tolist())
    padded = aligned_empty(shape, field.dtype)
    padded[...] = value
    varying = [axis for axis, length in enumerate(field.shape) if length is None]
    mask = aligned_empty((len(shapes), *(shape[1 + axis] for axis in varying)), np.dtype("f4"))
    if varying == [0] and len(shapes):  # The usual case, in a third of the time.
        mask[...] = filled = np.arange(shape[1]) < shapes[:, :1]
        padded[filled] = np.concatenate(list(examples))
        return padded, mask
    mask[...] = 0
    for row, example in enumerate(examples):
        corner = [slice(length) for length in example.shape]
        padded[row][tuple(corner)] = example
        mask[row][tuple(corner[axis] for axis in varying)] = 1
    return padded, mask
