"""What the formats of volumes share: one type and set of axes for a source, and its orientation."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from dataprep.errors import DataprepError, listing
from dataprep.formats.contract import META_ROW_BYTES, ExampleFormat, Format
from dataprep.formats.each_file import EachFile, MismatchError, each_valid, first_valid
from dataprep.formats.input import Input
from dataprep.formats.volumes.orientation import (
    NO_SPACING,
    NO_TURN,
    POSITION,
    Orientation,
    Position,
    Turn,
    spacing_in,
    turn_between,
    turned,
    turned_affine,
    uneven_spacings,
)
from dataprep.formats.whole import require_small
from dataprep.table import Array, Column, Field, Workspace, cast


@dataclass(frozen=True)
class VolumeHeader:
    """What is known of a volume without decoding it."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    """Without the batch axis."""
    orientation: str | None = None
    affine: Array | None = field(default=None, compare=False)
    """From the indices of a voxel, as it is stored, to millimetres. See `Position`."""
    spacing: tuple[float, ...] = NO_SPACING
    """The size of a voxel along the first three axes, in millimetres. NaN where it is unknown."""

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 1:
            raise DataprepError(f"its header gives the shape {list(self.shape)}")
        require_small(self.nbytes)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


_Headers = Iterable[VolumeHeader]


class VolumeFormat(ExampleFormat):
    """A subclass gives `header` and `load`, which raise `DataprepError` for a bad file."""

    content = "volume"
    _dtype: np.dtype[Any] | None = PrivateAttr(None)

    def header(self, file: Input) -> VolumeHeader:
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
        return self._column(files, field, work, row_bytes, headers.values())

    def _column(
        self, files: Sequence[Input], field: Field, work: Workspace, size: int, headers: _Headers
    ) -> Column:
        return EachFile(files, partial(self._example, field), field, work.reject, size)

    def field_of(self, headers: dict[str, VolumeHeader]) -> Field:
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
    """Volumes whose headers give their orientation and position in the patient."""

    orientation: Orientation | None = None
    """Swap and flip each volume's axes to run this way, such as RAS. By default, as stored."""

    use_position: bool = True
    """False takes the voxels as they come, wherever the headers say that they lie."""
    _dataset_orientation: str | None = PrivateAttr(None)
    _follows_scans: bool = PrivateAttr(False)

    def following_scans(self) -> Self:
        """Each volume will be turned to lie as its scan does, so they need not lie alike."""
        follower = self.model_copy()
        follower._follows_scans = True
        return follower

    def giving(self, field: Field) -> Self:
        fitted = super().giving(field)
        fitted._dataset_orientation = field.orientation
        return fitted

    def _column(
        self, files: Sequence[Input], field: Field, work: Workspace, size: int, headers: _Headers
    ) -> Column:
        spacings = [self._turned_spacing(header) for header in headers]
        extremes = uneven_spacings(spacings) or spacings[:1]
        read = _ScanReader(partial(self._example, field), self._position, extremes)
        return _Scans(files, read, field, work.reject, size)

    def field_of(self, headers: dict[str, VolumeHeader]) -> Field:
        field = super().field_of(headers)
        if self.orientation is not None:
            axes = "batch", "x", "y", "z", *(field.axes or ())[4:]
            return field.replace(axes=axes, orientation=self.orientation)
        if not self.use_position or self._follows_scans:
            return field
        if self._dtype is not None:  # The dataset has settled it.
            return field
        # A lone slice, such as an X-ray, is a picture whichever way it lies.
        lying = {name: h.orientation for name, h in headers.items() if min(h.shape[:3]) > 1}
        return field.replace(orientation=_one_orientation(lying))

    def meta(self, files: Sequence[Input], name: str, work: Workspace) -> Column:
        if name != "spacing":
            raise DataprepError(f"the only `meta` of {files[0].name} is spacing, and not '{name}'")
        field = Field(np.dtype(np.float64), (3,))
        return EachFile(files, self._spacing, field, work.reject, META_ROW_BYTES)

    def _spacing(self, file: Input) -> Array:
        return spacing_in(self._position(file))

    def oriented(self, values: Array, stored: str | None) -> Array:
        turn = self._turn(stored)
        return turned(values, turn) if turn else values

    def _turn(self, stored: str | None) -> Turn | None:
        if self.orientation and stored is None:
            raise DataprepError("it does not say how it lies in the patient, for `orientation`")
        wanted = self.orientation or self._dataset_orientation
        return turn_between(stored, wanted) if stored and wanted else None

    def corners(self, file: Input) -> tuple[tuple[int, ...], Array] | None:
        """A volume's size as it is read, and where its outer corners lie, if the header says."""
        _, affine, size, _ = Position.from_row(self._position(file))
        if affine is None or min(size) == 1:
            return None
        corners = np.array([*product(*((-0.5, length - 0.5) for length in size))])
        return size, corners @ affine[:3, :3].T + affine[:3, 3]

    def _turned_spacing(self, header: VolumeHeader) -> list[float]:
        turn = self._turn(header.orientation) if header.orientation else None
        return [header.spacing[abs(axis) - 1] for axis in turn or NO_TURN]

    def _position(self, file: Input) -> Array:
        header = self.header(file)
        turn, affine = self._turn(header.orientation), header.affine
        size = tuple((*header.shape, 1, 1)[abs(axis) - 1] for axis in turn or NO_TURN)
        position = Position(turn, size=size)
        if self.use_position and min(size) > 1:
            turned_to = self.orientation or self._dataset_orientation
            position = position._replace(orientation=turned_to if turn else header.orientation)
        usable = affine is not None and np.isfinite(affine).all() and np.linalg.det(affine)
        if affine is not None and usable and self.use_position:
            position = position._replace(
                affine=turned_affine(affine, header.shape, turn or NO_TURN)
            )
        return position.as_row(self._turned_spacing(header))


