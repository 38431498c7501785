"""Puts the voxels of a mask or another volume on those of the scan that it follows."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.volumes.orientation import orientation_of, turn_between, turned, turned_affine
from dataprep.table import Array

_MOST_DRIFT = 0.25
"""In voxels, at any corner. Headers are rounded, but far more finely than this."""
_WAY_OUT = (
    "Resample it onto the scan, or correct its header. Only if every file of this source is stored "
    "voxel for voxel as its scan is, set `use_position: false` in its format: none is then turned."
)


def turned_like(values: Array, affine: Array, scan_affine: Array) -> tuple[Array, Array]:
    """The volume with its axes running as the scan's do, and its affine."""
    relative = orientation_of((np.linalg.inv(scan_affine) @ affine)[:3, :3])
    turn = turn_between(relative or "RAS", "RAS")
    return turned(values, turn), turned_affine(affine, values.shape, turn)


def on_grid(
    values: Array, affine: Array, shape: Sequence[int], scan_affine: Array, is_mask: bool
) -> Array:
    """Nothing is interpolated. A mask may cover another region, if no label is lost by it."""
    at_origin = not affine[:3, 3].any()
    values, affine = turned_like(values, affine, scan_affine)
    to_scan = np.linalg.inv(scan_affine) @ affine
    start = np.rint(to_scan[:3, 3])
    corners = np.array([*product(*((0, length - 1) for length in values.shape[:3]))])
    drift = corners @ to_scan[:3, :3].T + to_scan[:3, 3] - (corners + start)
    if abs(drift).max() > _MOST_DRIFT:
        raise DataprepError(
            f"by their headers, its voxels are not the scan's: {_grid_text(affine)}, against "
            f"{_grid_text(scan_affine)}. {_WAY_OUT}"
        )
    if not start.any() and list(values.shape[:3]) == list(shape):
        return values
    problem = (
        f"by their headers, its {list(values.shape[:3])} voxels start at the voxel "
        f"{[*map(int, start)]} of the scan's {list(shape)}"
    )
    # A program that writes a mask without its scan's header leaves the origin at 0.
    if not is_mask or (at_origin and start.any()):
        raise DataprepError(f"{problem}. {_WAY_OUT}")
    low, high = (np.clip(at, 0, shape).astype(int) for at in (start, start + values.shape[:3]))
    inside = values[
        *(slice(a - int(s), b - int(s)) for a, b, s in zip(low, high, start, strict=True))
    ]
    if not inside.size or _labelled(inside) != _labelled(values):
        raise DataprepError(f"{problem}, so that labels lie outside the scan. {_WAY_OUT}")
    mask = np.zeros((*shape, *values.shape[3:]), values.dtype)
    mask[*map(slice, low, high)] = inside
    return mask


def _labelled(mask: Array) -> int:
    return int(np.count_nonzero(np.rint(mask) if mask.dtype.kind == "f" else mask))


def _grid_text(affine: Array) -> str:
    sizes, origin = np.linalg.norm(affine[:3, :3], axis=0), affine[:3, 3]
    return f"{' x '.join(f'{n:.4g}' for n in sizes)} mm from {origin.round(2).tolist()}"
