"""Resizes an image before it leaves Pillow.

That saves copying it out to NumPy and back, and lets `fast` decode a JPEG at a reduced scale.
"""

from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image as Pillow

from dataprep.formats.image.metadata import FLIPS_X, FLIPS_Y

Size = tuple[int, int]
"""A height and a width."""

_REDUCTIONS = (8, 4, 2)
_MOST_ENLARGED = 1.2
"""How far a reduced side may fall short of the new one. Antialiasing blurs by about as much."""
_REDUCING_GAP = 2.0


@dataclass(frozen=True)
class Resizing:
    target: Callable[[Size], Size]
    """From an image's size to the one that it is resized to."""
    filter: str
    fast: bool = False

    def reduction(self, size: Size) -> int:
        """By what factor a JPEG of this size may shrink as it is decoded."""
        if not self.fast:
            return 1
        height, width = self.target(size)
        most = _MOST_ENLARGED * min(size[0] / height, size[1] / width)
        return next((factor for factor in _REDUCTIONS if factor <= most), 1)

    def apply(
        self, image: Pillow.Image, size: Size, reduction: int = 1, orientation: int = 1
    ) -> Pillow.Image:
        """`image` is upright, and was of `size` before its `reduction`."""
        # The last row and column of a reduced JPEG reach past the image, and a turn moves them.
        height, width = size[0] / reduction, size[1] / reduction
        left = image.width - width if orientation in FLIPS_X else 0
        top = image.height - height if orientation in FLIPS_Y else 0
        box = left, top, left + width, top + height
        filter = Pillow.Resampling[self.filter.upper()]
        options = self.target(size)[::-1], filter, box, _REDUCING_GAP if self.fast else None
        if image.mode != "RGBA":
            return image.resize(*options)
        # Pillow would weigh the colours by the alpha.
        return Pillow.merge("RGBA", [band.resize(*options) for band in image.split()])
