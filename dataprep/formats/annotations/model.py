"""What every annotation format parses its files into, and what such a format is."""

import sys
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from dataprep.errors import DataprepError, choices, listing
from dataprep.formats.contract import Format, Wants
from dataprep.formats.input import Input
from dataprep.table import Array, Table, Workspace

Object = tuple[str, Sequence[float]]
"""Its class as it is written, and its box."""


@dataclass
class Annotations:
    """An entry for each image, and the objects of them all."""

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
    """For each entry, if it names its image. Otherwise its file is named as the image is."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why some entries are bad."""
    outlines: list[bytes] | None = None
    """For each object, if a mask is wanted: what `draw` needs."""
    draw: Callable[[bytes, int, int], Array] | None = None
    """From an outline, a height and a width to the pixels that the object covers."""

    def where(self, entry: int) -> str:
        file = self.files[entry].name
        return f"{file}, {self.image_names[entry]}" if self.image_names else file


class AnnotationFormat(Format):
    parts: ClassVar[tuple[str, ...]] = ("boxes", "labels")
    """What a source may select."""
    in_fractions: ClassVar[bool] = False
    """Whether boxes are fractions of the image's width and height, and not pixels."""
    optional: ClassVar[bool] = False
    """Whether an image needs no entry if it has no objects."""
    advice: ClassVar[str] = ""
    """What to try if boxes reach outside their images."""

    upright: bool | None = None
    """Whether the objects of an image with an EXIF orientation were marked on it once upright, or
    as it is stored. It is needed only where the stated size does not show which."""

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        raise NotImplementedError

    def load(self, files: Sequence[Input], wants: Wants) -> Annotations:
        for name, want in wants.items():
            if want.select is None and name:  # A want with no name only counts the rows.
                raise DataprepError(f"annotations need a `select`: one of {listing(self.parts)}")
            if want.select not in (None, *self.parts):
                advice = choices(str(want.select), self.parts)
                raise DataprepError(f"{files[0].name} has no part {want.select!r}. {advice}")
        return self.parse(files, any(want.select == "mask" for want in wants.values()))

    def read_all(self, files: Sequence[Input], wants: Wants, work: Workspace) -> list[Table]:
        """Without images: a row for each entry, at the size that it states."""
        from dataprep.formats.annotations.columns import columns_of
        from dataprep.formats.annotations.placing import place

        found = self.load(files, wants)
        placed = place(self, found, np.arange(len(found.files)), None, wants)
        table = columns_of(placed, wants, work)
        counts = Counter(found.files)
        spans = pairwise(accumulate((counts[file] for file in files), initial=0))
        return [{n: column.pick(range(*span)) for n, column in table.items()} for span in spans]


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
