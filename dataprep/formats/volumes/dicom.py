"""DICOM, by pydicom. The files of one folder are a series, which is one volume."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, NeverSkippedError, listing
from dataprep.formats.contract import META_ROW_BYTES, Wants
from dataprep.formats.each_file import EachFile, needs_decoder, read_as
from dataprep.formats.input import Folder, Input
from dataprep.formats.pixel_values import NoData, WhiteAtZero, filled, filled_type, inverted
from dataprep.formats.volumes.format import ScanFormat, VolumeHeader, scaled_type
from dataprep.formats.volumes.series import (
    Slice,
    affine_of,
    in_order,
    is_one_stack,
    require_straight,
    spacing_of,
)
from dataprep.formats.whole import contents
from dataprep.table import TEXT, Array, Column, Field, Workspace

_AXES = ("depth", "height", "width", "channel")
_MOST_FRAMES = 100_000
_NUMBERS = dict.fromkeys(["DS", "FL", "FD"], "float64")
_NUMBERS |= dict.fromkeys(["IS", "SS", "US", "SL", "UL", "SV"], "int64")
"""The type for each of DICOM's representations of numbers."""
_MEASUREMENTS = ("CT", "PT", "NM", "RTDOSE")
"""Modalities whose values have a unit. There, MONOCHROME1 says only how to show them."""


class Dicom(ScanFormat):
    """A series a folder, as (depth, height, width), in physical units such as Hounsfield's."""

    suffixes = (".dcm", ".dicom")
    value_options = ("nodata", "white_at_zero")
    first_bytes = rb".{128}DICM"
    libraries = ("pillow", "pydicom")

    series: bool = True
    """False makes each file an example, as for X-rays."""
    allow_gaps: bool = False
    """Whether to take a series whose slices are unevenly spaced."""
    allow_tilt: bool = False
    """Whether to take a series whose slices are shifted sideways, as by a tilted gantry."""
    nodata: NoData | None = None
    """What to put in place of the padding value: `nan`, a number, or `keep`."""
    white_at_zero: WhiteAtZero = "invert"
    """Whether to `invert` MONOCHROME1, so that white is high in every image, or to `keep` it."""

    @classmethod
    def instead(cls, files: Sequence[Input], wants: Wants) -> str | None:
        """Names and bytes are those of each file, so the files are not gathered into series."""
        return "bytes" if all(want.about_file for want in wants.values()) else None

    def gather(self, files: Sequence[Input]) -> Sequence[Input]:
        scans = [file for file in files if not is_index(file.name)] or files
        if not self.series:
            return scans
        folders = defaultdict(list)
        for file in scans:
            folders[file.name.rpartition("/")[0] or "."].append(file)
        return [Folder.of(name, members) for name, members in folders.items()]

    def meta(self, files: Sequence[Input], name: str, work: Workspace) -> Column:
        if name == "spacing":
            return super().meta(files, name, work)
        field = _field_of_keyword(name)
        return EachFile(files, partial(_attribute, name, field), field, work.reject, META_ROW_BYTES)

    def header(self, file: Input) -> VolumeHeader:
        return self._summary(self._slices(file))

    def load(self, file: Input) -> Array:
        slices = self._slices(file)
        if not self.allow_tilt:
            require_straight(slices)
        header = self._summary(slices)
        places: dict[Input, dict[int, int]] = defaultdict(dict)
        for place, each in enumerate(slices):
            places[each.file][each.frame] = place
        volume: Array = np.empty(0)
        for member, place_of_frame in places.items():
            with _opened(member, pixels=True) as dataset:
                _require_decoder(dataset)
                if self.series and "MOSAIC" in (dataset.get("ImageType") or ()):
                    raise NeverSkippedError(
                        "it is a Siemens mosaic, with a volume's slices side by side. "
                        "Convert the series to NIfTI, or for the mosaics themselves set the "
                        "format's `series: false`."
                    )
                for frame, stored in enumerate(_stored_frames(dataset, len(place_of_frame))):
                    values = self._physical_values(stored, dataset, frame, header.dtype)
                    if not volume.size:  # A header that lies has been found out by now.
                        volume = np.empty(header.shape, header.dtype)
                    volume[place_of_frame[frame]] = values
        return self.oriented(volume, header.orientation)

    def _slices(self, file: Input) -> list[Slice]:
        """Every file is opened, since each slice may have a scale of its own."""
        slices: list[Slice] = []
        for member in file.files:
            with _opened(member) as dataset:
                slices += _slices(member, dataset)
        if not self.series and not is_one_stack(slices):
            return [replace(each, cosines=None) for each in slices]
        return in_order(slices, self.allow_gaps)

    def _summary(self, slices: list[Slice]) -> VolumeHeader:
        first = slices[0]
        dtype = filled_type(np.result_type(*{each.dtype for each in slices}), self.nodata)
        shape = (len(slices), *first.shape)
        axes = _AXES[: len(shape)]
        return VolumeHeader(
            dtype, shape, axes, first.orientation, affine_of(slices), spacing_of(slices)
        )

    def _physical_values(
        self, stored: Array, dataset: Any, frame: int, dtype: np.dtype[Any]
    ) -> Array:
        from pydicom.pixels import apply_color_lut, apply_modality_lut

        if _has_palette(dataset):
            return np.asarray(apply_color_lut(stored, dataset)[..., :3])
        floats = stored.dtype.kind == "f"
        negative = dataset.get("PhotometricInterpretation") == "MONOCHROME1"
        negative &= not floats and dataset.get("Modality") not in _MEASUREMENTS
        invert = negative and self.white_at_zero == "invert"
        group = _group(dataset, frame, "PixelValueTransformationSequence")
        if table := group.get("ModalityLUTSequence"):
            values = apply_modality_lut(stored, group)
            values = inverted(values, table[0].LUTDescriptor[2]) if invert else values
        else:
            values = inverted(stored, dataset.BitsStored) if invert else stored
            if scaling := _scaling(group):
                values = values.astype(np.float64) * scaling[0] + scaling[1]
        padding = _padding(dataset, stored)
        if padding is not None and self.nodata is None and not floats:
            # Padding that is plain black is the image's background, and no outlier.
            padding &= stored != (2**dataset.BitsStored - 1 if negative else 0)
        return filled(values.astype(dtype, copy=False), padding, self.nodata, floats=floats)


