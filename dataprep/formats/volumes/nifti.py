"""NIfTI-1 and NIfTI-2 files. nibabel reads their headers."""

import logging
from typing import IO, Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.each_file import needs_decoder, read_as
from dataprep.formats.input import Input
from dataprep.formats.volumes.format import ScanFormat, VolumeHeader, scaled_type
from dataprep.formats.volumes.orientation import NO_SPACING, orientation_of
from dataprep.table import BLOCK_BYTES, Array
from dataprep.table.field import stored_dtype

_AXES = ("x", "y", "z", "time", "u", "v", "w")
_NIFTI_1_BYTES, _NIFTI_2_BYTES = 348, 540
_MILLIMETRES = {1: 1000, 3: 0.001}
"""The millimetres in a metre and in a micrometre, by NIfTI's unit codes."""
_QUIET = logging.Logger("nibabel", logging.CRITICAL + 1)
"""nibabel would print what it mends in a header, without the file's name."""


class Nifti(ScanFormat):
    """A volume a file, as (x, y, z) and any further axes, with its slope and intercept applied."""

    suffixes = (".nii",)
    libraries = ("nibabel",)

    def header(self, file: Input) -> VolumeHeader:
        with file.open() as stream, read_as("NIfTI"):
            return _summary(_read_header(stream))

    def load(self, file: Input) -> Array:
        # `nibabel.load` would fill memory for all that a header claims, and not check gzip's CRC.
        with file.open() as stream, read_as("NIfTI"):
            header = _read_header(stream)
            summary = _summary(header)
            values = _read_values(stream, header, summary)
        return self.oriented(values, summary.orientation)


def _read_header(stream: IO[bytes]) -> Any:
    with needs_decoder("nifti", "NIfTI"):
        from nibabel import Nifti1Header, Nifti2Header

    start = stream.read(_NIFTI_1_BYTES)
    if start[4:8] == b"n+2\0":
        header = Nifti2Header(start + stream.read(_NIFTI_2_BYTES - len(start)), check=False)
    elif start[-4:] == b"n+1\0":
        header = Nifti1Header(start, check=False)
    else:
        raise DataprepError("it is not a .nii file. Convert a pair of .hdr and .img to one.")
    header.check_fix(_QUIET)
    return header


def _scaling(header: Any) -> tuple[float, float] | None:
    slope, intercept = header.get_slope_inter()
    return None if slope is None or (slope, intercept) == (1, 0) else (slope, intercept)


def _summary(header: Any) -> VolumeHeader:
    stored, shape = header.get_data_dtype(), header.get_data_shape()
    dtype = stored_dtype(stored[0] if stored.names else stored)  # RGB has a field for each colour.
    axes = _AXES[: len(shape)]
    if scaling := _scaling(header):
        dtype = scaled_type(dtype, *scaling)
    is_placed = len(shape) >= 3 and (header["sform_code"] or header["qform_code"])
    affine = header.get_best_affine() if is_placed else None
    orientation = None if affine is None else orientation_of(affine[:3, :3])
    unit = _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1)
    sizes = [unit * float(size) for size in header.get_zooms()]
    if affine is not None:
        affine[:3] *= unit
        sizes = np.linalg.norm(affine[:3, :3], axis=0).tolist()
    if stored.names:
        shape, axes = (*shape, len(stored)), (*axes, "channel")
    return VolumeHeader(dtype, shape, axes, orientation, affine, (*sizes, *NO_SPACING)[:3])


def _read_values(stream: IO[bytes], header: Any, summary: VolumeHeader) -> Array:
    """`stream` is just past the header. The stored values are in memory only a block at a time."""
    header_bytes, stored = int(header["sizeof_hdr"]), header.get_data_dtype()
    # Some writers leave the offset at 0. Four bytes always follow the header.
    extensions = max(header.get_data_offset() - header_bytes, 4)
    while extensions and (skipped := stream.read(min(extensions, BLOCK_BYTES))):
        extensions -= len(skipped)
    values = np.empty(summary.shape[::-1], summary.dtype)
    if colours := len(stored):  # A voxel's colours lie side by side.
        values, stored = values.reshape(*values.shape[1:], colours), stored[0]
    flat, step = values.reshape(-1), BLOCK_BYTES // stored.itemsize
    for start in range(0, len(flat), step):
        part = flat[start : start + step]
        if len(data := stream.read(len(part) * stored.itemsize)) < len(part) * stored.itemsize:
            raise DataprepError(
                f"it is truncated or damaged: its header gives the shape {list(summary.shape)}, "
                "but it holds fewer values"
            )
        part[:] = np.frombuffer(data, stored)
    stream.read(1)  # gzip checks its CRC on reaching the end.
    if scaling := _scaling(header):
        values *= scaling[0]
        values += scaling[1]
    return np.moveaxis(values.T, 0, -1) if colours else values.T
