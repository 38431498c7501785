"""DICOM, by pydicom. The files of one folder are a series, which is one volume."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.formats.contract import Wants
from dataprep.formats.each_file import needs_decoder
from dataprep.formats.input import Folder, Input
from dataprep.formats.libraries import read_as
from dataprep.formats.volumes.format import Header, ScanFormat, scaled_type
from dataprep.formats.volumes.series import Slice, in_order
from dataprep.formats.whole import contents
from dataprep.table import Array

_AXES = ("depth", "height", "width", "channel")
_MOST_FRAMES = 100_000


class Dicom(ScanFormat):
    """A series a folder, as (depth, height, width), in physical units such as Hounsfield's."""

    suffixes = (".dcm", ".dicom")
    first_bytes = rb".{128}DICM"

    series: bool = True
    """False makes each file an example, as for X-rays."""
    allow_gaps: bool = False
    """Whether to take a series whose slices are unevenly spaced."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        """Names and bytes are those of each file, so the files are not gathered into series."""
        return "bytes" if all(want.about_file for want in wants.values()) else None

    def gather(self, files: Sequence[Input]) -> Sequence[Input]:
        scans = [file for file in files if file.name.rpartition("/")[2] != "DICOMDIR"] or files
        if not self.series:
            return scans
        folders = defaultdict(list)
        for file in scans:
            folders[file.name.rpartition("/")[0] or "."].append(file)
        return [Folder.of(name, own) for name, own in folders.items()]

    def header(self, file: Input) -> Header:
        """Of a series, only the first file is opened."""
        with _opened(file.files[0]) as dataset:
            return _summary(_slices(file.files[0], dataset), len(file.files))

    def load(self, file: Input) -> Array:
        slices: list[Slice] = []
        for member in file.files:
            with _opened(member) as dataset:
                slices += _slices(member, dataset)
        slices = in_order(slices, file.name, self.allow_gaps)
        header = _summary(slices)
        places: dict[Input, dict[int, int]] = defaultdict(dict)
        for place, each in enumerate(slices):
            places[each.file][each.frame] = place
        volume = np.empty(header.shape, header.dtype)
        for member, own in places.items():
            with _opened(member, pixels=True) as dataset:
                for frame, pixels in _frames(dataset, len(own)):
                    volume[own[frame]] = pixels
        return self.oriented(volume, header.orientation)


@contextmanager
def _opened(file: Input, pixels: bool = False) -> Iterator[Any]:
    """pydicom parses a value when it is first used, so errors come from the body too."""
    with needs_decoder("dicom", "DICOM"):
        import pydicom
    # It warns of every value that breaks the standard, and most scanners write some.
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        with read_as("DICOM"):
            with io.BytesIO(contents(file)) as stream:
                dataset = pydicom.dcmread(stream, stop_before_pixels=not pixels, force=True)
            if "Rows" not in dataset:
                raise DataprepError("it is no DICOM image. Narrow `from` to the images.")
            if "TransferSyntaxUID" not in dataset.file_meta:  # Old files have no meta data.
                dataset.file_meta.TransferSyntaxUID = _syntax(*dataset.original_encoding)
            yield dataset
    except NeverSkippedError:
        raise
    except DataprepError as error:
        raise DataprepError(file.blame(error)) from error


def _syntax(implicit: bool, little_endian: bool) -> Any:
    from pydicom import uid

    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _summary(slices: list[Slice], files: int = 1) -> Header:
    first = slices[0]
    dtype = np.result_type(*{each.dtype for each in slices})
    shape = (files * len(slices), *first.shape)
    return Header(dtype, shape, _AXES[: len(shape)], first.orientation)


def _slices(file: Input, dataset: Any) -> list[Slice]:
    from pydicom.pixels.utils import pixel_dtype

    frames, samples = int(dataset.get("NumberOfFrames") or 1), dataset.get("SamplesPerPixel") or 1
    if not 0 < frames <= _MOST_FRAMES:
        raise DataprepError(f"it claims {frames:,} frames, and the limit is {_MOST_FRAMES:,}")
    shape = (dataset.Rows, dataset.Columns, samples)[: 2 if samples == 1 else 3]
    stored = pixel_dtype(dataset, as_float="PixelRepresentation" not in dataset).newbyteorder("=")

    def numbers(frame: int, group: str, name: str) -> Array | None:
        values = _group(dataset, frame, group).get(name)
        return np.array(values, float) if values else None

    return [
        Slice(
            file,
            frame,
            shape,
            _physical_type(stored, _group(dataset, frame, "PixelValueTransformationSequence")),
            dataset.get("SeriesInstanceUID"),
            dataset.get("InstanceNumber"),
            numbers(frame, "PlanePositionSequence", "ImagePositionPatient"),
            numbers(frame, "PlaneOrientationSequence", "ImageOrientationPatient"),
            placed_alone=frames == 1 or "PerFrameFunctionalGroupsSequence" in dataset,
        )
        for frame in range(frames)
    ]


def _group(dataset: Any, frame: int, name: str) -> Any:
    """Enhanced DICOM keeps some attributes in groups, for each frame or for all. Other files
    keep them at the top."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    shared = dataset.get("SharedFunctionalGroupsSequence") or ()
    for groups in (*own[frame : frame + 1], *shared):
        if group := groups.get(name):
            return group[0]
    return dataset


def _scaling(group: Any) -> tuple[float, float] | None:
    slope, intercept = group.get("RescaleSlope"), group.get("RescaleIntercept")
    scaling = (1.0 if slope is None else float(slope), float(intercept or 0))
    return None if scaling == (1, 0) else scaling


def _physical_type(stored: np.dtype[Any], group: Any) -> np.dtype[Any]:
    if group.get("ModalityLUTSequence"):
        return np.dtype(np.uint16)
    return scaled_type(stored, *scaling) if (scaling := _scaling(group)) else stored


def _frames(dataset: Any, count: int) -> Iterator[tuple[int, Array]]:
    """Each frame's number, and its physical values."""
    from pydicom.pixels import apply_modality_lut, get_decoder, pixel_array

    syntax = dataset.file_meta.TransferSyntaxUID
    if not (decoder := get_decoder(syntax)).is_available:
        raise NeverSkippedError(
            f"to decode {syntax.name}, pydicom needs one of: "
            f"{'; '.join(decoder.missing_dependencies)}"
        )
    for frame in range(count):
        pixels = pixel_array(dataset, index=frame)
        group = _group(dataset, frame, "PixelValueTransformationSequence")
        if group.get("ModalityLUTSequence"):
            pixels = apply_modality_lut(pixels, group)
        elif scaling := _scaling(group):
            pixels = pixels.astype(np.float64) * scaling[0] + scaling[1]
        yield frame, pixels
