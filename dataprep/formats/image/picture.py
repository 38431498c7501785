"""What the reader of each kind of image file gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from PIL import Image as Pillow
from pydantic import PositiveInt

from dataprep.errors import DataprepError
from dataprep.formats.pixel_values import NoData, Scaling, WhiteAtZero
from dataprep.table import Array

PIXEL_LIMIT = 2 * (Pillow.MAX_IMAGE_PIXELS or 0)
"""Pillow refuses to open a larger image, and the other readers do the same."""

PLAIN_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
"""Pillow's name for grey, colour, and colour with alpha, by their number of channels."""

Mode = Literal["auto", "grey", "rgb", "rgba", "indices"]

ImageWhiteAtZero = WhiteAtZero | Literal["by_depth"]

Threshold = PositiveInt | Literal["keep"]

Pixels = Pillow.Image | Array
"""An 8-bit image in any of Pillow's modes, or an array of (height, width, channel)."""


@dataclass(frozen=True)
class ImageRequest:
    """The format's options. A reader may leave out what they would drop anyway."""

    mode: Mode = "auto"
    depth: int | None = None
    grey_as_colour: bool = False
    """Whether `indices` also takes a grey image that was saved with three equal channels."""
    nodata: NoData | None = None
    white_at_zero: ImageWhiteAtZero | None = None
    unscale: bool = False
    threshold: Threshold | None = None

    @classmethod
    def of(
        cls,
        mode: Mode | Literal["mask"],
        depth: int | None,
        nodata: NoData | None = None,
        white_at_zero: ImageWhiteAtZero | None = None,
        unscale: bool = False,
        threshold: Threshold | None = None,
    ) -> "ImageRequest":
        if depth and (nodata == "nan" or unscale):
            raise DataprepError("`nodata: nan` and `unscale` give floats. Leave out `depth`.")
        channels = "indices" if mode == "mask" else mode
        if threshold and channels != "indices":
            raise DataprepError("`threshold` is for a source with `kind: mask` and no `colours`")
        return cls(channels, depth, mode == "mask", nodata, white_at_zero, unscale, threshold)


@dataclass(frozen=True)
class ImageHeader:
    """What is known of an image, once upright, without decoding it."""

    height: int
    width: int
    mode: str
    """The least of L, RGB and RGBA that holds it. For other channels, a count such as `6 bands`."""
    dtype: np.dtype[Any]
    orientation: int = field(default=1, compare=False)
    """EXIF's number for the turn that makes it upright."""
    scaling: Scaling = ()
    one_bit: bool | None = field(default=None, compare=False)
    """Whether it is black and white in one bit, if it is grey and that is known."""


class Picture:
    """An opened image file, whose pixels have not been decoded yet."""

    mode: str
    dtype: np.dtype[Any]
    """`mode` and `dtype` are as in `ImageHeader`."""
    scaling: Scaling = ()
    one_bit: bool | None = None
    lossy: bool = False

    def size(self) -> tuple[int, int]:
        """The height and width, once upright."""
        raise NotImplementedError

    def orientation(self) -> int:
        """EXIF's number for the turn that makes it upright."""
        return 1

    def reduce(self, factor: int) -> int:
        """Have `pixels` shrink it by up to this factor, if that saves work. Gives the factor."""
        return 1

    def pixels(self) -> Pixels:
        """The upright image. An array has the channels of `mode`."""
        raise NotImplementedError


def channels_of(mode: str) -> int:
    return len(mode) if mode in PLAIN_MODES.values() else int(mode.removesuffix(" bands"))


def too_many_pixels() -> DataprepError:
    return DataprepError(f"an image may have at most {PIXEL_LIMIT:,} pixels")


class SeveralFramesError(DataprepError):
    """The file is an animation or a stack, and not one image."""


def several_frames() -> SeveralFramesError:
    return SeveralFramesError(
        "it has several frames. Save each as an image of its own. For a stack in a TIFF file, "
        "set `format: tiff`."
    )


def missing_pixels(height: int, width: int) -> DataprepError:
    return DataprepError(
        f"the image is truncated or damaged: its header gives a height of {height:,} and a width "
        f"of {width:,}, but the file holds fewer pixels"
    )