def is_index(name: str) -> bool:
    """Whether a file only lists the others. Philips writes a DIRFILE in each folder."""
    return name.rpartition("/")[2] in ("DICOMDIR", "DIRFILE")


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
            if dataset.get("PlanarConfiguration") is None:  # Old colour files leave it out.
                dataset.PlanarConfiguration = 0
            yield dataset
    except NeverSkippedError:
        raise
    except DataprepError as error:
        raise DataprepError(file.blame(error)) from error


def _field_of_keyword(keyword: str) -> Field:
    """Numbers where the standard has a fixed count of them, and otherwise text."""
    with needs_decoder("dicom", "DICOM"):
        from pydicom import datadict

    if keyword not in datadict.keyword_dict:
        words = ["spacing", *filter(None, datadict.keyword_dict)]
        near = [word for word in words if word.lower() == keyword.lower()]
        advice = listing(near or get_close_matches(keyword, words) or ["spacing", "PatientID"])
        raise DataprepError(f"'{keyword}' is no DICOM keyword. Write one such as {advice}.")
    kind, count = datadict.dictionary_VR(keyword)[:2], datadict.dictionary_VM(keyword)
    if kind in ("SQ", "UN") or kind.startswith("O"):
        raise DataprepError(f"'{keyword}' holds a sequence or bytes, and `meta` gives one fact")
    if kind not in _NUMBERS or not count.isdecimal():
        return Field(TEXT)
    return Field(np.dtype(_NUMBERS[kind]), () if count == "1" else (int(count),))


