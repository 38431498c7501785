"""YOLO's text. A line is a class from 0, then a box's centre, width and height as fractions."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from dataprep.errors import DataprepError, about, listing
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations, Object, of_each_file
from dataprep.formats.input import Input
from dataprep.formats.lines import Encoding

_CLASS_LIST_ENDINGS = (".yaml", ".yml", ".names", "/classes.txt")
_MOST_CLASSES = 1 << 31
_FEWEST_OF_POLYGON = 6
_MOST_FRACTION = 2
"""A box may reach past the edge, but a number beyond this is of another unit."""


class Yolo(AnnotationFormat):
    """YOLO: a text file for each image that has objects."""

    in_fractions = optional = True

    names: str | list[str] | dict[int, str] | None = None
    """The class names, or the path of the data.yaml or of a file with one on each line."""
    encoding: Encoding = "utf-8"
    backgrounds: bool = False
    """True says that images without a file have no objects, even if files are left over."""

    boxes: Literal["bbox", "segmentation"] = "bbox"
    """`segmentation` says that longer lines are polygons, and takes the box around each."""

    @property
    def trusts_names(self) -> bool:
        return self.backgrounds

    @property
    def further_paths(self) -> list[str]:
        return [self.names] if isinstance(self.names, str) else []

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        classes, files = self._classes(files)
        annotations, numbers = of_each_file(files, self._parse_one)
        labels = np.array([*map(int, numbers)], np.int64)
        for at in np.flatnonzero(labels >= len(classes)).tolist() if classes else ():
            entry = int(annotations.owners[at])
            problem = f"the class {labels[at]} is not one of the {len(classes or ())}, from 0"
            annotations.problems.setdefault(entry, files[entry].blame(problem))
        return replace(annotations, labels=labels, classes=classes)

    def _classes(self, files: Sequence[Input]) -> tuple[tuple[str, ...] | None, list[Input]]:
        """The class names, and the label files without any `classes.txt` that lies among them."""
        lists = [file for file in files if f"/{file.name}".lower().endswith(_CLASS_LIST_ENDINGS)]
        named = files[-1:] if isinstance(self.names, str) else lists[:1]
        others = set(files) - {*lists, *named}
        labels = [file for file in files if file in others]
        if isinstance(self.names, list | dict):
            return _in_order(self.names), labels
        if not named:
            return None, labels
        with about(named[0].name):
            return _in_order(self._names_in(named[0])), labels

    def _names_in(self, file: Input) -> Any:
        text = self._text(file)
        if not file.name.lower().endswith((".yaml", ".yml")):
            return [line.strip() for line in text.strip().splitlines()]
        import yaml

        try:  # Everything stays text, so that a class called `no` does.
            document = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise DataprepError(f"it is not valid YAML: {error}") from error
        return document.get("names") if isinstance(document, dict) else None

    def _text(self, file: Input) -> str:
        try:
            with io.TextIOWrapper(file.open(), self.encoding) as stream:
                return stream.read().removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeError as error:
            raise DataprepError(f"{error}. Set the format's `encoding`.") from error

    def _parse_one(self, file: Input) -> tuple[tuple[int, int], list[Object]]:
        objects: list[Object] = []
        for number, line in enumerate(self._text(file).splitlines(), 1):
            if not (words := line.split()):
                continue
            try:
                label, *numbers = map(float, words)
                x, y, width, height = self._centre_and_size(numbers)
            except ValueError:
                label = -1
            if not 0 <= label < _MOST_CLASSES or label % 1:
                raise DataprepError(
                    f"line {number} is not a class and a box's centre, width and height: "
                    f"{line!r:.80}. For the box around a polygon, set the format's "
                    "`boxes: segmentation`. Keypoints and confidences cannot be read."
                )
            if max(x, y, width, height) > _MOST_FRACTION:
                raise DataprepError(
                    f"line {number} seems to be in pixels: {line!r:.80}. YOLO's numbers are "
                    "fractions of the image's width and height, from 0 to 1."
                )
            box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
            objects.append((str(int(label)), box))
        return (0, 0), objects

    def _centre_and_size(self, numbers: list[float]) -> list[float]:
        if self.boxes == "bbox" or len(numbers) < _FEWEST_OF_POLYGON:
            return numbers
        points = np.reshape(numbers, (-1, 2))
        low, high = points.min(axis=0), points.max(axis=0)
        return [*((low + high) / 2).tolist(), *(high - low).tolist()]


def _in_order(names: Any) -> tuple[str, ...]:
    if isinstance(names, dict):
        by_number = {str(number): name for number, name in names.items()}
        names = [by_number.get(str(number)) for number in range(len(names))]
    if not (isinstance(names, list) and names and all(n and isinstance(n, str) for n in names)):
        raise DataprepError("`names` has to give a name for each class, from 0 and with no gap")
    if len(set(names)) < len(names):
        twice = sorted({name for name in names if names.count(name) > 1})
        raise DataprepError(f"two classes have the same name: {listing(twice)}")
    return tuple(names)
