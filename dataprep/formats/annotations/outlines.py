"""COCO's `segmentation`: polygons, or run lengths as a list or as text. pycocotools draws them."""

import marshal
from typing import Any

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.each_file import needs_decoder
from dataprep.table import Array

_MOST_OVERSHOOT = 10
"""In image sizes. pycocotools walks along each edge, however far it goes."""
_LONGEST_OUTLINE = 2_000_000
"""In pixels. pycocotools takes 80 bytes for each, and crashes if it cannot have them."""


def draw(outline: bytes, height: int, width: int) -> Array:
    """Whether the object covers each pixel."""
    with needs_decoder("coco", "a COCO mask"):
        from pycocotools import mask

    segmentation = marshal.loads(outline)
    if not segmentation:
        raise DataprepError("an object has no `segmentation` to draw")
    try:
        if isinstance(segmentation, list):
            if not (polygons := _polygons(segmentation, max(height, width))):
                return np.zeros((height, width), bool)
            runs = mask.merge(mask.frPyObjects(polygons, height, width))
        else:
            runs = _checked_runs(segmentation, height, width)
            if isinstance(runs["counts"], list):
                runs = mask.frPyObjects(runs, height, width)
        return np.asarray(mask.decode(runs), bool)
    except DataprepError:
        raise
    except (TypeError, ValueError, KeyError, AttributeError, OverflowError) as error:
        raise DataprepError(f"a `segmentation` is neither polygons nor RLE: {error}") from error


def box_of(segmentation: Any) -> list[float]:
    """The left, top, width and height of polygons."""
    points = np.concatenate([np.reshape(each, (-1, 2)) for each in segmentation]).astype(float)
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def _polygons(given: list[Any], longest: int) -> list[list[float]]:
    """The polygons of three or more points. pycocotools would take two points for a box."""
    nested = given if isinstance(given[0], list) else [given]
    polygons = [np.array(each, float).reshape(-1, 2) for each in nested]
    if not all((abs(points) <= _MOST_OVERSHOOT * longest).all() for points in polygons):
        raise DataprepError("a polygon has a point far outside the image")
    edges = (abs(points - np.roll(points, 1, axis=0)).max(axis=1) for points in polygons)
    if (length := sum(each.sum() for each in edges)) > _LONGEST_OUTLINE:
        raise DataprepError(
            f"an outline is {length:,.0f} pixels long, and the limit is {_LONGEST_OUTLINE:,}"
        )
    return [points.ravel().tolist() for points in polygons if len(points) > 2]


def _checked_runs(runs: dict[str, Any], height: int, width: int) -> dict[str, Any]:
    """pycocotools leaves whatever was in memory in the pixels that the runs do not reach."""
    if list(runs["size"]) != [height, width]:
        raise DataprepError(f"an RLE has the size {runs['size']}, not [{height}, {width}]")
    counts = runs["counts"] if isinstance(runs["counts"], list) else _lengths(runs["counts"])
    if sum(counts) != height * width or min(counts) < 0:
        raise DataprepError(f"the runs of an RLE do not add up to {height} by {width} pixels")
    return runs


def _lengths(text: str) -> list[int]:
    """The run lengths in compressed `counts`, which pycocotools does not give out.

    Each character holds five bits of a signed number, and whether more follow. From the fourth
    on, a number is the difference from the run two before it.
    """
    lengths: list[int] = []
    value = bits = 0
    for code in text.encode():
        value |= (code - 48 & 31) << bits
        bits += 5
        if not code - 48 & 32:
            value -= (value >> bits - 1) << bits
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = bits = 0
        elif bits > 35:
            break
    return [-1] if bits else lengths