def _attribute(keyword: str, field: Field, file: Input) -> Any:
    """The attribute's value in the first file of a series."""
    with _opened(file.files[0]) as dataset:
        if keyword not in dataset or dataset[keyword].is_empty:
            raise DataprepError(f"its header has no {keyword}")
        element = dataset[keyword]
        values = list(element.value) if element.VM > 1 else [element.value]
        if field.text:
            return "\\".join(map(str, values))
        if len(values) != math.prod(field.fixed_shape):
            raise DataprepError(f"its {keyword} is {values}, but the standard has {field}")
        return np.array(values, field.dtype).reshape(field.fixed_shape)


def _syntax(implicit: bool, little_endian: bool) -> Any:
    from pydicom import uid

    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _slices(file: Input, dataset: Any) -> list[Slice]:
    from pydicom.pixels.utils import pixel_dtype

    frames, samples = int(dataset.get("NumberOfFrames") or 1), dataset.get("SamplesPerPixel") or 1
    if not 0 < frames <= _MOST_FRAMES:
        raise DataprepError(f"it claims {frames:,} frames, and the limit is {_MOST_FRAMES:,}")
    samples = 3 if _has_palette(dataset) else samples
    shape = (dataset.Rows, dataset.Columns, samples)[: 2 if samples == 1 else 3]
    stored = pixel_dtype(dataset, as_float="PixelRepresentation" not in dataset).newbyteorder("=")
    if _has_palette(dataset):
        stored = _colour_type(dataset)
    offsets = _dose_offsets(dataset, frames)
    placed_alone = frames == 1 or "PerFrameFunctionalGroupsSequence" in dataset

    def numbers(frame: int, group: str, name: str, count: int) -> Array | None:
        values = np.array(_group(dataset, frame, group).get(name) or (), float)
        return values if values.shape == (count,) else None

    def slice_of(frame: int) -> Slice:
        position = numbers(frame, "PlanePositionSequence", "ImagePositionPatient", 3)
        cosines = numbers(frame, "PlaneOrientationSequence", "ImageOrientationPatient", 6)
        if offsets is not None and position is not None and cosines is not None:
            position += offsets[frame] * np.cross(cosines[:3], cosines[3:])
        return Slice(
            file,
            frame,
            shape,
            _physical_type(stored, _group(dataset, frame, "PixelValueTransformationSequence")),
            dataset.get("SeriesInstanceUID"),
            position,
            cosines,
            numbers(frame, "PixelMeasuresSequence", "PixelSpacing", 2),
            placed_alone or offsets is not None,
        )

    return [slice_of(frame) for frame in range(frames)]


def _stored_frames(dataset: Any, count: int) -> Iterator[Array]:
    from pydicom.pixels import iter_pixels

    from dataprep.formats.image.pillow import refusing_truncation

    if dataset.get("PhotometricInterpretation") == "YBR_PARTIAL_422":
        raise NeverSkippedError("pydicom cannot read YBR_PARTIAL_422. Convert the file to RGB.")
    if (held := _frames_held(dataset)) > count:
        raise DataprepError(f"it holds {held:,} frames, but its NumberOfFrames gives {count:,}")
    # In one pass: to find a compressed frame by its number, pydicom goes through all of them.
    frames = iter_pixels(dataset)
    for frame in range(count):
        with refusing_truncation:  # pydicom may decode with Pillow.
            values = next(frames, None)
        if values is None:
            raise DataprepError(f"it is truncated: it holds {frame:,} of its {count:,} frames")
        yield _from_high_bits(values, dataset, frame)


