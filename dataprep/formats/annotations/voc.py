"""PASCAL VOC's XML. A box names its first and last pixels, and the first of an image is 1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated
from xml.etree import ElementTree

import numpy as np
import pydantic

from dataprep.errors import DataprepError, listing, warn
from dataprep.formats.annotations.format import AnnotationFormat
from dataprep.formats.annotations.model import Annotations, Object, of_each_file
from dataprep.formats.input import Input
from dataprep.formats.whole import contents
from dataprep.patterns import composed


class Voc(AnnotationFormat):
    """PASCAL VOC: an XML file for each image. The classes are the names found, sorted."""

    advice = " If the files count pixels from 0, set the format's `origin` to 0."

    origin: Annotated[int, pydantic.Field(ge=0, le=1)] = 1
    """What `xmin` and `ymin` are for a box at the top left. Some tools write 0."""
    difficult: bool = True
    """False leaves out the objects that are marked as difficult."""

    def parse(self, files: Sequence[Input], with_outlines: bool) -> Annotations:
        found, names = of_each_file(files, self._parse_one)
        places = {name: at for at, name in enumerate(sorted(set(names)))}
        points = (found.boxes[:, :2] == found.boxes[:, 2:]).any(axis=1)
        if self.origin and points.any():
            where = listing(map(found.where, np.unique(found.owners[points])), most=3)
            warn(
                f"{points.sum():,} boxes end where they start. VOC counts the last pixel in, so "
                f"they are kept, one pixel wide or high: {where}"
            )
        backwards = found.boxes[:, :2] > found.boxes[:, 2:]  # They stay so, to be refused.
        found.boxes[:, :2] -= self.origin * ~backwards
        labels = np.array([places[name] for name in names], np.int64)
        return replace(found, labels=labels, classes=tuple(places))

    def _parse_one(self, file: Input) -> tuple[tuple[int, int], list[Object]]:
        try:
            root = ElementTree.fromstring(contents(file).lstrip(b" \t\r\n"))
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise DataprepError(f"it is not valid XML: {error}") from error
        if root.tag != "annotation":
            raise DataprepError(f"it is not VOC's format: it holds <{root.tag}>, not <annotation>")
        objects: list[Object] = []
        for each in root.iterfind("object"):  # Not `iter`: a person's <part>s have boxes too.
            if not (name := composed(each.findtext("name", "").strip())):
                raise DataprepError("an <object> has no <name>")
            box = [_number(each, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
            if self.difficult or each.findtext("difficult", "").strip() != "1":
                objects.append((name, box))
        sides = ("size/height", "size/width")
        height, width = (
            int(_number(root, s)) if root.findtext(s, "").strip() else 0 for s in sides
        )
        return (height, width), objects


def _number(element: ElementTree.Element, path: str) -> float:
    text = element.findtext(path, "").strip()
    try:
        if abs(number := float(text)) < 2**31:
            return number
    except ValueError:
        pass
    raise DataprepError(f"the {path} of an <{element.tag}> is {text!r:.40}, not a number of pixels")
