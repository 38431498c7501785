"""Puts the slices of a DICOM series in order, and checks that they make one whole volume."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, warn
from dataprep.formats.input import Input
from dataprep.formats.volumes.orientation import orientation_of
from dataprep.table import Array

_SAME_PLACE_MM = 1e-3
_SAME_COSINE = 1e-2
_MOST_UNEVEN = 1.5
"""A missing slice doubles a gap. Positions that were rounded change it by far less."""
_EACH_FILE = "For an example a file, set the format's `series: false`."


@dataclass(frozen=True)
class Slice:
    file: Input
    frame: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    series: str | None
    number: int | None
    position: Array | None
    """Of its first pixel, in mm towards the patient's left, back and head."""
    cosines: Array | None
    """The direction of a row, and then that of a column."""
    placed_alone: bool
    """False if `position` is only that of its file's first frame."""

    @property
    def directions(self) -> Array | None:
        """A row for each of depth, height and width."""
        if self.cosines is None or self.cosines.shape != (6,):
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
        if directions is None or position is None or position.shape != (3,):
            return None
        if not self.placed_alone:
            return None
        depth = float((directions[0] * position).sum())
        return depth if np.isfinite(depth) else None


def in_order(slices: list[Slice], name: str, allow_gaps: bool) -> list[Slice]:
    """By position. The frames of a lone file that has no position for each stay as they are."""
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
    if allow_gaps:
        return slices
    if gaps.max() > _MOST_UNEVEN * gaps.min():
        raise DataprepError(
            f"slices seem to be missing: {around(gaps.argmax())} are {gaps.max():.4g} mm apart, "
            f"but others {gaps.min():.4g} mm. If that is meant, set the format's `allow_gaps`."
        )
    numbers = {each.number for each in slices if each.number is not None}
    if numbers and max(numbers) - min(numbers) >= len(numbers):
        warn(
            f"{name} may lack slices: it has {len(slices):,}, numbered from {min(numbers)} to "
            f"{max(numbers)}. The format's `allow_gaps` ends this warning."
        )
    return slices


def _require_alike(first: Slice, other: Slice) -> None:
    names = f"{first.file.name} and {other.file.name}"
    if other.series != first.series:
        raise DataprepError(
            f"{names} are of two series. Give each series a folder of its own. {_EACH_FILE}"
        )
    if other.shape != first.shape:
        raise DataprepError(f"{names} differ in size: {list(first.shape)} and {list(other.shape)}")
    ours, theirs = first.directions, other.directions
    if ours is not None and theirs is not None and abs(ours - theirs).max() > _SAME_COSINE:
        raise DataprepError(f"{names} are not parallel, so they make no volume. {_EACH_FILE}")
