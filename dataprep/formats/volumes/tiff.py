"""Stacks of images in TIFF files, by tifffile."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np
import tifffile

from dataprep.errors import DataprepError, about
from dataprep.formats.each_file import MismatchError, each_valid, read_as
from dataprep.formats.image import tiff_pages
from dataprep.formats.input import Input
from dataprep.formats.pixel_values import (
    PIXEL_OPTIONS,
    NoData,
    Scaling,
    WhiteAtZero,
    filled,
    filled_type,
    format_scaling,
    inverted,
    require_same_scaling,
)
from dataprep.formats.volumes.format import VolumeFormat, VolumeHeader
from dataprep.formats.whole import contents
from dataprep.options import Count
from dataprep.table import Array, Column, Workspace
from dataprep.table.field import stored_dtype

_AXES = {"Z": "depth", "Y": "height", "X": "width", "T": "time", "C": "channel", "S": "channel"}
"""By tifffile's letter. A plain stack does not say what its pages are."""


class Tiff(VolumeFormat):
    """A stack a file, with the shape and values that tifffile gives."""

    value_options = PIXEL_OPTIONS
    libraries = ("imagecodecs", "tifffile")

    series: Count | None = None
    """Which to take, from 0, of a file that holds several stacks."""
    nodata: NoData | None = None
    white_at_zero: WhiteAtZero | None = None
    unscale: bool = False
    """These three are as for `image`."""

    def column(self, files: Sequence[Input], work: Workspace) -> Column:
        if self.unscale:
            return super().column(files, work)
        scalings = list(each_valid(files, lambda file: (file.name, self._scaling(file))))
        for name, scaling in scalings:
            with about(name):
                require_same_scaling(scaling, scalings[0][1])
        column = super().column(files, work)
        column.field = column.field.replace(
            scaling=format_scaling(scalings[0][1]) if scalings else None
        )
        return column

    def _scaling(self, file: Input) -> Scaling:
        with self._opened(file) as parts:
            return tiff_pages.scaling_of(parts[0].keyframe)

    def header(self, file: Input) -> VolumeHeader:
        with self._opened(file) as parts:
            return self._summary(parts)

    def load(self, file: Input) -> Array:
        with self._opened(file) as parts:
            header = self._summary(parts)
            for part in parts:
                _require_all_pages(part)
            if len(parts) == 1:
                return self._values(parts[0])
            values = np.empty(header.shape, header.dtype)
            for place, part in enumerate(parts):
                values[place] = self._values(part)
            return values

    def _summary(self, parts: list[Any]) -> VolumeHeader:
        shape, letters = parts[0].shape, parts[0].axes
        if len(parts) > 1:
            shape, letters = (len(parts), *shape), f"I{letters}"
        axes = tuple(_AXES.get(letter, "page") for letter in letters)
        dtype = stored_dtype(np.dtype(np.float64) if self.unscale else parts[0].dtype)
        return VolumeHeader(filled_type(dtype, self.nodata), tuple(shape), axes)

    def _values(self, series: Any) -> Array:
        key = series.keyframe
        with tiff_pages.decoding(key):
            values = series.asarray(maxworkers=1)
        missing = None if self.nodata == "keep" else _missing(series, values)
        # tifffile writes an array of booleans with white at zero, and means nothing by it.
        choice = self.white_at_zero or ("keep" if values.dtype == bool and key.is_shaped else None)
        if tiff_pages.must_invert(key, choice):
            values = inverted(values, key.bitspersample)
        if self.unscale:
            values = tiff_pages.unscaled(key, values.reshape(-1, *key.shaped)).reshape(values.shape)
        return filled(values, missing, self.nodata, floats=key.dtype.kind == "f")

    @contextmanager
    def _opened(self, file: Input) -> Iterator[list[Any]]:
        """Gives the series that make the stack: one, or one for each page."""
        with (
            io.BytesIO(contents(file)) if file.compressed else file.open_raw() as stream,
            read_as("TIFF"),
            # An OME-TIFF can name other files, which are no inputs of the recipe.
            tifffile.TiffFile(stream, name="stack.tif", _multifile=False) as tiff,
        ):
            _require_last_page(tiff)
            yield self._choose([each for each in tiff.series if not each.keyframe.is_mask])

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


def _missing(series: Any, values: Array) -> Array | None:
    key = series.keyframe
    masks = [each.keyframe for each in series.parent.series if each.keyframe.is_mask]
    mask = tiff_pages.mask_of(key, masks)
    # The pages of a stack that lies in one piece need not all be listed.
    pages = repeat(key) if series.dataoffset is not None else series
    missing = []
    for page, stored in zip(pages, values.reshape(-1, *key.shaped), strict=False):
        if (in_page := tiff_pages.missing_values(page, stored, mask)) is None:
            return None
        missing.append(in_page)
    return np.reshape(missing, values.shape)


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
        whole = all(page is not None and tiff_pages.is_whole(page) for page in series)
    if not whole or _lacks_imagej_pages(series):
        raise DataprepError(
            "it is truncated or damaged, or its stack goes on in other files: it holds fewer "
            "values than its header gives"
        )


def _lacks_imagej_pages(series: Any) -> bool:
    """tifffile falls back on the pages that it finds if ImageJ's count does not fit the file."""
    stated = (series.parent.imagej_metadata or {}).get("images", 1)
    return bool(series.size < stated * series.keyframe.imagelength * series.keyframe.imagewidth)