@dataclass(frozen=True)
class _ScanReader:
    values: Callable[[Input], Array]
    position: Callable[[Input], Array]
    spacings: list[list[float]]

    def __call__(self, file: Input) -> Array:
        return self.values(file)


class _Scans(EachFile):
    _decode: _ScanReader

    @property
    def spacings(self) -> list[list[float]]:
        """Sizes of voxel that span those of all the scans that were read with these."""
        return self._decode.spacings

    def positions(self) -> Column:
        return EachFile(self._files, self._decode.position, POSITION, self._reject)


def _one_orientation(by_name: dict[str, str | None]) -> str | None:
    known = [(name, letters) for name, letters in by_name.items() if letters]
    if odd := [f"{name} is {letters}" for name, letters in known if letters != known[0][1]]:
        raise DataprepError(
            f"the volumes differ in orientation: {known[0][0]} is {known[0][1]}, but "
            f"{listing(odd, most=3)}. To turn them all one way, set `orientation: RAS` in the "
            "format of each source of scans."
        )
    return known[0][1] if known else None


def require_like_scans(sources: Sequence[tuple[Format, Sequence[Input]]]) -> None:
    """Takes the sources that are paired, but for those that `follows` or `stack` turns."""
    orientations = {}
    for format, files in sources:
        if isinstance(format, ScanFormat) and format.use_position:
            for header in islice(each_valid(files, format.header), 1):
                if min(header.shape[:3]) > 1:
                    orientations[files[0].name] = format.orientation or header.orientation
    _one_orientation(orientations)


def scaled_type(stored: np.dtype[Any], slope: float, intercept: float) -> np.dtype[Any]:
    """The type of `stored * slope + intercept`: float32 if exact, as for most CT, else float64."""
    whole = stored.kind in "iu" and slope.is_integer() and intercept.is_integer()
    exact = whole and abs(slope) * 256**stored.itemsize + abs(intercept) <= 2**24
    return np.result_type(stored if stored.kind == "c" else np.float32 if exact else np.float64)
