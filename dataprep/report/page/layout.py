"""Which axes of an example are space and which are colour, so that it can be drawn."""

from dataclasses import dataclass

import numpy as np

from dataprep.table import Array, Field

_COLOURS = (1, 3, 4)
_DEPTHS = {"z", "depth"}


@dataclass(frozen=True)
class PictureLayout:
    space: tuple[int, ...]
    """Two axes for a picture, and three for a volume. Of any other, the first place is drawn."""
    colour: int | None = None
    upright: bool = False
    """Whether the later axis of a slice runs upwards, as scans of x, y and z are shown."""

    @property
    def volume(self) -> bool:
        return len(self.space) == 3

    def arrange(self, example: Array) -> Array:
        """A view of the example, with its axes of space and then any three colours."""
        kept = self.space if self.colour is None else (*self.space, self.colour)
        moved = np.moveaxis(example, kept, range(len(kept)))
        while moved.ndim > len(kept):
            moved = moved[..., 0]
        return moved if self.colour is None else moved[..., :3]


def layout_of(shape: tuple[int, ...], field: Field, space: int | None = None) -> PictureLayout:
    """`space` is how many axes of space the example has, if a mask of it shows that."""
    names = list(field.axes[1:]) if field.axes and len(field.axes) > len(shape) else []
    channel = None
    if "channel" in names:
        channel = names.index("channel") if len(shape) > 2 else None
    elif not _DEPTHS & {*names} and len(shape) > (space or 2):
        lengths = _COLOURS if len(shape) == 3 and not space else (1, 2, 3, 4)
        channel = next((axis for axis in (0, len(shape) - 1) if shape[axis] in lengths), None)
        if channel is None and space:
            channel = min(0, len(shape) - 1, key=shape.__getitem__)
    axes = [axis for axis in range(len(shape)) if axis != channel]
    if len(axes) > 3 and names:
        axes.sort(key=lambda axis: names[axis] == "time")
    axes = axes[:3]
    if len(axes) == 3 and (flat := [axis for axis in axes if shape[axis] == 1]):
        axes.remove(flat[0])
    # A volume's three channels are more often three kinds of scan than colours.
    coloured = channel is not None and shape[channel] in (3, 4)
    coloured &= len(axes) == 2 or field.dtype == np.uint8
    return PictureLayout(tuple(axes), channel if coloured else None, "z" in names)
