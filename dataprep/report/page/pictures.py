"""Arrays as pictures: images and slices with their masks and boxes, and spectrograms."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw

from dataprep.table import Array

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
    levels = _shares(pixels[::step, ::step], *black_and_white) * 255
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
        own = [replace(mask, labels=cut(mask.labels, axis)) for mask in masks]
        images.append(annotated(plane(pixels, bounds, size), pixels.shape, own, (), size))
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
    shares = _shares(levels.T[::-1], *_bounds(levels))
    stops = np.linspace(0, 1, len(_HEAT))
    pixels = np.stack([np.interp(shares, stops, colour) for colour in _HEAT.T], axis=-1)
    return Image.fromarray(pixels.round().astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)


def _bounds(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 1)


def _shares(values: Array, low: float, high: float) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num((values.astype(float) - low) / (high - low)).clip(0, 1))


def address(image: Image.Image) -> str:
    image.save(encoded := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
