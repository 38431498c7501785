"""The masks and boxes of one row, with a colour for each class."""

import colorsys
import re
from dataclasses import dataclass, field

import numpy as np

from dataprep.report.kinds import SourceKind
from dataprep.report.page.layout import layout_of
from dataprep.report.page.pictures import Box, Colour, MaskOverlay
from dataprep.report.preview import class_name
from dataprep.table import Array, Field

_IGNORED = "(ignored)"
_BACKGROUND = re.compile(r"[\W_]*(background|bg|0)[\W_]*", re.IGNORECASE)
_GOLDEN_RATIO = 0.618034


class Palette:
    """Colours go by name, so a class has the same one in a mask as in the labels of boxes."""

    def __init__(self) -> None:
        self._colours: dict[str, Colour] = {_IGNORED: (200, 200, 200)}

    def __getitem__(self, name: str) -> Colour:
        if name not in self._colours:
            # Each new hue falls into the widest gap between the earlier ones.
            count = len(self._colours) - 1
            shares = colorsys.hsv_to_rgb(count * _GOLDEN_RATIO % 1, 0.9, (1, 0.85)[count // 5 % 2])
            red, green, blue = (round(255 * share) for share in shares)
            self._colours[name] = red, green, blue
        return self._colours[name]

    def style(self, name: str) -> str:
        return "color:#{:02x}{:02x}{:02x}".format(*self[name])


@dataclass
class Overlays:
    palette: Palette
    only: str | None = None
    """The one class to draw, if not all."""
    masks: list[MaskOverlay] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    names: dict[str, None] = field(default_factory=dict)
    """The classes that have been drawn, in order."""
    _chosen: tuple[Array, int] | None = None
    """A mask, and its label for the class `only`."""

    def add_mask(self, example: Array, own: Field, kind: SourceKind) -> None:
        def colour_of(label: float) -> Colour | None:
            name = _IGNORED if label == kind.ignore else class_name(label, own.classes)
            is_background = label == 0 and _BACKGROUND.fullmatch(name)
            return None if is_background and self.only is None else self._colour(name)

        space = min(sum(length != 1 for length in example.shape), 3)
        labels = layout_of(example.shape, own, max(space, 2)).arrange(example)
        self.masks.append(MaskOverlay(labels, colour_of))
        if own.classes and self.only in own.classes:
            self._chosen = labels, own.classes.index(self.only)
        elif self.only and self.only.isdecimal():
            self._chosen = labels, int(self.only)

    def add_boxes(self, boxes: Array, names: list[str]) -> None:
        for box, name in zip(boxes.tolist(), names, strict=True):
            if colour := self._colour(name):
                self.boxes.append((box, colour))

    def centre(self, shape: tuple[int, ...]) -> list[int]:
        """Where to slice a volume: in the middle, or where it has most of the class `only`."""
        if self._chosen is not None and self._chosen[0].shape == shape:
            inside = np.equal(*self._chosen)
            across = ((1, 2), (0, 2), (0, 1))
            return [int(np.count_nonzero(inside, axis=axes).argmax()) for axes in across]
        return [length // 2 for length in shape]

    def _colour(self, name: str) -> Colour | None:
        if self.only not in (None, name):
            return None
        self.names[name] = None
        return self.palette[name]