def _frames_held(dataset: Any) -> int:
    """At least how many frames the pixel data holds, whatever the header says."""
    from pydicom import encaps, uid

    data, syntax = dataset.get("PixelData") or b"", dataset.file_meta.TransferSyntaxUID
    if not syntax.is_compressed:
        frame_bytes = dataset.Rows * dataset.Columns * dataset.BitsAllocated / 8
        frame_bytes *= dataset.get("SamplesPerPixel") or 1
        # A tiny frame cannot be told from the byte that pads the data to an even length.
        return int(len(data) // frame_bytes) if frame_bytes > 1 else 0
    stream = io.BytesIO(data)
    if offsets := encaps.parse_basic_offsets(stream):
        return len(offsets)
    starts = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51")  # Of JPEG, and of JPEG 2000.
    fragments = encaps.generate_fragments(stream)
    return sum(syntax == uid.RLELossless or each.startswith(starts) for each in fragments)


def _from_high_bits(values: Array, dataset: Any, frame: int) -> Array:
    """pydicom takes the lowest bits, but old files may keep their values higher up."""
    from pydicom.pixels import pixel_array

    shift = (dataset.get("HighBit") or 0) + 1 - (dataset.get("BitsStored") or 64)
    if shift <= 0 or dataset.file_meta.TransferSyntaxUID.is_compressed:
        return values
    words = pixel_array(dataset, index=frame, correct_unused_bits=False)
    if np.array_equal(words, values) and (words % 2**shift).any():
        return values  # It is `HighBit` that is wrong.
    unused = dataset.BitsAllocated - 1 - dataset.HighBit
    return np.asarray(words << unused >> (unused + shift))


def _dose_offsets(dataset: Any, frames: int) -> Array | None:
    """How far each frame of a dose grid lies from the first, along the normal."""
    offsets = np.array(dataset.get("GridFrameOffsetVector") or (), float)
    return offsets - offsets[0] if offsets.shape == (frames,) else None


def _has_palette(dataset: Any) -> bool:
    return bool(dataset.get("PhotometricInterpretation") == "PALETTE COLOR")


def _colour_type(dataset: Any) -> np.dtype[Any]:
    from pydicom.pixels import apply_color_lut

    return np.asarray(apply_color_lut(np.zeros((1, 1), np.uint8), dataset)).dtype


def _padding(dataset: Any, stored: Array) -> Array | None:
    """Where the stored values only fill the frame, as outside the circle of a CT."""
    for kind in ("", "Float", "DoubleFloat"):
        if (value := dataset.get(f"{kind}PixelPaddingValue")) is not None:
            limit = dataset.get(f"{kind}PixelPaddingRangeLimit")
            # Writers mix up signed and unsigned here, as 63536 for -2000.
            ends = np.array([value, value if limit is None else limit]).astype(stored.dtype)
            return np.asarray((stored >= ends.min()) & (stored <= ends.max()))
    return None


def _group(dataset: Any, frame: int, name: str) -> Any:
    """Enhanced DICOM keeps some attributes in groups, for each frame or for all. Other files
    keep them at the top."""
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    shared = dataset.get("SharedFunctionalGroupsSequence") or ()
    for groups in (*per_frame[frame : frame + 1], *shared):
        if group := groups.get(name):
            return group[0]
    return dataset


def _scaling(group: Any) -> tuple[float, float] | None:
    slope, intercept = group.get("RescaleSlope"), group.get("RescaleIntercept")
    slope = group.get("DoseGridScaling") or slope
    scaling = (1.0 if slope is None else float(slope), float(intercept or 0))
    return None if scaling == (1, 0) else scaling


def _physical_type(stored: np.dtype[Any], group: Any) -> np.dtype[Any]:
    if group.get("ModalityLUTSequence"):
        return np.dtype(np.uint16)
    return scaled_type(stored, *scaling) if (scaling := _scaling(group)) else stored


def _require_decoder(dataset: Any) -> None:
    """A file that only lacks a decoder is no bad example."""
    from pydicom import uid
    from pydicom.pixels import get_decoder

    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError as error:
        raise NeverSkippedError(
            f"pydicom has no decoder for {syntax.name}. Narrow `from` to the other files."
        ) from error
    deep = dataset.get("BitsStored", 0) > 8
    deep_colour = deep and dataset.get("SamplesPerPixel", 1) > 1
    beyond_pillow = deep_colour or (deep and syntax == uid.JPEGExtended12Bit)
    if not decoder.is_available or (beyond_pillow and decoder.available_plugins == ("pillow",)):
        raise NeverSkippedError(
            f"to decode {syntax.name} of {dataset.get('BitsStored')} bits, pydicom needs one of: "
            f"{'; '.join(decoder.missing_dependencies)}"
        )
