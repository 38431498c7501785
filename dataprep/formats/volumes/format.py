"""What the formats of volumes share: one type and set of axes for a source, and its orientation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats.contract import ExampleFormat, Format
from dataprep.formats.each_file import EachFile, MismatchError, each_valid, first_valid
from dataprep.formats.input import Input
from dataprep.formats.volumes.orientation import Orientation, reoriented
from dataprep.formats.whole import require_small
from dataprep.table import Array, Column, Field, Workspace, cast


@dataclass(frozen=True)
class Header:
    """What is known of a volume without decoding it."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    """Without the batch axis."""
    orientation: str | None = None

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 1:
            raise DataprepError(f"its header gives the shape {list(self.shape)}")
        require_small(self.nbytes)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class VolumeFormat(ExampleFormat):
    """A subclass gives `header` and `load`, which raise `DataprepError` for a bad file."""

    content = "volume"
    _dtype: np.dtype[Any] | None = PrivateAttr(None)

    def header(self, file: Input) -> Header:
        raise NotImplementedError

    def load(self, file: Input) -> Array:
        raise NotImplementedError

    def giving(self, field: Field) -> Self:
        fitted = self.model_copy()
        fitted._dtype = field.dtype
        return fitted

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        first_valid(files, self.header)
        headers = dict(each_valid(files, lambda file: (file.name, self.header(file))))
        field = self.field_of(headers)
        row_bytes = max(math.prod(each.shape) for each in headers.values()) * field.dtype.itemsize
        return EachFile(files, partial(self._example, field), field, work.reject, row_bytes)

    def field_of(self, headers: dict[str, Header]) -> Field:
        """`headers` are those of the valid files, by name."""
        first = next(iter(headers.values()))
        dtype = self._dtype or np.result_type(*{each.dtype for each in headers.values()})
        alike = [each.shape for each in headers.values() if each.axes == first.axes]

        def length(axis: int) -> int | None:
            """`standardise` has to know how many channels or modalities there are."""
            constant = axis >= 3 and len({shape[axis] for shape in alike}) == 1
            return first.shape[axis] if constant or first.axes[axis] == "channel" else None

        shape = tuple(map(length, range(len(first.shape))))
        return Field(dtype, shape, ("batch", *first.axes), measured=False)

    def _example(self, field: Field, file: Input) -> Array:
        values = self.load(file)
        if not field.admits(values.shape):
            raise MismatchError(
                f"its shape is {list(values.shape)}, but the first file has the axes "
                f"{listing((field.axes or ())[1:])}. Give each kind a source of its own."
            )
        return cast(values, field.dtype)


class ScanFormat(VolumeFormat):
    """Volumes that know how they lie in the patient."""

    orientation: Orientation | None = None
    """Swap and flip each volume's axes to run this way, such as RAS. By default, as stored."""

    def field_of(self, headers: dict[str, Header]) -> Field:
        field = super().field_of(headers)
        if self.orientation is None:
            _warn_of_orientations({name: each.orientation for name, each in headers.items()})
            return field
        return field.replace(axes=("batch", "x", "y", "z", *(field.axes or ())[4:]))

    def oriented(self, values: Array, found: str | None) -> Array:
        if self.orientation is None:
            return values
        if found is None:
            raise DataprepError("it does not say how it lies in the patient, for `orientation`")
        return reoriented(values, found, self.orientation)


def warn_of_unlike_scans(sources: Sequence[tuple[Format, Sequence[Input]]]) -> None:
    """Takes the sources that are paired, such as scans and masks. It compares their first files."""
    orientations = {}
    for format, files in sources:
        if isinstance(format, ScanFormat):
            for header in each_valid(files[:1], format.header):
                orientations[files[0].name] = format.orientation or header.orientation
    _warn_of_orientations(orientations)


def _warn_of_orientations(by_name: dict[str, str | None]) -> None:
    known = [(name, found) for name, found in by_name.items() if found]
    if odd := [f"{name} is {found}" for name, found in known if found != known[0][1]]:
        warn(
            f"the volumes differ in orientation: {known[0][0]} is {known[0][1]}, but "
            f"{listing(odd, most=3)}. To turn them all one way, set `orientation: RAS` in the "
            "format of each source."
        )


def scaled_type(stored: np.dtype[Any], slope: float, intercept: float) -> np.dtype[Any]:
    """Of `stored * slope + intercept`: float64, unless float32 holds it exactly, as for most CT."""
    whole = stored.kind in "iu" and slope.is_integer() and intercept.is_integer()
    exact = whole and abs(slope) * 256**stored.itemsize + abs(intercept) <= 2**24
    return np.result_type(stored if stored.kind == "c" else np.float32 if exact else np.float64)
