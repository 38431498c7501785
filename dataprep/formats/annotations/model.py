"""What every annotation format parses its files into."""

import math
import sys
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from dataprep.errors import DataprepError
from dataprep.formats.contract import AmbiguousError, Format
from dataprep.formats.input import Input
from dataprep.table import Array

Object = tuple[str, Sequence[float]]
"""An object's class as it is written, and its box."""


@dataclass
class Annotations:
    """An entry for each image, and the objects of all entries in flat arrays."""

    files: list[Input]
    """For each entry, the file that holds it."""
    sizes: Array
    """For each entry, the height and width that it states, or zeros."""
    owners: Array
    """For each object, its entry."""
    boxes: Array
    """For each object: left, top, right and bottom, from 0."""
    labels: Array
    classes: tuple[str, ...] | None
    image_names: list[str] | None = None
    """For each entry, its image's name. None if each annotation file is named after its image."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why some entries are bad."""
    outlines: list[bytes] | None = None
    """For each object, if a mask is wanted: what `draw` needs."""
    draw: Callable[[bytes, int, int], Array] | None = None
    """From an outline, a height and a width to the pixels that the object covers."""
    ambiguity: AmbiguousError | None = None
    """Raised when the boxes are placed, so that a draft can still tell the format."""

    def origin(self, entry: int) -> str:
        file = self.files[entry].name
        return f"{file}, {self.image_names[entry]}" if self.image_names else file


class Conventions(Format):
    """How a format's annotations relate to their images."""

    in_fractions: ClassVar[bool] = False
    """Whether boxes are fractions of the image's width and height, and not pixels."""
    optional: ClassVar[bool] = False
    """Whether an image needs no entry if it has no objects."""

    upright: bool | None = None
    """Whether the objects of an image with an EXIF orientation were marked on it once upright, or
    as it is stored. It is needed only where the stated size does not show which."""

    @property
    def trusts_names(self) -> bool:
        """Whether the recipe turns off the check that images and annotations are paired rightly."""
        return False


def around_rotated(box: Sequence[float], degrees: float) -> list[float]:
    """The box that encloses `box` once it is rotated about its centre, as CVAT means it."""
    left, top, right, bottom = box
    if not degrees or right < left or bottom < top:
        return list(box)
    cos, sin = (round(abs(ratio(math.radians(degrees))), 12) for ratio in (math.cos, math.sin))
    x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    half_width, half_height = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return [x - half_width, y - half_height, x + half_width, y + half_height]


def of_each_file(
    files: Sequence[Input], parse: Callable[[Input], tuple[tuple[int, int], list[Object]]]
) -> tuple[Annotations, list[str]]:
    """For a format with a file for each image: annotations that lack their labels and classes,
    and each object's class as it is written. `parse` gives a file's stated size and objects."""
    sizes, owners, boxes = np.zeros((len(files), 2), np.int64), array("q"), array("d")
    names: list[str] = []
    problems = {}
    for entry, file in enumerate(files):
        try:
            sizes[entry], objects = parse(file)
        except DataprepError as error:
            problems[entry], objects = file.blame(error), []
        for name, box in objects:
            names.append(sys.intern(name))
            owners.append(entry)
            boxes.extend(box)
    arrays = np.array(owners, np.int64), np.array(boxes).reshape(-1, 4), np.zeros(0, np.int64)
    return Annotations(list(files), sizes, *arrays, classes=None, problems=problems), names
