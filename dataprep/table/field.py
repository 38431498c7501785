"""What one example of a source is."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dataprep.errors import DataprepError

Array = NDArray[Any]
TEXT: np.dtype[Any] = np.dtypes.StringDType()


def stored_dtype(dtype: Any) -> np.dtype[Any]:
    """The type that we keep values of `dtype` in: native byte order, and one type for text."""
    given: np.dtype[Any] = np.dtype(dtype)
    if given.kind in "UT":
        return TEXT
    if given.kind not in "biufcS":
        raise DataprepError(f"values of type {given} cannot be stored; use numbers or text")
    return given.newbyteorder("=")


def dtype_named(name: str) -> np.dtype[Any]:
    return TEXT if name == "str" else stored_dtype(name)


@dataclasses.dataclass(frozen=True)
class Field:
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] = ()
    """One example's shape. None marks an axis whose length varies."""
    axes: tuple[str, ...] | None = None
    """Axis labels, starting with the batch axis."""
    classes: tuple[str, ...] | None = None
    learned: tuple[Mapping[str, Any], ...] = ()
    """The steps that learnt from the training split, with what they learnt."""
    measured: bool = True
    """False while a None in `shape` only means that the examples have not been read yet."""
    columns: tuple[str, ...] | None = dataclasses.field(default=None, compare=False, repr=False)
    """For a value or a row from a table, the name of each column."""
    rate: int | None = None
    """For sound, and for what was made of it, the samples in a second."""
    types: tuple[np.dtype[Any], ...] | None = dataclasses.field(default=None, repr=False)
    """For a row whose columns keep their own types, those. Its blocks are then `TypedRows`, and
    `dtype` is the type of the one array that it will become."""
    marks: tuple[str, ...] | None = dataclasses.field(default=None, compare=False, repr=False)
    """For cells as they were read: the decimal mark of each column of numbers, and "" for text."""
    trimmed: bool = dataclasses.field(default=False, compare=False, repr=False)
    """Whether reading took the spaces from around its texts, which a recipe may still write."""
    implied_axes: tuple[str, ...] | None = dataclasses.field(
        default=None, compare=False, repr=False
    )
    """Like `axes`, for labels that geometry goes by but no dataset stores, such as an image's."""
    orientation: str | None = dataclasses.field(default=None, compare=False, repr=False)
    """For scans as they are read, which way their axes run in the patient, such as RAS."""
    scaling: str | None = dataclasses.field(default=None, compare=False, repr=False)
    """What the file says of its numbers but was not applied: a scale, a time's units, an enum."""
    units: str | None = dataclasses.field(default=None, compare=False, repr=False)
    """What the file says that its numbers are measured in, such as K."""
    encoding: "Encoding | None" = dataclasses.field(default=None, repr=False)
    """If each example is the bytes of a file that the `encode` step made, what is in it."""

    @property
    def decoded(self) -> "Field":
        return self.encoding.field if self.encoding else self

    @property
    def ragged(self) -> bool:
        return None in self.shape

    @property
    def text(self) -> bool:
        return self.dtype.kind == "T"

    @cached_property
    def fixed_shape(self) -> tuple[int, ...]:
        """The shape, with 0 for each axis that varies."""
        return tuple(length or 0 for length in self.shape)

    @property
    def nbytes(self) -> int:
        """The size of one example, where the shape and type fix it."""
        itemsize = 8 if self.types and self.text else self.dtype.itemsize
        return math.prod(self.fixed_shape) * itemsize

    @property
    def column_types(self) -> tuple[np.dtype[Any], ...]:
        """Of each place on the last axis, or of the single value."""
        return self.types or (self.dtype,) * math.prod(self.fixed_shape[-1:])

    @property
    def column_marks(self) -> tuple[str, ...]:
        return self.marks or tuple("" if t.kind in "ST" else "." for t in self.column_types)

    def with_types(self, types: Sequence[np.dtype[Any]]) -> "Field":
        """The field with a type for each column, unless one array of `dtype` loses nothing."""
        worth_it = len(types) > 1 and (self.text or set(types) != {self.dtype})
        return self.replace(types=tuple(types) if worth_it and not self.ragged else None)

    @property
    def type_name(self) -> str:
        return "str" if self.text else str(self.dtype).removeprefix("|")

    def admits(self, shape: tuple[int | None, ...]) -> bool:
        return len(shape) == len(self.shape) and all(
            wanted in (None, length) for wanted, length in zip(self.shape, shape, strict=True)
        )

    def replace(self, **changes: Any) -> "Field":
        if changes.get("shape", self.shape) != self.shape:
            changes.setdefault("columns", None)
        if "dtype" in changes or changes.get("shape", self.shape)[-1:] != self.shape[-1:]:
            changes = {"types": None, "marks": None, **changes}
        other_rank = len(changes.get("shape", self.shape)) != len(self.shape)
        if other_rank or changes.get("axes", ()) is None:
            changes.setdefault("implied_axes", None)
        return dataclasses.replace(self, **changes)

    def as_json(self) -> dict[str, Any]:
        stored = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        types = self.types and [Field(dtype).type_name for dtype in self.types]
        if self.units is None:
            del stored["units"]
        if encoding := stored.pop("encoding"):
            stored["encoding"] = encoding.as_json()
        return stored | {"dtype": self.type_name, "types": types}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Field":
        parsed: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()
        }
        parsed["dtype"] = dtype_named(parsed["dtype"])
        parsed["types"] = parsed.get("types") and tuple(map(dtype_named, parsed["types"]))
        parsed["encoding"] = parsed.get("encoding") and Encoding.from_json(parsed["encoding"])
        return cls(**parsed)

    def __str__(self) -> str:
        if self.encoding:
            return f"{self.encoding.format} files of {self.decoded}"
        return f"{self.type_name} {shape_text(self.shape)}"


FILES = Field(np.dtype(np.uint8), (None,))
"""The bytes of a file in each example."""
EncodedFormat = Literal["jpeg", "png", "flac"]
_KEPT_IN_FILES = ("dtype", "shape", "axes", "classes", "learned", "rate")


@dataclasses.dataclass(frozen=True)
class Encoding:
    format: EncodedFormat
    field: Field
    """Of a decoded example."""

    @classmethod
    def of(cls, format: EncodedFormat, field: Field) -> "Encoding":
        return cls(format, Field(**{key: getattr(field, key) for key in _KEPT_IN_FILES}))

    @property
    def files(self) -> Field:
        return FILES.replace(encoding=self)

    def as_json(self) -> dict[str, Any]:
        field = self.field.as_json()
        return {"format": self.format} | {key: field[key] for key in _KEPT_IN_FILES}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Encoding":
        return cls(stored["format"], Field.from_json({key: stored[key] for key in _KEPT_IN_FILES}))


def shape_text(shape: tuple[int | None, ...]) -> str:
    """A shape as a recipe writes it."""
    return str(list(shape)).replace("None", "null")
