"""Arrays as pictures: images and slices with their masks and boxes, and spectrograms."""

import base64
import colorsys
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw

from dataprep.report.kinds import SourceKind
from dataprep.report.preview import class_name
from dataprep.table import Array, Field

_COLOURS = (1, 3, 4)
_DEPTHS = {"z", "depth"}


@dataclass(frozen=True)
class PictureLayout:
    space: tuple[int, ...]
    """Two axes for a picture, and three for a volume. Any other axis is drawn at index 0."""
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


Colour = tuple[int, int, int]
Box = tuple[Sequence[float], Colour]

_TINT = 0.45
_GAP = 2
_FRAME_SECONDS = 0.032
_MOST_FRAMES = 256
_DECIBELS = 80
_HEAT = np.array([(0, 0, 10), (80, 20, 120), (185, 55, 120), (250, 135, 95), (252, 250, 190)])


@dataclass(frozen=True)
class MaskOverlay:
    labels: Array
    colour_of: Callable[[float], Colour | None]
    """None leaves a label's pixels as they are."""


def plane(pixels: Array, black_and_white: tuple[float, float], size: int) -> Image.Image:
    """Height, width and any three colours, as a picture that is at most `size` wide and high."""
    step = max(max(pixels.shape[:2]) // (4 * size), 1)  # A huge image is not copied whole.
    levels = _scaled(pixels[::step, ::step], *black_and_white) * 255
    image = Image.fromarray(levels.round().astype(np.uint8))
    image.thumbnail((size, size))
    return image


def annotated(
    image: Image.Image,
    shape: Sequence[int],
    masks: Sequence[MaskOverlay],
    boxes: Sequence[Box],
    size: int,
) -> Image.Image:
    """`masks` and `boxes` are in pixels of an image of `shape`. A small one is enlarged first."""
    height, width = (max(round(length * size / max(shape[:2])), 1) for length in shape[:2])
    pixels = np.array(image.convert("RGB").resize((width, height), Image.Resampling.NEAREST))
    for mask in masks:
        _tint(pixels, mask)
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for box, colour in boxes:
        edges = np.nan_to_num(np.multiply(box, [width / shape[1], height / shape[0]] * 2))
        left, top, right, bottom = edges.clip(-1, size + 1).round().tolist()
        corners = left, top, max(right - 1, left), max(bottom - 1, top)
        pen.rectangle(corners, outline=colour, width=1 + size // 200)
    return image


def _tint(pixels: Array, mask: MaskOverlay) -> None:
    """Colour each label's area lightly, and its outline fully."""
    sides = zip(mask.labels.shape, pixels.shape[:2], strict=True)
    labels = mask.labels[
        np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sides))
    ]
    around = np.pad(labels, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    strength = np.where(np.any([labels != each for each in neighbours], axis=0), 1, _TINT)
    distinct, places = np.unique(labels, return_inverse=True)
    colours = np.array([mask.colour_of(label) or (-1, -1, -1) for label in distinct.tolist()])[
        places
    ]
    strength = np.where(colours[..., 0] < 0, 0, strength)[..., np.newaxis]
    pixels[:] = (pixels * (1 - strength) + colours * strength).round()


def slices(
    volume: Array, masks: Sequence[MaskOverlay], centre: Sequence[int], upright: bool, size: int
) -> Image.Image:
    """The three slices through `centre`. Scans differ in scale, so each has its own contrast."""

    def cut(array: Array, axis: int) -> Array:
        flat: Array = np.moveaxis(array, axis, 0)[centre[axis]]
        return np.rot90(flat) if upright else flat

    planes = [cut(volume, axis) for axis in range(3)]
    bounds = _bounds(np.concatenate([each.ravel() for each in planes]))
    images = []
    for axis, pixels in enumerate(planes):
        sliced = [replace(mask, labels=cut(mask.labels, axis)) for mask in masks]
        images.append(annotated(plane(pixels, bounds, size), pixels.shape, sliced, (), size))
    return _side_by_side(images)


def _side_by_side(images: Sequence[Image.Image]) -> Image.Image:
    width = sum(image.width + _GAP for image in images) - _GAP
    row = Image.new("RGB", (width, max(image.height for image in images)))
    left = 0
    for image in images:
        row.paste(image, (left, (row.height - image.height) // 2))
        left += image.width + _GAP
    return row


def spectrum(sound: Array, rate: int) -> Array:
    """Decibels by time and frequency, of sound of (time, channel), in evenly spaced frames."""
    length = min(max(round(rate * _FRAME_SECONDS), 8), 4096)
    if len(sound) < length:
        sound = np.pad(sound, ((0, length - len(sound)), (0, 0)))
    windows = sliding_window_view(sound, length, axis=0)
    starts = np.linspace(0, len(windows) - 1, _MOST_FRAMES).round().astype(int)
    with np.errstate(all="ignore"):
        frames = windows[starts].mean(axis=1, dtype=float)
        frames -= frames.mean(axis=1, keepdims=True)  # 8-bit sound is silent at 128.
        magnitude = np.nan_to_num(np.abs(np.fft.rfft(frames * np.hanning(length))))
    decibels = 20 * np.log10(np.maximum(magnitude, 1e-10))
    return np.asarray(np.maximum(decibels, decibels.max() - _DECIBELS))


def spectrogram(levels: Array, size: tuple[int, int]) -> Image.Image:
    """Levels by time and frequency, with time to the right and frequency upwards."""
    levels = levels[:: max(len(levels) // (4 * size[0]), 1)]
    shares = _scaled(levels.T[::-1], *_bounds(levels))
    stops = np.linspace(0, 1, len(_HEAT))
    pixels = np.stack([np.interp(shares, stops, colour) for colour in _HEAT.T], axis=-1)
    return Image.fromarray(pixels.round().astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)


def _bounds(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)


def _scaled(values: Array, low: float, high: float) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num((values.astype(float) - low) / (high - low)).clip(0, 1))


def data_url(image: Image.Image) -> str:
    image.save(encoded := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()


_IGNORED = "(ignored)"
_BACKGROUND = re.compile(r"[\W_]*(background|bg|0)[\W_]*", re.IGNORECASE)
_GOLDEN_RATIO = 0.618034


class Palette:
    """A colour for each class name, so that masks and boxes agree."""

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

    def add_mask(self, example: Array, mask_field: Field, kind: SourceKind) -> None:
        def colour_of(label: float) -> Colour | None:
            name = _IGNORED if label == kind.ignore else class_name(label, mask_field.classes)
            is_background = label == 0 and _BACKGROUND.fullmatch(name)
            return None if is_background and self.only is None else self._colour(name)

        space = min(sum(length != 1 for length in example.shape), 3)
        labels = layout_of(example.shape, mask_field, max(space, 2)).arrange(example)
        self.masks.append(MaskOverlay(labels, colour_of))
        if mask_field.classes and self.only in mask_field.classes:
            self._chosen = labels, mask_field.classes.index(self.only)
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
