"""Puts the slices of a DICOM series in order, and checks that they make one whole volume."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.formats.input import Input
from dataprep.formats.volumes.orientation import orientation_of
from dataprep.table import Array

_SAME_PLACE_MM = 1e-3
_SAME_COSINE = 1e-2
_ROUNDING_MM = 0.11
"""Some scanners round positions to a tenth of a millimetre."""
_MOST_OFF_GRID = 0.1
"""As a share of the gap between slices."""
_MOST_SHIFT_PIXELS = 0.5
_EACH_FILE = "For an example a file, set the format's `series: false`."


@dataclass(frozen=True)
class Slice:
    file: Input
    frame: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    series: str | None
    position: Array | None
    """The first pixel's position, in mm towards the patient's left, back and head."""
    cosines: Array | None
    """The direction of a row, and then that of a column."""
    spacing: Array | None
    """From one row to the next, and from one column to the next, in mm."""
    placed_alone: bool
    """False if `position` is only that of its file's first frame."""

    @property
    def directions(self) -> Array | None:
        """A row for each of depth, height and width."""
        if self.cosines is None:
            return None
        along_row, along_column = self.cosines.reshape(2, 3)
        return np.array([np.cross(along_row, along_column), along_column, along_row])

    @property
    def orientation(self) -> str | None:
        if (directions := self.directions) is None:
            return None
        return orientation_of((directions * [-1, -1, 1]).T)

    @property
    def depth(self) -> float | None:
        """How far it lies along the normal of its plane."""
        directions, position = self.directions, self.position
        if directions is None or position is None or not self.placed_alone:
            return None
        depth = float((directions[0] * position).sum())
        return depth if np.isfinite(depth) else None


def in_order(slices: list[Slice], allow_gaps: bool) -> list[Slice]:
    """Sort by position. A single file whose frames have no positions keeps its order."""
    depths = [each.depth for each in slices]
    one_file = slices[0].file == slices[-1].file
    if one_file and (None in depths or len(set(depths)) == 1):
        return slices
    for each, depth in zip(slices, depths, strict=True):
        _require_alike(slices[0], each)
        if depth is None:
            raise DataprepError(
                f"{each.file.name} has no position, so the slices have no order. {_EACH_FILE}"
            )
    slices = [slices[at] for at in np.argsort(np.array(depths), kind="stable")]
    gaps = np.diff(np.sort(np.array(depths)))

    def around(gap: Any) -> str:
        return f"{slices[gap].file.name} and {slices[gap + 1].file.name}"

    if gaps.min() < _SAME_PLACE_MM:
        raise DataprepError(
            f"{around(gaps.argmin())} lie at the same position: one is a copy, or the series has "
            f"several times or echoes. {_EACH_FILE}"
        )
    if not (allow_gaps or _are_even(gaps)):
        raise DataprepError(
            f"slices seem to be missing, or are unevenly spaced: {around(gaps.argmax())} are "
            f"{gaps.max():.4g} mm apart, but others {gaps.min():.4g} mm. If that is meant, set "
            "the format's `allow_gaps: true`."
        )
    return slices


def _are_even(gaps: Array) -> bool:
    off_grid = np.abs(np.cumsum(gaps - gaps.mean())).max()
    return bool(off_grid <= max(_ROUNDING_MM, _MOST_OFF_GRID * gaps.mean()))


def spacing_of(slices: list[Slice]) -> tuple[float, ...]:
    """The voxel size along depth, height and width, of sorted slices. Uneven gaps give NaN."""
    gaps = np.diff(np.array([each.depth for each in slices], float))
    slice_gap = float(gaps.mean()) if len(gaps) and gaps.all() and _are_even(gaps) else np.nan
    in_plane = slices[0].spacing
    return slice_gap, *((np.nan, np.nan) if in_plane is None else in_plane.tolist())


def is_one_stack(slices: list[Slice]) -> bool:
    """False for the frames of a file that has several times, echoes or planes."""
    places = len({None if each.depth is None else round(each.depth, 2) for each in slices})
    return places in (1, len(slices)) and len({each.orientation for each in slices}) == 1


def affine_of(slices: list[Slice]) -> Array | None:
    """From (depth, height, width, 1) to mm to the right, front and top. The slices are in order."""
    first, last = slices[0], slices[-1]
    directions, start, end = first.directions, first.position, last.position
    if directions is None or start is None or end is None or first.spacing is None:
        return None
    if first.depth is None or (len(slices) > 1 and first.depth == last.depth):
        return None
    slice_step = (end - start) / (len(slices) - 1) if len(slices) > 1 else directions[0]
    affine = np.eye(4)
    affine[:3] = np.column_stack([slice_step, *directions[1:] * first.spacing[:, None], start])
    affine[:2] *= -1
    return affine


def require_straight(slices: list[Slice]) -> None:
    """Each slice has to lie squarely over the first, or stacking them shears the patient."""
    first = slices[0]
    if first.directions is None or any(each.depth is None for each in slices):
        return
    positions = np.array([each.position for each in slices])
    shifts = np.linalg.norm((positions - positions[0]) @ first.directions[1:].T, axis=1)
    pixel = 1 if first.spacing is None else first.spacing.min()
    if shifts.max() > max(_ROUNDING_MM, _MOST_SHIFT_PIXELS * pixel):
        raise NeverSkippedError(
            f"{slices[shifts.argmax()].file.name} is shifted sideways by {shifts.max():.4g} mm "
            f"from {first.file.name}, as by a tilted gantry, so the volume would be sheared. To "
            "stack the slices all the same, set the format's `allow_tilt: true`."
        )


def _require_alike(first: Slice, other: Slice) -> None:
    names = f"{first.file.name} and {other.file.name}"
    if other.series != first.series:
        raise DataprepError(
            f"{names} are of two series. Give each series a folder of its own. {_EACH_FILE}"
        )
    if other.shape != first.shape:
        raise DataprepError(f"{names} differ in size: {list(first.shape)} and {list(other.shape)}")
    ours, theirs = first.spacing, other.spacing
    if ours is not None and theirs is not None and not np.allclose(ours, theirs, rtol=1e-3):
        raise DataprepError(
            f"{names} differ in pixel spacing: {ours.tolist()} and {theirs.tolist()} mm. "
            f"{_EACH_FILE}"
        )
    ours, theirs = first.directions, other.directions
    if ours is not None and theirs is not None and abs(ours - theirs).max() > _SAME_COSINE:
        raise DataprepError(f"{names} are not parallel, so they make no volume. {_EACH_FILE}")
