"""Stacks of images in TIFF files, by tifffile."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.each_file import MismatchError, needs_decoder
from dataprep.formats.input import Input
from dataprep.formats.libraries import read_as
from dataprep.formats.volumes.format import Header, VolumeFormat
from dataprep.formats.whole import contents
from dataprep.options import Count
from dataprep.table import Array
from dataprep.table.field import stored_dtype

logging.getLogger("tifffile").addHandler(logging.NullHandler())

_AXES = {"Z": "depth", "Y": "height", "X": "width", "T": "time", "C": "channel", "S": "channel"}
"""By tifffile's letter. A plain stack does not say what its pages are."""


class Tiff(VolumeFormat):
    """A stack a file, with the shape and values that tifffile gives."""

    series: Count | None = None
    """Which to take, from 0, of a file that holds several stacks."""

    def header(self, file: Input) -> Header:
        with self._opened(file) as parts:
            return _summary(parts)

    def load(self, file: Input) -> Array:
        with self._opened(file) as parts:
            header = _summary(parts)
            for part in parts:
                _require_all_pages(part)
            values = np.empty(header.shape, header.dtype)
            for part, place in zip(parts, values if len(parts) > 1 else [values], strict=True):
                part.asarray(out=place, maxworkers=1)
            return values

    @contextmanager
    def _opened(self, file: Input) -> Iterator[list[Any]]:
        """Gives the series that make the stack: one, or one for each page."""
        with needs_decoder("tiff", "a TIFF stack"):
            import imagecodecs  # noqa: F401  Without it, tifffile lacks most compressions.
            import tifffile

        with (
            io.BytesIO(contents(file)) if file.compressed else file.open_raw() as stream,
            read_as("TIFF"),
            # An OME-TIFF can name other files, which are no inputs of the recipe.
            tifffile.TiffFile(stream, name="stack.tif", _multifile=False) as tiff,
        ):
            _require_last_page(tiff)
            yield self._choose(tiff.series)

    def _choose(self, series: list[Any]) -> list[Any]:
        if self.series is not None:
            if self.series >= len(series):
                raise DataprepError(f"it has no series {self.series}, but only {len(series)}")
            return [series[self.series]]
        # A stack that was written a page at a time has a series for each.
        kinds = {(each.shape, each.dtype, each.axes) for each in series}
        if len(series) > 1 and (len(kinds) > 1 or series[0].axes not in ("YX", "YXS")):
            raise MismatchError(
                f"it holds {len(series)} stacks or images of their own. Choose one with the "
                "format's `series`, from 0."
            )
        return series


def _summary(parts: list[Any]) -> Header:
    shape, letters = parts[0].shape, parts[0].axes
    if len(parts) > 1:
        shape, letters = (len(parts), *shape), f"I{letters}"
    axes = tuple(_AXES.get(letter, "page") for letter in letters)
    return Header(stored_dtype(parts[0].dtype), tuple(shape), axes)


def _require_last_page(tiff: Any) -> None:
    """tifffile stops at a page that lies beyond the file's end, and gives a shorter stack."""
    place = tiff.pages.next_page_offset
    tiff.filehandle.seek(place)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise DataprepError(f"it is truncated or damaged after page {len(tiff.pages):,}")


def _require_all_pages(series: Any) -> None:
    """tifffile gives zeros for what a file lacks."""
    size = series.parent.filehandle.size
    if series.dataoffset is not None:
        whole = series.dataoffset + series.nbytes <= size
    else:
        whole = all(page is not None and _is_whole(page, size) for page in series)
    if not whole or _lacks_imagej_pages(series):
        raise DataprepError(
            "it is truncated or damaged, or its stack goes on in other files: it holds fewer "
            "values than its header gives"
        )


def _is_whole(page: Any, size: int) -> bool:
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    enough = len(pieces) >= np.prod(page.keyframe.chunked)
    return bool(enough) and all(offset + count <= size for offset, count in pieces)


def _lacks_imagej_pages(series: Any) -> bool:
    """tifffile falls back on the pages that it finds if ImageJ's count does not fit the file."""
    stated = (series.parent.imagej_metadata or {}).get("images", 1)
    return bool(series.size < stated * series.keyframe.imagelength * series.keyframe.imagewidth)
