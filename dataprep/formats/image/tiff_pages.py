"""What tifffile leaves to its caller about a page: gaps, missing pieces, and white at zero."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PREDICTOR, TIFF

from dataprep.errors import DataprepError, NeverSkippedError
from dataprep.formats.each_file import needs_decoder
from dataprep.formats.pixel_values import Scaling, WhiteAtZero
from dataprep.table import Array

# Both libraries log complaints that name no file, and Python prints those that nothing handles.
for _library in ("PIL.TiffImagePlugin", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

FAX = (2, 3, 4)
"""The CCITT compressions, whose names differ between versions of tifffile."""
_BUILT_IN = (
    COMPRESSION.NONE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.LZMA,
    COMPRESSION.PACKBITS,
)
_GDAL_SCALING = re.compile(r"""sample="(\d+)" role="(scale|offset)">([^<]+)<""")
_FLOAT32_EXTREME = 3.4028e38
"""The usual mark is the lowest float32, which programs write with any number of digits."""


def describe(page: Any) -> str:
    bands = "1 band" if page.samplesperpixel == 1 else f"{page.samplesperpixel} bands"
    compression = getattr(page.compression, "name", page.compression)
    return f"{bands} of {page.bitspersample} bits, compression: {compression}"


def unreadable(page: Any) -> DataprepError:
    return DataprepError(
        f"this kind of TIFF ({describe(page)}) cannot be read. Save it as another."
    )


def lacks_codecs(page: Any) -> bool:
    """Whether tifffile would need the `tiff` extra, which is not installed."""
    simple = page.bitspersample in (1, 8, 16, 32, 64) and page.predictor <= PREDICTOR.HORIZONTAL
    return not (simple and page.compression in _BUILT_IN) and find_spec("imagecodecs") is None


def require_codecs(page: Any) -> None:
    if lacks_codecs(page):
        with needs_decoder("tiff", f"this TIFF ({describe(page)})"):
            import imagecodecs  # noqa: F401


@contextmanager
def decoding(page: Any) -> Iterator[None]:
    """Wraps tifffile's decoding of this page, to explain a missing or unknown codec."""
    require_codecs(page)
    if page.compression not in TIFF.DECOMPRESSORS:
        raise unreadable(page)
    try:
        yield
    except NotImplementedError as error:
        raise unreadable(page) from error


def is_whole(page: Any) -> bool:
    """tifffile fills in the strips or tiles that a file lacks.

    A sparse file leaves out blank ones on purpose, and lists them with no size.
    """
    key, sizes = page.keyframe, page.databytecounts
    if min(len(page.dataoffsets), len(sizes)) < math.prod(key.chunked):
        return False
    raw = key.compression == COMPRESSION.NONE and all(sizes) and not key.is_subsampled
    if raw and sum(sizes) < key.size * np.min(key.bitspersample) // 8:
        return False
    end = page.parent.filehandle.size
    return all(start + size <= end for start, size in zip(page.dataoffsets, sizes, strict=False))


def is_white_at_zero(page: Any) -> bool:
    """Whether the tags say that 0 is white. Never for floats, which have no maximum."""
    tagged = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
    return bool(tagged and page.samplesperpixel == 1 and page.dtype.kind != "f")


def must_invert(page: Any, choice: WhiteAtZero | None) -> bool:
    """Scanners mean a picture by the tag, but ImageJ and tifffile also put it on masks."""
    if not is_white_at_zero(page):
        return False
    if choice is None and page.compression not in FAX:
        raise NeverSkippedError(
            "it stores white as 0. For the picture as a viewer shows it, set the format's "
            "`white_at_zero: invert`. For the stored values, as of a mask or a measurement, set "
            "`white_at_zero: keep`."
        )
    return choice != "keep"


def missing_values(page: Any, values: Array, mask: Any = None) -> Array | None:
    """Which of `values`, of the shape `page.shaped`, hold no data. `mask` is from `mask_of`."""
    key, parts = page.keyframe, []
    if (text := key.tags.valueof("GDAL_NODATA")) is not None:
        parts.append(_equal_to_mark(values, str(text)))
        if not all(page.databytecounts):
            parts.append(_missing_in_pieces(page))
    if key.compression == COMPRESSION.LERC:
        parts.append(_missing_in_pieces(page))
    if mask is not None:
        with decoding(mask):
            parts.append(np.broadcast_to(mask.asarray(squeeze=False) == 0, values.shape))
    return np.logical_or.reduce(parts) if parts else None


def _equal_to_mark(values: Array, text: str) -> Array:
    try:
        mark = float(text.replace(",", "."))
    except ValueError:
        return np.zeros(values.shape, bool)
    if values.dtype == np.float32 and _FLOAT32_EXTREME <= abs(mark) < 1e39:
        return np.asarray(np.sign(values) * np.sign(mark) * abs(values) >= _FLOAT32_EXTREME)
    with np.errstate(over="ignore"):
        return np.asarray(values == mark)


def _missing_in_pieces(page: Any) -> Array:
    """Where a sparse file has no strip or tile, and what LERC masks out, which decodes as 0."""
    key, file = page.keyframe, page.parent.filehandle
    missing = np.zeros(key.shaped, bool)
    for data, index in file.read_segments(page.dataoffsets, page.databytecounts):
        _, (plane, z, y, x, _), (depth, height, width, _) = key.decode(None, index)
        piece = missing[plane, z : z + depth, y : y + height, x : x + width]
        if data is None:
            piece[:] = "GDAL_NODATA" in key.tags
        elif key.compression == COMPRESSION.LERC:
            from imagecodecs import lerc_decode

            if (valid := lerc_decode(data, masks=True)[1]) is not None:
                # One mask for all bands, or one for each.
                valid = np.moveaxis(valid.reshape(-1, *valid.shape[-2:]), 0, -1)
                piece[0] = ~valid[: piece.shape[1], : piece.shape[2]]
    return missing


def scaling_of(page: Any) -> Scaling:
    """From GDAL's metadata. Empty if no band is scaled."""
    scales, offsets = [1.0] * page.samplesperpixel, [0.0] * page.samplesperpixel
    for band, role, number in _GDAL_SCALING.findall(str(page.tags.valueof("GDAL_METADATA"))):
        if int(band) < page.samplesperpixel:
            (scales if role == "scale" else offsets)[int(band)] = float(number)
    scaling = tuple(zip(scales, offsets, strict=True))
    return () if set(scaling) == {(1, 0)} else scaling


def unscaled(page: Any, stored: Array) -> Array:
    """`stored * scale + offset` in float64, for values of the shape `page.shaped`."""
    scales, offsets = np.transpose(scaling_of(page) or [(1.0, 0.0)] * page.samplesperpixel)
    bands = page.shaped[0], 1, 1, 1, page.shaped[-1]
    return np.asarray(stored * scales.reshape(bands) + offsets.reshape(bands))


def mask_of(page: Any, others: list[Any]) -> Any:
    """GDAL's mask for the page, among the file's other pages. None if it has none."""
    size = page.imagelength, page.imagewidth
    masks = (each for each in others if each.is_mask and not each.is_reduced)
    return next((each for each in masks if (each.imagelength, each.imagewidth) == size), None)
